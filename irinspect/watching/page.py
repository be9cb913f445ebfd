"""The CSV tables and the page of a watch run, generated from its database alone."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Integer, Row, exists, func, select

from irinspect.batch.run_database import load_metadata
from irinspect.batch.runs import reopen_run
from irinspect.personnel.rules import SOURCE_LOST
from irinspect.reporting.pages import write_page
from irinspect.storage.output_directory import OutputDirectory
from irinspect.watching import database
from irinspect.watching.events import Event
from irinspect.watching.migration import SCHEMA, redact_version2_files
from irinspect.watching.review_tables import EventReview, event_reviews_table, join_event_reviews, load_event_reviews

type ReportWriter = Callable[[Connection, OutputDirectory, str], None]
PAGE_NAME = "report.html"
MAX_LIVE_VIOLATIONS = 2000
_MAX_OUTAGES = 200
_BATCH_SIZE = 1000
EVENT_COLUMNS = (
    *("source", "rule", "start_s", "end_s", "snapshot", "person", "reason", "clock", "snapshot_s"),
    *database.BOX_COLUMNS,
    *("review", "reviewed_by", "reviewed_at"),
)
_PEOPLE_COLUMNS = ("source", "person", "rule", "outcome", "reason", "first_s", "last_s")
_SOURCE_COLUMNS = (
    *("file", "status", "message", "width", "height", "min_c", "max_c", "mean_c"),
    *("kind", "frames", "dropped", "annotated"),
)


def write_watch_reports(run_directory: Path) -> Path:
    """Write the tables and the page of a watch run again. A run of an older release is migrated.

    Args:
        run_directory: The run directory.

    Returns:
        The path of the page.

    Raises:
        FileError: There is no watch run, a table or the page was edited, or another command is writing there.
    """
    with reopen_run(run_directory, SCHEMA) as run:
        redact_version2_files(run.directory)
        for name, write_report in REPORT_WRITERS.items():
            write_report(run.connection, run.directory, name)
    return run_directory / PAGE_NAME


def format_event_row(event: Event, review: EventReview | None) -> dict[str, Any]:
    """Return the values of `event` and its `review` by the column names of events.csv."""
    row = database.flatten_event(event) | {"person": event.person_id, "clock": event.started_at}
    if review:
        row |= vars(review) | {"review": review.decision}
    return {column: row.get(column) for column in EVENT_COLUMNS}


def _write_events_table(connection: Connection, directory: OutputDirectory, name: str) -> None:
    reviews = load_event_reviews(connection)
    rows = (
        format_event_row(event, reviews.get(event.event_id))
        | ({"start_s": 0, "end_s": 0} if event.box and event.snapshot_s is None else {})
        for event in database.load_events(connection)
    )  # a photo's times are the integer 0
    directory.write_table(name, EVENT_COLUMNS, (row.values() for row in rows))


def _write_people_table(connection: Connection, directory: OutputDirectory, name: str) -> None:
    photo_names = {source.name for source in database.load_sources(connection) if source.source_type == "photo"}
    rows = (
        (
            *(person.source, person.person_id, person.rule, person.outcome, person.reason),
            *((0, 0) if person.source in photo_names else (person.first_s, person.last_s)),
        )
        for person in database.load_people(connection)
    )
    directory.write_table(name, _PEOPLE_COLUMNS, rows)


def _write_sources_table(connection: Connection, directory: OutputDirectory, name: str) -> None:
    rows = (
        (
            *(source.name, source.status, source.message, source.width, source.height, None, None, None),
            *(source.source_type, source.frame_count, source.dropped_frame_count, source.annotated_video),
        )
        for source in database.load_sources(connection)
    )
    directory.write_table(name, _SOURCE_COLUMNS, rows)


def _write_report_page(connection: Connection, directory: OutputDirectory, name: str, is_live: bool = False) -> None:
    rules, sources = database.load_rules(connection), database.load_sources(connection)
    event_counts, verdict_counts = database.count_events(connection), database.count_verdicts(connection)
    outcome_counts = Counter[tuple[str, str]]()
    for rule, outcome, _, count in verdict_counts:
        outcome_counts[rule, outcome] += count
    works_by_rule = defaultdict(list)
    for rule_record in rules:
        works_by_rule[replace(rule_record, work="")].append(rule_record.work)
    violation_count = event_counts.total() - event_counts[SOURCE_LOST]
    limit = MAX_LIVE_VIOLATIONS if is_live and violation_count > MAX_LIVE_VIOLATIONS else None
    is_newest_first = bool(limit) or any(source.source_type == "camera" for source in sources)
    write_page(
        directory,
        name,
        "watching/templates/report.html",
        metadata=load_metadata(connection),
        works=list(dict.fromkeys(rule.work for rule in rules)),
        works_by_rule=works_by_rule,
        rule_titles={rule.name: rule.title for rule in rules if not rule.not_checked_cause},
        frame_count=sum(source.frame_count or 0 for source in sources),
        event_counts=event_counts,
        review_counts=_count_reviews(connection),
        outcome_counts=outcome_counts,
        verdict_counts=verdict_counts,
        outages=_load_outages(connection),
        alert_counts=database.count_alerts(connection),
        site_cameras=connection.execute(database.site_cameras_table.select().order_by("position")).all(),
        failed_sources=[source for source in sources if source.status == "failed"],
        streams=[source for source in sources if source.source_type in ("recording", "camera")],
        photo_count=sum(source.source_type == "photo" for source in sources),
        violation_count=violation_count,
        violation_limit=limit,
        violation_batches=_load_violation_batches(connection, is_newest_first, limit),
    )


def _count_reviews(connection: Connection) -> Counter[tuple[str, str]]:
    """Return the number of events of each (rule, decision)."""
    columns = database.events_table.c.rule, event_reviews_table.c.decision
    query = join_event_reviews(select(*columns, func.count())).where(columns[1].is_not(None)).group_by(*columns)
    return Counter({(rule, decision): count for rule, decision, count in connection.execute(query)})


def _load_outages(connection: Connection) -> Sequence[Row]:
    """Return the open outages, then the newest closed ones."""
    events = database.events_table.c
    query = join_event_reviews(select(*events, *event_reviews_table.c["decision", "reviewed_by"]))
    query = query.where(events.rule == SOURCE_LOST)
    return connection.execute(
        query.order_by(events.end_s.is_not(None), events.event_id.desc()).limit(_MAX_OUTAGES)
    ).all()


def _load_violation_batches(connection: Connection, is_newest_first: bool, limit: int | None) -> Iterator[list[tuple]]:
    """Yield the rows that the page's script reads. Only one batch is in memory at a time."""
    events, alerts = database.events_table.c, database.alerts_table.c
    reviews = event_reviews_table.c
    query = select(
        *(events.source, events.rule, events.reason, events.snapshot, events.start_s, events.end_s),
        func.datetime(events.started_at),
        events.snapshot_s.is_(None).cast(Integer),
        exists().where(alerts.event_id == events.event_id, alerts.status == "failed").cast(Integer),
        *(reviews.decision, reviews.reviewed_by, func.datetime(reviews.reviewed_at)),
    )
    query = join_event_reviews(query).where(events.rule != SOURCE_LOST)
    order = (events.event_id.desc(),) if is_newest_first else (events.source, events.start_s, events.event_id)
    for rows in connection.execute(query.order_by(*order).limit(limit)).partitions(_BATCH_SIZE):
        yield list(map(tuple, rows))


REPORT_WRITERS: dict[str, ReportWriter] = {
    "events.csv": _write_events_table,
    "people.csv": _write_people_table,
    "frames.csv": _write_sources_table,
    PAGE_NAME: _write_report_page,
}
"""For each generated file, the function that writes it from a database to a directory under that name."""
LIVE_REPORT_WRITERS = REPORT_WRITERS | {PAGE_NAME: partial(_write_report_page, is_live=True)}
"""The writers during a watch. The page lists only the newest violations, so that it is cheap to update often."""
