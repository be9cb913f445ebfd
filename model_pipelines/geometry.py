"""Geometric augmentation: random affine views of records, and mosaics of four."""

import math
import random
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from irinspect.detection.preprocess import PAD_LEVEL
from irinspect.detection.spec import Fraction
from irinspect.networks.targets import IGNORED, OBJECT
from irinspect.runtime.settings import Settings
from model_pipelines.records import Record

_MIN_VISIBLE_FRACTION = 0.25
_MAX_CLOSE_UP_SCALE = 4.5


class GeometrySettings(Settings):
    batch_shapes: tuple[tuple[int, int], ...] = ((288, 384),) * 6 + ((384, 288), (384, 384))
    """Each batch has one of these heights and widths. Smaller ones show part of an image, at the same scale."""
    long_side: int = 384
    """The size in pixels of a whole image at zoom 1."""
    mosaic_probability: Fraction = 0.35
    zoom_range: tuple[float, float] = (0.55, 2.2)
    max_aspect_change: float = 1.3
    close_up_probability: Fraction = 0.1
    """How often one object is enlarged to fill the view."""
    quarter_turn_probability: Fraction = 0.08
    rotation_probability: Fraction = 0.1
    """How often an upright record is rotated by up to 45 degrees."""
    focus_weights: tuple[float, ...] = (3, 1.7, 1.7, 1, 1.5)
    """For each class, how much more often its objects are sampled and centred."""


def sample_log_uniform(low: float, high: float) -> float:
    """Return a random number between `low` and `high` whose logarithm is uniform."""
    return math.exp(random.uniform(math.log(low), math.log(high)))


def compose_image(
    records: Sequence[Record], shape: tuple[int, int], settings: GeometrySettings
) -> tuple[NDArray, NDArray]:
    """Return an image of `shape` (height, width) and its targets, from one of `records` or a mosaic of four."""
    height, width = shape
    if len(records) == 1:
        return _warp_record(records[0], width, height, settings.long_side, settings)
    x, y = int(width * random.uniform(0.3, 0.7)), int(height * random.uniform(0.3, 0.7))
    tiles = [(0, 0, x, y), (x, 0, width, y), (0, y, x, height), (x, y, width, height)]
    image, rows = np.empty((*shape, *records[0].image.shape[2:]), np.uint8), []
    for record, (left, top, right, bottom) in zip(records, tiles, strict=True):
        image[top:bottom, left:right], targets = _warp_record(
            record, right - left, bottom - top, 0.7 * settings.long_side, settings
        )
        rows.append(targets + np.array([left, top, left, top, 0, 0], np.float32))
    return image, np.vstack(rows)


def _warp_record(
    record: Record, width: int, height: int, long_side: float, settings: GeometrySettings
) -> tuple[NDArray, NDArray]:
    source_size = np.array(record.image.shape[1::-1], float)
    zoom = sample_log_uniform(*(settings.zoom_range if random.random() < 0.7 else (0.85, 1.25)))
    scale, centre, offset = zoom * long_side / source_size.max(), source_size * (random.random(), random.random()), 0.0
    objects = record.targets[record.targets[:, 5] == OBJECT]
    if len(objects) and random.random() < 0.75:
        box = random.choices(objects, [settings.focus_weights[int(index)] for index in objects[:, 4]])[0]
        centre, offset = (box[:2] + box[2:4]) / 2, 0.3
        if random.random() < settings.close_up_probability:
            filling_scale = float(((width, height) / (box[2:4] - box[:2]).clip(min=1)).min())
            scale, offset = min(filling_scale * random.uniform(0.6, 1.15), _MAX_CLOSE_UP_SCALE), 0.12
    linear = _sample_rotation(record, settings) * scale
    view_size = np.abs(np.linalg.inv(linear)) @ (width, height)
    centre = centre + view_size * (random.uniform(-offset, offset), random.uniform(-offset, offset))
    margin = np.abs(source_size - view_size) / 2 + 0.05 * view_size
    shift = np.array([width, height]) / 2 - linear @ centre.clip(source_size / 2 - margin, source_size / 2 + margin)
    image = cv2.warpAffine(
        record.image if scale > 0.6 else cv2.GaussianBlur(record.image, (3, 3), 0.4 / scale),
        np.column_stack([linear, shift + linear.sum(1) / 2 - 0.5]),
        (width, height),
        borderValue=(random.choice((PAD_LEVEL, PAD_LEVEL, 0, random.randrange(80))),) * 3,
    )
    return image, _transform_targets(record.targets, linear, shift, width, height)


def _sample_rotation(record: Record, settings: GeometrySettings) -> NDArray:
    """Return a 2x2 matrix that rotates, mirrors and stretches without changing areas."""
    angle = random.gauss(0, 3)
    if record.is_upright and random.random() < settings.rotation_probability:
        angle = random.uniform(-45, 45)
    if random.random() < settings.quarter_turn_probability * (1 if record.is_upright else 2.5):
        angle += random.choice((-90, 90))
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    stretch = settings.max_aspect_change ** random.triangular(-0.5, 0.5)
    return np.array([[cos, -sin], [sin, cos]]) * (stretch * random.choice((-1, 1)), 1 / stretch)


def _transform_targets(targets: NDArray, linear: NDArray, shift: NDArray, width: int, height: int) -> NDArray:
    """Map `targets` into the view. An object that is mostly outside it, or tiny, becomes an ignore region."""
    targets, is_object = targets.copy(), targets[:, 5] == OBJECT
    centres = (targets[:, :2] + targets[:, 2:4]) / 2 @ linear.T + shift
    extents = np.abs(linear) * (targets[:, None, 2:4] - targets[:, None, :2]) / 2
    # An object's outline lies between its box and the inscribed ellipse.
    radii = np.where(is_object[:, None], (extents.sum(2) + np.linalg.norm(extents, axis=2)) / 2, extents.sum(2))
    targets[:, :4] = np.hstack([centres - radii, centres + radii]).clip(0, (width, height, width, height))
    sides = targets[:, 2:4] - targets[:, :2]
    areas = sides.prod(1)
    is_truncated = (areas < _MIN_VISIBLE_FRACTION * 4 * radii.prod(1)) & (areas < 0.25 * width * height)
    targets[is_object & (is_truncated | (sides.min(1) < 3.5) | (sides.max(1) < 8)), 5] = IGNORED
    return targets[areas > 0]
