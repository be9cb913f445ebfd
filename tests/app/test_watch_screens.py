"""Reviewing the events of a running watch, and drawing zones."""

import re
from dataclasses import replace
from datetime import datetime

import numpy as np
from app_factories import wait_until_saved
from factories import encode_image, read_table
from playwright.sync_api import expect
from viewer_actions import drag_in_viewer, locate_in_viewer
from watch_factories import open_watch_services, wait_until

from irinspect.frames.frame import Frame
from irinspect.watching.camera_table import CameraRecord, save_cameras
from irinspect.watching.camera_zones import load_camera_zones
from irinspect.watching.events import Event
from irinspect.watching.records import SourceRecord
from irinspect.watching.reviews import edit_run, review_event
from irinspect.watching.site_file import read_site_file

GATE = "<img src=x onerror=alert(1)>"
PIXELS = np.full((100, 200, 3), 120, np.uint8)
SITE_TEXT = f'format_version: 1\ncameras:\n  "{GATE}":\n    source: rtsp://a:Sw0rd@127.0.0.1/live  # north\n'


def add_cameras(writer, site_path=None):
    writer.write_sources(SourceRecord(name, "ok", "", "camera", 200, 100, 50) for name in (GATE, "Yard"))
    writer.commit_changes()
    with edit_run(writer.directory.path, None) as connection:
        save_cameras(connection, [CameraRecord(GATE, site_path=site_path), CameraRecord("Yard")])
    writer.offer_camera_image(GATE, Frame(PIXELS), False)


def test_events_appear_are_filtered_and_reviewed_while_the_watch_runs(tmp_path, serve, open_app):
    run = tmp_path / "run"
    with open_watch_services(run) as (event_bus, writer):

        def open_event(source, minute):
            event = Event(source=source, rule="no_helmet", start_s=minute * 60, reason="bare", snapshot_s=1)
            event_bus.open_event(replace(event, started_at=datetime(2027, 1, 5, 9, minute, 30)), encode_image(PIXELS))

        add_cameras(writer)
        page = open_app(serve(run))
        rows, details = page.get_by_role("listbox").get_by_role("option"), page.get_by_role("region", name="Event")
        expect(page.get_by_text("No events yet")).to_be_visible()
        open_event(GATE, 1)
        expect(page.get_by_role("img", name="Snapshot of event 1")).to_have_attribute("aria-busy", "false")
        open_event("Yard", 2)
        open_event(GATE, 3)
        expect(rows).to_have_count(3)
        page.get_by_role("button", name="Dismiss").dblclick()
        expect(details).to_contain_text("Dismissed by")
        expect(rows).to_contain_text(["No helmet", "No helmet", "Dismissed"])
        page.keyboard.press("k")
        expect(details).to_contain_text("event 2")
        page.keyboard.press("c")
        expect(details).to_contain_text("Confirmed by")
        page.keyboard.press("u")
        expect(details).to_contain_text("Not reviewed")

        page.route("**/api/watch/review?*", lambda route: (review_event(run, 2, "confirmed", "Bo"), route.continue_()))
        page.keyboard.press("d")
        expect(page.get_by_role("alert")).to_contain_text("changed in another window")
        expect(details).to_contain_text("Confirmed by Bo")

        page.get_by_role("combobox", name="Camera").select_option(GATE)
        expect(rows).to_have_count(2)
        page.get_by_label("To", exact=True).fill("2027-01-05T09:01")
        expect(page).to_have_url(re.compile("to_time="))  # the router throttles URL updates
        page.reload()
        expect(rows).to_have_count(1)
        expect(rows).to_contain_text("Dismissed")
        page.get_by_label("Rule").select_option("source_lost")
        expect(page.get_by_text("No event matches the filters")).to_be_visible()
    wait_until((run / "report.html").exists)  # this watch wrote no reports, so the app writes them when it has ended
    assert [row["review"] for row in read_table(run / "events.csv")] == ["dismissed", "confirmed", ""]


def test_zones_are_drawn_and_reach_the_site_file_only_on_request(tmp_path, serve, open_app):
    (site_path := tmp_path / "site.yaml").write_text(SITE_TEXT)
    with open_watch_services(run := tmp_path / "run") as (_, writer):
        add_cameras(writer, str(site_path))
    page = open_app(serve(run), "zones", directory=run)
    page.get_by_role("button", name="Add restricted zone").click()
    for x, y in ((20, 20), (120, 80), (120, 20), (20, 80), (20, 20)):
        page.mouse.click(*locate_in_viewer(page, (200, 100), x, y))
    expect(page.get_by_role("alert")).to_contain_text("two edges cross")
    page.get_by_role("alert").get_by_role("button").click()
    for key in ("Backspace", "Enter"):
        page.keyboard.press(key)
    wait_until_saved(page)
    drag_in_viewer(page, (200, 100), (70, 50), (20, 80))  # the middle of the first edge
    page.get_by_label("Name of zone 1").fill("Bay")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Delete Bay").click()
    expect(page.get_by_text("With no work area")).to_be_visible()
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_label("Name of zone 1")).to_have_value("Bay")

    with page.expect_download() as download:
        page.get_by_role("button", name="Download site file").click()
    expected_zones = {"Bay": {"type": "restricted", "polygon": [[20, 20], [20, 80], [120, 80], [120, 20]]}}
    assert read_site_file(download.value.path()).cameras[GATE].model_dump()["zones"] == expected_zones
    page.get_by_role("button", name="Update my site file").click()
    assert "Sw0rd" not in download.value.path().read_text() and site_path.read_text() == SITE_TEXT
    page.get_by_role("button", name="Change the file").click()
    expect(page.get_by_text("Your site file is updated")).to_be_visible()
    assert read_site_file(site_path).cameras[GATE].model_dump()["zones"] == expected_zones
    assert load_camera_zones(run)[0].edited_by
    page.get_by_role("option", name="Yard").click()
    expect(page.get_by_text("No image of this camera")).to_be_visible()
