"""Formatting labels as VOC, YOLO or COCO."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Literal, cast, get_args

from irinspect.datasets import coco, voc, yolo
from irinspect.datasets.class_lists import CLASS_LIST_NAME as CLASS_LIST_NAME
from irinspect.datasets.class_lists import format_class_list as format_class_list
from irinspect.datasets.image_index import FLAT_SEPARATOR
from irinspect.datasets.labels import Sample
from irinspect.runtime.errors import InputError

LabelFormat = Literal["voc", "yolo", "coco"]


def parse_label_format(text: str) -> LabelFormat:
    """Return the label format that `text` names in any letter case, or raise `InputError`."""
    if text.lower() not in get_args(LabelFormat):
        raise InputError(f"the label format must be voc, yolo or coco, got {text!r}.")
    return cast(LabelFormat, text.lower())


def get_labels_name(base_name: str, label_format: LabelFormat) -> str:
    """Return the value of a data config's `labels` key: the file `base_name`.json for COCO, or else that directory."""
    return f"{base_name}.json" if label_format == "coco" else base_name


def make_unique_stems(names: Sequence[str], flatten: bool = False) -> list[str]:
    """Return each of the image `names` as a relative path with no suffix. a.jpg and a.tiff keep theirs, to differ.

    Args:
        names: POSIX paths.
        flatten: Whether `visit/a` becomes `visit__a`, for importers that skip subdirectories.
    """
    names = [name.lstrip("/").replace(":", "") for name in names]
    paths = [PurePosixPath(name.replace("/", FLAT_SEPARATOR) if flatten else name) for name in names]
    stems = [str(path.with_suffix("")) for path in paths]
    counts = Counter(map(str.casefold, stems))
    return [stem if counts[stem.casefold()] == 1 else str(path) for stem, path in zip(stems, paths, strict=True)]


def format_label_files(
    base_name: str, label_format: LabelFormat, samples: Sequence[Sample], class_names: Sequence[str]
) -> dict[str, str]:
    """Format the labels of `samples`.

    Args:
        base_name: The relative path of the label directory, or of the COCO file without its suffix.
        label_format: The format.
        samples: The labelled images. Each label file is named after the sample's `name`.
        class_names: The name of each class index.

    Returns:
        The text of each file, by its relative path.
    """
    if label_format == "coco":
        return {get_labels_name(base_name, label_format): coco.format_annotations(samples, class_names)}
    texts = {f"{base_name}/{CLASS_LIST_NAME}": format_class_list(class_names)} if label_format == "yolo" else {}
    for sample, stem in zip(samples, make_unique_stems([sample.name for sample in samples]), strict=True):
        files = voc.format_files(sample, class_names) if label_format == "voc" else yolo.format_files(sample)
        texts |= {f"{base_name}/{stem}{suffix}": text for suffix, text in files.items()}
    return texts
