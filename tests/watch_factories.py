"""The services of a watch without its sources, and polling."""

import time
from contextlib import contextmanager

from irinspect.batch.runs import start_run
from irinspect.detection.model_file import ModelFile
from irinspect.watching import database
from irinspect.watching.events import EventBus
from irinspect.watching.file_names import format_snapshot_name
from irinspect.watching.migration import SCHEMA
from irinspect.watching.records import RuleRecord
from irinspect.watching.writer import RunWriter


@contextmanager
def open_watch_services(path, snapshot_retention_days=None):
    """Yield the event bus and the writer of a new run with the rule `no_helmet`."""
    with start_run(path, SCHEMA, ModelFile.open("personnel"), []) as run:
        database.save_rules(run.connection, [(RuleRecord("no_helmet", "general", "No helmet"), "{}")])
        writer, event_bus = RunWriter(run, snapshot_retention_days), EventBus(format_snapshot_name)
        event_bus.subscribe(writer.write_event)
        yield event_bus, writer
        writer.commit_changes()


def wait_until(condition):
    """Return the first true result of `condition`."""
    for _ in range(4500):
        if result := condition():
            return result
        time.sleep(0.02)
    raise AssertionError("the condition was still false after 90 s")
