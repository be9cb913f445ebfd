import re
import socket
import subprocess
import sys
from types import SimpleNamespace

import httpx2
import psutil
import pytest
from app_factories import FAULT_FILES, load_faults, wait_until_saved, wait_until_shown
from factories import run_cli
from playwright.sync_api import expect

from irinspect.app.routes import ROUTERS
from irinspect.app.server import start_server


@pytest.fixture(scope="module")
def server():
    with start_server() as running_server:
        yield running_server


def test_command_prints_its_address_first_and_stops_cleanly():
    command = [sys.executable, "-m", "irinspect", "app", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = httpx2.URL(process.stdout.readline().strip())
            response = httpx2.get(url, trust_env=False)
            addresses = [entry.laddr for entry in psutil.Process(process.pid).net_connections() if not entry.raddr]
        finally:
            process.terminate()
        assert (process.communicate(), process.returncode) == (("", ""), 0)
    assert addresses == [("127.0.0.1", url.port)]
    assert len(url.params["token"]) >= 43
    assert "<title>irinspect</title>" in response.text


def test_each_server_has_its_own_token(server, serve):
    assert httpx2.URL(serve().url).params["token"] != httpx2.URL(server.url).params["token"]


@pytest.mark.parametrize("token", ["", "outdated", "é"])
def test_every_route_needs_the_token(server, connect, token):
    client = connect(server, token=token)
    endpoints = [(method, route.path) for router in ROUTERS for route in router.routes for method in route.methods]
    for method, path in [("GET", "/"), ("GET", "/static/app.js"), *endpoints]:
        response = client.request(method, path)
        assert (response.status_code, "token is missing" in response.text) == (403, True), path


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://example.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "example.test"},
        {"Host": "127.0.0.1:1"},
    ],
)
def test_other_origins_and_hosts_are_refused(server, connect, headers):
    response = connect(server).put("/api/session/reviewer", json={"name": "Other"}, headers=headers)
    assert response.status_code == 403
    assert server.state.reviewer != "Other"


def test_own_origin_is_admitted_and_may_not_be_framed(server, connect):
    response = connect(server).get("/static/app.js", headers={"Origin": server.url.partition("/?")[0]})
    assert response.status_code == 200
    assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]


def test_only_chosen_directories_are_served(serve, connect, tmp_path):
    server, chosen, other = serve(), tmp_path / "run", tmp_path / "run2"
    for directory in (chosen, other):
        directory.mkdir()
        (directory / "history.sqlite").touch()
    (chosen / "link").symlink_to(other)
    server.state.choose_directory(chosen)
    paths = [chosen, other, tmp_path, chosen / "link", f"{chosen}/../run2", f"{chosen}/\0"]
    statuses = [connect(server, directory=path).get("/api/session/directory").status_code for path in paths]
    assert statuses == [200, 403, 403, 403, 403, 403]
    assert connect(server).get("/static/%2e%2e/server.py").status_code == 404


def test_unusable_directory_and_port_are_reported(tmp_path, capsys):
    assert run_cli("app", tmp_path, "--no-browser") == 2
    assert "holds no run and no history" in capsys.readouterr().err
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert run_cli("app", "--port", listener.getsockname()[1], "--no-browser") == 2
    assert "is not available" in capsys.readouterr().err


def test_full_disk_and_killed_server_lose_nothing_silently(open_app, review_run):
    command = [sys.executable, "-m", "irinspect", "app", review_run, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            page = open_app(SimpleNamespace(url=process.stdout.readline().strip()))
            wait_until_shown(page, FAULT_FILES[0])
            limits = (server_process := psutil.Process(process.pid)).rlimit(psutil.RLIMIT_FSIZE)
            server_process.rlimit(psutil.RLIMIT_FSIZE, (0, limits[1]))
            page.keyboard.press("r")
            expect(page.get_by_role("alert")).to_contain_text(re.compile("Not saved.*disk is full"))
            wait_until_shown(page, FAULT_FILES[0])
            server_process.rlimit(psutil.RLIMIT_FSIZE, limits)
            page.keyboard.press("a")
            wait_until_saved(page)
        finally:
            process.kill()
    page.keyboard.press("r")
    expect(page.get_by_text("Not saved. irinspect is not running.")).to_be_visible()
    assert [fault.status for fault in load_faults(review_run).values()] == ["accepted", "", ""]
