"""Evaluation of one detector, or of one file of predictions, on labelled images."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from irinspect.datasets.config import Split
from irinspect.datasets.dataset import Dataset
from irinspect.datasets.labels import Sample
from irinspect.detection.detections import Detections
from irinspect.detection.detector import Detector, ImageInput
from irinspect.evaluation import metrics
from irinspect.evaluation.matching import compute_confusion_matrix, match_detections
from irinspect.evaluation.predictions import PredictionFile
from irinspect.evaluation.results import Evaluation
from irinspect.runtime.errors import InputError
from irinspect.runtime.progress import track_progress
from irinspect.runtime.settings import normalise_name

RESAMPLE_COUNT = 1000
PREDICTION_THRESHOLD = 0.25
"""The confidence threshold of a predictions file, which stores none. It is ultralytics' default."""


class Scorer(ABC):
    """Scores a model's detections on the classes that it shares with a data set.

    The class indices of the detections and samples that it returns refer to `class_names`.

    Args:
        model_name: The name for results and error messages.
        model_class_names: The model's classes.
        thresholds: The confidence threshold of each of those, for precision, recall and F1.
        dataset: The data set whose samples will be scored.
        class_names: The data set's classes to score; by default all that the model has.
    """

    def __init__(
        self,
        model_name: str,
        model_class_names: Sequence[str],
        thresholds: NDArray[np.float32],
        dataset: Dataset,
        class_names: Sequence[str] | None,
    ) -> None:
        self.model_name = model_name
        self.class_names = tuple(class_names or find_shared_classes({model_name: model_class_names}, dataset))
        self._dataset_names = dataset.names
        self._ids_by_dataset_class = _map_class_ids(dataset.names, self.class_names)
        self._ids_by_model_class = _map_class_ids(model_class_names, self.class_names)
        self.thresholds = thresholds[_map_class_ids(self.class_names, model_class_names)]

    @abstractmethod
    def detect_samples(self, samples: Sequence[Sample]) -> Iterator[Detections]:
        """Yield the detections of the scored classes in each of `samples`, down to `MIN_SCORE`."""

    def collect_detections(self, samples: Sequence[Sample]) -> list[Detections]:
        """Return the results of `detect_samples` for `samples`, and show the progress."""
        detections_by_image = []
        with track_progress("Detecting", len(samples)) as advance:
            for detections in self.detect_samples(samples):
                detections_by_image.append(detections)
                advance(1)
        return detections_by_image

    def _select_scored_detections(self, detections: Detections) -> Detections:
        class_ids = self._ids_by_model_class[detections.classes]
        return replace(detections, classes=class_ids, names=self.class_names)[class_ids >= 0]

    def apply_thresholds(self, detections: Detections) -> Detections:
        """Return those of `detections` that reach the model's threshold for their class."""
        return detections[detections.scores >= self.thresholds[detections.classes]]

    def select_scored_boxes(self, sample: Sample) -> Sample:
        """Return `sample`, which is from the data set, with only the boxes of the scored classes."""
        class_ids = self._ids_by_dataset_class[sample.classes]
        is_scored = class_ids >= 0
        unlabelled_ids = self._ids_by_dataset_class[list(sample.unlabelled)]
        return replace(
            sample,
            boxes=sample.boxes[is_scored],
            classes=class_ids[is_scored],
            difficult=sample.difficult[is_scored],
            unlabelled=tuple(unlabelled_ids[unlabelled_ids >= 0].tolist()),
        )

    def score_detections(
        self,
        samples: Sequence[Sample],
        detections_by_image: Sequence[Detections],
        split: str,
        resample_count: int = RESAMPLE_COUNT,
    ) -> Evaluation:
        """Compute AP from all detections, and precision, recall and F1 at the model's thresholds.

        Args:
            samples: Labelled images of the data set.
            detections_by_image: The detections of the scored classes in each sample.
            split: The name of the split, for the result.
            resample_count: The number of bootstrap resamples behind the intervals.
        """
        box_keys = np.concatenate([2 * sample.classes + sample.difficult for sample in samples])
        box_counts = np.bincount(box_keys, minlength=2 * len(self._dataset_names)).reshape(-1, 2)
        scored_samples = list(map(self.select_scored_boxes, samples))
        class_count, thresholds = len(self.class_names), self.thresholds.tolist()
        matches = match_detections(scored_samples, detections_by_image, class_count)
        confident_detections = map(self.apply_thresholds, detections_by_image)
        return Evaluation(
            model=self.model_name,
            split=split,
            images=len(samples),
            names=self.class_names,
            unscored_box_counts={
                name: box_count
                for name, box_count in zip(self._dataset_names, box_counts[:, 0].tolist(), strict=True)
                if name not in self.class_names
            },
            box_counts=box_counts[_map_class_ids(self.class_names, self._dataset_names)],
            thresholds=self.thresholds,
            seed_values=metrics.compute_metrics(matches, thresholds)[None],
            bootstrap_values=metrics.bootstrap_metrics(matches, thresholds, resample_count, seed=0),
            curves=np.array([metrics.compute_precision_curves(class_matches)[0] for class_matches in matches]),
            confusion=compute_confusion_matrix(scored_samples, confident_detections, class_count),
        )


