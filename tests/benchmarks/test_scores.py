"""The counting behind the hot-spot and `no_helmet` figures."""

from dataclasses import astuple

import numpy as np

from benchmarks.hot_spot_scores import score_peaks
from benchmarks.violation_scores import count_outcomes


def test_a_finding_matches_at_most_one_labelled_hot_spot():
    boxes = {"a": [(0, 0, 10, 10), (5, 5, 20, 20)], "b": [(0, 0, 10, 10)], "c": [(0, 0, 10, 10)]}
    peaks = {"a": [(7, 7), (1, 1), (2, 2)], "b": [(10, 3)], "c": [], "d": [(1, 1)]}
    frame_count, label_count, matched_count, unmatched_count = astuple(score_peaks(peaks, boxes))
    assert (frame_count, label_count, matched_count, unmatched_count) == (4, 4, 2, 3)


def test_no_helmet_is_counted_per_person():
    person_boxes = np.array([(100 * index, 0, 100 * index + 50, 200) for index in range(6)], float)
    helmet_boxes = np.array([(10, 0, 40, 20), (110, 150, 140, 170)], float)  # one worn, one carried
    detected_boxes = np.vstack([person_boxes[:5], (900, 0, 950, 200)])
    outcomes = ["violates", "violates", "violates", "cant_tell", "complies", "violates"]
    assert count_outcomes(person_boxes, helmet_boxes, np.array([(210, 0, 240, 20)]), detected_boxes, outcomes) == {
        "people": 6,
        "bare": 5,
        "found": 2,
        "cant_tell": 1,
        "passed": 1,
        "false_on_helmeted": 1,
        "false_on_unlabelled": 1,
        "marked": 1,
        "marked_found": 1,
    }
