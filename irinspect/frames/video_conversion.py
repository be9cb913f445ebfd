"""Conversion of decoded video frames to upright RGB frames with square pixels."""

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from irinspect.frames.frame import Frame, check_size
from irinspect.runtime.errors import InputError

MAX_VIDEO_PIXELS = 40_000_000
_MAX_PIXEL_ASPECT_RATIO = 8


class FrameConverter:
    """Converts the frames of one stream as a player shows them. Not thread-safe."""

    def __init__(self, stream: av.VideoStream) -> None:
        if stream.codec_context is None:
            raise InputError("the video codec is not supported; use H.264.")
        ratio = float(stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio or 1)
        self._pixel_aspect_ratio = ratio if 1 / _MAX_PIXEL_ASPECT_RATIO <= ratio <= _MAX_PIXEL_ASPECT_RATIO else 1.0
        self._reformatter = VideoReformatter()  # its set-up takes longer than one conversion
        self._display_matrix: NDArray | None = None

    def convert_frame(self, video_frame: av.VideoFrame) -> Frame:
        """Return `video_frame` stretched to square pixels, then rotated and mirrored by the stream's display matrix.

        Raises:
            InputError: The frame exceeds `MAX_VIDEO_PIXELS`.
        """
        width = round(video_frame.width * max(self._pixel_aspect_ratio, 1))
        height = round(video_frame.height / min(self._pixel_aspect_ratio, 1))
        check_size(width, height, MAX_VIDEO_PIXELS)
        pixels = self._reformatter.reformat(video_frame, width, height, "rgb24", threads=1).to_ndarray()
        if self._display_matrix is None:
            side_data = video_frame.side_data.get("DISPLAYMATRIX")
            self._display_matrix = np.frombuffer(bytes(side_data), np.int32).reshape(3, 3) if side_data else np.eye(3)
        return Frame(np.ascontiguousarray(_apply_display_matrix(pixels, self._display_matrix)), "video")


def _apply_display_matrix(pixels: NDArray, matrix: NDArray) -> NDArray:
    """Apply the nearest quarter turn and reflection to `matrix`, which maps (x, y) to (a x + c y, b x + d y)."""
    (a, b), (c, d) = matrix[:2, :2].tolist()
    if abs(b) > abs(a):
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
