"""Reading a run as a survey of a history."""

import datetime as dt
import logging
import re
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import median_low

import cv2
import numpy as np

from irinspect.batch.records import replace_surrogates
from irinspect.batch.run_database import read_run
from irinspect.frames.discover import RUN_DATABASE_NAME
from irinspect.frames.frame import SYNTHETIC_CAMERA
from irinspect.history.dates import MAX_YEAR, MIN_YEAR
from irinspect.history.grid_store import Grid, compute_digest, compute_grid_id
from irinspect.history.records import DateSource, FindingEntry, FrameEntry, SurveyEntry
from irinspect.inspection.faults import Fault
from irinspect.inspection.frame_store import SurveyFrame
from irinspect.inspection.migration import INSPECT_SCHEMA
from irinspect.inspection.reports import load_reviewed_survey
from irinspect.inspection.review_files import read_directory_reviews
from irinspect.inspection.review_store import select_reviews_of_run
from irinspect.inspection.reviews import ReviewedFinding
from irinspect.inspection.survey import Survey
from irinspect.runtime.errors import FileError
from irinspect.storage.database import open_database
from irinspect.thermal.findings import Finding
from irinspect.thermal.grading import PACKS_DIRECTORY, RulePack

log = logging.getLogger("irinspect")
_MAX_EXTENT_FRACTION = 0.2  # of the frame's long side, in each direction from the peak


@contextmanager
def open_run(run_path: Path) -> Iterator[Survey]:
    """Yield the inspection in `run_path` with its reviews, also those in review files there. Nothing is changed."""
    with read_run(run_path, INSPECT_SCHEMA) as connection:
        if not (reviews := read_directory_reviews(run_path)):
            yield Survey.load(connection)
            return
        with tempfile.TemporaryDirectory() as temporary_directory:
            with closing(sqlite3.connect(copy_path := Path(temporary_directory, RUN_DATABASE_NAME))) as driver:
                connection.connection.backup(driver)
            with open_database(copy_path, INSPECT_SCHEMA.database_schema) as copy:
                yield load_reviewed_survey(copy, select_reviews_of_run(copy, reviews))


def read_survey(run_path: Path, run: Survey, date: dt.date | None, surveys: Sequence[SurveyEntry]) -> SurveyEntry:
    """Return what a history keeps of a run.

    Args:
        run_path: The run directory.
        run: The run, with its database open.
        date: The survey's date, if neither its frames nor its sheet give one.
        surveys: The history's surveys. If one is an earlier state of this run, the result has its `run_id`.

    Raises:
        FileError: The run is incomplete, or has no temperatures.
    """
    if not run.metadata.is_complete:
        raise FileError(run_path, "holds a run that is not complete; repeat its inspect command, then add it.")
    if not run.measured_frames:
        raise FileError(run_path, "holds a run without temperatures, so it says nothing about faults.")
    frames, extents = {}, dict[str, tuple[int, int, int, int]]()
    for frame in run.frames.values():
        celsius = run.load_grid(frame) if frame.has_temperatures else None
        frames[frame.file] = _build_frame_entry(frame, celsius)
        if celsius is not None:
            extents |= {
                f.finding_id: _measure_extent(celsius, f.finding) for f in run.findings_by_file.get(frame.file, ())
            }
    for record in run.records:
        if record.status == "duplicate" and (original := frames.get(record.related_file or "")):
            frames[record.file] = replace(original, file=record.file, grid_id=None)
    findings = tuple(
        _build_finding_entry(fault, observation, extents[observation.finding_id], run.pack)
        for fault in run.active_faults
        for observation in fault.observations
        if observation.status != "rejected"
    )
    sites = Counter(filter(None, (frame.conditions.site for frame in run.measured_frames)))
    survey = SurveyEntry(
        "",
        replace_surrogates((resolved_path := run_path.resolve()).name),
        replace_surrogates(str(resolved_path)),
        tuple(map(replace_surrogates, run.metadata.inputs)),
        run.details.site or max(sites, key=sites.__getitem__, default=""),
        any(frame.metadata.camera == SYNTHETIC_CAMERA for frame in run.measured_frames),
        *_resolve_date(run, list(frames.values()), date),
        _sort_by_capture(list(frames.values())),
        findings,
    )
    if date and survey.date != date:
        log.warning(
            "%s: --date is not used, since the date from the %s is %s", run_path, survey.date_source, survey.date
        )
    return _identify_survey(survey, surveys)


def load_new_grids(run: Survey, survey: SurveyEntry, stored_ids: set[str]) -> Iterator[Grid]:
    """Yield, once each, the grids of `survey` that are not among `stored_ids`. `run` is its open run."""
    files = {frame.grid_id: frame.file for frame in survey.frames if frame.grid_id and frame.grid_id not in stored_ids}
    return (run.load_grid(run.frames[file]) for file in files.values())


def _identify_survey(survey: SurveyEntry, surveys: Sequence[SurveyEntry]) -> SurveyEntry:
    if stored := max(
        (other for other in surveys if _is_same_survey(other, survey)),
        key=lambda other: other.run_path == survey.run_path,
        default=None,
    ):
        run_id = stored.run_id
        if survey.date is None and stored.date_source == "option":
            survey = replace(survey, date=stored.date, date_source="option")
    else:
        digest = compute_digest(repr((survey.date, sorted(frame.checksum for frame in survey.frames))).encode(), 8)
        run_id = f"{survey.name}-{digest}"
    return replace(
        survey,
        run_id=run_id,
        frames=tuple(replace(frame, run_id=run_id) for frame in survey.frames),
        findings=tuple(replace(finding, run_id=run_id) for finding in survey.findings),
    )


