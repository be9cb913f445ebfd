"""The commands for a site's history."""

import getpass
from collections import Counter
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from irinspect.cli.options import Device, Out
from irinspect.cli.surveys import print_inspection
from irinspect.cli.watch import format_counts

if TYPE_CHECKING:
    from irinspect.history.model import History

app = typer.Typer()


class ExportScope(StrEnum):
    """Which open faults an export holds."""

    ALL = "all"
    NEW = "new"


@app.command()
def demo(out: Out = Path("irinspect-demo"), device: Device = "auto") -> None:
    """Render two small synthetic surveys, inspect them and compare them."""
    from irinspect.history.demo import demo

    result = demo(out, device)
    _print_history(result.history.history)
    print(result.history.report)
    print_inspection(result)
    raise typer.Exit(result.exit_status)


@app.command()
def history(
    out: Out,
    runs: Annotated[list[Path] | None, typer.Argument(metavar="[RUN]...", help="Run directories of `inspect`.")] = None,
    date: Annotated[
        list[str] | None,
        typer.Option(
            metavar="YYYY-MM-DD", help="Of a survey whose frames and sheet have none. Once, or once for each run."
        ),
    ] = None,
    repaired: Annotated[list[str] | None, typer.Option(metavar="FAULT_ID", help="Mark a fault as repaired.")] = None,
    repaired_on: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="The day of that repair.")] = None,
    not_repaired: Annotated[list[str] | None, typer.Option(metavar="FAULT_ID", help="Remove that mark.")] = None,
    export: Annotated[
        ExportScope | None, typer.Option(help="Export all work orders, or those that are new since the last export.")
    ] = None,
) -> None:
    """Add surveys to a site's history: faults, trends and work orders."""
    from irinspect.history.repairs import mark_repaired, unmark_repaired
    from irinspect.history.update import update_history
    from irinspect.history.work_orders import export_work_orders

    if date and not runs:
        raise typer.BadParameter("it is the date of a RUN; the day of a repair is --repaired-on.", param_hint="--date")
    if repaired_on and not repaired:
        raise typer.BadParameter("it needs --repaired FAULT_ID.", param_hint="--repaired-on")
    if not_repaired:
        unmark_repaired(out, not_repaired)
    if repaired:  # before the runs are added, so that they can confirm the repair
        mark_repaired(out, repaired, user=_get_user_name(), date=repaired_on)
    result = update_history(runs or [], out, date=date)
    if runs:
        print(f"Runs: {len(result.added_run_ids)} added, {len(result.unchanged_run_ids)} unchanged")
    _print_history(result.history)
    for note in result.history.notes:
        print(note)
    if export:
        print(*export_work_orders(out, only_new=export is ExportScope.NEW), sep="\n")
    print(result.report)
    raise typer.Exit(result.exit_status)


def _print_history(history: History) -> None:
    print("Surveys:", len(history.surveys))
    print("Tracked faults:", format_counts(Counter(fault.status for fault in history.faults)) or "none")
    print("Work orders:", sum(fault.is_open for fault in history.faults))


def _get_user_name() -> str:
    with suppress(OSError):  # a container's user may have no name
        return getpass.getuser()
    return ""
