"""Writing a data set's labels, image lists and config to a new directory. The images are not copied."""

import os
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

from irinspect.datasets.config import DataConfig, Split
from irinspect.datasets.dataset import Dataset, load_dataset
from irinspect.datasets.formats import LabelFormat, parse_label_format
from irinspect.datasets.labels import Sample
from irinspect.datasets.output import open_empty_directory, require_empty_directory, write_config, write_split_labels
from irinspect.runtime.errors import FileError

_GROUP_TABLE_NAME = "groups.csv"


def convert(data: str | PathLike[str], to: str, out: str | PathLike[str]) -> Path:
    """Write a data set's labels in another format.

    Args:
        data: The data config.
        to: The label format: `voc`, `yolo` or `coco`.
        out: A new or empty directory, outside the data set's image and label directories.

    Returns:
        The path of the new data config, which refers to the original images.

    Raises:
        InputError: The data set has errors, or `out` cannot be used.
    """
    label_format = parse_label_format(to)
    require_empty_directory(Path(out))
    dataset = load_dataset(read_single_source_config(data))
    dataset.require_valid()
    return write_dataset(Path(out), dataset, label_format, dataset.samples, dataset.unlabelled)


def read_single_source_config(path: str | PathLike[str]) -> DataConfig:
    """Read the data config at `path`, and raise `FileError` if it has `sources`.

    No label format can state that a class is unlabelled in some images, so sources are never written as one data set.
    """
    if (config := DataConfig.read(Path(path))).sources:
        raise FileError(path, "joins several sources; run this command on the config of each source.")
    return config


def write_dataset(
    output_path: Path,
    dataset: Dataset,
    label_format: LabelFormat,
    samples: Mapping[Split, Sequence[Sample]],
    unlabelled: Mapping[Split, Sequence[Path]],
) -> Path:
    """Write labels, image lists, a group table and a data config, and return the config's path.

    Args:
        output_path: A new or empty directory.
        dataset: The source of the class names and groups.
        label_format: The format of the labels.
        samples: The labelled images of each split.
        unlabelled: The other images of each split.
    """
    samples = {split: split_samples for split, split_samples in samples.items() if split_samples}
    config: dict[str, object] = {split: f"{split}.txt" for split in samples}
    with open_empty_directory(output_path, dataset.input_paths) as directory:
        for split, split_samples in samples.items():
            image_paths = sorted([*(sample.path for sample in split_samples), *unlabelled[split]])
            lines = (f"{format_relative_path(image_path, output_path)}\n" for image_path in image_paths)
            directory.write_text(f"{split}.txt", "".join(lines))
        config["labels"] = write_split_labels(directory, label_format, samples, dataset.names)
        config["names"] = list(dataset.names)
        if dataset.groups:
            rows = ((image_path.as_posix(), group) for image_path, group in dataset.groups.items())
            directory.write_table(_GROUP_TABLE_NAME, ("image", "group"), rows)
            config["groups"] = {"table": _GROUP_TABLE_NAME}
        return write_config(directory, config)


def format_relative_path(path: Path, directory: Path) -> str:
    """Return `path` relative to `directory`, so that both can be moved together; absolute if on another drive."""
    return Path(os.path.relpath(path, directory) if path.anchor == directory.absolute().anchor else path).as_posix()
