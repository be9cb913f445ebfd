"""The parts of figures that several reports share."""

import math
from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from irinspect.evaluation.metrics import RECALL_POINTS
from irinspect.evaluation.results import Evaluation
from irinspect.reporting.styles import LineStyle, assign_model_styles, override_style

_MAX_NAME_LENGTH = 44
_MAX_GRID_COLUMNS = 5
# The grid is laid out by these sizes in inches, which takes a fraction of the time of a layout engine.
_PANEL_HEIGHT, _MIN_PANEL_WIDTH, _PANEL_GAP = 1.5, 1.65, 0.3
_LEFT_MARGIN, _TITLE_HEIGHT, _AXIS_HEIGHT = 0.7, 0.3, 0.4
_LEGEND_LINE_HEIGHT, _LEGEND_CHARACTER_WIDTH, _LEGEND_FIXED_WIDTH = 0.14, 0.062, 0.85


def shorten_name(name: str) -> str:
    """Return `name`, with its middle left out if it is too long for a figure."""
    half_length = _MAX_NAME_LENGTH // 2
    return name if len(name) <= _MAX_NAME_LENGTH else f"{name[: half_length - 1]}…{name[-half_length:]}"


def add_legend(figure: Figure, styles_by_label: Mapping[str, LineStyle], column_count: int = 2) -> None:
    """Add a legend of `styles_by_label` in `column_count` columns below `figure`, which has a constrained layout."""
    lines = [Line2D([], [], markersize=5, **style) for style in styles_by_label.values()]
    figure.legend(
        lines, list(styles_by_label), loc="outside lower center", ncols=column_count, handlelength=3.5, frameon=False
    )


def draw_pr_grid(title: str, rows: Sequence[tuple[str, Sequence[Evaluation]]]) -> Figure:
    """Draw precision-recall curves, with a panel for each class that has boxes and for their mean.

    Args:
        title: The title of the figure.
        rows: For each row of panels, its heading and the evaluation of each model. A long row is wrapped.
    """
    model_names = [evaluation.model for evaluation in rows[0][1]]
    class_count, styles = len(rows[0][1][0].names), assign_model_styles(model_names)
    class_ids = [index for index in range(class_count) if any(row[0].rows[index].boxes for _, row in rows)]
    class_ids.append(class_count)
    line_count = math.ceil(len(class_ids) / _MAX_GRID_COLUMNS)
    column_count = math.ceil(len(class_ids) / line_count)
    legend_width = _LEGEND_FIXED_WIDTH + _LEGEND_CHARACTER_WIDTH * max(len(shorten_name(name)) for name in model_names)
    panel_width = max(_MIN_PANEL_WIDTH, legend_width)
    cell_height = _TITLE_HEIGHT + _PANEL_HEIGHT + _AXIS_HEIGHT + _LEGEND_LINE_HEIGHT * len(model_names)
    width = _LEFT_MARGIN + column_count * (panel_width + _PANEL_GAP)
    height = _TITLE_HEIGHT + len(rows) * line_count * cell_height + 0.1
    figure = Figure((width, height))
    figure.suptitle(title, y=1 - 0.08 / height)
    for row_index, (heading, evaluations) in enumerate(rows):
        for panel_index, class_id in enumerate(class_ids):
            line_index, column_index = divmod(panel_index, column_count)
            left = _LEFT_MARGIN + column_index * (panel_width + _PANEL_GAP)
            bottom = height - 2 * _TITLE_HEIGHT - _PANEL_HEIGHT - (row_index * line_count + line_index) * cell_height
            axes = figure.add_axes((left / width, bottom / height, panel_width / width, _PANEL_HEIGHT / height))
            _draw_pr_panel(axes, evaluations, class_id, styles)
            if column_index:
                axes.set_yticks([])
            else:
                axes.set_yticks([0, 0.5, 1], ["0", "0.5", "1"])
                axes.set_ylabel(f"{heading}\nPrecision".strip())
                axes.yaxis.set_label_coords(-0.33 / panel_width, 0.5)
    return figure


def _draw_pr_panel(
    axes: Axes, evaluations: Sequence[Evaluation], class_id: int, styles: Mapping[str, LineStyle]
) -> None:
    """Draw each model's curve for `class_id`, which is the class count for the mean, with the legend below."""
    quarters, score = (0.25, 0.5, 0.75), evaluations[0].rows[class_id]
    grid_x = [x for value in quarters for x in (value, value, math.nan, 0, 1, math.nan)]
    grid_y = [y for value in quarters for y in (0, 1.02, math.nan, value, value, math.nan)]
    axes.plot(grid_x, grid_y, color="0.9", linewidth=0.6)  # one line, as a tick for each grid line is slow
    lines, labels = [], []
    for evaluation in evaluations if score.boxes else ():
        curve = [*evaluation.curves, evaluation.mean_curve][class_id]
        lines += axes.plot(RECALL_POINTS, curve, linewidth=1.3, **override_style(styles[evaluation.model], marker=""))
        labels.append(f"{shorten_name(evaluation.model)}: AP {evaluation.rows[class_id].ap50:.3f}")
    axes.set(xlim=(0, 1), ylim=(0, 1.02))
    axes.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
    axes.set_xlabel("Recall")
    axes.xaxis.set_label_coords(0.5, -0.23 / _PANEL_HEIGHT)
    axes.set_title(f"{shorten_name(score.label)} ({score.boxes} boxes)", fontsize=9, y=1)
    if lines:
        options = {"fontsize": 7, "handlelength": 3.2, "labelspacing": 0.3, "borderpad": 0, "borderaxespad": 0}
        anchor = 0, -_AXIS_HEIGHT / _PANEL_HEIGHT
        axes.legend(lines, labels, loc="upper left", bbox_to_anchor=anchor, frameon=False, **options)
