"""Preprocessing: from a frame to the network's input."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from irinspect.detection.palettes import invert_palette
from irinspect.detection.spec import STRIDE, Preprocessing
from irinspect.frames.gaps import fill_gaps

PAD_LEVEL = 114  # as in ultralytics' mosaic, so that padding looks the same in training
_ASPECT_RATIOS = ((9 / 16, 1), (3 / 4, 1), (1, 3 / 4), (1, 1))


def preprocess_image(pixels: NDArray, settings: Preprocessing) -> NDArray[np.uint8]:
    """Return `pixels` as uint8 (height, width, channels), resized and normalised according to `settings`."""
    if pixels.dtype != np.uint8:
        pixels = replace_invalid_pixels(pixels)
    if settings.channels == "grey":
        if pixels.dtype == np.uint8:
            pixels = invert_palette(pixels)
        grey = resize_image(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels, settings.size)
        clahe = cv2.createCLAHE(settings.clahe_limit, (settings.clahe_tiles,) * 2)
        image = clahe.apply(apply_window(grey, settings.window))
    else:
        image = resize_image(pixels, settings.size)
        image = image if image.dtype == np.uint8 else apply_window(image, (0, 1))
        image = image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
    if settings.gamma != 1:
        image = cv2.LUT(image, build_gamma_table(settings.gamma))
    return np.atleast_3d(image).astype(np.uint8, copy=False)


def build_gamma_table(gamma: float) -> NDArray[np.uint8]:
    """Return the lookup table of the personnel paper's formula, which brightens for `gamma` above 1."""
    return (256 * ((np.arange(256) + 0.5) / 256) ** (1 / gamma) - 0.5).round().clip(0, 255).astype(np.uint8)


def select_input_shape(height: int, width: int) -> tuple[int, int]:
    """Return the padded shape for a preprocessed image. There are only four, since each compiled one takes 60 MB."""
    side = max(height, width)
    shapes = ((math.ceil(side * h / STRIDE) * STRIDE, math.ceil(side * w / STRIDE) * STRIDE) for h, w in _ASPECT_RATIOS)
    return next(shape for shape in shapes if height <= shape[0] and width <= shape[1])


def letterbox_images(images: list[NDArray[np.uint8]], shape: tuple[int, int]) -> NDArray[np.uint8]:
    """Stack preprocessed `images` as (count, channels, *shape), padded below and on the right."""
    batch = np.full((len(images), images[0].shape[2], *shape), PAD_LEVEL, np.uint8)
    for slot, image in zip(batch, images, strict=True):
        slot[:, : image.shape[0], : image.shape[1]] = image.transpose(2, 0, 1)
    return batch


def replace_invalid_pixels(pixels: NDArray) -> NDArray[np.float32]:
    """Return `pixels` in float32, with NaN, infinite and no-data values replaced by the nearest valid value."""
    values = pixels.astype(np.float32, copy=False)
    is_valid = (values > -999) & (values < 1e9) if pixels.dtype.kind == "f" else np.True_
    if is_valid.all():
        return values
    if not is_valid.any():
        return np.zeros_like(values)
    planes = np.atleast_3d(np.where(is_valid, values, np.float32("nan"))).transpose(2, 0, 1)
    return np.dstack([fill_gaps(np.ascontiguousarray(plane)) for plane in planes]).reshape(values.shape)


def resize_image(image: NDArray, long_side: int) -> NDArray:
    """Return `image` scaled so that its longer side has `long_side` pixels."""
    height, width = image.shape[:2]
    scale = long_side / max(height, width)
    if scale == 1:
        return image
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR)


def apply_window(image: NDArray, quantiles: tuple[float, float]) -> NDArray:
    """Return `image` in uint8, scaled linearly so that its two `quantiles` become 0 and 255."""
    sample = np.sort(image[::2, ::2].astype(np.float32), axis=None)
    low, high = (float(sample[round(quantile * (len(sample) - 1))]) for quantile in quantiles)
    gain = 255 / (high - low) if high > low else 0
    return cv2.addWeighted(image, gain, image, 0, -low * gain, dtype=cv2.CV_8U)
