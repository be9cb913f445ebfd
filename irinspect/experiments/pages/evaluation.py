"""The tables, plots and page of `evaluate`."""

from collections.abc import Sequence
from functools import partial
from itertools import batched, islice

import numpy as np
from matplotlib.figure import Figure

from irinspect.evaluation.box_errors import BoxError
from irinspect.evaluation.evaluate import RESAMPLE_COUNT
from irinspect.evaluation.metrics import RECALL_POINTS
from irinspect.evaluation.results import Evaluation
from irinspect.experiments.pages.image_sheets import CaptionedBox, Panel, render_frame, write_image_sheet
from irinspect.experiments.pages.plots import add_legend, shorten_name
from irinspect.experiments.pages.score_tables import CURVE_COLUMNS, TABLE_NAMES, format_curve_rows, write_score_tables
from irinspect.experiments.pages.summaries import describe_intervals, summarise_evaluation
from irinspect.frames.read import read_as_stored
from irinspect.reporting.figures import export_figure, list_figure_names
from irinspect.reporting.pages import write_page
from irinspect.reporting.styles import get_line_style, override_style
from irinspect.storage.output_directory import OutputDirectory

_FIGURE_NAMES = list_figure_names("pr_curves", "confusion")
_SHEET_NAMES = {"missed": "missed_boxes.png", "false": "false_boxes.png"}
OPTIONAL_PATTERNS = [prefix + name for prefix in ("", "model*_") for name in (*_FIGURE_NAMES, *_SHEET_NAMES.values())]
_CONFUSION_COLUMNS = ("model", "labelled", "detected", "count")
_ERROR_COLUMNS = ("model", "error", "file", "label", "score", "x1", "y1", "x2", "y2")
_SHEET_COLUMN_COUNT, _SHOWN_ERROR_COUNT = 4, 8
_MIN_CROP_SIDE_PX = 128
_ERROR_COLOUR, _LABEL_COLOUR = "#ff6b6b", "#6cb8ff"


def list_output_names(model_count: int, has_images: bool) -> list[str]:
    """Return the files that `write_evaluation_report` can write for `model_count` models, with or without images."""
    names = [*_FIGURE_NAMES, *(_SHEET_NAMES.values() if has_images else ())]
    model_file_names = (prefix + name for prefix in _list_figure_prefixes(model_count) for name in names)
    return ["report.html", *TABLE_NAMES, "confusion.csv", "errors.csv", *model_file_names]


def write_evaluation_report(
    directory: OutputDirectory,
    data_name: str,
    evaluations: Sequence[Evaluation],
    errors_by_model: Sequence[Sequence[BoxError]],
    caveats: Sequence[str],
    has_images: bool,
) -> None:
    """Write the files of `list_output_names`. A sheet is left out if the model has no error of its type.

    Args:
        directory: The output directory.
        data_name: The name of the data config.
        evaluations: The scores of each model.
        errors_by_model: The errors of each model, worst first.
        caveats: Sentences to show as warnings.
        has_images: Whether to draw the worst errors.
    """
    write_score_tables(directory, evaluations)
    directory.write_table("confusion.csv", _CONFUSION_COLUMNS, _format_confusion_rows(evaluations))
    error_rows = (
        _format_error_row(evaluation, error)
        for evaluation, errors in zip(evaluations, errors_by_model, strict=True)
        for error in errors
    )
    directory.write_table("errors.csv", _ERROR_COLUMNS, error_rows)
    sections = []
    prefixes = _list_figure_prefixes(len(evaluations))
    for evaluation, errors, prefix in zip(evaluations, errors_by_model, prefixes, strict=True):
        export_figure(directory, f"{prefix}pr_curves", partial(_draw_curves, evaluation))
        export_figure(directory, f"{prefix}confusion", partial(_draw_confusion_matrix, evaluation))
        if prefix:
            directory.write_table(f"{prefix}pr_curves.csv", CURVE_COLUMNS, format_curve_rows([evaluation]))
            directory.write_table(f"{prefix}confusion.csv", _CONFUSION_COLUMNS, _format_confusion_rows([evaluation]))
        sheets = {}
        for error_type, name in _SHEET_NAMES.items():
            selected_errors = [error for error in errors if error.error_type == error_type]
            shown_errors = islice(selected_errors, _SHOWN_ERROR_COUNT if has_images else 0)
            if panels := [_build_error_panel(error, evaluation.names) for error in shown_errors]:
                write_image_sheet(directory, prefix + name, list(batched(panels, _SHEET_COLUMN_COUNT)))
            else:
                directory.delete_files([prefix + name])
            sheets[error_type] = {"name": prefix + name, "count": len(selected_errors), "shown_count": len(panels)}
        sections.append((evaluation, prefix, sheets))
    write_page(
        directory,
        "report.html",
        "experiments/templates/evaluation.html",
        data_name=data_name,
        summary_sentences=map(summarise_evaluation, evaluations),
        interval_sentence=describe_intervals(evaluations),
        caveats=caveats,
        sections=sections,
        resample_count=RESAMPLE_COUNT,
    )


