"""Applying review entries to the findings of a run."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from irinspect.batch.identity import IdentityIndex
from irinspect.batch.records import FrameMetadata
from irinspect.inspection.finding_ids import derive_finding_id, measure_match_distance
from irinspect.inspection.frame_store import SurveyFrame
from irinspect.inspection.review_files import ReviewEntry, ReviewStatus
from irinspect.runtime.settings import normalise_name
from irinspect.thermal.conditions import Conditions
from irinspect.thermal.equipment import find_nearest_equipment
from irinspect.thermal.findings import Finding, Observation, Position, grade_observation
from irinspect.thermal.grading import RulePack
from irinspect.thermal.qualifiers import Qualifier
from irinspect.thermal.units import DisplayUnit, format_difference, format_temperature

REVIEWABLE_COLUMNS = ("grade", "reference_c", "delta_k", "reference_x", "reference_y", "asset")
"""The columns of findings.csv that a review can change. Each has an `original_` column."""
_TEMPERATURE_TOLERANCE_K = 0.15  # both values are rounded to 0.1 K

type GetGrid = Callable[[], NDArray[np.float64]]


@dataclass(frozen=True)
class ReviewedFinding:
    """A finding of a run, with its review applied.

    Attributes:
        finding_id: Identifies it across repeated runs, even if its peak moves by a few pixels.
        frame: The frame that it is in.
        finding: Its location, temperatures and grade after the review.
        computed: The same before the reviewer's grade and texts, but with the reviewer's reference and part.
        original: The same before the review; None if the reviewer added it.
        review: The reviewer's entry, if there is one.
        status: `accepted`, `rejected`, or "" if it awaits review.
        is_stale: Whether its temperatures or grade have changed since `review`, whose decision then does not apply.
        number: Its position in the reports, from 1: worst first, and rejected findings last.
        reviewer_grade_title: The title of the reviewer's grade, if it replaced the computed one.
        fault_id: The ID of the fault that it is an observation of.
    """

    finding_id: str
    frame: SurveyFrame
    finding: Finding
    computed: Finding
    original: Finding | None
    review: ReviewEntry | None = None
    status: ReviewStatus = ""
    is_stale: bool = False
    number: int = 0
    reviewer_grade_title: str = ""
    fault_id: str = ""

    @property
    def file(self) -> str:
        """The name of its frame."""
        return self.frame.file

    @property
    def asset(self) -> str | None:
        """The asset that the reviewer or the survey sheet names."""
        return (self.review.asset if self.review else None) or self.frame.conditions.asset

    @property
    def phase(self) -> str | None:
        """The phase that the reviewer or the survey sheet names."""
        return (self.review.phase if self.review else None) or self.frame.conditions.phase

    @property
    def part_name(self) -> str:
        """The reviewer's name for the part."""
        return self.review.part if self.review else ""

    @property
    def comment(self) -> str:
        """The reviewer's comment."""
        return self.review.comment if self.review else ""

    def format_reason(self, unit: DisplayUnit = "C") -> str:
        """Return the sentences that explain the grade and the review, with temperatures in `unit`."""
        sentences, review = [self.finding.format_reason(unit)], self.review
        if self.reviewer_grade_title:
            sentences.append(f"The reviewer's grade: {self.reviewer_grade_title.lower()}.")
        elif review and self.is_stale:
            sentences.append(_format_stale_review(review, unit))
        elif review and review.grade not in ("", self.finding.grade):
            sentences.append(f"The reviewer's grade, {review.grade}, is another rule pack's.")
        return " ".join(sentences)

    def to_row(self, unit: DisplayUnit = "C") -> dict[str, Any]:
        """Return its cells of findings.csv. Numbers stay in °C and K; the text of `reason` is in `unit`."""
        conditions, review = self.frame.conditions, self.review
        row = self.finding.to_row(unit) | {
            "finding_id": self.finding_id,
            "file": self.file,
            "site": conditions.site,
            "bay": conditions.bay,
            "asset": self.asset,
            "number": self.number,
            "review": self.status,
            "fault_id": self.fault_id,
            "phase": self.phase,
        }
        if review is None:
            return row
        row |= {"reason": self.format_reason(unit), "added": self.original is None, "comment": review.comment}
        row |= {"part_name": review.part, "reviewer": review.reviewer}
        if self.is_stale:
            row |= {"previous_review": review.status, "previous_grade": review.grade or review.reviewed_grade}
        original = (vars(self.original) if self.original else {}) | {"asset": conditions.asset}
        changed_columns = (name for name in REVIEWABLE_COLUMNS if row[name] != original.get(name))
        return row | {f"original_{name}": original.get(name) for name in changed_columns}


