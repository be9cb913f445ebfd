"""Listing the images of a split, from directories and from text files."""

import os
from pathlib import Path, PurePosixPath

from irinspect.datasets.config import DataConfig, Split
from irinspect.datasets.labels import Problem
from irinspect.frames.discover import list_images
from irinspect.runtime.errors import FileError
from irinspect.storage.bounded_reads import read_lines
from irinspect.storage.tables import MAX_TABLE_BYTES

_PROBE_LINE_COUNT = 20


def list_split_images(config: DataConfig, split: Split) -> tuple[list[Path], list[Problem]]:
    """Return the images that `config` lists under `split`, each once, and an error for each that does not exist.

    Raises:
        FileError: An entry does not exist, or holds no images.
    """
    image_paths, problems = [], []
    for path in map(config.resolve_path, getattr(config, split)):
        entry_paths, entry_problems = (list_images(path), []) if path.is_dir() else _read_image_list(path, config)
        if not (entry_paths or entry_problems):
            raise FileError(config.file, f"{split}: there are no images in {path}.")
        image_paths += entry_paths
        problems += entry_problems
    return list(dict.fromkeys(image_paths)), problems


def _read_image_list(list_path: Path, config: DataConfig) -> tuple[list[Path], list[Problem]]:
    """Read a text file with an image path or a VOC id on each line."""
    lines = [line.strip().strip('"').replace("\\", "/") for line in read_lines(list_path, MAX_TABLE_BYTES)]
    voc_directory = list_path.parent.parent.parent / "JPEGImages"  # the list is then in ImageSets/Main
    paths_by_id = {path.stem: path for path in list_images(voc_directory)} if voc_directory.is_dir() else {}
    base, skip_count = _find_list_base([line for line in lines if line and line not in paths_by_id], list_path, config)
    image_paths, problems = [], []
    for line_number, line in enumerate(lines, 1):
        if not line or line.startswith("# "):
            continue
        image_path = paths_by_id.get(line) or _join_line(base, line, skip_count)
        if os.path.isfile(image_path):  # noqa: PTH113 (never raises)
            image_paths.append(image_path)
        else:
            problems.append(Problem(list_path, f"line {line_number}", f"the image {image_path} does not exist."))
    return image_paths, problems


def _find_list_base(lines: list[str], list_path: Path, config: DataConfig) -> tuple[Path, int]:
    """Return the directory that `lines` are relative to, and the number of leading parts to drop from each.

    ultralytics' lines are relative to the list, and Darknet's to the project above it. CVAT's start with a `data/`
    that its archive lacks, and absolute ones may be from another machine.
    """
    probe_lines = lines[:: max(len(lines) // _PROBE_LINE_COUNT, 1)]
    bases = dict.fromkeys([list_path.parent, config.resolve_path("."), *list_path.parents[1:3]])
    min_part_count = min((len(PurePosixPath(line).parts) for line in probe_lines), default=0)
    for skip_count in range(min(max(min_part_count - 1, 1), 32)):  # a directory and the file name always remain
        for base in bases:
            if any(os.path.isfile(_join_line(base, line, skip_count)) for line in probe_lines):  # noqa: PTH113
                return base, skip_count
    return list_path.parent, 0


def _join_line(base: Path, line: str, skip_count: int) -> Path:
    return Path(os.path.normpath(base.joinpath(*PurePosixPath(line).parts[skip_count:])))
