"""The tables, plots and page of `timing`."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from irinspect.experiments.latency import STAGES, TimingResult
from irinspect.experiments.pages.plots import add_legend, shorten_name
from irinspect.experiments.pages.score_tables import round_values
from irinspect.experiments.pages.summaries import describe_intervals, summarise_timing
from irinspect.reporting.figures import export_figure, list_figure_names
from irinspect.reporting.pages import write_page
from irinspect.reporting.styles import LineStyle, assign_model_styles, override_style
from irinspect.storage.output_directory import OutputDirectory

OPTIONAL_PATTERNS = list_figure_names("accuracy_latency")
_TIME_COLUMNS = [f"{stage}_{statistic}_ms" for stage in (*STAGES, "total") for statistic in ("median", "p95")]
_ACCURACY_COLUMNS = ("map50", "map50_low", "map50_high")
_STAGE_FILLS = (("0.92", ""), ("0.75", "////"), ("0.35", ""), ("white", "xxxx"))
_MAX_LINEAR_TIME_RATIO = 20


def list_output_names(has_accuracy: bool) -> list[str]:
    """Return the files that `write_timing_report` writes, if any model has an accuracy or if none has."""
    names = ["report.html", "models.csv", *list_figure_names("timing", "class_times")]
    return [*names, *OPTIONAL_PATTERNS] if has_accuracy else names


def write_timing_report(
    directory: OutputDirectory, data_title: str, machine: str, results: Sequence[TimingResult]
) -> None:
    """Write the files of `list_output_names`.

    Args:
        directory: The output directory.
        data_title: The description of the split.
        machine: The description of the machine.
        results: The result of each model in each precision. The first has the common precision.
    """
    labels = list(dict.fromkeys(results[0].labels))
    rows = (
        [
            result.model,
            label or "all",
            len(result.get_stage_times(label)),
            *result.compute_quantiles(label).T.ravel().round(3).tolist(),
            result.precision,
        ]
        for result in results
        for label in (*labels, None)
    )
    directory.write_table("timing.csv", ("model", "label", "images", *_TIME_COLUMNS, "precision"), rows)
    summaries = [_summarise_model(result, machine) for result in results]
    directory.write_table("models.csv", list(summaries[0]), (summary.values() for summary in summaries))
    class_rows = (
        (result.model, result.precision, label, *result.compute_quantiles(label)[:, -1].round(3).tolist())
        for result in results
        for label in labels
    )
    directory.write_table("class_times.csv", ("model", "precision", "label", "median_ms", "p95_ms"), class_rows)
    styles = _assign_styles(results)
    export_figure(directory, "timing", partial(_draw_times, results, styles))
    export_figure(directory, "class_times", partial(_draw_class_times, results, labels, styles))
    if evaluations := [result.evaluation for result in results if result.evaluation]:
        accuracy_rows = (
            (result.model, result.precision, round(result.median_ms, 3), *_format_accuracy_cells(result))
            for result in results
        )
        accuracy_columns = ("model", "precision", "median_ms", *_ACCURACY_COLUMNS)
        directory.write_table("accuracy_latency.csv", accuracy_columns, accuracy_rows)
        export_figure(directory, "accuracy_latency", partial(_draw_accuracy, results, styles))
    write_page(
        directory,
        "report.html",
        "experiments/templates/timing.html",
        data_title=data_title,
        summary_sentences=[summarise_timing(results)],
        interval_sentence=describe_intervals(evaluations),
        machine=machine,
        results=results,
        evaluations=evaluations,
        summaries=summaries,
        labels=labels,
        stages=STAGES,
    )


def _summarise_model(result: TimingResult, machine: str) -> dict[str, object]:
    height, width = result.input_shape
    return {
        "model": result.model,
        "fps": round(result.fps, 1),
        "network_fps": round(1000 / result.compute_quantiles()[0, STAGES.index("network")], 1),
        "batch_images_a_second": round(result.batch_images_per_second, 1),
        "cold_start_s": round(result.cold_start_s, 2),
        "peak_mb": round(result.peak_mb),
        "parameters": result.parameter_count,
        "gflops": None if result.flop_count is None else round(result.flop_count / 1e9, 2),
        "input": f"{width}x{height}",
        "backend": result.backend,
        "threads_an_image": result.threads_per_image,
        "machine": machine,
        "precision": result.precision,
        "network": result.network,
        **dict(zip(_ACCURACY_COLUMNS, _format_accuracy_cells(result), strict=True)),
    }


def _format_accuracy_cells(result: TimingResult) -> list[float | None]:
    if result.evaluation is None:
        return [None] * len(_ACCURACY_COLUMNS)
    return round_values([result.evaluation.map50, *result.evaluation.rows[-1].intervals["ap50"]])


def _assign_styles(results: Sequence[TimingResult]) -> dict[str, LineStyle]:
    """Return the style of each row: that of its model, with a hollow marker in a second precision."""
    styles = assign_model_styles({result.base_name for result in results})
    return {
        result.model: styles[result.base_name] | ({} if result.model == result.base_name else {"mfc": "white"})
        for result in results
    }


def _scale_time_axis(axes: Axes, results: Sequence[TimingResult], label: str) -> None:
    median_ms = [result.median_ms for result in results]
    if max(median_ms) > _MAX_LINEAR_TIME_RATIO * min(median_ms):
        axes.set_xscale("log")
    else:
        axes.set_xlim(0, 1.05 * axes.get_xlim()[1])
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel(label)
    axes.grid(axis="x", alpha=0.3)


def _draw_times(results: Sequence[TimingResult], styles: Mapping[str, LineStyle]) -> Figure:
    """Draw each model's total time on the left, and each stage's percentage of it on the right."""
    figure = Figure((9, 1.2 + 0.36 * len(results)), layout="constrained")
    total_axes, stage_axes = figure.subplots(1, 2, sharey=True)
    quantiles, positions = np.array([result.compute_quantiles() for result in results]), range(len(results))
    for index, (result, total_ms) in enumerate(zip(results, quantiles[:, :, -1], strict=True)):
        total_axes.plot(total_ms, [index, index], markevery=[0], **styles[result.model])
        total_axes.annotate(f"{total_ms[0]:.1f}", (total_ms[0], index), (0, 6), textcoords="offset points", ha="center")
    total_axes.set_yticks(positions, [shorten_name(result.model) for result in results])
    total_axes.set_ylim(len(results) - 0.5, -0.8)
    _scale_time_axis(total_axes, results, "Milliseconds per image: median to 95th percentile")
    percentages = 100 * quantiles[:, 0, :-1] / quantiles[:, 0, :-1].sum(axis=1, keepdims=True)
    left_edges = percentages.cumsum(axis=1) - percentages
    for stage, widths, lefts, (colour, hatch) in zip(STAGES, percentages.T, left_edges.T, _STAGE_FILLS, strict=True):
        stage_axes.barh(positions, widths, 0.6, lefts, label=stage, fc=colour, hatch=hatch, ec="0.2", linewidth=0.5)
    stage_axes.set(xlabel="Percentage of the time", xlim=(0, 100))
    figure.legend(loc="outside lower right", ncols=len(STAGES), frameon=False)
    return figure


def _draw_class_times(
    results: Sequence[TimingResult], labels: Sequence[str], styles: Mapping[str, LineStyle]
) -> Figure:
    figure = Figure((7, 1.1 + 0.1 * len(results) + len(labels) * (0.2 + 0.11 * len(results))), layout="constrained")
    axes = figure.subplots()
    for result_index, result in enumerate(results):
        for label_index, label in enumerate(labels):
            position = label_index + 0.7 * ((result_index + 0.5) / len(results) - 0.5)
            total_ms = result.compute_quantiles(label)[:, -1]
            axes.plot(total_ms, [position] * 2, markevery=[0], markersize=5, **styles[result.model])
    axes.set_yticks(range(len(labels)), list(map(shorten_name, labels)))
    axes.set(ylim=(len(labels) - 0.5, -0.5), title="Recognition time by class")
    _scale_time_axis(axes, results, "Milliseconds per image: median to 95th percentile")
    add_legend(figure, {shorten_name(name): style for name, style in styles.items()})
    return figure


def _draw_accuracy(results: Sequence[TimingResult], styles: Mapping[str, LineStyle]) -> Figure:
    """Draw each row's mAP50 and its interval at its median time. An untrained model is a line at its time."""
    figure = Figure((7, 3.6 + 0.18 * len(results)), layout="constrained")
    axes, styles_by_label = figure.subplots(), dict[str, LineStyle]()
    for result in results:
        label, style = f"{shorten_name(result.model)}: {result.median_ms:.1f} ms", styles[result.model]
        if result.evaluation is None:
            styles_by_label[label] = style | {"marker": "", "linewidth": 0.8}
            axes.plot([result.median_ms] * 2, [0, 1.02], **styles_by_label[label])
        else:
            styles_by_label[f"{label}, mAP50 {result.evaluation.map50:.3f}"] = style
            axes.plot(
                [result.median_ms] * 2, result.evaluation.rows[-1].intervals["ap50"], **override_style(style, marker="")
            )
            axes.plot(result.median_ms, result.evaluation.map50, clip_on=False, **style)
    axes.set(ylim=(0, 1.02), ylabel="mAP50, with its 95% interval", title="Accuracy against latency")
    axes.grid(axis="y", alpha=0.3)
    _scale_time_axis(axes, results, "Median milliseconds per image")
    add_legend(figure, styles_by_label, column_count=1)
    return figure
