"""`irinspect inspect`."""

import logging
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

from sqlalchemy import select

from irinspect.batch.engine import BatchEngine, ProgressCallback
from irinspect.batch.inputs import Paths, list_inputs, to_path_list
from irinspect.batch.planning import RunPlan, plan_run
from irinspect.batch.runs import EXPORT_NAMES, Run, start_run
from irinspect.batch.selection import parse_exclude, require_inputs
from irinspect.batch.settings import log_setting_changes, save_settings
from irinspect.batch.tasks import FrameSteps, TaskResult
from irinspect.batch.workers import locate_model, open_workers
from irinspect.detection.model_file import ModelFile
from irinspect.frames.sequence import expand_sequences
from irinspect.frames.units import parse_unit
from irinspect.inspection.export.letterhead import load_letterhead, request_exports
from irinspect.inspection.fault_store import merge_findings
from irinspect.inspection.finding_ids import FindingIdAllocator
from irinspect.inspection.frame_analysis import FrameAnalysis, inspect_frame, screen_photo
from irinspect.inspection.frame_store import load_id_records, save_analyses, save_conditions, save_extra_cells
from irinspect.inspection.migration import INSPECT_SCHEMA
from irinspect.inspection.related_files import list_unmeasured_thermograms, resolve_related_files, save_photos
from irinspect.inspection.report_details import ReportDetails, save_report_details
from irinspect.inspection.reports import load_reviewed_survey, write_reports
from irinspect.inspection.result import InspectionResult
from irinspect.inspection.review_files import ReviewEntry, read_directory_reviews
from irinspect.inspection.review_store import (
    delete_reviews_of_other_frames,
    has_unrecorded_state,
    select_reviews_of_run,
)
from irinspect.inspection.run_setup import (
    RunSetup,
    build_tasks,
    locate_standard,
    log_setup_changes,
    parse_grade,
    resolve_setup,
)
from irinspect.inspection.schema import InspectSettings, findings_table, settings_table
from irinspect.runtime.errors import FileError, InputError
from irinspect.storage.database import compact_database
from irinspect.storage.spreadsheets import parse_encoding
from irinspect.thermal.conditions import MAX_AMBIENT_C, MIN_AMBIENT_C
from irinspect.thermal.detector_evidence import enable_auxiliary_classes

log = logging.getLogger("irinspect")


