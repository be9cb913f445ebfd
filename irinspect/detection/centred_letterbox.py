"""The preprocessing of imported models, which is that of ultralytics' `predict`."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from irinspect.detection.palettes import build_palette
from irinspect.detection.preprocess import PAD_LEVEL, apply_window, build_gamma_table, replace_invalid_pixels
from irinspect.detection.spec import CentredLetterbox, ImportedGraph, Preprocessing


@dataclass(frozen=True)
class LetterboxGeometry:
    """The rectangle that a frame occupies in the network's input, and the size of that input, in pixels."""

    left: int
    top: int
    width: int
    height: int
    input_width: int
    input_height: int


def compute_geometry(frame_shape: tuple[int, ...], letterbox: CentredLetterbox) -> LetterboxGeometry:
    """Return where `letterbox` puts a frame whose shape starts with its height and width."""
    scale = min(letterbox.height / frame_shape[0], letterbox.width / frame_shape[1])
    height, width = (max(round(side * scale), 1) for side in frame_shape[:2])
    padding_x, padding_y = letterbox.width - width, letterbox.height - height
    if letterbox.stride:
        reduced_x, reduced_y = padding_x % letterbox.stride, padding_y % letterbox.stride
        if (width + reduced_x) * (height + reduced_y) >= letterbox.min_area:
            padding_x, padding_y = reduced_x, reduced_y
    return LetterboxGeometry(padding_x // 2, padding_y // 2, width, height, width + padding_x, height + padding_y)


def preprocess_imported(pixels: NDArray, settings: Preprocessing, imported: ImportedGraph) -> NDArray[np.uint8]:
    """Return `pixels` as the padded uint8 (height, width, channels) input of an imported model.

    Args:
        pixels: An 8-bit image, which keeps its levels, or a grid, which is drawn in `imported.palette`.
        settings: Gives the `window` of a grid, and `gamma`.
        imported: Gives the palette, the channel count and the letterbox.
    """
    image = pixels
    if image.dtype != np.uint8:
        image = apply_window(replace_invalid_pixels(image), settings.window)
        if image.ndim == 2 and imported.palette != "grey":
            image = cv2.applyColorMap(image, build_palette(imported.palette)[:, None])
    if image.ndim == 3 and imported.channel_count == 1:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    geometry = compute_geometry(image.shape, imported.letterbox)
    image = cv2.resize(image, (geometry.width, geometry.height), interpolation=cv2.INTER_LINEAR)
    if settings.gamma != 1:
        image = cv2.LUT(image, build_gamma_table(settings.gamma))
    padded = np.full((geometry.input_height, geometry.input_width, imported.channel_count), PAD_LEVEL, np.uint8)
    rows, columns = (
        slice(geometry.top, geometry.top + geometry.height),
        slice(geometry.left, geometry.left + geometry.width),
    )
    padded[rows, columns] = np.atleast_3d(image)
    return padded
