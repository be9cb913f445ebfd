"""Validating an image's labels against the image and the class list."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irinspect.datasets.labels import Annotation, LabelRecord, Problem
from irinspect.frames.exif import orient_boxes
from irinspect.frames.frame import Frame
from irinspect.runtime.settings import normalise_name

_ASPECT_TOLERANCE = 0.02
_EDGE_TOLERANCE_PX = 1.01  # tools disagree on whether the first pixel is 0 or 1
_MAX_UNTRANSPOSED_ORIENTATION = 4  # higher EXIF orientations swap width and height


class ValidatedLabels(NamedTuple):
    """The usable boxes of an image, in pixels of the upright frame, and the errors and notes about its labels."""

    boxes: NDArray[np.float64]
    classes: NDArray[np.intp]
    difficult: NDArray[np.bool_]
    problems: list[Problem]


def validate_annotation(
    annotation: Annotation, frame: Frame, label_names: Sequence[str], class_ids: Mapping[str, int | None]
) -> ValidatedLabels:
    """Convert labels to the frame's pixels, and report those that are invalid or were adjusted.

    Args:
        annotation: The labels.
        frame: Their image.
        label_names: The class name of each YOLO class index.
        class_ids: The class index of each normalised name; None for labels to leave out.
    """
    problems = list(annotation.problems)

    def add_problem(location: str, cause: str, fatal: bool = True) -> None:
        problems.append(Problem(annotation.file, location, cause, fatal))

    size = (frame.width, frame.height)
    stated_size = (1, 1) if annotation.is_normalised else annotation.size or size
    orientation = 1
    if annotation.size and annotation.size != size:
        mismatch = f"is for a {stated_size[0]:g}x{stated_size[1]:g} image, but the image is {size[0]}x{size[1]}"
        if _has_same_aspect(stated_size, size):
            add_problem("", f"{mismatch}; the boxes were scaled to match. Check them.", fatal=False)
        elif frame.capture.orientation > _MAX_UNTRANSPOSED_ORIENTATION and _has_same_aspect(stated_size[::-1], size):
            orientation = frame.capture.orientation
            add_problem("", "was labelled before the image's EXIF rotation; the boxes were rotated to match.", False)
        else:
            add_problem("", f"{mismatch}.")

    fractions = np.array([record.corners for record in annotation.records]).reshape(-1, 4) / (stated_size * 2)
    difficult_by_box: dict[tuple[float, ...], bool] = {}
    corners = (orient_boxes(fractions, orientation) * (size * 2)).tolist()
    for record, (x1, y1, x2, y2) in zip(annotation.records, corners, strict=True):
        location = record.location
        if (name := _get_class_name(record, label_names)) is None or name not in class_ids:
            shown_name = record.class_name if name is None or isinstance(record.class_name, str) else name
            add_problem(location, f"class {shown_name!r} is not among the config's names or its aliases.")
            continue
        if (class_id := class_ids[name]) is None:
            continue
        ordered = (min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2))
        # Not round(x, 3), which breaks ties differently: stored studies and checkpoints hold a digest of these values.
        box = tuple(
            round(min(max(value, 0), limit) * 1000, 0) / 1000 for value, limit in zip(ordered, size * 2, strict=True)
        )
        if ordered[0] > size[0] + 1 or ordered[1] > size[1] + 1 or min(ordered[2:]) < -1:
            add_problem(location, "the box lies outside the image.")
        elif not annotation.is_normalised and _looks_normalised(record):
            add_problem(location, "the box looks like fractions of the image's size; VOC and COCO labels are pixels.")
        elif min(box[2] - box[0], box[3] - box[1]) <= _EDGE_TOLERANCE_PX:
            add_problem(location, "the box has a side of one pixel or less in the image, and was left out.", False)
        elif (*box, class_id) in difficult_by_box:
            add_problem(location, "repeats an earlier box, and was left out.", fatal=False)
        else:
            if x1 > x2 or y1 > y2:
                add_problem(location, "the corners are reversed, and were swapped.", fatal=False)
            if max(abs(clipped - value) for clipped, value in zip(box, ordered, strict=True)) > _EDGE_TOLERANCE_PX:
                add_problem(location, "the box is partly outside the image, and was clipped to it.", fatal=False)
            difficult_by_box[*box, class_id] = record.difficult
    table = np.array(list(difficult_by_box), np.float64).reshape(-1, 5)
    difficult = np.array(list(difficult_by_box.values()), bool)
    return ValidatedLabels(table[:, :4], table[:, 4].astype(np.intp), difficult, problems)


def _get_class_name(record: LabelRecord, label_names: Sequence[str]) -> str | None:
    if isinstance(record.class_name, str):
        return normalise_name(record.class_name)
    return normalise_name(label_names[record.class_name]) if 0 <= record.class_name < len(label_names) else None


def _looks_normalised(record: LabelRecord) -> bool:
    return max(record.corners) < 1.5 and any(value % 1 for value in record.corners)


def _has_same_aspect(first: Sequence[float], second: Sequence[float]) -> bool:
    return abs(first[0] * second[1] / (first[1] * second[0]) - 1) < _ASPECT_TOLERANCE
