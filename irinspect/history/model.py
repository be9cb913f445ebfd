"""A history as its page, its tables and the app show it."""

import datetime as dt
from dataclasses import dataclass
from typing import Literal

from irinspect.history.records import DateSource
from irinspect.thermal.grading import UNGRADED

type FaultStatus = Literal["new", "unchanged", "worsened", "improved", "resolved", "not_observed"]
type RepairState = Literal["pending", "confirmed", "reopened"]


@dataclass(frozen=True)
class SurveySummary:
    """A survey of the history. `date` is None if it is unknown."""

    run_id: str
    name: str
    date: dt.date | None
    date_source: DateSource
    frame_count: int


@dataclass(frozen=True)
class FaultObservation:
    """A finding of a tracked fault. `captured_at` is the frame's time or else the survey's date, in ISO 8601."""

    run_id: str
    finding_id: str
    file: str
    x: int
    y: int
    captured_at: str | None
    max_c: float
    delta_k: float
    grade: str


@dataclass(frozen=True)
class TrendPoint:
    """A fault's location in one dated survey. `is_finding` is False if the history measured it by registration."""

    run_id: str
    date: dt.date
    file: str
    x: int
    y: int
    max_c: float
    delta_k: float
    load_percent: float | None
    load_a: float | None
    ambient_c: float | None
    is_finding: bool


@dataclass(frozen=True)
class Comparison:
    """Two images of one location on one temperature scale.

    Attributes:
        then_image_name: The earlier frame, as a JPEG file relative to the history directory.
        now_image_name: The later frame.
        then_caption: The date, file and reading of the earlier frame.
        now_caption: Those of the later frame.
        min_c: The low end of the scale.
        max_c: The high end.
        is_aligned: Whether the earlier frame is warped to the view of the later one.
    """

    then_image_name: str
    now_image_name: str
    then_caption: str
    now_caption: str
    min_c: float
    max_c: float
    is_aligned: bool


@dataclass(frozen=True)
class RepairMark:
    """The latest statement that a fault was repaired, and what later surveys have shown."""

    user: str
    marked_on: dt.date
    state: RepairState


@dataclass(frozen=True)
class TrackedFault:
    """One physical defect across surveys.

    Attributes:
        fault_id: Its stable ID.
        asset: The latest name that it or its scene was given.
        bay: The same for the bay.
        phase: The same for the phase.
        part_name: The same for the part.
        status: What the latest survey showed.
        grade: Its current grade or, if it is resolved, its last one.
        grade_title: That grade's title.
        severity: That grade's rank in its rule pack, from 0 to 1.
        action: The rule pack's action for that grade.
        repair_advice: The reviewer's or the rule pack's text.
        first_observed: The date of the first survey with a finding of it.
        last_observed: The date of the last such survey.
        due_date: None if it is resolved, the rule pack gives no `due_days`, or no survey of it has a date.
        reopen_count: How often it was found again after it was resolved or marked as repaired.
        repair: The user's mark.
        notes: Sentences that qualify `status`.
        trend: One point for each dated survey that shows its location, oldest first.
        observations: Its findings, oldest survey first.
        latest_observation: The representative finding of the last survey that has one.
        comparison: None unless two surveys show its location.
        image_name: The later image of `comparison`, or else the frame of `latest_observation`.
    """

    fault_id: str
    asset: str | None
    bay: str | None
    phase: str | None
    part_name: str | None
    status: FaultStatus
    grade: str
    grade_title: str
    severity: float
    action: str
    repair_advice: str
    first_observed: dt.date | None
    last_observed: dt.date | None
    due_date: dt.date | None
    reopen_count: int
    repair: RepairMark | None
    notes: list[str]
    trend: list[TrendPoint]
    observations: list[FaultObservation]
    latest_observation: FaultObservation
    comparison: Comparison | None
    image_name: str

    @property
    def is_open(self) -> bool:
        """Whether it has a work order: it needs action, and is neither resolved nor marked as repaired."""
        is_marked = self.repair is not None and self.repair.state == "pending"
        return self.status != "resolved" and self.grade != UNGRADED and not is_marked

    def is_overdue(self, today: dt.date) -> bool:
        """Return whether it is open and was due before `today`."""
        return self.is_open and self.due_date is not None and self.due_date < today


@dataclass(frozen=True)
class MissedScene:
    """A scene that the latest survey does not show, with its last frame. Only the first scenes have an image."""

    scene_id: str
    asset: str | None
    run_id: str
    file: str
    date: dt.date | None
    open_fault_count: int
    image_name: str | None


@dataclass(frozen=True)
class WarmedLocation:
    """A pixel of the latest survey that has warmed by `rise_k` against its surroundings, and has no finding."""

    run_id: str
    file: str
    x: int
    y: int
    max_c: float
    rise_k: float
    asset: str | None
    fault_id: str | None
    comparison: Comparison


@dataclass(frozen=True)
class History:
    """The history of a site.

    Attributes:
        title: The site's name, if a run gives one.
        surveys: Oldest first; those without a date come before the others.
        faults: Open ones first, and then worst first.
        missed_scenes: Those with open faults first.
        warmed_locations: The largest rise first.
        notes: Sentences about the whole history.
    """

    title: str
    surveys: list[SurveySummary]
    faults: list[TrackedFault]
    missed_scenes: list[MissedScene]
    warmed_locations: list[WarmedLocation]
    notes: list[str]
