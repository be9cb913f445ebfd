"""COCO: one JSON file for all images. `iscrowd` marks a difficult box."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from irinspect.datasets.labels import (
    Annotation,
    LabelRecord,
    Problem,
    Sample,
    enclose_rotated_box,
    parse_number,
    round_coordinate,
)
from irinspect.runtime.errors import FileError
from irinspect.storage.bounded_reads import read_bounded_bytes

MAX_COCO_BYTES = 1024 * 2**20


def read_annotations(path: Path) -> tuple[list[tuple[str, Annotation]], list[Problem]]:
    """Read the COCO file at `path`.

    Returns:
        The file name and annotation of each image, and the errors of the boxes that belong to no image.

    Raises:
        FileError: The file is not COCO JSON.
    """
    try:
        content = json.loads(read_bounded_bytes(path, MAX_COCO_BYTES))
        class_names = {str(category["id"]): str(category["name"]) for category in content["categories"]}
        images = {
            str(image["id"]): (str(image["file_name"]), Annotation(path, size=_parse_size(image)))
            for image in content["images"]
        }
        entries = [dict(entry) for entry in content.get("annotations", [])]
    except KeyError as error:
        raise FileError(path, f"is not a COCO file: {error} is missing.") from None
    except UnicodeDecodeError:
        raise FileError(path, "is not UTF-8 text; save it as UTF-8.") from None
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise FileError(path, f"is not valid COCO JSON: {error}.") from None
    if len(images) != len(content["images"]):
        raise FileError(path, "gives two images the same id.")
    problems = []
    for entry_number, entry in enumerate(entries, 1):
        location = f"annotation {entry_number} (id {entry.get('id')})"
        if (image_id := str(entry.get("image_id"))) not in images:
            problems.append(Problem(path, location, f"there is no image with id {image_id}."))
            continue
        _, annotation = images[image_id]
        try:
            annotation.records.append(_parse_record(entry, class_names, location))
        except ValueError as error:
            annotation.problems.append(Problem(path, location, f"{error}."))
    return list(images.values()), problems


def _parse_size(image: dict[str, Any]) -> tuple[float, float] | None:
    size = parse_number(image.get("width") or 0), parse_number(image.get("height") or 0)
    return size if min(size) > 0 else None


def _parse_record(entry: dict[str, Any], class_names: dict[str, str], location: str) -> LabelRecord:
    if (category_id := str(entry.get("category_id"))) not in class_names:
        raise ValueError(f"there is no category with id {category_id}")
    if not isinstance(box := entry.get("bbox"), list) or len(box) != 4:
        raise ValueError("bbox must be [x, y, width, height]")
    x, y, width, height = map(parse_number, box)
    attributes = entry.get("attributes")  # CVAT stores the unrotated box, and its rotation here
    degrees = parse_number(attributes.get("rotation") or 0) if isinstance(attributes, dict) else 0
    corners = enclose_rotated_box((x, y, x + width, y + height), degrees)
    return LabelRecord(location, class_names[category_id], corners, entry.get("iscrowd") in (1, "1"))


def format_annotations(samples: Iterable[Sample], class_names: Sequence[str]) -> str:
    """Return the COCO JSON of `samples`, whose class indices refer to `class_names`."""
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for image_id, sample in enumerate(samples, 1):
        images.append({"id": image_id, "file_name": sample.name, "width": sample.width, "height": sample.height})
        for index, (x1, y1, x2, y2) in enumerate(sample.boxes):
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": int(sample.classes[index]) + 1,
                    "bbox": [round_coordinate(value) for value in (x1, y1, x2 - x1, y2 - y1)],
                    "area": round_coordinate((x2 - x1) * (y2 - y1)),
                    "iscrowd": int(sample.difficult[index]),
                }
                | ({} if sample.scores is None else {"score": round(float(sample.scores[index]), 4)})
            )
    categories = [{"id": category_id, "name": name} for category_id, name in enumerate(class_names, 1)]
    content = {"info": {}, "images": images, "annotations": annotations, "categories": categories}
    return json.dumps(content, ensure_ascii=False)
