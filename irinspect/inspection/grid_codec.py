"""The temperature grid as a run stores it and its page reads it: tenths of a degree, delta-coded and deflated."""

import hashlib

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

MISSING_TENTHS = -32768


def encode_grid(celsius: NDArray[np.float32]) -> bytes:
    """Return `celsius`, with NaN for missing readings, as compressed bytes."""
    tenths = np.rint(np.multiply(celsius, 10, dtype=np.float64)).ravel().clip(-32767, 32767)
    tenths[np.isnan(tenths)] = MISSING_TENTHS
    deltas: NDArray = np.diff(tenths.astype(np.int16), prepend=np.int16(0))
    zigzag = (deltas << 1) ^ (deltas >> 15)  # small deltas of either sign leave the high byte at zero
    return isal_zlib.compress(np.concatenate([zigzag.astype(np.uint8), (zigzag >> 8).astype(np.uint8)]).data, 1)


def hash_grid(encoded: bytes) -> str:
    """Return the SHA-256 of the grid in `encoded`. The compressor can give one grid different bytes."""
    return hashlib.sha256(isal_zlib.decompress(encoded)).hexdigest()


def decode_grid(encoded: bytes, width: int, height: int) -> NDArray[np.float64]:
    """Return the (`height`, `width`) grid in °C for the result of `encode_grid`."""
    tenths = decode_tenths(encoded, width, height)
    return np.where(tenths == MISSING_TENTHS, np.nan, tenths / 10)


def decode_tenths(encoded: bytes, width: int, height: int) -> NDArray[np.int16]:
    """Return the grid as `decode_grid` does, but in tenths of a degree, with `MISSING_TENTHS` for no reading."""
    low_bytes, high_bytes = np.frombuffer(isal_zlib.decompress(encoded), np.uint8).reshape(2, -1)
    zigzag = high_bytes.astype(np.uint16) << 8 | low_bytes
    deltas = ((zigzag >> 1) ^ -(zigzag & 1)).view(np.int16)
    return deltas.cumsum(dtype=np.int16).reshape(height, width)
