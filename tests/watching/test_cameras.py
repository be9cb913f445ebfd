"""Tests against an RTSP server, and a TLS proxy for it, which they start on loopback."""

import hashlib
import select
import shutil
import signal
import socket
import socketserver
import ssl
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from datetime import datetime
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from factories import hash_directory, read_table, run_cli
from video_factories import write_video
from watch_factories import wait_until

import irinspect
from irinspect.frames.video_address import parse_camera_address
from irinspect.frames.video_camera import CameraError, read_camera_frames
from irinspect.watching.camera_reader import CameraReader

PASSWORD = "Sw0rd/fi@sh#9"


class RtspServer:
    def __init__(self, fps):
        self.fps, self.port = fps, 0
        self.start()

    def start(self):
        script_path = Path(__file__).with_name("rtsp_server.py")
        command = ["/usr/bin/python3", script_path, str(self.port), str(self.fps), PASSWORD]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE)
        self.port = int(self.process.stdout.readline() or 0)
        self.url = f"rtsp://admin:{PASSWORD}@127.0.0.1:{self.port}/yard"

    def stop(self):
        if self.process.returncode is None:
            self.process.kill()
            self.process.communicate()


class TlsProxyHandler(socketserver.BaseRequestHandler):
    def handle(self):
        with (
            suppress(OSError),
            self.server.context.wrap_socket(self.request, server_side=True) as client,
            socket.create_connection(("127.0.0.1", self.server.upstream_port)) as upstream,
        ):
            while content := (source := select.select([client, upstream], [], [])[0][0]).recv(65536):
                if source is client:
                    self.server.requests.append(content)
                (upstream if source is client else client).sendall(content)


@pytest.fixture
def start_server(require):
    def start(fps=10):
        require(Path("/usr/bin/python3").exists(), "the RTSP server needs Debian's Python")
        stack.callback((server := RtspServer(fps)).stop)
        require(server.port, "GStreamer's RTSP server is not installed; .ci/run lists its packages")
        return server

    with ExitStack() as stack:
        yield start


@pytest.fixture
def start_tls_proxy(start_server, require, tmp_path):
    def start(*openssl_options):
        """Return a proxy with a new self-signed certificate, and with the attributes `url` and `fingerprint`."""
        require(shutil.which("openssl"), "openssl is not on PATH")
        key_path, certificate_path = tmp_path / "key.pem", tmp_path / "certificate.pem"
        command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key_path]
        subprocess.run([*command, "-out", certificate_path, *openssl_options], check=True, capture_output=True)
        proxy = socketserver.ThreadingTCPServer(("127.0.0.1", 0), TlsProxyHandler)
        proxy.daemon_threads, proxy.upstream_port, proxy.requests = True, start_server().port, []
        proxy.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        proxy.context.load_cert_chain(certificate_path, key_path)
        proxy.url = f"rtsps://admin:{PASSWORD}@127.0.0.1:{proxy.server_address[1]}/yard"
        proxy.fingerprint = hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate_path.read_text())).hexdigest()
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        stack.callback(proxy.server_close)
        stack.callback(proxy.shutdown)
        return proxy

    with ExitStack() as stack:
        yield start


def read_table_if_present(path):
    return read_table(path) if path.exists() else []


def assert_no_password(directory, *texts):
    paths = list(directory.rglob("*"))
    for content in (*(path.read_bytes() for path in paths if path.is_file()), *map(str.encode, (*texts, str(paths)))):
        assert b"Sw0rd" not in content and b"sh#9" not in content


