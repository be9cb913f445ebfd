"""Faults: the findings of a survey, grouped by the physical defect that they show."""

import hashlib
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import count
from typing import Any

from irinspect.inspection.review_files import ReviewEntry, ReviewStatus
from irinspect.inspection.reviews import ReviewedFinding
from irinspect.thermal.grading import RulePack
from irinspect.thermal.qualifiers import Qualifier
from irinspect.thermal.units import DisplayUnit

_ID_PREFIX, _ID_LENGTH = "D", 12  # D for defect, since finding IDs start with F
_VIEW_QUALIFIERS = frozenset({Qualifier.TOO_FEW_PIXELS, Qualifier.NO_SOLID_REFERENCE, Qualifier.NO_VALID_REFERENCE})
_MAX_TIMESTAMP_S = 32_503_680_000  # the year 3000; a review file may hold any integer


@dataclass(frozen=True)
class Fault:
    """One physical defect.

    Attributes:
        fault_id: Identifies it across repeated runs, also when further observations join it.
        number: Its position in the reports, from 1: worst first, and rejected faults last.
        observations: Its findings: `representative` first, then the others from the worst to the mildest.
    """

    fault_id: str
    number: int
    observations: tuple[ReviewedFinding, ...]

    @property
    def representative(self) -> ReviewedFinding:
        """The best view among the observations with the worst grade. It is rejected only if all of them are."""
        return self.observations[0]

    @property
    def other_observations(self) -> tuple[ReviewedFinding, ...]:
        """The observations other than `representative`."""
        return self.observations[1:]

    @property
    def grade(self) -> str:
        """The worst grade of its observations."""
        return self.representative.finding.grade

    @property
    def action(self) -> str:
        """The rule pack's action for `grade`."""
        return self.representative.finding.action

    @property
    def status(self) -> ReviewStatus:
        """Empty while any observation awaits review; otherwise `rejected` if all are rejected, or else `accepted`."""
        return self.representative.status if all(observation.status for observation in self.observations) else ""

    @property
    def is_stale(self) -> bool:
        """Whether an observation has changed since its review."""
        return any(observation.is_stale for observation in self.observations)

    @property
    def is_grouped_by_review(self) -> bool:
        """Whether a reviewer's merge or split selected its observations."""
        return any(entry.fault_id for entry in self._list_entries())

    @property
    def asset(self) -> str | None:
        """The asset that the reviewer or the survey sheet names."""
        return self._get_reviewed_text("asset") or next(filter(None, (o.asset for o in self.observations)), None)

    @property
    def phase(self) -> str | None:
        """The phase that the reviewer or the survey sheet names."""
        return self._get_reviewed_text("phase") or next(filter(None, (o.phase for o in self.observations)), None)

    @property
    def part_name(self) -> str:
        """The reviewer's name for the part."""
        return self._get_reviewed_text("part")

    @property
    def probable_causes(self) -> str:
        """The reviewer's text, or else the rule pack's."""
        return self._get_reviewed_text("probable_causes") or self.representative.finding.probable_causes

    @property
    def repair(self) -> str:
        """The reviewer's text, or else the rule pack's."""
        return self._get_reviewed_text("repair") or self.representative.finding.repair

    @property
    def comment(self) -> str:
        """The distinct comments on its observations, one on each line."""
        return "\n".join(dict.fromkeys(entry.comment for entry in self._list_entries() if entry.comment))

    @property
    def reviewer(self) -> str:
        """Who made the latest decision on it; empty if that is not known."""
        return entry.reviewer if (entry := self._get_latest_entry()) else ""

    @property
    def reviewed_at(self) -> datetime | None:
        """The time of that decision."""
        return convert_timestamp(entry.timestamp_ms) if (entry := self._get_latest_entry()) else None

    def to_row(self, unit: DisplayUnit = "C") -> dict[str, Any]:
        """Return its cells of faults.csv. Numbers stay in °C and K; the text of `reason` is in `unit`."""
        names = ("number", "asset", "phase", "part_name", "probable_causes", "repair", "comment", "reviewer")
        reviewed_at = self.reviewed_at
        return self.representative.to_row(unit) | {
            **{name: getattr(self, name) for name in names},
            "observation_count": len(self.observations),
            "review": self.status,
            "reviewed_at": reviewed_at and reviewed_at.isoformat(" ", "seconds"),
        }

    def _list_entries(self) -> list[ReviewEntry]:
        return [observation.review for observation in self.observations if observation.review]

    def _get_latest_entry(self) -> ReviewEntry | None:
        return max(self._list_entries(), key=lambda entry: entry.timestamp_ms, default=None)

    def _get_reviewed_text(self, name: str) -> str:
        return next(filter(None, (getattr(entry, name) for entry in self._list_entries())), "")


def convert_timestamp(timestamp_ms: int) -> datetime:
    """Return the Unix time `timestamp_ms` in the local time zone."""
    return datetime.fromtimestamp(min(timestamp_ms / 1000, _MAX_TIMESTAMP_S), UTC).astimezone()


def derive_fault_id(finding_id: str, used_ids: Container[str] = ()) -> str:
    """Return an ID that is not in `used_ids`, for a fault whose first observation is `finding_id`."""
    if (fault_id := f"{_ID_PREFIX}{finding_id[1:]}") not in used_ids:
        return fault_id
    digests = (hashlib.sha256(f"{finding_id}/{n}".encode()).hexdigest() for n in count())
    return next(fault_id for digest in digests if (fault_id := f"{_ID_PREFIX}{digest[:_ID_LENGTH]}") not in used_ids)


def number_findings(findings: Iterable[ReviewedFinding], pack: RulePack) -> list[ReviewedFinding]:
    """Return `findings` with their numbers: worst first by the grades of `pack`, and the rejected ones last."""
    severities = _index_severities(pack)
    ordered_findings = sorted(
        findings, key=lambda f: (f.status == "rejected", -severities.get(f.finding.grade, 0), -abs(f.finding.delta_k))
    )
    return [replace(finding, number=number) for number, finding in enumerate(ordered_findings, 1)]


def group_faults(findings: Iterable[ReviewedFinding], pack: RulePack) -> list[Fault]:
    """Group findings by their `fault_id`.

    Args:
        findings: The result of `number_findings`.
        pack: The run's rule pack.

    Returns:
        The faults, in the order of their worst findings.
    """
    severities = _index_severities(pack)

    def rank_view(observation: ReviewedFinding) -> tuple[bool, int, int, int, float]:
        # Distance and blur lower a small spot's reading, so the hottest reading is from the clearest view.
        finding = observation.finding
        return (
            observation.status != "rejected",
            severities.get(finding.grade, 0),
            severities.get(observation.computed.grade, 0),
            -len(_VIEW_QUALIFIERS.intersection(finding.qualifiers)),
            finding.max_c,
        )

    groups: dict[str, list[ReviewedFinding]] = {}
    for finding in findings:
        groups.setdefault(finding.fault_id, []).append(finding)
    return [
        Fault(fault_id, number, tuple(sorted(group, key=rank_view, reverse=True) if len(group) > 1 else group))
        for number, (fault_id, group) in enumerate(groups.items(), 1)
    ]


def _index_severities(pack: RulePack) -> dict[str, int]:
    return {name: index for index, name in enumerate(pack.grade_names)}
