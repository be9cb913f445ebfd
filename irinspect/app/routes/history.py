"""A site's history: adding a survey, the trends of its faults, and its work orders."""

import datetime as dt
import re
import threading
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, HTTPException
from fastapi.responses import FileResponse

from irinspect.app.jobs import Job, Jobs
from irinspect.app.responses import ViewResponse
from irinspect.app.state import ChosenDirectory, Review, State
from irinspect.app.user_files import get_surveys_directory, list_recent_directories, parse_output_directory
from irinspect.batch.run_database import require_run
from irinspect.runtime.errors import InputError

router = APIRouter(prefix="/api/history")
_FILE_PATTERN = re.compile(r"images/[^/\\]+\.jpg|exports/[^/\\]+\.(csv|xlsx)")
_MAX_NAME_LENGTH = 60
_FaultId = Annotated[str, Body(embed=True)]
_write_lock = threading.Lock()
"""Each write takes the history's lock, which refuses a second writer instead of making it wait."""


@router.get("")
def get_history(directory: ChosenDirectory) -> ViewResponse:
    """Return the history, with the IDs of its work orders in the order of urgency, and the names of its exports."""
    from irinspect.history.page import STATUS_TITLES
    from irinspect.history.store import load_history
    from irinspect.history.work_order_files import list_work_orders

    history, today = load_history(directory), dt.date.today()
    faults = [
        vars(fault) | {"observations": None, "is_open": fault.is_open, "is_overdue": fault.is_overdue(today)}
        for fault in history.faults
    ]
    export_paths = sorted(directory.glob("exports/*.csv"), key=lambda path: path.stat().st_mtime, reverse=True)
    return ViewResponse(
        vars(history)
        | {
            "faults": faults,
            "status_titles": STATUS_TITLES,
            "work_order_ids": [fault.fault_id for fault in list_work_orders(history.faults, today)],
            "export_stems": [path.stem for path in export_paths],
        }
    )


@router.get("/file")
def get_file(name: str, directory: ChosenDirectory, state: State) -> FileResponse:
    if not _FILE_PATTERN.fullmatch(name) or not (path := state.require_chosen(directory / name)).is_file():
        raise HTTPException(404, f"{name} is not an image or an export of this history.")
    return FileResponse(path, filename=path.name, content_disposition_type="inline")


@router.get("/targets")
def list_targets(review: Review) -> dict[str, Any]:
    """Return the recent histories, and the directory to suggest: the history of this site, or else a new one."""
    from irinspect.history.store import is_history_directory, load_history

    survey = review.get_state().survey
    sites = {survey.details.site or frame.conditions.site for frame in survey.measured_frames} - {None}
    name = str(sites.pop()) if len(sites) == 1 else review.run_directory.name
    file_name = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", name)[:_MAX_NAME_LENGTH].lstrip(". ")
    histories = list(filter(is_history_directory, list_recent_directories()))
    for path in histories:
        with suppress(InputError):
            if load_history(path).title.casefold() == name.casefold():
                return {"histories": histories, "default_path": path}
    return {"histories": histories, "default_path": get_surveys_directory() / f"{file_name} history"}


@router.post("/add")
def add_survey(
    path: Annotated[str, Body()],
    date: Annotated[dt.date | None, Body()] = None,
    *,
    directory: ChosenDirectory,
    state: State,
    jobs: Jobs,
) -> Path:
    """Start to add the run in `directory` to the history `path`, and return that resolved."""
    from irinspect.history.update import update_history

    input_paths = [directory, *map(Path, require_run(directory, "inspect").inputs)]
    history_directory = state.choose_directory(parse_output_directory(path, input_paths))

    def add_run(job: Job) -> Path:
        return update_history(directory, history_directory, date=date, on_progress=job.set_progress).out

    jobs.start_job(history_directory, Job("history", directory), add_run)
    return history_directory


@router.post("/repair")
def mark_repaired(fault_id: _FaultId, directory: ChosenDirectory, state: State) -> ViewResponse:
    from irinspect.history import repairs

    with _write_lock:
        repairs.mark_repaired(directory, fault_id, user=state.reviewer)
    return get_history(directory)


@router.post("/repair/undo")
def unmark_repaired(fault_id: _FaultId, directory: ChosenDirectory) -> ViewResponse:
    from irinspect.history import repairs

    with _write_lock:
        repairs.unmark_repaired(directory, fault_id)
    return get_history(directory)


@router.post("/export")
def export_work_orders(only_new: Annotated[bool, Body(embed=True)], directory: ChosenDirectory) -> list[str]:
    """Export the work orders, and return the names of the files for `get_file`."""
    from irinspect.history import work_orders

    with _write_lock:
        paths = work_orders.export_work_orders(directory, only_new=only_new)
    return [path.relative_to(directory).as_posix() for path in paths]
