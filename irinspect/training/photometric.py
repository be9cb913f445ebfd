"""Augmentations that change an image's pixels and not its boxes."""

import random

import cv2
import numpy as np
from numpy.typing import NDArray

from irinspect.datasets.overlay import draw_overlay


def vary_contrast(image: NDArray[np.uint8], strength: float) -> NDArray[np.uint8]:
    """Return `image` with a random gamma, gain and offset, whose range is `strength`."""
    gamma, gain, offset = (random.uniform(-strength, strength) for _ in range(3))
    levels = ((np.arange(256) / 255) ** np.exp(gamma) - 0.5) * (1 + gain / 2) + 0.5 + offset / 4
    return np.asarray(cv2.LUT(image, (levels.clip(0, 1) * 255).round().astype(np.uint8)), np.uint8).reshape(image.shape)


def simulate_other_camera(image: NDArray[np.uint8], probability: float) -> NDArray[np.uint8]:
    """Lower the resolution of `image` and add an overlay, each with `probability`; invert it with half of that."""
    shape = image.shape
    if probability and random.random() < probability / 2:
        image = 255 - image
    if probability and random.random() < probability:
        scale = random.uniform(0.35, 0.8)
        image = np.asarray(cv2.resize(cv2.resize(image, None, None, scale, scale, cv2.INTER_AREA), shape[1::-1]))
    if probability and random.random() < probability:
        ramp = np.repeat(np.arange(256, dtype=np.uint8)[:, None], shape[2], axis=1)
        image = draw_overlay(image.reshape(shape), ramp, random.Random(random.random()))
    return image.reshape(shape)