class Evaluator(Scorer):
    """A `Scorer` that runs `detector`, and takes its thresholds."""

    def __init__(
        self, model_name: str, detector: Detector, dataset: Dataset, class_names: Sequence[str] | None = None
    ) -> None:
        super().__init__(model_name, detector.names, detector.thresholds, dataset, class_names)
        self.detector = detector
        self._low_threshold_detector = Detector(detector.spec, detector.backend, metrics.MIN_SCORE)

    def detect_images(self, images: Iterable[ImageInput]) -> Iterator[Detections]:
        """Yield the detections of the scored classes in each of `images`, down to `MIN_SCORE`."""
        return map(self._select_scored_detections, self._low_threshold_detector.stream(images))

    def detect_samples(self, samples: Sequence[Sample]) -> Iterator[Detections]:
        return self.detect_images(sample.path for sample in samples)


class PredictionScorer(Scorer):
    """A `Scorer` of the stored `predictions`, at the threshold `conf` or else `PREDICTION_THRESHOLD`."""

    def __init__(
        self,
        model_name: str,
        predictions: PredictionFile,
        dataset: Dataset,
        class_names: Sequence[str] | None = None,
        conf: float | None = None,
    ) -> None:
        thresholds = np.full(len(predictions.names), PREDICTION_THRESHOLD if conf is None else conf, np.float32)
        super().__init__(model_name, predictions.names, thresholds, dataset, class_names)
        self.predictions = predictions

    def detect_samples(self, samples: Sequence[Sample]) -> Iterator[Detections]:
        for sample in samples:
            detections = self.predictions.get_detections(sample.path)
            yield self._select_scored_detections(detections[detections.scores >= np.float32(metrics.MIN_SCORE)])


def find_shared_classes(class_names_by_model: Mapping[str, Sequence[str]], dataset: Dataset) -> tuple[str, ...]:
    """Return the classes of `dataset` that every model has, in the data set's order and spelling.

    Args:
        class_names_by_model: The class names of each model, by the model's name.
        dataset: The labelled data.

    Raises:
        InputError: No class is shared.
    """
    shared_names = dataset.names
    for model_name, class_names in class_names_by_model.items():
        normalised_names = set(map(normalise_name, class_names))
        if not (remaining_names := tuple(name for name in shared_names if normalise_name(name) in normalised_names)):
            raise InputError(
                f"{model_name} has none of the classes {', '.join(shared_names)}; its classes are "
                f"{', '.join(class_names)}. Map the labels to those with `names` and `aliases` in "
                f"{dataset.config.file.name}."
            )
        shared_names = remaining_names
    return shared_names


def evaluate_detector(
    model_name: str, detector: Detector, dataset: Dataset, split: Split, resample_count: int = RESAMPLE_COUNT
) -> Evaluation:
    """Run `detector` on one split, and score the classes that it shares with `dataset`.

    Args:
        model_name: The name for the result and for error messages.
        detector: The model.
        dataset: The labelled data.
        split: The split to score.
        resample_count: The number of bootstrap resamples behind the intervals.
    """
    evaluator, samples = Evaluator(model_name, detector, dataset), dataset.require_samples(split)
    return evaluator.score_detections(samples, evaluator.collect_detections(samples), split, resample_count)


def _map_class_ids(source_names: Sequence[str], target_names: Sequence[str]) -> NDArray[np.intp]:
    """Return the index in `target_names` of each of `source_names`, or -1."""
    indices = {normalise_name(name): index for index, name in enumerate(target_names)}
    return np.array([indices.get(normalise_name(name), -1) for name in source_names], np.intp)
