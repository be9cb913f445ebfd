"""Starting, cancelling and resuming an inspection, and the demo."""

from pathlib import Path
from typing import Any

from fastapi import APIRouter, HTTPException

from irinspect.app.jobs import Job, Jobs
from irinspect.app.responses import ViewResponse
from irinspect.app.state import ChosenDirectory, State
from irinspect.app.survey_setup import load_setup, prepare_inspection
from irinspect.app.user_files import (
    SetupEdits,
    delete_draft,
    get_surveys_directory,
    load_draft,
    remember_directory,
    update_draft,
)
from irinspect.batch.run_database import read_run_metadata

router = APIRouter(prefix="/api/surveys")


@router.get("/setup")
def get_setup(directory: ChosenDirectory, jobs: Jobs) -> ViewResponse:
    """Return the setup of the run in `directory`, or of a new run of the images there, with the draft of its edits."""
    setup, metadata = load_setup(directory), read_run_metadata(directory)
    return ViewResponse(
        {
            "input_paths": setup.input_paths,
            "run_directory": setup.run_directory,
            "state": _describe_run(metadata.is_complete, jobs.is_running(directory)) if metadata else "new",
            "standard": setup.standard,
            "standards": setup.list_standards(),
            "table": setup.table,
            "sheet_error": setup.sheet_error,
            "draft": load_draft(directory).model_dump(exclude={"format_version"}, exclude_none=True),
        }
    )


@router.patch("/draft")
def save_draft(edits: SetupEdits, directory: ChosenDirectory) -> bool:
    update_draft(directory, edits)
    return True


@router.delete("/draft")
def discard_draft(directory: ChosenDirectory) -> bool:
    delete_draft(directory)
    return True


@router.post("/start")
def start_survey(edits: SetupEdits, directory: ChosenDirectory, state: State, jobs: Jobs) -> Path:
    """Inspect the images in `directory`, or those of the run there, with `edits`. Return the run directory."""
    from irinspect.inspection.inspect import inspect

    if has_edits := edits != SetupEdits():  # they replace the draft
        for file, row in load_draft(directory).cells.items():
            if row.keys() - edits.cells.get(file, {}).keys():
                raise HTTPException(409, f"The row `{file}` was edited in another window. Reload this page to see it.")
    arguments = prepare_inspection(load_setup(directory), edits)
    run_directory = state.choose_directory(arguments["out"])

    def run_inspection(job: Job) -> Path:
        def report_progress(done_count: int, total_count: int) -> None:
            if job.source == directory and not job.total_count:  # the run now holds the edits
                job.source = run_directory
                remember_directory(run_directory)
                if has_edits:
                    delete_draft(directory)
            job.set_progress(done_count, total_count)

        inspect(**arguments, on_progress=report_progress, stop=job.stop)
        return run_directory

    jobs.start_job(run_directory, Job("survey", directory), run_inspection)
    return run_directory


@router.post("/demo")
def start_demo(state: State, jobs: Jobs) -> Path:
    """Write and inspect the demo's surveys, and return their directory."""
    import irinspect

    directory = state.choose_directory(get_surveys_directory() / "demo")

    def run_demo(_: Job) -> Path:
        result = irinspect.demo(directory)
        remember_directory(result.history.out)
        return result.out

    if not jobs.is_running(directory):
        jobs.start_job(directory, Job("demo"), run_demo)
    return directory


@router.get("/job")
def get_job(directory: ChosenDirectory, jobs: Jobs) -> dict[str, Any]:
    if not (job := jobs.jobs.get(directory)):
        raise HTTPException(404, f"This app has not written in {directory} since it started.")
    return {name: value for name, value in vars(job).items() if name != "stop"} | {"is_stopping": job.stop.is_set()}


@router.post("/cancel")
def cancel_job(directory: ChosenDirectory, jobs: Jobs) -> dict[str, Any]:
    if jobs.is_running(directory):
        jobs.jobs[directory].stop.set()
    return get_job(directory, jobs)


def _describe_run(is_complete: bool, is_running: bool) -> str:
    return "running" if is_running else "complete" if is_complete else "incomplete"