def review_findings(
    frame: SurveyFrame, entries: Iterable[ReviewEntry], pack: RulePack, get_grid: GetGrid, used_ids: Collection[str]
) -> tuple[list[ReviewedFinding], list[ReviewEntry]]:
    """Apply each entry of one frame to the finding that it belongs to.

    Args:
        frame: The frame.
        entries: Its review entries in time order. The latest for each finding applies.
        pack: The run's rule pack.
        get_grid: Returns the frame's temperatures.
        used_ids: The IDs that an added finding must not get.

    Returns:
        The findings, without `number` and `fault_id`, and the entries that match none.
    """
    entries_by_id, unmatched_entries = {}, []
    for entry in entries:
        if finding_id := _match_entry(frame, entry, get_grid, used_ids):
            entries_by_id[finding_id] = entry
        else:
            unmatched_entries.append(entry)
    findings = []
    for finding_id in dict.fromkeys([*frame.findings, *entries_by_id]):
        if finding_id in entries_by_id:
            findings.append(apply_entry(finding_id, frame, entries_by_id[finding_id], pack, get_grid))
        else:
            original = frame.findings[finding_id]
            findings.append(ReviewedFinding(finding_id, frame, original, original, original))
    return findings, unmatched_entries


def find_entry_frame(index: IdentityIndex[SurveyFrame], entry: ReviewEntry) -> SurveyFrame | None:
    """Return the frame of `index` that `entry` belongs to, or None."""
    return max(index.find_values(entry.identity), key=partial(_rank_duplicate, entry), default=None)


def find_nearest_match[Key](
    entry: ReviewEntry, observations: Mapping[Key, Observation], metadata: FrameMetadata
) -> Key | None:
    """Return the key of the nearest of `observations` that `entry` can refer to in a frame with `metadata`, or None."""
    matches = [
        (distance, key)
        for key, observation in observations.items()
        if (distance := measure_match_distance(entry, observation, metadata)) is not None
        and not (entry.added and distance)  # a reviewer may add a finding right beside a computed one
    ]
    return min(matches, key=lambda match: match[0])[1] if matches else None


def _rank_duplicate(entry: ReviewEntry, frame: SurveyFrame) -> tuple[bool, bool, bool]:
    """Among frames with the same content, prefer the entry's name, then its finding, then a name that ends alike."""
    is_same_file = f"/{frame.file}".endswith(f"/{entry.file}") or entry.file.endswith(f"/{frame.file}")
    return frame.file == entry.file, entry.finding_id in frame.findings, is_same_file


def _match_entry(frame: SurveyFrame, entry: ReviewEntry, get_grid: GetGrid, used_ids: Collection[str]) -> str | None:
    """Return the ID of the finding in `frame` that `entry` reviews or adds, or None."""
    pixels = [(entry.x, entry.y), entry.reference] if entry.reference else []
    if not frame.has_temperatures or not all(has_reading(get_grid(), *pixel) for pixel in pixels):
        return None
    if entry.finding_id in frame.findings:
        return entry.finding_id
    if finding_id := find_nearest_match(entry, frame.findings, frame.metadata):
        return finding_id
    if entry.added and entry.reference:
        # Without the SHA-256, which some entries lack, so that all entries of one added finding agree.
        return derive_finding_id(replace(entry.identity, sha256="added"), entry, used_ids)
    return None


def has_reading(grid: NDArray[np.float64], x: int, y: int) -> bool:
    """Return whether the pixel (`x`, `y`), which is not negative, is in `grid` and has a temperature."""
    return x < grid.shape[1] and y < grid.shape[0] and bool(np.isfinite(grid[y, x]))


