"""Files of several frames, which are indexed by their headers and read one frame at a time.

A frame's span is its byte range in a FLIR SEQ or CSQ file, and (index, index + 1) in a TIFF stack.
"""

import mmap
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, pairwise
from pathlib import Path
from typing import BinaryIO

from irinspect.frames import fff, tiff
from irinspect.frames.discover import InputFile

type Span = tuple[int, int]
MAX_FRAME_COUNT = 120_000


def iter_spans(path: Path) -> Iterator[Span]:
    """Yield the span of each frame of a FLIR sequence or a TIFF stack; nothing for any other file."""
    with suppress(OSError):
        if not path.is_file():
            return
        with path.open("rb") as stream:
            signature = stream.read(4)
            if fff.matches_format(signature):
                yield from iter_fff_spans(stream)
            elif tiff.matches_format(signature) and (frame_count := tiff.count_frames(path, stream)) > 1:
                yield from pairwise(range(frame_count + 1))


def iter_fff_spans(stream: BinaryIO) -> Iterator[Span]:
    """Yield the byte range of each FFF frame in an open file."""
    with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        start = 0
        while start >= 0:
            try:
                entries = fff.iter_record_entries(data, start)
                end = start + max([1, *(offset + length for _, offset, length in entries)])
            except struct.error:  # decoding the frame reports the damage
                end = start + 1
            next_start = data.find(fff.SIGNATURE, end if end <= len(data) else start + 1)
            yield start, next_start if next_start >= 0 else len(data)
            start = next_start


def expand_sequences(inputs: list[InputFile]) -> list[InputFile]:
    """Return `inputs` with each file of several frames replaced by `name#1`, `name#2` and so on."""
    expanded: list[InputFile] = []
    for input_file in inputs:
        spans = [] if input_file.ignored else list(islice(iter_spans(input_file.path), MAX_FRAME_COUNT + 1))
        if len(spans) > MAX_FRAME_COUNT:
            cause = f"is over the limit of {MAX_FRAME_COUNT:,} frames; split it into parts."
            expanded.append(replace(input_file, unreadable=cause))
        elif len(spans) > 1:
            expanded += (
                replace(input_file, name=f"{input_file.name}#{number}", span=span)
                for number, span in enumerate(spans, 1)
            )
        else:
            expanded.append(input_file)
    return expanded
