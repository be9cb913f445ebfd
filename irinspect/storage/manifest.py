"""The manifest of an output directory: the SHA-256 of each file that irinspect wrote there.

The file is JSON Lines: a header with the format version, then `[name, [checksum, ...]]` records, of which the last for
each name applies. A record is appended before its file is renamed into place, and lists the checksum of the file being
replaced too, so a process that is killed between the two steps leaves a file that is still recognised.
"""

import json
import sqlite3
import weakref
from collections.abc import Iterator, Mapping
from pathlib import Path

from irinspect.runtime.errors import FileError
from irinspect.storage.atomic_writes import write_atomically
from irinspect.storage.versions import require_supported_version

MANIFEST_NAME = ".irinspect-manifest"
FORMAT_VERSION = 1
_MIN_RECORDS_TO_COMPACT = 1000


class _ChecksumTable(Mapping[str, list[str]]):
    """Checksums by name, in a temporary database that SQLite moves to disk past 2 MB, so that memory is bounded."""

    def __init__(self) -> None:
        self._database, self._row_count = sqlite3.connect("", check_same_thread=False), 0
        weakref.finalize(self, self._database.close)
        self._database.executescript(
            "PRAGMA journal_mode = OFF; CREATE TABLE files (name BLOB PRIMARY KEY, checksums TEXT) WITHOUT ROWID"
        )

    def __getitem__(self, name: str) -> list[str]:
        row = self._database.execute("SELECT checksums FROM files WHERE name = ?", (_encode_name(name),)).fetchone()
        if row is None:
            raise KeyError(name)
        return row[0].split()

    def __iter__(self) -> Iterator[str]:
        rows = self._database.execute("SELECT name FROM files ORDER BY name")
        return (name.decode(errors="surrogatepass") for (name,) in rows)

    def __len__(self) -> int:
        return self._row_count

    def replace_entry(self, name: str, checksums: list[str]) -> None:
        """Store `checksums` under `name`; an empty list removes the entry."""
        key = _encode_name(name)
        self._row_count -= self._database.execute("DELETE FROM files WHERE name = ?", (key,)).rowcount
        if checksums:
            self._database.execute("INSERT INTO files VALUES (?, ?)", (key, " ".join(checksums)))
            self._row_count += 1


def _encode_name(name: str) -> bytes:
    return str.encode(name, errors="surrogatepass")  # SQLite text cannot hold the surrogates of undecodable names


class Manifest:
    """The accepted checksums of each file, by its POSIX path relative to the directory. Not thread-safe."""

    def __init__(self, directory: Path) -> None:
        self._path = directory / MANIFEST_NAME
        self.checksums = _ChecksumTable()
        self._record_count = 0
        self._is_appendable = False
        if self._path.is_file():
            self._load_records()

    def set_checksums(self, name: str, checksums: list[str]) -> None:
        """Store the accepted `checksums` of the file `name`; an empty list removes its entry."""
        self._apply_record(name, checksums)
        if not self._is_appendable or self._record_count > 2 * len(self.checksums) + _MIN_RECORDS_TO_COMPACT:
            self.compact()
            return
        with self._path.open("ab") as stream:
            stream.write(json.dumps([name, checksums]).encode() + b"\n")

    def compact(self) -> None:
        """Rewrite the file with one record for each name."""
        with write_atomically(self._path) as temporary_path, temporary_path.open("w", encoding="ascii") as stream:
            stream.write(json.dumps({"format_version": FORMAT_VERSION}) + "\n")
            stream.writelines(json.dumps(record) + "\n" for record in self.checksums.items())
        self._record_count, self._is_appendable = len(self.checksums), True

    def _apply_record(self, name: str, checksums: list[str]) -> None:
        self._record_count += 1
        self.checksums.replace_entry(name, checksums)

    def _load_records(self) -> None:
        try:
            with self._path.open("rb") as stream:
                header = stream.readline()
                require_supported_version(self._path, json.loads(header)["format_version"], FORMAT_VERSION)
                self._is_appendable = header.endswith(b"\n")
                for line in stream:
                    self._is_appendable = line.endswith(b"\n")  # a killed process can leave a partial last line
                    if self._is_appendable:
                        self._apply_record(*json.loads(line))
        except ValueError, LookupError, TypeError, RecursionError:
            raise FileError(
                self._path, "is corrupt, so the files here cannot be verified; choose another --out."
            ) from None