def _list_figure_prefixes(model_count: int) -> list[str]:
    return [f"model{number}_" for number in range(1, model_count + 1)] if model_count > 1 else [""]


def _list_confusion_labels(evaluation: Evaluation) -> list[str]:
    return [*evaluation.names, "nothing"]


def _format_confusion_rows(evaluations: Sequence[Evaluation]) -> list[tuple[object, ...]]:
    return [
        (evaluation.model, labelled_name, detected_name, count)
        for evaluation in evaluations
        for labelled_name, counts in zip(_list_confusion_labels(evaluation), evaluation.confusion.tolist(), strict=True)
        for detected_name, count in zip(_list_confusion_labels(evaluation), counts, strict=True)
    ]


def _format_error_row(evaluation: Evaluation, error: BoxError) -> list[object]:
    label, corners = evaluation.names[error.class_id], (round(value, 1) for value in error.box)
    return [evaluation.model, error.error_type, error.sample.name, label, round(error.score, 4), *corners]


def _build_error_panel(error: BoxError, class_names: Sequence[str]) -> Panel:
    """Return a crop of twice the size of the error's box, with that box and the other labelled boxes."""
    sample, corners = error.sample, np.reshape(error.box, (2, 2))
    frame_size = np.array([sample.width, sample.height])
    crop_size = np.minimum(max(2 * np.ptp(corners, axis=0).max(), _MIN_CROP_SIDE_PX), frame_size)
    origin = (corners.mean(axis=0) - crop_size / 2).clip(0, frame_size - crop_size)
    region = (*origin.tolist(), *np.minimum(origin + crop_size, frame_size).tolist())
    is_visible = ((sample.boxes[:, :2] < region[2:]) & (sample.boxes[:, 2:] > region[:2])).all(axis=1)
    boxes = [
        CaptionedBox(box, class_names[class_id] + (" (difficult)" if is_difficult else ""), _LABEL_COLOUR)
        for box, class_id, is_difficult in zip(
            sample.boxes[is_visible].tolist(), sample.classes[is_visible], sample.difficult[is_visible], strict=True
        )
        if box != error.box or class_id != error.class_id
    ]
    title = f"{error.error_type} {class_names[error.class_id]}" + (f", score {error.score:.3f}" if error.score else "")
    image = render_frame(read_as_stored(sample.path).pixels, region)
    return Panel(
        image, (sample.name, title), region, [*boxes, CaptionedBox(error.box, "", _ERROR_COLOUR, line_width_px=4)]
    )


def _draw_curves(evaluation: Evaluation) -> Figure:
    figure = Figure((4.6, 3.5 + 0.17 * len(evaluation.names)), layout="constrained")
    axes, styles_by_label = figure.subplots(), {}
    for class_id, (row, curve) in enumerate(zip(evaluation.rows[:-1], evaluation.curves, strict=True)):
        if row.boxes:
            style = get_line_style(class_id)
            styles_by_label[f"{shorten_name(row.label)} ({row.boxes} boxes): AP50 {row.ap50:.3f}"] = style
            axes.plot(RECALL_POINTS, curve, **override_style(style, marker=""))
            axes.plot(row.recall, row.precision, clip_on=False, **style)
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))
    axes.set_title(f"{shorten_name(evaluation.model)}\nAt IoU 0.5; markers show the thresholds", fontsize=10)
    axes.grid(alpha=0.3)
    if styles_by_label:
        add_legend(figure, styles_by_label, column_count=1)
    return figure


def _draw_confusion_matrix(evaluation: Evaluation) -> Figure:
    labels, counts = list(map(shorten_name, _list_confusion_labels(evaluation))), evaluation.confusion
    figure = Figure((4.6, 3.5 + 0.17 * len(evaluation.names)), layout="constrained")
    axes, edges = figure.subplots(), np.arange(len(labels) + 1) - 0.5
    fractions = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    axes.pcolormesh(edges, edges, fractions, cmap="Blues", vmin=0, vmax=1)  # unlike an image, it stays a vector
    for y, x in zip(*counts.nonzero(), strict=True):
        axes.text(x, y, counts[y, x], ha="center", va="center", color="white" if fractions[y, x] > 0.55 else "black")
    axes.set_xticks(range(len(labels)), labels, rotation=30, ha="right")
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel="Detected as", ylabel="Labelled as", ylim=(edges[-1], edges[0]))
    axes.set_title(f"{shorten_name(evaluation.model)}\nBoxes, shaded by fraction of the row", fontsize=10)
    return figure
