"""Loading the images and labels of a data config, with a message for every problem."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

import numpy as np

from irinspect.datasets.config import SPLITS, DataConfig, Split
from irinspect.datasets.groups import find_groups
from irinspect.datasets.image_lists import list_split_images
from irinspect.datasets.labels import Problem, Sample
from irinspect.datasets.pairing import pair_labels
from irinspect.datasets.validation import validate_annotation
from irinspect.frames.read import read_as_stored
from irinspect.runtime.errors import FileError, InputError
from irinspect.runtime.executors import map_with_prefetch
from irinspect.runtime.settings import normalise_name

_MAX_LISTED_ERRORS = 10


@dataclass
class Dataset:
    """A loaded data set.

    Attributes:
        config: Its data config.
        samples: The labelled images of each split. An empty label file gives a sample with no boxes.
        unlabelled: The images of each split that have no label file.
        problems: The errors and notes about labels and images.
        leaks: The errors and notes about images and groups that are in more than one split.
        groups: The group of each image that has one.
        digests: The SHA-256 of each labelled image's pixels.
        input_paths: The configs, lists, tables, images and label files that were read, and the directories searched.
    """

    config: DataConfig
    samples: dict[Split, list[Sample]] = field(default_factory=dict)
    unlabelled: dict[Split, list[Path]] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    leaks: list[Problem] = field(default_factory=list)
    groups: dict[Path, str] = field(default_factory=dict)
    digests: dict[Path, bytes] = field(default_factory=dict)
    input_paths: list[Path] = field(default_factory=list)

    @property
    def names(self) -> tuple[str, ...]:
        """The name of each class index."""
        return self.config.names

    def count_boxes(self, split: Split) -> dict[str, tuple[int, int]]:
        """Return the number of ordinary and of difficult boxes in `split`, by class name."""
        counts = [[0, 0] for _ in self.names]
        for sample in self.samples[split]:
            for class_id, difficult in zip(sample.classes.tolist(), sample.difficult.tolist(), strict=True):
                counts[class_id][difficult] += 1
        return {name: (ordinary, difficult) for name, (ordinary, difficult) in zip(self.names, counts, strict=True)}

    def require_valid(self) -> None:
        """Raise `FileError` if `problems` or `leaks` holds an error."""
        if errors := [problem for problem in self.problems + self.leaks if problem.fatal]:
            details = "".join(f"\n  {problem}" for problem in errors[:_MAX_LISTED_ERRORS])
            cause = f"has {len(errors)} errors; `irinspect dataset check` lists them all."
            raise FileError(self.config.file, cause + details)

    def require_samples(self, split: Split) -> list[Sample]:
        """Return the samples of `split`; raise `FileError` if there are none, or if the data set has errors."""
        self.require_valid()
        if not self.samples.get(split):
            raise FileError(self.config.file, f"has no labelled images in `{split}`.")
        return self.samples[split]


def load_dataset(data: str | PathLike[str] | DataConfig, splits: Sequence[Split] = SPLITS) -> Dataset:
    """Read and validate the images and labels of a data config.

    Args:
        data: The data config, or its path.
        splits: The splits to load. Those that the config lacks are skipped.

    Returns:
        The data set. Invalid labels and unreadable images are in its `problems`, and raise nothing.

    Raises:
        InputError: The config, or a file that all images depend on, is invalid.
    """
    config = data if isinstance(data, DataConfig) else DataConfig.read(Path(data))
    if unknown_splits := set(splits) - set(SPLITS):
        raise InputError(f"the split must be train, val or test, got {unknown_splits.pop()!r}.")
    splits = [split for split in splits if config.has_split(split)]
    dataset = Dataset(config, {split: [] for split in splits}, {split: [] for split in splits})
    dataset.input_paths.append(config.file)
    if config.sources:
        for source, repeats in zip(config.read_source_configs(), config.sources.values(), strict=True):
            _add_source(dataset, load_dataset(source, splits), repeats)
    else:
        _load_samples(dataset)
    dataset.leaks = _find_leaks(dataset)
    return dataset


def _add_source(dataset: Dataset, source: Dataset, repeats: int) -> None:
    """Add the samples of `source` to `dataset`, with their classes renumbered."""
    names, source_names = (list(map(normalise_name, names)) for names in (dataset.names, source.names))
    class_ids = np.array([names.index(name) if name in names else -1 for name in source_names])
    unlabelled_ids = tuple(class_id for class_id, name in enumerate(names) if name not in source_names)
    for split, samples in source.samples.items():
        dataset.unlabelled[split] += source.unlabelled[split]
        for sample in samples:
            selected_mask = class_ids[sample.classes] >= 0
            dataset.samples[split].append(
                replace(
                    sample,
                    boxes=sample.boxes[selected_mask],
                    classes=class_ids[sample.classes[selected_mask]],
                    difficult=sample.difficult[selected_mask],
                    group=sample.group and f"{source.config.file.stem}/{sample.group}",
                    unlabelled=unlabelled_ids,
                    repeats=repeats,
                )
            )
    dataset.problems += source.problems
    dataset.digests |= source.digests
    dataset.input_paths += source.input_paths


def _list_images(dataset: Dataset) -> list[tuple[Split, Path]]:
    """Return the images that the requested splits come from, each with the split that lists it."""
    config = dataset.config
    splits_val_from_train = config.splits_val_from_train and "val" in dataset.samples
    images: list[tuple[Split, Path]] = []
    for split in SPLITS:
        if split in dataset.samples or (split == "train" and splits_val_from_train):
            image_paths, problems = list_split_images(config, split)
            images += [(split, image_path) for image_path in image_paths]
            dataset.problems += problems
            dataset.input_paths += [*map(config.resolve_path, getattr(config, split)), *image_paths]
    return images


def _load_samples(dataset: Dataset) -> None:
    config, images = dataset.config, _list_images(dataset)
    pairing = pair_labels(config, images)
    dataset.problems += pairing.problems
    if all(split in dataset.samples or not config.has_split(split) for split in SPLITS):
        dataset.problems += pairing.unmatched
    dataset.input_paths += [*pairing.source_paths, *dict.fromkeys(entry.file for entry in pairing.labels.values())]
    if any(split == "train" for split, _ in images):
        dataset.groups = find_groups(config, (image_path for _, image_path in images))
        dataset.input_paths += [config.resolve_path(config.groups.table)] if config.groups else []
    root = Path(os.path.commonpath([image_path.parent for _, image_path in images] or [Path()]))
    class_ids = config.get_class_ids()

    def load_sample(path: Path) -> tuple[Sample | None, bytes, list[Problem]]:
        entry = pairing.labels[path]
        label_names = pairing.label_names.get(entry.file.parent, config.names)
        try:
            frame = read_as_stored(path)
            boxes, classes, difficult, problems = validate_annotation(
                entry.read_annotation(), frame, label_names, class_ids
            )
        except FileError as error:
            return None, b"", [Problem(Path(error.path), "", error.cause)]
        name = path.relative_to(root).as_posix()
        sample = Sample(path, name, frame.width, frame.height, boxes, classes, difficult, dataset.groups.get(path))
        return sample, hashlib.sha256(frame.pixels.data).digest(), problems

    labelled_images: list[tuple[Split, Path]] = []
    for split, image_path in images:
        if split == "train" and config.is_val_group(dataset.groups.get(image_path, image_path.stem)):
            split = "val"
        if split in dataset.samples and image_path in pairing.labels:
            labelled_images.append((split, image_path))
        elif split in dataset.samples:
            dataset.unlabelled[split].append(image_path)
    results = map_with_prefetch(load_sample, [image_path for _, image_path in labelled_images])
    for (split, image_path), (sample, digest, problems) in zip(labelled_images, results, strict=True):
        dataset.problems += problems
        if sample:
            dataset.samples[split].append(sample)
            dataset.digests[image_path] = digest
    labelled_splits = {split for split, _ in labelled_images}
    for split, image_paths in dataset.unlabelled.items():
        if image_paths and split not in labelled_splits:
            dataset.problems.append(Problem(config.file, split, "no image has a label file; set `labels`."))


def _find_leaks(dataset: Dataset) -> list[Problem]:
    """Return a problem for each image whose pixels are in an earlier split, and for each group in several splits."""
    problems = []
    first_by_digest: dict[bytes, tuple[Split, Path]] = {}
    splits_by_group: dict[str, dict[Split, None]] = defaultdict(dict)
    for split, samples in dataset.samples.items():
        for sample in samples:
            first_split, first_path = first_by_digest.setdefault(dataset.digests[sample.path], (split, sample.path))
            if first_split != split:
                cause = f"is in {split}, and the same image is in {first_split} as {first_path}; keep it in one split."
                problems.append(Problem(sample.path, "", cause, fatal=first_split == "train"))
            if sample.group:
                splits_by_group[sample.group][split] = None
    return problems + [
        Problem(dataset.config.file, "", f"group {group} is in {' and '.join(splits)}, which inflates scores.", False)
        for group, splits in splits_by_group.items()
        if len(splits) > 1
    ]
