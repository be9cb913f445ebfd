"""The `watch` command."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from irinspect.cli.options import Conf, Device, Model, Out, Overwrite, parse_decimal
from irinspect.cli.signals import handle_stop_signals

app = typer.Typer()


@app.command()
def watch(
    out: Out,
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="SOURCE...", help="Photos, videos, directories, rtsp:// cameras. Optional with --site."),
    ] = None,
    model: Model = "personnel",
    work: Annotated[
        str | None, typer.Option(help="general, maintenance, construction, switching or voltage_test.")
    ] = None,
    rules: Annotated[Path | None, typer.Option(metavar="YAML", help="Your rule book.")] = None,
    site: Annotated[Path | None, typer.Option(metavar="YAML", help="Cameras with their names, work and zones.")] = None,
    notify: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="Send each event to this Apprise URL. Repeatable.")
    ] = None,
    keep_snapshots: Annotated[
        float | None,
        typer.Option(parser=parse_decimal, metavar="DAYS", help="Delete snapshots after this time. By default, never."),
    ] = None,
    annotate: Annotated[bool, typer.Option("--annotate", help="Also write each video with its boxes.")] = False,
    duration: Annotated[
        float | None, typer.Option(parser=parse_decimal, metavar="SECONDS", help="Stop after this time.")
    ] = None,
    trust_certificate: Annotated[
        list[str] | None,
        typer.Option(metavar="SHA256", help="The fingerprint of a camera's self-signed certificate. Repeatable."),
    ] = None,
    conf: Conf = None,
    device: Device = "auto",
    overwrite: Overwrite = False,
) -> None:
    """Report workers without their protective equipment. Ctrl-C ends it with a complete run directory."""
    from irinspect.watching.watch import watch

    with handle_stop_signals() as stop:
        result = watch(
            sources or (),
            out,
            model=model,
            work=work,
            rules=rules,
            annotate=annotate,
            duration_s=duration,
            conf=conf,
            device=device,
            overwrite=overwrite,
            stop=stop,
            trusted_certificates=trust_certificate or (),
            site=site,
            notify=notify or (),
            snapshot_retention_days=keep_snapshots,
        )
    print("Sources:", format_counts(result.sources), f"({result.frames} frames checked)")
    print("Events:", format_counts(result.events) or ("none" if result.frames else "nothing could be checked"))
    if result.alerts:
        print("Alerts:", format_counts(result.alerts))
    if result.not_checked:
        print("Not checked:", ", ".join(result.not_checked))
    print(result.report)
    raise typer.Exit(result.exit_status)


def format_counts(counts: Counter[str]) -> str:
    """Return `counts` as `3 ok, 1 failed`, the largest first."""
    return ", ".join(f"{count} {name}" for name, count in counts.most_common())
