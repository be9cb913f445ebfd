"""The options of `irinspect report`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def report(
    context: typer.Context,
    run: Annotated[Path, typer.Argument(metavar="DIR", help="A run directory.")],
    review: Annotated[list[Path] | None, typer.Option(metavar="FILE", help="A saved review from elsewhere.")] = None,
    unit: Annotated[str | None, typer.Option(metavar="C|F", help="Of the page, the PDF and the workbook.")] = None,
    title: Annotated[str | None, typer.Option(help="By default `Thermal inspection`.")] = None,
    client: Annotated[str | None, typer.Option(help="Whom the report is for.")] = None,
    site: Annotated[str | None, typer.Option(help="In place of the survey sheet's.")] = None,
    survey_date: Annotated[str | None, typer.Option(metavar="DATE", help="In place of the files' dates.")] = None,
    summary: Annotated[str | None, typer.Option(help="Your own summary.")] = None,
    not_inspected: Annotated[
        list[str] | None, typer.Option(help="Add what was not inspected, and why. Repeatable; '' clears the list.")
    ] = None,
    company: Annotated[str | None, typer.Option(help="Your company. Remembered, as are the options below.")] = None,
    logo: Annotated[Path | None, typer.Option(metavar="FILE", help="Its logo: PNG or JPEG.")] = None,
    thermographer: Annotated[str | None, typer.Option(help="Who signs the report.")] = None,
    certificate: Annotated[str | None, typer.Option(help="That person's certificate.")] = None,
    camera: Annotated[str | None, typer.Option(help="The camera's model, if the files state none.")] = None,
    camera_serial: Annotated[str | None, typer.Option(help="Its serial number.")] = None,
    lens: Annotated[str | None, typer.Option(help="Its lens.")] = None,
    calibration_date: Annotated[str | None, typer.Option(metavar="DATE", help="Of its last calibration.")] = None,
) -> None:
    """Apply a run's reviews and write its reports: tables and page, and for an inspection PDF, workbook and map."""
    from irinspect.cli.report import write_run_reports

    other_names = ("run", "review", "logo", "not_inspected")
    details = {name: value for name, value in context.params.items() if name not in other_names}
    print(*write_run_reports(run, review or (), details, logo, not_inspected or ()), sep="\n")
