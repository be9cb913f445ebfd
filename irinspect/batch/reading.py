"""Reading frames in groups of bounded size."""

from collections.abc import Callable, Iterator, Mapping

from irinspect.frames.frame import Frame
from irinspect.runtime.errors import FileError

_MAX_GROUP_BYTES = 16 * 2**20


def read_frame_groups(
    readers: Mapping[str, Callable[[], Frame]],
) -> Iterator[tuple[dict[str, Frame], dict[str, str]]]:
    """Call each reader, and yield the frames in groups.

    Small frames pass through each stage together, which keeps its code and weights in the CPU cache.

    Args:
        readers: For each input name, a function that returns its frame or raises `FileError`.

    Yields:
        The frames of a group by name, and the cause of each failure by name.
    """
    frames: dict[str, Frame] = {}
    failures: dict[str, str] = {}
    for name, read in readers.items():
        try:
            frames[name] = read()
        except FileError as error:
            failures[name] = error.cause
        if sum(frame.pixels.nbytes for frame in frames.values()) > _MAX_GROUP_BYTES:
            yield frames, failures
            frames, failures = {}, {}
    yield frames, failures
