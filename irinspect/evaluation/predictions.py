"""Another program's predictions, matched to the images and classes of a data set."""

import logging
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np

from irinspect.datasets.config import Split
from irinspect.datasets.dataset import Dataset
from irinspect.datasets.image_index import ImageIndex, MatchScore
from irinspect.datasets.labels import Sample
from irinspect.detection.detections import Detections
from irinspect.evaluation.metrics import MIN_SCORE
from irinspect.evaluation.prediction_formats import Prediction, parse_coco, parse_table
from irinspect.runtime.errors import FileError
from irinspect.runtime.settings import normalise_name

log = logging.getLogger("irinspect")
_SUFFIXES = (".json", ".csv", ".tsv", ".xlsx")
_MAX_UNTRUNCATED_MIN_SCORE = 0.02
_MAX_NORMALISED_COORDINATE = 2
_ASPECT_TOLERANCE = 0.02


def is_prediction_path(path: str | PathLike[str]) -> bool:
    """Return whether `path` names a predictions file, and not a model."""
    return Path(path).suffix.lower() in _SUFFIXES and not Path(path).is_dir()


@dataclass(frozen=True, eq=False)
class PredictionFile:
    """The stored detections of one split's images."""

    path: Path
    names: tuple[str, ...]
    """The data set's classes that the model has: all of them, unless the file lists its classes."""
    detections_by_path: dict[Path, Detections]
    caveats: list[str]
    """Sentences about what can make its scores too low."""

    def get_detections(self, image_path: Path) -> Detections:
        """Return the detections of the image `image_path`; none if the file does not name it."""
        return self.detections_by_path.get(image_path) or Detections.empty(self.names)

    @classmethod
    def read(cls, path: Path, dataset: Dataset, split: Split) -> Self:
        """Read a predictions file.

        Args:
            path: COCO JSON, or a table with the columns of detections.csv.
            dataset: The data set, whose `names` and `aliases` apply to the predicted classes.
            split: The split to score. Predictions for other images are left out.

        Raises:
            FileError: The file is invalid or ambiguous, or has none of the split's images or the data set's classes.
        """
        samples = dataset.samples[split]
        image_paths = [*(sample.path for sample in samples), *dataset.unlabelled[split]]
        if path.suffix.lower() == ".json":
            label_paths = {input_path for input_path in dataset.input_paths if input_path.suffix.lower() == ".json"}
            parsed = parse_coco(path, image_paths, dataset.names, label_paths.pop() if len(label_paths) == 1 else None)
        else:
            parsed = parse_table(path)
        if not parsed.predictions:
            raise FileError(path, "has no predictions.")
        if max(max(prediction.box) for prediction in parsed.predictions) <= _MAX_NORMALISED_COORDINATE:
            raise FileError(path, "its boxes look like fractions of the image's size; they must be in pixels.")
        labels = parsed.labels or []
        names_by_label = _map_labels(path, {*labels, *(row.label for row in parsed.predictions)}, dataset)
        names = tuple(name for name in dataset.names if not labels or name in names_by_label.values())
        class_ids = {label: names.index(name) for label, name in names_by_label.items()}
        rows_by_image: dict[str, list[Prediction]] = defaultdict(list)
        for prediction in parsed.predictions:
            rows_by_image[prediction.image_name].append(prediction)
        image_names = _match_images(path, rows_by_image.keys(), image_paths)
        detections_by_path = {}
        for sample in samples:
            if image_name := image_names.get(sample.path):
                rows = [row for row in rows_by_image[image_name] if row.label in class_ids]
                rows.sort(key=lambda row: -row.score)
                scale_factors = _compute_scale_factors(path, parsed.image_sizes.get(image_name), sample)
                detections_by_path[sample.path] = Detections(
                    (np.array([row.box for row in rows]).reshape(-1, 4) * scale_factors).astype(np.float32),
                    np.array([row.score for row in rows], np.float32),
                    np.array([class_ids[row.label] for row in rows], np.intp),
                    names,
                )
        if not detections_by_path:
            cause = f"names none of the labelled `{split}` images, such as {samples[0].name}"
            raise FileError(path, f"{cause}; its first image is {parsed.predictions[0].image_name}.")
        min_score = min(prediction.score for prediction in parsed.predictions)
        return cls(path, names, detections_by_path, _list_caveats(path, detections_by_path, names, samples, min_score))


