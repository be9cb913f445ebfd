"""The time to refuse a file over each stated limit, in a process that may grow by at most 256 MB. Linux only."""

import io
import json
import resource
import struct
import tempfile
import time
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
import tifffile
from PIL import Image

from benchmarks.harness import publish_table
from irinspect import InputError, read_frame
from irinspect.datasets import coco, voc, yolo
from irinspect.datasets.config import DataConfig

_MAX_GROWTH_BYTES = 256 * 2**20


class Case(NamedTuple):
    """A file that `read_file` must refuse: `content`, padded with zeros to `file_size`."""

    read_file: Callable[[Path], object]
    content: bytes
    file_size: int = 0


def encode_oversized_image(image_format: str) -> bytes:
    """Return a small JPEG or PNG whose header declares 30,000 x 30,000 pixels."""
    Image.new("L", (8, 8)).save(buffer := io.BytesIO(), image_format)
    content = bytearray(buffer.getvalue())
    if image_format == "JPEG":
        struct.pack_into(">HH", content, content.index(b"\xff\xc0") + 5, 30_000, 30_000)
    else:
        struct.pack_into(">II", content, 16, 30_000, 30_000)
        struct.pack_into(">I", content, 29, zlib.crc32(content[12:29]))
    return bytes(content)


def build_cases() -> dict[str, Case]:
    """Return each case by its description."""
    tifffile.imwrite(grid := io.BytesIO(), np.zeros((9000, 9000), np.float32), compression="zlib")
    with zipfile.ZipFile(workbook := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", bytes(600 * 2**20))
    aliases = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(12))
    entities = "<!ENTITY a0 'x'>" + "".join(f"<!ENTITY a{i + 1} '" + f"&a{i};" * 9 + "'>" for i in range(12))
    entity_xml = f"<!DOCTYPE a [{entities}]><annotation>&a12;</annotation>"
    long_list = json.dumps([0] * 120_000, separators=(",", ":"))
    return {
        "a JPEG of 900 megapixels": Case(read_frame, encode_oversized_image("JPEG")),
        "a PNG of 900 megapixels": Case(read_frame, encode_oversized_image("PNG")),
        "a grid of 81 megapixels": Case(read_frame, grid.getvalue()),
        "an image file of 4 GB": Case(read_frame, b"\xff\xd8\xff", 2**32),
        "a JPEG header of a million segments": Case(read_frame, b"\xff\xd8" + b"\xff\xe5\0\2" * 10**6),
        "a matrix of 200 MB": Case(read_frame, b"1,2,3,4\n" * 1000, 200 * 2**20),
        "a workbook that unpacks to 600 MB": Case(read_frame, workbook.getvalue()),
        "a YOLO file of 1 GB": Case(yolo.read_annotation, b"0", 2**30),
        "a COCO file of 4 GB": Case(coco.read_annotations, b"{", 2**32),
        "JSON nested 100,000 deep": Case(coco.read_annotations, b"[" * 10**5),
        "XML entities, 9 to the 12th": Case(voc.read_annotation, entity_xml.encode()),
        "YAML aliases, 9 to the 12th": Case(DataConfig.read, aliases.encode()),
        "YAML nested 100,000 deep": Case(DataConfig.read, b"a: " + b"[" * 10**5),
        "YAML of 120,000 values": Case(DataConfig.read, f"a: {long_list}".encode()),
    }


def main() -> None:
    rows, cases = [], build_cases()
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + _MAX_GROWTH_BYTES,) * 2)
    for name, case in cases.items():
        with tempfile.NamedTemporaryFile() as file:
            file.write(case.content)
            file.truncate(max(case.file_size, len(case.content)))
            file.flush()
            start_time = time.perf_counter()
            try:
                case.read_file(Path(file.name))
            except InputError as error:
                seconds = round(time.perf_counter() - start_time, 3)
                rows.append([name, seconds, str(error).replace(file.name, "FILE")[:120]])
            else:
                raise SystemExit(f"{name} was not refused")
    publish_table("speed/limits", ("file", "seconds", "message"), rows)


if __name__ == "__main__":
    main()
