"""The history of a training, as a table and as curves."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from irinspect.storage.output_directory import OutputDirectory

if TYPE_CHECKING:
    from matplotlib.figure import Figure

HISTORY_NAME, CURVES_NAME = "history.csv", "curves.png"
_COLUMN_SUBSTRING_BY_PANEL = {"Training loss": "_loss", "Validation": "val_"}


def write_history(directory: OutputDirectory, history: Sequence[dict[str, float]]) -> None:
    """Write the table of `history`, which has a row for each epoch, into `directory`."""
    columns = _list_columns(history)
    directory.write_table(HISTORY_NAME, columns, ([row.get(name) for name in columns] for row in history))


def write_curves(directory: OutputDirectory, history: Sequence[dict[str, float]]) -> None:
    """Write the plot of the losses and validation scores of `history` into `directory`."""
    from irinspect.reporting.figures import save_figure

    save_figure(directory, CURVES_NAME, lambda: _draw_curves(history), dpi=110)


def _list_columns(history: Sequence[dict[str, float]]) -> list[str]:
    return list(dict.fromkeys(name for row in history for name in row))


def _draw_curves(history: Sequence[dict[str, float]]) -> Figure:
    from matplotlib.figure import Figure

    panels = {
        title: names
        for title, substring in _COLUMN_SUBSTRING_BY_PANEL.items()
        if (names := [name for name in _list_columns(history) if substring in name])
    }
    figure = Figure((5.5 * len(panels), 4), layout="constrained")
    for axes, (title, names) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
        for name in names:
            epochs, values = zip(*((row["epoch"], row[name]) for row in history if name in row), strict=True)
            axes.plot(epochs, values, ".-", label=name)
        axes.set(title=title, xlabel="Epoch", ylim=(0, None))
        axes.grid(alpha=0.3)
        axes.legend()
    return figure
