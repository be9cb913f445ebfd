"""The status, grade and due date of a fault, from its track and its repair marks."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, field

from irinspect.history.model import FaultStatus, RepairMark, RepairState
from irinspect.history.readings import MIN_WARMING_K
from irinspect.history.records import FindingEntry, FrameEntry, RepairEntry, SurveyEntry
from irinspect.history.tracks import Track, Visit
from irinspect.thermal.conditions import MIN_LOAD_PERCENT
from irinspect.thermal.hot_spots import MIN_RISE_K

_MIN_CHANGE_K, _MIN_CHANGE_FRACTION = 2.0, 0.2
_MAX_COOL_FRACTION = 0.2
_LOAD_EXPONENT = 2
_MAX_EQUAL_LOAD_RATIO = 1.1
_MAX_CORRECTED_LOAD_RATIO = 4.0  # beyond it, the square law would multiply noise into a change
_MAX_COMPARABLE_SCALE = 1.5


@dataclass
class Assessment:
    """The state of a fault after a survey.

    Attributes:
        status: The result of the last survey.
        graded: The finding that gives its grade.
        last_hot: The last visit that showed it hot.
        due_starts: The date and `due_days` of each grade since it was last opened.
        notes: Sentences that qualify `status`.
        reopen_count: How often it was found again after it was resolved or marked as repaired.
        repair: The state of the latest repair mark.
        coolest: While it is resolved, the visit with the lowest reading.
        warming_k: While it is resolved, the rise of its last reading above that of `coolest`, if it matters.
    """

    status: FaultStatus
    graded: FindingEntry
    last_hot: Visit
    due_starts: list[tuple[dt.date | None, int | None]]
    notes: list[str] = field(default_factory=list)
    reopen_count: int = 0
    repair: RepairMark | None = None
    coolest: Visit | None = None
    warming_k: float | None = None

    @property
    def due_date(self) -> dt.date | None:
        """The earliest date that any survey sets. A grade that was worse than the current one counts as the current."""
        if self.status == "resolved":
            return None
        due_days = self.graded.due_days
        dates = (
            date + dt.timedelta(max(days, due_days))
            for date, days in self.due_starts
            if date and days is not None and due_days is not None
        )
        return min(dates, default=None)


def assess_track(track: Track, repairs: Sequence[RepairEntry], latest_survey: SurveyEntry) -> Assessment:
    """Return the current state of a fault.

    Args:
        track: The fault.
        repairs: Its repair marks, oldest first.
        latest_survey: The last survey of the history. Others of the same day count as part of it.
    """
    first, *later_visits = track.visits
    state = Assessment("new", first.findings[0], first, [(first.survey.date, first.findings[0].due_days)])
    repair_states: list[RepairState] = ["reopened" if _can_confirm(first.survey, r) else "pending" for r in repairs]
    for visit in later_visits:
        state.notes, state.warming_k = [], None
        due_repairs = [
            i for i, r in enumerate(repairs) if repair_states[i] == "pending" and _can_confirm(visit.survey, r)
        ]
        is_conclusive = _apply_visit(state, visit, is_marked=bool(due_repairs))
        for index in due_repairs if is_conclusive else ():
            repair_states[index] = "confirmed" if state.status == "resolved" else "reopened"
    if repairs:
        is_hot_again = repair_states[-1] == "confirmed" and state.status != "resolved"
        state.repair = RepairMark(
            repairs[-1].user, repairs[-1].marked_on, "reopened" if is_hot_again else repair_states[-1]
        )
    last_date = track.visits[-1].survey.date
    if last_date is None:
        state.notes.append("Its survey has no date, so it has no trend and no due date.")
    elif last_date != latest_survey.date:
        state.warming_k = None
        if state.status != "resolved":
            state.status = "not_observed"
            state.notes = [f"No frame since {last_date} shows its location clearly."]
    elif first.survey.date == last_date and state.status == "unchanged" and not repairs:
        state.status = "new"
    return state


def _can_confirm(survey: SurveyEntry, repair: RepairEntry) -> bool:
    return (
        survey.run_id not in repair.known_run_ids and survey.date is not None and survey.date >= repair.min_survey_date
    )


def _apply_visit(state: Assessment, visit: Visit, is_marked: bool) -> bool:
    """Update `state`, and return whether `visit` shows if the fault is there."""
    previous, was_resolved = state.last_hot, state.status == "resolved"
    finding, delta_k = visit.findings[0] if visit.findings else None, abs(visit.peak[3])
    if not previous.survey.is_before(visit.survey):
        state.notes.append("The order of its surveys is not known, so no change is stated.")
        if finding and (was_resolved or finding.severity >= state.graded.severity or not previous.survey.date):
            state.graded = finding if finding.severity >= state.graded.severity else state.graded
            state.status, state.last_hot = "new" if was_resolved else state.status, visit
            state.due_starts.append((visit.survey.date, state.graded.due_days))
        return False
    load_ratio = None if state.graded.is_voltage_heated else _compute_load_ratio(previous.frame, visit.frame)
    is_low_load = not state.graded.is_voltage_heated and _is_low_load(visit.frame, load_ratio)
    if is_low_load:
        state.notes.append(f"The load was low ({_format_load(visit.frame)}), so this survey proves little.")
    previous_delta_k = abs(previous.peak[3])
    signed_delta_k = visit.peak[3] * (-1 if state.graded.delta_k < 0 else 1)
    if finding is None and signed_delta_k <= _compute_max_cool_k(previous_delta_k):
        return _apply_cool_visit(state, visit, load_ratio, is_low_load)
    if finding is None and was_resolved and delta_k < previous_delta_k / 2:
        _note_warming(state, visit)
        return False
    if finding is None:
        state.notes.append(f"This survey has no finding there, but the location reads {visit.peak[3]:+.1f} K.")
    if was_resolved or is_marked:
        state.reopen_count += 1
        state.due_starts, state.coolest = [], None
        state.notes.append(
            f"Reopened: it is {'hot again' if was_resolved else 'still hot after it was marked as repaired'}."
        )
    state.status = "worsened" if was_resolved else _compare_visits(state, visit, load_ratio, is_low_load)
    is_load_reduced = is_low_load or (load_ratio or 1) < 1 / _MAX_EQUAL_LOAD_RATIO
    if finding and finding.severity < state.graded.severity and is_load_reduced and state.status != "improved":
        state.notes.append("It keeps its earlier grade, since the load was lower.")
    elif finding:
        state.graded = finding
    state.due_starts.append((visit.survey.date, state.graded.due_days))
    state.last_hot = visit
    return True


def _compute_max_cool_k(previous_delta_k: float) -> float:
    """A healthy joint is often a few kelvin above its reference, which was chosen for a much larger difference."""
    return min(max(MIN_RISE_K, _MAX_COOL_FRACTION * previous_delta_k), 2 * MIN_RISE_K, previous_delta_k / 2)


def _apply_cool_visit(state: Assessment, visit: Visit, load_ratio: float | None, is_low_load: bool) -> bool:
    if state.status == "resolved":
        _note_warming(state, visit)
        return not is_low_load
    is_load_reduced = load_ratio is not None and load_ratio < 1 / _MAX_EQUAL_LOAD_RATIO
    expected_delta_k = abs(state.last_hot.peak[3]) * (load_ratio or 0) ** _LOAD_EXPONENT
    if (is_low_load and (load_ratio is None or is_load_reduced)) or (
        is_load_reduced and expected_delta_k < 2 * MIN_RISE_K
    ):
        state.status = "not_observed"
        state.notes.append("Its location was cool, but low load can hide the fault. It stays open.")
        return False
    if load_ratio is None and not state.graded.is_voltage_heated and visit.frame.load_percent is None:
        state.notes.append("The load is not known. A frame at low load proves little.")
    state.status, state.coolest = "resolved", visit
    return True


def _note_warming(state: Assessment, visit: Visit) -> None:
    assert state.coolest
    if (rise_k := round(visit.peak[3] - state.coolest.peak[3], 1)) < 0:
        state.coolest = visit
    elif rise_k >= MIN_WARMING_K and state.graded.delta_k > 0:
        state.warming_k = rise_k
        state.notes.append(
            f"Its location has warmed by {rise_k:.1f} K since {state.coolest.survey.date}, with no finding."
        )


def _compare_visits(state: Assessment, visit: Visit, load_ratio: float | None, is_low_load: bool) -> FaultStatus:
    previous = state.last_hot
    expected_k, delta_k = abs(previous.peak[3]), abs(visit.peak[3])
    if load_ratio is not None and not 1 / _MAX_EQUAL_LOAD_RATIO <= load_ratio <= _MAX_EQUAL_LOAD_RATIO:
        expected_k *= min(max(load_ratio, 1 / _MAX_CORRECTED_LOAD_RATIO), _MAX_CORRECTED_LOAD_RATIO) ** _LOAD_EXPONENT
        state.notes.append(
            f"The load changed from {_format_load(previous.frame)} to {_format_load(visit.frame)}. "
            f"An unchanged fault would now read about {expected_k:.1f} K."
        )
    if visit.sighting and not 1 / _MAX_COMPARABLE_SCALE <= visit.sighting.reading.scale <= _MAX_COMPARABLE_SCALE:
        state.notes.append("The frames show it at different sizes. A closer view reads hotter.")
    was_clipped, is_clipped = (any(finding.at_least for finding in v.findings[:1]) for v in (previous, visit))
    if was_clipped or is_clipped:
        state.notes.append("A reading was clipped at the top of the camera's range.")
    min_change_k = max(_MIN_CHANGE_K, _MIN_CHANGE_FRACTION * expected_k)
    if delta_k - expected_k >= min_change_k and not was_clipped:
        return "worsened"
    return "improved" if expected_k - delta_k >= min_change_k and not (is_clipped or is_low_load) else "unchanged"


def _compute_load_ratio(earlier: FrameEntry, later: FrameEntry) -> float | None:
    for earlier_load, later_load in ((earlier.load_a, later.load_a), (earlier.load_percent, later.load_percent)):
        if earlier_load and later_load is not None:
            return later_load / earlier_load
    return None


def _is_low_load(frame: FrameEntry, load_ratio: float | None) -> bool:
    """Without the rated current, the earlier load stands in for it."""
    if frame.load_percent is not None:
        return frame.load_percent < MIN_LOAD_PERCENT
    return frame.load_a == 0 or (load_ratio is not None and 100 * load_ratio < MIN_LOAD_PERCENT)


def _format_load(frame: FrameEntry) -> str:
    return f"{frame.load_a:g} A" if frame.load_a is not None else f"{frame.load_percent:g}% of rated"
