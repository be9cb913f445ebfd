"""What `ingest` knows of each survey."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

type SurveyStatus = Literal["waiting", "running", "done", "incomplete", "failed"]


@dataclass(frozen=True)
class IngestedSurvey:
    """One subdirectory of the drop directory, and the result of its run.

    Attributes:
        name: The name of the subdirectory, and of the run directory.
        site: The site that its survey sheet names most often.
        date: The date of its first frame, as YYYY-MM-DD; empty if it is unknown.
        worst_grade: The grade of its worst fault; empty if it has none.
        fault_count: The number of its faults, without those that a review rejected.
        measured_count: The number of frames with temperatures.
        not_inspected_count: The number of files that could not be read or measured.
        finished_at: The local time at which its run finished.
        error_message: Why its inspection stopped. It is tried again at each call.
        history_error_message: Why it could not be added to the history.
        history_directory: The history that it was added to.
    """

    name: str
    site: str = ""
    date: str = ""
    worst_grade: str = ""
    fault_count: int = 0
    measured_count: int = 0
    not_inspected_count: int = 0
    finished_at: datetime | None = None
    error_message: str = ""
    history_error_message: str = ""
    history_directory: str = ""

    grade_title: str = field(default="", repr=False)
    grade_colour: str = field(default="", repr=False)
    fingerprint: str = field(default="", repr=False)
    """The state of the files that were last inspected."""
    options_key: str = field(default="", repr=False)
    """The options that they were inspected with."""
    pending_fingerprint: str = field(default="", repr=False)
    """The state of the files while they wait. It was first seen at the POSIX time `pending_since`."""
    pending_since: float = field(default=0, repr=False)
    attempt_count: int = field(default=0, repr=False)
    """The number of inspections that have started since one last returned."""
    run_state: str = field(default="", repr=False)
    """The state of the run database that the counts are from. Empty from an inspection until they are stored."""
    has_pending_alarm: bool = field(default=False, repr=False)
    """Whether it has reached the grade of `fail_on`, and no call has returned that yet."""
    history_key: str = field(default="", repr=False)
    """The `history` argument that `history_directory` is from."""
    notified_findings: dict[str, Sequence[Any]] = field(default_factory=dict, repr=False)
    """The grade and the history's `reopen_count` of each finding that a message has reported, by its ID."""
    notified_files: list[str] = field(default_factory=list, repr=False)
    """The files that a message has reported as not inspected."""

    @property
    def status(self) -> SurveyStatus:
        """`incomplete` if some files were not inspected; `failed` if there is an error, or nothing was measured."""
        if self.pending_fingerprint:
            return "waiting"
        if self.attempt_count:
            return "running"
        if self.error_message or self.history_error_message or not self.measured_count:
            return "failed"
        return "incomplete" if self.not_inspected_count else "done"

    @property
    def display_name(self) -> str:
        """`name` as valid Unicode on one line."""
        return " ".join(os.fsencode(self.name).decode(errors="backslashreplace").split())

    @property
    def message(self) -> str:
        """The cause of a status other than `done`."""
        match self.status:
            case "waiting":
                return "Its files are still being copied."
            case "running":
                return "It is being inspected, or its inspection was interrupted and continues at the next call."
            case "failed":
                return self.error_message or self.history_error_message or "No file could be measured; see frames.csv."
            case "incomplete":
                return f"Files that could not be read or measured: {self.not_inspected_count}; see frames.csv."
        return ""
