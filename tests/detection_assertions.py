"""Comparisons of the detections of two back ends."""

import numpy as np


def assert_same_boxes(first, second, pixels, score, threshold=0.25):
    """Assert that each detection has a match within the tolerances, unless it is within `score` of `threshold`."""
    for actual, expected in ((first, second), (second, first)):
        for label, actual_score, box in actual[actual.scores > threshold + score]:
            assert any(
                expected_label == label
                and abs(expected_score - actual_score) <= score
                and np.abs(np.subtract(box, expected_box)).max() <= pixels
                for expected_label, expected_score, expected_box in expected
            ), (label, actual_score, box, list(expected))
