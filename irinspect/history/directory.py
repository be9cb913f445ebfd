"""A history directory: opening it for a change, and writing its files from its database."""

import datetime as dt
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from sqlalchemy import Connection

from irinspect.history.grid_store import GridStore, limit_library_threads
from irinspect.history.images import IMAGE_DIRECTORY
from irinspect.history.model import History
from irinspect.history.page import PAGE_NAME, write_history_page
from irinspect.history.scenes import compute_scenes
from irinspect.history.schema import DATABASE_NAME, HISTORY_SCHEMA
from irinspect.history.store import load_pinned_ids, load_repairs, load_snapshot, load_surveys, save_snapshot
from irinspect.history.summary import HistoryBuilder
from irinspect.history.tables import TABLE_COLUMNS, build_scene_rows, write_tables
from irinspect.history.work_order_files import WORK_ORDER_STEM, list_work_order_names, write_work_orders
from irinspect.storage.database import open_database
from irinspect.storage.output_directory import OutputDirectory, open_output_directory

OUTPUT_NAMES = (PAGE_NAME, *TABLE_COLUMNS, *list_work_order_names(WORK_ORDER_STEM))
EXPORT_DIRECTORY = "exports"


@dataclass(frozen=True)
class OpenHistory:
    """A history directory that this process has locked, and its database."""

    directory: OutputDirectory
    connection: Connection

    def load_current_history(self) -> History:
        """Return the history. It is computed, and its files are written, if an earlier command was stopped."""
        history, written_on = load_snapshot(self.connection)
        return history if history and written_on else self.rebuild_outputs()

    def rebuild_outputs(self) -> History:
        """Compute the history from the stored surveys, write its files, commit, and return it."""
        connection, directory, today = self.connection, self.directory, dt.date.today()
        store, surveys = GridStore(connection), load_surveys(connection)
        builder = HistoryBuilder(surveys, scenes := compute_scenes(connection, store, surveys), store)
        history = builder.build_history(load_repairs(connection), load_pinned_ids(connection))
        builder.images.write_files(directory)
        write_tables(history, build_scene_rows(surveys, scenes, builder.get_scene_asset), directory)
        write_work_orders(directory, WORK_ORDER_STEM, history.faults, today)
        write_history_page(history, directory, today)
        save_snapshot(connection, history, today)
        store.delete_unused_grids()
        connection.commit()
        builder.images.delete_other_files(directory)
        return history


@contextmanager
def open_history(out: str | PathLike[str], run_paths: Iterable[Path] = ()) -> Iterator[OpenHistory]:
    """Lock the history directory `out`, which is created if absent and must not be one of `run_paths`.

    Raises:
        FileError: A file that the user has changed would be lost, or another command is writing there.
    """
    subdirectory_names = (IMAGE_DIRECTORY, EXPORT_DIRECTORY)
    with (
        open_output_directory(
            out, OUTPUT_NAMES, input_paths=run_paths, subdirectory_names=subdirectory_names
        ) as directory,
        open_database(directory.path / DATABASE_NAME, HISTORY_SCHEMA) as connection,
        limit_library_threads(),
    ):
        yield OpenHistory(directory, connection)
