"""Opening a run directory for writing: the managed output directory and its database together."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

from sqlalchemy import Connection

from irinspect.batch import version2
from irinspect.batch.records import replace_surrogates
from irinspect.batch.run_database import (
    RunMetadata,
    RunSchema,
    RunType,
    load_metadata,
    read_run_metadata,
    require_run,
    save_metadata,
)
from irinspect.detection.model_file import ModelFile
from irinspect.frames.discover import RUN_DATABASE_NAME
from irinspect.runtime.errors import FileError
from irinspect.storage.database import compact_database, get_format_version, open_database, read_database
from irinspect.storage.output_directory import OutputDirectory, open_output_directory, require_separate_from_inputs

log = logging.getLogger("irinspect")
EXPORT_NAMES = ("report.pdf", "report.xlsx", "findings.geojson")
"""The files that `report` adds to an inspection."""


@dataclass(frozen=True)
class _Outputs:
    """The files that are generated from a run's database, and are deleted when the run is replaced."""

    names: tuple[str, ...]
    subdirectory_names: tuple[str, ...] = ()
    optional_names: tuple[str, ...] = ()


_OUTPUTS: dict[RunType, _Outputs] = {
    "detect": _Outputs(("frames.csv", "detections.csv")),
    "inspect": _Outputs(
        ("frames.csv", "detections.csv", "findings.csv", "faults.csv", "suppressed_candidates.csv", "report.html"),
        ("thermograms",),
        EXPORT_NAMES,
    ),
    "watch": _Outputs(("frames.csv", "events.csv", "people.csv", "report.html"), ("snapshots", "annotated")),
}


@dataclass
class Run:
    """A locked run directory and its open database. Threads must use `connection` one at a time."""

    directory: OutputDirectory
    connection: Connection
    metadata: RunMetadata

    def mark_complete(self) -> None:
        """Store that the command has processed all of its inputs, and commit."""
        self.metadata = replace(self.metadata, is_complete=True, finished_at=datetime.now())
        save_metadata(self.connection, self.metadata)
        self.connection.commit()


def get_output_names(run_type: RunType) -> tuple[str, ...]:
    """Return the names of the tables and the page that every run of `run_type` writes."""
    return _OUTPUTS[run_type].names


@contextmanager
def start_run(
    path: Path,
    schema: RunSchema,
    model: ModelFile,
    input_paths: Sequence[Path],
    *,
    camera_names: Sequence[str] = (),
    overwrite: bool = False,
    resume: bool = False,
    extra_output_names: Sequence[str] = (),
    extra_subdirectory_names: Sequence[str] = (),
) -> Iterator[Run]:
    """Lock a run directory and open its database for a command. A refusal comes before anything is changed.

    The caller commits, and its first commit stores the metadata. What is uncommitted when the block ends is discarded.

    Args:
        path: The run directory.
        schema: The database format of the command.
        model: The model that the command runs.
        input_paths: The input files and directories, as the user gave them.
        camera_names: The names of cameras among the inputs, without credentials.
        overwrite: Allow an existing run to be replaced: its database is emptied and its unmodified outputs are
            deleted. Other files stay. A watch run replaces, and is replaced by, only another watch run.
        resume: Keep an existing run of the same type, whatever `overwrite` is.
        extra_output_names: Further files that the command will write, which must be absent or managed.
        extra_subdirectory_names: Further subdirectories that the command writes in, which must hold no input.

    Raises:
        FileError: The directory holds inputs, a run or a file that would be lost, or another command is writing there.
    """
    outputs = _OUTPUTS[schema.run_type]
    subdirectory_names = (*outputs.subdirectory_names, *extra_subdirectory_names)
    require_separate_from_inputs(path, input_paths, subdirectory_names)
    with _lock_directory(path, (*outputs.names, *extra_output_names), subdirectory_names) as directory:
        previous = read_run_metadata(path)
        if previous and resume and previous.run_type == schema.run_type:
            previous = None
        if previous:
            _require_replaceable(directory, previous, schema.run_type, overwrite, input_paths)
        _adopt_version2_outputs(directory)
        directory.require_writable(*outputs.names, *extra_output_names)
        metadata = RunMetadata(
            schema.run_type,
            (*(str(input_path.resolve()) for input_path in input_paths), *camera_names),
            version("irinspect"),
            replace_surrogates(model.path.name),
            model.digest,
            started_at=datetime.now(),
        )
        with open_database(path / RUN_DATABASE_NAME, schema.database_schema) as connection:
            if previous:
                _delete_outputs(directory, _OUTPUTS[previous.run_type])
            if previous or load_metadata(connection) is None:
                _recreate_tables(connection, schema)
            save_metadata(connection, metadata)
            yield Run(directory, connection, metadata)


