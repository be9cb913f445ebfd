"""What `inspect` returns."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

from irinspect.batch.engine import RunSummary, count_results
from irinspect.inspection.faults import Fault
from irinspect.inspection.page import PAGE_NAME
from irinspect.inspection.reviews import ReviewedFinding
from irinspect.inspection.survey import Survey
from irinspect.inspection.tables import FINDING_COLUMNS

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class InspectionResult(RunSummary):
    """The result of an inspection. It also has the attributes of `RunSummary`.

    Attributes:
        findings: The number of findings with each grade, without those that a review rejected.
        finding_records: Every finding, in the order of findings.csv.
        faults: The number of faults with each grade, without those that a review rejected.
        fault_records: Every fault, in the order of faults.csv.
    """

    findings: Counter[str]
    finding_records: tuple[ReviewedFinding, ...] = field(repr=False)
    faults: Counter[str]
    fault_records: tuple[Fault, ...] = field(repr=False)

    @classmethod
    def from_survey(cls, survey: Survey, output_path: Path) -> Self:
        """Return the result for `survey`, whose run directory is `output_path`."""
        grade_counts = Counter(reviewed.finding.grade for reviewed in survey.active_findings)
        fault_counts = Counter(fault.grade for fault in survey.active_faults)
        return cls(
            output_path,
            *count_results(survey.records),
            grade_counts,
            tuple(survey.findings),
            fault_counts,
            tuple(survey.faults),
        )

    @property
    def report(self) -> Path:
        """The report page."""
        return self.out / PAGE_NAME

    def to_dataframe(self) -> pd.DataFrame:
        """Return `finding_records` as a pandas table with the columns of findings.csv."""
        import pandas as pd

        return pd.DataFrame([finding.to_row() for finding in self.finding_records], columns=list(FINDING_COLUMNS))