def _is_same_survey(stored: SurveyEntry, survey: SurveyEntry) -> bool:
    """A run has no ID. It may be moved, copied, or resumed with further frames, and its directory may be reused."""
    stored_checksums, checksums = ({frame.checksum for frame in entry.frames} for entry in (stored, survey))
    have_different_dates = stored.date is not None and survey.date is not None and stored.date != survey.date
    if stored.run_path == survey.run_path:
        if stored_checksums == checksums:
            return True  # `--date` can correct an earlier one
        if have_different_dates and survey.date_source != "frames":
            return False
        return 2 * len(stored_checksums & checksums) > min(len(stored_checksums), len(checksums))
    has_grown = stored.inputs == survey.inputs and stored_checksums <= checksums
    return (stored_checksums == checksums or has_grown) and not have_different_dates


def _resolve_date(
    run: Survey, frames: Sequence[FrameEntry], date: dt.date | None
) -> tuple[dt.date | None, DateSource, dt.datetime | None]:
    """The median ignores a stray frame from another day."""
    if times := [frame.captured_at for frame in frames if frame.grid_id and frame.captured_at]:
        return (captured_at := median_low(times)).date(), "frames", captured_at
    if texts := [frame.conditions.date for frame in run.measured_frames if frame.conditions.date]:
        return dt.date.fromisoformat(median_low(texts)), "sheet", None
    return date, "option" if date else "unknown", None


def _sort_by_capture(frames: list[FrameEntry]) -> tuple[FrameEntry, ...]:
    """Cameras number their files, which orders frames that have equal times or none."""

    def split_name(frame: FrameEntry) -> list[str]:
        return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", frame.file)]

    return tuple(sorted(frames, key=lambda frame: (frame.captured_at or dt.datetime.min, split_name(frame))))


def _build_frame_entry(frame: SurveyFrame, celsius: Grid | None) -> FrameEntry:
    metadata, conditions, identity = frame.metadata, frame.conditions, frame.record.identity
    is_time_valid = metadata.captured_at is not None and MIN_YEAR <= metadata.captured_at.year <= MAX_YEAR
    grid_id, load_fraction = None if celsius is None else compute_grid_id(celsius), conditions.load_fraction
    return FrameEntry(
        "",
        frame.file,
        (identity.crc32 if identity else "") or grid_id or frame.file,  # runs of release 0.1.0 have no SHA-256
        grid_id,
        metadata.captured_at.replace(tzinfo=None) if metadata.captured_at and is_time_valid else None,
        metadata.latitude,
        metadata.longitude,
        conditions.bay,
        conditions.asset,
        conditions.ambient_c,
        conditions.load_a,
        None if load_fraction is None else round(100 * load_fraction, 1),
    )


def _build_finding_entry(
    fault: Fault, observation: ReviewedFinding, extent: tuple[int, int, int, int], pack: RulePack
) -> FindingEntry:
    finding = observation.finding
    return FindingEntry(
        run_id="",
        file=observation.file,
        finding_id=observation.finding_id,
        survey_fault_id=fault.fault_id,
        is_grouped_by_review=fault.is_grouped_by_review,
        **{name: getattr(finding, name) for name in ("x", "y", "reference_x", "reference_y", "max_c", "delta_k")},
        extent=extent,
        at_least=finding.at_least,
        is_voltage_heated=finding.part == "body",
        grade=finding.grade,
        grade_title=pack.get_grade(finding.grade).title,
        severity=pack.get_severity(finding.grade) / (len(pack.grade_names) - 1),
        action=finding.action,
        due_days=_get_due_days(pack, finding.grade),
        repair=fault.repair,
        asset=fault.asset,
        phase=fault.phase,
        part_name=fault.part_name,
    )


def _get_due_days(pack: RulePack, grade: str) -> int | None:
    """A run of release 0.1.0 stores its packaged rule pack without `due_days`."""
    due_days = pack.get_grade(grade).due_days
    if due_days is None and (packaged_pack := _load_packaged_packs().get(pack.name)):
        return packaged_pack.get_grade(grade).due_days
    return due_days


@cache
def _load_packaged_packs() -> dict[str, RulePack]:
    return {pack.name: pack for pack in map(RulePack.read, PACKS_DIRECTORY.glob("*.yaml"))}


def _measure_extent(celsius: Grid, finding: Finding) -> tuple[int, int, int, int]:
    radius_px = round(_MAX_EXTENT_FRACTION * max(celsius.shape))
    left, top = max(finding.x - radius_px, 0), max(finding.y - radius_px, 0)
    window = celsius[top : finding.y + radius_px + 1, left : finding.x + radius_px + 1]
    mask = (window >= finding.max_c - finding.delta_k / 2).astype(np.uint8)
    seed = finding.x - left, finding.y - top
    x, y, width, height = cv2.floodFill(mask, None, seed, (2,))[3] if mask[seed[::-1]] else (*seed, 1, 1)
    return left + x, top + y, left + x + width, top + y + height
