"""Properties of the whole pipeline: file, `read_frame`, detector and analysis."""

from dataclasses import replace

import numpy as np
import pytest
import tifffile

from irinspect import read_frame
from irinspect.datasets.simulator.scene import draw_scene
from irinspect.thermal.analysis import analyse_frame
from irinspect.thermal.conditions import Conditions
from irinspect.thermal.findings import grade_observation

SIMULATED_SCENES = {"arrester": 8, "breaker": 20, "transformer": 50}
REAL_FRAMES = ("L202", "S148", "S159", "S161", "S153")
INVALID_VALUES = (np.nan, np.inf, -np.inf, -9999, -273.15, -273)
BORDER_VALUES = (0, np.nan, -9999, -40)
BORDER_WIDTH_PX = 6
ROUNDING_TOLERANCE_K = 0.11  # each temperature is rounded to 0.1 K
REFERENCE_TOLERANCE_K = 0.3  # a neighbouring pixel may become the reference
MIN_DISTANCE_PX = 70  # beyond the ring in which a spot's reference is sought


@pytest.fixture(params=[*SIMULATED_SCENES, *REAL_FRAMES])
def celsius(request):
    if request.param in SIMULATED_SCENES:
        return draw_scene(request.param, SIMULATED_SCENES[request.param], seed=1).celsius.round(2)
    return tifffile.imread(request.getfixturevalue("data") / f"substation-thermal/test/celsius/{request.param}.tiff")


@pytest.fixture
def read_grid(tmp_path):
    def write_and_read(grid):
        tifffile.imwrite(path := tmp_path / "frame.tiff", grid.astype(np.float32))
        return read_frame(path, "C")

    return write_and_read


@pytest.fixture
def find_findings(detector, neta):
    def detect_and_analyse(frame, ambient_c=None, detection_frame=None):
        detections = detector(detection_frame or frame).suppress_cross_class_duplicates()
        analysis = analyse_frame(frame, detections, neta, conditions := Conditions(ambient_c=ambient_c))
        # A spot that the classifier suppresses must stay too, and stay suppressed.
        return analysis.findings + [
            replace(grade_observation(entry.observation, neta, conditions), grade="suppressed")
            for entry in analysis.suppressed_candidates
            if entry.reason == "low_score"
        ]

    return detect_and_analyse


def list_peaks(findings):
    return [(finding.kind, finding.x, finding.y) for finding in findings]


def assert_same_findings(actual, expected, tolerance_k=ROUNDING_TOLERANCE_K):
    assert expected and list_peaks(actual) == list_peaks(expected)
    assert [(f.grade, f.basis) for f in actual] == [(f.grade, f.basis) for f in expected]
    assert [f.delta_k for f in actual] == pytest.approx([f.delta_k for f in expected], abs=tolerance_k)


@pytest.mark.parametrize("ambient_c", [None, 20])
def test_a_constant_offset_changes_no_finding(celsius, read_grid, find_findings, ambient_c):
    expected = find_findings(read_grid(celsius), ambient_c)
    for offset_k in (-45, -30, *np.random.default_rng(0).uniform(-20, 35, 2).round(1)):
        actual = find_findings(read_grid(celsius + offset_k), None if ambient_c is None else ambient_c + offset_k)
        assert_same_findings(actual, expected)


def test_invalid_pixels_away_from_the_spots_change_no_finding(celsius, read_grid, find_findings):
    expected, rng = find_findings(read_grid(celsius)), np.random.default_rng(0)
    rows, columns = np.indices(celsius.shape)
    distances_px = np.min([np.hypot(columns - finding.x, rows - finding.y) for finding in expected], axis=0)
    for value in INVALID_VALUES:
        damaged = celsius.copy()
        damaged.flat[rng.choice(np.flatnonzero(distances_px > MIN_DISTANCE_PX), 20)] = value
        assert_same_findings(find_findings(read_grid(damaged)), expected, REFERENCE_TOLERANCE_K)


def test_a_constant_border_changes_no_finding_away_from_it(celsius, read_grid, find_findings):
    def select_inner(findings):
        height, width = celsius.shape
        return [f for f in findings if min(f.x, f.y, width - f.x, height - f.y) > 3 * BORDER_WIDTH_PX]

    frame, inner = read_grid(celsius), np.s_[BORDER_WIDTH_PX:-BORDER_WIDTH_PX]
    expected = select_inner(find_findings(frame))
    for value in BORDER_VALUES:
        damaged_frame = read_grid(np.pad(celsius[inner, inner], BORDER_WIDTH_PX, constant_values=value))
        assert list_peaks(select_inner(find_findings(damaged_frame))) == list_peaks(expected)
        # The border hides part of the scene, which moves boxes and so like parts: compare differences at equal boxes.
        actual = select_inner(find_findings(damaged_frame, detection_frame=frame))
        assert_same_findings(actual, expected, REFERENCE_TOLERANCE_K)
