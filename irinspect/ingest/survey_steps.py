"""The steps for one survey: waiting for its files, its inspection, and the use of its results.

Each step stores its outcome when it ends and can be repeated, so the next call continues after a kill.
"""

import logging
import threading
import time
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import count
from pathlib import Path
from traceback import format_exception
from typing import TYPE_CHECKING

from irinspect.batch.engine import RunCancelled
from irinspect.batch.planning import OtherInputsError
from irinspect.batch.records import FrameRecord, replace_surrogates
from irinspect.batch.run_database import read_run
from irinspect.batch.selection import compile_patterns
from irinspect.frames.discover import RUN_DATABASE_NAME
from irinspect.ingest.index import PAGE_NAME, TABLE_NAME, write_index
from irinspect.ingest.notifications import Notifier, list_notified_findings, select_unreported_faults
from irinspect.ingest.options import HISTORIES_NAME, IngestOptions
from irinspect.ingest.records import IngestedSurvey
from irinspect.ingest.scanning import DirectoryState, PatternMatcher, scan_directory
from irinspect.ingest.state import DATABASE_NAME, IngestState
from irinspect.inspection.faults import Fault
from irinspect.inspection.inspect import inspect
from irinspect.inspection.migration import INSPECT_SCHEMA
from irinspect.inspection.related_files import list_unmeasured_thermograms
from irinspect.inspection.survey import Survey
from irinspect.runtime.errors import FileError, InputError
from irinspect.storage.output_directory import OutputDirectory

if TYPE_CHECKING:
    from irinspect.history.model import History

log = logging.getLogger("irinspect")
_RESERVED_NAMES = (PAGE_NAME, TABLE_NAME, DATABASE_NAME, f"{DATABASE_NAME}-wal", f"{DATABASE_NAME}-shm", HISTORIES_NAME)


