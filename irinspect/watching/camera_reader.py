"""Reading a live camera without lag: only the newest frame is queued, and the frames that it replaces are counted."""

import threading
import time
from collections import deque
from collections.abc import Collection, Generator
from contextlib import closing

from irinspect.frames.frame import Frame
from irinspect.frames.video_address import CameraAddress
from irinspect.frames.video_camera import CameraError, DeferredFrame, read_camera_frames
from irinspect.runtime.errors import InputError

_RETRY_DELAY_S = 1.0
_AUTHENTICATION_RETRY_DELAY_S = 60.0  # cameras lock an account after a few quick failures
_FRAME_TIMEOUT_S = 12.0
_POLL_INTERVAL_S = 0.2


class CameraReader:
    """Receives a camera's frames on a thread, and reconnects after each failure.

    Args:
        address: The camera.
        trusted_fingerprints: The TLS certificates to accept although they are self-signed.
    """

    def __init__(self, address: CameraAddress, trusted_fingerprints: Collection[str] = ()) -> None:
        self.dropped_frame_count = 0
        self._address, self._trusted_fingerprints = address, trusted_fingerprints
        self._queue: deque[tuple[float, DeferredFrame | CameraError]] = deque()
        self._queue_changed = threading.Condition()

    def read_frames(self, stop: threading.Event) -> Generator[tuple[float, Frame | CameraError]]:
        """Yield (monotonic time of arrival, a frame or the cause of having none) until `stop` is set."""
        is_closed = threading.Event()
        (receiver := threading.Thread(target=self._receive_frames, args=(is_closed,), daemon=True)).start()
        last_item_time = time.monotonic()
        try:
            while not stop.is_set():
                with self._queue_changed:
                    has_item = self._queue_changed.wait_for(lambda: self._queue, _POLL_INTERVAL_S)
                    item = self._queue.popleft() if has_item else None
                if item:
                    last_item_time = time.monotonic()
                    yield item[0], _convert_item(item[1])
                elif time.monotonic() - last_item_time > _FRAME_TIMEOUT_S:  # connected, but no packet is decodable
                    last_item_time = time.monotonic()
                    yield last_item_time, CameraError(f"no frame for {_FRAME_TIMEOUT_S:g} s")
        finally:
            is_closed.set()
            receiver.join(_RETRY_DELAY_S)  # a blocked connection must not delay the end of the run

    def _receive_frames(self, is_closed: threading.Event) -> None:
        while not is_closed.is_set():
            try:
                with closing(read_camera_frames(self._address, self._trusted_fingerprints)) as frames:
                    for deferred_frame in frames:
                        if is_closed.is_set():
                            return
                        self._enqueue_item(deferred_frame)
            except CameraError as error:
                self._enqueue_item(error)
                is_closed.wait(_AUTHENTICATION_RETRY_DELAY_S if error.is_authentication_failure else _RETRY_DELAY_S)

    def _enqueue_item(self, item: DeferredFrame | CameraError) -> None:
        with self._queue_changed:
            if self._queue and not isinstance(self._queue[-1][1], CameraError):
                self._queue.pop()
                self.dropped_frame_count += 1
            self._queue.append((time.monotonic(), item))
            self._queue_changed.notify()


def _convert_item(item: DeferredFrame | CameraError) -> Frame | CameraError:
    try:
        return item if isinstance(item, CameraError) else item()
    except InputError as error:
        return CameraError(f"a frame {str(error).rstrip('.')}")
