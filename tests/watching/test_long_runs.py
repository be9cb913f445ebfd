import time
from dataclasses import replace
from datetime import datetime

import pytest
from factories import encode_image, read_table, run_cli
from watch_factories import open_watch_services

import irinspect
from irinspect import InputError
from irinspect.watching import page, result
from irinspect.watching.events import Event
from irinspect.watching.live_reports import LiveReports

VIOLATION = Event(source="Gate", rule="no_helmet", start_s=5, reason="bare", snapshot_s=5)
SECONDS_PER_DAY = 86_400


@pytest.mark.parametrize(("retention_days", "expected_ids"), [(None, [1, 2, 3, 4]), (30, [2, 3, 4])])
def test_retention_spares_open_recent_and_edited_snapshots(tmp_path, monkeypatch, retention_days, expected_ids):
    start_time = time.time()
    with open_watch_services(tmp_path, retention_days) as (event_bus, writer):
        expired, edited, recent, _ = (event_bus.open_event(VIOLATION, b"jpeg") for _ in range(4))
        for event in (expired, edited):
            event_bus.close_event(event, 9, b"better jpeg")
        (tmp_path / edited.snapshot).write_text("my drawing")
        monkeypatch.setattr(time, "time", lambda: start_time + 2 * SECONDS_PER_DAY)
        event_bus.close_event(recent, 9)
        monkeypatch.setattr(time, "time", lambda: start_time + 31 * SECONDS_PER_DAY)
        writer.delete_expired_snapshots()
    monkeypatch.undo()
    irinspect.report(tmp_path)
    expected_names = [f"snapshots/{event_id:06}.jpg" for event_id in expected_ids]
    assert sorted(f"snapshots/{path.name}" for path in tmp_path.glob("snapshots/*")) == expected_names
    snapshot_names = [row["snapshot"] for row in read_table(tmp_path / "events.csv")]
    assert snapshot_names == [""] * (4 - len(expected_ids)) + expected_names


def test_command_deletes_expired_snapshots_and_the_page_says_so(photo_directory, tmp_path, open_page):
    run = tmp_path / "run"
    assert run_cli("watch", photo_directory, "--out", run, "--keep-snapshots", 0) == 2
    assert run_cli("watch", photo_directory, "--out", run, "--keep-snapshots", "1,0e-12") == 0
    assert not list(run.glob("snapshots/*"))
    assert "snapshot was deleted" in open_page(run / "report.html").inner_text("article")


def test_live_page_lists_the_newest_violations_and_the_final_page_all(visitor_images, tmp_path, monkeypatch, open_page):
    for name, value in {"MAX_LIVE_VIOLATIONS": 3, "_BATCH_SIZE": 2, "_MAX_OUTAGES": 2}.items():
        monkeypatch.setattr(page, name, value)
    with open_watch_services(tmp_path) as (event_bus, writer):
        outage = replace(VIOLATION, rule="source_lost", started_at=datetime(2027, 1, 5))
        event_bus.open_event(outage)
        for index in range(5):
            event_bus.open_event(replace(VIOLATION, source=f"</script>{index}"), encode_image(visitor_images[0]))
            event_bus.close_outage(event_bus.open_event(outage), 9)
        (reports := LiveReports(writer.directory)).write_due_reports()
        live_page = open_page(tmp_path / "report.html")
        assert "newest 3 of 5" in live_page.inner_text("#limit") and len(read_table(tmp_path / "events.csv")) == 11
        assert live_page.locator("article h3 + p").all_inner_texts() == [f"</script>{index}" for index in (4, 3, 2)]
        assert all(text in live_page.inner_text("#outages") for text in ("still lost", "and 4 earlier"))
        reports.write_final_reports()
    assert open_page(tmp_path / "report.html").inner_text("#count") == "5 of 5"


def test_events_of_a_large_run_are_read_on_first_use_and_never_from_a_later_run(photo_directory, tmp_path, monkeypatch):
    monkeypatch.setattr(result, "_MAX_PRELOADED_EVENTS", 0)
    first, second = (irinspect.watch(photo_directory, tmp_path / "run", overwrite=True) for _ in range(2))
    assert [event.rule for event in second.event_records] == ["no_helmet"] and first.events == {"no_helmet": 1}
    with pytest.raises(InputError, match="replaced by a later run"):
        first.to_dataframe()
