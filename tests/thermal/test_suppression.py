import math
from dataclasses import replace

import pytest
from thermal_factories import make_detections, make_frame, make_sky

from irinspect import Detections
from irinspect.thermal.analysis import analyse_frame
from irinspect.thermal.candidate_features import HOT_SPOT_FEATURE
from irinspect.thermal.detector_evidence import DetectorEvidence
from irinspect.thermal.findings import Observation
from irinspect.thermal.qualifiers import Qualifier
from irinspect.thermal.suppression import Candidate, CandidateClassifier

CLASSIFIER = CandidateClassifier(1, {"hot_spot_score": 10}, -5, {"hot_spot_score": (0, 1)}, min_log_odds=-3)
OBSERVATION = Observation("hot_spot", 5, 5, 35, 20, 20, 20, "nearby")


@pytest.mark.parametrize(("score", "expected"), [(0.1, "low_score"), (0.3, None), (-0.1, None)])
def test_only_a_low_score_within_the_training_range_is_suppressed(score, expected):
    assert CLASSIFIER.select_reason(Candidate(OBSERVATION, {"hot_spot_score": score})) == expected


@pytest.mark.parametrize(
    "changes",
    [
        {"max_c": 35.1},
        {"max_c": 80, "reference_c": 75},
        {"component": "body"},
        {"basis": "like part"},
        {"qualifiers": (Qualifier.CLIPPING,)},
    ],
    ids=str,
)
def test_a_costly_miss_is_never_suppressed(changes):
    assert CLASSIFIER.select_reason(Candidate(replace(OBSERVATION, **changes), {"hot_spot_score": 0})) is None


def test_a_spot_no_warmer_than_the_solid_structure_is_suppressed_at_any_score():
    observation = replace(OBSERVATION, max_c=22, basis="elsewhere")
    assert CLASSIFIER.select_reason(Candidate(observation, {"hot_spot_score": 1})) == "not_above_structure"


@pytest.mark.parametrize(
    ("name", "ambient_c", "peak", "expected_reason"),
    [
        pytest.param("S148", None, (71, 267), "low_score", id="street lamp"),
        pytest.param("S148", None, (8, 165), "low_score", id="street lamp at the edge"),
        pytest.param("S142", None, (370, 73), "low_score", id="floodlight"),
        pytest.param("S056", None, (117, 234), "low_score", id="sunlit steel"),
        pytest.param("S058", None, (82, 200), "low_score", id="sunlit lattice"),
        pytest.param("S057", None, (276, 238), "low_score", id="sunlit tank"),
        pytest.param("S153", None, (280, 260), "low_score", id="wall"),
        pytest.param("L211", None, (166, 33), "crossing", id="jumper before a pole"),
        pytest.param("L211", None, (183, 34), "crossing", id="jumper before the second pole"),
        pytest.param("L211", None, (168, 187), "low_score", id="lower jumper"),
        pytest.param("L156", None, (345, 98), "not_above_structure", id="damper before a cloud"),
        pytest.param("L156", 20, (345, 98), "not_above_structure", id="damper below the air"),
        pytest.param("S063", None, (70, 27), "not_distinct", id="clamp on a blurred wire"),
    ],
)
def test_a_known_false_spot_is_suppressed(analyse_real_frame, name, ambient_c, peak, expected_reason):
    analysis = analyse_real_frame(name, ambient_c)
    reasons = {(entry.observation.x, entry.observation.y): entry.reason for entry in analysis.suppressed_candidates}
    assert reasons.get(peak) == expected_reason
    assert all(math.dist(peak, (finding.x, finding.y)) > 5 for finding in analysis.findings)


@pytest.mark.parametrize(("joint_k", "expected_reasons"), [(0, ["crossing"]), (12, [])])
def test_crossing_wires_are_suppressed_unless_their_junction_is_hot(neta, joint_k, expected_reasons):
    celsius = make_sky(5)
    celsius[:, 190:194] += 16
    celsius[140:144] += 16
    celsius[140:144, 190:194] = 27 + joint_k
    analysis = analyse_frame(make_frame(celsius), Detections.empty(), neta)
    assert [entry.reason for entry in analysis.suppressed_candidates] == expected_reasons
    assert len(analysis.findings) == 1 - len(expected_reasons)


@pytest.mark.parametrize(("name", "peak"), [("S225", (130, 149)), ("S008", (195, 17)), ("L237", (215, 56))])
def test_a_labelled_spot_that_fails_the_margins_is_still_listed(analyse_real_frame, name, peak):
    assert peak in [
        (entry.observation.x, entry.observation.y) for entry in analyse_real_frame(name).suppressed_candidates
    ]


def test_hot_spot_boxes_decide_both_ways_if_the_model_has_the_class(neta, monkeypatch):
    classifier = CandidateClassifier(1, {HOT_SPOT_FEATURE: 1}, 0, {}, math.log(0.05), min_weak_feature=math.log(0.3))
    monkeypatch.setattr("irinspect.thermal.analysis.load_classifier", {True: classifier}.get)
    celsius = make_sky()
    celsius[60:], celsius[100:110, 100:110], celsius[200:210, 300:310] = 20, 30, 23.5

    def find_columns(*boxes):
        hot_spots = make_detections(*(("hot_spot", box) for box in boxes), names=("hot_spot",))
        analysis = analyse_frame(make_frame(celsius), Detections.empty(), neta, evidence=DetectorEvidence(hot_spots))
        assert len(analysis.findings) + len(analysis.suppressed_candidates) == 2
        return [finding.x // 100 * 100 for finding in analysis.findings]

    assert [find_columns(), find_columns((95, 95, 115, 115)), find_columns((295, 195, 315, 215))] == [[], [100], [300]]
