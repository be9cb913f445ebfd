"""File identity: the only place where it is computed and compared."""

import hashlib
import stat
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from isal import isal_zlib

from irinspect.frames import fff
from irinspect.frames.discover import InputFile

_CHUNK_BYTES = 2**20


@dataclass(frozen=True, slots=True)
class FileIdentity:
    """The checksums of a frame's content, in hexadecimal.

    Attributes:
        sha256: The identity. None in what was stored with run database 2 or review file 1.
        crc32: What those formats stored. It decides a comparison only where a SHA-256 is missing.
    """

    sha256: str | None
    crc32: str

    def matches(self, other: FileIdentity) -> bool:
        """Return whether `other` identifies the same content."""
        return self.sha256 == other.sha256 if self.sha256 and other.sha256 else self.crc32 == other.crc32


class IdentityIndex[Value]:
    """A multimap from file identity to values, which compares keys with `FileIdentity.matches`."""

    def __init__(self, items: Iterable[tuple[FileIdentity | None, Value]] = ()) -> None:
        self._buckets: dict[str, list[tuple[FileIdentity, Value]]] = defaultdict(list)
        for identity, value in items:
            if identity:
                self.add_value(identity, value)

    def add_value(self, identity: FileIdentity, value: Value) -> None:
        """Add `value` under `identity`."""
        self._buckets[identity.crc32].append((identity, value))

    def find_values(self, identity: FileIdentity | None) -> list[Value]:
        """Return the values of the same content as `identity`, in insertion order."""
        if identity is None:
            return []
        return [value for key, value in self._buckets.get(identity.crc32, ()) if key.matches(identity)]


def compute_identity(input_file: InputFile) -> FileIdentity | None:
    """Return the identity of a file, or of one frame of a sequence; None if it is not a readable regular file."""
    path, span = input_file.path, input_file.span
    try:
        if not stat.S_ISREG((status := path.stat()).st_mode):
            return None
        if span is None:
            return _hash_range(path, 0, status.st_size)
        with path.open("rb") as stream:
            if stream.read(len(fff.SIGNATURE)) == fff.SIGNATURE:
                return _hash_range(path, *span)
        # The frames of a TIFF stack are not contiguous byte ranges.
        key = f"{_hash_container(path, status.st_size, status.st_ctime_ns, status.st_mtime_ns)}{span}".encode()
        return FileIdentity(hashlib.sha256(key).hexdigest(), f"{isal_zlib.crc32(key):08x}")
    except OSError:
        return None


def compute_file_state(input_file: InputFile) -> str:
    """Return a digest of the path, size and timestamps. While it is unchanged, the content is not read again."""
    try:
        status = input_file.path.stat()
        state = status.st_size, status.st_mtime_ns, status.st_ctime_ns
    except OSError:
        state = None
    return hashlib.sha256(repr((str(input_file.path), input_file.span, state)).encode()).hexdigest()[:32]


@lru_cache(maxsize=16)
def _hash_container(path: Path, size: int, *timestamps_ns: int) -> str | None:
    return _hash_range(path, 0, size).sha256


def _hash_range(path: Path, start: int, end: int) -> FileIdentity:
    digest, crc32 = hashlib.sha256(), 0
    with path.open("rb") as stream:
        stream.seek(start)
        for offset in range(start, end, _CHUNK_BYTES):
            digest.update(chunk := stream.read(min(_CHUNK_BYTES, end - offset)))
            crc32 = isal_zlib.crc32(chunk, crc32)
    return FileIdentity(digest.hexdigest(), f"{crc32:08x}")
