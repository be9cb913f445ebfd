"""Zones that are drawn in a run, and their export to site files."""

import shutil

import cv2
import numpy as np
import pytest
from video_factories import write_video
from watch_factories import open_watch_services

import irinspect
from irinspect import InputError
from irinspect.frames.frame import Frame
from irinspect.personnel.zones import Zone
from irinspect.watching.camera_table import CameraRecord, save_cameras
from irinspect.watching.camera_zones import load_camera_zones, read_camera_image, save_zones, undo_zone_edit
from irinspect.watching.review_tables import ConflictError
from irinspect.watching.reviews import edit_run
from irinspect.watching.site_export import format_site_file, update_site_file
from irinspect.watching.site_file import read_site_file

SITE_TEXT = """# North substation
format_version: 1
cameras:
  007:
    source: gate.mp4  # exported on Monday
    image_size: [2, 2]
    zones:
      old: {type: work_area, polygon: [[0, 0], [2, 0], [2, 2]]}
  Store:
    source: "store.mp4"
"""
BAY = Zone("null", "restricted", ((0.25, 0.25), (0.75, 0.25), (0.5, 1.0)))


@pytest.fixture(scope="module")
def site_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("site")
    for name in ("gate.mp4", "store.mp4", "other.mp4"):
        write_video(directory / name, [np.full((120, 160, 3), 90, np.uint8)] * 2)
    (directory / "site.yaml").write_text(SITE_TEXT)
    irinspect.watch(directory / "other.mp4", directory / "run", site=directory / "site.yaml")
    return directory


@pytest.fixture
def run(site_directory, tmp_path):
    (site_directory / "site.yaml").write_text(SITE_TEXT)
    return shutil.copytree(site_directory / "run", tmp_path / "run")


def decode_image(jpeg_bytes):
    return cv2.imdecode(np.frombuffer(jpeg_bytes, np.uint8), cv2.IMREAD_COLOR)


def test_zones_are_stored_exported_and_undone_without_changing_the_site_file(run, site_directory, tmp_path):
    original = load_camera_zones(run)
    assert [(item.camera.name, len(item.zones)) for item in original] == [("007", 1), ("Store", 0), ("other.mp4", 0)]
    image = decode_image(read_camera_image(run, "007"))
    assert image.shape == (120, 160, 3) and np.ptp(image) < 5  # the outline of the zone `old` is not drawn
    save_zones(run, "other.mp4", [BAY], "Ann")
    with pytest.raises(ConflictError):
        save_zones(run, "other.mp4", [], "Bo")
    (path := tmp_path / "new.yaml").write_text(format_site_file(run))
    cameras = read_site_file(path).cameras
    assert [camera.list_zones() for camera in cameras.values()] == [original[0].zones, (), (BAY,)]
    assert cameras["other.mp4"].source == str(site_directory / "other.mp4")
    assert load_camera_zones(run)[2].edited_by == "Ann"
    undo_zone_edit(run, "other.mp4", 1, "Ann")
    assert load_camera_zones(run) == original and (site_directory / "site.yaml").read_text() == SITE_TEXT


@pytest.mark.parametrize(
    ("zones", "cause"),
    [
        ([BAY, BAY], "same name"),
        ([Zone("a", "restricted", ((0, 0), (1, 1), (1, 0), (0, 1)))], "edges cross"),
        ([Zone("a", "restricted", ((0, 0), (0.5, 0.5), (1, 1)))], "no area"),
    ],
)
def test_invalid_zones_are_refused(run, zones, cause):
    with pytest.raises(InputError, match=cause):
        save_zones(run, "Store", zones, "Ann")
    assert load_camera_zones(run)[1].revision is None


def test_site_file_update_keeps_comments_other_cameras_and_a_backup(run, site_directory):
    (path := site_directory / "site.yaml").chmod(0o640)
    assert update_site_file(run, "007") is None
    save_zones(run, "007", [BAY], "Ann")
    backup_path = update_site_file(run, "007")
    assert backup_path.read_text() == SITE_TEXT and read_site_file(path).cameras["007"].list_zones() == (BAY,)
    assert all(text in path.read_text() for text in ("# North substation", "# exported on Monday", '"store.mp4"'))
    assert path.stat().st_mode == backup_path.stat().st_mode == 0o100640 and update_site_file(run, "007") is None
    save_zones(run, "007", [], "Ann", revision=1)
    assert update_site_file(run, "007") != backup_path and read_site_file(path).cameras["007"].zones is None


def test_entry_that_two_cameras_share_is_not_changed(run, site_directory):
    text = "format_version: 1\ncameras:\n  Store: &entry {source: store.mp4}\n  Yard: *entry\n"
    (path := site_directory / "site.yaml").write_text(text)
    save_zones(run, "Store", [BAY], "Ann")
    with pytest.raises(InputError, match="anchor"):
        update_site_file(run, "Store")
    assert path.read_text() == text


@pytest.mark.parametrize(("retention_days", "expected_levels"), [(None, [10, 10, 30, 30]), (30, [None, None, 30, 30])])
def test_camera_image_prefers_a_frame_without_people(tmp_path, retention_days, expected_levels):
    name, levels = "rtsp://127.0.0.1:554#3fa2c1", []
    with open_watch_services(tmp_path / "run", retention_days) as (_, writer):
        writer.commit_changes()
        with edit_run(tmp_path / "run", None) as connection:
            save_cameras(connection, [CameraRecord(name)])
        for level, has_people in ((10, True), (20, True), (30, False), (40, False)):
            writer.offer_camera_image(name, Frame(np.full((8, 8, 3), level, np.uint8)), has_people)
            writer.commit_changes()
            try:
                levels.append(decode_image(read_camera_image(tmp_path / "run", name)).mean())
            except InputError:
                levels.append(None)
    assert levels == expected_levels
    (path := tmp_path / "site.yaml").write_text(format_site_file(tmp_path / "run"))
    assert read_site_file(path).cameras["127.0.0.1:554#3fa2c1"].source == "${CAMERA_1_ADDRESS}"
