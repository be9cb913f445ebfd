"""Photometric augmentation of grey thermograms: other sensors, palettes' tone curves and cameras' overlays."""

import random
from datetime import datetime

import cv2
import numpy as np
from numpy.typing import NDArray

from irinspect.datasets.overlay import draw_overlay
from irinspect.networks.targets import IGNORED
from model_pipelines.geometry import sample_log_uniform

HOT_SPOT_CLASS = 4
_GREY_RAMP = np.arange(256, dtype=np.uint8)[:, None]


def vary_appearance(image: NDArray, targets: NDArray) -> NDArray:
    """Return `image` as another camera might show it. If inverted, hot spots in `targets` become ignore regions."""
    height, width = image.shape
    if random.random() < 0.06:
        image = 255 - image
        targets[targets[:, 4] == HOT_SPOT_CLASS, 5] = IGNORED
    if random.random() < 0.25:
        gains = np.random.uniform(0.55, 1.3, (random.randint(2, 6), random.randint(2, 6))).astype(np.float32)
        image = cv2.multiply(image, cv2.resize(gains, (width, height), interpolation=cv2.INTER_CUBIC), dtype=cv2.CV_8U)
    if random.random() < 0.25:
        scale = sample_log_uniform(0.2, 0.7)
        coarse = cv2.resize(cv2.blur(image, (3, 3)), None, fx=scale, fy=scale)
        coarse = cv2.GaussianBlur(coarse, (3, 3), random.uniform(0.3, 0.9))
        image = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
    elif random.random() < 0.2:
        amount = random.uniform(0.3, 1.5)
        image = cv2.addWeighted(image, 1 + amount, cv2.blur(image, (random.choice((3, 5, 9)),) * 2), -amount, 0)
    if random.random() < 0.6:
        black, white = max(0, random.uniform(-0.3, 0.45)), min(1, random.uniform(0.75, 1.25))
        levels = ((np.arange(256) / 255 - black) / (white - black)).clip(0, 1) ** sample_log_uniform(0.55, 2)
        image = cv2.LUT(image, (255 * levels * min(1, random.uniform(0.6, 1.5))).astype(np.uint8))
    if random.random() < 0.25:
        image = _draw_camera_overlay(image)
    if random.random() < 0.15:
        encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, random.randint(15, 70)])[1]
        image = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE))
    return image


def _draw_camera_overlay(image: NDArray) -> NDArray:
    """Add to the product's overlay a maker's logo, a time stamp and the brackets of a measuring box."""
    image = draw_overlay(image[..., None], _GREY_RAMP, random.Random(random.random()))[..., 0]
    height, width = image.shape
    if random.random() < 0.7:
        logo = random.choice(("FLIR", "FLIR", "FLUKE", "testo", "HIKMICRO", "Guide", "InfiRay", "DALI"))
        x, y, size = random.choice((20, width - 90)), random.choice((26, 26, height - 10)), random.uniform(0.5, 1)
        cv2.putText(image, logo, (x, y), cv2.FONT_HERSHEY_DUPLEX, size, (255,), 2, cv2.LINE_AA)
        cv2.drawMarker(image, (x - 9, y - 8), (255,), cv2.MARKER_DIAMOND, int(18 * size), 3)
    if random.random() < 0.5:
        text = f"{datetime.fromtimestamp(random.uniform(1.2e9, 2e9)):%Y-%m-%d %H:%M} e=0.9"
        cv2.putText(
            image, text, (random.randint(4, 90), height - 12), 0, random.uniform(0.35, 0.65), (255,), 1, cv2.LINE_AA
        )
    if random.random() < 0.6:
        radii = np.random.randint(20, 80, 2)
        for sign in np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)]):
            corner = np.array([width // 2, height // 2]) + sign * radii
            points = np.array([corner - sign * (14, 0), corner, corner - sign * (0, 14)], np.int32)
            cv2.polylines(image, [points], False, (255,))
    return image
