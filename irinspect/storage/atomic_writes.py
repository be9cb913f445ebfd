"""Atomic file writes, and CSV in which users' text stays text."""

import csv
import errno
import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from irinspect.runtime.errors import FileError

_FORMULA_PATTERN = re.compile(r"[=+\-@\t\r]")
_TEMPORARY_PREFIX = ".irinspect-tmp-"


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path with the suffix of `path`, which is renamed to `path` when the block succeeds.

    Commands write through `OutputDirectory.write_file`, which first checks that `path` may be replaced.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f"{_TEMPORARY_PREFIX}{uuid.uuid4().hex}{path.suffix}")
    try:
        yield temporary_path
        temporary_path.replace(path)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise FileError(path, f"cannot be written: {error.strerror}; make room and repeat the command.") from None
        raise
    finally:
        temporary_path.unlink(missing_ok=True)


def is_temporary_file(path: Path) -> bool:
    """Return whether `path` is named as the temporary files of `write_atomically` are."""
    return path.name.startswith(_TEMPORARY_PREFIX)


def remove_temporary_files(directory: Path) -> None:
    """Delete the temporary files that a killed process left in `directory`, which the caller must have locked."""
    for path in directory.glob(f"{_TEMPORARY_PREFIX}*"):
        path.unlink()


def write_text(path: Path, text: str) -> None:
    """Write `text` to `path` atomically, as UTF-8."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8")


def write_csv_rows(path: Path, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write UTF-8 CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe.

    Args:
        path: The file, usually a temporary path.
        columns: The header.
        rows: The cells of each row.
    """
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(map(escape_formula, columns))
        writer.writerows([escape_formula(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def escape_formula(text: str) -> str:
    """Return `text` with a leading apostrophe if a spreadsheet would run it as a formula."""
    return f"'{text}" if _FORMULA_PATTERN.match(text) else text


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write the header `columns` and the cells of `rows` to `path` atomically, as `write_csv_rows` does."""
    with write_atomically(path) as temporary_path:
        write_csv_rows(temporary_path, columns, rows)


def require_new(path: Path) -> None:
    """Raise `FileError` if `path` is a file or a non-empty directory."""
    if path.is_file() or (path.is_dir() and any(path.iterdir())):
        raise FileError(path, "already exists and would be overwritten; choose another --out.")
