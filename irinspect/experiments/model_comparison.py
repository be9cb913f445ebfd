"""Accuracy and speed of several models on the same images."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from irinspect.datasets.labels import Sample
from irinspect.detection.detections import Detections
from irinspect.evaluation.evaluate import Evaluator, Scorer
from irinspect.evaluation.results import Evaluation
from irinspect.experiments.latency import describe_network, measure_stage_times, measure_throughputs
from irinspect.runtime.progress import track_progress

_EXAMPLE_COUNT = 6
_TIMED_IMAGE_COUNT = 60


@dataclass(frozen=True)
class ComparisonResult:
    """The accuracy and speed of one model. Speed and examples are those of its first seed."""

    evaluation: Evaluation
    """The scores over all seeds."""
    fps: float | None
    """Images a second, one at a time. None for a predictions file, as are the next three."""
    batch_images_per_second: float | None
    backend: str | None
    network: str | None
    """The architecture and its settings."""
    example_detections: list[Detections]
    """The confident detections in each example image."""

    @property
    def seed_map50s(self) -> list[float]:
        """The mAP50 of each seed."""
        return self.evaluation.seed_values[:, -1, 0].tolist()


def compare_models(
    scorers_by_model: Sequence[Sequence[Scorer]], samples: Sequence[Sample], split: str
) -> tuple[list[ComparisonResult], list[Sample]]:
    """Score and time each model on `samples`.

    Args:
        scorers_by_model: For each model, the scorer of each seed. All must score the same classes.
        samples: The labelled images.
        split: The name of their split.

    Returns:
        The result of each model, and the evenly spaced example images, with the boxes of the scored classes.
    """
    paths = [sample.path for sample in samples]
    example_indices, timed_indices = (
        np.unique(np.linspace(0, len(paths) - 1, count).astype(int)) for count in (_EXAMPLE_COUNT, _TIMED_IMAGE_COUNT)
    )
    evaluations, examples_by_model = [], []
    with track_progress("Scoring", len(scorers_by_model)) as advance:
        for scorers in scorers_by_model:
            detections_by_seed = [list(scorer.detect_samples(samples)) for scorer in scorers]
            seed_evaluations = [
                scorer.score_detections(samples, detections, split)
                for scorer, detections in zip(scorers, detections_by_seed, strict=True)
            ]
            evaluations.append(Evaluation.from_seeds(seed_evaluations))
            examples_by_model.append(
                [scorers[0].apply_thresholds(detections_by_seed[0][index]) for index in example_indices]
            )
            advance(1)
    detectors = {first.model_name: first.detector for first, *_ in scorers_by_model if isinstance(first, Evaluator)}
    timed_paths = [paths[index] for index in timed_indices]
    median_ms = np.median(measure_stage_times(list(detectors.values()), timed_paths).sum(axis=2), axis=1)
    frame_rates = dict(zip(detectors, (1000 / median_ms).tolist(), strict=True))
    throughputs = dict(zip(detectors, measure_throughputs(list(detectors.values()), timed_paths), strict=True))
    results = []
    for evaluation, example_detections in zip(evaluations, examples_by_model, strict=True):
        detector = detectors.get(evaluation.model)
        results.append(
            ComparisonResult(
                evaluation=evaluation,
                fps=frame_rates.get(evaluation.model),
                batch_images_per_second=throughputs.get(evaluation.model),
                backend=detector.backend.description if detector else None,
                network=describe_network(detector.spec) if detector else None,
                example_detections=example_detections,
            )
        )
    return results, [scorers_by_model[0][0].select_scored_boxes(samples[index]) for index in example_indices]
