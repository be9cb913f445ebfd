"""Matplotlib figures as files of an output directory."""

import math
from collections.abc import Callable
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from irinspect.storage.output_directory import OutputDirectory

PRINT_DPI = 300
MAX_PNG_PIXELS = 100_000_000
_EXPORT_SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],  # an SVG viewer takes the first that it has; their widths agree
    "pdf.fonttype": 42,  # TrueType, because publishers refuse Type 3 fonts
    "svg.fonttype": "none",  # text stays editable
    "svg.hashsalt": "irinspect",  # with no date, the same figure gives the same bytes
}
_SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    "png": {"pil_kwargs": {"compress_level": 3}},
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
}


def save_figure(directory: OutputDirectory, name: str, draw_figure: Callable[[], Figure], dpi: int = 90) -> None:
    """Draw a figure with mathtext off, so that a `$` in a user's name stays text, and save it.

    Args:
        directory: The output directory.
        name: The file name, whose suffix selects the format.
        draw_figure: Builds the figure.
        dpi: The resolution.
    """
    with matplotlib.rc_context({"text.parse_math": False}), directory.write_file(name) as temporary_path:
        draw_figure().savefig(temporary_path, dpi=dpi)


def list_figure_names(*stems: str) -> list[str]:
    """Return the files of each of `stems`: those of `export_figure`, and the table of the plotted values."""
    return [f"{stem}.{suffix}" for stem in stems for suffix in (*_SAVE_OPTIONS, "csv")]


def export_figure(directory: OutputDirectory, stem: str, draw_figure: Callable[[], Figure]) -> None:
    """Draw a figure once, and save it for print as SVG, PDF and PNG.

    Args:
        directory: The output directory.
        stem: The file name without its suffix.
        draw_figure: Builds the figure. Its PNG has `PRINT_DPI`, or less if it would exceed `MAX_PNG_PIXELS`.
    """
    with matplotlib.rc_context(_EXPORT_SETTINGS):
        figure = draw_figure()
        if layout_engine := figure.get_layout_engine():  # otherwise each format would repeat the layout
            layout_engine.execute(figure)
            figure.set_layout_engine(None)
        dpi = min(PRINT_DPI, math.sqrt(MAX_PNG_PIXELS / math.prod(figure.get_size_inches())))
        for suffix, options in _SAVE_OPTIONS.items():
            with directory.write_file(f"{stem}.{suffix}") as temporary_path:
                figure.savefig(temporary_path, format=suffix, dpi=dpi, **options)
