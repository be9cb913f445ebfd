"""Post-processing: from the network's candidates to detections in frame coordinates."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from irinspect.detection.centred_letterbox import compute_geometry
from irinspect.detection.detections import Detections
from irinspect.detection.spec import CentredLetterbox, ModelSpec

MAX_CANDIDATES = 3000
MAX_DETECTIONS = 300


def select_detections(
    boxes: NDArray[np.float32],
    scores: NDArray[np.float32],
    thresholds: NDArray[np.float32],
    spec: ModelSpec,
    resized_shape: tuple[int, ...],
    frame_shape: tuple[int, ...],
) -> Detections:
    """Threshold the candidates, then apply non-maximum suppression (NMS) within each class.

    Args:
        boxes: (candidates, 4), in input pixels.
        scores: (candidates, classes). Columns without a threshold, the auxiliary classes, are left out.
        thresholds: The minimum score of each class.
        spec: Gives the class names and `nms_iou`.
        resized_shape: The shape of the network's input before padding.
        frame_shape: The shape of the frame, to which the boxes are scaled.
    """
    candidates = _select_candidates(boxes, scores, thresholds, spec.names)
    return _suppress_non_maxima(_scale_to_frame(candidates, resized_shape, frame_shape), spec.nms_iou)


def select_imported_detections(
    boxes: NDArray[np.float32],
    scores: NDArray[np.float32],
    thresholds: NDArray[np.float32],
    spec: ModelSpec,
    letterbox: CentredLetterbox,
    frame_shape: tuple[int, ...],
) -> Detections:
    """Do as `select_detections`, in ultralytics' order: NMS comes before the boxes are clipped to the frame.

    Args:
        boxes: (candidates, 4), in pixels of the padded input.
        scores: (candidates, classes).
        thresholds: The minimum score of each class.
        spec: Gives the class names and `nms_iou`.
        letterbox: The letterbox of the imported model.
        frame_shape: The shape of the frame, to which the boxes are scaled.
    """
    candidates = _select_candidates(boxes, scores, thresholds, spec.names)
    candidates = candidates[(candidates.boxes[:, 2:] > candidates.boxes[:, :2]).all(axis=1)]
    # OpenCV separates the classes by an offset, which assumes that no coordinate is negative.
    origin, geometry = candidates.boxes.min(initial=0), compute_geometry(frame_shape, letterbox)
    detections = _suppress_non_maxima(replace(candidates, boxes=candidates.boxes - origin), spec.nms_iou)
    padding = np.array((geometry.left, geometry.top) * 2, np.float32)
    detections = replace(detections, boxes=detections.boxes + origin - padding)
    return _scale_to_frame(detections, (geometry.height, geometry.width), frame_shape)


def _select_candidates(
    boxes: NDArray[np.float32], scores: NDArray[np.float32], thresholds: NDArray[np.float32], names: tuple[str, ...]
) -> Detections:
    flat_scores = scores[:, : len(thresholds)].reshape(-1)
    indices = np.flatnonzero(flat_scores >= thresholds.min())
    indices = indices[flat_scores[indices] >= thresholds[indices % len(thresholds)]]
    indices = indices[np.argsort(-flat_scores[indices], kind="stable")[:MAX_CANDIDATES]]
    candidates, classes = np.divmod(indices, len(thresholds))
    return Detections(boxes[candidates], flat_scores[indices], classes, names)


def _scale_to_frame(detections: Detections, resized_shape: tuple[int, ...], frame_shape: tuple[int, ...]) -> Detections:
    """Scale the boxes and clip them to the frame, and remove those with a side under 2 pixels."""
    size = np.array(frame_shape[1::-1] * 2, np.float32)
    corners = (detections.boxes * (size / np.array(resized_shape[1::-1] * 2, np.float32))).clip(0, size)
    detections = Detections(corners, detections.scores, detections.classes, detections.names)
    return detections[(corners[:, 2:] - corners[:, :2] >= 2).all(axis=1)]


def _suppress_non_maxima(detections: Detections, iou_threshold: float) -> Detections:
    if not len(detections):
        return detections
    rectangles = np.hstack([detections.boxes[:, :2], detections.boxes[:, 2:] - detections.boxes[:, :2]])
    # NMS takes quadratic time, and the higher-scoring half usually yields MAX_DETECTIONS already.
    for top_scoring in (slice(MAX_CANDIDATES // 2), slice(None)):
        class_ids = detections.classes[top_scoring].astype(np.int32)
        inputs = rectangles[top_scoring], detections.scores[top_scoring], class_ids
        selected_indices = cv2.dnn.NMSBoxesBatched(*inputs, 0, iou_threshold)  # type: ignore[arg-type]
        if len(selected_indices) >= MAX_DETECTIONS or len(class_ids) == len(detections):
            break
    return detections[np.asarray(selected_indices, np.intp)[:MAX_DETECTIONS]]
