"""Video files. Each video track is a source."""

import logging
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta
from functools import partial
from itertools import batched, chain

from irinspect.frames.discover import InputFile
from irinspect.frames.video import TimedFrame, VideoTrack, count_video_tracks
from irinspect.runtime.errors import FileError
from irinspect.runtime.executors import map_with_prefetch
from irinspect.watching.context import WatchContext
from irinspect.watching.records import STOPPED_CAUSE, create_failed_source
from irinspect.watching.static_scenes import group_static_frames
from irinspect.watching.streams import StreamProcessor, evaluate_groups

log = logging.getLogger("irinspect")
_LOG_INTERVAL_S = 10


def check_recording(recording: InputFile, source_number: int, context: WatchContext) -> None:
    """Check every video track of `recording`. Track N of a file with several is the source `NAME#N`.

    Args:
        recording: The video file.
        source_number: The number that starts the names of its annotated copies.
        context: The services of the watch.
    """
    if context.stop.is_set():
        return
    try:
        track_count = count_video_tracks(recording.path)
    except FileError as error:
        source = create_failed_source(recording.name, error.cause)
        log.warning("%s", source.message)
        context.writer.write_sources([source])
        return
    names = [f"{recording.name}#{index + 1}" for index in range(track_count)] if track_count > 1 else [recording.name]
    context.writer.write_sources([create_failed_source(name, STOPPED_CAUSE) for name in names], recording.name)
    for track_index, name in enumerate(names):
        _check_track(VideoTrack(recording.path, track_index), name, source_number, context)


def _check_track(track: VideoTrack, name: str, source_number: int, context: WatchContext) -> None:
    failure_cause = ""

    def read_frames() -> Iterator[TimedFrame]:
        """End normally on an error, so that the frames already in the pipeline are processed."""
        nonlocal failure_cause
        try:
            for timed_frame in track:
                if context.stop.is_set():
                    failure_cause = STOPPED_CAUSE
                    return
                yield timed_frame
        except FileError as error:
            failure_cause = error.cause

    backend, log_time = context.inspector.backend, time.monotonic()
    batches = batched(group_static_frames(read_frames()), backend.batch_size)
    results = map_with_prefetch(partial(evaluate_groups, context.inspector), batches, backend.thread_count)
    with closing(StreamProcessor(name, "recording", source_number, context)) as processor:
        for group, people in chain.from_iterable(results):
            processor.process_group(group, people)
            if time.monotonic() - log_time > _LOG_INTERVAL_S:
                log_time = time.monotonic()
                log.info("%s: at %s", name, timedelta(seconds=round(group.frames[0][0])))
    if message := processor.write_status(failure_cause, track.notes).message:
        log.warning("%s", message)
