import cv2
import numpy as np
import pytest

from benchmarks.hot_spots import score_split
from irinspect import read_frame
from irinspect.datasets.simulator.scene import draw_scene
from irinspect.datasets.simulator.solids import CLASS_NAMES
from irinspect.thermal.hot_spots import find_hot_spots
from irinspect.thermal.repair import repair_grid


def render_parts(*parts, sky_c=-10.0):
    """Render rectangles (x1, y1, x2, y2, °C) on a sky that warms towards the ground, with blur and noise."""
    scene = np.tile(np.linspace(sky_c, sky_c + 6, 288, dtype=np.float32)[:, None], 384)
    for x1, y1, x2, y2, celsius in parts:
        scene[y1:y2, x1:x2] = celsius
    noise = np.random.default_rng(0).normal(0, 0.1, scene.shape).astype(np.float32)
    return cv2.GaussianBlur(scene, (0, 0), 0.8) + noise


def find_spots(celsius, ambient_c=None):
    return find_hot_spots(*repair_grid(celsius), ambient_c).spots


WIRE, POST = (0, 100, 384, 102, 20), (170, 90, 200, 288, 20)


@pytest.mark.parametrize("class_name", CLASS_NAMES)
@pytest.mark.parametrize("rise_k", [6, 20, 90])
def test_a_planted_fault_is_found_once_and_measured(class_name, rise_k):
    scene = draw_scene(class_name, rise_k, seed=rise_k)
    (spot,) = find_spots(scene.celsius)
    assert np.hypot(spot.x - scene.fault[0], spot.y - scene.fault[1]) < 6
    assert spot.max_c == scene.celsius.max()
    assert 18 < spot.reference_c == scene.celsius[spot.reference_y, spot.reference_x] < 24


@pytest.mark.parametrize("class_name", CLASS_NAMES)
def test_a_healthy_bay_has_no_hot_spot(class_name):
    assert not [spot for seed in range(5) for spot in find_spots(draw_scene(class_name, 0, seed).celsius)]


@pytest.mark.parametrize("size", [(160, 120), (640, 480), (1280, 960)])
def test_the_rise_is_independent_of_the_frame_size(size):
    (spot,) = find_spots(cv2.resize(draw_scene("breaker", 40, 1).celsius, size, interpolation=cv2.INTER_AREA))
    assert spot.max_c - spot.reference_c == pytest.approx(42, abs=3)


@pytest.mark.parametrize(
    ("parts", "spot_count"),
    [
        ([WIRE, (180, 96, 192, 106, 120)], 1),
        ([WIRE, *((x, 96, x + 12, 106, 120) for x in (150, 180, 210))], 3),
        ([POST, (170, 280, 182, 288, 70)], 1),
        ([POST, (110, 40, 260, 140, 130)], 1),
        ([POST, (180, 150, 182, 152, 150)], 1),
        ([POST, (0, 230, 384, 288, 50), (180, 100, 190, 110, 45)], 1),
    ],
    ids=[
        "lone clamp",
        "three alike",
        "at the edge",
        "close-up",
        "tiny",
        "cooler than the ground",
    ],
)
@pytest.mark.parametrize("offset_k", [-40, 0, 25])
def test_a_severe_fault_is_found_at_any_offset(parts, spot_count, offset_k):
    spots = find_spots(render_parts(*parts) + offset_k)
    assert len(spots) == spot_count
    assert all(spot.max_c - spot.reference_c > 15 and spot.reference_c > 5 + offset_k for spot in spots)


@pytest.mark.parametrize(
    "parts",
    [
        [],
        [WIRE, (180, 96, 192, 106, 21)],
        [POST, (0, 230, 384, 288, 45)],
        [POST, (60, 120, 300, 260, 62)],
        [POST, (170, 90, 174, 288, 29)],
    ],
    ids=["sky", "clamp at air temperature", "warm ground", "tank", "sunlit side"],
)
@pytest.mark.parametrize("offset_k", [-40, 0, 35])
def test_normally_warm_objects_are_not_hot_spots(parts, offset_k):
    assert not find_spots(render_parts(*parts) + offset_k)


@pytest.mark.parametrize("offset_k", [-40, 0, 25])
def test_a_large_fault_that_is_the_only_object_in_view_is_found(offset_k):
    (spot,) = find_spots(render_parts((110, 40, 260, 140, 95), sky_c=20) + offset_k)
    assert spot.max_c - spot.reference_c == pytest.approx(72, abs=3)


def test_a_no_data_margin_only_shifts_the_coordinates():
    celsius = draw_scene("breaker", 20, 0).celsius
    (expected,), (actual,) = find_spots(celsius), find_spots(np.pad(celsius, (70, 9), constant_values=np.nan))
    assert (actual.x, actual.reference_y) == (expected.x + 70, expected.reference_y + 70)
    assert (actual.max_c, actual.reference_c) == (expected.max_c, expected.reference_c)


def test_a_fault_beside_a_hotter_one_is_found_too(data):
    spots = find_spots(read_frame(data / "cameras/sgcc/sgcc_7_insulator_clamp.jpg").celsius)
    assert [round(spot.max_c) for spot in spots] == [76, 56]


def test_single_pixel_spikes_are_not_hot_spots():
    celsius = render_parts(POST, WIRE)
    for x, y in ((185, 200), (170, 150), (50, 100), (30, 30), (0, 0)):
        celsius[y, x] = 140
    assert not find_spots(celsius)


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (2, 2), (5, 7), (40, 3)])
def test_tiny_frames_are_searched_without_error(shape):
    assert not find_spots(np.full(shape, 20, np.float32))
    noise = np.random.default_rng(0).uniform(0, 200, shape).astype(np.float32)
    assert all(spot.max_c > spot.reference_c for spot in find_spots(noise))


def test_real_hot_spots_are_found_better_than_by_the_hottest_pixel(data):
    scores = score_split(data / "substation-thermal/train")
    assert scores["irinspect"].matched_count > 1.15 * scores["hottest pixel"].matched_count
    assert scores["irinspect"].unmatched_count < scores["hottest pixel"].unmatched_count