def apply_entry(
    finding_id: str, frame: SurveyFrame, entry: ReviewEntry, pack: RulePack, get_grid: GetGrid
) -> ReviewedFinding:
    """Return the finding `finding_id` of `frame`, which `entry` reviews or adds, graded by `pack`."""
    observation: Observation | None
    observation = computed = original = frame.findings.get(finding_id)
    is_promotion = entry.added and original and entry.reference == (original.reference_x, original.reference_y)
    if entry.reference and not is_promotion:
        observation, (x, y) = original or _build_added_observation(frame, entry, get_grid()), entry.reference
        observation = observation.replace_reference(x, y, float(get_grid()[y, x]))
    conditions = _apply_part(frame.conditions, entry.part, pack)
    if observation and (observation is not original or conditions is not frame.conditions):
        computed = grade_observation(observation, pack, conditions)
    assert computed
    finding = computed
    if entry.probable_causes or entry.repair:
        probable_causes, repair = entry.probable_causes or computed.probable_causes, entry.repair or computed.repair
        finding = replace(computed, probable_causes=probable_causes, repair=repair)
    reviewed = ReviewedFinding(finding_id, frame, finding, computed, original, entry)
    status: ReviewStatus = entry.status or ("" if original else "accepted")
    if (status or entry.grade) and has_changed_since_review(entry, computed):
        return replace(reviewed, is_stale=True)
    if entry.grade and entry.grade not in pack.grade_names:
        return replace(reviewed, status="" if status == "accepted" else status)
    if entry.grade and entry.grade != computed.grade:
        grade = pack.get_grade(entry.grade)
        regraded = replace(finding, grade=entry.grade, action=grade.action)
        return replace(reviewed, finding=regraded, status=status, reviewer_grade_title=grade.title)
    return replace(reviewed, status=status)


def has_changed_since_review(entry: ReviewEntry, computed: Finding) -> bool:
    """Return whether the temperatures or the grade of `computed` differ from those that `entry` records."""
    pairs = ((entry.reviewed_max_c, computed.max_c), (entry.reviewed_delta_k, computed.delta_k))
    return entry.reviewed_grade not in (None, computed.grade) or any(
        reviewed is not None and abs(reviewed - current) > _TEMPERATURE_TOLERANCE_K for reviewed, current in pairs
    )


def _apply_part(conditions: Conditions, part_name: str, pack: RulePack) -> Conditions:
    """Return `conditions`, with the part of `pack` whose name or title is `part_name` if there is one."""
    for name, part in pack.parts.items() if part_name else ():
        if normalise_name(part_name) in (normalise_name(name), normalise_name(part.title)):
            return conditions.model_copy(update={"part": name})
    return conditions


def _build_added_observation(frame: SurveyFrame, entry: ReviewEntry, grid: NDArray[np.float64]) -> Observation:
    nearest = find_nearest_equipment(entry.x, entry.y, frame.record.boxes, max(grid.shape))
    label = frame.record.detections[nearest[0]].label if nearest else ""
    position: Position = nearest[1] if nearest else ""
    x, y, max_c = entry.x, entry.y, float(grid[entry.y, entry.x])
    is_clipped = frame.min_clipped_c is not None and max_c >= frame.min_clipped_c
    qualifiers = (*([Qualifier.CLIPPING] if is_clipped else []), *frame.qualifiers)
    return Observation(entry.kind, x, y, max_c, max_c, x, y, "chosen", label, position, qualifiers)


def _format_stale_review(entry: ReviewEntry, unit: DisplayUnit) -> str:
    decisions = [text for text in (entry.status, entry.grade and f"given the grade {entry.grade}") if text]
    figures = []
    if entry.reviewed_max_c is not None:
        figures.append(f"a maximum of {format_temperature(entry.reviewed_max_c, unit)}")
    if entry.reviewed_delta_k is not None:
        figures.append(f"a difference of {format_difference(entry.reviewed_delta_k, unit)}")
    if entry.reviewed_grade:
        figures.append(f"the grade {entry.reviewed_grade}")
    return f"It was {' and '.join(decisions) or 'added'} when it had {', '.join(figures)}; review it again."
