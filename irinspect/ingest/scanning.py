"""Listing the surveys of a drop directory, and detecting changes in them without reading a file."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from irinspect.frames.discover import is_system_file
from irinspect.runtime.errors import FileError

type PatternMatcher = Callable[[str], str | None]


class DirectoryState(NamedTuple):
    """The result of `scan_directory`.

    Attributes:
        fingerprint: A digest of the names, sizes and timestamps of the files that are neither hidden nor excluded.
        file_count: The number of those files.
        changed_at: The POSIX time of the latest change, also of a directory or of a copy program's hidden file.
    """

    fingerprint: str
    file_count: int
    changed_at: float


def list_surveys(drop_directory: Path, find_pattern: PatternMatcher | None) -> tuple[dict[str, float], list[str]]:
    """List `drop_directory`, without its hidden and excluded entries.

    Returns:
        The modification time of each subdirectory by its name, and the names of the other entries.

    Raises:
        FileError: `drop_directory` cannot be listed.
    """
    try:
        entries = sorted(os.scandir(drop_directory), key=lambda entry: entry.name)
    except OSError as error:
        raise FileError(drop_directory, f"cannot be listed as a drop directory: {error.strerror}.") from None
    surveys, other_names = {}, []
    for entry in entries:
        if is_system_file(entry.name) or entry.name == "lost+found" or (find_pattern and find_pattern(entry.name)):
            continue
        try:
            if entry.is_dir():
                surveys[entry.name] = entry.stat().st_mtime
            else:
                other_names.append(entry.name)
        except OSError:  # `inspect` reports the cause
            surveys[entry.name] = 0
    return surveys, other_names


def scan_directory(root: Path, find_pattern: PatternMatcher | None = None) -> DirectoryState:
    """Return the state of the files under `root`, without those for which `find_pattern` gives a pattern.

    Copy programs restore modification times, so the inode's change time counts too. On Windows that field is the
    creation time, which a copy also sets.
    """
    files: list[tuple[str, int, int, int]] = []
    pending, visited, changed_ns = [(os.fspath(root), "")], set(), 0
    while pending:
        directory, prefix = pending.pop()
        try:
            if (real_path := os.path.realpath(directory)) in visited:
                continue
            visited.add(real_path)
            status, entries = Path(directory).stat(), sorted(os.scandir(directory), key=lambda entry: entry.name)
        except OSError as error:
            files.append((prefix, -1, error.errno or 0, 0))
            continue
        changed_ns = max(changed_ns, status.st_mtime_ns, status.st_ctime_ns)
        for entry in entries:
            name = prefix + entry.name
            if find_pattern and find_pattern(name):
                continue
            try:
                if entry.is_dir() and not is_system_file(entry.name):
                    pending.append((entry.path, f"{name}/"))
                    continue
                status = entry.stat()
            except OSError as error:
                files.append((name, -1, error.errno or 0, 0))
                continue
            changed_ns = max(changed_ns, status.st_ctime_ns, status.st_mtime_ns if os.name == "nt" else 0)
            if not is_system_file(entry.name):
                files.append((name, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return DirectoryState(hashlib.sha256(repr(files).encode()).hexdigest()[:32], len(files), changed_ns / 1e9)
