"""Scores of several models on the same frames in each weather condition."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import batched

from numpy.typing import NDArray

from irinspect.datasets.labels import Sample
from irinspect.datasets.weather import WeatherCondition, apply_weather
from irinspect.detection.detections import Detections
from irinspect.evaluation.evaluate import Evaluator
from irinspect.evaluation.results import Evaluation
from irinspect.frames.read import read_as_stored
from irinspect.runtime.executors import map_with_prefetch
from irinspect.runtime.progress import track_progress

RESAMPLE_COUNT = 300
_FRAMES_PER_BATCH = 32


@dataclass(frozen=True)
class WeatherResult:
    """The scores of all models in one condition."""

    condition: WeatherCondition
    evaluations: list[Evaluation]
    """One for each model, over all of its seeds."""
    example: tuple[NDArray, Sample]
    """The pixels and scored labels of the frame with the most classes, with the condition applied."""
    example_detections: list[Detections]
    """The confident detections of each model's first seed in that frame."""


def score_conditions(
    evaluators_by_model: Sequence[Sequence[Evaluator]],
    samples_by_condition: Mapping[WeatherCondition, Sequence[Sample]],
    split: str,
    is_thermal: bool,
    seed: int,
) -> list[WeatherResult]:
    """Apply each condition to its samples once, and score every model on the result.

    Args:
        evaluators_by_model: For each model, the evaluator of each seed.
        samples_by_condition: The labelled images to score in each condition.
        split: The name of their split.
        is_thermal: Whether the images are thermograms, and not photos.
        seed: The seed of the simulation.

    Returns:
        The result for each condition.
    """

    def score_condition(condition: WeatherCondition, samples: Sequence[Sample]) -> WeatherResult:
        def simulate_frame(index: int) -> tuple[NDArray, Sample]:
            sample = samples[index]
            return apply_weather(read_as_stored(sample.path).pixels, sample, condition, is_thermal, (seed, index))

        simulated_samples: list[Sample] = []
        detections_by_evaluator: dict[Evaluator, list[Detections]] = {
            evaluator: [] for evaluators in evaluators_by_model for evaluator in evaluators
        }
        for batch in batched(map_with_prefetch(simulate_frame, range(len(samples))), _FRAMES_PER_BATCH):
            simulated_samples += [sample for _, sample in batch]
            for evaluator, detections in detections_by_evaluator.items():
                detections += evaluator.detect_images(pixels for pixels, _ in batch)
            advance(len(batch))

        def score_evaluator(evaluator: Evaluator) -> Evaluation:
            detections = detections_by_evaluator[evaluator]
            return evaluator.score_detections(simulated_samples, detections, split, RESAMPLE_COUNT)

        class_counts = [len(set(sample.classes[~sample.difficult])) for sample in samples]
        pixels, sample = simulate_frame(example_index := class_counts.index(max(class_counts)))
        return WeatherResult(
            condition,
            [Evaluation.from_seeds(list(map(score_evaluator, seeds))) for seeds in evaluators_by_model],
            (pixels, evaluators_by_model[0][0].select_scored_boxes(sample)),
            [
                first.apply_thresholds(detections_by_evaluator[first][example_index])
                for first, *_ in evaluators_by_model
            ],
        )

    with track_progress("Detecting", sum(map(len, samples_by_condition.values()))) as advance:
        return [score_condition(condition, samples) for condition, samples in samples_by_condition.items()]
