import cv2
import numpy as np
import pytest
from thermal_factories import make_detections, make_frame, make_sky

from irinspect import Detections, Frame
from irinspect.datasets.simulator.scene import draw_scene
from irinspect.datasets.simulator.solids import CLASS_NAMES
from irinspect.thermal.analysis import analyse_frame


def find_findings(pack, scene, change_k=0, changed_index=1, detection_count=3):
    celsius, (x1, y1, x2, y2) = scene.celsius.copy(), scene.boxes[changed_index].round().astype(int)
    celsius[y1:y2, x1:x2] += change_k * (celsius[y1:y2, x1:x2] > 10)
    detections = Detections(scene.boxes.astype(np.float32), np.ones(3, np.float32), scene.classes, CLASS_NAMES)
    return analyse_frame(Frame(celsius, has_temperatures=True), detections[:detection_count], pack).findings


@pytest.mark.parametrize("class_name", CLASS_NAMES)
def test_equal_phases_give_no_finding(neta, class_name):
    assert not [finding for seed in range(8) for finding in find_findings(neta, draw_scene(class_name, 0, seed))]


@pytest.mark.parametrize(
    ("class_name", "change_k"), [("arrester", 1.6), ("insulator", -1.8), ("transformer", 2.7), ("breaker", -3)]
)
@pytest.mark.parametrize("index", range(3))
def test_a_slightly_warmer_or_cooler_body_is_graded_check(neta, class_name, change_k, index):
    scene = draw_scene(class_name, 0, 0)
    (finding,) = find_findings(neta, scene, change_k, index)
    assert (finding.kind, finding.grade, finding.part) == ("phase_difference", "check", "body")
    assert (finding.equipment, finding.delta_k) == (class_name, pytest.approx(change_k, abs=0.5))
    x1, y1, x2, y2 = scene.boxes[index]
    assert x1 < finding.x < x2 and y1 < finding.y < y2 and not x1 < finding.reference_x < x2


def test_a_difference_below_the_limit_of_its_class_gives_no_finding(neta):
    assert not find_findings(neta, draw_scene("transformer", 0, 0), 1.4)


def test_two_phases_have_no_outlier(neta):
    assert not find_findings(neta, draw_scene("arrester", 0, 0), 1.6, detection_count=2)


@pytest.mark.parametrize("class_name", CLASS_NAMES)
def test_a_hot_clamp_is_one_finding_with_another_phase_as_its_reference(neta, class_name):
    (finding,) = find_findings(neta, draw_scene(class_name, 20, 0))
    assert (finding.kind, finding.basis, finding.grade) == ("hot_spot", "like part", "major")
    assert finding.delta_k == pytest.approx(20, abs=3)
    assert abs(finding.x - finding.reference_x) > 30


@pytest.mark.parametrize(
    ("change_k", "score", "expected_grades"),
    [(0, 0.9, []), (-3.2, 0.9, []), (2.3, 0.9, ["check"]), (3.2, 0.9, ["urgent_verify"]), (3.2, 0.4, [])],
)
def test_a_warm_body_is_found_among_slanting_strings_that_form_no_row(neta, change_k, score, expected_grades):
    celsius, rows = make_sky(), []
    celsius[:, 160:220] = 24  # a warm pole, so that the string is no hot spot
    for x, y, body_c in ((40, 40, 20 + change_k), (260, 60, 20), (60, 180, 20)):
        cv2.line(celsius, (x, y), (x + 60, y + 50), body_c, 12)
        rows.append(("insulator", (x - 6, y - 6, x + 66, y + 56)))
    findings = analyse_frame(make_frame(celsius), make_detections(*rows, score=score), neta).findings
    assert [finding.grade for finding in findings] == expected_grades
    assert all(
        f.delta_k == pytest.approx(change_k, abs=0.2) and "of the like units" in f.format_reason() for f in findings
    )
