"""Files for tests, written from the formats' descriptions and not by the code under test."""

import csv
import hashlib
import io
import struct
from itertools import batched

import imagecodecs
import numpy as np
import openpyxl
import tifffile
from PIL import Image

from irinspect import read_frame
from irinspect.cli import main
from irinspect.datasets.simulator.scene import draw_scene, write_scene

PLANCK = {"r1": 14866.5, "r2": 0.011086, "b": 1395.7, "f": 1.0, "o": -5859}


def encode_image(pixels, format_name="JPEG", orientation=None, **options):
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    if orientation:
        options["exif"] = Image.Exif()
        options["exif"][0x0112] = orientation
    image.save(buffer := io.BytesIO(), format_name, **options)
    return buffer.getvalue()


def encode_tiff(*pages, **options):
    """Each of `pages` is an array, or an array with its own options for `TiffWriter.write`."""
    file_options = {name: options.pop(name) for name in ("bigtiff", "byteorder", "imagej") if name in options}
    with tifffile.TiffWriter(buffer := io.BytesIO(), **file_options) as writer:
        for page in pages:
            values, page_options = page if isinstance(page, tuple) else (page, {})
            writer.write(values, **options, **page_options)
    return buffer.getvalue()


def format_matrix(grid, delimiter=",", decimal_separator=".", cell_format="{}", line_end="\n"):
    rows = ([cell_format.format(f"{value:.2f}".replace(".", decimal_separator)) for value in row] for row in grid)
    return "".join(delimiter.join(row) + line_end for row in rows)


