"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer


def parse_decimal(text: str | float) -> float:
    """Return the number in `text`, which may have a decimal point or a decimal comma."""
    return float(str(text).replace(",", "."))


Data = Annotated[Path, typer.Option(metavar="YAML", help="The data config.")]
Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="The output directory.")]
Model = Annotated[str, typer.Option(metavar="M", help="`equipment`, `equipment-large`, `personnel`, or a path.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cpu-float32, cuda, cuda:N, or torch-cpu for the slow reference.")]
Conf = Annotated[
    float | None, typer.Option(parser=parse_decimal, metavar="0..1", help="Replaces the model's confidence thresholds.")
]
Split = Annotated[str | None, typer.Option(help="train, val or test. By default test or, if there is none, val.")]
Standard = Annotated[str | None, typer.Option(help="`neta` (the default), `dlt664`, or a rule pack file.")]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="Of CSV files that are not Unicode, such as gbk or cp1252.")
]
Exclude = Annotated[
    list[str] | None, typer.Option(metavar="GLOB", help="Ignore the files and directories that match. Repeatable.")
]
FailOn = Annotated[
    str | None, typer.Option(metavar="GRADE", help="Exit with status 3 if a fault has this grade or a worse one.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the run that --out holds.")]
