"""Pairing the visible-light photos of a memory card with their thermograms, by file name or by capture time."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irinspect.detection.palettes import identify_palette
from irinspect.frames import exif, plain_image
from irinspect.frames.frame import Frame

MAX_TIME_DIFFERENCE = timedelta(seconds=5)
_MAX_CANDIDATE_COUNT = 16  # on each side of a photo's capture time and name
_MAX_RENDERING_SIDE_PX, _MIN_PALETTE_CHROMA = 1280, 60
_MIN_CERTAIN_PHOTO_PIXELS = 4_000_000  # the largest thermograms, with super-resolution, have 3.1 megapixels
_THERMAL_MARKERS = ("t", "r", "ir", "thermal")
# In order of preference. The wide view always holds the thermogram's scene; `s` is a capture of the pilot's screen.
_PHOTO_MARKERS = ("v", "vis", "visible", "visual", "rgb", "photo", "w", "z", "s")
_DJI_NAME = re.compile(r"(?P<prefix>.*dji)(?:_(?P<time>\d{14}))?(?P<number>_\d+)_(?P<marker>[trvwzs])(?:[_ ].*)?")
_MARKED_NAME = re.compile(r"(?P<base>.*[^ _.-])[ _.-]{1,3}(?P<marker>[a-z]{1,7})")
_THERMAL_PREFIX = re.compile(r"ir[_ -]?\d")


class Exposure(NamedTuple):
    """What pairing knows of a photo or a thermogram. `camera` may also hold the name of a maker's file format."""

    file: str
    width: int | None = None
    height: int | None = None
    camera: str | None = None
    captured_at: datetime | None = None


type _TimelineEntry = tuple[int, int, Exposure]
"""A thermogram, after its capture time in seconds and the number in its name."""


class _Name(NamedTuple):
    """A file name, split into the `key` that a pair shares and the `marker` of the lens."""

    directory: str
    key: str
    marker: str = ""
    time: datetime | None = None


def may_be_photo(file: str, frame: Frame) -> bool:
    """Return whether `frame`, read from the input named `file`, could be paired as a visible-light photo."""
    if frame.has_temperatures or frame.pixels.dtype != np.uint8:
        return False
    name = _parse_name(file)
    if name.marker in _PHOTO_MARKERS:
        return "dji" in name.key or not _is_palette_image(frame.pixels)
    if name.marker or _THERMAL_PREFIX.match(name.key) or frame.capture.captured_at is None:
        return False
    # Any other note names a radiometric format that cannot be read.
    is_plain_image = frame.note == plain_image.build_frame(frame.pixels, frame.format, frame.capture).note
    return is_plain_image and not _is_palette_image(frame.pixels)


def has_dji_photo_name(file: str) -> bool:
    """Return whether `file` is named as a DJI camera names its visible-light photos."""
    name = _parse_name(file)
    return "dji" in name.key and name.marker in _PHOTO_MARKERS


def is_certain_photo(photo: Exposure) -> bool:
    """Return whether `photo` cannot be a thermogram that has lost its temperatures."""
    is_large = (photo.width or 0) * (photo.height or 0) >= _MIN_CERTAIN_PHOTO_PIXELS
    return has_dji_photo_name(photo.file) or bool(is_large and photo.camera)


def pair_photos(photos: Sequence[Exposure], thermograms: Sequence[Exposure]) -> dict[str, str]:
    """Find the thermogram of each photo.

    Args:
        photos: The inputs for which `may_be_photo` holds.
        thermograms: The other inputs. Of several that have one name but for the suffix, the first is paired.

    Returns:
        The thermogram of each photo that has one, by name. Of a thermogram's photos, the best to show comes first.
    """
    pairs = _pair_by_name(photos, thermograms)
    paired_thermograms = set(pairs.values())
    return pairs | _pair_by_time(
        [photo for photo in photos if photo.file not in pairs],
        [thermogram for thermogram in thermograms if thermogram.file not in paired_thermograms],
    )


def _parse_name(file: str) -> _Name:
    path = PurePosixPath(file)
    directory, stem = str(path.parent), path.stem.casefold()
    if match := _DJI_NAME.fullmatch(stem):
        time = exif.parse_time(match["time"]) if match["time"] else None
        return _Name(directory, match["prefix"] + match["number"], match["marker"], time)
    # Outside DJI's names, `s` is the phase S.
    if (match := _MARKED_NAME.fullmatch(stem)) and match["marker"] in (*_THERMAL_MARKERS, *_PHOTO_MARKERS[:-1]):
        return _Name(directory, match["base"], match["marker"])
    return _Name(directory, stem)


