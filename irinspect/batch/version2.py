"""Run directories of format version 2, which stored JSON text in untyped tables and kept no manifest."""

import json
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from irinspect.storage.output_directory import OutputDirectory

log = logging.getLogger("irinspect")
_TABLE_NAMES = ("run", "frames", "events", "people", "photos", "reviews")
_OUTPUT_PATTERNS = {
    "detect": ("frames.csv", "detections.csv"),
    "inspect": (
        *("frames.csv", "detections.csv", "findings.csv", "findings.geojson", "report.html"),
        *(f"thermograms/{'[0-9a-f]' * 24}.{suffix}" for suffix in ("js", "jpg")),
    ),
    "watch": ("frames.csv", "events.csv", "people.csv", "report.html"),
}
_DOCUMENT_NAMES = ("report.pdf", "report.xlsx")


@dataclass(frozen=True)
class Version2Run:
    """Reads the tables of a version 2 database, whose names start with `table_prefix`."""

    connection: Connection
    table_prefix: str = ""

    def read_header(self) -> dict[str, Any]:
        """Return `command`, `inputs`, `settings`, `complete` and the other stored keys. A killed run may lack some."""
        return {key: json.loads(value) for key, value in self._select("key, value", "run")}

    def read_frames(self) -> Iterator[dict[str, Any]]:
        """Yield each input's `file`, `status`, `message`, `facts`, `detections` and `findings`."""
        return (json.loads(text) for (text,) in self._select("result", "frames"))

    def read_images(self, file: str) -> tuple[bytes | None, bytes | None]:
        """Return the preview and the visible-light photo of the input named `file`."""
        query = (
            f"SELECT picture, photo FROM {self.table_prefix}frames LEFT JOIN {self.table_prefix}photos USING (file) "
            "WHERE file = ?"
        )
        preview, photo = self.connection.exec_driver_sql(query, (file,)).one()
        return preview, photo

    def read_events(self) -> Iterator[dict[str, Any]]:
        """Yield the rows of events.csv in order, each with its number as `event`."""
        return (json.loads(text) for (text,) in self._select("row", "events ORDER BY id"))

    def read_people(self) -> Iterator[dict[str, Any]]:
        """Yield the rows of people.csv in order."""
        return (json.loads(text) for (text,) in self._select("row", "people ORDER BY id"))

    def read_reviews(self) -> Iterator[dict[str, Any]]:
        """Yield the review entries, as a version 1 review file holds them."""
        return (json.loads(text) for (text,) in self._select("entry", "reviews"))

    def _select(self, columns: str, source: str) -> Iterator[Any]:
        return iter(self.connection.exec_driver_sql(f"SELECT {columns} FROM {self.table_prefix}{source}"))


def rename_tables(connection: Connection) -> Version2Run:
    """Free the table names for version 3, and return a reader of the renamed tables."""
    for name in _TABLE_NAMES:
        connection.exec_driver_sql(f"ALTER TABLE {name} RENAME TO version2_{name}")
    return Version2Run(connection, "version2_")


def drop_tables(old_run: Version2Run) -> None:
    """Drop the tables that `old_run` reads."""
    for name in _TABLE_NAMES:
        old_run.connection.exec_driver_sql(f"DROP TABLE {old_run.table_prefix}{name}")


def adopt_outputs(old_run: Version2Run, directory: OutputDirectory) -> None:
    """Enter the outputs of `old_run` in the manifest, and rename its documents, which may be signed or edited."""
    header = old_run.read_header()
    directory.adopt_files(directory.list_files(*_OUTPUT_PATTERNS.get(header.get("command", ""), ())))
    if header.get("command") == "watch":
        directory.adopt_files(filter(None, (event.get("snapshot") for event in old_run.read_events())))
        directory.adopt_files(filter(None, (frame["facts"].get("annotated") for frame in old_run.read_frames())))
    for name in _DOCUMENT_NAMES if header.get("command") == "inspect" or "letterhead" in header else ():
        if directory.get_state(name) == "foreign":
            log.warning("%s may be signed or edited, and is kept as %s", name, directory.rename_to_backup(name).name)
