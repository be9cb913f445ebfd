"""Recognition of the files on a memory card that are no input, such as notes, videos and a drone's logs.

A damaged or unsupported thermogram is an input, so that it is reported as a failure and is never ignored.
"""

import re
import zipfile
from pathlib import Path, PurePosixPath

from irinspect.frames import fff, matrix, plain_image, tiff
from irinspect.frames.discover import IMAGE_SUFFIXES
from irinspect.frames.unsupported import describe_unsupported_format
from irinspect.runtime.errors import InputError
from irinspect.storage.workbook_reader import is_workbook, read_worksheet_values

_SUFFIXES_BY_DESCRIPTION = {
    "a video": ".mp4 .mov .m4v .avi .mkv .mpg .mpeg .wmv .mts .ts .h264 .lrf .lrv",
    "an audio recording": ".wav .mp3 .m4a .aac .amr .ogg",
    "a drone's log": ".mrk .srt .nav .obs .rtk .sig .kml .kmz .gpx",
    "a thumbnail": ".thm .scr",
    "a raw visible-light photo": ".dng .cr2 .cr3 .nef .arw",
    "a document": ".pdf .doc .docx .odt .rtf .ppt .pptx .htm .html .md .xml .xmp .json",
}
_DESCRIPTIONS = {suffix: name for name, suffixes in _SUFFIXES_BY_DESCRIPTION.items() for suffix in suffixes.split()}
_THERMOGRAM_SUFFIXES = IMAGE_SUFFIXES | frozenset(
    ".seq .csq .img .ats .sfmov .is2 .is3 .bmt .irb .hrv .sit .six .iri .irx .iir .ana .wseq .ravi .raw .npy".split()  # noqa: SIM905
)
_SAMPLE_BYTES = 2**17
_MAX_WORKBOOK_SAMPLE_ROWS = 100
_MIN_MATRIX_WIDTH, _MIN_HEADERLESS_MATRIX_WIDTH = 16, 4
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_LETTER = re.compile(r"[a-z]", re.IGNORECASE)


def describe_by_suffix(path: Path) -> str:
    """Return why the suffix of `path` shows that it is no input, or "". Such a file can be large, and is not read."""
    description = _DESCRIPTIONS.get(path.suffix.lower())
    return f"is {description}, and no thermogram." if description else ""


def describe_by_content(path: Path) -> str:
    """Return why `path`, which could not be read as a frame, is no input; "" if it may be a damaged thermogram."""
    try:
        if path.suffix.lower() in _THERMOGRAM_SUFFIXES or not path.is_file() or _may_hold_frames(path):
            return ""
    except InputError, OSError, zipfile.BadZipFile:
        return ""
    return "is neither an image nor a matrix of temperatures."


def _may_hold_frames(path: Path) -> bool:
    suffix = path.suffix.lower()
    with path.open("rb") as stream:
        sample = stream.read(_SAMPLE_BYTES)
    if not sample:
        return suffix in (".csv", ".xlsx")
    if any(module.matches_format(sample) for module in (plain_image, tiff, fff)):
        return True
    if describe_unsupported_format(path, sample):
        return True
    if sample.startswith(b"PK"):
        return _archive_holds_frames(path)
    if matrix.matches_format(sample):  # digits are ASCII in every encoding, once the NULs of UTF-16 are removed
        return _has_matrix_row(sample.replace(b"\0", b"").decode("ascii", "ignore").splitlines())
    return suffix in (".csv", ".txt", ".xlsx")  # an erased block of a memory card reads as binary


def _archive_holds_frames(path: Path) -> bool:
    if path.stat().st_size <= matrix.MAX_BYTES and is_workbook(data := path.read_bytes()):
        rows = next(read_worksheet_values(data), [])[:_MAX_WORKBOOK_SAMPLE_ROWS]
        return _has_matrix_row([" ".join(row) for row in rows])
    with zipfile.ZipFile(path) as archive:
        suffixes = {PurePosixPath(name).suffix.lower() for name in archive.namelist()}
    return path.suffix.lower() == ".zip" and not suffixes.isdisjoint(_THERMOGRAM_SUFFIXES)


def _has_matrix_row(lines: list[str]) -> bool:
    """Return whether a line is as wide as a row of pixels, or the first line holds only numbers."""
    for index, line in enumerate(filter(str.strip, lines)):
        number_count, letter_count = len(_NUMBER.findall(line)), len(_LETTER.findall(line))
        if number_count >= max(_MIN_MATRIX_WIDTH, letter_count):
            return True
        if not index and not letter_count and number_count >= _MIN_HEADERLESS_MATRIX_WIDTH and ":" not in line:
            return True
    return False
