"""Frames from one connection to an RTSP camera."""

import errno
import ssl
from collections.abc import Callable, Collection, Generator
from functools import partial

import av

from irinspect.frames.frame import Frame
from irinspect.frames.video_address import CameraAddress
from irinspect.frames.video_conversion import FrameConverter
from irinspect.frames.video_tls import diagnose_tls_failure, open_tls_options
from irinspect.runtime.errors import InputError

type DeferredFrame = Callable[[], Frame]
"""Converts a decoded frame when called, so that a dropped frame costs no conversion."""

_CONTAINER_OPTIONS = {"rtsp_transport": "tcp", "allowed_media_types": "video", "analyzeduration": "500000"}
_TIMEOUT_S = 5.0


class CameraError(InputError):
    """A camera gives no frames. Neither the message nor a chained exception holds the camera's address."""

    def __init__(self, cause: str, is_authentication_failure: bool = False) -> None:
        super().__init__(cause)
        self.is_authentication_failure = is_authentication_failure


def read_camera_frames(address: CameraAddress, trusted_fingerprints: Collection[str] = ()) -> Generator[DeferredFrame]:
    """Connect to a camera and yield its frames as they arrive.

    Args:
        address: The camera.
        trusted_fingerprints: The SHA-256 fingerprints of TLS certificates to accept although they are self-signed.

    Raises:
        CameraError: The connection failed or ended. The iteration never ends otherwise.
    """
    try:
        with (
            open_tls_options(address, trusted_fingerprints, _TIMEOUT_S) as tls_options,
            av.open(address.url, container_options=_CONTAINER_OPTIONS | tls_options, timeout=_TIMEOUT_S) as container,
        ):
            for stream in container.streams.video[:1]:
                converter = FrameConverter(stream)
                for packet in container.demux(stream):
                    try:
                        video_frames = packet.decode()
                    except av.InvalidDataError:  # the decoder recovers at the next key frame
                        continue
                    yield from (partial(converter.convert_frame, video_frame) for video_frame in video_frames)
        failure = CameraError("the stream ended")
    except av.HTTPUnauthorizedError, av.HTTPForbiddenError:
        failure = CameraError("the camera refused the user name or password", is_authentication_failure=True)
    except av.ExitError, TimeoutError:
        failure = CameraError(f"no frame for {_TIMEOUT_S:g} s")
    except ssl.SSLCertVerificationError as error:
        failure = CameraError(f"the trusted TLS certificate is invalid ({error.verify_message}); renew it")
    except (av.FFmpegError, OSError) as error:
        may_be_tls = address.scheme == "rtsps" and (error.errno == errno.EIO or isinstance(error, ssl.SSLError))
        tls_cause = diagnose_tls_failure(address, trusted_fingerprints, _TIMEOUT_S) if may_be_tls else None
        failure = CameraError(tls_cause or str(error.strerror))
    except InputError as error:
        failure = CameraError(str(error).rstrip("."))
    raise failure  # outside the handlers, because FFmpeg's exceptions hold the address
