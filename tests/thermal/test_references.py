import math

import cv2
import numpy as np
import pytest
from thermal_factories import make_detections, make_frame, make_sky

from irinspect import Detections, Frame, read_frame
from irinspect.thermal.analysis import analyse_frame
from irinspect.thermal.conditions import Conditions
from irinspect.thermal.qualifiers import Qualifier


@pytest.mark.parametrize("name", ["S159", "S145", "S142", "S168", "S160", "S263", "S155"])
def test_steel_the_same_switch_and_other_faults_are_no_like_part(analyse_real_frame, name):
    findings = analyse_real_frame(name).findings
    assert findings and {finding.basis for finding in findings} <= {"nearby", "same conductor"}
    assert all(math.dist((a.reference_x, a.reference_y), (b.x, b.y)) > 8 for a in findings for b in findings)


def test_hot_like_parts_are_named_in_place_of_no_like_part(analyse_real_frame):
    reasons = [finding.format_reason() for finding in analyse_real_frame("S155").findings]
    assert len(reasons) == 3 and not any("no like part" in reason for reason in reasons)
    assert all("The same part of a like unit is hot too" in reason for reason in reasons)


@pytest.mark.parametrize("name", ["S381", "S391"])
def test_a_matched_contact_of_another_phase_is_the_reference(analyse_real_frame, name):
    (finding,) = analyse_real_frame(name).findings
    assert finding.basis == "like part"
    assert abs(finding.x - finding.reference_x) > 80 and abs(finding.y - finding.reference_y) < 15


@pytest.mark.parametrize(("offset", "expected_basis"), [((0, 100), "like part"), ((170, 0), "nearby")])
def test_a_string_in_line_with_another_is_not_another_phase(neta, offset, expected_basis):
    celsius, rows = make_sky(), []
    for x, y in ((60, 80), (60 + offset[0], 80 + offset[1])):
        celsius[y : y + 20, x : x + 80], celsius[y + 3 : y + 17, x - 14 : x] = 20, 22
        rows.append(("insulator", (x, y, x + 80, y + 20)))
    celsius[83:97, 46:60], celsius[260:] = 50, 20
    (finding,) = analyse_frame(make_frame(celsius), make_detections(*rows), neta).findings
    assert finding.basis == expected_basis


@pytest.mark.parametrize(
    ("width_px", "conducted_k", "expected_basis"), [(7, 15, "same conductor"), (7, 0, "nearby"), (2, 15, "nearby")]
)
def test_only_a_wide_part_that_conducts_the_heat_is_the_same_conductor(neta, width_px, conducted_k, expected_basis):
    celsius = make_sky()
    celsius[100:, 90:125] = 20
    celsius[91 : 91 + width_px, 115:] = 23 + conducted_k * np.exp(-np.arange(384 - 115) / 15)
    celsius[88:100, 100:115] = 60
    (finding,) = analyse_frame(make_frame(celsius), Detections.empty(), neta).findings
    is_conductor = expected_basis == "same conductor"
    assert (finding.basis, finding.reference_c) == (expected_basis, pytest.approx(23 if is_conductor else 21, abs=1.3))
    assert ("the same conductor further on" in finding.format_reason()) == is_conductor


@pytest.mark.parametrize(
    ("path", "min_reference_c"), [("sgcc/sgcc_3_disconnector.jpg", 17), ("fluke/substation_smartview.txt", 28)]
)
def test_a_cloud_behind_a_joint_is_not_its_reference(data, neta, path, min_reference_c):
    findings = analyse_frame(read_frame(data / "cameras" / path), Detections.empty(), neta).findings
    assert findings and all(finding.reference_c > min_reference_c for finding in findings)


@pytest.mark.parametrize(
    ("clamp_c", "ambient_c", "expected_grade", "expected_text"),
    [
        (120, None, "major", "over 40 K above the air, in any climate"),
        (55, None, "check", "cannot be graded without a reference"),
        (55, 20, "monitor", "over 20 K above the air"),
    ],
)
def test_a_clamp_on_a_thin_wire_is_graded_without_its_difference(
    neta, clamp_c, ambient_c, expected_grade, expected_text
):
    celsius = np.full((288, 384), -20, np.float32)
    celsius[100], celsius[96:106, 180:192] = 20, clamp_c
    frame = Frame(cv2.GaussianBlur(celsius, (0, 0), 0.8), has_temperatures=True)
    (finding,) = analyse_frame(frame, Detections.empty(), neta, Conditions(ambient_c=ambient_c)).findings
    assert finding.grade == expected_grade and Qualifier.NO_VALID_REFERENCE in finding.qualifiers
    assert expected_text in finding.format_reason()


def test_a_healthy_clamp_is_not_graded_against_a_clear_sky(neta):
    celsius = make_sky()
    for y in (80, 180):
        celsius[y : y + 20, 60:140], celsius[y + 3 : y + 17, 46:60] = 20, 22
    celsius[83:97, 46:60] = 50
    findings = analyse_frame(make_frame(celsius), Detections.empty(), neta).findings
    assert [round(finding.delta_k) for finding in findings] == [30]
