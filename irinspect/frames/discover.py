"""Listing the files under the paths that a user names."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from irinspect.runtime.errors import FileError
from irinspect.storage.manifest import MANIFEST_NAME, Manifest

IMAGE_SUFFIXES = frozenset(
    {
        ".jpg",
        ".jpeg",
        ".jpe",
        ".png",
        ".tif",
        ".tiff",
        ".bmp",
        ".webp",
        ".heic",
        ".heif",
        ".hif",
        ".avif",
        ".fff",
        ".irg",
        ".is2",
        ".bmt",
    }
)
RUN_DATABASE_NAME = "run.sqlite"
_SYSTEM_FILES = frozenset({"thumbs.db", "desktop.ini", "ehthumbs.db"})
_SYSTEM_DIRECTORIES = frozenset({"__MACOSX", "System Volume Information", "$RECYCLE.BIN", "@eaDir", "#recycle"})
# In a run directory: documents, label files and tables, none of which is a frame.
_RUN_DOCUMENT_PATTERN = re.compile(
    r".*\.(sqlite(-\w+)?|pdf|xlsx|docx|html|json|geojson|xml|yaml|md)|labels/.*\.txt"
    r"|(frames|detections|findings|faults|suppressed_candidates|events|people)(\.previous-\d+)?\.csv",
    re.IGNORECASE,
)
# The images and videos of a version 2 run, which has no manifest to list them.
_RUN_MEDIA_PATTERN = re.compile(r"thermograms/[0-9a-f]{24}\.(js|jpg)|snapshots/\d{6}\.jpg|annotated/\d+_\w*\.mp4")


@dataclass(frozen=True)
class InputFile:
    """One input of a run.

    Attributes:
        path: The absolute path.
        name: The path relative to the directory given, with forward slashes. With several paths, it starts with what
            distinguishes them.
        ignored: The reason why this is not an input, or "".
        unreadable: The reason why it cannot be read, or "".
        span: For a frame of a sequence, the offset of its first byte and of the byte after its last.
        duplicate_of: The name of the input of which this is a byte-identical copy, or "".
    """

    path: Path
    name: str
    ignored: str = ""
    unreadable: str = ""
    span: tuple[int, int] | None = None
    duplicate_of: str = ""

    @property
    def file_name(self) -> str:
        """`name`, without the `#N` of a frame of a sequence."""
        return self.name.rpartition("#")[0] if self.span else self.name


def discover_files(paths: Sequence[Path], skip: Path | None = None) -> list[InputFile]:
    """List the files under `paths`.

    Args:
        paths: Files and directories.
        skip: A directory to leave out.

    Returns:
        Every file once, in name order. A run directory below `paths` is one ignored entry in place of its outputs;
        other files in it are listed.
    """
    roots = list(dict.fromkeys(Path(os.path.abspath(path)) for path in paths))  # noqa: PTH100 (links keep their names)
    directories = [root if root.is_dir() else root.parent for root in roots]
    is_one_drive = len({directory.anchor for directory in directories}) == 1
    base_length = len(Path(os.path.commonpath(directories)).as_posix().rstrip("/")) + 1 if is_one_drive else 0
    visited = {skip.resolve()} if skip else set()
    input_files: dict[str, InputFile] = {}
    for root in roots:
        for path, ignored, unreadable in _walk_directory(root, visited) if root.is_dir() else [(root, "", "")]:
            name = os.fsencode(path.as_posix()[base_length:] or ".").decode(errors="backslashreplace")
            input_files[name] = InputFile(path, name, ignored, unreadable)
    return [input_files[name] for name in sorted(input_files)]


def list_images(directory: Path) -> list[Path]:
    """Return the files under `directory` that have an image suffix; raise `FileError` if one cannot be listed."""
    input_files = discover_files([directory])
    if unreadable_file := next((file for file in input_files if file.unreadable), None):
        raise FileError(unreadable_file.path, unreadable_file.unreadable)
    return [file.path for file in input_files if not file.ignored and file.path.suffix.lower() in IMAGE_SUFFIXES]


def list_user_files(directory: Path) -> list[Path]:
    """Return the files under `directory` that could be inputs: those that are neither hidden nor a run's outputs."""
    return [path for path, ignored, _ in _walk_directory(directory, set(), detect_root_run=True) if not ignored]


class _RunOutputs:
    """Recognises the files that belong to the run in `directory`."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        try:
            self._managed_names = set(Manifest(directory).checksums)
        except FileError, OSError:
            self._managed_names = set()
        self._has_unlisted_label_images = (directory / "data.yaml").exists() and not (
            directory / MANIFEST_NAME
        ).exists()

    def __contains__(self, path: Path) -> bool:
        name = path.relative_to(self._directory).as_posix()
        return bool(
            name in self._managed_names
            or _RUN_DOCUMENT_PATTERN.fullmatch(name)
            or _RUN_MEDIA_PATTERN.fullmatch(name)
            or (self._has_unlisted_label_images and name.startswith("images/") and name.endswith(".jpg"))
            or is_system_file(path.name)
        )


def _walk_directory(root: Path, visited: set[Path], detect_root_run: bool = False) -> Iterator[tuple[Path, str, str]]:
    """Yield (path, ignored, unreadable). Linked directories come last, so that one reachable twice keeps its name."""
    pending: list[tuple[Path, _RunOutputs | None]] = [(root, None)]
    pending_links: list[tuple[Path, _RunOutputs | None]] = []
    while pending or pending_links:
        directory, run_outputs = (pending or pending_links).pop()
        if (real_path := directory.resolve()) in visited:
            continue
        visited.add(real_path)
        try:
            entries = sorted(os.scandir(directory), key=lambda entry: entry.name)
        except OSError as error:
            yield directory, "", f"is a directory that cannot be listed: {error.strerror}."
            continue
        if (detect_root_run or directory != root) and any(entry.name == RUN_DATABASE_NAME for entry in entries):
            yield directory, "is the output directory of an earlier run.", ""
            run_outputs = _RunOutputs(directory)
        for entry in entries:
            path = directory / entry.name
            is_ignored = is_system_file(entry.name)
            if not is_ignored and os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where access is denied)
                (pending_links if entry.is_symlink() else pending).append((path, run_outputs))
            elif run_outputs is None or path not in run_outputs:
                yield path, "is a hidden or system file." if is_ignored else "", ""


def is_system_file(name: str) -> bool:
    """Return whether the file or directory `name` is hidden, or is made by an operating system or an office program."""
    is_hidden = name.startswith(("._", "~$")) or (
        name.startswith(".") and Path(name).suffix.lower() not in IMAGE_SUFFIXES
    )
    return is_hidden or name.lower() in _SYSTEM_FILES or name in _SYSTEM_DIRECTORIES
