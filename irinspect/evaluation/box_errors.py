"""The missed and the false boxes of a model, by the same matching as its precision and recall."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from irinspect.datasets.labels import Sample
from irinspect.detection.detections import Detections
from irinspect.evaluation.matching import IOU_THRESHOLDS, match_image_class

type ErrorType = Literal["missed", "false"]


class BoxError(NamedTuple):
    """A labelled box that no confident detection matches, or a confident detection that matches no labelled box."""

    error_type: ErrorType
    sample: Sample
    class_id: int
    score: float
    """For a missed box, the score of the detection below the threshold that matches it, or 0."""
    box: list[float]


def find_box_errors(
    samples: Sequence[Sample], detections_by_image: Sequence[Detections], thresholds: NDArray
) -> list[BoxError]:
    """Find the errors at IoU 0.5.

    Args:
        samples: The labelled images.
        detections_by_image: The detections of each sample at any score, with the same class indices.
        thresholds: The confidence threshold of each class.

    Returns:
        The missed boxes, by ascending score and then descending area; then the false boxes, by descending score.
    """
    errors: list[BoxError] = []
    for sample, image_detections in zip(samples, detections_by_image, strict=True):
        for class_id, threshold in enumerate(thresholds):
            match = match_image_class(sample, image_detections, class_id, IOU_THRESHOLDS[:1])
            box_indices, detections = match.box_indices[0], match.detections
            box_scores = np.full(len(match.labelled_boxes), -1, np.float32)
            box_scores[box_indices[box_indices >= 0]] = detections.scores[box_indices >= 0]
            errors += [
                BoxError("missed", sample, class_id, max(float(score), 0), box)
                for score, box in zip(box_scores, match.labelled_boxes.tolist(), strict=True)
                if score < threshold
            ]
            false_detections = detections[match.is_false_positive[0] & (detections.scores >= threshold)]
            errors += [BoxError("false", sample, class_id, score, box) for _, score, box in false_detections]
    return sorted(errors, key=_rank_error)


def _rank_error(error: BoxError) -> tuple[bool, float, float]:
    x1, y1, x2, y2 = error.box
    is_false = error.error_type == "false"
    return is_false, -error.score if is_false else error.score, -(x2 - x1) * (y2 - y1)
