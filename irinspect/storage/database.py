"""SQLite databases on SQLAlchemy Core, with versioned migrations.

The format version is SQLite's `user_version`. A writer uses write-ahead logging, so that other processes can read while
it writes, and leaves a single file when it closes.
"""

import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from sqlalchemy import Connection, MetaData, NullPool, create_engine, event
from sqlalchemy.exc import DBAPIError

from irinspect.runtime.errors import FileError
from irinspect.storage.atomic_writes import write_atomically
from irinspect.storage.versions import require_supported_version

type Migration = Callable[[Connection], None]
_BUSY_TIMEOUT_S = 30


@dataclass(frozen=True)
class Schema:
    """The tables of a database format.

    Attributes:
        version: The current format version.
        tables: The tables of that version.
        migrations: For each older version that can be opened, the function that upgrades it by one version.
    """

    version: int
    tables: tuple[MetaData, ...]
    migrations: Mapping[int, Migration]

    def create_tables(self, connection: Connection) -> None:
        """Create the tables, none of which may exist."""
        for metadata in self.tables:
            metadata.create_all(connection, checkfirst=False)


@contextmanager
def open_database(path: Path, schema: Schema) -> Iterator[Connection]:
    """Open a database for writing. It is created if absent, and backed up and migrated if it is older.

    The caller commits, and keeps other writers away. Threads may share the connection if they use it one at a time.

    Args:
        path: The database file. A backup is written beside it as `STEM.vN-backup.SUFFIX`.
        schema: Its format.

    Raises:
        FileError: The file is corrupt, is not in this format, is from a newer release, or cannot be written.
    """
    with translate_errors(path), closing(_connect(path, "rwc")) as driver, _wrap_driver(driver) as connection:
        version = _read_version(path, driver, schema)
        if version not in (0, schema.version):
            _write_backup(path, driver, version)
        driver.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON")
        try:
            _upgrade_schema(connection, version, schema)
            if version not in (0, schema.version):
                compact_database(connection)
            yield connection
        finally:
            connection.rollback()
            with suppress(sqlite3.Error):  # while a reader is connected, it removes the log when it closes
                driver.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE")


@contextmanager
def read_database(path: Path, schema: Schema | None = None) -> Iterator[Connection]:
    """Open a read-only snapshot of a database, which another process may be writing.

    Args:
        path: An existing database file. It is not changed.
        schema: Its format. An older database is read through a migrated temporary copy. With None, the tables are
            as they are stored.

    Raises:
        FileError: The file is corrupt, is not in this format, or is from a newer release.
    """
    # Mode `ro` cannot recover the journal of a killed writer. `rw` falls back to it for a write-protected file.
    with translate_errors(path), closing(_connect(path, "rw")) as driver:
        driver.execute("PRAGMA query_only = ON")
        if schema is None or (version := _read_version(path, driver, schema)) == schema.version:
            with _wrap_driver(driver) as connection:
                yield connection
            return
        with closing(sqlite3.connect("", isolation_level=None)) as copy, _wrap_driver(copy) as connection:
            driver.backup(copy)
            _upgrade_schema(connection, version, schema)
            yield connection


def get_format_version(connection: Connection) -> int:
    """Return the format version of the database; 0 if none is set."""
    return connection.exec_driver_sql("PRAGMA user_version").scalar_one()


def compact_database(connection: Connection) -> None:
    """Commit, then rewrite the file without its deleted content."""
    connection.commit()
    connection.connection.cursor().execute("VACUUM")


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    uri = path.absolute().as_uri()
    if not uri.startswith("file:///"):  # SQLite accepts a UNC path only after an empty URI authority
        uri = uri.replace("file:", "file://", 1)
    return sqlite3.connect(
        f"{uri}?mode={mode}", timeout=_BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False, uri=True
    )


@contextmanager
def _wrap_driver(driver: sqlite3.Connection) -> Iterator[Connection]:
    engine = create_engine("sqlite://", creator=lambda: driver, poolclass=NullPool)
    # By default sqlite3 starts no transaction for SELECT or DDL, which snapshots and migrations need.
    event.listen(engine, "begin", lambda _: driver.execute("BEGIN"))
    with engine.connect() as connection:
        yield connection


def _read_version(path: Path, driver: sqlite3.Connection, schema: Schema) -> int:
    version, table_count = driver.execute(
        "SELECT user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version"
    ).fetchone()
    require_supported_version(path, version, schema.version)
    if table_count and version != schema.version and version not in schema.migrations:
        raise FileError(path, f"is not a database of an irinspect release (format version {version}).")
    return version if table_count else 0


def _upgrade_schema(connection: Connection, version: int, schema: Schema) -> None:
    """Upgrade in one transaction, so that an interrupted migration leaves the old version."""
    if version == schema.version:
        return
    if version == 0:
        schema.create_tables(connection)
    else:
        for source_version in range(version, schema.version):
            schema.migrations[source_version](connection)
    connection.exec_driver_sql(f"PRAGMA user_version = {schema.version:d}")
    connection.commit()


def _write_backup(path: Path, driver: sqlite3.Connection, version: int) -> None:
    suffixes = (f"-{number}" if number > 1 else "" for number in count(1))
    candidates = (path.with_stem(f"{path.stem}.v{version}-backup{suffix}") for suffix in suffixes)
    backup_path = next(candidate for candidate in candidates if not candidate.exists(follow_symlinks=False))
    with write_atomically(backup_path) as temporary_path, closing(sqlite3.connect(temporary_path)) as backup:
        driver.backup(backup)


@contextmanager
def translate_errors(path: Path) -> Iterator[None]:
    """Raise each database error of the block as a `FileError` that names `path`."""
    try:
        yield
    except (sqlite3.DatabaseError, DBAPIError) as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        raise FileError(
            path, f"cannot be used: {cause}. If the disk is full, make room and repeat the command."
        ) from error
