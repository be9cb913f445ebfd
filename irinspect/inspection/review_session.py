"""The review of an inspection: each decision is committed to the run database before its call returns."""

import hashlib
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError
from sqlalchemy import Connection, func, select

from irinspect.batch.run_database import FORMAT_VERSION, load_metadata, require_run
from irinspect.batch.runs import reopen_run
from irinspect.frames.discover import RUN_DATABASE_NAME
from irinspect.inspection.decisions import Author, Decision, DecisionPlan, load_decisions, plan_undo, save_decision
from irinspect.inspection.finding_decisions import build_entries, require_item
from irinspect.inspection.frame_decisions import OriginalFiles, build_frame_review
from irinspect.inspection.frame_store import SurveyFrame
from irinspect.inspection.migration import INSPECT_SCHEMA
from irinspect.inspection.report_details import ShortText
from irinspect.inspection.reports import load_reviewed_survey, write_reports
from irinspect.inspection.review_changes import Change, CorrectBoxes, EditDetails, RemeasureFrame
from irinspect.inspection.review_files import read_directory_reviews
from irinspect.inspection.review_store import ReviewRows, replace_review_rows, select_reviews_of_run
from irinspect.inspection.schema import decisions_table, reviews_table
from irinspect.inspection.survey import Survey
from irinspect.runtime.errors import FileError, InputError
from irinspect.storage.database import get_format_version, open_database, read_database, translate_errors
from irinspect.storage.output_directory import open_output_directory

_LOCK_TIMEOUT_S = 10.0
_REVIEWER_ADAPTER: TypeAdapter[str] = TypeAdapter(ShortText)


class RevisionConflictError(InputError):
    """A decision was based on a state that another tab or command has changed since. It was not stored."""


class ReviewState(NamedTuple):
    """An immutable snapshot of a run, and the `revision` to pass with a decision that is based on it."""

    survey: Survey
    revision: str


@contextmanager
def open_review(run_directory: str | os.PathLike[str]) -> Iterator[ReviewSession]:
    """Open an inspection for review. An older run is migrated, and its review*.json files are imported.

    Args:
        run_directory: The run.

    Yields:
        The session. It locks the directory only during a decision, so other commands can use the run meanwhile.

    Raises:
        FileError: The directory holds no inspection, cannot be written, or has an invalid review file.

    Example:
        >>> import irinspect
        >>> from irinspect.inspection.review_changes import EditFault
        >>> _ = irinspect.demo("demo")
        >>> run = irinspect.inspect("demo/frames", "run").out
        >>> with irinspect.open_review(run) as review:
        ...     survey, revision = review.get_state()
        ...     change = EditFault(fault_id=survey.faults[0].fault_id, status="accepted", asset="Q1")
        ...     decision = review.apply_change(change, reviewer="thermographer", revision=revision)
        ...     review.get_state().survey.faults[0].asset
        'Q1'
    """
    require_run(path := Path(run_directory), INSPECT_SCHEMA.run_type)
    with read_database(path / RUN_DATABASE_NAME) as connection:
        is_current_format = get_format_version(connection) == FORMAT_VERSION
    directory_reviews = read_directory_reviews(path)
    if not is_current_format:
        with reopen_run(path, INSPECT_SCHEMA) as run:
            load_reviewed_survey(run.connection, ())
            run.connection.commit()
    with open_database(path / RUN_DATABASE_NAME, INSPECT_SCHEMA.database_schema) as connection:
        connection.rollback()
        connection.connection.cursor().execute("PRAGMA synchronous = FULL")  # a commit survives a power loss
        if directory_reviews:
            with _lock_directory(path):
                load_reviewed_survey(connection, select_reviews_of_run(connection, directory_reviews))
                connection.commit()
        yield ReviewSession(path, connection)


