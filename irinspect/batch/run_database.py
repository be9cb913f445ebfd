"""The part of `run.sqlite` that every run type shares. Each job adds its own tables."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Literal

from sqlalchemy import JSON, Boolean, Column, Connection, DateTime, MetaData, Table, Text

from irinspect.batch import version2
from irinspect.batch.version2 import Version2Run
from irinspect.frames.discover import RUN_DATABASE_NAME
from irinspect.frames.video_address import redact_version2_name
from irinspect.runtime.errors import FileError
from irinspect.storage.database import Schema, get_format_version, read_database
from irinspect.storage.versions import require_supported_version

FORMAT_VERSION = 3
type RunType = Literal["detect", "inspect", "watch"]

_SHARED_TABLES = MetaData()
run_table = Table(
    "run",
    _SHARED_TABLES,
    Column("run_type", Text, primary_key=True),
    Column("inputs", JSON, nullable=False),
    Column("software_version", Text, nullable=False),
    Column("model_name", Text, nullable=False),
    Column("model_sha256", Text, nullable=False),
    Column("is_complete", Boolean, nullable=False),
    Column("started_at", DateTime),
    Column("finished_at", DateTime),
)


@dataclass(frozen=True)
class RunMetadata:
    """What a run of any type stores about itself.

    Attributes:
        run_type: The command that wrote it.
        inputs: The resolved input paths, and the names of cameras.
        software_version: The irinspect version that computed the results.
        model_name: The name of the model file.
        model_sha256: The digest of the model.
        is_complete: False while the command runs, and after it was interrupted.
        started_at: The local time at which the latest command started.
        finished_at: The local time at which it finished.
    """

    run_type: RunType
    inputs: tuple[str, ...]
    software_version: str = ""
    model_name: str = ""
    model_sha256: str = ""
    is_complete: bool = False
    started_at: datetime | None = None
    finished_at: datetime | None = None


@dataclass(frozen=True)
class RunSchema:
    """The database format of one run type.

    Attributes:
        run_type: The command that writes it.
        tables: The job's tables.
        migrate_version2: Fills those tables, which exist and are empty, from a version 2 run.
    """

    run_type: RunType
    tables: tuple[MetaData, ...]
    migrate_version2: Callable[[Connection, Version2Run], None]

    @property
    def database_schema(self) -> Schema:
        """The job's tables together with the shared ones."""
        return Schema(FORMAT_VERSION, (_SHARED_TABLES, *self.tables), {2: partial(_migrate_version2, self)})


def read_run_metadata(run_directory: Path) -> RunMetadata | None:
    """Return the metadata of the run in `run_directory`, or None if it holds no run. Nothing is changed.

    Raises:
        FileError: The database is corrupt, is not a run's, or is from a newer release.
    """
    if not (path := run_directory / RUN_DATABASE_NAME).exists():
        return None
    with read_database(path) as connection:
        require_supported_version(path, version := get_format_version(connection), FORMAT_VERSION)
        if version == FORMAT_VERSION:
            return load_metadata(connection)
        if version == 2:
            return _convert_header(Version2Run(connection))
        if connection.exec_driver_sql("SELECT 1 FROM sqlite_schema").first():
            raise FileError(path, f"is not a run database of an irinspect release (format version {version}).")
        return None


@contextmanager
def read_run(run_directory: Path, schema: RunSchema) -> Iterator[Connection]:
    """Yield a read-only snapshot of a run, which a command may be writing. An older format is not migrated on disk.

    Raises:
        FileError: `run_directory` holds no readable run of the type of `schema`.
    """
    require_run(run_directory, schema.run_type)
    with read_database(run_directory / RUN_DATABASE_NAME, schema.database_schema) as connection:
        yield connection


def require_run(run_directory: Path, run_type: RunType | None = None) -> RunMetadata:
    """Return the metadata of the run in `run_directory`; raise `FileError` if there is none, or none of `run_type`."""
    if (metadata := read_run_metadata(run_directory)) is None:
        raise FileError(run_directory, f"is not a run directory: it has no {RUN_DATABASE_NAME} with a run.")
    if run_type not in (None, metadata.run_type):
        raise FileError(run_directory, f"holds a run of `{metadata.run_type}`, not of `{run_type}`.")
    return metadata


def load_metadata(connection: Connection) -> RunMetadata | None:
    """Return the stored metadata, or None if the database is empty."""
    row = connection.execute(run_table.select()).mappings().first()
    return RunMetadata(**{**row, "inputs": tuple(row["inputs"])}) if row else None


def save_metadata(connection: Connection, metadata: RunMetadata) -> None:
    """Replace the stored metadata. The caller commits."""
    connection.execute(run_table.delete())
    connection.execute(run_table.insert(), asdict(metadata))


def _migrate_version2(schema: RunSchema, connection: Connection) -> None:
    old_run = version2.rename_tables(connection)
    schema.database_schema.create_tables(connection)
    if (metadata := _convert_header(old_run)) and metadata.run_type == schema.run_type:
        save_metadata(connection, metadata)
        schema.migrate_version2(connection, old_run)
    version2.drop_tables(old_run)


def _convert_header(old_run: Version2Run) -> RunMetadata | None:
    """A run that was killed before it stored its settings has no results, and counts as no run."""
    if not (settings := (header := old_run.read_header()).get("settings")):
        return None
    started_at, finished_at = (header.get(key) and datetime.fromisoformat(header[key]) for key in ("began", "finished"))
    return RunMetadata(
        header["command"],
        tuple(map(redact_version2_name, header["inputs"])),  # the name of a camera could hold its password
        settings["version"],
        settings["model"],
        settings["model_sha256"],
        header.get("complete", False),
        started_at,
        finished_at,
    )
