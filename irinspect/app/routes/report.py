"""The details of an inspection's report, and its exported files."""

import threading
from typing import Annotated, Any

from fastapi import APIRouter, Body, HTTPException, Response
from fastapi.responses import FileResponse

from irinspect.app.state import ChosenDirectory, State
from irinspect.batch.runs import EXPORT_NAMES
from irinspect.inspection.page import PAGE_NAME
from irinspect.inspection.report import (
    ReportForm,
    load_report_form,
    load_report_logo,
    save_report_form,
    write_inspection_reports,
)

router = APIRouter(prefix="/api/report", max_body_size=32 << 20)
_write_lock = threading.Lock()
"""Each write takes the run directory's lock, which refuses a second writer instead of making it wait."""


@router.get("")
def get_report(directory: ChosenDirectory) -> dict[str, Any]:
    return {"form": load_report_form(directory), "has_logo": bool(load_report_logo(directory))}


@router.patch("")
def update_form(changes: dict[str, Any], directory: ChosenDirectory) -> dict[str, Any]:
    """Store the fields in `changes`, and keep the others, which another tab may have changed."""
    with _write_lock:
        values = load_report_form(directory).model_dump() | changes
        save_report_form(directory, ReportForm.from_values(values, "The report's details"))
        return get_report(directory)


@router.get("/logo")
def get_logo(directory: ChosenDirectory) -> Response:
    return Response(load_report_logo(directory), media_type="image/png")


@router.put("/logo")
def set_logo(
    directory: ChosenDirectory, content: Annotated[bytes, Body(media_type="application/octet-stream")] = b""
) -> dict[str, Any]:
    """Store the PNG or JPEG `content` as the logo. An empty body removes it."""
    with _write_lock:
        save_report_form(directory, load_report_form(directory), content)
        return get_report(directory)


@router.post("/export")
def export_reports(directory: ChosenDirectory) -> list[str]:
    """Write the PDF, the workbook, the page and the tables, and return the names of those that can be downloaded."""
    with _write_lock:
        return [path.name for path in write_inspection_reports(directory)]


@router.get("/file")
def download_file(name: str, directory: ChosenDirectory, state: State) -> FileResponse:
    if name not in (*EXPORT_NAMES, PAGE_NAME) or not (path := state.require_chosen(directory / name)).is_file():
        raise HTTPException(404, f"{name} is not an exported file of this run.")
    return FileResponse(path, filename=f"{directory.name}-{name}")
