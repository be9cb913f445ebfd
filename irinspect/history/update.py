"""`irinspect history`: adding runs to a site's history."""

import datetime as dt
import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from irinspect.frames.discover import RUN_DATABASE_NAME
from irinspect.history.dates import parse_date
from irinspect.history.directory import OUTPUT_NAMES, OpenHistory, open_history
from irinspect.history.grid_store import GridStore
from irinspect.history.model import History
from irinspect.history.page import PAGE_NAME
from irinspect.history.records import SurveyEntry
from irinspect.history.run_import import load_new_grids, open_run, read_survey
from irinspect.history.schema import DATABASE_NAME, HISTORY_SCHEMA
from irinspect.history.store import is_history_directory, load_snapshot, load_surveys, pin_fault_ids, save_survey
from irinspect.inspection.survey import Survey
from irinspect.runtime.errors import FileError, InputError
from irinspect.runtime.progress import track_progress
from irinspect.storage.database import read_database, translate_errors

log = logging.getLogger("irinspect")
type DateArgument = dt.date | str | None
type ReportProgress = Callable[[int, int], None]


@dataclass(frozen=True)
class HistoryResult:
    """The result of `update_history`.

    Attributes:
        out: The history directory.
        history: The history after the update.
        added_run_ids: The surveys that were added, or replaced by a later state of their run.
        unchanged_run_ids: The surveys that it already held.
        errors: Why each of the other runs could not be added.
    """

    out: Path
    history: History = field(repr=False)
    added_run_ids: list[str]
    unchanged_run_ids: list[str]
    errors: list[InputError]

    @property
    def report(self) -> Path:
        """The history's page."""
        return self.out / PAGE_NAME

    @property
    def exit_status(self) -> int:
        """1 if a run could not be added, or else 0."""
        return int(bool(self.errors))


def update_history(
    runs: str | PathLike[str] | Sequence[str | PathLike[str]],
    out: str | PathLike[str],
    *,
    date: DateArgument | Sequence[DateArgument] = None,
    on_progress: ReportProgress | None = None,
) -> HistoryResult:
    """Add surveys to a site's history, and write its page, tables and work orders. Runs are only read.

    Example:
        >>> result = update_history(["runs/march", "runs/june"], "history")  # doctest: +SKIP
        >>> [(fault.fault_id, fault.status) for fault in result.history.faults]  # doctest: +SKIP

    Args:
        runs: Run directories of `inspect`, in any order. One that was added before replaces its earlier state.
        out: The history directory. It is created if absent.
        date: The date of a survey whose frames and sheet give none, as YYYY-MM-DD: one for all runs, or one for each.
        on_progress: Is given the number of a run's new frames that are stored, and their total.

    Returns:
        The history, and what happened to each run.

    Raises:
        InputError: No run could be read, `date` is invalid, or `out` cannot be written.
    """
    run_paths = [Path(runs)] if isinstance(runs, str | PathLike) else [Path(run) for run in runs]
    dates, out = _parse_dates(date, len(run_paths)), Path(out)
    if (out / RUN_DATABASE_NAME).exists():
        raise FileError(out, "holds a run, and a history needs its own directory; choose another --out.")
    surveys, history = _read_state(out)
    added_ids, unchanged_ids, errors = [], [], list[InputError]()
    with ExitStack() as stack:
        target = None  # opened only for a change, since opening changes the database file
        for run_path, run_date in zip(run_paths, dates, strict=True):
            is_writing = False
            try:
                with open_run(run_path) as run:
                    survey = read_survey(run_path, run, run_date, surveys)
                    if is_writing := survey not in surveys:
                        target = target or stack.enter_context(open_history(out, run_paths))
                        with translate_errors(out / DATABASE_NAME):
                            _store_survey(target, run, survey, on_progress)
            except InputError as error:
                if is_writing:
                    raise
                errors.append(error)
                continue
            if is_writing:
                surveys = [*(other for other in surveys if other.run_id != survey.run_id), survey]
                added_ids.append(survey.run_id)
            elif survey.run_id not in added_ids:
                unchanged_ids.append(survey.run_id)
        if not surveys or (errors and len(errors) == len(run_paths)):
            raise InputError("\n".join(map(str, errors)) or f"{out}: holds no history; name a run directory to add.")
        if target or not history:
            log.info("Comparing the surveys")
            history = (target or stack.enter_context(open_history(out, run_paths))).rebuild_outputs()
    for failure in errors:
        log.error("Not added: %s", failure)
    return HistoryResult(out, history, added_ids, unchanged_ids, errors)


def _parse_dates(date: DateArgument | Sequence[DateArgument], run_count: int) -> list[dt.date | None]:
    values = [date] if date is None or isinstance(date, str | dt.date) else list(date) or [None]
    if len(values) not in (1, run_count):
        raise InputError(
            f"date (--date) must be given once, or once for each of the {run_count} runs; got {len(values)}."
        )
    return [parse_date(value) for value in values] * (run_count if len(values) == 1 else 1)


def _read_state(out: Path) -> tuple[list[SurveyEntry], History | None]:
    """Return the stored surveys, and the history if its files are up to date."""
    if not is_history_directory(out):
        return [], None
    with read_database(out / DATABASE_NAME, HISTORY_SCHEMA) as connection:
        surveys, (history, written_on) = load_surveys(connection), load_snapshot(connection)
    if not history or not written_on or not all((out / name).exists() for name in OUTPUT_NAMES):
        return surveys, None
    has_become_overdue = any(
        fault.is_overdue(dt.date.today()) != fault.is_overdue(written_on) for fault in history.faults
    )
    return surveys, None if has_become_overdue else history


def _store_survey(target: OpenHistory, run: Survey, survey: SurveyEntry, on_progress: ReportProgress | None) -> None:
    store = GridStore(connection := target.connection)
    stored_ids, done_count = store.list_grid_ids(), 0
    total = len({frame.grid_id for frame in survey.frames if frame.grid_id} - stored_ids)
    with track_progress(f"Adding {survey.name}", total) as advance:
        for count in store.save_grids(load_new_grids(run, survey, stored_ids)):
            advance(count)
            done_count += count
            if on_progress:
                on_progress(done_count, total)
    if history := load_snapshot(connection)[0]:
        # A review may reject or regroup a fault's first observation, from which its ID would be derived.
        pin_fault_ids(connection, (f for f in history.faults if any(o.run_id == survey.run_id for o in f.observations)))
    save_survey(connection, survey)
    connection.commit()
