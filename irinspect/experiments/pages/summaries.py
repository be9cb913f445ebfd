"""The sentences with which the pages open. Each claims a difference only if its interval supports it."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from irinspect.datasets.weather import WeatherCondition
from irinspect.evaluation.metrics import compute_interval
from irinspect.evaluation.results import MIN_IMAGES_FOR_CLEAR_DIFFERENCE, Difference, Evaluation
from irinspect.experiments.latency import TimingResult
from irinspect.experiments.weather_scores import WeatherResult

_LATENCY_RESAMPLE_COUNT = 300


def describe_intervals(evaluations: Sequence[Evaluation]) -> str:
    """Return the sentence that says which sources of variation the intervals of `evaluations` cover."""
    single_seed_names = [evaluation.model for evaluation in evaluations if evaluation.seed_count == 1]
    if len(single_seed_names) == len(evaluations):
        return "With one training seed, an interval covers the choice of images only. The seed also changes scores."
    sentence = "A score is the mean over the training seeds, and its interval covers the seed and the choice of images."
    if single_seed_names:
        sentence += f" For {_join_words(single_seed_names)}, with one seed, it covers the choice of images only."
    return sentence


def summarise_evaluation(evaluation: Evaluation) -> str:
    """Return the mAP50 of `evaluation`, its precision and recall, and its lowest class."""
    *class_rows, mean = evaluation.rows
    if not mean.boxes:
        return f"{evaluation.model} has no score, because the images have no labelled box of its classes."
    rates = f"precision {mean.precision:.2f} and recall {mean.recall:.2f}"
    sentence = f"{evaluation.model} has {_format_map50(evaluation)}, {rates}"
    scored_rows = sorted((row for row in class_rows if row.boxes), key=lambda row: row.ap50)
    if round(scored_rows[0].ap50, 3) == round(scored_rows[-1].ap50, 3):
        return f"{sentence}."
    return f"{sentence}; its lowest AP50 is {scored_rows[0].ap50:.3f}, for {scored_rows[0].label}."


def summarise_comparison(evaluations: Sequence[Evaluation]) -> str:
    """Return which of `evaluations` has the highest mAP50, and from which others it clearly differs."""
    best, *others = sorted(evaluations, key=lambda evaluation: -evaluation.map50)
    if not others:
        return summarise_evaluation(best)
    differences = {other.model: best.compute_differences(other)[-1] for other in others}
    lower_texts = [f"{name} (by {row.value:.3f})" for name, row in differences.items() if row.is_clear]
    similar_names = [name for name, row in differences.items() if not row.is_clear]
    if not lower_texts:
        other_scores = _join_words(f"{other.model} ({other.map50:.3f})" for other in others)
        return f"There is no clear difference in mAP50 between {best.model} ({best.map50:.3f}) and {other_scores}."
    sentence = f"{best.model} has {_format_map50(best)}, which is clearly higher than {_join_words(lower_texts)}"
    return (
        f"{sentence}; there is no clear difference from {_join_words(similar_names)}."
        if similar_names
        else f"{sentence}."
    )


def summarise_weather(results: Sequence[WeatherResult]) -> list[str]:
    """Return a sentence that compares each model with the first in `results`, or the largest loss of the only model."""
    model_count = len(results[0].evaluations)
    if not (results := [result for result in results if not math.isnan(result.evaluations[0].map50)]):
        return ["There is no score, because the images have no labelled boxes."]
    if model_count > 1:
        return [_summarise_weather_pair(results, index) for index in range(1, model_count)]
    baseline, *others = results
    evaluation = baseline.evaluations[0]
    sentence = f"{evaluation.model} has {_format_map50(evaluation)} in “{baseline.condition}”"
    if not others:
        return [f"{sentence}."]
    lower_results = [
        result
        for result in others
        if (change := result.evaluations[0].compute_differences(evaluation, has_same_weights=True)[-1]).is_clear
        and change.value < 0
    ]
    if not lower_results:
        return [f"{sentence}, and no clear loss in any other condition."]
    lowest = min(lower_results, key=lambda result: result.evaluations[0].map50)
    return [
        f"{sentence}, and a clear loss in {len(lower_results)} of {len(others)} other conditions, "
        f"down to {lowest.evaluations[0].map50:.3f} in “{lowest.condition}”."
    ]


def _summarise_weather_pair(results: Sequence[WeatherResult], model_index: int) -> str:
    first_name, name = (results[0].evaluations[index].model for index in (0, model_index))
    leads: dict[str, dict[WeatherCondition, Difference]] = {first_name: {}, name: {}}
    for result in results:
        if (difference := result.evaluations[model_index].compute_differences(result.evaluations[0])[-1]).is_clear:
            leads[name if difference.value > 0 else first_name][result.condition] = difference
    if not any(leads.values()):
        return f"There is no clear difference in mAP50 between {first_name} and {name} in any condition."
    clauses = []
    for leader, differences in sorted(leads.items(), key=lambda item: -len(item[1])):
        if differences:
            margins = sorted(abs(difference.value) for difference in differences.values())
            margin_text = " to ".join(dict.fromkeys(f"{margin:.3f}" for margin in (margins[0], margins[-1])))
            scenarios = dict.fromkeys(
                str(condition).removesuffix(f", {condition.strength}") for condition in differences
            )
            clauses.append(
                f"{leader} has a clearly higher mAP50 than {name if leader == first_name else first_name} in "
                f"{len(differences)} of {len(results)} conditions ({', '.join(scenarios)}), by {margin_text}"
            )
    if unclear_count := len(results) - sum(map(len, leads.values())):
        clauses.append(f"there is no clear difference in the other {unclear_count}")
    return f"{'; '.join(clauses)}."


def summarise_timing(results: Sequence[TimingResult]) -> str:
    """Return the fastest of `results` in the precision of the first, and the others' times relative to it."""
    precision = results[0].precision
    fastest, *others = sorted(
        (result for result in results if result.precision == precision), key=lambda result: result.median_ms
    )
    clauses = [f"In {precision}, {fastest.model} takes {fastest.median_ms:.1f} ms per image"]
    for other in others:
        is_clear = _is_clearly_slower(other, fastest)
        verdict = f"{other.median_ms / fastest.median_ms:.2f} times as long" if is_clear else "no clear difference"
        clauses.append(f"{other.model} {other.median_ms:.1f} ms ({verdict})")
    return f"{_join_words(clauses)}."


def _is_clearly_slower(result: TimingResult, baseline: TimingResult) -> bool:
    """Return whether the 95% interval of the difference of the medians, paired by image, is above zero."""
    if (image_count := len(result.stage_ms)) < MIN_IMAGES_FOR_CLEAR_DIFFERENCE:
        return False
    total_ms, rng = np.array([result.stage_ms.sum(axis=1), baseline.stage_ms.sum(axis=1)]), np.random.default_rng(0)
    resamples = (total_ms[:, rng.integers(image_count, size=image_count)] for _ in range(_LATENCY_RESAMPLE_COUNT))
    medians = np.array([np.median(resample, axis=1) for resample in resamples])
    return bool(compute_interval(medians[:, 0] - medians[:, 1])[0] > 0)


def _format_map50(evaluation: Evaluation) -> str:
    return "mAP50 {:.3f} ({:.2f} to {:.2f})".format(evaluation.map50, *evaluation.rows[-1].intervals["ap50"])


def _join_words(words: Iterable[str]) -> str:
    *leading_words, last_word = words
    return f"{', '.join(leading_words)} and {last_word}" if leading_words else last_word
