"""Snapshots and annotated videos."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from irinspect.frames.frame import Frame
from irinspect.personnel.verdicts import Outcome, Person
from irinspect.personnel.zones import Zone
from irinspect.storage.output_directory import OutputDirectory
from irinspect.watching.file_names import find_unused_name

_MAX_SIDE_PX = 1280
_OUTCOME_RGB = {"violates": (225, 30, 35), "cant_tell": (200, 150, 0), "complies": (20, 160, 70)}
_ZONE_RGB = {"work_area": (0, 160, 255), "restricted": (255, 0, 200)}
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_TIME_BASE = Fraction(1, 1000)


class BoxAnnotation(NamedTuple):
    """A box in frame pixels, the outcome that selects its colour, and its caption."""

    box: tuple[float, ...]
    outcome: Outcome
    caption: str


def draw_annotations(frame: Frame, annotations: Iterable[BoxAnnotation], zones: Sequence[Zone]) -> NDArray[np.uint8]:
    """Return `frame` with `annotations` and `zones` as RGB of limited size, with the even sides that H.264 needs."""
    scale = min(_MAX_SIDE_PX / max(frame.width, frame.height), 1)
    size = [max(int(side * scale) // 2 * 2, 2) for side in (frame.width, frame.height)]
    image = cv2.resize(frame.pixels, size, interpolation=cv2.INTER_AREA)
    if image.dtype != np.uint8:
        image = cv2.normalize(image, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    image = image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
    line_scale = max(max(size) / 800, 0.8)
    for zone in zones:
        vertices = (np.array(zone.polygon) * size).round().astype(np.int32)
        cv2.polylines(image, [vertices], True, _ZONE_RGB[zone.zone_type], round(2 * line_scale), cv2.LINE_AA)
    for box, outcome, caption in annotations:
        x1, y1, x2, y2 = (round(coordinate * scale) for coordinate in box)
        cv2.rectangle(image, (x1, y1), (x2, y2), _OUTCOME_RGB[outcome], round(2 * line_scale))
        (width, height), _ = cv2.getTextSize(caption, _FONT, 0.55 * line_scale, 1)
        left = max(min(x1, size[0] - width - 6), 0)  # the caption is at the feet, so that it does not cover the head
        cv2.rectangle(image, (left, y2 - height - 8), (left + width + 6, y2), _OUTCOME_RGB[outcome], cv2.FILLED)
        cv2.putText(image, caption, (left + 3, y2 - 5), _FONT, 0.55 * line_scale, (255,) * 3, 1, cv2.LINE_AA)
    return np.asarray(image, np.uint8)


def encode_snapshot(frame: Frame, people: Iterable[Person], rule: str, zones: Sequence[Zone]) -> bytes:
    """Return a JPEG of `frame` and its `zones`, in which `people` are marked as violating `rule`."""
    annotations = (BoxAnnotation(person.box, "violates", rule) for person in people)
    return _encode_jpeg(draw_annotations(frame, annotations, zones))


def encode_camera_image(frame: Frame) -> bytes:
    """Return a JPEG of `frame` with nothing drawn on it."""
    return _encode_jpeg(draw_annotations(frame, (), ()))


def _encode_jpeg(image: NDArray[np.uint8]) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 88])[1].tobytes()


class VideoWriter:
    """Writes H.264 as fragmented MP4 under its final name, so that the file still plays if the process is killed.

    The file enters the manifest when it is closed. That of a killed process is therefore never deleted.

    Args:
        directory: The run directory.
        name: The requested file name. The attribute `name` differs from it if a user's file is there.
        width: The frame width, which must be even.
        height: The frame height, which must be even.
    """

    def __init__(self, directory: OutputDirectory, name: str, width: int, height: int) -> None:
        self._directory, self.name = directory, find_unused_name(directory, name)
        directory.require_writable(self.name)
        directory.delete_files([self.name])  # the manifest entry of an earlier video that the user has removed
        (path := directory.path / self.name).parent.mkdir(exist_ok=True)
        options = {"movflags": "frag_keyframe+empty_moov"}
        self._container = av.open(f"file:{path}", "w", "mp4", container_options=options)
        self._stream = self._container.add_stream("libx264", options={"preset": "veryfast"}, width=width, height=height)
        self._stream.codec_context.time_base = _TIME_BASE
        self._timestamp_ms = -1

    def write_frame(self, time_s: float, image: NDArray[np.uint8]) -> None:
        """Append the RGB `image` at `time_s`."""
        video_frame = av.VideoFrame.from_ndarray(image, "rgb24")
        self._timestamp_ms = max(round(time_s * 1000), self._timestamp_ms + 1)
        video_frame.pts, video_frame.time_base = self._timestamp_ms, _TIME_BASE
        self._container.mux(self._stream.encode(video_frame))

    def close(self) -> None:
        """Flush the encoder and enter the file in the manifest."""
        self._container.mux(self._stream.encode(None))
        self._container.close()
        self._directory.adopt_files([self.name])
