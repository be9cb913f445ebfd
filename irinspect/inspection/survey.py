"""An inspection as all of its reports see it, loaded from the run database alone."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from irinspect.batch.frame_tables import load_photo
from irinspect.batch.records import FrameRecord, replace_surrogates
from irinspect.batch.run_database import RunMetadata, load_metadata
from irinspect.batch.settings import load_settings
from irinspect.frames.frame import SYNTHETIC_CAMERA
from irinspect.inspection.faults import Fault, group_faults, number_findings
from irinspect.inspection.frame_store import (
    SurveyFrame,
    load_frame_grid,
    load_frame_preview,
    load_survey_frames,
)
from irinspect.inspection.report_details import ReportDetails
from irinspect.inspection.review_files import ReviewEntry
from irinspect.inspection.review_overlay import ReviewOverlay
from irinspect.inspection.reviews import ReviewedFinding
from irinspect.inspection.schema import InspectSettings, settings_table
from irinspect.thermal.grading import URGENT_VERIFY, RulePack
from irinspect.thermal.qualifiers import Qualifier

_GRADE_COLOURS = ("#b3131b", "#c2530a", "#8a6d00", "#1f66ad")  # from the worst to the mildest
_BUILT_IN_GRADE_COLOUR = "#5f6b76"
_MAX_LISTED_NAMES = 8


class GradeSummary(NamedTuple):
    """A grade and the numbers of active findings and faults with it. `is_in_pack` is False for a built-in grade."""

    name: str
    title: str
    action: str
    finding_count: int
    colour: str
    is_in_pack: bool
    fault_count: int


@dataclass(frozen=True)
class Survey:
    """An inspection with its reviews applied. The `load_` methods need `connection` to be open.

    Attributes:
        connection: The run database.
        metadata: The run's inputs, software and model.
        settings: The run's settings.
        pack: The rule pack that graded it.
        class_names: The model's classes.
        sheet_notes: What was not used of the survey sheet.
        stored_records: Every input, in name order, before any review.
        overlay: The reviews, and their effect on each frame.
    """

    connection: Connection
    metadata: RunMetadata
    settings: InspectSettings
    pack: RulePack
    class_names: list[str]
    sheet_notes: list[str]
    stored_records: list[FrameRecord]
    overlay: ReviewOverlay

    @classmethod
    def load(cls, connection: Connection) -> Self:
        """Load the inspection in the run database `connection`."""
        metadata = load_metadata(connection)
        assert metadata
        settings = load_settings(connection, settings_table, InspectSettings)
        query = select(*settings_table.c["rule_pack", "class_names", "sheet_notes"])
        pack_values, class_names, sheet_notes = connection.execute(query).one()
        pack, (records, frames) = RulePack.model_validate(pack_values), load_survey_frames(connection)
        overlay = ReviewOverlay.load(connection, frames, pack)
        return cls(connection, metadata, settings, pack, class_names, sheet_notes, records, overlay)

    def load_grid(self, frame: SurveyFrame) -> NDArray[np.float64]:
        """Return the temperatures of `frame`, which must have some, to 0.1 K."""
        return load_frame_grid(self.connection, frame)

    def load_preview(self, frame: SurveyFrame) -> bytes:
        """Return the encoded grid of `frame` or, if it has no temperatures, its JPEG."""
        return load_frame_preview(self.connection, frame)

    def load_photo(self, frame: SurveyFrame) -> bytes:
        """Return the paired or the embedded visible-light JPEG of `frame`; empty if it has none."""
        return load_photo(self.connection, frame.file)

    @property
    def frames(self) -> Mapping[str, SurveyFrame]:
        """The inputs that could be read, by name, with a reviewer's measurement settings and boxes."""
        return self.overlay.frames

    @cached_property
    def records(self) -> list[FrameRecord]:
        """Every input, in name order."""
        frames = self.frames
        return [frames[record.file].record if record.file in frames else record for record in self.stored_records]

    @property
    def details(self) -> ReportDetails:
        """What the user has entered for the report."""
        return self.overlay.details

    @property
    def unmatched_reviews(self) -> list[ReviewEntry]:
        """The stored reviews that match no finding."""
        return self.overlay.list_unmatched_entries()

    @cached_property
    def findings(self) -> list[ReviewedFinding]:
        """Every finding, worst first, and the rejected ones last."""
        return number_findings(self.overlay.list_findings(), self.pack)

    @cached_property
    def faults(self) -> list[Fault]:
        """Every fault, worst first, and the rejected ones last."""
        return group_faults(self.findings, self.pack)

    @cached_property
    def faults_by_id(self) -> dict[str, Fault]:
        """`faults`, by `fault_id`."""
        return {fault.fault_id: fault for fault in self.faults}

    @cached_property
    def findings_by_id(self) -> dict[str, ReviewedFinding]:
        """`findings`, by `finding_id`."""
        return {finding.finding_id: finding for finding in self.findings}

    @cached_property
    def findings_by_file(self) -> dict[str, list[ReviewedFinding]]:
        """`findings`, by the name of their frame. A frame without findings is absent."""
        findings_by_file: dict[str, list[ReviewedFinding]] = {}
        for finding in self.findings:
            findings_by_file.setdefault(finding.file, []).append(finding)
        return findings_by_file

    @cached_property
    def active_faults(self) -> list[Fault]:
        """The faults that were not rejected."""
        return [fault for fault in self.faults if fault.status != "rejected"]

    @cached_property
    def normal_frames(self) -> list[SurveyFrame]:
        """The frames that have temperatures, and no finding but rejected ones."""
        faulty_files = {finding.file for finding in self.active_findings}
        return [frame for frame in self.measured_frames if frame.file not in faulty_files]

    @cached_property
    def extra_columns(self) -> list[str]:
        """The headers of the survey sheet's other columns."""
        return list(dict.fromkeys(name for frame in self.frames.values() for name in frame.extra_cells))

    @cached_property
    def measured_frames(self) -> list[SurveyFrame]:
        """The frames that have temperatures."""
        return [frame for frame in self.frames.values() if frame.has_temperatures]

    @cached_property
    def active_findings(self) -> list[ReviewedFinding]:
        """The findings that were not rejected."""
        return [finding for finding in self.findings if finding.status != "rejected"]

    @cached_property
    def title(self) -> str:
        """A name for the operator: the sites, or else the last parts of the input paths."""
        paths = ", ".join("/".join(Path(path).parts[-2:]) for path in self.metadata.inputs[:3])
        return format_names(self.collect_condition("site")) or replace_surrogates(paths)

    @property
    def grades(self) -> list[GradeSummary]:
        """Every grade, worst first."""
        names, last_index = list(reversed(self.pack.grades)), len(_GRADE_COLOURS) - 1
        colours = {
            name: _GRADE_COLOURS[round(rank * last_index / max(len(names) - 1, 1))] for rank, name in enumerate(names)
        } | {URGENT_VERIFY: _GRADE_COLOURS[0]}
        counts = Counter(reviewed.finding.grade for reviewed in self.active_findings)
        fault_counts = Counter(fault.grade for fault in self.active_faults)
        grades = {name: self.pack.get_grade(name) for name in reversed(self.pack.grade_names)}
        return [
            GradeSummary(
                name,
                grade.title,
                grade.action,
                counts[name],
                colours.get(name, _BUILT_IN_GRADE_COLOUR),
                name in names,
                fault_counts[name],
            )
            for name, grade in grades.items()
        ]

    @property
    def warnings(self) -> list[str]:
        """The sentences that every report shows first, to the client too."""
        qualifier_counts, status_counts = self.count_qualifiers(), Counter(record.status for record in self.records)
        warnings = []
        if any(frame.metadata.camera == SYNTHETIC_CAMERA for frame in self.frames.values()):
            warnings.append(
                "Synthetic survey. These scenes were drawn by a program, and show no real equipment or fault."
            )
        if not self.metadata.is_complete:
            warnings.append("The analysis was stopped before its end, and some images are missing from this report.")
        if count := status_counts["failed"] + status_counts["no_temperatures"]:
            causes = {
                "could not be read": status_counts["failed"],
                "had no temperatures": status_counts["no_temperatures"],
            }
            text = " and ".join(f"{file_count} {cause}" for cause, file_count in causes.items() if file_count)
            warnings.append(f"{_format_file_count(count)} not inspected: {text}. Nothing is known of faults there.")
        if count := qualifier_counts[Qualifier.INVALID_SETTINGS]:
            warnings.append(f"{_format_file_count(count)} measured with stored settings that cannot be right.")
        if count := qualifier_counts[Qualifier.NOT_CORRECTED]:
            warnings.append(
                f"{_format_file_count(count)} not corrected to the survey's settings, for want of raw data."
            )
        if count := qualifier_counts[Qualifier.AMBIENT_NOT_APPLIED]:
            warnings.append(
                f"{_format_file_count(count)} not graded against the air: the whole scene reads far above the stated "
                "air temperature."
            )
        return warnings

    @property
    def operator_notes(self) -> list[str]:
        """The sentences for whoever runs and reviews the survey, which stay off the client's copy."""
        notes = [] if self.metadata.is_complete else ["This run was stopped before its end. Repeat the inspection."]
        if count := sum(finding.is_stale for finding in self.findings):
            notes.append(f"Findings whose temperature or grade changed after their review: {count}. Review them again.")
        if files := format_names(entry.file for entry in self.unmatched_reviews):
            notes.append(f"Reviews that match no finding are kept but not applied: {files}.")
        return notes + [replace_surrogates(note) for note in self.sheet_notes]

    def collect_condition(self, name: str) -> list[Any]:
        """Return the field `name` of the conditions of each measured frame that has it."""
        return [value for frame in self.measured_frames if (value := getattr(frame.conditions, name)) is not None]

    def count_qualifiers(self) -> Counter[Qualifier]:
        """Return the number of measured frames with each qualifier."""
        return Counter(qualifier for frame in self.measured_frames for qualifier in frame.qualifiers)


def format_names(values: Iterable[object]) -> str:
    """Return the distinct non-empty `values` as a comma-separated list of at most eight."""
    names = list(dict.fromkeys(str(value) for value in values if value))
    text, omitted_count = ", ".join(names[:_MAX_LISTED_NAMES]), len(names) - _MAX_LISTED_NAMES
    return f"{text} and {omitted_count} more" if omitted_count > 0 else text


def _format_file_count(count: int) -> str:
    return "1 file was" if count == 1 else f"{count} files were"