def _rank_photo(photo: Exposure) -> tuple[int, str]:
    marker = _parse_name(photo.file).marker
    return _PHOTO_MARKERS.index(marker) if marker in _PHOTO_MARKERS else 0, photo.file


def _pair_by_name(photos: Iterable[Exposure], thermograms: Iterable[Exposure]) -> dict[str, str]:
    """A camera restarts its numbers for each flight, so a match in another directory needs the time to agree."""
    by_directory, by_second = defaultdict(list), defaultdict(list)
    for thermogram in thermograms:
        name = _parse_name(thermogram.file)
        by_directory[name.directory, name.key].append((name.time, thermogram.file))
        if time := name.time or thermogram.captured_at:
            by_second[name.key, _to_seconds(time)].append(thermogram.file)
    max_offset_s, pairs = MAX_TIME_DIFFERENCE.seconds, {}
    offsets_s = sorted(range(-max_offset_s, max_offset_s + 1), key=abs)
    for photo in sorted(photos, key=_rank_photo):
        if (name := _parse_name(photo.file)).marker not in _PHOTO_MARKERS:
            continue
        files = [
            file
            for time, file in by_directory.get((name.directory, name.key), ())
            if not (time and name.time) or abs(time - name.time) <= MAX_TIME_DIFFERENCE
        ]
        if time := name.time or photo.captured_at:
            files += (
                file for offset in offsets_s for file in by_second.get((name.key, _to_seconds(time) + offset), ())
            )
        if files:
            pairs[photo.file] = files[0]
    return pairs


def _pair_by_time(photos: Iterable[Exposure], thermograms: Iterable[Exposure]) -> dict[str, str]:
    """Pair one to one within a directory, the nearest in time first."""
    timelines: dict[str, list[_TimelineEntry]] = defaultdict(list)
    for thermogram in thermograms:
        if time := thermogram.captured_at:
            entry = _to_seconds(time), _parse_number(thermogram.file), thermogram
            timelines[_parse_name(thermogram.file).directory].append(entry)
    for timeline in timelines.values():
        timeline.sort()
    candidates = (
        candidate for photo in photos for candidate in _list_candidates(photo, timelines[_parse_name(photo.file)[0]])
    )
    pairs: dict[str, str] = {}
    paired_thermograms = set()
    for *_, photo_file, thermogram_file in sorted(candidates):
        if photo_file not in pairs and thermogram_file not in paired_thermograms:
            pairs[photo_file] = thermogram_file
            paired_thermograms.add(thermogram_file)
    return pairs


def _list_candidates(photo: Exposure, timeline: list[_TimelineEntry]) -> Iterator[tuple[int, int, bool, str, str]]:
    """Yield the cost and the names of each possible pair. At equal times, a photo follows its thermogram's number."""
    if photo.captured_at is None:
        return
    time_s, number = _to_seconds(photo.captured_at), _parse_number(photo.file)
    index = bisect_left(timeline, (time_s, number), key=lambda entry: entry[:2])
    for other_time_s, other_number, other in timeline[
        max(index - _MAX_CANDIDATE_COUNT, 0) : index + _MAX_CANDIDATE_COUNT
    ]:
        # An image of the grid's size is a rendering of a thermogram.
        is_possible = (photo.width, photo.height) != (other.width, other.height) and _may_be_one_camera(photo, other)
        if is_possible and (difference_s := abs(time_s - other_time_s)) <= MAX_TIME_DIFFERENCE.seconds:
            yield difference_s, abs(number - other_number), number < other_number, photo.file, other.file


def _parse_number(file: str) -> int:
    return int([0, *re.findall(r"\d+", PurePosixPath(file).stem)][-1])


def _may_be_one_camera(photo: Exposure, thermogram: Exposure) -> bool:
    first, second = (
        set(re.findall(r"[^\W_]+", (camera or "").casefold())) for camera in (photo.camera, thermogram.camera)
    )
    return not first or not second or not first.isdisjoint(second)


def _to_seconds(time: datetime) -> int:
    """Return the time on the camera's clock, since only one file of a pair may state the UTC offset."""
    return (time.replace(tzinfo=None) - datetime.min) // timedelta(seconds=1)


def _is_palette_image(pixels: NDArray[np.uint8]) -> bool:
    """Return whether `pixels` is a thermogram in a colour palette."""
    if pixels.ndim == 2 or max(pixels.shape[:2]) > _MAX_RENDERING_SIDE_PX:
        return False
    colours = pixels[::8, ::8].reshape(-1, 3)
    is_saturated = np.median(np.ptp(colours, axis=1)) >= _MIN_PALETTE_CHROMA
    is_uniform = np.ptp(colours, axis=0).max() < _MIN_PALETTE_CHROMA
    return bool(is_saturated and not is_uniform and identify_palette(pixels) not in (None, "grey"))
