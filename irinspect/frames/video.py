"""Frames from video files, with their times, and the parts of a file that could not be read."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import av
from av.stream import Disposition

from irinspect.frames.frame import Frame
from irinspect.frames.video_conversion import FrameConverter
from irinspect.frames.video_formats import is_file_incomplete, open_video_file
from irinspect.runtime.errors import FileError, InputError

type TimedFrame = tuple[float, Frame]
"""Seconds from the start of the source, and the frame."""

MAX_VIDEO_TRACKS = 64
_DEFAULT_FRAME_RATE = 25
_UNTIMED_FORMATS = ("mjpeg", "mpjpeg")
_COVER_IMAGE_DISPOSITIONS = Disposition.attached_pic | Disposition.timed_thumbnails
_HEIF_BRANDS = ("avif", "avis", "heic", "heix", "mif1", "msf1")
_DURATION_TOLERANCE_S = 1.0
_MIN_PAUSE_S, _MIN_PAUSE_FRAMES = 2.0, 10
_MAX_CONSECUTIVE_READ_ERRORS = 100
_MAX_LISTED_RANGES = 5


@dataclass
class _TimeRange:
    start_s: float
    end_s: float


class VideoTrack:
    """One video track of a file. Iterating it, once, yields `TimedFrame`s whose times start at 0 and increase.

    Iteration continues past undecodable packets. It raises `FileError` after the last frame if the track has any, or is
    truncated; the cause gives the times.

    Args:
        path: The video file.
        track_index: The index among the file's video tracks.
    """

    def __init__(self, path: Path, track_index: int = 0) -> None:
        self._path, self._track_index = path, track_index
        self._frame_count = self._packet_count = 0
        self._time_s = self._end_s = 0.0
        self._packet_end_s: dict[int, float] = {}
        self._corrupt_ranges: list[_TimeRange] = []
        self._pauses: list[_TimeRange] = []
        self._is_untimed = self._is_corrupt_range_open = False

    @property
    def notes(self) -> list[str]:
        """What limits the result of an intact track, as sentences that follow its name. Complete after iteration."""
        notes = [f"has no frames {_format_ranges(self._pauses)}."] if self._pauses else []
        if self._is_untimed:
            notes.append(f"states no frame rate; times assume {_DEFAULT_FRAME_RATE} frames a second.")
        return notes

    def __iter__(self) -> Iterator[TimedFrame]:
        with _open_video_streams(self._path) as (container, streams):
            stream = streams[self._track_index]
            self._is_untimed = container.format.name in _UNTIMED_FORMATS
            yield from self._read_frames(container, stream)
            causes = []
            if self._corrupt_ranges:
                causes.append(f"is corrupt {_format_ranges(self._corrupt_ranges)}; the other frames were read.")
            if truncation := self._describe_truncation(container, stream):
                causes.append(f"is cut short after {self._end_s:.1f} s{truncation} copy it from the recorder again.")
        if not self._frame_count:
            raise FileError(self._path, "has no video frame that can be decoded; copy it from the recorder again.")
        if causes:
            raise FileError(self._path, " It ".join(causes))

    def _read_frames(self, container: av.container.InputContainer, stream: av.VideoStream) -> Iterator[TimedFrame]:
        # A raw stream's `average_rate` and timestamps are the demuxer's default; `guessed_rate` is the encoder's.
        is_raw = bool(container.format.flags & av.format.Flags.no_timestamps.value)
        frame_rate = (None if is_raw else stream.average_rate) or stream.guessed_rate or _DEFAULT_FRAME_RATE
        interval_s, converter = 1 / float(frame_rate), FrameConverter(stream)
        origin_s: float | None = None
        for video_frame in self._decode_packets(container, stream):
            if video_frame is None:
                self._record_corruption(self._end_s, self._end_s + interval_s)
                self._end_s += interval_s
                continue
            if is_raw or video_frame.time is None:
                time_s, duration_s = self._end_s, interval_s
            else:
                # Joined recordings restart their timestamps.
                if origin_s is None or video_frame.time - origin_s <= self._time_s:
                    origin_s = video_frame.time - self._end_s
                time_s = video_frame.time - origin_s
                duration_s = float(video_frame.duration * video_frame.time_base) if video_frame.time_base else 0
                duration_s = duration_s if duration_s > 0 else interval_s
            if self._is_corrupt_range_open:
                self._corrupt_ranges[-1].end_s = max(self._corrupt_ranges[-1].end_s, time_s)
            elif time_s - self._end_s > max(_MIN_PAUSE_S, _MIN_PAUSE_FRAMES * interval_s):
                self._pauses.append(_TimeRange(self._end_s, time_s))
            self._is_corrupt_range_open = False
            if video_frame.is_corrupt:  # the decoder concealed missing data
                self._record_corruption(time_s, time_s + duration_s)
            self._time_s, self._end_s, self._frame_count = time_s, time_s + duration_s, self._frame_count + 1
            yield time_s, converter.convert_frame(video_frame)

    def _decode_packets(
        self, container: av.container.InputContainer, stream: av.VideoStream
    ) -> Iterator[av.VideoFrame | None]:
        """Yield the frames of `stream`, and None for each packet that cannot be read or decoded."""
        for packet in _demux_packets(container):
            if packet is None:
                yield None
                continue
            if packet.pts is not None and packet.time_base:
                end_s = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                self._packet_end_s[packet.stream_index] = max(end_s, self._packet_end_s.get(packet.stream_index, 0))
            if packet.stream_index == stream.index and packet.size:
                self._packet_count += 1
                yield from _decode_packet(stream, packet)
        yield from _decode_packet(stream, None)

    def _record_corruption(self, start_s: float, end_s: float) -> None:
        if self._corrupt_ranges and start_s - self._corrupt_ranges[-1].end_s < _DURATION_TOLERANCE_S:
            self._corrupt_ranges[-1].end_s = max(self._corrupt_ranges[-1].end_s, end_s)
        else:
            self._corrupt_ranges.append(_TimeRange(start_s, end_s))
        self._is_corrupt_range_open = True

    def _describe_truncation(self, container: av.container.InputContainer, stream: av.VideoStream) -> str:
        """Return the part of the message that gives the declared duration, or "" if the track is complete."""
        if is_file_incomplete(self._path, container.format.name):
            return ";"
        missing_s = self._compute_missing_duration(container, stream)
        tolerance_s = max(_DURATION_TOLERANCE_S, 1.5 * self._end_s / max(self._frame_count, 1))
        # An index that lists more packets than were read is exact, where durations need a tolerance.
        is_index_exact = container.format.name.startswith("mov") and self._packet_count < len(stream.index_entries)
        if missing_s > tolerance_s or (missing_s > 0 and is_index_exact):
            return f" of the {self._end_s + missing_s:.1f} s that it declares;"
        return ""

    def _compute_missing_duration(self, container: av.container.InputContainer, stream: av.VideoStream) -> float:
        """Return the seconds that the header declares after the last packet; 0 for formats that declare no duration."""
        format_name, time_base = container.format.name.partition(",")[0], float(stream.time_base or 0)
        track_end_s = self._packet_end_s.get(stream.index, 0)
        if format_name == "avi":  # FFmpeg estimates its duration from the file size
            return stream.frames * time_base - max(track_end_s, self._end_s)
        if format_name == "mov" and self._packet_count != stream.frames:
            return ((stream.start_time or 0) + (stream.duration or 0)) * time_base - track_end_s
        if format_name not in ("matroska", "flv"):
            return 0
        # Most muxers count these durations from timestamp 0; some count from the first packet.
        declared_end_s = (container.duration or 0) / av.time_base
        file_end_s = max(self._packet_end_s.values(), default=0)
        if container.duration and file_end_s > declared_end_s + _DURATION_TOLERANCE_S:
            declared_end_s += (container.start_time or 0) / av.time_base
        if tag := re.fullmatch(r"(\d{1,6}):(\d\d):(\d\d\.\d+)", stream.metadata.get("DURATION", "")):
            tagged_end_s = 3600 * int(tag[1]) + 60 * int(tag[2]) + float(tag[3])
            return min(tagged_end_s, declared_end_s) - track_end_s
        return declared_end_s - file_end_s


def count_video_tracks(path: Path) -> int:
    """Return the number of video tracks in the file at `path`, without cover images.

    Raises:
        FileError: The file is not a video, or has more than `MAX_VIDEO_TRACKS` tracks.
    """
    with _open_video_streams(path) as (_, streams):
        return len(streams)


def read_video_frames(path: Path, track_index: int = 0) -> Iterator[TimedFrame]:
    """Yield the frames of one video track, as `VideoTrack` does.

    Args:
        path: The video file.
        track_index: The index among the file's video tracks, below `count_video_tracks(path)`.

    Raises:
        FileError: The file is not a video or, after its readable frames, it is corrupt or truncated.
    """
    return iter(VideoTrack(path, track_index))


@contextmanager
def _open_video_streams(path: Path) -> Iterator[tuple[av.container.InputContainer, list[av.VideoStream]]]:
    """Yield the open file and its video streams. Errors in the block become `FileError`."""
    try:
        with open_video_file(path) as container:
            streams = [
                stream for stream in container.streams.video if not stream.disposition & _COVER_IMAGE_DISPOSITIONS
            ]
            if container.metadata.get("major_brand") in _HEIF_BRANDS:  # its image items are covers or tiles
                streams = [stream for stream in streams if stream.frames > 1][:1]
            if not streams:
                raise InputError("has no video track.")
            if len(streams) > MAX_VIDEO_TRACKS:
                raise InputError(f"has {len(streams)} video tracks, over the limit of {MAX_VIDEO_TRACKS}.")
            yield container, streams
    except (av.FFmpegError, OSError) as error:
        raise FileError(path, f"is not a photo or video that can be read: {error.strerror}.") from None
    except InputError as error:
        raise FileError(path, str(error)) from None


def _demux_packets(container: av.container.InputContainer) -> Iterator[av.Packet | None]:
    """Yield the packets of every stream, and one None for each run of read errors."""
    error_count = 0
    while error_count < _MAX_CONSECUTIVE_READ_ERRORS:
        try:
            for packet in container.demux():
                error_count = 0 if packet.size else error_count
                yield packet
            return
        except av.FFmpegError:
            if not error_count:
                yield None
            error_count += 1


def _decode_packet(stream: av.VideoStream, packet: av.Packet | None) -> Sequence[av.VideoFrame | None]:
    """Return the frames that `packet` completes, or [None] if it is undecodable. None flushes the decoder."""
    try:
        frames = stream.decode(packet)
    except av.FFmpegError:
        return [None]
    for frame in frames:
        frame.time_base = stream.time_base  # flushed frames have none
    return frames


def _format_ranges(ranges: Sequence[_TimeRange]) -> str:
    listed = ", ".join(f"from {span.start_s:.1f} to {span.end_s:.1f} s" for span in ranges[:_MAX_LISTED_RANGES])
    omitted_count = len(ranges) - _MAX_LISTED_RANGES
    return f"{listed} and in {omitted_count} later ranges" if omitted_count > 0 else listed
