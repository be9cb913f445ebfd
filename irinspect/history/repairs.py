"""Marking faults as repaired, until a later survey confirms or reopens them."""

import datetime as dt
from collections.abc import Sequence
from os import PathLike

from sqlalchemy import func, select

from irinspect.batch.records import replace_surrogates
from irinspect.history.dates import parse_date
from irinspect.history.directory import open_history
from irinspect.history.model import History, TrackedFault
from irinspect.history.records import RepairEntry
from irinspect.history.schema import repairs_table
from irinspect.history.store import invalidate_snapshot, pin_fault_ids, require_history
from irinspect.runtime.errors import FileError


def mark_repaired(
    out: str | PathLike[str], fault_ids: str | Sequence[str], *, user: str = "", date: dt.date | str | None = None
) -> History:
    """Take faults off the work orders. The next survey that shows a fault's location confirms or reopens it.

    Args:
        out: The history directory.
        fault_ids: The faults. One that is already marked stays as it is.
        user: Who states that they were repaired.
        date: The day of the repair, as YYYY-MM-DD. Only a survey from that day on can confirm it. By default, any
            survey that is added from now on and is not older than the history's latest.

    Returns:
        The history, whose files are written again.

    Raises:
        InputError: `out` holds no history, or a fault is unknown or resolved. No fault is marked.
    """
    repair_date = parse_date(date)
    require_history(out)
    with open_history(out) as target:
        history = target.load_current_history()
        faults = _find_faults(out, history, fault_ids)
        if resolved_ids := [fault.fault_id for fault in faults if fault.status == "resolved"]:
            raise FileError(out, f"the fault {resolved_ids[0]} is already resolved.")
        min_survey_date = repair_date or history.surveys[-1].date or dt.date.min
        known_ids = tuple(s.run_id for s in history.surveys if not repair_date or not s.date or s.date <= repair_date)
        for fault in faults:
            if not _is_pending(fault):
                marked_on = repair_date or dt.date.today()
                entry = RepairEntry(fault.fault_id, replace_surrogates(user), marked_on, min_survey_date, known_ids)
                target.connection.execute(repairs_table.insert(), vars(entry))
        pin_fault_ids(target.connection, faults)
        invalidate_snapshot(target.connection)
        return target.rebuild_outputs()


def unmark_repaired(out: str | PathLike[str], fault_ids: str | Sequence[str]) -> History:
    """Undo `mark_repaired`.

    Args:
        out: The history directory.
        fault_ids: Faults whose marks no survey has confirmed or reopened yet.

    Returns:
        The history, whose files are written again.

    Raises:
        InputError: `out` holds no history, or a fault has no such mark. No mark is removed.
    """
    require_history(out)
    with open_history(out) as target:
        for fault in _find_faults(out, target.load_current_history(), fault_ids):
            if not _is_pending(fault):
                raise FileError(out, f"the fault {fault.fault_id} has no repair mark that awaits a survey.")
            last_index = select(func.max(repairs_table.c.row_index)).filter_by(fault_id=fault.fault_id)
            target.connection.execute(repairs_table.delete().filter_by(row_index=target.connection.scalar(last_index)))
        invalidate_snapshot(target.connection)
        return target.rebuild_outputs()


def _is_pending(fault: TrackedFault) -> bool:
    return fault.repair is not None and fault.repair.state == "pending"


def _find_faults(out: str | PathLike[str], history: History, fault_ids: str | Sequence[str]) -> list[TrackedFault]:
    faults, selected_faults = {fault.fault_id.casefold(): fault for fault in history.faults}, {}
    for fault_id in [fault_ids] if isinstance(fault_ids, str) else fault_ids:
        if (fault := faults.get(fault_id.strip().casefold())) is None:
            raise FileError(out, f"has no fault with the ID {fault_id!r}; fault_history.csv lists the IDs.")
        selected_faults[fault.fault_id] = fault
    return list(selected_faults.values())
