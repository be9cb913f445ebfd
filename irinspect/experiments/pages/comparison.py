"""The tables, plots and page of `compare`."""

from collections.abc import Sequence
from functools import partial

from irinspect.datasets.labels import Sample
from irinspect.evaluation.evaluate import RESAMPLE_COUNT
from irinspect.experiments.model_comparison import ComparisonResult
from irinspect.experiments.pages.image_sheets import Panel, build_model_panels, write_image_sheet
from irinspect.experiments.pages.plots import draw_pr_grid
from irinspect.experiments.pages.score_tables import (
    DIFFERENCE_COLUMNS,
    TABLE_NAMES,
    format_difference_rows,
    round_values,
    write_score_tables,
)
from irinspect.experiments.pages.summaries import describe_intervals, summarise_comparison
from irinspect.frames.read import read_as_stored
from irinspect.reporting.figures import export_figure, list_figure_names
from irinspect.reporting.pages import write_page
from irinspect.storage.output_directory import OutputDirectory

_EXAMPLES_NAME = "side_by_side.png"
OPTIONAL_PATTERNS = [_EXAMPLES_NAME]
_ACCURACY_COLUMNS = ("map50", "map50_low", "map50_high", "worst_seed", "best_seed", "map50_95", "f1")
RELEASED_SUMMARY_COLUMNS = ("model", "seeds", *_ACCURACY_COLUMNS, "fps", "batch_images_a_second", "backend")
"""The header of summary.csv in irinspect 0.1.0."""


def list_output_names(has_examples: bool) -> list[str]:
    """Return the files that `write_comparison_report` writes, with or without example images."""
    names = ["report.html", *TABLE_NAMES, "summary.csv", "differences.csv", *list_figure_names("pr_curves")]
    return [*names, _EXAMPLES_NAME] if has_examples else names


def write_comparison_report(
    directory: OutputDirectory,
    data_title: str,
    machine: str,
    results: Sequence[ComparisonResult],
    example_samples: Sequence[Sample],
    caveats: Sequence[str],
) -> None:
    """Write the files of `list_output_names`.

    Args:
        directory: The output directory.
        data_title: The description of the scored images.
        machine: The description of the machine.
        results: The result of each model. The page shows differences from the first.
        example_samples: The images of the results' `example_detections`, or nothing to omit that figure.
        caveats: Sentences to show as warnings.
    """
    evaluations = [result.evaluation for result in results]
    write_score_tables(directory, evaluations)
    directory.write_table("summary.csv", (*RELEASED_SUMMARY_COLUMNS, "network"), map(_format_summary_row, results))
    directory.write_table("differences.csv", DIFFERENCE_COLUMNS, format_difference_rows(evaluations))
    export_figure(directory, "pr_curves", partial(draw_pr_grid, "At IoU 0.5", [("", evaluations)]))
    if example_samples:
        write_image_sheet(directory, _EXAMPLES_NAME, _build_example_rows(results, example_samples))
    write_page(
        directory,
        "report.html",
        "experiments/templates/comparison.html",
        data_title=data_title,
        summary_sentences=[summarise_comparison(evaluations)],
        interval_sentence=describe_intervals(evaluations),
        caveats=caveats,
        machine=machine,
        results=results,
        has_examples=bool(example_samples),
        resample_count=RESAMPLE_COUNT,
    )


def _format_summary_row(result: ComparisonResult) -> list[object]:
    mean, map50s = result.evaluation.rows[-1], result.seed_map50s
    scores = round_values([mean.ap50, *mean.intervals["ap50"], min(map50s), max(map50s), mean.ap50_95, mean.f1])
    rates = (None if rate is None else round(rate, 1) for rate in (result.fps, result.batch_images_per_second))
    return [result.evaluation.model, len(map50s), *scores, *rates, result.backend, result.network]


def _build_example_rows(results: Sequence[ComparisonResult], samples: Sequence[Sample]) -> list[tuple[Panel, ...]]:
    """Return a row for the labels and then one for each model, with a column for each sample."""
    columns = []
    for index, sample in enumerate(samples):
        detections_by_model = {result.evaluation.model: result.example_detections[index] for result in results}
        columns.append(build_model_panels(sample.name, read_as_stored(sample.path).pixels, sample, detections_by_model))
    return list(zip(*columns, strict=True))
