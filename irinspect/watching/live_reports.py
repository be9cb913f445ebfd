"""Updates of the tables and the page during a watch, while the user may have them open or edit them."""

import logging
import time

from irinspect.batch.run_database import read_run
from irinspect.runtime.errors import FileError
from irinspect.storage.output_directory import OutputDirectory
from irinspect.watching.migration import SCHEMA
from irinspect.watching.page import LIVE_REPORT_WRITERS, REPORT_WRITERS, ReportWriter

log = logging.getLogger("irinspect")
_RETRY_DELAY_S = 5.0
_MAX_WRITE_TIME_FRACTION = 1 / 100  # for each file, so that a large page delays neither detection nor events.csv


class LiveReports:
    """Rewrites a run's generated files from its committed rows. A file that cannot be written never ends the watch."""

    def __init__(self, directory: OutputDirectory) -> None:
        self._directory = directory
        self._next_write_times = dict.fromkeys(REPORT_WRITERS, 0.0)
        self._stale_names = set(REPORT_WRITERS)
        self._failed_names: set[str] = set()

    def mark_stale(self) -> None:
        """Record that the database has changed since the files were written."""
        self._stale_names = set(REPORT_WRITERS)

    def write_due_reports(self) -> None:
        """Write each stale file whose minimum interval has passed."""
        for name in REPORT_WRITERS:
            if name in self._stale_names and (start_time := time.monotonic()) >= self._next_write_times[name]:
                start_cpu_time = time.thread_time()
                is_written = self._write_report(name, LIVE_REPORT_WRITERS[name])
                delay_s = (time.thread_time() - start_cpu_time) / _MAX_WRITE_TIME_FRACTION
                self._next_write_times[name] = start_time + (delay_s if is_written else max(delay_s, _RETRY_DELAY_S))

    def write_final_reports(self) -> None:
        """Write every file, and log how to update any that cannot be written."""
        for name, write_report in REPORT_WRITERS.items():
            if not self._write_report(name, write_report):
                log.warning("%s is out of date; close it, then run: irinspect report %s", name, self._directory.path)

    def _write_report(self, name: str, write_report: ReportWriter) -> bool:
        try:
            if self._directory.get_state(name) in ("modified", "foreign"):
                log.warning(
                    "%s was edited; your version is kept as %s", name, self._directory.rename_to_backup(name).name
                )
            with read_run(self._directory.path, SCHEMA) as connection:
                write_report(connection, self._directory, name)
        except (FileError, OSError) as error:  # on Windows, a file that is open in a spreadsheet cannot be replaced
            if name not in self._failed_names:
                log.warning("%s cannot be updated now; its rows are stored in the run database: %s", name, error)
            self._failed_names.add(name)
            return False
        self._stale_names.discard(name)
        self._failed_names.discard(name)
        return True
