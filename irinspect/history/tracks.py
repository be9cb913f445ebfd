"""Tracks: the findings and readings of one fault, survey by survey."""

from dataclasses import dataclass, field
from typing import NamedTuple

from irinspect.history.grid_store import Alignment
from irinspect.history.readings import Reading, Spot
from irinspect.history.records import FindingEntry, FrameEntry, SurveyEntry


class Sighting(NamedTuple):
    """The location of the finding `source`, as `frame` of another survey shows it."""

    source: FindingEntry
    frame: FrameEntry
    alignment: Alignment
    reading: Reading


@dataclass
class Visit:
    """What one survey shows of a fault.

    Attributes:
        survey: The survey.
        frame: The frame of its first finding or, if it has none, of `sighting`.
        findings: The representative one first. Empty if the survey found nothing at the fault's location.
        sighting: How the location was found in the survey. None in the first survey, and after a match by name.
    """

    survey: SurveyEntry
    frame: FrameEntry
    findings: list[FindingEntry]
    sighting: Sighting | None = None

    @property
    def peak(self) -> tuple[int, int, float, float]:
        """The x, y, `max_c` and `delta_k` of the first finding, or else of the reading."""
        if self.findings:
            return (finding := self.findings[0]).x, finding.y, finding.max_c, finding.delta_k
        assert self.sighting
        return (reading := self.sighting.reading).peak_x, reading.peak_y, reading.max_c, reading.delta_k


@dataclass(eq=False)
class Track:
    """One fault.

    Attributes:
        visits: The surveys that show its location, oldest first. The first has a finding.
        baseline: The last survey before them that shows the location, with no finding there.
    """

    visits: list[Visit] = field(default_factory=list)
    baseline: Visit | None = None

    @property
    def findings(self) -> list[FindingEntry]:
        """Its findings, those of the latest survey first."""
        return [finding for visit in reversed(self.visits) for finding in visit.findings]

    def get_name(self, attribute: str) -> str | None:
        """Return the latest value that a finding has for `attribute`, such as `asset`."""
        return next(filter(None, (getattr(finding, attribute) for finding in self.findings)), None)


def get_spot(finding: FindingEntry) -> Spot:
    """Return the pixels that `finding` was measured at."""
    return Spot(finding.x, finding.y, finding.reference_x, finding.reference_y, finding.delta_k < 0)
