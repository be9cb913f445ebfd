"""Every receiver is an HTTP or SMTP server that the test starts on loopback."""

import base64
import email
import email.policy
import logging
import socket
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

import pytest
from aiosmtpd.controller import Controller
from factories import run_cli
from watch_factories import open_watch_services, wait_until

import irinspect
from irinspect.batch.run_database import read_run
from irinspect.watching import alerts, database
from irinspect.watching.alert_receivers import create_receivers
from irinspect.watching.events import Event
from irinspect.watching.migration import SCHEMA

VIOLATION = Event(source="Gate", rule="no_helmet", start_s=5, reason="bare", started_at=datetime(2027, 1, 5, 20, 1, 53))
OUTAGE = replace(VIOLATION, rule="source_lost", reason="the stream ended")


@pytest.fixture
def smtp_server():
    class Handler:
        async def handle_DATA(self, server, session, envelope):
            controller.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    controller = Controller(Handler(), "127.0.0.1", port, server_hostname="localhost")
    controller.messages = []
    controller.url = f"mailto://127.0.0.1:{port}?from=watch@example.com&to=officer@example.com&mode=insecure"
    controller.start()
    yield controller
    controller.stop()


@pytest.fixture
def start_delivery(tmp_path, monkeypatch):
    @contextmanager
    def start(*servers, **policy):
        """Yield the event bus of a run whose alerts go to `servers`."""
        policy = alerts.DeliveryPolicy(**{"first_retry_delay_s": 0.01, "idle_timeout_s": 60} | policy)
        monkeypatch.setattr(alerts, "DELIVERY_POLICY", policy)
        receivers = create_receivers([server.url for server in servers])
        with (
            open_watch_services(tmp_path / "run") as (event_bus, writer),
            alerts.deliver_alerts(receivers, event_bus, writer, {"no_helmet": "No helmet"}),
        ):
            yield event_bus

    return start


def read_alerts(run, *columns):
    with read_run(run, SCHEMA) as connection:
        rows = connection.execute(database.alerts_table.select().order_by("receiver", "sequence_number")).mappings()
        return [tuple(row[column] for column in columns) for row in rows]


def list_titles(server):
    return [message["title"] for message in server.messages]


def test_event_reaches_a_webhook_and_a_mailbox_with_its_snapshot(
    start_webhook, smtp_server, photo_directory, tmp_path, monkeypatch, capfd, caplog, open_page
):
    webhook, run = start_webhook(failure_count=1), tmp_path / "run"
    monkeypatch.setenv("TOKEN", "Sw0rd")
    monkeypatch.setattr(alerts, "DELIVERY_POLICY", alerts.DeliveryPolicy(first_retry_delay_s=0.01))
    caplog.set_level(logging.DEBUG)
    options = "--notify", f"{webhook.url}/${{TOKEN}}?-key=Sw0rd", "--notify", smtp_server.url
    assert run_cli("watch", photo_directory, "--out", run, *options) == 0
    (message,), (mail,) = webhook.messages, smtp_server.messages
    snapshot = (run / "snapshots/000001.jpg").read_bytes()
    assert message["title"] == mail["Subject"] == "No helmet: visitor.jpg" and "Rule: no_helmet" in message["message"]
    assert base64.b64decode(message["attachments"][0]["base64"]) == snapshot
    assert [part.get_content() for part in mail.walk() if part.get_content_type() == "image/jpeg"] == [snapshot]
    assert webhook.paths == ["/Sw0rd?key=Sw0rd"] * 2
    assert read_alerts(run, "event_id", "status", "attempt_count") == [(1, "delivered", 2), (1, "delivered", 1)]
    assert "1 (JSON)\t1\t0\t0\t0" in open_page(run / "report.html").inner_text("#alerts")
    output = "".join(capfd.readouterr())
    assert "Alerts: 2 delivered" in output and "Sw0rd" not in output + caplog.text
    assert not any(b"Sw0rd" in path.read_bytes() for path in run.rglob("*") if path.is_file())


def test_alert_is_sent_on_opening_and_on_restoration_only(start_webhook, start_delivery):
    with start_delivery(webhook := start_webhook()) as event_bus:
        event = event_bus.open_event(replace(VIOLATION, source="<b>Gate\n1"), b"jpeg")
        assert "Time: 2027-01-05 20:01:53" in wait_until(lambda: webhook.messages)[0]["message"]
        event_bus.close_event(event, 9, b"better jpeg")
        event_bus.close_outage(event_bus.open_event(OUTAGE), 70)
        event_bus.close_event(event_bus.open_event(OUTAGE), 99)  # the watch ends
    expected = ["No helmet: <b>Gate 1", "Camera lost: Gate", "Camera restored: Gate", "Camera lost: Gate"]
    assert list_titles(webhook) == expected and "no frames for 0:01:05" in webhook.messages[2]["message"]


