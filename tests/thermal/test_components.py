import cv2
import pytest
from thermal_factories import make_detections, make_sky

from irinspect import read_frame
from irinspect.thermal.analysis import analyse_frame
from irinspect.thermal.components import classify_component
from irinspect.thermal.conditions import Conditions
from irinspect.thermal.reasons import format_part_name

UPRIGHT, HORIZONTAL, SQUAT = (100, 100, 130, 200), (100, 100, 200, 130), (100, 100, 150, 160)


@pytest.mark.parametrize(
    ("x", "y", "rise_k", "label", "box", "expected"),
    [
        (115, 140, 5, "arrester", UPRIGHT, "body"),
        (140, 115, 5, "insulator", HORIZONTAL, "body"),
        (115, 140, 200, "insulator", UPRIGHT, "other"),
        (101, 140, 5, "insulator", UPRIGHT, "other"),
        (115, 140, 5, "breaker", UPRIGHT, "other"),
        (115, 95, 5, "arrester", UPRIGHT, "terminal"),
        (115, 198, 5, "arrester", UPRIGHT, "other"),
        (203, 115, 5, "insulator", HORIZONTAL, "terminal"),
        (198, 115, 5, "transformer", HORIZONTAL, "other"),
        (125, 130, 5, "insulator", SQUAT, "other"),
    ],
)
def test_the_component_follows_the_position_in_the_box(x, y, rise_k, label, box, expected):
    assert classify_component(x, y, rise_k, label, box) == expected


@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize(
    ("x", "y", "expected"), [(130, 128, "body"), (104, 104, "terminal"), (156, 152, "terminal"), (150, 105, "other")]
)
def test_a_slanting_string_is_read_along_its_diagonal(x, y, expected, is_mirrored):
    celsius = cv2.line(make_sky(), (100, 100), (160, 156), 20, 12)
    if is_mirrored:
        celsius[:, 100:160], x = celsius[:, 159:99:-1].copy(), 259 - x
    assert classify_component(x, y, 5, "insulator", (100, 100, 160, 156), celsius) == expected


def test_the_warm_bands_of_line_arresters_are_urgent(analyse_real_frame):
    findings = analyse_real_frame("S269").findings
    assert [(format_part_name(finding), finding.grade) for finding in findings] == [
        ("body of the arrester", "urgent_verify")
    ] * 2


@pytest.mark.parametrize(
    ("name", "box", "neta_grade"),
    [("sgcc_6_arrester", (241, 46, 319, 414), "urgent_verify"), ("sgcc_1_column", (268, 108, 358, 411), "major")],
)
def test_a_warm_band_on_an_arrester_is_urgent_and_has_no_load_estimate(data, neta, dlt664, name, box, neta_grade):
    frame, detections = read_frame(data / f"cameras/sgcc/{name}.jpg"), make_detections(("arrester", box))
    for pack, expected_grade in ((neta, neta_grade), (dlt664, "urgent_verify")):
        (finding,) = analyse_frame(frame, detections, pack, Conditions(ambient_c=18, load_percent=20)).findings
        assert (finding.component, finding.grade, finding.full_load_delta_k) == ("body", expected_grade, None)
        assert finding.format_reason().startswith("A band on the arrester's body reads")
        assert finding.repair == pack.advice["body"].repair
