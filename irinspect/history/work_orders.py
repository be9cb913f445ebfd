"""Exporting work orders for a maintenance system."""

import datetime as dt
from itertools import count
from os import PathLike
from pathlib import Path

from sqlalchemy import select

from irinspect.batch.frame_tables import insert_rows
from irinspect.history.directory import EXPORT_DIRECTORY, open_history
from irinspect.history.schema import exports_table
from irinspect.history.store import pin_fault_ids, require_history
from irinspect.history.work_order_files import WORK_ORDER_STEM, list_work_order_names, write_work_orders


def export_work_orders(out: str | PathLike[str], *, only_new: bool = False) -> tuple[Path, Path]:
    """Write the open faults to new files in `exports/`, and record that they were exported.

    Args:
        out: The history directory.
        only_new: Whether to omit a fault that was exported before, unless it has since been reopened or got a worse
            grade.

    Returns:
        The CSV file and the workbook. They replace no earlier export.

    Raises:
        FileError: `out` holds no history, or cannot be written.
    """
    require_history(out)
    with open_history(out) as target:
        connection, directory, today = target.connection, target.directory, dt.date.today()
        faults = [fault for fault in target.load_current_history().faults if fault.is_open]
        severities = {
            (row.fault_id, row.reopen_count): row.severity for row in connection.execute(select(exports_table))
        }
        new_faults = [f for f in faults if f.severity > severities.get((f.fault_id, f.reopen_count), -1)]
        stems = (f"{EXPORT_DIRECTORY}/{WORK_ORDER_STEM}_{today}_{number}" for number in count(1))
        stem = next(stem for stem in stems if not directory.list_files(f"{stem}.*"))
        write_work_orders(directory, stem, new_faults if only_new else faults, today)
        rows = [{name: getattr(fault, name) for name in exports_table.c.keys()} for fault in new_faults]  # noqa: SIM118
        insert_rows(connection, exports_table, rows, replace=True)
        pin_fault_ids(connection, faults)
        connection.commit()
    table_name, workbook_name = list_work_order_names(stem)
    return Path(out, table_name), Path(out, workbook_name)
