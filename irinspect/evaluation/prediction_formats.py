"""Parsers of predictions files: COCO JSON, and tables with the columns of detections.csv."""

import json
import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from irinspect.datasets.coco import MAX_COCO_BYTES
from irinspect.datasets.labels import parse_number
from irinspect.runtime.errors import FileError
from irinspect.runtime.settings import normalise_name
from irinspect.storage.bounded_reads import read_bounded_bytes
from irinspect.storage.tables import read_columns

log = logging.getLogger("irinspect")
_TABLE_COLUMNS = ("file", "label", "score", "x1", "y1", "x2", "y2")
_MAX_COORDINATE_PX = 1_000_000
_COCO_REMEDY = "save the list as the `annotations` of a COCO file that has `images` and `categories`."
type _JsonObject = dict[str, Any]


class Prediction(NamedTuple):
    """One box, with the file's own names for its image and class."""

    image_name: str
    label: str
    score: float
    box: tuple[float, ...]


class ParsedPredictions(NamedTuple):
    """The content of a predictions file."""

    predictions: list[Prediction]
    labels: list[str] | None
    """The model's classes, if the file lists them."""
    image_sizes: dict[str, tuple[float, float]]
    """The width and height of the images for which the file states them."""


def parse_table(path: Path) -> ParsedPredictions:
    """Read the CSV or xlsx file `path`, or raise `FileError` with the first invalid line."""
    predictions = []
    for line_number, (image_name, label, score, *corners) in read_columns(path, _TABLE_COLUMNS):
        try:
            if not (image_name and label):
                raise ValueError(f"the {'label' if image_name else 'file'} is missing")
            # irinspect writes an apostrophe before text that a spreadsheet would run as a formula.
            names = (text[1:] if text[:2] in ("'=", "'+", "'-", "'@") else text for text in (image_name, label))
            predictions.append(_build_prediction(next(names), next(names), score, map(parse_number, corners)))
        except ValueError as error:
            raise FileError(path, f"line {line_number}: {error}.") from None
    return ParsedPredictions(predictions, None, {})


def parse_coco(
    path: Path, image_paths: Sequence[Path], class_names: Sequence[str], labels_path: Path | None
) -> ParsedPredictions:
    """Read a COCO results list, or a COCO file whose annotations have scores.

    Args:
        path: The JSON file.
        image_paths: The images of the scored split, for an `image_id` that is a file stem.
        class_names: The data set's classes, for a `category_id` that is a class index.
        labels_path: The data set's COCO labels, if it has one such file. A results list refers to its IDs.

    Raises:
        FileError: The file is invalid, or its IDs are unknown or ambiguous.
    """
    location = ""
    try:
        content = json.loads(read_bounded_bytes(path, MAX_COCO_BYTES))
        content = {"annotations": content} if isinstance(content, list) else content
        entries = [dict(entry) for entry in content["annotations"]]
        needs_labels = labels_path and not {"images", "categories"} <= content.keys()
        labels = json.loads(read_bounded_bytes(labels_path, MAX_COCO_BYTES)) if labels_path and needs_labels else {}
        image_names, has_label_ids = _resolve_image_ids(path, entries, content, labels, image_paths)
        categories = _index_by_id(content.get("categories", []), "name")
        listed_labels = list(categories.values()) or None
        if not categories and not all("category_name" in entry for entry in entries):
            categories = _index_by_id(labels.get("categories", []), "name")
            if not has_label_ids:
                categories = _resolve_class_indices(path, entries, class_names, categories)
        image_sizes = {
            str(image["file_name"]): (parse_number(image["width"]), parse_number(image["height"]))
            for image in content.get("images", [])
            if image.get("width") and image.get("height")
        }
        predictions = []
        for entry_number, entry in enumerate(entries, 1):
            location = f"prediction {entry_number}: "
            predictions.append(_parse_entry(entry, image_names, categories))
    except KeyError as error:
        raise FileError(path, f"{location}{error} is missing, which COCO predictions need.") from None
    except UnicodeDecodeError:
        raise FileError(path, "is not UTF-8 text; save it as UTF-8.") from None
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise FileError(path, f"{location or 'is not valid COCO JSON: '}{error}.") from None
    return ParsedPredictions(predictions, listed_labels, image_sizes)


