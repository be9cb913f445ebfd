"""Work orders as CSV and xlsx."""

import datetime as dt
from collections.abc import Iterable

from irinspect.batch.tables import select_cells, write_rows
from irinspect.history.model import TrackedFault
from irinspect.history.tables import build_fault_row
from irinspect.storage.output_directory import OutputDirectory
from irinspect.storage.workbook_writer import write_workbook

WORK_ORDER_STEM = "work_orders"
# The name in the CSV file, and the header and the width in the workbook.
_COLUMNS = {
    "fault_id": ("Fault ID", 17),
    "asset": ("Asset", 20),
    "grade": ("Grade", 14),
    "action": ("Action", 40),
    "due_date": ("Due date", 12),
    "overdue": ("Overdue", 11),
    "status": ("Status", 14),
    "bay": ("Bay", 14),
    "phase": ("Phase", 9),
    "part_name": ("Part", 16),
    "repair_advice": ("Repair", 50),
    "max_c": ("Maximum (°C)", 12),
    "delta_k": ("Difference (K)", 12),
    "first_observed": ("First observed", 12),
    "last_observed": ("Last observed", 12),
    "run_id": ("Survey", 22),
    "file": ("File", 30),
    "notes": ("Notes", 60),
}


def list_work_orders(faults: Iterable[TrackedFault], today: dt.date) -> list[TrackedFault]:
    """Return the open ones among `faults`: those that are overdue `today` first, and each part by due date."""
    open_faults = (fault for fault in faults if fault.is_open)
    return sorted(open_faults, key=lambda f: (not f.is_overdue(today), f.due_date or dt.date.max, -f.severity))


def list_work_order_names(stem: str) -> tuple[str, str]:
    """Return the names of the CSV file and the workbook with `stem`."""
    return f"{stem}.csv", f"{stem}.xlsx"


def write_work_orders(directory: OutputDirectory, stem: str, faults: Iterable[TrackedFault], today: dt.date) -> None:
    """Write the work orders of `faults`, as of `today`, to the files with `stem` in `directory`."""
    rows = [
        {**build_fault_row(fault), "overdue": "yes" if fault.is_overdue(today) else "no"}
        for fault in list_work_orders(faults, today)
    ]
    table_name, workbook_name = list_work_order_names(stem)
    write_rows(directory, table_name, list(_COLUMNS), rows)
    cells = (
        [str(cell) if isinstance(cell, dt.date) else cell for cell in row] for row in select_cells(list(_COLUMNS), rows)
    )
    with directory.write_file(workbook_name) as temporary_path:
        widths = dict(_COLUMNS.values())
        write_workbook(temporary_path, {"Work orders": (list(widths), cells)}, column_widths=widths)
