"""The output directory of the `dataset` commands, which only create new files."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import yaml

from irinspect.datasets.formats import LabelFormat, format_label_files, get_labels_name
from irinspect.datasets.labels import Sample
from irinspect.runtime.errors import FileError
from irinspect.storage.output_directory import LOCK_NAME, OutputDirectory, open_output_directory

CONFIG_NAME = "data.yaml"


def require_empty_directory(path: Path) -> None:
    """Raise `FileError` if `path` is a file, or a directory that holds anything but a lock file."""
    if path.is_file() or (path.is_dir() and any(child.name != LOCK_NAME for child in path.iterdir())):
        raise FileError(path, "already exists, and nothing in it is replaced; choose a new or empty --out.")


@contextmanager
def open_empty_directory(path: Path, input_paths: Sequence[Path] = ()) -> Iterator[OutputDirectory]:
    """Create and lock a new or empty output directory.

    Args:
        path: The directory.
        input_paths: The inputs. `path` must not be under a directory among them, where its files would become inputs.

    Raises:
        FileError: `path` is not empty, is under an input directory, or is locked by another process.
    """
    require_empty_directory(path)
    real_path = path.resolve()
    for input_directory in filter(Path.is_dir, input_paths):
        if real_path.is_relative_to(input_directory.resolve()):
            raise FileError(path, f"is inside the input directory {input_directory}; choose another --out.")
    with open_output_directory(path) as directory:
        require_empty_directory(path)  # another process may have written here before this one took the lock
        yield directory


def write_split_labels[SplitName: str](
    directory: OutputDirectory,
    label_format: LabelFormat,
    samples: Mapping[SplitName, Sequence[Sample]],
    class_names: Sequence[str],
) -> dict[SplitName, str]:
    """Write the labels of each split in `samples` under `labels/`, and return the data config's `labels` value."""
    for split, split_samples in samples.items():
        for name, text in format_label_files(f"labels/{split}", label_format, split_samples, class_names).items():
            directory.write_text(name, text)
    return {split: get_labels_name(f"labels/{split}", label_format) for split in samples}


def write_config(directory: OutputDirectory, values: Mapping[str, object], comment: str = "") -> Path:
    """Write the data config with `values`, below an optional `comment`, and return its path."""
    header = f"# {comment}\n" if comment else ""
    directory.write_text(CONFIG_NAME, header + yaml.safe_dump(values, allow_unicode=True, sort_keys=False))
    return directory.path / CONFIG_NAME