def inspect(
    paths: Paths,
    out: str | PathLike[str],
    *,
    model: str | PathLike[str] | None = None,
    ambient_c: float | None = None,
    survey: str | PathLike[str] | None = None,
    encoding: str | None = None,
    unit: str | None = None,
    scale: float | None = None,
    offset_c: float | None = None,
    standard: str | PathLike[str] | None = None,
    exclude: str | Sequence[str] | None = None,
    conf: float | None = None,
    pdf: bool = False,
    fail_on: str | None = None,
    device: str = "auto",
    overwrite: bool = False,
    reset_settings: bool = False,
    scheduler: str | None = None,
    on_progress: ProgressCallback | None = None,
    stop: threading.Event | None = None,
) -> InspectionResult:
    """Find, measure and grade faults in every file under `paths`, and write the run directory `out`.

    A file that cannot be read becomes a `failed` row. Repeating the call reads only new and changed files, and keeps
    each setting from `model` to `conf` that is not given again.

    Args:
        paths: Files and directories.
        out: The run directory.
        model: A packaged model's name or a model file. By default `equipment`.
        ambient_c: The air temperature.
        survey: The survey sheet, as CSV or xlsx. By default, each survey.csv or survey.xlsx among the inputs.
        encoding: The encoding of a CSV sheet or matrix that is not Unicode.
        unit: `C`, `F` or `K`, for temperature files that state no unit.
        scale: Kelvin per count, for files of integer counts.
        offset_c: The temperature of count zero. By default -273.15.
        standard: `neta` (the default), `dlt664`, or a rule pack file.
        exclude: Glob patterns of the files and directories to ignore.
        conf: A confidence threshold in place of the model's.
        pdf: Also write the PDF and the workbook, now and in later calls.
        fail_on: A grade. If a finding has it or a worse one, the result's `exit_status` is 3.
        device: `auto`, `cpu`, `cpu-float32`, `cuda`, `cuda:N` or `torch-cpu`.
        overwrite: Allow the results and reviews of other inputs in `out` to be deleted.
        reset_settings: Use the defaults, not the stored settings, for the arguments that are not given.
        scheduler: The address of a Dask scheduler whose workers process the frames.
        on_progress: Called on the calling thread with the number of files that are done and the number of all files.
        stop: Another thread may set it to end the run early.

    Returns:
        The findings, and the counts of frames and boxes.

    Raises:
        InputError: An argument is invalid, or something in `out` would be lost. Nothing is changed.
        RunCancelled: `stop` was set. The finished results are stored, and the same call continues the run.

    Example:
        >>> import irinspect
        >>> _ = irinspect.demo("demo")
        >>> result = irinspect.inspect("demo/frames", "run", ambient_c=20)
        >>> worst = result.finding_records[0]
        >>> worst.file, worst.finding.grade
        ('synthetic_1_breaker.tiff', 'major')
        >>> result.to_dataframe()["grade"].tolist()
        ['major', 'major', 'probable']
    """
    if ambient_c is not None and not MIN_AMBIENT_C <= ambient_c <= MAX_AMBIENT_C:
        raise InputError(
            f"ambient_c (--ambient) must be between {MIN_AMBIENT_C} and {MAX_AMBIENT_C} °C, got {ambient_c:g}."
        )
    output_path, input_paths = Path(out), [Path(path) for path in to_path_list(paths)]
    model_file = None if model is None else ModelFile.open(model)
    given = InspectSettings(
        model=locate_model(model_file) if model_file else None,
        conf=conf,
        unit=parse_unit(unit),
        scale=scale,
        offset_c=offset_c,
        exclude=parse_exclude(exclude),
        ambient_c=ambient_c,
        survey=str(Path(survey).absolute()) if survey else None,
        encoding=parse_encoding(encoding),
        standard=None if standard is None else locate_standard(standard),
    )
    input_files = expand_sequences(list_inputs(input_paths, output_path))
    with plan_run(output_path, INSPECT_SCHEMA, input_paths, input_files, overwrite) as (plan, previous):
        stored = RunSetup.load(previous) if previous else None
        is_exported = pdf or bool(previous and load_letterhead(previous))
    setup, input_files = resolve_setup(given, None if reset_settings else stored, plan, input_files)
    require_inputs(input_files, input_paths[0])
    fail_grade = None if fail_on is None else parse_grade(fail_on, setup.pack, "fail_on (--fail-on)")
    model_file = model_file or setup.settings.open_model()
    require_equipment_model(model_file)
    tasks, directory_reviews = build_tasks(setup, input_files), read_directory_reviews(output_path)

    with (
        open_workers(model_file, device, setup.settings.conf, scheduler, use_processes=True) as workers,
        start_run(
            output_path,
            INSPECT_SCHEMA,
            model_file,
            input_paths,
            overwrite=overwrite,
            resume=plan.resume,
            extra_output_names=EXPORT_NAMES if is_exported else (),
        ) as run,
    ):
        if stored:
            log_setting_changes(given, stored.settings, setup.settings)
            log_setup_changes(stored, setup, plan)
            _secure_previous_results(run, plan, directory_reviews, overwrite)
        _save_setup(run, setup, model_file)
        if pdf:
            request_exports(run.connection)
        skipped_names = {file.name for file in input_files if file.duplicate_of or file.ignored}
        allocator = FindingIdAllocator(load_id_records(run.connection), plan.unchanged_names - skipped_names)
        save_details = partial(_save_results, run, allocator)
        engine = BatchEngine(run, plan, workers, save_details, setup.pack.model_dump_json(), on_progress, stop)
        steps = FrameSteps(partial(inspect_frame, setup.pack), screen_photo, enable_auxiliary_classes)
        engine.update_frames(tasks, steps)
        resolve_related_files(engine, tasks, steps)
        run.mark_complete()
        if overwrite and len(plan.missing_names) > len(plan.previous_names):  # another survey, so another client
            save_report_details(run.connection, ReportDetails())
        if overwrite and delete_reviews_of_other_frames(run.connection):
            compact_database(run.connection)
        merge_findings(run.connection)
        reviewed_survey = write_reports(run, select_reviews_of_run(run.connection, directory_reviews))
        result, get_severity = InspectionResult.from_survey(reviewed_survey, output_path), setup.pack.get_severity
        return replace(
            result,
            unmeasured_count=len(list_unmeasured_thermograms(run.connection)),
            reaches_fail_on=fail_grade is not None
            and any(get_severity(grade) >= get_severity(fail_grade) for grade in result.faults),
        )


def require_equipment_model(model_file: ModelFile) -> None:
    """Raise `FileError` unless `model_file` detects equipment."""
    if model_file.spec.task != "equipment":
        raise FileError(model_file.path, f"is a {model_file.spec.task} model; `inspect` needs an equipment model.")


def _secure_previous_results(
    run: Run, plan: RunPlan, directory_reviews: Mapping[Path, list[ReviewEntry]], overwrite: bool
) -> None:
    """Before results are deleted: record what each review saw, and keep the reports on files that are gone."""
    entries = select_reviews_of_run(run.connection, directory_reviews, log_others=False)
    if entries or has_unrecorded_state(run.connection):
        load_reviewed_survey(run.connection, entries)
    if overwrite or not plan.missing_names:
        return
    has_findings = not set(plan.missing_names).isdisjoint(run.connection.scalars(select(findings_table.c.file)))
    for name in ("findings.csv", "report.pdf") if has_findings else ("report.pdf",):
        if run.directory.get_state(name) == "managed":
            backup_path = run.directory.rename_to_backup(name)
            log.warning("%s reports on files that are gone, and is kept as %s", name, backup_path.name)


def _save_results(run: Run, allocator: FindingIdAllocator, results: Sequence[TaskResult[FrameAnalysis]]) -> None:
    save_analyses(run.connection, allocator, results)
    save_photos(run.connection, results)


def _save_setup(run: Run, setup: RunSetup, model_file: ModelFile) -> None:
    for name in setup.sheet_names:
        log.info("Using the survey sheet %s, which is among the inputs", name)
    for note in setup.sheet_notes:
        log.warning("%s", note)
    save_settings(
        run.connection,
        settings_table,
        setup.settings,
        rule_pack=setup.pack.model_dump(mode="json"),
        class_names=model_file.spec.names,
        sheet_notes=setup.sheet_notes,
    )
    save_conditions(run.connection, setup.conditions)
    save_extra_cells(run.connection, setup.extra_cells)
