"""Pascal VOC: one XML file for each image, with 1-based, inclusive corners."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, SubElement, indent, tostring

from defusedxml import ElementTree

from irinspect.datasets.labels import (
    MAX_LABEL_BYTES,
    Annotation,
    LabelRecord,
    Problem,
    Sample,
    enclose_rotated_box,
    parse_number,
    round_coordinate,
)
from irinspect.runtime.errors import FileError, InputError
from irinspect.storage.bounded_reads import read_bounded_bytes
from irinspect.storage.spreadsheets import decode_text

SUFFIX = ".xml"
_CORNER_TAGS = ("xmin", "ymin", "xmax", "ymax")
_BOOLEANS = dict.fromkeys(("", "0", "false", "no", "unspecified"), False) | dict.fromkeys(("1", "true", "yes"), True)


def read_annotation(path: Path) -> Annotation:
    """Read the VOC file at `path`, or raise `FileError` if it is not one. An empty file has no boxes."""
    from bs4.dammit import EncodingDetector

    data = read_bounded_bytes(path, MAX_LABEL_BYTES)
    annotation = Annotation(path)
    if not data.strip():
        return annotation
    try:  # expat itself decodes no multi-byte encoding, such as GBK
        text = decode_text(data, EncodingDetector.find_declared_encoding(data), encoding_option=None)
        root = ElementTree.fromstring(text.lstrip())
    except InputError as error:
        raise FileError(path, str(error)) from None
    except (ParseError, ValueError) as error:
        raise FileError(path, f"is not valid XML: {error}.") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    if root.tag != "annotation":
        raise FileError(path, f"is not a Pascal VOC file: it starts with <{root.tag}>, not <annotation>.")
    annotation.size = _parse_size(root)
    for object_number, element in enumerate(root.findall("object"), 1):
        try:
            annotation.records.append(_parse_record(element, f"object {object_number}"))
        except ValueError as error:
            annotation.problems.append(Problem(path, f"object {object_number}", f"{error}."))
    return annotation


def _parse_size(root: Element) -> tuple[float, float] | None:
    try:
        size = parse_number(root.findtext("size/width")), parse_number(root.findtext("size/height"))
    except ValueError:
        return None
    return size if min(size) > 0 else None


def _parse_record(element: Element, location: str) -> LabelRecord:
    x1, y1, x2, y2 = (parse_number(element.findtext(f"bndbox/{tag}")) for tag in _CORNER_TAGS)
    # The 1-based offset belongs to the smaller coordinate, whichever tag holds it.
    x1, x2 = (x1 - 1, x2) if x1 <= x2 else (x1, x2 - 1)
    y1, y2 = (y1 - 1, y2) if y1 <= y2 else (y1, y2 - 1)
    if (difficult := element.findtext("difficult", "").strip().lower()) not in _BOOLEANS:
        raise ValueError(f"difficult must be 0 or 1, got {difficult!r}")
    degrees = parse_number(element.findtext("attributes/attribute[name='rotation']/value") or 0)  # as CVAT writes it
    corners = enclose_rotated_box((x1, y1, x2, y2), degrees)
    return LabelRecord(location, element.findtext("name", "").strip(), corners, _BOOLEANS[difficult])


def format_files(sample: Sample, class_names: Sequence[str]) -> dict[str, str]:
    """Return the XML of `sample`, under its file suffix. Its class indices refer to `class_names`."""
    root = Element("annotation")
    _add_children(root, filename=sample.path.name)
    _add_children(SubElement(root, "size"), width=sample.width, height=sample.height, depth=3)
    for (x1, y1, x2, y2), class_id, difficult in zip(sample.boxes, sample.classes, sample.difficult, strict=True):
        element = SubElement(root, "object")
        _add_children(element, name=class_names[class_id], difficult=int(difficult))
        corners = map(round_coordinate, (x1 + 1, y1 + 1, x2, y2))
        _add_children(SubElement(element, "bndbox"), **dict(zip(_CORNER_TAGS, corners, strict=True)))
    indent(root)
    return {SUFFIX: tostring(root, encoding="unicode") + "\n"}


def _add_children(parent: Element, **children: object) -> None:
    for tag, value in children.items():
        SubElement(parent, tag).text = str(value)
