"""Synthetic records: simulated scenes, and copies of real frames in simulated weather."""

from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from irinspect.datasets.labels import Sample
from irinspect.datasets.simulator.scene import draw_random_scene
from irinspect.datasets.simulator.varied_scene import draw_varied_scene
from irinspect.datasets.weather.scenarios import apply_weather, list_weather_conditions
from irinspect.detection.preprocess import preprocess_image
from irinspect.detection.spec import Preprocessing
from irinspect.networks.targets import IGNORED, OBJECT
from irinspect.runtime.executors import get_cpu_count
from model_pipelines.equipment.appearance import HOT_SPOT_CLASS
from model_pipelines.records import Record

PREPROCESSING = Preprocessing(window=(0.005, 0.99))
_MIN_HOT_SPOT_RISE_K = 8


def build_synthetic_records(records: Sequence[Record], simulated_count: int, weather_copies: int) -> list[Record]:
    """Return `simulated_count` simulated scenes, and `weather_copies` copies of each substation frame in `records`."""
    frames = [record for record in records if record.source == "substation"] * weather_copies
    with ProcessPoolExecutor(get_cpu_count()) as pool:
        scenes = pool.map(_simulate_record, range(simulated_count), chunksize=16)
        return [*scenes, *pool.map(_build_weather_record, frames, range(len(frames)), chunksize=16)]


def _simulate_record(seed: int) -> Record:
    """Return the simulated scene of `seed`. A third have a hot joint, and some are in bad weather."""
    cv2.setNumThreads(0)
    rng = np.random.default_rng([1, seed])
    rise_k = float(np.exp(rng.uniform(np.log(5), np.log(80)))) * (rng.random() < 0.35)
    scene = (draw_random_scene if rng.random() < 0.45 else draw_varied_scene)(int(rng.integers(2**62)), rise_k)
    targets = np.column_stack([scene.boxes, scene.classes, np.where(scene.difficult, IGNORED, OBJECT)])
    if fault := scene.fault:
        radius = 10 + 2.5 * fault.radius
        box = fault.x - radius, fault.y - radius, fault.x + radius, fault.y + radius
        targets = np.vstack([targets, [*box, HOT_SPOT_CLASS, OBJECT if rise_k >= _MIN_HOT_SPOT_RISE_K else IGNORED]])
    celsius = scene.celsius
    if rng.random() < 0.12:
        celsius, targets = _apply_random_weather(celsius, targets, rng)
    if rng.random() < 0.25:  # a camera's picture, whose span the operator has set on the equipment
        celsius = celsius.clip(min=np.quantile(celsius[::4, ::4], rng.uniform(0.1, 0.6)))
    return Record(
        f"simulated_{seed}",
        "simulated",
        preprocess_image(celsius, PREPROCESSING)[..., 0],
        targets.astype(np.float32),
        is_upright=True,
    )


def _build_weather_record(record: Record, seed: int) -> Record:
    """Return a copy of the real frame `record` in the simulated weather of `seed`, in the same fold."""
    cv2.setNumThreads(0)
    rng = np.random.default_rng([2, seed])
    # The record's contrast is already equalised, so its levels stand for temperatures and get little further CLAHE.
    celsius = record.image.astype(np.float32) * np.float32(rng.uniform(8, 25) / 255)
    celsius, targets = _apply_random_weather(celsius, record.targets, rng)
    image = preprocess_image(
        celsius, PREPROCESSING.model_copy(update={"clahe_limit": 1.5, "size": max(celsius.shape)})
    )[..., 0]
    return replace(record, source="weather", image=image, targets=targets.astype(np.float32))


def _apply_random_weather(celsius: NDArray, targets: NDArray, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    is_whole_image = (targets[:, 5] == IGNORED) & (targets[:, 2:4] - targets[:, :2] == celsius.shape[::-1]).all(1)
    boxes, regions = targets[~is_whole_image], targets[is_whole_image]
    sample = Sample(
        Path(),
        "",
        celsius.shape[1],
        celsius.shape[0],
        boxes[:, :4],
        boxes[:, 4].astype(np.intp),
        boxes[:, 5] == IGNORED,
    )
    choices = list_weather_conditions(True)
    celsius, sample = apply_weather(
        celsius, sample, choices[rng.integers(len(choices))], True, [int(rng.integers(2**31))]
    )
    return celsius, np.vstack(
        [np.column_stack([sample.boxes, sample.classes, np.where(sample.difficult, IGNORED, OBJECT)]), regions]
    )
