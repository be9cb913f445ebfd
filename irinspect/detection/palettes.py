"""Thermal palettes, and the conversion of a palette image to grey levels that increase with temperature."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

# Colours from cold to hot, evenly spaced. Vendors' versions differ slightly; nearest-colour matching preserves order.
_COLOUR_STOPS = {
    "grey": "000000 ffffff",
    "iron": "000000 1b0080 7a009d b8088f dc3b38 f06c01 fca400 ffda18 ffffff",
    "red hot": "000000 a00000 ff4000 ffe000 ffffff",
    "magma": "000004 3b0f70 8c2981 de4968 fe9f6d fcfdbf",
    "plasma": "0d0887 7e03a8 cc4778 f89540 f0f921",
    "viridis": "440154 3b528b 21918c 5ec962 fde725",
    "blue to red": "3b4cc0 8db0fe dddcdc f4987a b40426",
    "rainbow": "00004a 00287d 0050c0 0078dc 28a060 a0cc00 ecd404 ffb010 ff4c2c fa1a50 ff8680 ffe8cc",
    "rainbow high contrast": "000000 ae00af 7a00c5 0032ac 00e6e6 00763b 669500 d6c800 8a2000 b11a1a e46666 fdf8f7",
    "jet": "000080 0000ff 0080ff 00ffff 80ff80 ffff00 ff8000 ff0000 800000",
    "spectrum": "aa00ff 0000ff 00ffff 00ff00 ffff00 ff0000",
    "pastel spectrum": "8000ff 4062fa 00b4ec 40ecd4 80ffb4 c0ec8e ffb462 ff6232 ff0000",
    "turbo": "30123b 466be3 28bceb 32f298 a4fc3c eecf3a fb7e21 d02f05 7a0403",
    "black to white rainbow": "000000 0000ff 00ffff 00ff00 ffff00 ff0000 ffffff",
}
PALETTES = tuple(_COLOUR_STOPS)
_MONOTONIC_PALETTES = ("grey", "iron", "red hot", "magma", "plasma", "viridis")
_MATCH_STEP_COUNT, _LOOKUP_BITS, _SAMPLES_PER_SIDE = 32, 6, 12
_MAX_MEAN_DISTANCE = 45
_BLACK_HOT_THRESHOLD = -0.25


def build_palette(name: str, step_count: int = 256) -> NDArray[np.uint8]:
    """Return the RGB colours (step_count, 3) of the palette `name`, from cold to hot."""
    stops = np.frombuffer(bytes.fromhex(_COLOUR_STOPS[name]), np.uint8).reshape(-1, 3)
    positions = np.linspace(0, len(stops) - 1, step_count)
    return (
        np.column_stack([np.interp(positions, range(len(stops)), channel) for channel in stops.T])
        .round()
        .astype(np.uint8)
    )


def invert_palette(image: NDArray[np.uint8]) -> NDArray:
    """Return grey levels that increase with temperature. An `image` in an unknown palette gives its luminance."""
    name = identify_palette(image) if image.ndim == 3 else "grey"
    if name not in (*_MONOTONIC_PALETTES, None):
        red, green, blue = (image[..., channel].astype(np.int32) >> (8 - _LOOKUP_BITS) for channel in range(3))
        levels: NDArray = _build_lookup_table(name).take((red << 2 * _LOOKUP_BITS) | (green << _LOOKUP_BITS) | blue)
        return cv2.medianBlur(levels, 3)  # JPEG blends colours at edges, into those of unrelated levels
    levels = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image
    return 255 - levels if name == "grey" and _score_white_hot(levels) < _BLACK_HOT_THRESHOLD else levels


def identify_palette(image: NDArray[np.uint8]) -> str | None:
    """Return the name of the palette nearest to the colours of the RGB `image`, or None if none is close."""
    row_step, column_step = (max(side // _SAMPLES_PER_SIDE, 1) for side in image.shape[:2])
    colours = image[::row_step, ::column_step].reshape(-1, 3)
    squared_distances = (
        _compute_squared_distances(_stack_palettes(), colours).reshape(_MATCH_STEP_COUNT, len(PALETTES), -1).min(axis=0)
    )
    mean_distances = np.sqrt(np.minimum(squared_distances, (2 * _MAX_MEAN_DISTANCE) ** 2)).mean(axis=1)
    return PALETTES[mean_distances.argmin()] if mean_distances.min() < _MAX_MEAN_DISTANCE else None


def _score_white_hot(levels: NDArray) -> float:
    """Positive for white-hot: outdoors, the sky is cold, smooth and at the top, and thin objects are warmer."""
    thumbnail = cv2.resize(levels, (96, 72), interpolation=cv2.INTER_AREA).astype(np.float32)
    local_mean = cv2.blur(thumbnail, (5, 5))
    detail = thumbnail - local_mean
    texture = np.sqrt(cv2.blur(np.abs(detail), (5, 5)).clip(min=0))
    thin_score = (np.abs(detail) * detail).mean() / ((detail * detail).mean() + 1e-6)
    smooth_score = ((texture - texture.mean()) * local_mean).mean() / (texture.std() * local_mean.std() + 1e-6)
    vertical_score = (thumbnail[48:].mean() - thumbnail[:24].mean()) / (thumbnail.std() + 1e-6)
    return float(2 * thin_score + smooth_score + 0.4 * vertical_score)


@cache
def _stack_palettes() -> NDArray[np.uint8]:
    return np.stack([build_palette(name, _MATCH_STEP_COUNT) for name in PALETTES], axis=1).reshape(-1, 3)


@cache
def _build_lookup_table(name: str) -> NDArray[np.uint8]:
    """Return the level of the nearest colour of the palette `name` for each cell of the RGB cube."""
    cube = (np.indices((2**_LOOKUP_BITS,) * 3).reshape(3, -1).T + 0.5) * 2 ** (8 - _LOOKUP_BITS)
    nearest = (
        _compute_squared_distances(chunk, build_palette(name)).argmin(axis=1)
        for chunk in np.split(cube, 2**_LOOKUP_BITS)
    )
    return np.concatenate(list(nearest)).astype(np.uint8)


def _compute_squared_distances(first: NDArray, second: NDArray) -> NDArray[np.float32]:
    first_channels, second_channels = (np.ascontiguousarray(colours.T, np.float32) for colours in (first, second))
    return np.add.reduce(np.square(first_channels[:, :, None] - second_channels[:, None]))
