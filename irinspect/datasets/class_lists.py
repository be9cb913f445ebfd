"""The `classes.txt` of YOLO labels, which names their class indices. Label Studio sorts it alphabetically."""

from collections.abc import Sequence
from pathlib import Path

from irinspect.datasets.config import DataConfig
from irinspect.datasets.labels import MAX_LABEL_BYTES, Problem
from irinspect.runtime.errors import FileError
from irinspect.runtime.settings import normalise_name
from irinspect.storage.bounded_reads import read_lines

CLASS_LIST_NAME = "classes.txt"


def format_class_list(class_names: Sequence[str]) -> str:
    """Return the text of a `classes.txt` that lists `class_names`."""
    return "".join(f"{name}\n" for name in class_names)


def resolve_label_names(config: DataConfig, directory: Path, source_path: Path) -> tuple[Sequence[str], list[Problem]]:
    """Return the class name of each index in the YOLO files of `directory`, and any notes.

    That is the config's `label_names`; or else the nearest `classes.txt`, if it has a class of the config at another
    index; or else the config's `names`.

    Args:
        config: The data config.
        directory: The directory of the label files.
        source_path: The label directory that was searched to find `directory`.

    Raises:
        FileError: A `classes.txt` cannot be read, or two of them disagree.
    """
    if config.label_names or not (paths := _find_class_lists(directory, source_path)):
        return config.label_names or config.names, []
    names, *other_lists = (
        [line.strip() for line in read_lines(path, MAX_LABEL_BYTES) if line.strip()] for path in paths
    )
    class_ids = config.get_class_ids()
    for other_path, other_names in zip(paths[1:], other_lists, strict=True):
        other_indices = {normalise_name(name): index for index, name in enumerate(other_names)}
        if any(other_indices.get(normalise_name(name), index) != index for index, name in enumerate(names)):
            remedy = "delete the one that does not belong to the labels, or set `label_names`"
            raise FileError(paths[0], f"lists the classes in another order than {other_path}; {remedy}.")
    if any(class_ids.get(normalise_name(name), index) != index for index, name in enumerate(names)):
        return names, []
    # As in ultralytics, `names` may rename the classes by position.
    return config.names, [
        Problem(paths[0], "", f"class {index} is {name!r} here, and was read as {config_name!r}.", fatal=False)
        for index, (name, config_name) in enumerate(zip(names, config.names, strict=False))
        if normalise_name(name) not in class_ids
    ]


def _find_class_lists(directory: Path, source_path: Path) -> list[Path]:
    """Return the class lists from `directory` up to the one that holds its `labels` directory, nearest first."""
    directories = [directory, *directory.parents]
    depth = directories.index(source_path)
    depth = next((index + 1 for index in range(depth, len(directories)) if directories[index].name == "labels"), depth)
    return [path for parent in directories[: depth + 1] if (path := parent / CLASS_LIST_NAME).is_file()]
