"""The `ingest` command."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any, override

import typer
from typer.core import TyperCommand

from irinspect.cli.options import Device, Encoding, Exclude, FailOn, Out, Standard, parse_decimal
from irinspect.cli.signals import handle_stop_signals
from irinspect.cli.surveys import Model, Unit
from irinspect.cli.watch import format_counts

app = typer.Typer()


class _IngestCommand(TyperCommand):
    """Gives `--history` an empty value if it has none, since typer has no options with an optional value."""

    @override
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        following = [*args[1:], "--"]
        is_bare = (arg == "--history" and other.startswith("--") for arg, other in zip(args, following, strict=False))
        return super().parse_args(ctx, ["--history=" if bare else arg for arg, bare in zip(args, is_bare, strict=True)])


@app.command(cls=_IngestCommand)
def ingest(
    drop_directory: Annotated[Path, typer.Argument(metavar="DROP_DIR", help="Each subdirectory is a survey.")],
    out: Out,
    history: Annotated[
        str | None,
        typer.Option(metavar="[DIR]", help="Add the surveys to this history; without DIR, to one for each site."),
    ] = None,
    notify: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="Send faults and failures to this Apprise URL. Repeatable.")
    ] = None,
    notify_on: Annotated[
        str | None,
        typer.Option(metavar="GRADE", help="The mildest grade to send. By default --fail-on, or the second worst."),
    ] = None,
    fail_on: FailOn = None,
    follow: Annotated[bool, typer.Option("--follow", help="Keep running, and look for new surveys.")] = False,
    quiet_period: Annotated[
        float,
        typer.Option(parser=parse_decimal, metavar="SECONDS", help="How long a survey's files must be unchanged."),
    ] = 60,
    model: Model = None,
    standard: Standard = None,
    encoding: Encoding = None,
    unit: Unit = None,
    exclude: Exclude = None,
    device: Device = "auto",
) -> None:
    """Inspect each new or changed survey in a drop directory, and write its PDF. For a scheduled job."""
    from irinspect.ingest.ingest import ingest_surveys

    with handle_stop_signals() as stop:
        result = ingest_surveys(
            drop_directory,
            out,
            history=True if history == "" else history,
            notify=notify or (),
            notify_on=notify_on,
            fail_on=fail_on,
            follow=follow,
            quiet_period_s=quiet_period,
            model=model,
            standard=standard,
            encoding=encoding,
            unit=unit,
            exclude=exclude,
            device=device,
            stop=stop,
        )
    print("Surveys:", format_counts(Counter(survey.status for survey in result.surveys)) or "none")
    for survey in result.surveys:
        if survey.name in result.processed_names:
            faults = (
                f"{survey.fault_count} faults, the worst {survey.worst_grade}" if survey.worst_grade else "no fault"
            )
            print(f"{survey.display_name}: {survey.status}: {survey.message if survey.status == 'failed' else faults}")
    if result.undelivered_count:
        print("Messages not delivered:", result.undelivered_count)
    print(result.report)
    raise typer.Exit(result.exit_status)
