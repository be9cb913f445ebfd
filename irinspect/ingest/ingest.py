"""`irinspect ingest`."""

import logging
import math
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from irinspect.batch.engine import RunCancelled
from irinspect.batch.selection import compile_patterns, parse_exclude
from irinspect.detection.backend import resolve_device
from irinspect.detection.model_file import ModelFile
from irinspect.frames.discover import RUN_DATABASE_NAME
from irinspect.frames.units import parse_unit
from irinspect.ingest.index import PAGE_NAME, TABLE_NAME, write_index
from irinspect.ingest.notifications import Notifier
from irinspect.ingest.options import IngestOptions
from irinspect.ingest.records import IngestedSurvey
from irinspect.ingest.scanning import list_surveys
from irinspect.ingest.state import IngestState
from irinspect.ingest.survey_steps import SurveyProcessor
from irinspect.inspection.inspect import require_equipment_model
from irinspect.inspection.run_setup import parse_grade, read_standard
from irinspect.runtime.errors import FileError, InputError
from irinspect.storage.output_directory import OutputDirectory, open_output_directory
from irinspect.storage.spreadsheets import parse_encoding

if TYPE_CHECKING:
    from irinspect.watching.alert_receivers import Receiver

log = logging.getLogger("irinspect")
POLL_INTERVAL_S = 10
_RETRY_INTERVAL_S = 600
_MAX_IDLE_SCAN_FRACTION = 0.1  # of the time, so that a large file share is not scanned without a pause


@dataclass(frozen=True)
class IngestResult:
    """The result of `ingest_surveys`.

    Attributes:
        out: The output directory.
        surveys: Every survey, in name order.
        processed_names: The surveys that finished or failed in this call.
        alarm_names: The surveys of this call, or of a killed one before it, that reach the grade of `fail_on`.
        undelivered_count: The number of messages that are kept for the next call.
        is_interrupted: Whether `stop` ended a call without `follow`.
    """

    out: Path
    surveys: tuple[IngestedSurvey, ...]
    processed_names: frozenset[str]
    alarm_names: frozenset[str]
    undelivered_count: int
    is_interrupted: bool

    @property
    def report(self) -> Path:
        """The page that lists all surveys."""
        return self.out / PAGE_NAME

    @property
    def exit_status(self) -> int:
        """3 if there are `alarm_names`; 1 if a survey of this call is not done, or `is_interrupted`; otherwise 0."""
        statuses = {survey.status for survey in self.surveys if survey.name in self.processed_names}
        return 3 if self.alarm_names else int(self.is_interrupted or not statuses.isdisjoint(("failed", "incomplete")))


def ingest_surveys(
    drop_directory: str | PathLike[str],
    out: str | PathLike[str],
    *,
    history: str | PathLike[str] | bool | None = None,
    notify: str | Sequence[str] = (),
    notify_on: str | None = None,
    fail_on: str | None = None,
    follow: bool = False,
    quiet_period_s: float = 60,
    model: str | PathLike[str] | None = None,
    standard: str | PathLike[str] | None = None,
    encoding: str | None = None,
    unit: str | None = None,
    exclude: str | Sequence[str] | None = None,
    device: str = "auto",
    stop: threading.Event | None = None,
) -> IngestResult:
    """Inspect each new or changed subdirectory of `drop_directory`, and write its run and PDF to `out/NAME`.

    `out` also gets index.html and surveys.csv. A survey that fails is listed there, and the others go on.

    Args:
        drop_directory: Holds one subdirectory for each survey. Nothing is written in it.
        out: The output directory.
        history: The history directory to add the surveys to, or True for one in `out/_history` for each site.
        notify: Apprise URLs, which get a message for each survey with faults or a failure.
        notify_on: The mildest grade to report. By default `fail_on`, or else the rule pack's second worst grade.
        fail_on: A grade. If a survey of this call has it or a worse one, the result's `exit_status` is 3.
        follow: Keep looking for surveys until `stop` is set.
        quiet_period_s: A survey is left for later until its files have not changed for this time.
        model: As for `inspect`.
        standard: As for `inspect`.
        encoding: As for `inspect`.
        unit: As for `inspect`.
        exclude: Glob patterns of the surveys, directories and files to ignore.
        device: As for `inspect`.
        stop: Another thread may set it to end the call early. The next call continues.

    Returns:
        The surveys, with their status and worst grade.

    Raises:
        InputError: An argument is invalid, or another command is writing in `out`.

    Example:
        >>> import pathlib, irinspect
        >>> pathlib.Path("drop/north").mkdir(parents=True)
        >>> result = irinspect.ingest_surveys("drop", "reports")
        >>> [(survey.name, survey.status) for survey in result.surveys]
        [('north', 'waiting')]
    """
    if not 0 <= quiet_period_s < math.inf:
        raise InputError(f"quiet_period_s (--quiet-period) must be 0 or more seconds, got {quiet_period_s:g}.")
    pack, notify_on = read_standard(standard), notify_on or fail_on
    fail_grade = None if fail_on is None else parse_grade(fail_on, pack, "fail_on (--fail-on)")
    notify_grade = parse_grade(notify_on, pack, "notify_on (--notify-on)") if notify_on else [*pack.grades][-2:][0]
    arguments = {
        "model": model,
        "standard": standard,
        "encoding": parse_encoding(encoding),
        "unit": parse_unit(unit),
        "exclude": parse_exclude(exclude),
        "device": device,
    }
    history_path = history if isinstance(history, bool) else Path(history).resolve() if history else False
    options = IngestOptions(
        Path(drop_directory), Path(out), arguments, history_path, notify_grade, fail_grade, quiet_period_s
    )
    # An error that every survey would have is not reported as a failure of each.
    if model is not None:
        require_equipment_model(ModelFile.open(model))
    if device != "auto":
        resolve_device(device)
    _validate_directories(options)
    receivers = _create_receivers([notify] if isinstance(notify, str) else notify)
    with open_output_directory(options.output_path) as directory:
        return _process_until_done(options, directory, receivers, follow, stop or threading.Event())


