import shutil

import cv2
import numpy as np
import pytest
from factories import read_table, run_cli
from video_factories import write_video

import irinspect
from irinspect import InputError
from irinspect.personnel.zones import Zone
from irinspect.watching.site_file import read_site_file
from irinspect.watching.sources import resolve_sources

SITE_TEXT = """format_version: 1
cameras:
  North gate:
    source: rtsp://admin:${GATE_PASSWORD}@127.0.0.1/live
    image_size: [200, 100]
    zones:
      bay: {type: restricted, polygon: [[0, 0], [100, 0], [100, 100], [0, 50]]}
"""
WHOLE_FRAME, TOP_STRIP = "[[0, 0], [10, 0], [10, 10], [0, 10]]", "[[0, 0], [10, 0], [10, 1], [0, 1]]"


@pytest.fixture
def site_path(tmp_path, monkeypatch):
    monkeypatch.setenv("GATE_PASSWORD", "Sw0rd/@%41:")
    (path := tmp_path / "site.yaml").write_text(SITE_TEXT)
    return path


def test_password_comes_from_the_environment_and_zones_are_scaled(site_path, tmp_path):
    sources = resolve_sources([], tmp_path / "run", site_path)
    assert sources.cameras["North gate"].url == "rtsp://admin:Sw0rd%2F%40%2541%3A@127.0.0.1/live"
    expected = Zone("bay", "restricted", ((0, 0), (0.5, 0), (0.5, 1), (0, 0.5)))
    assert sources.site_cameras["North gate"].list_zones() == (expected,)
    assert "Sw0rd" not in repr(sources)


@pytest.mark.parametrize(
    ("old", "new"),
    [("\n", "\r\n"), ("format_", "\ufeffformat_"), ("restricted", "Restricted"), ("[0, 50]", "[0.0,5e1]")],
)
def test_other_spellings_give_the_same_site(site_path, old, new):
    expected = read_site_file(site_path)
    site_path.write_bytes(SITE_TEXT.replace(old, new).encode())
    assert read_site_file(site_path) == expected


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("version: 1", "version: 2", "newer irinspect"),
        ("format_version: 1\n", "", "format_version"),
        ("    image_size: [200, 100]\n", "", "zones need `image_size"),
        ("[100, 100]", "[100, 101]", "zones.bay: point 3 is outside image_size"),
        ("[100, 100]", "[100,5, 100]", "point 3 must be [x, y], with no decimal comma"),
        ("[100, 100]", "[nan, 100]", "finite"),
        ("[0, 0], [100, 0]", "[100, 0], [0, 0]", "two edges cross"),
        ("[100, 0], [100, 100], [0, 50]", "[0.5, 0], [0.5, 0.5]", "almost no area"),
        ("[0, 50]", ", ".join(["[0, 50]"] * 200), "at most 200"),
        ("restricted", "forbidden", "'work_area' or 'restricted'"),
        ("GATE_PASSWORD", "UNSET_PASSWORD", "cameras.North gate.source: the environment variable UNSET_PASSWORD"),
        ("rtsp://admin:${GATE_PASSWORD}", "rtsp//admin:Sw0rd", "must start with rtsp://"),
        ("rtsp://admin:${GATE_PASSWORD}@127.0.0.1/live", "${GATE_PASSWORD}", "must start with rtsp://"),
        ("rtsp://admin:${GATE_PASSWORD}@127.0.0.1/live", "missing.mp4", "no such file"),
        ("North gate", "rtsp://admin:Sw0rd@127.0.0.1/live", "the name of camera 1"),
        ("    image_size", "    rtsp://admin:Sw0rd@127.0.0.1/live:\n    image_size", "unknown key"),
        ("    image_size", "    work: welding\n    image_size", "camera North gate of the site file: work"),
    ],
    ids=range(17),
)
def test_invalid_site_is_refused_with_its_cause_and_no_password(site_path, tmp_path, old, new, cause):
    site_path.write_text(SITE_TEXT.replace(old, new))
    with pytest.raises(InputError) as error:
        irinspect.watch([], tmp_path / "run", site=site_path, duration_s=0.01)
    assert cause in str(error.value) and "Sw0rd" not in str(error.value) and not (tmp_path / "run").exists()


def test_each_camera_has_its_name_work_and_zones(visitor_images, photo_directory, tmp_path, open_page):
    video_path = write_video(tmp_path / "videos/gate.mp4", visitor_images[78:95])
    (site_path := tmp_path / "site.yaml").write_text(f"""format_version: 1
cameras:
  <b>Gate:
    source: videos/gate.mp4
    image_size: [10, 10]
    zones: {{road: {{type: work_area, polygon: {TOP_STRIP}}}, bay: {{type: restricted, polygon: {WHOLE_FRAME}}}}}
  Yard:
    source: site_photos
    work: construction
    image_size: [10, 10]
    zones: {{yard: {{type: work area, polygon: {WHOLE_FRAME}}}, roof: {{type: restricted, polygon: {TOP_STRIP}}}}}
  Store:
    source: site_photos/visitor.jpg
    image_size: [10, 10]
    zones: {{roof: {{type: work_area, polygon: {TOP_STRIP}}}, store: {{type: restricted, polygon: {WHOLE_FRAME}}}}}
""")
    other_path = shutil.copy(photo_directory / "visitor.jpg", video_path.parent)
    run = tmp_path / "run"
    assert run_cli("watch", video_path, other_path, "--site", site_path, "--out", run) == 0
    events = {row["source"]: row for row in read_table(run / "events.csv")}
    assert len(read_table(run / "events.csv")) == len(read_table(run / "frames.csv")) == 4
    assert {source: (row["rule"], row["reason"]) for source, row in events.items()} == {
        "<b>Gate": ("zone_intrusion", "in the zone bay"),
        "Store": ("zone_intrusion", "in the zone store"),
        "Yard/visitor.jpg": ("no_helmet", "no helmet seen"),
        "visitor.jpg": ("no_helmet", "no helmet seen"),
    }
    snapshot = cv2.imread(run / events["Yard/visitor.jpg"]["snapshot"], cv2.IMREAD_COLOR_RGB).astype(int)
    assert np.abs(snapshot[round(len(snapshot) / 10), 30] - (255, 0, 200)).max() < 60
    page = open_page(run / "report.html")
    assert "<b>Gate\tgeneral\troad\tbay" in page.inner_text("#zones")
    assert page.inner_text("[data-rule=zone_intrusion] b") == "2"
    assert "Work: construction" in page.inner_text("[data-rule=no_vest]")
    assert "item that was not detected" in page.inner_text("[data-rule=no_helmet]")


def test_two_sources_with_one_name_are_refused(site_path, photo_directory, tmp_path):
    site_path.write_text(SITE_TEXT.replace("North gate", "visitor.jpg"))
    with pytest.raises(InputError, match=r"two sources are named visitor\.jpg"):
        resolve_sources([photo_directory], tmp_path / "run", site_path)
