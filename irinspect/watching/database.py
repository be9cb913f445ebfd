"""The tables of a watch run, and their conversion to and from typed values. Callers commit."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from datetime import datetime
from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Connection,
    DateTime,
    Float,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    func,
    select,
)

from irinspect.personnel.rules import RuleSet
from irinspect.watching.events import Event
from irinspect.watching.records import AlertRecord, PersonRecord, RuleRecord, SourceRecord

BOX_COLUMNS = ("x1", "y1", "x2", "y2")
TABLES = MetaData()
rules_table = Table(
    "rules",
    TABLES,
    Column("position", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("work", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("is_crew_rule", Boolean, nullable=False),
    Column("note", Text, nullable=False),
    Column("warning", Text, nullable=False),
    Column("not_checked_cause", Text, nullable=False),
    Column("evidence_class", Text, nullable=False),
    Column("is_zone_rule", Boolean, nullable=False),
    Column("definition", Text, nullable=False, doc="The rule as JSON, for provenance."),
)
sources_table = Table(
    "sources",
    TABLES,
    Column("name", Text, primary_key=True),
    Column("status", Text, nullable=False),
    Column("message", Text, nullable=False),
    Column("source_type", Text),
    Column("width", Integer),
    Column("height", Integer),
    Column("frame_count", Integer),
    Column("dropped_frame_count", Integer),
    Column("annotated_video", Text),
)
events_table = Table(
    "events",
    TABLES,
    Column("event_id", Integer, primary_key=True),
    Column("source", Text, nullable=False),
    Column("rule", Text, nullable=False),
    Column("start_s", Float, nullable=False),
    Column("end_s", Float),
    Column("reason", Text, nullable=False),
    Column("person_id", Integer),
    *(Column(name, Float) for name in BOX_COLUMNS),
    Column("snapshot", Text),
    Column("snapshot_s", Float),
    Column("started_at", DateTime),
    Index("events_by_rule", "rule"),
)
snapshot_expiries_table = Table(
    "snapshot_expiries",
    TABLES,
    Column("event_id", Integer, primary_key=True),
    Column("expiry_time", Float, nullable=False, index=True, doc="When the snapshot is deleted, as Unix time."),
)
alerts_table = Table(
    "alerts",
    TABLES,
    Column("receiver", Text, primary_key=True),
    Column("sequence_number", Integer, primary_key=True),
    Column("event_id", Integer, nullable=False, index=True),
    Column("alert_type", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("attempt_count", Integer, nullable=False),
    Column("delivered_at", DateTime),
    Index("alerts_by_status", "receiver", "status"),
)
site_cameras_table = Table(
    "site_cameras",
    TABLES,
    Column("position", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("work", Text, nullable=False),
    Column("zones", JSON, nullable=False),
)
people_table = Table(
    "people",
    TABLES,
    Column("position", Integer, primary_key=True),
    Column("source", Text, nullable=False),
    Column("person_id", Integer),
    Column("rule", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("first_s", Float, nullable=False),
    Column("last_s", Float, nullable=False),
    Index("people_by_verdict", "rule", "outcome", "reason"),
)
_REPLACE_STATEMENTS = {table: table.insert().prefix_with("OR REPLACE") for table in TABLES.tables.values()}


def save_rules(connection: Connection, rules: Iterable[tuple[RuleRecord, str]]) -> None:
    """Append each rule, given with its definition as JSON."""
    _replace_rows(connection, rules_table, (vars(rule) | {"definition": definition} for rule, definition in rules))


def save_sources(connection: Connection, sources: Iterable[SourceRecord]) -> None:
    """Insert `sources`, replacing those with the same names."""
    _replace_rows(connection, sources_table, map(vars, sources))


def delete_source(connection: Connection, name: str) -> None:
    """Delete the source called `name`."""
    connection.execute(sources_table.delete().where(sources_table.c.name == name))


def save_events(connection: Connection, events: Iterable[Event]) -> None:
    """Insert `events`, replacing those with the same IDs."""
    _replace_rows(connection, events_table, map(flatten_event, events))


def save_people(connection: Connection, people: Iterable[PersonRecord]) -> None:
    """Append `people`."""
    _replace_rows(connection, people_table, map(vars, people))


def save_site_cameras(connection: Connection, rule_sets: Mapping[str | None, RuleSet]) -> None:
    """Append the work and the zones of each named entry of `rule_sets`."""
    rows = (
        {"name": name, "work": rule_set.work, "zones": list(map(asdict, rule_set.zones))}
        for name, rule_set in rule_sets.items()
        if name is not None
    )
    _replace_rows(connection, site_cameras_table, rows)


def save_alert(connection: Connection, alert: AlertRecord) -> None:
    """Insert `alert`, replacing its earlier state."""
    _replace_rows(connection, alerts_table, [vars(alert)])


def mark_alerts_summarised(connection: Connection, receiver: str, last_sequence_number: int) -> None:
    """Store that `receiver` accepted a summary of the alerts held back, up to `last_sequence_number`."""
    columns = alerts_table.c
    # `+ 0` keeps SQLite from choosing the primary key, whose range holds every earlier alert.
    is_summarised = (columns.status == "held_back") & (columns.sequence_number + 0 <= last_sequence_number)
    statement = alerts_table.update().where(columns.receiver == receiver, is_summarised)
    connection.execute(statement.values(status="summarised", delivered_at=datetime.now()))


def mark_alerts_failed(connection: Connection, receiver: str) -> int:
    """Give the unsent alerts of `receiver` the status `failed`, and return their number."""
    is_unsent = (alerts_table.c.receiver == receiver) & alerts_table.c.status.in_(("pending", "held_back"))
    return connection.execute(alerts_table.update().where(is_unsent).values(status="failed")).rowcount


def save_snapshot_expiry(connection: Connection, event_id: int, expiry_time: float) -> None:
    """Store the Unix time `expiry_time` at which the snapshot of the event `event_id` is deleted."""
    _replace_rows(connection, snapshot_expiries_table, [{"event_id": event_id, "expiry_time": expiry_time}])


def load_expired_snapshots(connection: Connection, unix_time: float, limit: int) -> list[tuple[int, str]]:
    """Return (event ID, snapshot name) for up to `limit` snapshots that expire by `unix_time`."""
    expiries = snapshot_expiries_table.c
    query = (
        select(expiries.event_id, events_table.c.snapshot)
        .join(events_table, events_table.c.event_id == expiries.event_id)
        .where(expiries.expiry_time <= unix_time)
    )
    return [(event_id, name) for event_id, name in connection.execute(query.limit(limit))]


def delete_snapshot_expiry(connection: Connection, event_id: int, is_snapshot_deleted: bool) -> None:
    """Delete the expiry of the event `event_id` and, if `is_snapshot_deleted`, the name of its snapshot."""
    connection.execute(snapshot_expiries_table.delete().where(snapshot_expiries_table.c.event_id == event_id))
    if is_snapshot_deleted:
        connection.execute(events_table.update().where(events_table.c.event_id == event_id).values(snapshot=None))


def flatten_event(event: Event) -> dict[str, Any]:
    """Return the fields of `event` by column name, with its box as four columns."""
    row = vars(event) | dict(zip(BOX_COLUMNS, event.box or (None,) * 4, strict=True))
    del row["box"]
    return row


def build_event(row: dict[str, Any]) -> Event:
    """Return the event whose columns are in `row`, which is consumed."""
    box = tuple(row.pop(name) for name in BOX_COLUMNS)
    return Event(**row, box=None if box[0] is None else box)


def load_rules(connection: Connection) -> list[RuleRecord]:
    """Return the rules of each type of work, with the checked ones first."""
    columns = (column for column in rules_table.c if column.name not in ("position", "definition"))
    return [
        RuleRecord(**row) for row in connection.execute(select(*columns).order_by(rules_table.c.position)).mappings()
    ]


def load_sources(connection: Connection) -> list[SourceRecord]:
    """Return the sources in name order, with track 10 after track 9."""
    name = sources_table.c.name
    query = sources_table.select().order_by(func.rtrim(name, "0123456789"), func.length(name), name)
    return [SourceRecord(**row) for row in connection.execute(query).mappings()]


def load_events(connection: Connection) -> Iterator[Event]:
    """Yield the events in the order in which they opened."""
    return map(build_event, map(dict, connection.execute(events_table.select().order_by("event_id")).mappings()))


def load_people(connection: Connection) -> Iterator[PersonRecord]:
    """Yield the people's verdicts in the order in which they were stored."""
    columns = (column for column in people_table.c if column.name != "position")
    query = select(*columns).order_by(people_table.c.position)
    return (PersonRecord(**row) for row in connection.execute(query).mappings())


def count_verdicts(connection: Connection) -> list[tuple[str, str, str, int]]:
    """Return (rule, outcome, reason, count) for each distinct verdict, the most frequent first."""
    columns = people_table.c.rule, people_table.c.outcome, people_table.c.reason
    query = select(*columns, func.count()).group_by(*columns).order_by(func.count().desc())
    return [(rule, outcome, reason, count) for rule, outcome, reason, count in connection.execute(query)]


def count_events(connection: Connection) -> Counter[str]:
    """Return the number of events of each rule."""
    query = select(events_table.c.rule, func.count()).group_by(events_table.c.rule)
    return Counter(dict(connection.execute(query).all()))


def count_alerts(connection: Connection) -> dict[str, Counter[str]]:
    """Return for each receiver the number of alerts with each status."""
    columns, counts = (alerts_table.c.receiver, alerts_table.c.status), defaultdict[str, Counter[str]](Counter)
    for receiver, status, count in connection.execute(select(*columns, func.count()).group_by(*columns)):
        counts[receiver][status] = count
    return dict(counts)


def _replace_rows(connection: Connection, table: Table, rows: Iterable[Mapping[str, Any]]) -> None:
    if parameters := list(rows):
        connection.execute(_REPLACE_STATEMENTS[table], parameters)
