"""The real images that the equipment models learn from, as records. The test visits are never read."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irinspect.datasets.config import DataConfig
from irinspect.datasets.dataset import load_dataset
from irinspect.datasets.labels import Sample
from irinspect.detection.preprocess import preprocess_image
from irinspect.frames.read import read_as_stored
from irinspect.networks.targets import IGNORED, OBJECT
from model_pipelines.equipment.appearance import HOT_SPOT_CLASS
from model_pipelines.equipment.synthetic import PREPROCESSING
from model_pipelines.records import NO_FOLD, Record

FOLD_COUNT = 3
HOLDOUT_FOLD = 0
DATA_CONFIGS = Path(__file__).parents[2] / "data_configs"
_CAMERA_FOLDS = {"drone": 0, "pole": 0, "t560": 1, "string": 1, "dry": 1, "uhvdc": 2}
_HOLDOUT_CAMERAS = ("t560", "uhvdc")


def load_records(data_directory: Path) -> Iterator[tuple[Record, int]]:
    """Yield each record of the sources under `data_directory` with the WebP quality to store it at."""
    thermal_directory = data_directory / "substation-thermal/train"
    hot_spots = pd.read_csv(thermal_directory / "hot_spots.csv")
    samples = _load_samples("substation.yaml")
    folds = _assign_folds(pd.read_csv(thermal_directory / "frames.csv"), samples)
    for directory_name, source, quality in (("celsius", "substation", 90), ("palette", "palette", 70)):
        for path in sorted((thermal_directory / directory_name).iterdir()):
            spots = hot_spots.loc[hot_spots["id"] == path.stem, ["x1", "y1", "x2", "y2"]].to_numpy(float)
            image = preprocess_image(read_as_stored(path).pixels, PREPROCESSING)[..., 0]
            targets = _build_targets(samples.get(path.stem), image, spots)
            yield Record(path.stem, source, image, targets, folds[path.stem], path.stem.startswith("S")), quality
    cameras = pd.read_csv(data_directory / "other-cameras/frames.csv", index_col="id")["source"]
    for name, sample in _load_samples("other_cameras.yaml").items():
        image = preprocess_image(read_as_stored(sample.path).pixels, PREPROCESSING.model_copy(update={"size": 480}))[
            ..., 0
        ]
        yield Record(name, "other_cameras", image, _build_targets(sample, image), _CAMERA_FOLDS[cameras[name]]), 80
    for source in ("substation_photos", "line_photos"):
        for name, sample in _load_samples(f"{source}.yaml").items():
            # Inverted, so that the sky is dark as in a thermogram. CLAHE would amplify the clouds.
            image = 255 - cv2.normalize(_read_grey(sample.path), np.empty(0), 0, 255, cv2.NORM_MINMAX).astype(np.uint8)
            yield Record(name, source, image, _build_targets(sample, image), is_upright=source != "line_photos"), 50
    for pattern, step in (("construction-*/images/train/*", 9), ("hands/images/train/*", 9)):
        for index, path in enumerate(sorted((data_directory / "personnel").glob(pattern))[::step]):
            grey = _read_grey(path).astype(np.float32)
            image = preprocess_image(cv2.GaussianBlur(-grey if index % 2 else grey, (0, 0), 1), PREPROCESSING)[..., 0]
            regions = np.array([[0, 0, *image.shape[::-1], HOT_SPOT_CLASS, IGNORED]], np.float32)
            yield Record(path.stem, "no_equipment", image, regions), 45


def assign_holdout(records: Iterable[Record]) -> list[Record]:
    """Return `records` with one fold, `HOLDOUT_FOLD`: the visits that `equipment` did not train on, and two cameras."""
    names = {sample.path.stem for sample in load_dataset(DATA_CONFIGS / "substation.yaml", ("val",)).samples["val"]}
    data_directory = Path(os.environ["IRINSPECT_DATA"])
    visits = pd.read_csv(data_directory / "substation-thermal/train/frames.csv", index_col="id")["visit"]
    cameras = pd.read_csv(data_directory / "other-cameras/frames.csv", index_col="id")["source"]
    names |= {*visits.index[visits.isin(visits[list(names)])], *cameras.index[cameras.isin(_HOLDOUT_CAMERAS)]}
    return [
        replace(record, fold=HOLDOUT_FOLD if record.fold != NO_FOLD and record.name in names else NO_FOLD)
        for record in records
    ]


def _load_samples(config_name: str) -> dict[str, Sample]:
    dataset = load_dataset(DataConfig.read(DATA_CONFIGS / config_name), ("train", "val"))
    return {sample.path.stem: sample for samples in dataset.samples.values() for sample in samples}


def _read_grey(path: Path) -> NDArray:
    pixels = read_as_stored(path).pixels
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels


def _build_targets(sample: Sample | None, image: NDArray, hot_spots: NDArray | None = None) -> NDArray[np.float32]:
    """A class without labels gets an ignore region over the whole image."""
    rows, unlabelled_classes = [], list[int]()
    if sample:
        boxes = sample.boxes * image.shape[1] / sample.width
        rows += np.column_stack([boxes, sample.classes, np.where(sample.difficult, IGNORED, OBJECT)]).tolist()
    else:
        unlabelled_classes += range(HOT_SPOT_CLASS)
    if hot_spots is None:
        unlabelled_classes.append(HOT_SPOT_CLASS)
    else:
        rows += [[*box, HOT_SPOT_CLASS, OBJECT] for box in hot_spots]
    rows += [[0, 0, *image.shape[::-1], index, IGNORED] for index in unlabelled_classes]
    return np.array(rows, np.float32).reshape(-1, 6)


def _assign_folds(frames: pd.DataFrame, samples: dict[str, Sample]) -> dict[str, int]:
    """Put each day's visits in one fold, choosing greedily so that the folds hold like numbers of each class."""
    names_by_day = frames.groupby(frames["visit"].str[:8])["id"].apply(list).tolist()
    box_counts = np.zeros((len(names_by_day), HOT_SPOT_CLASS))
    for day_counts, names in zip(box_counts, names_by_day, strict=True):
        for sample in filter(None, map(samples.get, names)):
            day_counts += np.bincount(sample.classes[~sample.difficult], minlength=HOT_SPOT_CLASS)
    fractions, totals, folds = box_counts / box_counts.sum(0), np.zeros((FOLD_COUNT, HOT_SPOT_CLASS)), dict[str, int]()
    for day_index in np.argsort(-fractions.sum(1), kind="stable"):
        fold = int((totals @ (fractions[day_index] + 1e-6)).argmin())
        totals[fold] += fractions[day_index]
        folds |= dict.fromkeys(names_by_day[day_index], fold)
    return folds
