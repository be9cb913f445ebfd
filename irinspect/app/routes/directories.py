"""Choosing a directory: the names of subdirectories, and the recent runs and histories. No file is served here."""

import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import psutil
from fastapi import APIRouter, Body

from irinspect.app.jobs import Jobs
from irinspect.app.state import State, get_directory_type
from irinspect.app.user_files import get_surveys_directory, list_recent_directories, remember_directory
from irinspect.batch.records import replace_surrogates
from irinspect.batch.run_database import read_run_metadata
from irinspect.frames.discover import RUN_DATABASE_NAME
from irinspect.runtime.errors import FileError, InputError

router = APIRouter(prefix="/api/directories")
MAX_LISTED_COUNT = 2000
_MEDIA_PREFIXES = ("/media/", "/mnt/", "/run/media/", "/Volumes/")
_DATABASE_TYPES = {"history.sqlite": "history", RUN_DATABASE_NAME: "run"}


@router.get("")
def list_subdirectories(path: str = "~") -> dict[str, Any]:
    """Return the visible subdirectories of `path`, and the number of its files."""
    directory = _resolve_directory(path)
    try:
        entries = [entry for entry in os.scandir(directory) if not entry.name.startswith(".")]
    except OSError as error:
        raise FileError(directory, f"cannot be listed: {error.strerror}.") from None
    paths = sorted((Path(entry) for entry in entries if os.path.isdir(entry)), key=lambda path: path.name.casefold())  # noqa: PTH112
    return _describe_directory(directory) | {
        "parent": None if directory.parent == directory else replace_surrogates(str(directory.parent)),
        "subdirectories": list(map(_describe_directory, paths[:MAX_LISTED_COUNT])),
        "omitted_count": max(len(paths) - MAX_LISTED_COUNT, 0),
        "file_count": len(entries) - len(paths),
    }


@router.get("/roots")
def list_roots() -> dict[str, str]:
    """Return the usual starting points and the mounted cards and drives, by title."""
    mount_points = (partition.mountpoint for partition in psutil.disk_partitions())
    drives = [Path(path) for path in mount_points if os.name == "nt" or path.startswith(_MEDIA_PREFIXES)]
    roots = {"Home": Path.home(), "Surveys": get_surveys_directory()} | {
        path.name or str(path): path for path in drives
    }
    return {title: str(path) for title, path in roots.items() if path.is_dir()}


@router.post("/choose")
def choose_directory(path: Annotated[str, Body(embed=True)], state: State) -> dict[str, Any]:
    """Allow requests for the directory `path`, and return it with its `content`: `run`, `history` or null."""
    description = _describe_directory(directory := _resolve_directory(path))
    if description["content"]:
        get_directory_type(directory)
        remember_directory(directory)
    state.choose_directory(directory)
    return description


@router.get("/recent")
def list_recent(state: State, jobs: Jobs) -> list[dict[str, Any]]:
    """Return the recent runs and histories that still exist."""
    entries = []
    for directory in dict.fromkeys(filter(None, (*list_recent_directories(), state.initial_directory))):
        with suppress(InputError, OSError):
            directory_type, metadata = get_directory_type(directory), read_run_metadata(directory)
            time = metadata.started_at if metadata else datetime.fromtimestamp(directory.stat().st_mtime)
            entries.append(
                _describe_directory(directory)
                | {"type": directory_type, "time": time, "is_running": jobs.is_running(directory)}
                | {"is_complete": metadata is None or metadata.is_complete}
            )
    return entries


def _resolve_directory(text: str) -> Path:
    if not (path := Path(os.path.expanduser(text.strip().strip('"')))).is_dir():  # noqa: PTH111 (~unknown stays as it is)
        raise FileError(text, "is not a directory.")
    return path.resolve()


def _describe_directory(path: Path) -> dict[str, Any]:
    content = next((content for name, content in _DATABASE_TYPES.items() if (path / name).is_file()), None)
    return {
        "path": replace_surrogates(str(path)),
        "name": replace_surrogates(path.name or str(path)),
        "content": content,
    }
