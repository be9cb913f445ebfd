from thermal_factories import make_detections, make_frame, make_sky

from irinspect import Detector
from irinspect.thermal.analysis import analyse_frame
from irinspect.thermal.detector_evidence import enable_auxiliary_classes, split_detections
from irinspect.thermal.reasons import format_part_name

POST, SHIFTED_POST, OTHER_POST = (10, 10, 30, 90), (11, 10, 31, 90), (60, 10, 80, 90)


def test_a_box_with_both_labels_is_ambiguous():
    rows = [("breaker", OTHER_POST), ("insulator", POST), ("arrester", SHIFTED_POST), ("insulator", OTHER_POST)]
    equipment, evidence = split_detections(make_detections(*rows))
    assert (equipment.labels, evidence.ambiguous_indices, evidence.hot_spots) == (["breaker", "insulator"], {1}, None)


def test_auxiliary_boxes_are_evidence_and_remove_no_equipment(detector):
    spec = detector.spec.model_copy(update={"auxiliary_names": ("hot_spot",)})
    enabled = enable_auxiliary_classes(Detector(spec, detector.backend, conf=0.5))
    assert enabled.thresholds.astype(float).round(2).tolist() == [0.5] * 4 + [0.01]
    rows = [(enabled.names[-1], POST), ("insulator", POST)]
    equipment, evidence = split_detections(make_detections(*rows, names=enabled.names))
    assert (equipment.names, equipment.labels, len(evidence.hot_spots)) == (detector.names, ["insulator"], 1)


def test_a_users_own_hot_spot_class_stays_a_detection():
    equipment, evidence = split_detections(make_detections(("hot_spot", POST), names=("hot_spot",)))
    assert (equipment.labels, evidence.hot_spots) == (["hot_spot"], None)


def test_a_finding_on_an_ambiguous_unit_names_both_classes(neta):
    celsius, box = make_sky(), (180, 80, 210, 200)
    celsius[80:200, 180:210], celsius[130:140, 180:210] = 20, 28
    equipment, evidence = split_detections(make_detections(("insulator", box), ("arrester", box)))
    (finding,) = analyse_frame(make_frame(celsius), equipment, neta, evidence=evidence).findings
    assert (finding.equipment, finding.grade) == ("insulator", "urgent_verify")
    assert format_part_name(finding) == "body of the arrester or post insulator"
    assert "cannot tell whether this unit is an arrester or a post insulator" in finding.format_reason()