def encode_workbook(*rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()


def read_content(directory, content, name="image.dat", **options):
    """Write `content`, bytes or text, to a file in `directory` and return its frame."""
    (directory / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_frame(directory / name, **options)


def make_ramp(height=24, width=32):
    """Return a smooth grid that every rotation and mirroring changes."""
    ys, xs = np.mgrid[:height, :width]
    return (15 + 0.5 * xs + 0.2 * ys).astype(np.float32)


def make_spot_grid(background_c=20, rise_k=0, sigma_px=3, centre=(30, 40), seed=0):
    """Return 60x80 pixels of sensor noise, with a Gaussian hot spot at `centre` (y, x)."""
    ys, xs = np.mgrid[:60, :80]
    spot = rise_k * np.exp(-((ys - centre[0]) ** 2 + (xs - centre[1]) ** 2) / (2 * sigma_px**2))
    return (np.random.default_rng(seed).normal(background_c, 0.08, ys.shape) + spot).astype(np.float32)


def make_flir_jpeg(
    celsius,
    encoding="plain",
    order="<",
    header_order=">",
    orientation=None,
    emissivity=1.0,
    chunk_bytes=60000,
    air_transmission=0,
    gps_record=b"",
):
    """Return a black body at distance 0, so that the counts follow from Planck's formula alone."""
    r1, r2, b, f, o = PLANCK.values()
    counts = (r1 / (r2 * (np.exp(b / (celsius + 273.15)) - f)) - o).round().astype(np.uint16)
    payload = {
        "plain": lambda: counts.astype(order + "u2").tobytes(),
        "swapped png": lambda: imagecodecs.png_encode(counts.byteswap()),
        "png": lambda: imagecodecs.png_encode(counts),
        "jpeg-ls": lambda: imagecodecs.jpegls_encode(counts),
    }[encoding]()
    image = struct.pack(order + "HHH26x", 2, counts.shape[1], counts.shape[0]) + payload
    camera = bytearray(0x470)
    struct.pack_into(order + "H", camera, 0, 2)
    struct.pack_into(order + "8f", camera, 0x20, emissivity, 0, 293.15, 293.15, 293.15, 1, air_transmission, 0.5)
    struct.pack_into(order + "3f", camera, 0x58, r1, b, f)
    struct.pack_into(order + "5f", camera, 0x70, 0.006569, 0.01262, -0.002276, -0.00667, 1.9)
    struct.pack_into(order + "f", camera, 0x98, 423.15)
    struct.pack_into("32s", camera, 0xD4, b"Test cam")
    struct.pack_into(order + "if", camera, 0x308, o, r2)
    struct.pack_into(order + "I4xh", camera, 0x384, 1_600_000_000, -120)
    records = {0x20: camera, 0x01: image} | ({0x2B: gps_record} if gps_record else {})
    block, offset = struct.pack(header_order + "4s16xIII32x", b"FFF\0", 100, 64, len(records)), 64 + 32 * len(records)
    for record_type, record in records.items():
        block += struct.pack(header_order + "H10xII12x", record_type, offset, len(record))
        offset += len(record)
    chunks = [bytes(chunk) for chunk in batched(block + b"".join(records.values()), chunk_bytes)]
    segments = b"".join(
        struct.pack(">HH5sBBB", 0xFFE1, len(chunk) + 10, b"FLIR\0", 1, index, len(chunks) - 1) + chunk
        for index, chunk in enumerate(chunks)
    )
    jpeg = encode_image(np.full((48, 64, 3), 90, np.uint8), orientation=orientation)
    return jpeg[:2] + segments + jpeg[2:]


def make_state_grid_jpeg(celsius, distance_m=10, reflected_c=25):
    jpeg = encode_image(np.full((*celsius.shape, 3), 90, np.uint8))
    block = struct.pack("<HHH14s", 256, celsius.shape[1], celsius.shape[0], b"20240229134501")
    block += celsius.astype("<f4").tobytes()
    block += struct.pack("<ffBIBf", 0.9, 32, 24, distance_m, 50, reflected_c)
    block += struct.pack("<32s32s32sddiI", b"Maker", b"M1", b"7", 120.5, 30.25, 9, 0)
    return jpeg + block + struct.pack("<I", len(jpeg)) + bytes.fromhex("3766071a123a4c9fa95d21d2da7d26bc")


def make_voc_xml(objects, size=(384, 288)):
    """`objects` are (name, xmin, ymin, xmax, ymax[, difficult]), as the file stores them."""
    boxes = "".join(
        f"<object><name>{name}</name><difficult>{rest[0] if rest else 0}</difficult><bndbox><xmin>{x1}</xmin>"
        f"<ymin>{y1}</ymin><xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>"
        for name, x1, y1, x2, y2, *rest in objects
    )
    return f"<annotation><size><width>{size[0]}</width><height>{size[1]}</height></size>{boxes}</annotation>"


def write_scenes(root):
    """Write a labelled data set and return its config. It has State Grid JPEGs, which ultralytics would "repair"."""
    seed = 0
    for split, image_count in (("train", 8), ("val", 4)):
        for directory in ("images", "labels"):
            (root / directory / split).mkdir(parents=True)
        for index in range(image_count):
            scene = draw_scene(class_name := ("breaker", "insulator")[index % 2], 30 * (index == 1), seed := seed + 1)
            if index:
                write_scene(root / "images" / split / f"{seed}.tiff", scene)
            else:
                (root / "images" / split / f"{seed}.jpg").write_bytes(make_state_grid_jpeg(scene.celsius))
            objects = [(class_name, x1 + 1, y1 + 1, x2, y2) for x1, y1, x2, y2 in scene.boxes]
            (root / "labels" / split / f"{seed}.xml").write_text(make_voc_xml(objects))
    (root / "data.yaml").write_text("train: images/train\nval: images/val\nnames: [breaker, insulator]\n")
    return root / "data.yaml"


def read_table(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def hash_directory(directory):
    return {path: path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() for path in directory.rglob("*")}


def run_cli(*arguments):
    """Run a command in this process and return its exit status."""
    try:
        main([str(argument) for argument in arguments])
    except SystemExit as exit_request:
        return exit_request.code
    raise AssertionError("the command did not exit")
