"""YOLO: one text file for each image, with a row of `class cx cy w h`, in fractions, for each box.

The format cannot mark a box as difficult, so those rows are in `NAME.difficult` beside `NAME.txt`.
"""

import re
from pathlib import Path

from irinspect.datasets.labels import MAX_LABEL_BYTES, Annotation, LabelRecord, Problem, Sample, parse_number
from irinspect.storage.bounded_reads import read_lines

SUFFIX = ".txt"
_DIFFICULT_SUFFIX = ".difficult"
_MAX_FRACTION = 1.5


def read_annotation(path: Path) -> Annotation:
    """Read the YOLO file at `path` and its difficult boxes, or raise `FileError` if it is not text."""
    annotation = Annotation(path, is_normalised=True)
    for file, difficult in ((path, False), (path.with_suffix(_DIFFICULT_SUFFIX), True)):
        if difficult and not file.exists():
            continue
        for line_number, line in enumerate(read_lines(file, MAX_LABEL_BYTES), 1):
            location = f"{'difficult ' if difficult else ''}row {line_number}"
            if cells := _split_line(line):
                try:
                    annotation.records.append(_parse_record(list(map(parse_number, cells)), location, difficult))
                except ValueError as error:
                    annotation.problems.append(Problem(path, location, f"{error}."))
    return annotation


def _split_line(line: str) -> list[str]:
    """Split `line` into values. A comma is decimal, unless a space follows it or the line has no other delimiter."""
    line = line.partition("#")[0].strip()
    cells = re.split(r",?[\s;]+", line) if re.search(r"[\s;]", line) else line.split(",")
    return [unquoted for cell in cells if (unquoted := cell.strip("\"'"))]


def _parse_record(values: list[float], location: str, difficult: bool) -> LabelRecord:
    class_id, *coordinates = values
    if not class_id.is_integer():
        raise ValueError(f"the class must be an integer, got {class_id:g}")
    if len(coordinates) >= 6 and len(coordinates) % 2 == 0:  # a polygon, which ultralytics also reduces to its box
        xs, ys = coordinates[::2], coordinates[1::2]
        corners = (min(xs), min(ys), max(xs), max(ys))
    elif len(coordinates) == 4:
        x, y, width, height = coordinates
        corners = (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
    else:
        raise ValueError(f"has {len(values)} values, not the 5 of `class cx cy w h`")
    if max(coordinates) > _MAX_FRACTION:
        raise ValueError(f"{max(coordinates):g} looks like pixels; YOLO labels are fractions of the image's size")
    return LabelRecord(location, int(class_id), corners, difficult)


def format_files(sample: Sample) -> dict[str, str]:
    """Return the text of each label file of `sample`, by its suffix."""
    fractions, texts = sample.boxes / ((sample.width, sample.height) * 2), {SUFFIX: ""}
    for class_id, (x1, y1, x2, y2), difficult in zip(sample.classes, fractions, sample.difficult, strict=True):
        suffix = _DIFFICULT_SUFFIX if difficult else SUFFIX
        row = f"{class_id} {(x1 + x2) / 2:.8f} {(y1 + y2) / 2:.8f} {x2 - x1:.8f} {y2 - y1:.8f}\n"
        texts[suffix] = texts.get(suffix, "") + row
    return texts
