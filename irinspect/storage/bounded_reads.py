"""Reading a whole file, up to a size limit."""

from pathlib import Path

from irinspect.runtime.errors import FileError, InputError
from irinspect.storage.spreadsheets import decode_text


def read_bounded_bytes(path: Path, max_bytes: int) -> bytes:
    """Return the content of `path`, or raise `FileError` if it is unreadable or larger than `max_bytes`."""
    try:
        if path.stat().st_size > max_bytes:
            raise FileError(path, f"is over the limit of {max_bytes >> 20} MB for a file of its type.")
        return path.read_bytes()
    except OSError as error:
        raise FileError(path, f"cannot be read: {error.strerror}.") from None


def read_lines(path: Path, max_bytes: int) -> list[str]:
    """Return the lines of the Unicode text file `path`, or raise `FileError` as `read_bounded_bytes` does."""
    data = read_bounded_bytes(path, max_bytes)
    try:
        return decode_text(data, encoding_option=None).splitlines()
    except InputError as error:
        raise FileError(path, str(error)) from None