def test_alerts_over_the_rate_limit_are_counted_in_one_summary(start_webhook, start_delivery, tmp_path):
    with start_delivery(webhook := start_webhook(), max_message_count=2) as event_bus:
        for event in (VIOLATION, VIOLATION, OUTAGE, *(replace(VIOLATION, source=f"Bay {n % 25}") for n in range(50))):
            event_bus.open_event(event)
    assert list_titles(webhook) == ["No helmet: Gate", "No helmet: Gate", "Alerts held back: 51"]
    lines = webhook.messages[-1]["message"].splitlines()
    assert lines[0].startswith("Gate: Camera lost: 1, the last at 2027") and lines[1].startswith("Bay 24: No helmet: 2")
    assert lines[20] == "Other alerts: 12"
    assert read_alerts(tmp_path / "run", "status") == [("delivered",)] * 2 + [("summarised",)] * 51


def test_rate_limit_ends_with_its_window(start_webhook, start_delivery):
    with start_delivery(webhook := start_webhook(), max_message_count=2, rate_window_s=0) as event_bus:
        for count in range(1, 5):
            event_bus.open_event(VIOLATION)
            wait_until(lambda count=count: len(webhook.messages) == count)
    assert list_titles(webhook) == ["No helmet: Gate"] * 4


def test_expired_alert_is_summarised_during_the_watch(start_webhook, start_delivery, tmp_path):
    webhook = start_webhook(failure_count=2)
    with start_delivery(webhook, max_alert_age_s=0, summary_interval_s=0.01) as event_bus:
        event_bus.open_event(VIOLATION)
        wait_until(lambda: webhook.messages)
        event_bus.open_event(OUTAGE)
    assert list_titles(webhook) == ["Alerts held back: 1", "Camera lost: Gate"]
    assert read_alerts(tmp_path / "run", "status", "attempt_count") == [("summarised", 1), ("delivered", 1)]


def test_stalled_receiver_blocks_neither_events_nor_another_receiver(start_webhook, start_delivery, tmp_path):
    stalled, working = start_webhook(is_stalled=True), start_webhook()
    stalled.url += "?rto=100"
    with start_delivery(stalled, working, idle_timeout_s=0.5) as event_bus:
        for _ in range(3):
            event_bus.open_event(VIOLATION)
        wait_until(lambda: len(working.messages) == 3 and stalled.paths)
    assert len(stalled.paths) == 1
    assert read_alerts(tmp_path / "run", "status") == [("failed",)] * 3 + [("delivered",)] * 3


def test_failed_delivery_is_on_the_page(start_webhook, photo_directory, tmp_path, monkeypatch, open_page):
    monkeypatch.setattr(alerts, "DELIVERY_POLICY", alerts.DeliveryPolicy(idle_timeout_s=0.1))
    result = irinspect.watch(photo_directory, tmp_path / "run", notify=start_webhook(failure_count=99).url)
    assert (result.exit_status, result.events, result.alerts) == (0, {"no_helmet": 1}, {"failed": 1})
    page = open_page(result.report)
    assert "not delivered to receiver 1 (JSON): 1" in page.inner_text(".banner")
    assert "Alert not delivered" in page.inner_text("article")


@pytest.mark.parametrize("url", ["nosuch://Sw0rd@127.0.0.1", "Sw0rd", "", "json://", "json://127.0.0.1/${UNSET_TOKEN}"])
def test_invalid_url_is_refused_without_being_shown(url, tmp_path, capfd, caplog):
    caplog.set_level(logging.DEBUG)
    assert run_cli("watch", tmp_path / "missing.jpg", "--out", tmp_path / "run", "--notify", url) == 2
    output = "".join(capfd.readouterr())
    assert "(--notify) URL 1:" in output and "Sw0rd" not in output + caplog.text


def test_apprise_is_imported_only_for_notify(photo_directory, tmp_path):
    script = "import irinspect, sys; irinspect.watch(*sys.argv[1:]); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script, photo_directory, tmp_path / "run"], text=True)
    assert {"irinspect.watching.watch", "apprise"} & set(output.split()) == {"irinspect.watching.watch"}
