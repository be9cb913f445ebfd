"""Extracting frames from videos, for labelling."""

import logging
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from irinspect.datasets.output import open_empty_directory, write_config
from irinspect.datasets.splitting import assign_groups
from irinspect.frames.discover import discover_files
from irinspect.frames.video import TimedFrame, count_video_tracks, read_video_frames
from irinspect.runtime.errors import FileError, InputError

log = logging.getLogger("irinspect")
PAPER_CLASSES = ("badge", "glove", "helmet", "operatingbar", "person", "powerchecker")
_THUMBNAIL_SIZE = (48, 32)
_MIN_LEVEL_CHANGE = 16
_MIN_CHANGED_FRACTION = 0.01
_MAX_THUMBNAIL_COUNT = 500
_VAL_FRACTION = 0.1


def cut_photos(
    videos: Sequence[str | PathLike[str]], out: str | PathLike[str], every_s: float = 1.0
) -> tuple[Path, list[FileError]]:
    """Extract distinct frames as JPEG files into a Pascal VOC layout, with a subdirectory for each video track.

    Args:
        videos: Video files, or directories of them.
        out: A new or empty directory.
        every_s: The minimum interval between two frames, in seconds.

    Returns:
        The path of the data config, and the error of each video that could not be read whole.

    Raises:
        InputError: `every_s` is negative, `out` cannot be used, or no video could be read.
    """
    if not every_s >= 0:
        raise InputError(f"every_s (--every) must be 0 seconds or more, got {every_s:g}.")
    video_paths = [file.path for file in discover_files([Path(video) for video in videos]) if not file.ignored]
    frame_counts, errors = Counter[str](), []
    with open_empty_directory(Path(out)) as directory:
        for video_number, video_path in enumerate(video_paths, 1):
            video_name = f"{video_number:03}_{re.sub(r'[^0-9A-Za-z]+', '_', video_path.stem)}"
            try:
                track_count = count_video_tracks(video_path)
            except FileError as error:
                track_count = 0
                errors.append(error)
            for track_index in range(track_count):
                name = f"{video_name}_track{track_index + 1}" if track_index else video_name
                try:
                    for time_s, pixels in _select_distinct_frames(read_video_frames(video_path, track_index), every_s):
                        jpeg_bytes = cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1].tobytes()
                        directory.write_bytes(f"JPEGImages/{name}/{name}_{round(time_s * 1000):09}.jpg", jpeg_bytes)
                        frame_counts[name] += 1
                except FileError as error:
                    errors.append(error)
        for video_error in errors:
            log.warning("%s", video_error)
        if not frame_counts:
            raise InputError("no video could be read.")
        log.info("Extracted %d frames from %d video tracks", frame_counts.total(), len(frame_counts))
        (directory.path / "Annotations").mkdir()
        return write_config(directory, _make_config(frame_counts)), errors


def _make_config(frame_counts: Counter[str]) -> dict[str, object]:
    config: dict[str, object] = {"train": "JPEGImages", "labels": "Annotations"}
    config |= {"names": list(PAPER_CLASSES), "recipe": "personnel_paper"}
    if len(frame_counts) > 1:
        counts = np.array([[count] for count in frame_counts.values()])
        is_val = assign_groups(counts, np.array([1 - _VAL_FRACTION, _VAL_FRACTION]), seed=0) == 1
        config["val_groups"] = [name for name, is_selected in zip(frame_counts, is_val, strict=True) if is_selected]
    return config


def _select_distinct_frames(frames: Iterable[TimedFrame], interval_s: float) -> Iterator[tuple[float, NDArray]]:
    """Yield the time and pixels of at most one frame every `interval_s`, skipping those similar to an earlier one."""
    thumbnails: deque[NDArray] = deque(maxlen=_MAX_THUMBNAIL_COUNT)
    next_time_s = 0.0
    for time_s, frame in frames:
        if time_s < next_time_s - 1e-6:
            continue
        next_time_s = time_s + interval_s
        thumbnail = cv2.resize(frame.pixels, _THUMBNAIL_SIZE, interpolation=cv2.INTER_AREA).astype(np.int16)
        if thumbnails:
            changed_mask = np.abs(np.array(thumbnails) - thumbnail).max(axis=3) > _MIN_LEVEL_CHANGE
            if changed_mask.mean(axis=(1, 2)).min() <= _MIN_CHANGED_FRACTION:
                continue
        thumbnails.append(thumbnail)
        yield time_s, frame.pixels