def _parse_entry(entry: _JsonObject, image_names: dict[str, str], categories: dict[str, str]) -> Prediction:
    if not (image_name := entry.get("file_name") or image_names.get(_format_id(entry["image_id"]))):
        raise ValueError(f"there is no image with id {entry['image_id']}")
    if not (label := entry.get("category_name") or categories.get(_format_id(entry["category_id"]))):
        raise ValueError(f"there is no category with id {entry['category_id']}")
    if not isinstance(box := entry["bbox"], list) or len(box) != 4:
        raise ValueError("bbox must be [x, y, width, height]")
    x, y, width, height = map(parse_number, box)
    return _build_prediction(str(image_name).strip(), str(label), entry["score"], (x, y, x + width, y + height))


def _build_prediction(image_name: str, label: str, score_text: object, corners: Iterable[float]) -> Prediction:
    x1, y1, x2, y2 = box = tuple(corners)
    if not 0 <= (score := parse_number(score_text)) <= 1:
        raise ValueError(f"score must be between 0 and 1, got {score:g}")
    if max(map(abs, box)) > _MAX_COORDINATE_PX:
        raise ValueError(f"a coordinate is beyond {_MAX_COORDINATE_PX} pixels")
    if x2 < x1 or y2 < y1:
        raise ValueError(f"the box from ({x1:g}, {y1:g}) to ({x2:g}, {y2:g}) has a negative width or height")
    return Prediction(image_name, label, score, box)


def _format_id(value: object) -> str:
    if value is None:
        raise ValueError("an id is null")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _index_by_id(objects: Sequence[_JsonObject], key: str) -> dict[str, str]:
    values = {_format_id(json_object["id"]): str(json_object[key]) for json_object in objects}
    if len(values) != len(objects):
        raise ValueError(f"two objects with a `{key}` have the same id")
    return values


def _resolve_image_ids(
    path: Path, entries: Sequence[_JsonObject], content: _JsonObject, labels: _JsonObject, image_paths: Sequence[Path]
) -> tuple[dict[str, str], bool]:
    """Return the image name of each `image_id`, and whether those are the IDs of the data set's COCO `labels`."""
    if "images" in content:
        return _index_by_id(content["images"], "file_name"), False
    image_ids = {_format_id(entry["image_id"]) for entry in entries if not entry.get("file_name")}
    label_names = _index_by_id(labels.get("images", []), "file_name")
    if image_ids and image_ids <= label_names.keys():
        return label_names, True
    # YOLOv5 and ultralytics write the file's stem, as a number if it has only digits.
    stems = {path.stem.lstrip("0") or "0": path.stem for path in image_paths if path.stem.isdecimal()}
    stems |= {path.stem: path.stem for path in image_paths}
    if unknown_ids := {image_id for image_id in image_ids if image_id.isdecimal() and image_id not in stems}:
        cause = f"image_id {min(unknown_ids)} is neither the stem of a scored image nor an id in the data's COCO labels"
        raise FileError(path, f"{cause}; {_COCO_REMEDY}")
    return {image_id: stems.get(image_id, image_id) for image_id in image_ids}, False


def _resolve_class_indices(
    path: Path, entries: Sequence[_JsonObject], class_names: Sequence[str], label_categories: dict[str, str]
) -> dict[str, str]:
    """Return the class of each `category_id`, if only one reading fits: an index from 0 or 1, or a label's ID."""
    category_ids = sorted({_format_id(entry["category_id"]) for entry in entries})
    numberings = [{str(index): name for index, name in enumerate(class_names, start)} for start in (0, 1)]
    readings = {
        tuple(normalise_name(numbering[category_id]) for category_id in category_ids)
        for numbering in (*numberings, label_categories)
        if numbering.keys() >= set(category_ids)
    }
    if len(readings) != 1:
        cause = "can be read in more than one way as" if readings else "do not fit"
        raise FileError(
            path,
            f"the category_id values {', '.join(category_ids[:12])} {cause} the classes {', '.join(class_names)}; "
            'write the file as {"categories": [{"id": 1, "name": "..."}, ...], "annotations": [the list]}.',
        )
    categories = dict(zip(category_ids, readings.pop(), strict=True))
    log.info("%s: category_id %s.", path.name, ", ".join(f"{key} is {name}" for key, name in categories.items()))
    return categories
