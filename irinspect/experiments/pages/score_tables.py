"""The CSV rows of evaluations, which several reports share."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

from irinspect.evaluation.metrics import METRICS, RECALL_POINTS
from irinspect.evaluation.results import ClassScore, Evaluation
from irinspect.storage.output_directory import OutputDirectory

_BOUND_COLUMNS = [f"{metric}_{bound}" for metric in METRICS for bound in ("low", "high")]
SCORE_COLUMNS = ("label", "boxes", "difficult", "threshold", *METRICS, *_BOUND_COLUMNS)
CURVE_COLUMNS = ("model", "label", "recall", "precision")
DIFFERENCE_COLUMNS = ("model", "minus", "label", "ap50", "low", "high", "beyond_noise")
TABLE_NAMES = ("metrics.csv", "pr_curves.csv")
UNSCORED_NOTE = "not scored: a model has no such class"


def write_score_tables(directory: OutputDirectory, evaluations: Sequence[Evaluation]) -> None:
    """Write metrics.csv and pr_curves.csv. An unscored class has a row with its box count, a note and no metrics."""
    rows: list[list[object]] = []
    empty_cells = [None] * (len(SCORE_COLUMNS) - 2)
    for evaluation in evaluations:
        *class_cells, mean_cells = ([*format_score_cells(row), ""] for row in evaluation.rows)
        unscored_cells: list[list[object]] = [
            [name, box_count, *empty_cells, UNSCORED_NOTE] for name, box_count in evaluation.unscored_box_counts.items()
        ]
        key_cells = evaluation.model, evaluation.split, evaluation.images
        rows += [[*key_cells, *cells] for cells in (*class_cells, *unscored_cells, mean_cells)]
    directory.write_table("metrics.csv", ("model", "split", "images", *SCORE_COLUMNS, "note"), rows)
    directory.write_table("pr_curves.csv", CURVE_COLUMNS, format_curve_rows(evaluations))


def format_score_cells(row: ClassScore) -> list[object]:
    """Return the cells of `SCORE_COLUMNS`."""
    bounds = [bound for metric in METRICS for bound in row.intervals[metric]]
    values = [getattr(row, metric) for metric in METRICS] + bounds
    return [row.label, row.boxes, row.difficult, row.threshold, *round_values(values)]


def format_curve_rows(evaluations: Sequence[Evaluation]) -> Iterator[tuple[object, ...]]:
    """Yield rows of `CURVE_COLUMNS` for each class that has boxes, and for their mean."""
    return (
        (evaluation.model, row.label, round(recall, 2), round(precision, 4))
        for evaluation in evaluations
        for row, curve in zip(evaluation.rows, [*evaluation.curves, evaluation.mean_curve], strict=True)
        for recall, precision in zip(RECALL_POINTS.tolist(), curve.tolist(), strict=True)
        if row.boxes
    )


def format_difference_rows(evaluations: Sequence[Evaluation]) -> Iterator[list[object]]:
    """Yield rows of `DIFFERENCE_COLUMNS` for each pair of `evaluations` and each class."""
    for baseline, evaluation in combinations(evaluations, 2):
        for difference in evaluation.compute_differences(baseline):
            values = round_values([difference.value, difference.low, difference.high])
            yield [evaluation.model, baseline.model, difference.label, *values, "yes" if difference.is_clear else "no"]


def round_values(values: Iterable[float]) -> list[float | None]:
    """Round `values` to four decimals, with None, which is an empty cell, for NaN."""
    return [None if math.isnan(value) else round(value, 4) for value in values]
