"""What a history copies from each run."""

import datetime as dt
from dataclasses import dataclass
from typing import Literal

type DateSource = Literal["frames", "sheet", "option", "unknown"]
type FrameKey = tuple[str, str]
"""The `run_id` and the `file` of a frame."""


@dataclass(frozen=True, slots=True)
class FrameEntry:
    """One frame of a survey.

    Attributes:
        run_id: Its survey.
        file: Its name in the run.
        checksum: Identifies the input file's content, whatever settings it was read with.
        grid_id: Identifies its temperatures; None if it has none, or is a duplicate of another input.
        captured_at: The camera's local time.
        latitude: Of the camera, in degrees.
        longitude: Of the camera, in degrees.
        bay: From the survey sheet.
        asset: From the survey sheet.
        ambient_c: The air temperature.
        load_a: The current.
        load_percent: The current as a percentage of the rated one.
    """

    run_id: str
    file: str
    checksum: str = ""
    grid_id: str | None = None
    captured_at: dt.datetime | None = None
    latitude: float | None = None
    longitude: float | None = None
    bay: str | None = None
    asset: str | None = None
    ambient_c: float | None = None
    load_a: float | None = None
    load_percent: float | None = None

    @property
    def key(self) -> FrameKey:
        """Identifies it in the history."""
        return self.run_id, self.file


@dataclass(frozen=True, slots=True)
class FindingEntry:
    """A finding that no review has rejected. Attributes that are not listed are those of `ReviewedFinding`.

    Attributes:
        survey_fault_id: Its fault's ID in the run.
        is_grouped_by_review: Whether a reviewer selected that fault's observations.
        extent: The x1, y1, x2, y2 of the pixels around the peak that exceed half of `delta_k`.
        is_voltage_heated: Whether `delta_k` is independent of the load.
        severity: The rank of `grade` in its rule pack, from 0 to 1.
        due_days: The days that the rule pack allows for `grade`.
    """

    run_id: str
    file: str
    finding_id: str
    survey_fault_id: str
    is_grouped_by_review: bool
    x: int
    y: int
    reference_x: int
    reference_y: int
    extent: tuple[int, int, int, int]
    max_c: float
    delta_k: float
    at_least: bool
    is_voltage_heated: bool
    grade: str
    grade_title: str
    severity: float
    action: str
    due_days: int | None
    repair: str
    asset: str | None
    phase: str | None
    part_name: str

    @property
    def frame_key(self) -> FrameKey:
        """Identifies its frame."""
        return self.run_id, self.file


@dataclass(frozen=True)
class SurveyEntry:
    """One survey.

    Attributes:
        run_id: Identifies it. It is kept when the run is added again.
        name: The name of the run directory.
        run_path: Where the run was when it was last added.
        inputs: The run's input paths.
        site: The site that the run names; empty if it names none.
        is_synthetic: Whether it has simulated frames.
        date: The day of the survey.
        date_source: Where `date` came from.
        captured_at: The median capture time, which orders the surveys of one day.
        frames: In the order of capture.
        findings: Worst fault first, and each fault's representative observation first.
    """

    run_id: str
    name: str
    run_path: str
    inputs: tuple[str, ...]
    site: str
    is_synthetic: bool
    date: dt.date | None
    date_source: DateSource
    captured_at: dt.datetime | None
    frames: tuple[FrameEntry, ...]
    findings: tuple[FindingEntry, ...]

    @property
    def sort_key(self) -> tuple[dt.date, dt.datetime, str]:
        """Orders surveys by time, those without a date first."""
        return self.date or dt.date.min, self.captured_at or dt.datetime.min, self.run_id

    def is_before(self, other: SurveyEntry) -> bool:
        """Return whether this survey is known to precede `other`."""
        if self.captured_at and other.captured_at:
            return self.captured_at < other.captured_at
        return self.date is not None and other.date is not None and self.date < other.date


@dataclass(frozen=True)
class RepairEntry:
    """A user's statement that a fault was repaired.

    Attributes:
        fault_id: The fault.
        user: Who stated it.
        marked_on: The day of the repair or, if none was given, of the statement.
        min_survey_date: The earliest date of a survey that can confirm the repair.
        known_run_ids: The surveys that cannot, since the history held them before the repair.
    """

    fault_id: str
    user: str
    marked_on: dt.date
    min_survey_date: dt.date
    known_run_ids: tuple[str, ...]
