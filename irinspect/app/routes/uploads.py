"""Dropped directories. A browser does not reveal their path, so it sends a copy of each file."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path, PurePath
from typing import Annotated

import anyio
from fastapi import APIRouter, Body, Depends, HTTPException, Query, Request

from irinspect.app.services import depend_on_service
from irinspect.app.state import State
from irinspect.app.user_files import find_unused_path, get_surveys_directory
from irinspect.runtime.errors import FileError, InputError
from irinspect.storage.atomic_writes import write_atomically

router = APIRouter(prefix="/api/uploads")
MAX_FILE_BYTES = 8 << 30
MAX_PATH_DEPTH = 32


@contextmanager
def _open_uploads() -> Iterator[dict[str, Path]]:
    """Yield the directory of each unfinished upload by its ID, and delete those that remain."""
    uploads: dict[str, Path] = {}
    try:
        yield uploads
    finally:
        for directory in uploads.values():
            shutil.rmtree(directory, ignore_errors=True)


_Uploads = Annotated[dict[str, Path], depend_on_service(_open_uploads)]


def _get_upload_directory(upload_id: str, uploads: _Uploads) -> Path:
    if upload_id not in uploads:
        raise HTTPException(404, f"There is no unfinished upload with upload_id {upload_id}.")
    return uploads[upload_id]


_UploadDirectory = Annotated[Path, Depends(_get_upload_directory)]


@router.post("")
def begin_upload(uploads: _Uploads) -> str:
    """Create a hidden directory, so that an interrupted copy is never taken for a survey, and return its ID."""
    (parent := get_surveys_directory() / "images").mkdir(parents=True, exist_ok=True)
    directory = Path(tempfile.mkdtemp(prefix=".upload-", dir=parent))
    uploads[directory.name] = directory
    return directory.name


@router.put("/file")
async def upload_file(
    request: Request, directory: _UploadDirectory, name: str, modified_ms: Annotated[int, Query(ge=0, lt=2**45)]
) -> bool:
    """Store the request's body as the file `name`, with the modification time of the original."""
    if (path := directory / _validate_relative_path(name)).exists():
        raise FileError(name, "was dropped twice.")
    with write_atomically(path) as temporary_path:
        async with await anyio.open_file(temporary_path, "wb") as stream:
            byte_count = 0
            async for chunk in request.stream():
                if (byte_count := byte_count + len(chunk)) > MAX_FILE_BYTES:
                    raise FileError(
                        name, f"is over the limit of {MAX_FILE_BYTES >> 30} GB; choose its directory instead."
                    )
                await stream.write(chunk)
        os.utime(temporary_path, (modified_ms / 1000,) * 2)
    return True


@router.post("/finish")
def finish_upload(
    name: Annotated[str, Body(embed=True)], directory: _UploadDirectory, uploads: _Uploads, state: State
) -> Path:
    """Give the copy the name of the dropped directory, and return its path."""
    base_name = _validate_relative_path(name or f"{date.today()} images").name
    path = directory.rename(find_unused_path(directory.with_name(base_name)))
    del uploads[directory.name]
    return state.choose_directory(path)


@router.delete("")
def cancel_upload(directory: _UploadDirectory, uploads: _Uploads) -> bool:
    shutil.rmtree(uploads.pop(directory.name), ignore_errors=True)
    return True


def _validate_relative_path(name: str) -> PurePath:
    path = PurePath(name)
    if path.anchor or ".." in path.parts or "\0" in name or not 0 < len(path.parts) <= MAX_PATH_DEPTH:
        raise InputError(f"name must be a relative path of at most {MAX_PATH_DEPTH} levels, got {name!r}.")
    return path
