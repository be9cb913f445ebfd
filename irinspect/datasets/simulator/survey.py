"""`irinspect dataset simulate`."""

import io
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import cv2
import numpy as np

from irinspect.datasets.formats import parse_label_format
from irinspect.datasets.labels import Sample
from irinspect.datasets.output import open_empty_directory, write_config, write_split_labels
from irinspect.datasets.simulator.scene import (
    DEFAULT_SIZE,
    Fault,
    Scene,
    draw_empty_scene,
    draw_random_scene,
    write_scene,
)
from irinspect.datasets.simulator.solids import CLASS_NAMES
from irinspect.frames.discover import list_images
from irinspect.frames.read import read_as_stored
from irinspect.runtime.errors import FileError, InputError
from irinspect.runtime.executors import map_with_prefetch
from irinspect.runtime.progress import track_progress

MIN_SIDE_PX, MAX_SIDE_PX = 64, 2048
_FAULT_PROBABILITY, _FAULT_RANGE_K = 0.3, (3, 80)
_BACKDROP_PROBABILITY, _EMPTY_PROBABILITY = 0.1, 0.07


def simulate(
    out: str | PathLike[str],
    count: int = 200,
    *,
    val: float = 0.1,
    seed: int = 0,
    size: tuple[int, int] = DEFAULT_SIZE,
    backdrops: Sequence[str | PathLike[str]] = (),
    to: str = "voc",
) -> Path:
    """Write synthetic thermograms, their labels, and `faults.csv`.

    Args:
        out: A new or empty directory, outside `backdrops`.
        count: The number of frames.
        val: The fraction of them in `val`.
        seed: The random seed. Equal arguments give identical files.
        size: The width and height of a frame.
        backdrops: Directories of images that show no power equipment. Some become the background of a scene, and
            some a frame with no boxes.
        to: The label format: `voc`, `yolo` or `coco`.

    Returns:
        The path of the data config.

    Raises:
        InputError: An argument is out of range, or `out` cannot be used.
    """
    label_format, backdrop_directories = parse_label_format(to), [Path(path) for path in backdrops]
    _validate_arguments(count, val, seed, size)
    backdrop_paths = []
    for backdrop_directory in backdrop_directories:
        if not (image_paths := list_images(backdrop_directory)):
            raise FileError(backdrop_directory, "holds no images.")
        backdrop_paths += image_paths
    splits = ["train" if index < count - int(count * val) else "val" for index in range(count)]
    scenes = map_with_prefetch(
        lambda index: _draw_survey_scene(np.random.default_rng([seed, index]), size, backdrop_paths), range(count)
    )
    samples: dict[str, list[Sample]] = {split: [] for split in splits}
    fault_rows = []
    with open_empty_directory(Path(out), backdrop_directories) as directory:
        with track_progress("Simulating", count) as advance:
            for index, (split, scene) in enumerate(zip(splits, scenes, strict=True)):
                name, stream = f"synthetic_{seed}_{index:06}.tiff", io.BytesIO()
                write_scene(stream, scene)
                directory.write_bytes(f"images/{split}/{name}", stream.getvalue())
                samples[split].append(Sample(Path(name), name, *size, scene.boxes, scene.classes, scene.difficult))
                if scene.fault:
                    fault_rows.append((f"{split}/{name}", *np.round(scene.fault, 2).tolist()))
                advance(1)
        directory.write_table("faults.csv", ("file", *Fault._fields), fault_rows)
        config: dict[str, object] = {split: f"images/{split}" for split in samples}
        config["labels"] = write_split_labels(directory, label_format, samples, CLASS_NAMES)
        return write_config(directory, config | {"names": list(CLASS_NAMES)}, "Synthetic thermograms.")


def _validate_arguments(count: int, val: float, seed: int, size: tuple[int, int]) -> None:
    if count < 1:
        raise InputError(f"--count must be 1 or more, got {count}.")
    if seed < 0:
        raise InputError(f"--seed must be 0 or more, got {seed}.")
    if not 0 <= val < 1:
        raise InputError(f"--val must be at least 0 and below 1, got {val:g}.")
    if not all(MIN_SIDE_PX <= side <= MAX_SIDE_PX for side in size):
        raise InputError(f"--width and --height must be from {MIN_SIDE_PX} to {MAX_SIDE_PX}, got {size[0]}x{size[1]}.")


def _draw_survey_scene(rng: np.random.Generator, size: tuple[int, int], backdrop_paths: list[Path]) -> Scene:
    seed, backdrop, type_sample = int(rng.integers(2**62)), None, rng.random()
    fault_k = round(float(np.exp(rng.uniform(*np.log(_FAULT_RANGE_K)))), 1) * (rng.random() < _FAULT_PROBABILITY)
    if backdrop_paths and type_sample < _BACKDROP_PROBABILITY + _EMPTY_PROBABILITY:
        pixels = read_as_stored(backdrop_paths[rng.integers(len(backdrop_paths))]).pixels.astype(np.float32)
        grey = np.atleast_3d(np.nan_to_num(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA))).mean(axis=2)
        backdrop = (grey - grey.min()) / max(np.ptp(grey), 1e-6)
        backdrop = 1 - backdrop if rng.random() < 0.5 else backdrop  # the sky is bright in a photo, but cold
        if type_sample < _EMPTY_PROBABILITY:
            return draw_empty_scene(seed, backdrop)
    return draw_random_scene(seed, fault_k, size, backdrop)
