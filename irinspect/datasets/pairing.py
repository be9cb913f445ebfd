"""Finding the labels of each image."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from irinspect.datasets import coco, voc, yolo
from irinspect.datasets.class_lists import CLASS_LIST_NAME, resolve_label_names
from irinspect.datasets.config import DataConfig, Split
from irinspect.datasets.image_index import ImageIndex, MatchScore
from irinspect.datasets.labels import Annotation, Problem
from irinspect.frames.discover import discover_files

_NON_LABEL_NAMES = (CLASS_LIST_NAME, "labels.txt", "readme.txt", "predefined_classes.txt")
_LABEL_DIRECTORY_NAMES = {"images": "labels", "JPEGImages": "Annotations"}


@dataclass(frozen=True, eq=False)
class LabelEntry:
    """The unread labels of one image.

    Attributes:
        file: The label file.
        location: The image's entry in a COCO file; otherwise empty.
        read_annotation: Returns the labels.
        source_path: The COCO file, or the directory that was searched to find `file`.
    """

    file: Path
    location: str
    read_annotation: Callable[[], Annotation]
    source_path: Path


@dataclass
class Pairing:
    """The result of `pair_labels`.

    Attributes:
        labels: The labels of each image that has any.
        label_names: The class name of each index, for each directory of YOLO files in `labels`.
        source_paths: The label directories and COCO files.
        problems: The errors and notes.
        unmatched: A note for each label that belongs to none of the images.
    """

    labels: dict[Path, LabelEntry]
    label_names: dict[Path, Sequence[str]]
    source_paths: list[Path]
    problems: list[Problem]
    unmatched: list[Problem]


class _LabelSource:
    """A directory of VOC or YOLO files, or a COCO file."""

    def __init__(self, path: Path, image_paths: Collection[Path]) -> None:
        self.index: ImageIndex[LabelEntry] = ImageIndex(image_paths)
        self.entries: list[LabelEntry] = []
        self.problems: list[Problem] = []
        if path.is_file():
            images, self.problems = coco.read_annotations(path)
            for name, annotation in images:
                self.entries.append(LabelEntry(path, f"image {name}", partial(lambda value: value, annotation), path))
                self.index.add(name, self.entries[-1])
            return
        readers = {voc.SUFFIX: voc.read_annotation, yolo.SUFFIX: yolo.read_annotation}
        for file in discover_files([path]):
            suffix = file.path.suffix.lower()
            if suffix in readers and not file.ignored and file.path.name.lower() not in _NON_LABEL_NAMES:
                self.entries.append(LabelEntry(file.path, "", partial(readers[suffix], file.path), path))
                self.index.add(file.name[: -len(suffix)], self.entries[-1], is_stem=True)


def pair_labels(config: DataConfig, images: Sequence[tuple[Split, Path]]) -> Pairing:
    """Give each label to the image whose path matches its name best.

    Args:
        config: The data config.
        images: Each image, with the split that lists it.

    Raises:
        FileError: A COCO file or a `classes.txt` is invalid.
    """
    find_source_path = cache(partial(_find_source_path, config))
    images_by_source = defaultdict(list)
    for split, image_path in images:
        images_by_source[find_source_path(split, image_path.parent)].append(image_path)
    sources = {path: _LabelSource(path, image_paths) for path, image_paths in images_by_source.items()}
    problems = [problem for source in sources.values() for problem in source.problems]
    scores: dict[LabelEntry, dict[Path, MatchScore]] = defaultdict(dict)
    for source_path, image_paths in images_by_source.items():
        for image_path in image_paths:
            entries, score = sources[source_path].index.find(image_path)
            if len(entries) > 1:
                both = " and ".join(f"{entry.file.name} {entry.location}".strip() for entry in entries[:2])
                problems.append(Problem(image_path, "", f"has two sets of labels, {both}; keep one."))
            if entries:
                scores[entries[0]][image_path] = score

    labels: dict[Path, LabelEntry] = {}
    label_names: dict[Path, Sequence[str]] = {}
    for entry, image_scores in scores.items():
        max_score = max(image_scores.values())
        best_paths = [image_path for image_path, score in image_scores.items() if score == max_score]
        if len({image_path.parent for image_path in best_paths}) > 1:
            remedy = "give the labels the same subdirectories as the images"
            cause = f"could belong to {best_paths[0]} or {best_paths[-1]}; {remedy}."
            problems.append(Problem(entry.file, entry.location, cause))
        labels |= dict.fromkeys(best_paths, entry)
        if entry.file.suffix.lower() == yolo.SUFFIX and (directory := entry.file.parent) not in label_names:
            label_names[directory], notes = resolve_label_names(config, directory, entry.source_path)
            problems += notes
    all_labels = {(entry.file, entry.location) for source in sources.values() for entry in source.entries}
    unmatched = [
        Problem(file, location, "belongs to no image of any split.", fatal=False)
        for file, location in sorted(all_labels - {(entry.file, entry.location) for entry in scores})
    ]
    return Pairing(labels, label_names, list(sources), list(dict.fromkeys(problems)), unmatched)


def _find_source_path(config: DataConfig, split: Split, image_directory: Path) -> Path:
    """Return the config's `labels`; or else the directory of ultralytics' or VOC's layout, or `image_directory`."""
    if configured_path := config.labels.get(split) if isinstance(config.labels, dict) else config.labels:
        return config.resolve_path(configured_path)
    parts = image_directory.parts
    for index in reversed(range(len(parts))):
        name = _LABEL_DIRECTORY_NAMES.get(parts[index])
        if name and (directory := Path(*parts[:index], name, *parts[index + 1 :])).is_dir():
            return directory
    return image_directory