@contextmanager
def _lock_directory(path: Path) -> Iterator[None]:
    try:
        with open_output_directory(path, lock_timeout_s=_LOCK_TIMEOUT_S):
            yield
    except OSError as error:
        raise FileError(path, f"cannot be written: {error.strerror}.") from error


class ReviewSession:
    """An inspection that is open for review. It is thread-safe, and notices what other processes write.

    Threads must load images through the session, not through `Survey`, whose methods use the shared connection.
    """

    def __init__(self, run_directory: Path, connection: Connection) -> None:
        self.run_directory = run_directory
        self._connection, self._lock, self._original_files = connection, threading.RLock(), OriginalFiles()
        self._database_status = (run_directory / RUN_DATABASE_NAME).stat()
        self._data_version: int | None = None
        self._state: ReviewState
        self.get_state()

    def get_state(self) -> ReviewState:
        """Return the current survey and its revision."""
        with self._open_transaction() as state:
            return state

    def apply_change(self, change: Change, *, reviewer: str, revision: str) -> Decision:
        """Store a decision. After an error, nothing is stored.

        Args:
            change: What to change.
            reviewer: Who decides.
            revision: That of the state which the reviewer saw.

        Returns:
            The decision, which is on disk by then.

        Raises:
            RevisionConflictError: `revision` is not the current one.
            FileError: The disk is full, another command is writing the run, or an original file is missing.
            InputError: `change` does not fit the survey.
        """
        return self._store_decision(partial(self._plan_change, change), reviewer, revision)

    def undo_decision(self, *, reviewer: str, revision: str, decision_id: int | None = None) -> Decision:
        """Restore what a decision replaced, and log that as a decision.

        Args:
            reviewer: Who undoes it.
            revision: That of the state which the reviewer saw.
            decision_id: The decision. By default the latest that is not undone.

        Returns:
            The new decision.

        Raises:
            InputError: There is no such decision, or a later one changed the same values. Also as `apply_change`.
        """
        return self._store_decision(partial(self._plan_undo, decision_id), reviewer, revision)

    def list_decisions(self, limit: int = 100) -> list[Decision]:
        """Return the latest `limit` decisions, newest first."""
        with self._open_transaction():
            return load_decisions(self._connection, limit)

    def load_grid(self, file: str) -> NDArray[np.float64]:
        """Return the temperatures of the frame `file`, to 0.1 K; raise `InputError` if it has none."""
        with self._open_frame(file) as (survey, frame):
            if not frame.has_temperatures:
                raise FileError(file, "has no temperatures.")
            return survey.load_grid(frame)

    def load_preview(self, file: str) -> bytes:
        """Return the encoded grid of the frame `file` or, if it has no temperatures, its JPEG."""
        with self._open_frame(file) as (survey, frame):
            return survey.load_preview(frame)

    def load_photo(self, file: str) -> bytes:
        """Return the visible-light JPEG of the frame `file`; empty if it has none."""
        with self._open_frame(file) as (survey, frame):
            return survey.load_photo(frame)

    def check_remeasurable(self, file: str) -> str:
        """Return why the measurement settings of the frame `file` cannot be changed, or "". It reads the original."""
        survey = self.get_state().survey
        try:
            self._original_files.read_frame(survey, require_item(survey.frames, file, "file"), {})
        except FileError as error:
            return f"{file} {error.cause}"
        return ""

    def write_reports(self) -> None:
        """Write the tables and the page, which decisions do not update; also the exports, if the run has them.

        Raises:
            FileError: One of the files was edited, or another command is writing the run.
        """
        with reopen_run(self.run_directory, INSPECT_SCHEMA) as run:
            write_reports(run, ())

    @contextmanager
    def _open_transaction(self) -> Iterator[ReviewState]:
        """Yield the current state in a transaction, which is rolled back unless the block commits it."""
        connection = self._connection
        with self._lock, translate_errors(self.run_directory / RUN_DATABASE_NAME):
            try:
                # The value changes with each commit of another connection. Reading a table starts the snapshot.
                query = "SELECT data_version, (SELECT run_type FROM run) FROM pragma_data_version"
                data_version, run_type = connection.exec_driver_sql(query).one()
                if run_type != INSPECT_SCHEMA.run_type:
                    raise FileError(self.run_directory, "no longer holds the inspection that was opened.")
                if data_version != self._data_version:
                    self._state, self._data_version = self._build_state(Survey.load(connection)), data_version
                yield self._state
            finally:
                connection.rollback()

    @contextmanager
    def _open_frame(self, file: str) -> Iterator[tuple[Survey, SurveyFrame]]:
        with self._open_transaction() as (survey, _):
            yield survey, require_item(survey.frames, file, "file")

    def _build_state(self, survey: Survey) -> ReviewState:
        """The revision changes with each decision, imported review and `inspect`, and not with a written report."""
        latest_id = select(func.max(decisions_table.c.decision_id)).scalar_subquery()
        query = select(latest_id, func.count(), func.sum(reviews_table.c.timestamp_ms % 2**31))
        values = (tuple(self._connection.execute(query).one()), load_metadata(self._connection), survey.details)
        return ReviewState(survey, hashlib.sha256(repr(values).encode()).hexdigest()[:16])

    def _store_decision(
        self, plan_decision: Callable[[Survey, Author], DecisionPlan], reviewer: str, revision: str
    ) -> Decision:
        try:
            reviewer = _REVIEWER_ADAPTER.validate_python(reviewer).strip()
        except ValidationError as error:
            raise InputError(f"reviewer is invalid: {error.errors()[0]['msg']}.") from None
        self._require_same_database()
        with _lock_directory(self.run_directory), self._open_transaction() as (survey, current_revision):
            if revision != current_revision:
                raise RevisionConflictError(
                    "the survey was changed in another tab or by another command, so this decision was not stored. "
                    "Look at the current state and decide again."
                )
            plan = plan_decision(survey, author := Author(reviewer, time.time_ns() // 1_000_000))
            overlay = survey.overlay.replace_rows(plan.before, plan.after)
            replace_review_rows(self._connection, plan.before, plan.after)
            decision = save_decision(self._connection, plan, author, overlay.find_fault_ids(plan.after, plan.before))
            state = self._build_state(replace(survey, overlay=overlay))
            self._connection.commit()
            self._state = state
            with suppress(sqlite3.Error):  # so that a copy of run.sqlite alone has the decision; the log has it anyway
                self._connection.connection.cursor().execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
            return decision

    def _require_same_database(self) -> None:
        """A decision in a database that was deleted or replaced while it was open would be lost."""
        path = self.run_directory / RUN_DATABASE_NAME
        if not path.exists() or not os.path.samestat(path.stat(), self._database_status):
            raise FileError(path, "was moved, deleted or replaced since it was opened; open the run again.")

    def _plan_change(self, change: Change, survey: Survey, author: Author) -> DecisionPlan:
        if isinstance(change, EditDetails):
            description, rows = "Report details changed.", ReviewRows(details=change.details)
        elif isinstance(change, RemeasureFrame | CorrectBoxes):
            description, review = build_frame_review(survey, change, author, self._original_files)
            rows = ReviewRows(frame_reviews=(review,))
        else:
            description, entries = build_entries(survey, change, author)
            rows = ReviewRows(entries=tuple(entries))
        return DecisionPlan(change.action, description, survey.overlay.get_stored_rows(rows), rows)

    def _plan_undo(self, decision_id: int | None, survey: Survey, _: Author) -> DecisionPlan:
        plan = plan_undo(self._connection, decision_id)
        stored_rows = survey.overlay.get_stored_rows(plan.before)
        if stored_rows.list_versions() != plan.before.list_versions():
            raise InputError(
                f"decision {plan.undone_decision_id} cannot be undone, since its values were changed again later."
            )
        return replace(plan, before=stored_rows)
