"""Line styles that differ in colour, dash pattern and marker, so that a figure is readable in greyscale too."""

import zlib
from collections.abc import Iterable
from typing import Any

type LineStyle = dict[str, Any]
"""Keyword arguments for `Axes.plot`."""

_COLOURS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#000000",
    "#cc79a7",
    "#e69f00",
    "#8a9a00",
    "#7f3c8d",
    "#8c564b",
    "#666666",
)
_DASHES = (
    *((), (4, 1.5), (1, 1.2), (5, 1.2, 1, 1.2), (9, 2), (2.2, 1.2)),
    *((4, 1, 1, 1, 1, 1), (6, 1, 1, 1, 1, 1, 1, 1), (8, 1.2, 3, 1.2), (3, 0.8, 3, 2.4)),
)
_MARKERS = "os^DvPX<*>"
_PACKAGED_MODEL_INDICES = {"equipment": 0, "personnel": 0, "equipment-large": 2}


def get_line_style(index: int) -> LineStyle:
    """Return style number `index`. The first ten share nothing; later ones pair the colours with other dashes."""
    cycle_index, colour_index = divmod(index, len(_COLOURS))
    dash_index = (colour_index + cycle_index) % len(_DASHES)
    dashes = _DASHES[dash_index]
    return {
        "color": _COLOURS[colour_index],
        "linestyle": (0, dashes) if dashes else "-",
        "marker": _MARKERS[dash_index],
    }


def override_style(style: LineStyle, **changes: Any) -> LineStyle:
    """Return a copy of `style` with `changes`."""
    return style | changes


def assign_model_styles(model_names: Iterable[str]) -> dict[str, LineStyle]:
    """Give each model the style that its name selects, so that separate reports agree.

    Args:
        model_names: The models of one figure, in any order.

    Returns:
        The style of each name. Where names select the same style, the later in alphabetical order takes a free one.
    """
    style_count = len(_COLOURS)
    preferred_indices = {
        name: _PACKAGED_MODEL_INDICES.get(name, 1 + zlib.crc32(name.encode(errors="replace")) % (style_count - 1))
        for name in sorted(model_names, key=lambda name: (name not in _PACKAGED_MODEL_INDICES, name))
    }
    names_by_index: dict[int, str] = {}
    displaced_names = [
        name for name, index in preferred_indices.items() if names_by_index.setdefault(index, name) != name
    ]
    free_indices = (index for index in range(style_count + len(preferred_indices)) if index not in names_by_index)
    names_by_index |= dict(zip(free_indices, displaced_names, strict=False))
    return {name: get_line_style(index) for index, name in names_by_index.items()}
