"""The review entries that a change to faults or findings results in."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from irinspect.inspection.decisions import Author
from irinspect.inspection.faults import Fault, derive_fault_id
from irinspect.inspection.frame_store import UNKNOWN_IDENTITY, SurveyFrame
from irinspect.inspection.review_changes import (
    AddFinding,
    EditFault,
    FindingChange,
    MergeFaults,
    MoveReference,
    PromoteCandidate,
    SplitFault,
)
from irinspect.inspection.review_files import ReviewEntry
from irinspect.inspection.review_store import ReviewRows
from irinspect.inspection.reviews import ReviewedFinding, apply_entry, has_reading
from irinspect.inspection.survey import Survey
from irinspect.runtime.errors import InputError

type _Result = tuple[str, list[ReviewEntry]]
_STATUS_VERBS = {"accepted": "accepted", "rejected": "rejected", "": "reopened"}


def build_entries(survey: Survey, change: FindingChange, author: Author) -> _Result:
    """Return a description of `change` to `survey` by `author`, and the entries to store.

    Raises:
        InputError: `change` names a fault, finding, frame, pixel or grade that `survey` does not have.
    """
    match change:
        case EditFault():
            return _edit_fault(survey, change, author)
        case MergeFaults():
            return _merge_faults(survey, change, author)
        case SplitFault():
            return _split_fault(survey, change, author)
        case MoveReference():
            return _move_reference(survey, change, author)
        case PromoteCandidate():
            return _promote_candidate(survey, change, author)
        case AddFinding():
            return _add_finding(survey, change, author)


def require_item[Item](items: Mapping[str, Item], key: str, parameter: str) -> Item:
    """Return `items[key]`; raise `InputError`, which names `parameter`, if there is none."""
    if key not in items:
        raise InputError(f"{parameter} {key!r} is not in this run.")
    return items[key]


def _edit_fault(survey: Survey, change: EditFault, author: Author) -> _Result:
    fault = require_item(survey.faults_by_id, change.fault_id, "fault_id")
    values = change.model_dump(exclude={"action", "fault_id"}, exclude_none=True)
    if not values:
        raise InputError(f"the change of fault {fault.fault_id} has no field to set.")
    if change.grade and change.grade not in survey.pack.grade_names:
        raise InputError(f"grade must be one of {', '.join(survey.pack.grade_names)}, got {change.grade!r}.")
    values |= {name: values[name].strip() for name in ("asset", "part", "phase") if name in values}
    phrases = [
        _STATUS_VERBS[value] if name == "status" else f"{name.replace('_', ' ')} {'set' if value else 'cleared'}"
        for name, value in values.items()
    ]
    return f"{_format_fault(fault)}: {', '.join(phrases)}.", _update_entries(survey, fault.observations, author, values)


def _merge_faults(survey: Survey, change: MergeFaults, author: Author) -> _Result:
    faults = [require_item(survey.faults_by_id, fault_id, "fault_id") for fault_id in dict.fromkeys(change.fault_ids)]
    if len(faults) < 2:
        raise InputError(f"fault_ids must name at least two different faults, got only {faults[0].fault_id}.")
    observations = [observation for fault in faults for observation in fault.observations]
    entries = _update_entries(survey, observations, author, {"fault_id": faults[0].fault_id})
    return f"{_format_fault(faults[0])}: merged from {len(faults)} faults.", entries


def _split_fault(survey: Survey, change: SplitFault, author: Author) -> _Result:
    fault = require_item(survey.faults_by_id, change.fault_id, "fault_id")
    remaining = {observation.finding_id: observation for observation in fault.observations}
    if unknown_ids := set(change.finding_ids) - remaining.keys():
        raise InputError(f"finding {min(unknown_ids)!r} is no observation of the fault {fault.fault_id}.")
    moved = [remaining.pop(finding_id) for finding_id in dict.fromkeys(change.finding_ids)]
    if not remaining:
        raise InputError(f"finding_ids must leave at least one observation in the fault {fault.fault_id}.")
    used_ids = {*survey.faults_by_id, *survey.overlay.merged_fault_ids.values()}
    values = {"fault_id": derive_fault_id(moved[0].finding_id, used_ids)}
    values |= change.model_dump(include={"status"}, exclude_none=True)
    entries = _update_entries(survey, moved, author, values)
    entries += _update_entries(survey, remaining.values(), author, {"fault_id": fault.fault_id})
    return f"{_format_fault(fault)}: {len(moved)} of {len(fault.observations)} observations split off.", entries


def _move_reference(survey: Survey, change: MoveReference, author: Author) -> _Result:
    reviewed, reference = require_item(survey.findings_by_id, change.finding_id, "finding_id"), change.reference
    if reference:
        _validate_pixels(survey, reviewed.frame, (reviewed.finding.x, reviewed.finding.y), reference)
    elif reviewed.original is None:
        raise InputError(f"finding {reviewed.finding_id} was added by a reviewer, and has no computed reference.")
    elif reviewed.review and reviewed.review.added:  # the entry of a promoted candidate needs a reference
        reference = reviewed.original.reference_x, reviewed.original.reference_y
    description = f"Finding in {reviewed.file}: reference {'moved' if change.reference else 'restored'}."
    return description, _update_entries(survey, [reviewed], author, {"reference": reference})


def _promote_candidate(survey: Survey, change: PromoteCandidate, author: Author) -> _Result:
    frame = require_item(survey.frames, change.file, "file")
    for candidate in (candidate.observation for candidate in frame.suppressed_candidates):
        if (candidate.x, candidate.y) == (change.x, change.y):
            location = {"kind": candidate.kind, "x": candidate.x, "y": candidate.y}
            reference = candidate.reference_x, candidate.reference_y
            entry = _create_added_entry(survey, frame, author, location | {"reference": reference})
            return f"Candidate in {frame.file}: promoted to a finding.", [entry]
    raise InputError(f"{frame.file} has no suppressed candidate at x={change.x}, y={change.y}.")


def _add_finding(survey: Survey, change: AddFinding, author: Author) -> _Result:
    frame, peak = require_item(survey.frames, change.file, "file"), (change.x, change.y)
    _validate_pixels(survey, frame, peak, change.reference)
    for reviewed in survey.overlay.get_findings(frame.file):
        if peak == (reviewed.finding.x, reviewed.finding.y):
            raise InputError(f"{frame.file} has a finding at x={change.x}, y={change.y} already.")
    values = {"kind": "hot_spot", "x": change.x, "y": change.y, "reference": change.reference}
    return f"Finding in {frame.file}: added.", [_create_added_entry(survey, frame, author, values)]


def _validate_pixels(survey: Survey, frame: SurveyFrame, peak: tuple[int, int], reference: tuple[int, int]) -> None:
    if not frame.has_temperatures:
        raise InputError(f"{frame.file} has no temperatures, so nothing in it can be graded.")
    if peak == reference:
        raise InputError(f"reference must be another pixel than the peak, got x={peak[0]}, y={peak[1]} for both.")
    grid = survey.load_grid(frame)
    for x, y in (peak, reference):
        if not has_reading(grid, x, y):
            raise InputError(f"{frame.file} ({grid.shape[1]}x{grid.shape[0]} pixels) has no reading at x={x}, y={y}.")


def _create_entry(frame: SurveyFrame, author: Author, values: Mapping[str, Any]) -> ReviewEntry:
    identity = frame.record.identity or UNKNOWN_IDENTITY
    frame_values = {"file": frame.file, "crc32": identity.crc32, "sha256": identity.sha256}
    return ReviewEntry.model_validate({**frame_values, **author._asdict(), **values})


def _create_added_entry(survey: Survey, frame: SurveyFrame, author: Author, values: Mapping[str, Any]) -> ReviewEntry:
    entry = _create_entry(frame, author, {**values, "added": True, "status": "accepted"})
    rows = ReviewRows(entries=(entry,))
    overlay = survey.overlay.replace_rows(survey.overlay.get_stored_rows(rows), rows)
    for reviewed in overlay.get_findings(frame.file):
        if reviewed.review == entry:
            return _record_figures(entry, reviewed)
    raise InputError(f"{frame.file} has no reading at x={entry.x}, y={entry.y} or at its reference.")


def _update_entries(
    survey: Survey, findings: Iterable[ReviewedFinding], author: Author, values: Mapping[str, Any]
) -> list[ReviewEntry]:
    return [_update_entry(survey, reviewed, author, values) for reviewed in findings]


def _update_entry(survey: Survey, reviewed: ReviewedFinding, author: Author, values: Mapping[str, Any]) -> ReviewEntry:
    """Return the entry of `reviewed` with `values`, and with the figures that result from them."""
    finding, frame = reviewed.finding, reviewed.frame
    entry = reviewed.review or _create_entry(frame, author, {"kind": finding.kind, "x": finding.x, "y": finding.y})
    # Of two entries for one finding the later applies, even if a review file came from a clock that runs ahead.
    timestamp_ms = max(author.timestamp_ms, entry.timestamp_ms + 1 if reviewed.review else 0)
    changes = {"finding_id": reviewed.finding_id, "reviewer": author.reviewer, "timestamp_ms": timestamp_ms, **values}
    if reviewed.is_stale:
        if not values.keys() & {"status", "grade"}:  # a comment or a merge does not confirm the earlier decision
            return entry.model_copy(update=changes)
        changes = {"status": "", "grade": ""} | changes
    entry = entry.model_copy(update=changes)
    return _record_figures(
        entry, apply_entry(reviewed.finding_id, frame, entry, survey.pack, partial(survey.load_grid, frame))
    )


def _record_figures(entry: ReviewEntry, reviewed: ReviewedFinding) -> ReviewEntry:
    """Return `entry` with the ID and the computed figures of `reviewed`, by which a later change is noticed."""
    computed = reviewed.computed
    figures = {"reviewed_max_c": computed.max_c, "reviewed_delta_k": computed.delta_k, "reviewed_grade": computed.grade}
    return entry.model_copy(update=figures | {"finding_id": reviewed.finding_id})


def _format_fault(fault: Fault) -> str:
    """Numbers change with each decision, so the log names a fault by its asset or its frame."""
    return f"Fault on {fault.asset}" if fault.asset else f"Fault in {fault.representative.file}"
