"""The tables, plots and page of `weather`."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import batched, chain

from matplotlib.figure import Figure

from irinspect.datasets.weather import WeatherCondition
from irinspect.evaluation.results import Evaluation
from irinspect.experiments.pages.image_sheets import Panel, build_model_panels, write_image_sheet
from irinspect.experiments.pages.plots import add_legend, draw_pr_grid, shorten_name
from irinspect.experiments.pages.score_tables import (
    CURVE_COLUMNS,
    DIFFERENCE_COLUMNS,
    SCORE_COLUMNS,
    format_curve_rows,
    format_difference_rows,
    format_score_cells,
    round_values,
)
from irinspect.experiments.pages.summaries import describe_intervals, summarise_weather
from irinspect.experiments.weather_scores import RESAMPLE_COUNT, WeatherResult
from irinspect.reporting.figures import export_figure, list_figure_names
from irinspect.reporting.pages import write_page
from irinspect.reporting.styles import assign_model_styles, override_style
from irinspect.storage.output_directory import OutputDirectory

_EXAMPLES_NAME = "samples.png"
OPTIONAL_PATTERNS = [*list_figure_names("pr_*"), _EXAMPLES_NAME]
_CONDITION_COLUMNS = ("scenario", "severity", "strength", "simulated")
_COLUMNS = (*_CONDITION_COLUMNS, "model", "images", *SCORE_COLUMNS, "drop", "drop_low", "drop_high", "share_kept")
_OVERVIEW_COLUMNS = ("model", "map50", "map50_low", "map50_high")


def list_output_names(conditions: Sequence[WeatherCondition], has_examples: bool) -> list[str]:
    """Return the files that `write_weather_report` writes for `conditions`, with or without example images."""
    figure_names = list_figure_names("map", *_name_curve_figures(conditions).values())
    names = ["report.html", "weather.csv", "differences.csv", "pr_curves.csv", *figure_names]
    return [*names, _EXAMPLES_NAME] if has_examples else names


def write_weather_report(
    directory: OutputDirectory,
    data_title: str,
    results: Sequence[WeatherResult],
    weather_trained_names: Sequence[str],
    has_examples: bool,
) -> None:
    """Write the files of `list_output_names`.

    Args:
        directory: The output directory.
        data_title: The description of the scored images.
        results: The result for each condition. The first is the baseline of the others.
        weather_trained_names: The models that were trained on the same simulation, which favours them.
        has_examples: Whether to draw an image of each condition.
    """
    directory.write_table("weather.csv", _COLUMNS, _format_score_rows(results))
    _write_condition_table(directory, "differences.csv", results, DIFFERENCE_COLUMNS, format_difference_rows)
    _write_condition_table(directory, "pr_curves.csv", results, CURVE_COLUMNS, format_curve_rows)
    titles_by_figure = {}
    for scenario, stem in _name_curve_figures([result.condition for result in results]).items():
        members = [result for result in results if result.condition.scenario == scenario]
        title = f"{'Simulated' if members[0].condition.severity else 'Not simulated'}: {scenario.replace('_', ' ')}"
        rows = [(result.condition.strength, result.evaluations) for result in members]
        export_figure(directory, stem, partial(draw_pr_grid, title, rows))
        _write_condition_table(directory, f"{stem}.csv", members, CURVE_COLUMNS, format_curve_rows)
        titles_by_figure[stem] = title
    is_simulated = any(result.condition.severity for result in results)
    heading = "Simulated weather" if is_simulated else "Real frames by scenario"
    export_figure(directory, "map", partial(_draw_overview, heading, results))
    _write_condition_table(directory, "map.csv", results, _OVERVIEW_COLUMNS, _format_overview_rows)
    if has_examples:
        write_image_sheet(directory, _EXAMPLES_NAME, _build_example_rows(results))
    write_page(
        directory,
        "report.html",
        "experiments/templates/weather.html",
        heading=heading,
        data_title=data_title,
        summary_sentences=summarise_weather(results),
        interval_sentence=describe_intervals(results[0].evaluations),
        results=results,
        titles_by_figure=titles_by_figure,
        is_simulated=is_simulated,
        weather_trained_names=weather_trained_names,
        has_examples=has_examples,
        resample_count=RESAMPLE_COUNT,
    )


def _name_curve_figures(conditions: Sequence[WeatherCondition]) -> dict[str, str]:
    """Return each scenario's file stem. Users' scenarios are numbered, so that their text is never part of a path."""
    is_simulated = any(condition.severity for condition in conditions)
    scenarios = dict.fromkeys(condition.scenario for condition in conditions)
    return {scenario: f"pr_{scenario if is_simulated else number}" for number, scenario in enumerate(scenarios, 1)}


def _write_condition_table(
    directory: OutputDirectory,
    name: str,
    results: Sequence[WeatherResult],
    columns: Sequence[str],
    format_rows: Callable[[Sequence[Evaluation]], Iterable[Iterable[object]]],
) -> None:
    """Write the rows that `format_rows` gives for each of `results`, after its scenario and severity."""
    rows = (
        (result.condition.scenario, result.condition.severity, *row)
        for result in results
        for row in format_rows(result.evaluations)
    )
    directory.write_table(name, ("scenario", "severity", *columns), rows)


def _format_overview_rows(evaluations: Sequence[Evaluation]) -> Iterator[list[object]]:
    for evaluation in evaluations:
        yield [evaluation.model, *round_values([evaluation.map50, *evaluation.rows[-1].intervals["ap50"]])]


def _format_score_rows(results: Sequence[WeatherResult]) -> Iterator[list[object]]:
    for result in results:
        condition = result.condition
        key_cells = condition.scenario, condition.severity, condition.strength, "yes" if condition.severity else "no"
        for evaluation, baseline in zip(result.evaluations, results[0].evaluations, strict=True):
            drops = baseline.compute_differences(evaluation, has_same_weights=True)
            for row, baseline_row, drop in zip(evaluation.rows, baseline.rows, drops, strict=True):
                retained_fraction = row.ap50 / baseline_row.ap50 if baseline_row.ap50 else math.nan
                change_cells = round_values([drop.value, drop.low, drop.high, retained_fraction])
                yield [*key_cells, evaluation.model, evaluation.images, *format_score_cells(row), *change_cells]


def _draw_overview(heading: str, results: Sequence[WeatherResult]) -> Figure:
    model_names = [evaluation.model for evaluation in results[0].evaluations]
    figure = Figure((7.5, 1.3 + len(results) * (0.15 + 0.1 * len(model_names))), layout="constrained")
    axes, styles = figure.subplots(), assign_model_styles(model_names)
    for model_index, name in enumerate(model_names):
        means = [result.evaluations[model_index].rows[-1] for result in results]
        positions = [index + 0.7 * ((model_index + 0.5) / len(model_names) - 0.5) for index in range(len(means))]
        lows, highs = zip(*(mean.intervals["ap50"] for mean in means), strict=True)
        axes.hlines(positions, lows, highs, styles[name]["color"], styles[name]["linestyle"], linewidth=1.1)
        axes.plot(
            [mean.ap50 for mean in means], positions, ms=5, clip_on=False, **override_style(styles[name], linestyle="")
        )
    axes.set_yticks(range(len(results)), [shorten_name(str(result.condition)) for result in results])
    axes.set(xlim=(0, 1), ylim=(len(results) - 0.5, -0.5), xlabel="mAP50, with its 95% interval", title=heading)
    axes.grid(axis="x", alpha=0.3)
    add_legend(figure, {shorten_name(name): styles[name] for name in model_names})
    return figure


def _build_example_rows(results: Sequence[WeatherResult]) -> list[tuple[Panel, ...]]:
    """Return a row for each condition, with the labels and each model; for one model, two conditions share a row."""
    model_names = [evaluation.model for evaluation in results[0].evaluations]
    panels = chain.from_iterable(
        build_model_panels(
            f"{'simulated ' if result.condition.severity else ''}{result.condition}",
            *result.example,
            dict(zip(model_names, result.example_detections, strict=True)),
        )
        for result in results
    )
    return list(batched(panels, 4 if len(model_names) == 1 else len(model_names) + 1))
