"""Confirming and dismissing events, and searching them."""

import os
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import datetime

import pytest
from factories import read_table
from watch_factories import open_watch_services

import irinspect
from irinspect import InputError
from irinspect.watching.event_filter import EventFilter
from irinspect.watching.event_search import load_overview, read_snapshot, search_events
from irinspect.watching.events import Event
from irinspect.watching.live_reports import LiveReports
from irinspect.watching.records import STOPPED_CAUSE, PersonRecord, create_failed_source
from irinspect.watching.review_tables import ConflictError
from irinspect.watching.reviews import has_stale_reports, review_event, undo_event_review

VIOLATION = Event(source="Gate", rule="no_helmet", start_s=5, reason="bare", snapshot_s=5)


@pytest.fixture
def run(tmp_path):
    with open_watch_services(tmp_path) as (event_bus, _):
        for hour, source in enumerate(("Gate", "Gate/50%.mp4", "Gate 2", "Gate#2"), 1):
            event = replace(VIOLATION, source=source, start_s=hour * 10, started_at=datetime(2027, 1, 5, hour))
            event_bus.open_event(replace(event, rule="no_gloves" if hour == 3 else "no_helmet"), b"jpeg")
    return tmp_path


def list_reviews(run):
    return [(row["review"], row["reviewed_by"]) for row in read_table(run / "events.csv")]


def test_reviews_reach_the_table_and_the_page_and_are_undone_in_order(run, open_page):
    review_event(run, 1, "confirmed", "Ann")
    review_event(run, 1, "dismissed", "=<b>Bo", revision=1)
    review_event(run, 2, "confirmed", "Ann")
    assert has_stale_reports(run)
    page = open_page(irinspect.report(run))
    assert list_reviews(run) == [("dismissed", "'=<b>Bo"), ("confirmed", "Ann"), ("", ""), ("", "")]
    assert page.inner_text("[data-rule=no_helmet] p >> nth=0") == "Confirmed: 1. Dismissed, and not counted above: 1."
    page.select_option("#review", "dismissed")
    assert f"Dismissed by =<b>Bo, {read_table(run / 'events.csv')[0]['reviewed_at']}" in page.inner_text("article")
    for name in ("events.csv", "report.html"):
        os.utime(run / name, (2**32, 2**32))
    assert not has_stale_reports(run)
    for revision, expected in ((2, ("confirmed", "Ann")), (1, ("", ""))):
        undo_event_review(run, 1, revision, "Cy")
        irinspect.report(run)
        assert list_reviews(run)[0] == expected


def test_outdated_or_invalid_review_is_refused(run):
    review_event(run, 1, "confirmed", "Ann", run_id=search_events(run, EventFilter(), 1).run_id)
    for change in (
        lambda: review_event(run, 1, "dismissed", "Bo"),
        lambda: review_event(run, 2, "dismissed", "Bo", run_id="an earlier run"),
        lambda: undo_event_review(run, 2, 1, "Bo"),
    ):
        with pytest.raises(ConflictError, match="not saved"):
            change()
    with pytest.raises(InputError, match="event_id 5"):
        review_event(run, 5, "dismissed", "Bo")
    overview = load_overview(run)
    assert (overview.state, overview.review_counts) == ("interrupted", {"confirmed": 1, "unreviewed": 3})


def test_review_during_a_watch_neither_blocks_nor_is_lost(tmp_path):
    with open_watch_services(tmp_path, snapshot_retention_days=30) as (event_bus, writer):
        event = event_bus.open_event(VIOLATION, b"jpeg")
        assert writer.commit_changes() and not writer.commit_changes()
        writer.delete_expired_snapshots()  # a read, whose snapshot the review makes outdated
        review_event(tmp_path, 1, "confirmed", "Ann")
        assert writer.commit_changes() and load_overview(tmp_path).state == "running"
        writer.write_people([PersonRecord("Gate", 1, "no_helmet", "violates", "bare")])
        review_event(tmp_path, 1, "dismissed", "Ann", revision=1)
        event_bus.close_event(event, 9)
        LiveReports(writer.directory).write_due_reports()
    assert list_reviews(tmp_path) == [("dismissed", "Ann")] and len(read_table(tmp_path / "people.csv")) == 1


def test_unread_file_is_a_failure_only_after_the_watch_has_stopped(tmp_path):
    with open_watch_services(tmp_path) as (event_bus, writer):
        writer.write_sources([create_failed_source("a.mp4", STOPPED_CAUSE), create_failed_source("b.mp4", "is empty.")])
        event_bus.open_event(VIOLATION)
        running = load_overview(tmp_path)
        assert load_overview(tmp_path, is_locked_by_caller=True).state == "interrupted"
    assert (running.pending_source_count, running.failure_messages) == (1, ["b.mp4: is empty."])
    assert running.source_types == ["recording"]
    stopped = load_overview(tmp_path)
    assert (stopped.pending_source_count, stopped.failed_source_count) == (0, 2)


@pytest.mark.parametrize(
    ("conditions", "expected_ids"),
    [
        ({"camera": "Gate"}, [4, 2, 1]),
        ({"source_text": "%"}, [2]),
        ({"rule": "no_gloves"}, [3]),
        ({"review": "unreviewed", "camera": "Gate"}, [4, 1]),
        ({"review": "dismissed"}, [2]),
        ({"from_time": datetime(2027, 1, 5, 2), "to_time": datetime(2027, 1, 5, 3)}, [3, 2]),
        ({"from_s": 0, "to_s": 20}, [2, 1]),
    ],
)
def test_filters(run, conditions, expected_ids):
    review_event(run, 2, "dismissed", "Ann")
    page = search_events(run, EventFilter(**conditions), 10)
    assert [item.event.event_id for item in page.events] == expected_ids and page.match_count == len(expected_ids)


def test_paging(run):
    pages = [search_events(run, EventFilter(), 2, max_id) for max_id in (None, 2)]
    assert [[item.event.event_id for item in page.events] for page in pages] == [[4, 3], [2, 1]]
    assert [(page.match_count, page.has_older_events) for page in pages] == [(4, True), (4, False)]


def test_snapshot_outside_the_run_is_not_read(run):
    with closing(sqlite3.connect(run / "run.sqlite")) as connection, connection:
        connection.execute("UPDATE events SET snapshot = ? WHERE event_id = 2", [__file__])
    assert read_snapshot(run, 1) == b"jpeg"
    with pytest.raises(InputError, match="no snapshot of event 2"):
        read_snapshot(run, 2)
