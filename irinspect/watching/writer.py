"""The writer through which every source's thread stores its results."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from functools import partial

from sqlalchemy import Connection

from irinspect.batch.runs import Run
from irinspect.frames.frame import Frame
from irinspect.runtime.errors import FileError
from irinspect.watching import database
from irinspect.watching.camera_table import save_camera_image
from irinspect.watching.drawing import encode_camera_image
from irinspect.watching.events import EventUpdate
from irinspect.watching.records import AlertRecord, PersonRecord, SourceRecord

log = logging.getLogger("irinspect")
_SECONDS_PER_DAY = 86_400
_DELETE_RETRY_DELAY_S = 3600
_DELETE_BATCH_SIZE = 200


class RunWriter:
    """Serialises writes to a run's database. Events are committed at once, and other rows by `commit_changes`.

    A reviewer writes to the same database. So rows are queued, and no transaction stays open between calls.

    Args:
        run: The open run.
        snapshot_retention_days: How long a snapshot is kept after its event closes. With None it is never deleted.
    """

    def __init__(self, run: Run, snapshot_retention_days: float | None = None) -> None:
        self._retention_s = snapshot_retention_days and snapshot_retention_days * _SECONDS_PER_DAY
        self.directory = run.directory
        self._connection = run.connection
        self._lock = threading.RLock()
        self._queued_writes: list[Callable[[], None]] = []
        self._has_changes = False
        self._data_version: int | None = None
        self._image_has_people: dict[str, bool] = {}

    def write_event(self, update: EventUpdate) -> None:
        """Store an event and its snapshot. This is the first subscriber of the run's `EventBus`."""
        event = update.event
        if event.snapshot and update.snapshot_jpeg:
            try:
                self.directory.write_bytes(event.snapshot, update.snapshot_jpeg)
            except (FileError, OSError) as error:
                # The user has edited the first snapshot, or has it open. It stays, and the event is still stored.
                if not (self.directory.path / event.snapshot).exists():
                    raise
                log.warning("The snapshot was not updated: %s", error)
        with self._lock:
            self._queue_write(database.save_events, [event])
            if self._retention_s and event.snapshot and not event.is_open:
                self._queue_write(database.save_snapshot_expiry, event.event_id, time.time() + self._retention_s)
            self._flush_writes()

    def write_people(self, people: Iterable[PersonRecord]) -> None:
        """Append the verdicts `people`."""
        self._queue_write(database.save_people, list(people))

    def write_sources(self, sources: Iterable[SourceRecord], replaced_name: str | None = None) -> None:
        """Store `sources`, in place of those with the same names and of the one called `replaced_name`."""
        with self._lock:
            if replaced_name:
                self._queue_write(database.delete_source, replaced_name)
            self._queue_write(database.save_sources, list(sources))

    def offer_camera_image(self, camera_name: str | None, frame: Frame, has_people: bool) -> None:
        """Store `frame` as the image of `camera_name` if it is the first, or the first without people.

        With a retention period, a frame with people is never stored, because this image is never deleted.
        """
        if camera_name is None or (has_people and self._retention_s):
            return
        with self._lock:
            if camera_name in self._image_has_people and (has_people or not self._image_has_people[camera_name]):
                return
            self._image_has_people[camera_name] = has_people
            self._queue_write(save_camera_image, camera_name, encode_camera_image(frame))

    def write_alert(self, alert: AlertRecord) -> None:
        """Store the current state of `alert`."""
        self._queue_write(database.save_alert, alert)

    def mark_alerts_summarised(self, receiver: str, last_sequence_number: int) -> None:
        """Store that `receiver` accepted a summary of the alerts held back, up to `last_sequence_number`."""
        self._queue_write(database.mark_alerts_summarised, receiver, last_sequence_number)

    def mark_alerts_failed(self, receiver: str) -> int:
        """Store that the unsent alerts of `receiver` have failed, and return their number."""
        with self._lock:
            self._flush_writes()
            failed_count, self._has_changes = database.mark_alerts_failed(self._connection, receiver), True
            self._connection.commit()
        return failed_count

    def delete_expired_snapshots(self) -> None:
        """Delete the snapshots whose retention period has ended. Their events stay, and so does an edited snapshot."""
        while self._retention_s:
            with self._lock:
                self._flush_writes()
                expired = database.load_expired_snapshots(self._connection, time.time(), _DELETE_BATCH_SIZE)
                self._connection.commit()
            if not expired:
                return
            for event_id, name in expired:
                self._delete_snapshot(event_id, name)

    def commit_changes(self) -> bool:
        """Commit, and return whether this writer or a reviewer has written anything since the previous call."""
        with self._lock:
            self._flush_writes()
            data_version = self._connection.exec_driver_sql("PRAGMA data_version").scalar_one()
            self._connection.commit()
            had_changes = self._has_changes or data_version != self._data_version
            self._has_changes, self._data_version = False, data_version
        return had_changes

    def _queue_write[*Arguments](self, write: Callable[[Connection, *Arguments], None], *arguments: *Arguments) -> None:
        with self._lock:
            self._queued_writes.append(partial(write, self._connection, *arguments))
            self._has_changes = True

    def _flush_writes(self) -> None:
        writes, self._queued_writes = self._queued_writes, []
        for write in writes:
            write()
        self._connection.commit()

    def _delete_snapshot(self, event_id: int, name: str) -> None:
        try:
            is_deleted = not self.directory.delete_files([name])
        except OSError as error:  # on Windows, a file that is open in a viewer cannot be deleted
            log.warning("%s cannot be deleted now: %s", name, error.strerror)
            self._queue_write(database.save_snapshot_expiry, event_id, time.time() + _DELETE_RETRY_DELAY_S)
            return
        self._queue_write(database.delete_snapshot_expiry, event_id, is_deleted)
