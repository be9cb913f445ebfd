"""Matching of detections to labelled boxes by COCO's rules, with difficult boxes as crowd regions of their class."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irinspect.datasets.labels import Sample
from irinspect.detection.boxes import compute_containment, compute_iou
from irinspect.detection.detections import Detections

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
MAX_DETECTIONS_PER_CLASS = 100


@dataclass(frozen=True)
class ClassMatches:
    """The detections of one class over all images, in descending order of score."""

    scores: NDArray[np.float32]
    image_indices: NDArray[np.intp]
    is_true_positive: NDArray[np.bool_]
    """Shaped (IoU threshold, detection). A detection on a difficult box is neither a true nor a false positive."""
    is_false_positive: NDArray[np.bool_]
    box_counts: NDArray[np.intp]
    """The number of labelled boxes of the class in each image, without the difficult ones."""

    @cached_property
    def matched_detections(self) -> list[tuple[NDArray[np.intp], NDArray[np.bool_]]]:
        """For each IoU threshold, the indices of the true positives and ignored detections, and a mask of the former.

        Nearly all detections are false positives, so the bootstrap is faster on these few.
        """
        return [
            (np.flatnonzero(~false_mask), true_mask[~false_mask])
            for true_mask, false_mask in zip(self.is_true_positive, self.is_false_positive, strict=True)
        ]


class ImageMatches(NamedTuple):
    """The scored detections and the ordinary labelled boxes of one class in one image."""

    detections: Detections
    labelled_boxes: NDArray[np.float64]
    box_indices: NDArray[np.intp]
    """The result of `match_greedily`."""
    is_false_positive: NDArray[np.bool_]
    """Shaped (IoU threshold, detection)."""


def match_image_class(sample: Sample, detections: Detections, class_id: int, iou_thresholds: NDArray) -> ImageMatches:
    """Match those of `detections` that have `class_id` to the boxes of `sample`, at each of `iou_thresholds`."""
    max_count = 0 if class_id in sample.unlabelled else MAX_DETECTIONS_PER_CLASS
    detections = detections[np.flatnonzero(detections.classes == class_id)[:max_count]]
    class_mask, boxes = sample.classes == class_id, detections.boxes.astype(np.float64)
    labelled_boxes = sample.boxes[class_mask & ~sample.difficult]
    crowd_boxes = sample.boxes[class_mask & sample.difficult]
    box_indices = match_greedily(compute_iou(boxes, labelled_boxes), iou_thresholds)
    is_on_crowd = compute_containment(boxes, crowd_boxes).max(axis=1, initial=0) >= iou_thresholds[:, None]
    return ImageMatches(detections, labelled_boxes, box_indices, (box_indices < 0) & ~is_on_crowd)


def match_detections(
    samples: Sequence[Sample], detections_by_image: Iterable[Detections], class_count: int
) -> list[ClassMatches]:
    """Match detections to labelled boxes at each of `IOU_THRESHOLDS`.

    Args:
        samples: The labelled images.
        detections_by_image: The detections of each sample, with the same class indices.
        class_count: The number of classes.

    Returns:
        The matches of each class.
    """
    rows_by_class: list[list[tuple[NDArray, ...]]] = [[] for _ in range(class_count)]
    for image_index, (sample, image_detections) in enumerate(zip(samples, detections_by_image, strict=True)):
        for class_id, rows in enumerate(rows_by_class):
            match = match_image_class(sample, image_detections, class_id, IOU_THRESHOLDS)
            scores, box_count = match.detections.scores, np.array([len(match.labelled_boxes)])
            image_indices = np.full(len(scores), image_index)
            rows.append((scores, image_indices, match.box_indices >= 0, match.is_false_positive, box_count))
    matches = []
    for rows in rows_by_class:
        *columns, box_counts = (np.concatenate(column, axis=-1) for column in zip(*rows, strict=True))
        order = np.argsort(-columns[0], kind="stable")
        scores, image_indices, is_true_positive, is_false_positive = (column[..., order] for column in columns)
        matches.append(ClassMatches(scores, image_indices, is_true_positive, is_false_positive, box_counts))
    return matches


def match_greedily(overlaps: NDArray, thresholds: NDArray) -> NDArray[np.intp]:
    """Assign to each detection, in order, the unmatched labelled box that it overlaps most.

    Args:
        overlaps: IoU, shaped (detection, labelled box), with detections in descending order of score.
        thresholds: The minimum IoU of a match. Each threshold is matched independently.

    Returns:
        The index of the labelled box, or -1, shaped (threshold, detection).
    """
    box_indices = np.full((len(thresholds), len(overlaps)), -1)
    is_unmatched = np.ones((len(thresholds), overlaps.shape[1]), bool)
    threshold_indices = np.arange(len(thresholds))
    for row in np.flatnonzero(overlaps.max(axis=1, initial=0) >= thresholds.min()):
        available_overlaps = overlaps[row] * is_unmatched
        # pycocotools resolves a tie in favour of the later box.
        best_indices = overlaps.shape[1] - 1 - available_overlaps[:, ::-1].argmax(axis=1)
        is_match = available_overlaps[threshold_indices, best_indices] >= thresholds
        box_indices[is_match, row] = best_indices[is_match]
        is_unmatched[threshold_indices[is_match], best_indices[is_match]] = False
    return box_indices


def compute_confusion_matrix(
    samples: Sequence[Sample], detections_by_image: Iterable[Detections], class_count: int
) -> NDArray[np.intp]:
    """Count boxes by labelled and detected class at IoU 0.5. Pairs of the same class are matched first.

    Args:
        samples: The labelled images.
        detections_by_image: The detections of each sample that reach the confidence thresholds.
        class_count: The number of classes.

    Returns:
        Counts, shaped (labelled class, detected class), with a last row of false positives and a last column of
        false negatives.
    """
    matrix = np.zeros((class_count + 1, class_count + 1), np.intp)
    for sample, detections in zip(samples, detections_by_image, strict=True):
        detections = _drop_unlabelled_classes(detections, sample)
        labelled_classes = sample.classes[~sample.difficult]
        overlaps = compute_iou(detections.boxes, sample.boxes[~sample.difficult])
        box_indices = match_greedily(overlaps * (detections.classes[:, None] == labelled_classes), IOU_THRESHOLDS[:1])[
            0
        ]
        overlaps[box_indices >= 0] = overlaps[:, box_indices[box_indices >= 0]] = 0
        box_indices = np.maximum(box_indices, match_greedily(overlaps, IOU_THRESHOLDS[:1])[0])
        is_matched = box_indices >= 0
        has_crowd_class = detections.classes[:, None] == sample.classes[sample.difficult]
        is_inside_crowd = compute_containment(detections.boxes, sample.boxes[sample.difficult]) >= 0.5
        is_on_crowd = (is_inside_crowd & has_crowd_class).any(axis=1)
        np.add.at(matrix, (labelled_classes[box_indices[is_matched]], detections.classes[is_matched]), 1)
        np.add.at(matrix[-1], detections.classes[~is_matched & ~is_on_crowd], 1)
        np.add.at(matrix[:, -1], np.delete(labelled_classes, box_indices[is_matched]), 1)
    return matrix


def _drop_unlabelled_classes(detections: Detections, sample: Sample) -> Detections:
    return detections[~np.isin(detections.classes, sample.unlabelled)] if sample.unlabelled else detections
