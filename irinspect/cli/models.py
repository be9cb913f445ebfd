"""The commands that make models: `train`, `distil`, `quantise` and `export`."""

from pathlib import Path
from typing import Annotated

import typer

from irinspect.cli.options import Data, Device, Model, Out

app = typer.Typer()
RecipeOverride = Annotated[int | None, typer.Option(help="Overrides the recipe's value.")]
Start = Annotated[str | None, typer.Option(metavar="M", help="The packaged model or model file to fine-tune.")]
Recipe = Annotated[str | None, typer.Option(help="A recipe file, or the name of a packaged one.")]
ImageNet = Annotated[Path | None, typer.Option(help="A local copy of MobileNetV3's ImageNet weights.")]


@app.command("train")
def train_model(
    data: Data,
    output_directory: Out = Path("trained"),
    model: Start = None,
    recipe: Recipe = None,
    epochs: RecipeOverride = None,
    batch: RecipeOverride = None,
    size: Annotated[int | None, typer.Option(help="The input's long side, a multiple of 32.")] = None,
    seed: RecipeOverride = None,
    device: Device = "auto",
    imagenet: ImageNet = None,
) -> None:
    """Train or fine-tune a detector. The same command resumes after an interruption."""
    from irinspect.training.train import train

    model_path = train(
        data,
        output_directory,
        recipe=recipe,
        model=model,
        epochs=epochs,
        batch=batch,
        size=size,
        seed=seed,
        device=device,
        imagenet=imagenet,
    )
    print(model_path)


@app.command("distil")
def distil_model(
    data: Data,
    teacher: Annotated[str, typer.Option(metavar="M", help="The trained model to imitate.")],
    output_directory: Out,
    extra: Annotated[list[Path] | None, typer.Option(metavar="DIR", help="A directory of other images.")] = None,
    recipe: Annotated[str, typer.Option(help="A recipe file, or the name of a packaged one.")] = "distil",
    epochs: RecipeOverride = None,
    device: Device = "auto",
) -> None:
    """Train a fast backbone to reproduce a trained model's features."""
    from irinspect.training.distil import distil

    print(distil(data, teacher, output_directory, extra=extra or (), recipe=recipe, epochs=epochs, device=device))


@app.command("quantise")
def quantise_model(data: Data, model: Model, output_directory: Out) -> None:
    """Write a copy of a model that runs in INT8 or bfloat16, if that preserves its accuracy on `val`."""
    from irinspect.training.quantise import quantise

    print(quantise(data, model, output_directory))


@app.command("export")
def export_model(
    output_directory: Out,
    model: Model = "equipment",
    graph_format: Annotated[str, typer.Option("--format", "--to", help="onnx or openvino.")] = "onnx",
) -> None:
    """Write a model as ONNX or OpenVINO IR, for other programs."""
    from irinspect.detection.export import export

    print(export(model, output_directory, graph_format))
