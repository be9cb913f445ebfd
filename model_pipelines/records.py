"""Prepared training images with their targets, and the archive that holds them between stages."""

import json
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

NO_FOLD = -1


@dataclass(frozen=True, eq=False)
class Record:
    """One image as the network sees it."""

    name: str
    source: str
    image: NDArray[np.uint8]
    """(height, width) for grey, (height, width, 3) for RGB."""
    targets: NDArray[np.float32]
    """A row for each box: x1, y1, x2, y2 in pixels of `image`, class index, and a role of `networks.targets`."""
    fold: int = NO_FOLD
    """The cross-validation fold that holds this image out."""
    is_upright: bool = False
    """Objects are axis-aligned, so their boxes stay tight under rotation."""


def write_records(path: Path, records: Iterable[tuple[Record, int]]) -> None:
    """Write `records`, each paired with its WebP quality, to the ZIP archive `path`."""
    index = []
    with zipfile.ZipFile(path, "w") as archive:
        for number, (record, quality) in enumerate(records):
            archive.writestr(
                f"{number}.webp", cv2.imencode(".webp", record.image, [cv2.IMWRITE_WEBP_QUALITY, quality])[1].tobytes()
            )
            targets = record.targets.astype(float).round(1).tolist()
            index.append(vars(record) | {"image": record.image.ndim, "targets": targets})
        archive.writestr("index.json", json.dumps(index), zipfile.ZIP_DEFLATED)


def read_records(path: Path) -> list[Record]:
    """Return the records of the archive at `path`, decoded."""
    records = []
    with zipfile.ZipFile(path) as archive:
        for number, fields in enumerate(json.loads(archive.read("index.json"))):
            mode = cv2.IMREAD_GRAYSCALE if fields["image"] == 2 else cv2.IMREAD_COLOR
            image = cv2.imdecode(np.frombuffer(archive.read(f"{number}.webp"), np.uint8), mode)
            targets = np.array(fields["targets"], np.float32).reshape(-1, 6)
            records.append(Record(**fields | {"image": image, "targets": targets}))
    return records