@dataclass
class SurveyProcessor:
    """Brings surveys up to date, one at a time. An error in one is stored with it, and is not raised.

    Attributes:
        options: The arguments.
        directory: The locked output directory.
        state: Its database.
        notifier: Its outbox.
        present_names: The surveys that are in the drop directory.
        stop: Ends an inspection with `RunCancelled` when it is set.
        processed_names: Receives the surveys that finish or fail.
    """

    options: IngestOptions
    directory: OutputDirectory
    state: IngestState
    notifier: Notifier
    present_names: Collection[str]
    stop: threading.Event
    processed_names: set[str]

    @cached_property
    def _find_pattern(self) -> PatternMatcher | None:
        return compile_patterns(patterns) if (patterns := self.options.inspect_arguments["exclude"]) else None

    def process_survey(self, name: str, retry_errors: bool) -> None:
        """Do what is due for the survey `name`. With `retry_errors`, a step that ended in an error is repeated.

        Raises:
            RunCancelled: `stop` was set.
            FileError: `state` cannot be written.
        """
        previous = self.state.surveys.get(name)
        if name in self.present_names:
            self._update_run(previous or IngestedSurvey(name), retry_errors)
        elif previous and not previous.finished_at:
            self.state.delete_survey(name)  # such as a directory that was renamed while it was copied
        elif previous and previous.pending_fingerprint:
            self.state.save_survey(replace(previous, pending_fingerprint=""))
        if (survey := self.state.surveys.get(name)) and not (survey.error_message or survey.attempt_count):
            self._update_results(survey, retry_errors)
        if self.state.surveys.get(name) != previous:
            self.notifier.send_messages()
            write_index(self.directory, self.state.surveys.values())

    def _update_run(self, survey: IngestedSurvey, retry_errors: bool) -> None:
        files = scan_directory(self.options.drop_path / survey.name, self._find_pattern)
        if survey.finished_at and not files.file_count:  # a crew has cleared the directory, and its run stays
            self.state.save_survey(replace(survey, pending_fingerprint=""))
        elif files.fingerprint != survey.fingerprint:
            if self._check_quiet_period(survey, files):
                self._inspect_survey(survey, files)
        elif survey.error_message and not survey.attempt_count:
            if retry_errors:
                self._inspect_survey(survey, files)
        elif (
            survey.attempt_count
            or not self._compute_run_state(survey)
            or (survey.status != "done" and survey.options_key != self.options.inspect_key)
        ):
            self._inspect_survey(survey, files)
        else:
            self.state.save_survey(replace(survey, pending_fingerprint=""))

    def _check_quiet_period(self, survey: IngestedSurvey, files: DirectoryState) -> bool:
        """Return whether `files` are old enough; if not, store that `survey` waits."""
        now, is_known = time.time(), files.fingerprint == survey.pending_fingerprint
        # A file server's clock may be ahead. The time for which this process has seen no change then decides.
        changed_at = survey.pending_since if is_known and files.changed_at > now else files.changed_at
        if not self.options.quiet_period_s or now - changed_at >= self.options.quiet_period_s:
            return True
        if not survey.pending_fingerprint:
            log.info(
                "%s: waiting until its files have not changed for %g s",
                survey.display_name,
                self.options.quiet_period_s,
            )
        if not is_known:
            self.state.save_survey(replace(survey, pending_fingerprint=files.fingerprint, pending_since=now))
        return False

    def _inspect_survey(self, survey: IngestedSurvey, files: DirectoryState) -> None:
        is_retry = bool(survey.error_message) and files.fingerprint == survey.fingerprint
        survey, error_message = replace(survey, pending_fingerprint=""), ""
        if not is_retry:  # a retry that is refused again changes no file
            log.info("%s: inspecting %d files", survey.display_name, files.file_count)
            self.state.save_survey(replace(survey, attempt_count=survey.attempt_count + 1))
            write_index(self.directory, self.state.surveys.values())
        try:
            try:
                self._run_inspection(survey.name)
            except OtherInputsError:
                survey = self._archive_run(survey)
                self._run_inspection(survey.name)
        except RunCancelled:
            raise
        except Exception as error:
            error_message = _describe_error(survey, error)
        survey = replace(survey, attempt_count=0)
        latest_files = scan_directory(self.options.drop_path / survey.name, self._find_pattern)
        if latest_files.fingerprint != files.fingerprint:  # the copy had only paused, so a cut file is no failure
            survey = replace(survey, fingerprint="", pending_fingerprint=latest_files.fingerprint)
            self.state.save_survey(replace(survey, pending_since=time.time()))
            return
        is_new_error = error_message not in ("", survey.error_message) and not is_retry
        survey = replace(
            survey,
            fingerprint=files.fingerprint,
            options_key=self.options.inspect_key,
            error_message=error_message,
            run_state="",
        )
        if error_message:
            self.state.save_survey(survey, self.notifier.create_failure_entries(survey, error_message) * is_new_error)
            self.processed_names.add(survey.name)
        else:
            self.state.save_survey(survey)

    def _run_inspection(self, name: str) -> None:
        input_path, run_path = self.options.drop_path / name, self.options.output_path / name
        real_path, other_paths = run_path.resolve(), [self.options.drop_path.resolve(), self.options.history]
        if name.casefold() in _RESERVED_NAMES or any(
            isinstance(path, Path) and (real_path.is_relative_to(path) or path.is_relative_to(real_path))
            for path in other_paths
        ):
            raise FileError(input_path, f"cannot have the run directory {run_path}, which is in use; rename it.")
        inspect(input_path, run_path, pdf=True, stop=self.stop, **self.options.inspect_arguments)

    def _archive_run(self, survey: IngestedSurvey) -> IngestedSurvey:
        """Rename the run of `survey`, whose directory now holds another card, and return a record for that card."""
        names = (f"{survey.name}.previous-{number}" for number in count(1))
        name = next(name for name in names if not (self.options.output_path / name).exists(follow_symlinks=False))
        log.warning("%s holds other files than before; the earlier run is kept as %s", survey.display_name, name)
        self.state.save_survey(replace(survey, name=name, error_message="", attempt_count=0))
        (self.options.output_path / survey.name).rename(self.options.output_path / name)
        self.state.save_survey(survey := IngestedSurvey(survey.name, attempt_count=1))
        return survey

    def _compute_run_state(self, survey: IngestedSurvey) -> str:
        """Return a text that changes when the run of `survey` is reviewed; empty if there is no run."""
        try:
            status = (self.options.output_path / survey.name / RUN_DATABASE_NAME).stat()
        except OSError:
            return ""
        return f"{status.st_size} {status.st_mtime_ns}"

    def _update_results(self, survey: IngestedSurvey, retry_errors: bool) -> None:
        """Store the counts of a run that is new or was reviewed, add it to the history, and queue its message."""
        if survey.pending_fingerprint or not (run_state := self._compute_run_state(survey)):
            return
        is_history_due = survey.history_key != self.options.history_key or (
            survey.history_error_message and retry_errors
        )
        if run_state == survey.run_state and not (self.options.history and is_history_due):
            return
        is_new, previous_history_error = not survey.run_state, survey.history_error_message
        try:
            with read_run(self.options.output_path / survey.name, INSPECT_SCHEMA) as connection:
                run, unmeasured_names = Survey.load(connection), list_unmeasured_thermograms(connection)
        except Exception as error:
            survey = replace(survey, error_message=_describe_error(survey, error))
            self.state.save_survey(survey, self.notifier.create_failure_entries(survey, survey.error_message))
            self.processed_names.add(survey.name)
            return
        records = [record for record in run.records if record.status == "failed" or record.file in unmeasured_names]
        survey, history = self._add_to_history(replace(_summarise_run(survey, run, records), run_state=run_state))
        entries = []
        if survey.history_error_message and not previous_history_error:
            entries += self.notifier.create_failure_entries(survey, survey.history_error_message)
        if is_new and self.notifier.receivers:
            faults, known_files = _select_faults(run, self.options.notify_grade), set(survey.notified_files)
            # A renamed survey has the same finding IDs as the one that is gone.
            gone = [other for other in self.state.surveys.values() if other.name not in self.present_names]
            new_faults = select_unreported_faults(
                faults, run.pack, [survey, *gone], self.state.surveys.values(), history
            )
            new_records = [record for record in records if record.file not in known_files]
            entries += self.notifier.create_result_entries(survey, run.pack, new_faults, new_records)
            findings = survey.notified_findings | list_notified_findings(faults, history)
            file_names = [record.file for record in records]
            survey = replace(survey, notified_findings=findings, notified_files=file_names)
        if is_new and self.options.fail_grade and _select_faults(run, self.options.fail_grade):
            survey = replace(survey, has_pending_alarm=True)
        self.state.save_survey(survey, entries)
        if is_new or survey.history_error_message:
            self.processed_names.add(survey.name)
        if is_new:
            log.info("%s: %s, worst grade: %s", survey.display_name, survey.status, survey.worst_grade or "none")

    def _add_to_history(self, survey: IngestedSurvey) -> tuple[IngestedSurvey, History | None]:
        survey = replace(survey, history_key=self.options.history_key, history_error_message="")
        if not self.options.history or not survey.measured_count:
            return survey, None
        from irinspect.history.update import update_history

        output_path, history_path = self.options.output_path, self.options.locate_history(survey.site)
        try:
            history = update_history([output_path / survey.name], output_path / history_path).history
        except Exception as error:
            return replace(
                survey, history_error_message=f"Not added to the history. {_describe_error(survey, error)}"
            ), None
        return replace(survey, history_directory=str(history_path)), history


