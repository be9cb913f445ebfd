"""The names of snapshots and annotated videos in a run directory."""

import re
from itertools import count
from pathlib import PurePosixPath

from irinspect.storage.output_directory import OutputDirectory

_MAX_SOURCE_CHARACTERS = 60


def format_snapshot_name(event_id: int) -> str:
    """Return the default name of the snapshot of the event `event_id`."""
    return f"snapshots/{event_id:06}.jpg"


def format_video_name(source_number: int, source_name: str) -> str:
    """Return the default name of the annotated copy of a source."""
    return f"annotated/{source_number}_{re.sub(r'[^0-9A-Za-z]+', '_', source_name)[-_MAX_SOURCE_CHARACTERS:]}.mp4"


def find_unused_name(directory: OutputDirectory, name: str) -> str:
    """Return `name` or, if a user's file has it, the first unused `STEM-N.SUFFIX`."""
    path = PurePosixPath(name)
    candidates = (str(path.with_stem(f"{path.stem}-{number}")) if number > 1 else name for number in count(1))
    return next(candidate for candidate in candidates if directory.get_state(candidate) == "absent")
