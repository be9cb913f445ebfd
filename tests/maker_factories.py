"""Fluke IS2 and Testo BMT files for tests, written from the formats' descriptions."""

import io
import struct
import zipfile

import numpy as np
from factories import encode_image

PHOTO = encode_image(np.full((8, 8, 3), 90, np.uint8))
LOW_RANGE_PIECES = ((-180, 0, 6000, 50, 0.125), (0, 350, 6000, 50, 0.25), (-1, -1, -1, -1, -1))
HIGH_RANGE_PIECES = ((-180, 1500, 3000, 10, 0.015625),)


def encode_varint(value):
    value &= 2**64 - 1
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + encode_varint(value >> 7)


def encode_message(*fields):
    """Each of `fields` is a Protocol Buffers field number and an int, a float or bytes."""
    encoded = b""
    for number, value in fields:
        if isinstance(value, float):
            encoded += encode_varint(number << 3 | 5) + struct.pack("<f", value)
        elif isinstance(value, int):
            encoded += encode_varint(number << 3) + encode_varint(value)
        else:
            encoded += encode_varint(number << 3 | 2) + encode_varint(len(value)) + value
    return encoded


def encode_curve(pieces, range_id=0, max_c=150):
    encoded_pieces = ((9, encode_message(*enumerate(map(float, piece), 1))) for piece in pieces)
    return encode_message((3, encode_message((1, range_id), (2, 0), (5, -20.0), (6, float(max_c)), *encoded_pieces)))


def encode_image_info(width, height, range_id=0, emissivity=1.0, transmission=1.0):
    """The background is at 10 °C, and the time is 2024-02-29 13:45:01. Zigzag encoding doubles a value."""
    time = encode_message((1, 2 * 49_501_000), (2, 2 * 29), (3, 2 * 2), (4, 2 * 2024))
    size = (4, 2 * width), (5, 2 * height)
    return encode_message((1, range_id), (2, 0), (3, time), *size, (10, emissivity), (11, 10.0), (12, transmission))


def compute_fluke_counts(celsius, pieces=LOW_RANGE_PIECES):
    celsius = np.asarray(celsius, float)
    conditions = [(celsius >= from_c) & (celsius < to_c) for from_c, to_c, *_ in pieces]
    return np.select(conditions, [c0 + c1 * celsius + c2 * celsius**2 for _, _, c0, c1, c2 in pieces])


def make_fluke_members(celsius, pieces=LOW_RANGE_PIECES, emissivity=1.0, transmission=1.0):
    """Return the members of an IS2 file with raw counts, by name."""
    height, width = celsius.shape
    background = compute_fluke_counts(10, pieces)
    emitted = emissivity * compute_fluke_counts(celsius, pieces) + (1 - emissivity) * background
    counts = transmission * emitted + (1 - transmission) * background
    calibration_date = encode_message((1, 2 * 2023), (2, 2 * 11), (3, 2 * 5))
    return {
        "CameraInfo.gpbenc": encode_message((20, calibration_date), (23, b"Ti300-14080123")),
        "CalibrationData.gpbenc": encode_curve(pieces),
        "Images/Main/IRImageInfo.gpbenc": encode_image_info(width, height + 1, 0, emissivity, transmission),
        "Images/Main/IR.data": bytes(2 * width) + counts.round().astype("<u2").tobytes(),
        "Images/Main/00080008.jpg": PHOTO,
    }


def make_fluke_temperature_members(celsius, is_packed=True):
    """Return the members of an IS2 file of the TiS+ series, which stores tenths of °C."""
    values = (celsius * 10).round().astype(int).ravel().tolist()
    fields = [(11, b"".join(map(encode_varint, values)))] if is_packed else [(11, value) for value in values]
    return {
        "CalibrationData.gpbenc": encode_curve([(-1, -1, -1, -1, -1)]),
        "Images/Main/IRImageInfo.gpbenc": encode_image_info(*celsius.shape[::-1], emissivity=0.5),
        "CalTempDataRex.gpbenc": encode_message((4, encode_message((4, b"\1\2\3"), *fields))),
    }


def encode_zip(members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, compression)
    return buffer.getvalue()


def make_testo_bmt(celsius, order="<", depth=2, has_photo=True):
    def encode_vector(content):
        return struct.pack(order + "I", len(content)) + content

    counts = ((celsius.astype(float) + 101) * 65535 / 1102).round().astype(order + "u2")
    groups = {
        "ActiveLens": {"FovHorizontal": struct.pack(order + "f", 30)},
        "ActiveMeasRange": {"DisplayTop": struct.pack(order + "f", 423.15)},
        "DeviceInfo": {"DeviceName": encode_vector(b"testo 883")},
        "Environment": {"EmissivityValue": struct.pack(order + "f", 0.75)},
        "FileInfo": {"DateTime": struct.pack(order + "Q", 1_709_214_301)},
        "Images": {"Ir": struct.pack(order + "6i", 2, *counts.shape, depth, 1, 2) + counts.tobytes()}
        | ({"Vis": encode_vector(PHOTO)} if has_photo else {}),
    }
    index, block = '<group name="BmtMetaData">', b""
    for group_name, items in groups.items():
        elements = "".join(f'<item name="{name}" size="{len(value)}"/>' for name, value in items.items())
        index += f'<group name="{group_name}">{elements}</group>'
        block += b"".join(items.values())
    index += '<item name="Serial" size="8"/></group>\n'
    block += struct.pack(order + "Q", 61234567)
    endianness = "little" if order == "<" else "big"
    sizes = f'<xml size="{len(index)}"/><data size="{len(block)}" endianness="{endianness}"/>'
    return PHOTO + f'<ToFo version="1.0.1">{sizes}</ToFo>\n{index}'.encode() + block