def _validate_directories(options: IngestOptions) -> None:
    if not options.drop_path.is_dir():
        raise FileError(options.drop_path, "is not a directory.")
    for flag, path in ("--out", options.output_path), ("--history", options.history):
        if isinstance(path, Path) and path.resolve().is_relative_to(options.drop_path.resolve()):
            raise FileError(path, f"is in the drop directory, where nothing is written; choose another {flag}.")
    if (options.output_path / RUN_DATABASE_NAME).exists():
        raise FileError(options.output_path, "holds a run; choose another --out.")
    directory = OutputDirectory(options.output_path)
    directory.require_writable(*(name for name in (PAGE_NAME, TABLE_NAME) if directory.get_state(name) == "foreign"))


def _create_receivers(urls: Sequence[str]) -> list[Receiver]:
    if not urls:
        return []
    from irinspect.watching.alert_receivers import create_receivers

    return create_receivers(urls)


def _process_until_done(
    options: IngestOptions,
    directory: OutputDirectory,
    receivers: Sequence[Receiver],
    follow: bool,
    stop: threading.Event,
) -> IngestResult:
    state, processed_names = IngestState(directory.path), set[str]()
    find_pattern = compile_patterns(options.inspect_arguments["exclude"] or ())
    retry_time, loose_names = time.monotonic(), list[str]()
    with suppress(RunCancelled):
        while True:
            start_time, previous_surveys = time.monotonic(), dict(state.surveys)
            if retry_errors := start_time >= retry_time:
                retry_time = start_time + _RETRY_INTERVAL_S
            try:
                modification_times, other_names = list_surveys(options.drop_path, find_pattern)
                if other_names and other_names != loose_names:
                    log.warning(
                        "%d files are in no subdirectory, and are not inspected, such as %s",
                        len(other_names),
                        other_names[0],
                    )
                loose_names, notifier = other_names, Notifier(state, receivers, directory.path)
                processor = SurveyProcessor(
                    options, directory, state, notifier, modification_times, stop, processed_names
                )
                notifier.send_messages()
                for name in _order_surveys(modification_times, state.surveys):
                    if not stop.is_set():
                        processor.process_survey(name, retry_errors)
                write_index(directory, state.surveys.values())
            except (InputError, OSError) as error:  # such as a file share that is offline, or a full disk
                if not follow:
                    raise
                log.error("Error: %s", error)
            idle_scan_s = time.monotonic() - start_time if state.surveys == previous_surveys else 0
            if not follow or stop.wait(max(POLL_INTERVAL_S, idle_scan_s / _MAX_IDLE_SCAN_FRACTION)):
                break
    alarm_names = [name for name, survey in state.surveys.items() if survey.has_pending_alarm]
    for name in alarm_names:
        state.save_survey(replace(state.surveys[name], has_pending_alarm=False))
    surveys = tuple(state.surveys[name] for name in sorted(state.surveys))
    return IngestResult(
        options.output_path,
        surveys,
        frozenset(processed_names),
        frozenset(alarm_names),
        len(state.load_outbox()),
        stop.is_set() and not follow,
    )


def _order_surveys(modification_times: Mapping[str, float], surveys: Mapping[str, IngestedSurvey]) -> list[str]:
    """Return all names. New surveys come first, so that none waits for the scan of the finished ones.

    The finished ones follow, the most recently changed first. A survey whose inspection never returned comes last,
    since it may have crashed the process.
    """

    def compute_rank(name: str) -> tuple[int, int, float, str]:
        survey, modification_time = surveys.get(name), modification_times.get(name, 0)
        if survey is None or (survey.pending_fingerprint and not survey.attempt_count):
            return 0, 0, modification_time, name
        return survey.attempt_count, 2 if survey.error_message else 1, -modification_time, name

    return sorted(modification_times.keys() | surveys.keys(), key=compute_rank)