def _map_labels(path: Path, labels: Collection[str], dataset: Dataset) -> dict[str, str]:
    """Return the data set's class name for each of `labels` that has one."""
    class_ids = dataset.config.get_class_ids()
    names_by_label = {
        label: dataset.names[class_id]
        for label in labels
        if (class_id := class_ids.get(normalise_name(label))) is not None
    }
    remedy = f"map them with `aliases` in {dataset.config.file.name}."
    if not names_by_label:
        cause = f"has none of the classes {', '.join(dataset.names)}; its classes are {', '.join(sorted(labels)[:12])}"
        raise FileError(path, f"{cause}; {remedy}")
    if unknown_labels := sorted(label for label in labels if normalise_name(label) not in class_ids):
        message = "%s: the data has no class %s, so those boxes are left out; to score them, %s"
        log.warning(message, path.name, ", ".join(unknown_labels[:12]), remedy)
    return names_by_label


def _match_images(path: Path, image_names: Collection[str], image_paths: Sequence[Path]) -> dict[Path, str]:
    """Return the one of `image_names` that names each of `image_paths`, for those that have one."""
    index: ImageIndex[str] = ImageIndex(image_paths)
    for image_name in image_names:
        index.add(image_name, image_name)
    candidates_by_name: dict[str, list[tuple[MatchScore, Path]]] = defaultdict(list)
    for image_path in dict.fromkeys(image_paths):
        matched_names, score = index.find(image_path)
        if len(distinct_names := sorted(set(matched_names))) > 1:
            raise FileError(path, f"{' and '.join(distinct_names[:2])} both match {image_path}; use one name for it.")
        if distinct_names:
            candidates_by_name[distinct_names[0]].append((score, image_path))
    names_by_path = {}
    for image_name, candidates in candidates_by_name.items():
        (best_score, best_path), *others = sorted(candidates, reverse=True)
        if others and others[0][0] == best_score:
            raise FileError(path, f"{image_name} matches both {best_path} and {others[0][1]}; give more of its path.")
        names_by_path[best_path] = image_name
    if other_names := [image_name for image_name in image_names if image_name not in candidates_by_name]:
        log.info("%s: %d images, such as %s, are not in the split.", path.name, len(other_names), other_names[0])
    return names_by_path


def _compute_scale_factors(path: Path, stated_size: tuple[float, float] | None, sample: Sample) -> tuple[float, ...]:
    """Return the factors for x1, y1, x2 and y2 of boxes that were predicted on a copy of `stated_size`."""
    width, height = stated_size or (sample.width, sample.height)
    if min(width, height) <= 0 or abs(width * sample.height / (height * sample.width) - 1) > _ASPECT_TOLERANCE:
        raise FileError(
            path, f"states {width:g}x{height:g} for {sample.name}, which is {sample.width}x{sample.height}."
        )
    return (sample.width / width, sample.height / height) * 2


def _list_caveats(
    path: Path,
    detections_by_path: dict[Path, Detections],
    names: Sequence[str],
    samples: Sequence[Sample],
    min_score: float,
) -> list[str]:
    caveats = []
    if min_score > _MAX_UNTRUNCATED_MIN_SCORE:
        caveats.append(
            f"{path.name} has no score below {min_score:.2f}. AP counts scores down to {MIN_SCORE}, so its AP can be "
            f"too low. Predict with a confidence threshold of {MIN_SCORE}."
        )
    if absent_names := [sample.name for sample in samples if sample.path not in detections_by_path]:
        caveats.append(
            f"{path.name} has no prediction for {len(absent_names)} of the {len(samples)} images, such as "
            f"{absent_names[0]}. Their labelled boxes count as missed."
        )
    predicted_names = {label for detections in detections_by_path.values() for label in detections.labels}
    if absent_classes := [name for name in names if name not in predicted_names]:
        caveats.append(f"{path.name} predicts no {', '.join(absent_classes)}. Labelled boxes of those count as missed.")
    return caveats
