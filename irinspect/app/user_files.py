"""The app's own files: the default output directory, the list of recent directories, and drafts of survey sheets."""

import hashlib
import json
import logging
import os
import threading
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Annotated, Self

import platformdirs
from pydantic import Field

from irinspect.inspection.export.profile import get_config_directory
from irinspect.runtime.errors import FileError, InputError
from irinspect.runtime.settings import Settings
from irinspect.storage.atomic_writes import write_text
from irinspect.storage.bounded_reads import read_bounded_bytes
from irinspect.storage.versions import require_supported_version

log = logging.getLogger("irinspect")
FORMAT_VERSION = 1
MAX_CELL_LENGTH = 2000
_MAX_RECENT_COUNT = 30
_MAX_FILE_BYTES = 64 << 20
_FILE_LOCK = threading.Lock()


class _UserFile(Settings):
    format_version: int = FORMAT_VERSION

    @classmethod
    def read(cls, path: Path) -> Self:
        """Return the content of `path`, or the defaults if it is absent; raise `FileError` if it is unusable."""
        if not path.exists():
            return cls()
        try:
            values = json.loads(read_bounded_bytes(path, _MAX_FILE_BYTES))
            require_supported_version(path, values["format_version"], FORMAT_VERSION)
        except ValueError, LookupError, TypeError, RecursionError:
            raise FileError(path, "is corrupt; delete it.") from None
        return cls.from_values(values, path)


class _RecentDirectories(_UserFile):
    paths: tuple[str, ...] = ()


class SetupEdits(_UserFile):
    """What a user has entered for a survey. None keeps the current value.

    Attributes:
        cells: The edited cells of the survey sheet, by file and then by column header.
        standard: The rule pack.
        run_directory: The output directory of a new survey.
    """

    cells: dict[str, dict[str, Annotated[str, Field(max_length=MAX_CELL_LENGTH)]]] = Field(default_factory=dict)
    standard: str | None = None
    run_directory: str | None = None


def get_surveys_directory() -> Path:
    """Return the directory in which new runs, histories and copies of dropped images are created by default."""
    return platformdirs.user_documents_path() / "irinspect"


def find_unused_path(path: Path) -> Path:
    """Return `path` or, if it exists, the first unused `NAME (N)` beside it."""
    candidates = (path.with_name(f"{path.name} ({number})") if number > 1 else path for number in count(1))
    return next(candidate for candidate in candidates if not os.path.lexists(candidate))


def parse_output_directory(text: str, input_paths: Iterable[Path]) -> Path:
    """Return the typed path `text` resolved; raise `InputError` if it is relative or is in one of `input_paths`."""
    path = Path(os.path.expanduser(text.strip()))  # noqa: PTH111 (`Path.expanduser` raises for an unknown user)
    if not path.is_absolute() or "\0" in text:
        raise InputError(f"Give a full path, such as {get_surveys_directory() / 'name'}; got {text!r}.")
    for input_path in input_paths:
        if path.resolve().is_relative_to(input_path.resolve()):
            raise FileError(path, f"is inside {input_path}, which is only read; choose a directory outside it.")
    return path.resolve()


def list_recent_directories() -> list[Path]:
    """Return the runs and histories that were opened or written, the latest first."""
    try:
        return list(map(Path, _RecentDirectories.read(_get_recent_path()).paths))
    except FileError as error:
        log.warning("Recent surveys are not listed: %s", error)
        return []


def remember_directory(directory: Path) -> None:
    """Put `directory` first among the recent ones. A failure is only logged."""
    try:
        with _FILE_LOCK:
            paths = dict.fromkeys((str(directory), *_RecentDirectories.read(_get_recent_path()).paths))
            _write_user_file(_get_recent_path(), _RecentDirectories(paths=tuple(paths)[:_MAX_RECENT_COUNT]))
    except (FileError, OSError, ValueError) as error:
        log.warning("%s is not added to the recent surveys: %s", directory, error)


def load_draft(directory: Path) -> SetupEdits:
    """Return the edits that were made for the images or the run in `directory`, and are not yet in a run."""
    return SetupEdits.read(_get_draft_path(directory))


def update_draft(directory: Path, edits: SetupEdits) -> None:
    """Add `edits` to the draft of `directory`. The other cells stay, since another tab may have set them."""
    with _FILE_LOCK:
        draft = load_draft(directory)
        cells = draft.cells | {file: draft.cells.get(file, {}) | row for file, row in edits.cells.items()}
        values = edits.model_dump(include={"standard", "run_directory"}, exclude_none=True)
        _write_user_file(_get_draft_path(directory), draft.model_copy(update=values | {"cells": cells}))


def delete_draft(directory: Path) -> None:
    """Delete the draft of `directory`, if there is one."""
    _get_draft_path(directory).unlink(missing_ok=True)


def _write_user_file(path: Path, content: _UserFile) -> None:
    write_text(path, json.dumps(content.model_dump()))


def _get_recent_path() -> Path:
    return get_config_directory() / "recent.json"


def _get_draft_path(directory: Path) -> Path:
    return get_config_directory() / "drafts" / f"{hashlib.sha256(os.fsencode(directory)).hexdigest()[:32]}.json"