def test_lost_camera_is_an_event_and_reconnects_while_other_sources_continue(start_server, tmp_path):
    failing, steady, run = start_server(), start_server(), tmp_path / "run"
    urls = failing.url, f"{steady.url}?pw=Sw0rd&sh#9"
    failing_name, steady_name = (parse_camera_address(url).name for url in urls)
    video_path = write_video(tmp_path / "in/gate.mp4", [np.zeros((90, 160, 3), np.uint8)] * 20)
    command = [sys.executable, "-m", "irinspect", "watch", *urls, video_path, "--out", run, "--annotate"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    try:
        wait_until(lambda: [row["status"] for row in read_table_if_present(run / "frames.csv")] == ["ok"] * 3)
        failing.stop()
        (outage,) = wait_until(lambda: read_table(run / "events.csv"))
        assert (outage["source"], outage["rule"], outage["end_s"]) == (failing_name, "source_lost", "")
        (run / "events.csv").write_text("my notes")
        failing.start()
        wait_until(lambda: any(row.get("end_s") for row in read_table_if_present(run / "events.csv")))
        process.send_signal(signal.SIGINT)
        output = process.communicate(timeout=60)[0]
    finally:
        process.kill()
    assert process.returncode == 1, output
    (outage,) = read_table(run / "events.csv")
    assert float(outage["end_s"]) > float(outage["start_s"]) > 0
    assert (run / "events.previous-1.csv").read_text() == "my notes"
    sources = {row["file"]: row for row in read_table(run / "frames.csv")}
    assert [sources[name]["status"] for name in (failing_name, steady_name, "gate.mp4")] == ["failed", "ok", "ok"]
    assert int(sources[steady_name]["frames"]) > int(sources[failing_name]["frames"]) > 0
    page = (run / "report.html").read_text(encoding="utf-8")
    assert "Lost cameras" in page and "has not ended" not in page
    assert_no_password(run, output)


def test_camera_of_a_site_file_alerts_when_lost_and_restored(start_server, start_webhook, tmp_path, monkeypatch, capfd):
    server, webhook, run, stop = start_server(), start_webhook(), tmp_path / "run", threading.Event()
    monkeypatch.setenv("GATE_PASSWORD", PASSWORD)
    (site_path := tmp_path / "site.yaml").write_text(
        f"format_version: 1\ncameras:\n  Gate:\n    source: {server.url.replace(PASSWORD, '${GATE_PASSWORD}')}\n"
    )
    start_time = datetime.now().replace(microsecond=0)
    with ThreadPoolExecutor(1) as pool:
        task = pool.submit(irinspect.watch, [], run, site=site_path, notify=webhook.url, stop=stop)
        try:
            wait_until(lambda: [row["status"] for row in read_table_if_present(run / "frames.csv")] == ["ok"])
            server.stop()
            wait_until(lambda: webhook.messages)
            server.start()
            wait_until(lambda: len(webhook.messages) == 2)
        finally:
            stop.set()
    assert [message["title"] for message in webhook.messages] == ["Camera lost: Gate", "Camera restored: Gate"]
    assert start_time <= task.result().event_records[0].started_at <= datetime.now()
    assert_no_password(run, str(webhook.messages), *capfd.readouterr())


def test_frozen_camera_is_lost(start_server):
    server = start_server()
    with closing(CameraReader(parse_camera_address(server.url)).read_frames(threading.Event())) as items:
        assert next(items)[1].width == 320
        server.process.send_signal(signal.SIGSTOP)
        assert any(isinstance(item, CameraError) for _, item in islice(items, 100))


def test_slow_consumer_gets_the_newest_frame_and_the_rest_are_counted(start_server):
    reader = CameraReader(parse_camera_address(start_server(fps=50).url))
    with closing(reader.read_frames(threading.Event())) as items:
        next(items)
        for _ in range(3):
            pause_time, min_count = time.monotonic(), reader.dropped_frame_count + 20
            wait_until(lambda min_count=min_count: reader.dropped_frame_count > min_count)
            assert next(items)[0] > pause_time


def test_wrong_password_is_the_cause_and_is_never_shown(start_server, tmp_path, capfd):
    url = start_server().url.replace("#9", "#90")
    assert run_cli("watch", url, "--out", tmp_path, "--duration", 2) == 2
    (event,) = read_table(tmp_path / "events.csv")
    assert event["rule"] == "source_lost" and "refused the user name or password" in event["reason"]
    assert "gave no frames" in (tmp_path / "report.html").read_text(encoding="utf-8")
    expected = hash_directory(tmp_path)
    assert run_cli("watch", url, "--out", tmp_path, "--overwrite") == 2
    assert hash_directory(tmp_path) == expected
    assert_no_password(tmp_path, *capfd.readouterr())


def test_mistyped_address_does_not_show_its_password(tmp_path, capfd):
    assert run_cli("watch", f"rtsp//admin:{PASSWORD}@127.0.0.1/yard", "--out", tmp_path) == 2
    output = "".join(capfd.readouterr())
    assert "must start with rtsp://" in output
    assert_no_password(tmp_path, output)


@pytest.mark.parametrize(
    "openssl_options",
    [
        ("-subj", "/CN=IP Camera"),
        ("-subj", "/CN=a", "-addext", "subjectAltName=DNS:camera.invalid", "-addext", "basicConstraints=CA:FALSE"),
    ],
    ids=["common name", "alternative name"],
)
def test_self_signed_certificate_is_named_and_can_be_trusted(start_tls_proxy, openssl_options):
    proxy = start_tls_proxy(*openssl_options)
    address = parse_camera_address(proxy.url)
    for trusted_fingerprints in ([], ["0" * 64]):
        with pytest.raises(CameraError, match=f"self-signed.* --trust-certificate {proxy.fingerprint}"):
            next(read_camera_frames(address, trusted_fingerprints))
    assert not proxy.requests
    with closing(read_camera_frames(address, [proxy.fingerprint])) as frames:
        assert next(frames)().width == 320


def test_command_accepts_a_fingerprint_with_colons(start_tls_proxy, tmp_path):
    proxy, run = start_tls_proxy("-subj", "/CN=camera"), tmp_path / "run"
    fingerprint = bytes.fromhex(proxy.fingerprint).hex(":").upper()
    assert run_cli("watch", proxy.url, "--out", run, "--trust-certificate", fingerprint, "--duration", 3) == 0
