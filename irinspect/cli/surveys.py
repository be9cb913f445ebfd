"""The commands for thermal surveys."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from irinspect.cli.options import Conf, Device, Encoding, Exclude, FailOn, Out, Overwrite, Standard, parse_decimal
from irinspect.cli.watch import format_counts

if TYPE_CHECKING:
    from irinspect.batch.engine import RunSummary
    from irinspect.inspection.result import InspectionResult

app = typer.Typer()
Paths = Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files or directories.", readable=False)]
Model = Annotated[
    str | None, typer.Option(metavar="M", help="A packaged model or a model file. By default `equipment`.")
]
Unit = Annotated[str | None, typer.Option(metavar="C|F|K", help="The unit of temperature files that state none.")]
Scale = Annotated[float | None, typer.Option(parser=parse_decimal, metavar="K", help="Per count, in 16-bit files.")]
Offset = Annotated[
    float | None, typer.Option(parser=parse_decimal, metavar="°C", help="Of count zero. By default -273.15.")
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Process the frames on a Dask cluster.")]
ResetSettings = Annotated[
    bool, typer.Option("--reset-settings", help="Do not keep the settings that the run in --out has stored.")
]


@app.command()
def inspect(
    paths: Paths,
    out: Out,
    model: Model = None,
    ambient: Annotated[
        float | None, typer.Option(parser=parse_decimal, metavar="°C", help="The air temperature.")
    ] = None,
    survey: Annotated[
        Path | None,
        typer.Option(metavar="SHEET", help="The conditions. By default a survey.csv or survey.xlsx among the inputs."),
    ] = None,
    encoding: Encoding = None,
    unit: Unit = None,
    scale: Scale = None,
    offset: Offset = None,
    exclude: Exclude = None,
    standard: Standard = None,
    pdf: Annotated[bool, typer.Option("--pdf", help="Also write the PDF and the workbook.")] = False,
    fail_on: FailOn = None,
    conf: Conf = None,
    device: Device = "auto",
    overwrite: Overwrite = False,
    reset_settings: ResetSettings = False,
    scheduler: Scheduler = None,
) -> None:
    """Find equipment and hot spots in thermograms, grade them and write a report."""
    from irinspect.inspection.inspect import inspect

    result = inspect(
        paths,
        out,
        model=model,
        ambient_c=ambient,
        survey=survey,
        encoding=encoding,
        unit=unit,
        scale=scale,
        offset_c=offset,
        exclude=exclude,
        standard=standard,
        pdf=pdf,
        fail_on=fail_on,
        conf=conf,
        device=device,
        overwrite=overwrite,
        reset_settings=reset_settings,
        scheduler=scheduler,
    )
    _print_inspection_and_exit(result)


@app.command()
def detect(
    paths: Paths,
    out: Out,
    model: Model = None,
    labels: Annotated[str | None, typer.Option(metavar="voc|yolo|coco", help="Also write labels to correct.")] = None,
    unit: Unit = None,
    scale: Scale = None,
    offset: Offset = None,
    exclude: Exclude = None,
    conf: Conf = None,
    device: Device = "auto",
    overwrite: Overwrite = False,
    reset_settings: ResetSettings = False,
    scheduler: Scheduler = None,
) -> None:
    """Find boxes only."""
    from irinspect.batch.detect import detect

    summary = detect(
        paths,
        out,
        model=model,
        labels=labels,
        unit=unit,
        scale=scale,
        offset_c=offset,
        exclude=exclude,
        conf=conf,
        device=device,
        overwrite=overwrite,
        reset_settings=reset_settings,
        scheduler=scheduler,
    )
    _print_counts(summary)
    print(summary.out / "detections.csv")
    raise typer.Exit(summary.exit_status)


@app.command()
def sheet(
    paths: Paths,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="xlsx or CSV. By default survey.xlsx, or the sheet of --append.")
    ] = None,
    append: Annotated[
        Path | None, typer.Option(metavar="SHEET", help="Add rows for new files to this sheet, and keep its cells.")
    ] = None,
    encoding: Encoding = None,
) -> None:
    """Write an empty survey sheet for a directory, to fill in and give to `inspect --survey`."""
    from irinspect.inspection.survey_sheet.template import write_sheet

    print(write_sheet(paths, out, append=append, encoding=encoding))


def _print_counts(summary: RunSummary) -> None:
    print("Files:", format_counts(summary.frames))
    print("Boxes:", summary.detections)


def print_inspection(result: InspectionResult) -> None:
    """Print the counts of `result`, and its reports with the page last."""
    _print_counts(result)
    empty_text = "none" if result.frames["ok"] else "not checked, as no file had temperatures; frames.csv says why"
    print("Findings:", format_counts(result.findings) or empty_text)
    if result.faults:
        print("Faults:", format_counts(result.faults))
    for path in result.out / "report.pdf", result.out / "report.xlsx", result.report:
        if path.exists():
            print(path)


def _print_inspection_and_exit(result: InspectionResult) -> None:
    print_inspection(result)
    raise typer.Exit(result.exit_status)