@contextmanager
def reopen_run(path: Path, schema: RunSchema, extra_output_names: Sequence[str] = ()) -> Iterator[Run]:
    """Lock an existing run to write its reports again. An older format is migrated. The caller commits.

    Args:
        path: The run directory.
        schema: The database format of the run.
        extra_output_names: Files that will be written beside the tables and the page.

    Raises:
        FileError: There is no such run, a file would be lost, or another command is writing there.
    """
    require_run(path, schema.run_type)
    outputs = _OUTPUTS[schema.run_type]
    with _lock_directory(path, (*outputs.names, *extra_output_names), outputs.subdirectory_names) as directory:
        metadata = require_run(path, schema.run_type)
        _adopt_version2_outputs(directory)
        directory.require_writable(*outputs.names, *extra_output_names)
        with open_database(path / RUN_DATABASE_NAME, schema.database_schema) as connection:
            yield Run(directory, connection, metadata)


@contextmanager
def _lock_directory(
    path: Path, output_names: Sequence[str], subdirectory_names: Sequence[str]
) -> Iterator[OutputDirectory]:
    # An existing run's outputs are checked under the lock, once those of a version 2 run are in the manifest.
    patterns = () if (path / RUN_DATABASE_NAME).exists() else output_names
    with open_output_directory(path, patterns, subdirectory_names=subdirectory_names) as directory:
        yield directory


def _require_replaceable(
    directory: OutputDirectory, previous: RunMetadata, run_type: RunType, overwrite: bool, input_paths: Sequence[Path]
) -> None:
    description = f"holds the `{previous.run_type}` run of {', '.join(previous.inputs[:3])}"
    if previous.run_type != run_type and "watch" in (previous.run_type, run_type):
        raise FileError(directory.path, f"{description}; choose another --out.")
    if not overwrite:
        raise FileError(directory.path, f"{description}; choose another --out, or add --overwrite to replace it.")
    outputs = _OUTPUTS[previous.run_type]
    require_separate_from_inputs(directory.path, input_paths, outputs.subdirectory_names)
    # An edited output cannot be deleted, and would pass for a result of the new run.
    names = (*outputs.names, *outputs.optional_names)
    directory.require_writable(*(name for name in names if directory.get_state(name) == "modified"))


def _adopt_version2_outputs(directory: OutputDirectory) -> None:
    if (path := directory.path / RUN_DATABASE_NAME).exists():
        with read_database(path) as connection:
            if get_format_version(connection) == 2:
                version2.adopt_outputs(version2.Version2Run(connection), directory)


def _delete_outputs(directory: OutputDirectory, outputs: _Outputs) -> None:
    patterns = (*outputs.names, *outputs.optional_names, *(f"{name}/*" for name in outputs.subdirectory_names))
    if preserved_names := directory.delete_files(directory.list_files(*patterns)):
        log.warning("Kept %d files that are yours or were edited, such as %s", len(preserved_names), preserved_names[0])


def _recreate_tables(connection: Connection, schema: RunSchema) -> None:
    """Replace the tables, which may be those of another run type, with empty ones."""
    query = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite_%' ORDER BY rowid DESC"
    connection.exec_driver_sql("PRAGMA defer_foreign_keys = ON")
    for name in connection.exec_driver_sql(query).scalars().all():
        connection.exec_driver_sql(f"DROP TABLE {connection.dialect.identifier_preparer.quote(name)}")
    schema.database_schema.create_tables(connection)
    compact_database(connection)
