import math

import cv2
import numpy as np
import pytest

from irinspect import Detections, Frame, InputError, read_frame
from irinspect.datasets.simulator.scene import draw_scene
from irinspect.thermal.analysis import analyse_frame
from irinspect.thermal.conditions import Conditions
from irinspect.thermal.qualifiers import Qualifier


@pytest.fixture
def find_findings(neta):
    def analyse_grid(celsius, ambient_c=None, **frame_fields):
        frame = celsius if isinstance(celsius, Frame) else Frame(celsius, has_temperatures=True, **frame_fields)
        return analyse_frame(frame, Detections.empty(), neta, Conditions(ambient_c=ambient_c)).findings

    return analyse_grid


def test_a_frame_without_temperatures_is_refused(find_findings):
    with pytest.raises(InputError, match="without temperatures"):
        find_findings(Frame(np.zeros((8, 8), np.uint8)))


def test_an_assumed_unit_and_a_clipped_reading_are_qualified(find_findings):
    celsius = draw_scene("breaker", 90, 0).celsius
    (finding,) = find_findings(celsius, unit_assumed=True, ceiling_c=float(celsius.max()))
    assert finding.qualifiers == (Qualifier.CLIPPING, Qualifier.UNIT_ASSUMED)
    assert [finding.at_least for finding in find_findings(celsius)] == [False]
    assert [finding.at_least for finding in find_findings(celsius.clip(max=80))] == [True]


def test_a_spot_clipped_just_above_its_structure_is_reported_at_its_centre(find_findings):
    scene = draw_scene("breaker", 90, 0)
    (finding,) = find_findings(scene.celsius.clip(max=25), ceiling_c=25)
    assert (finding.grade, finding.at_least) == ("major", True)
    assert math.dist((finding.x, finding.y), scene.fault[:2]) < 4


@pytest.mark.parametrize("over_range_value", [np.inf, np.nan])
def test_an_over_range_joint_is_major_and_a_lower_bound(data, find_findings, over_range_value):
    celsius = read_frame(data / "substation-thermal/test/celsius/S159.tiff").pixels
    joints = [finding for finding in find_findings(celsius) if finding.max_c > 300]
    findings = find_findings(np.where(celsius > 60, np.float32(over_range_value), celsius))
    assert len(joints) == 2
    for joint in joints:
        nearest = min(findings, key=lambda finding: math.dist((finding.x, finding.y), (joint.x, joint.y)))
        assert math.dist((nearest.x, nearest.y), (joint.x, joint.y)) < 15
        assert (nearest.grade, nearest.at_least) == ("major", True)


@pytest.mark.parametrize(("case", "source", "ambient_c"), [("dead_pixel", "L202", None), ("winter", "S148", -10)])
def test_an_altered_frame_has_the_differences_of_its_source(data, find_findings, case, source, ambient_c):
    expected = find_findings(read_frame(data / f"substation-thermal/test/celsius/{source}.tiff"))
    actual = find_findings(read_frame(data.parent / f"cases/grids/{case}.tiff"), ambient_c)
    assert expected
    assert [(f.x, f.y, f.delta_k) for f in actual] == [(f.x, f.y, f.delta_k) for f in expected]


def test_stuck_pixels_give_no_finding(data, find_findings):
    assert not find_findings(read_frame(data.parent / "cases/tiff/stuck_pixel.tif"))


@pytest.mark.parametrize("seed", range(40))
def test_findings_of_any_grid_agree_with_its_pixels(neta, seed):
    rng = np.random.default_rng(seed)
    height, width = np.exp(rng.uniform(0, 5.5, 2)).astype(int)
    coarse = rng.normal(20, rng.choice([0, 1, 10, 80]), rng.integers(1, 30, 2)).astype(np.float32)
    celsius = cv2.resize(coarse, (width, height), interpolation=int(rng.integers(2)))
    celsius[1:][rng.random((height - 1, width)) < rng.choice([0, 0.01, 0.9])] = np.nan
    boxes = np.sort(rng.uniform(0, 1, (3, 2, 2)), axis=1).reshape(3, 4) * (width, height, width, height)
    detections = Detections(boxes.astype(np.float32), np.ones(3, np.float32), np.zeros(3, int), ("breaker",))
    frame = Frame(celsius, has_temperatures=True)
    analysis = analyse_frame(frame, detections, neta, Conditions(ambient_c=rng.choice([None, 10])))
    for finding in analysis.findings:
        assert abs(finding.delta_k) >= 1 and finding.max_c == round(float(frame.pixels[finding.y, finding.x]), 1)
        assert finding.reference_c == round(float(frame.pixels[finding.reference_y, finding.reference_x]), 1)
    assert all(entry.min_c <= entry.max_c <= np.nanmax(celsius) for entry in analysis.equipment if entry)


def test_a_scene_far_above_the_air_is_not_graded_against_it(find_findings):
    celsius = draw_scene("breaker", 8, 0).celsius
    (normal,), (offset,) = find_findings(celsius, 20), find_findings(celsius + 35, 20)
    assert normal.above_ambient_k is not None and not normal.qualifiers
    assert (offset.grade, offset.above_ambient_k) == ("probable", None)
    assert "far above the stated air temperature" in offset.format_reason()


@pytest.mark.parametrize("name", ["S155", "S158"])
def test_a_frame_in_the_high_range_is_not_graded_against_the_air(data, find_findings, name):
    findings = find_findings(read_frame(data / f"substation-thermal/test/celsius/{name}.tiff"), 22)
    assert {finding.above_ambient_k for finding in findings} == {None}


def test_the_peaks_on_one_contact_are_one_finding(data, find_findings):
    findings = find_findings(read_frame(data / "substation-thermal/test/celsius/S161.tiff"))
    assert [(finding.x, finding.y) for finding in findings] == [(342, 65), (180, 126), (186, 233), (41, 279)]


@pytest.mark.parametrize(("link_c", "expected_count"), [(35, 1), (20, 2)])
def test_two_peaks_are_one_finding_only_if_warm_metal_joins_them(find_findings, link_c, expected_count):
    celsius = np.full((288, 384), -10, np.float32)
    celsius[80:140], celsius[100:110, 150:190] = 20, link_c
    celsius[100:110, 150:160], celsius[100:110, 180:190] = 80, 70
    assert len(find_findings(cv2.GaussianBlur(celsius, (0, 0), 1.5))) == expected_count
