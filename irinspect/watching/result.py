"""The result of `watch`."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from irinspect.batch.run_database import RunMetadata, load_metadata, read_run
from irinspect.batch.runs import Run
from irinspect.runtime.errors import FileError
from irinspect.watching import database
from irinspect.watching.events import Event
from irinspect.watching.migration import SCHEMA
from irinspect.watching.page import EVENT_COLUMNS, PAGE_NAME, format_event_row
from irinspect.watching.records import SourceRecord
from irinspect.watching.review_tables import EventReview, load_event_reviews

if TYPE_CHECKING:
    import pandas

_MAX_PRELOADED_EVENTS = 10_000
_COLUMN_TYPES = (
    dict.fromkeys(EVENT_COLUMNS, "float64")
    | dict.fromkeys(("source", "rule", "snapshot", "reason", "review", "reviewed_by"), "str")
    | {"person": "Int64", "clock": "datetime64[s]", "reviewed_at": "datetime64[s]"}
)


@dataclass(frozen=True)
class WatchResult:
    """The events and sources of a finished watch.

    Attributes:
        out: The run directory.
        events: The number of events of each rule.
        source_records: The result of each source, in name order.
        not_checked: For each rule that the model cannot check, the cause.
        alerts: The number of alerts with each status, over all receivers.
        reviews: The reviews that were stored while the watch ran, by event ID.
    """

    out: Path
    events: Counter[str]
    source_records: tuple[SourceRecord, ...] = field(repr=False)
    not_checked: dict[str, str]
    alerts: Counter[str]
    reviews: dict[int, EventReview] = field(repr=False)
    _load_events: Callable[[], tuple[Event, ...]] = field(repr=False, compare=False)

    @cached_property
    def event_records(self) -> tuple[Event, ...]:
        """The events, in the order in which they opened. If there are over 10,000, first use reads them from `out`."""
        return self._load_events()

    @property
    def sources(self) -> Counter[str]:
        """The number of sources with each status."""
        return Counter(source.status for source in self.source_records)

    @property
    def frames(self) -> int:
        """The number of frames that were checked."""
        return sum(source.frame_count or 0 for source in self.source_records)

    @property
    def report(self) -> Path:
        """The path of the page."""
        return self.out / PAGE_NAME

    @property
    def exit_status(self) -> int:
        """0 if every source was checked in full, 1 if some were not, and 2 if no frame was checked."""
        return 2 if not self.frames else 1 if self.sources["failed"] else 0

    def to_dataframe(self) -> pandas.DataFrame:
        """Return the events as a table with the columns of events.csv, indexed by `event_id`."""
        import pandas

        index = pandas.Index([event.event_id for event in self.event_records], dtype="int64", name="event_id")
        rows = [format_event_row(event, self.reviews.get(event.event_id)) for event in self.event_records]
        return pandas.DataFrame(rows, index, list(EVENT_COLUMNS)).astype(_COLUMN_TYPES)


def load_result(run: Run) -> WatchResult:
    """Return the result of the finished `run`."""
    connection, path = run.connection, run.directory.path
    event_counts = database.count_events(connection)
    is_preloaded = event_counts.total() <= _MAX_PRELOADED_EVENTS
    return WatchResult(
        path,
        event_counts,
        tuple(database.load_sources(connection)),
        {rule.name: rule.not_checked_cause for rule in database.load_rules(connection) if rule.not_checked_cause},
        sum(database.count_alerts(connection).values(), Counter()),
        load_event_reviews(connection),
        partial(tuple, tuple(database.load_events(connection)))
        if is_preloaded
        else partial(_read_events, path.absolute(), run.metadata),
    )


def _read_events(run_directory: Path, expected_metadata: RunMetadata) -> tuple[Event, ...]:
    with read_run(run_directory, SCHEMA) as connection:
        if load_metadata(connection) != expected_metadata:
            raise FileError(run_directory, "was replaced by a later run, so event_records cannot be read.")
        return tuple(database.load_events(connection))
