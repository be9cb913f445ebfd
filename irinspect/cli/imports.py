"""The command that brings in another program's model: `import`."""

from pathlib import Path
from typing import Annotated

import typer

from irinspect.cli.options import parse_decimal
from irinspect.runtime.errors import InputError
from irinspect.runtime.settings import normalise_name

app = typer.Typer()


@app.command("import")
def import_onnx_model(
    model: Annotated[Path, typer.Argument(metavar="MODEL.onnx", help="A YOLO detector that ultralytics exported.")],
    output_path: Annotated[Path, typer.Option("--out", metavar="M", help="A directory, or a new .irmodel file.")],
    map_entries: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="OLD=NEW", help="Renames one class; `OLD=` removes it. Can be repeated."),
    ] = None,
    task: Annotated[
        str | None, typer.Option(help="equipment or personnel. By default, inferred from the classes.")
    ] = None,
    palette: Annotated[
        str, typer.Option(help="How temperature grids are drawn for the model: grey, iron, rainbow and others.")
    ] = "grey",
    iou: Annotated[
        float | None, typer.Option(parser=parse_decimal, metavar="0..1", help="Replaces ultralytics' NMS threshold.")
    ] = None,
) -> None:
    """Make a model file from an ultralytics ONNX export, for use as --model."""
    from irinspect.detection.importing.importer import import_model

    class_map = _parse_class_map(map_entries or [])
    print(import_model(model, output_path, class_map=class_map, task=task, palette=palette, iou=iou))


def _parse_class_map(entries: list[str]) -> dict[str, str]:
    class_map: dict[str, str] = {}
    for entry in entries:
        source, _, target = entry.rpartition("=")
        if not source.strip():
            raise InputError(f"--map must be OLD=NEW, got {entry!r}.")
        if normalise_name(source) in map(normalise_name, class_map):
            raise InputError(f"--map names the class {source!r} twice.")
        class_map[source] = target
    return class_map
