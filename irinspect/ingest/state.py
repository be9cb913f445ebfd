"""`ingest.sqlite`: the surveys, and the messages that are not delivered yet."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, fields
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Connection,
    DateTime,
    Float,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    select,
)

from irinspect.batch.frame_tables import insert_rows
from irinspect.ingest.records import IngestedSurvey
from irinspect.storage.database import Schema, open_database, read_database

DATABASE_NAME = "ingest.sqlite"
FORMAT_VERSION = 1
_TABLES = MetaData()
_surveys_table = Table(
    "surveys",
    _TABLES,
    Column("name", LargeBinary, primary_key=True),  # a name, like a path in a JSON column, need not be valid Unicode
    *(Column(name, Text, nullable=False) for name in ("site", "date", "worst_grade", "grade_title", "grade_colour")),
    *(Column(name, Integer, nullable=False) for name in ("fault_count", "measured_count", "not_inspected_count")),
    Column("finished_at", DateTime),
    *(Column(name, Text, nullable=False) for name in ("error_message", "history_error_message")),
    *(
        Column(name, Text, nullable=False)
        for name in ("fingerprint", "options_key", "pending_fingerprint", "run_state")
    ),
    Column("has_pending_alarm", Boolean, nullable=False),
    Column("pending_since", Float, nullable=False),
    Column("attempt_count", Integer, nullable=False),
    *(Column(name, JSON, nullable=False) for name in ("history_directory", "history_key")),
    *(Column(name, JSON, nullable=False) for name in ("notified_findings", "notified_files")),
)
_outbox_table = Table(
    "outbox",
    _TABLES,
    Column("message_id", Integer, primary_key=True),
    *(Column(name, Text, nullable=False) for name in ("receiver", "title", "body")),
    Column("attempt_count", Integer, nullable=False),
)
_SCHEMA = Schema(FORMAT_VERSION, (_TABLES,), {})


class OutboxEntry(NamedTuple):
    """A message for the receiver of that name. `message_id` is None until it is stored."""

    receiver: str
    title: str
    body: str
    attempt_count: int = 0
    message_id: int | None = None


class IngestState:
    """The database in a locked output directory. It is opened for writing only to store a change.

    Attributes:
        surveys: Every survey that was ever seen, by name.
    """

    def __init__(self, output_path: Path) -> None:
        self._path = output_path / DATABASE_NAME
        self.surveys: dict[str, IngestedSurvey] = {}
        if self._path.exists():
            with read_database(self._path, _SCHEMA) as connection:
                columns = [_surveys_table.c[field.name] for field in fields(IngestedSurvey)]
                for name, *values in connection.execute(select(*columns)):
                    self.surveys[os.fsdecode(name)] = IngestedSurvey(os.fsdecode(name), *values)

    def save_survey(self, survey: IngestedSurvey, entries: Sequence[OutboxEntry] = ()) -> None:
        """Store `survey` and add `entries` to the outbox, in one transaction."""
        if entries or survey != self.surveys.get(survey.name):
            with self._write_changes() as connection:
                row = asdict(survey) | {"name": os.fsencode(survey.name)}
                insert_rows(connection, _surveys_table, [row], replace=True)
                insert_rows(connection, _outbox_table, [entry._asdict() for entry in entries])
            self.surveys[survey.name] = survey

    def delete_survey(self, name: str) -> None:
        """Delete the survey called `name`."""
        with self._write_changes() as connection:
            connection.execute(_surveys_table.delete().where(_surveys_table.c.name == os.fsencode(name)))
        del self.surveys[name]

    def load_outbox(self) -> list[OutboxEntry]:
        """Return the undelivered messages, oldest first. Those that failed most often come last."""
        if not self._path.exists():
            return []
        with read_database(self._path, _SCHEMA) as connection:
            query = select(*_outbox_table.c[OutboxEntry._fields]).order_by("attempt_count", "message_id")
            return [OutboxEntry(*row) for row in connection.execute(query)]

    def record_attempt(self, entry: OutboxEntry, is_delivered: bool) -> None:
        """Delete the stored `entry` if it `is_delivered`, and otherwise count the attempt."""
        update = _outbox_table.update().values(attempt_count=entry.attempt_count + 1)
        statement = _outbox_table.delete() if is_delivered else update
        with self._write_changes() as connection:
            connection.execute(statement.where(_outbox_table.c.message_id == entry.message_id))

    @contextmanager
    def _write_changes(self) -> Iterator[Connection]:
        with open_database(self._path, _SCHEMA) as connection:
            yield connection
            connection.commit()
