"""What a model reports beside the equipment: hot-spot boxes, and units whose class it cannot tell."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from irinspect.detection.boxes import compute_iou
from irinspect.detection.detections import Detections

if TYPE_CHECKING:
    from irinspect.detection.detector import Detector

HOT_SPOT_CLASS = "hot_spot"
MIN_HOT_SPOT_SCORE = 0.01
AMBIGUOUS_LABEL = "arrester or post insulator"
_CONFUSABLE_LABELS = ("arrester", "insulator")
_AUXILIARY_PREFIX = "auxiliary:"  # so that a user's own class `hot_spot` stays a detection
_MIN_SAME_UNIT_IOU = 0.7


@dataclass(frozen=True)
class DetectorEvidence:
    """The part of a model's output that the analysis uses and detections.csv does not list.

    Attributes:
        hot_spots: The boxes of the auxiliary class `hot_spot`; None if the model has no such class.
        ambiguous_indices: The equipment detections that the model scores both as an arrester and as an insulator.
    """

    hot_spots: Detections | None = None
    ambiguous_indices: frozenset[int] = frozenset()


def enable_auxiliary_classes(detector: Detector) -> Detector:
    """Return a detector with the back end and thresholds of `detector` that also detects its auxiliary classes.

    Pass its results to `split_detections`.
    """
    if not detector.spec.auxiliary_names:
        return detector
    auxiliary_names = tuple(_AUXILIARY_PREFIX + name for name in detector.spec.auxiliary_names)
    values = {"thresholds": tuple(detector.thresholds.tolist()), "auxiliary_names": auxiliary_names}
    spec = detector.spec.model_copy(update=values).include_auxiliary_classes(MIN_HOT_SPOT_SCORE)
    return type(detector)(spec, detector.backend)


def split_detections(detections: Detections) -> tuple[Detections, DetectorEvidence]:
    """Separate the equipment from the rest of a detector's output.

    Args:
        detections: One frame's detections, in which one unit may have several labels.

    Returns:
        The equipment with one label each, and the evidence for `analyse_frame`.
    """
    names = tuple(name for name in detections.names if not name.startswith(_AUXILIARY_PREFIX))
    hot_spots = None
    if (hot_spot_name := _AUXILIARY_PREFIX + HOT_SPOT_CLASS) in detections.names:
        hot_spots = detections[detections.classes == detections.names.index(hot_spot_name)]
    labelled = replace(detections[detections.classes < len(names)], names=names)
    equipment = labelled.suppress_cross_class_duplicates(_MIN_SAME_UNIT_IOU)
    if len(equipment) == len(labelled):
        return equipment, DetectorEvidence(hot_spots)
    is_same_unit = compute_iou(equipment.boxes, labelled.boxes) > _MIN_SAME_UNIT_IOU
    is_ambiguous = np.isin(equipment.labels, _CONFUSABLE_LABELS)
    for label in _CONFUSABLE_LABELS:
        is_ambiguous &= is_same_unit[:, np.array(labelled.labels) == label].any(axis=1)
    return equipment, DetectorEvidence(hot_spots, frozenset(np.flatnonzero(is_ambiguous).tolist()))
