"""The visible-light photo that a thermogram's file embeds."""

import imagecodecs

from irinspect.frames import jpeg, plain_image
from irinspect.runtime.errors import InputError


def convert_to_jpeg(stored_photo: bytes) -> bytes:
    """Return `stored_photo` as JPEG, or no bytes if it is damaged. Only FLIR stores a PNG, with Y, Cb and Cr as RGB."""
    if not stored_photo.startswith(plain_image.PNG_SIGNATURE):
        return stored_photo if stored_photo.startswith(jpeg.SIGNATURE) else b""
    try:
        return bytes(imagecodecs.jpeg8_encode(plain_image.decode_frame(stored_photo).pixels, 85, colorspace="YCbCr"))
    except InputError, OSError, ValueError, SyntaxError:
        return b""