def _select_faults(run: Survey, min_grade: str) -> list[Fault]:
    get_severity = run.pack.get_severity
    return [fault for fault in run.active_faults if get_severity(fault.grade) >= get_severity(min_grade)]


def _summarise_run(survey: IngestedSurvey, run: Survey, not_inspected: list[FrameRecord]) -> IngestedSurvey:
    frames, worst_grade = run.measured_frames, run.active_faults[0].grade if run.active_faults else ""
    sites = Counter(frame.conditions.site for frame in run.frames.values() if frame.conditions.site)
    dates = [frame.metadata.captured_at.date().isoformat() for frame in frames if frame.metadata.captured_at]
    grade = next((grade for grade in run.grades if grade.name == worst_grade), None)
    return replace(
        survey,
        site=sites.most_common(1)[0][0] if sites else "",
        date=min(dates or [frame.conditions.date for frame in frames if frame.conditions.date], default=""),
        worst_grade=worst_grade,
        grade_title=grade.title if grade else "",
        grade_colour=grade.colour if grade else "",
        fault_count=len(run.active_faults),
        measured_count=len(frames),
        not_inspected_count=len(not_inspected),
        finished_at=run.metadata.finished_at or datetime.now(),
    )


def _describe_error(survey: IngestedSurvey, error: Exception) -> str:
    """Log `error`, with a traceback if it is unexpected, and return its text."""
    is_expected = isinstance(error, InputError | OSError)
    message = replace_surrogates(str(error) if is_expected else f"{type(error).__name__}: {error}")
    log.error("%s: failed: %s", survey.display_name, message if is_expected else "".join(format_exception(error)))
    return message
