"""Updating the tables and the page of watch runs after reviews, without making the reviewer wait."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from irinspect.app.services import depend_on_service
from irinspect.runtime.errors import InputError

_INTERVAL_S = 1.0


class WatchReportUpdater:
    """Rewrites the generated files of the runs that were marked as stale.

    A running watch holds its directory and rewrites them itself. Its run stays marked until it ends, because a review
    can follow its last write.

    Attributes:
        errors: For each run whose files could not be written, the message. Such a run stays marked.
        locked_directory: The run whose files are being written, if any.
    """

    def __init__(self) -> None:
        self.errors: dict[Path, str] = {}
        self.locked_directory: Path | None = None
        self._stale_directories: set[Path] = set()

    def mark_stale(self, run_directory: Path) -> None:
        """Record that the database in `run_directory` is newer than its generated files."""
        self._stale_directories.add(run_directory)

    def write_reports(self) -> None:
        """Write the files of each stale run in which no command is writing."""
        from irinspect.watching.page import write_watch_reports
        from irinspect.watching.reviews import is_run_locked

        for run_directory in self._stale_directories.copy():
            if is_run_locked(run_directory):
                continue
            self._stale_directories.discard(run_directory)  # first, so that a review during the write marks it again
            self.locked_directory = run_directory
            try:
                write_watch_reports(run_directory)
                self.errors.pop(run_directory, None)
            except (InputError, OSError) as error:
                self.errors[run_directory] = str(error).replace(", or choose another --out", "")
                self.mark_stale(run_directory)
            finally:
                self.locked_directory = None


@contextmanager
def _open_updater() -> Iterator[WatchReportUpdater]:
    updater, stop = WatchReportUpdater(), threading.Event()

    def update_until_stopped() -> None:
        while not stop.wait(_INTERVAL_S):
            updater.write_reports()

    (thread := threading.Thread(target=update_until_stopped, daemon=True)).start()
    try:
        yield updater
    finally:
        stop.set()
        thread.join()
        updater.write_reports()


WatchReports = Annotated[WatchReportUpdater, depend_on_service(_open_updater)]
"""The server's updater, as a dependency of a route."""
