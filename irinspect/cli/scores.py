"""The commands that measure models: `evaluate`, `compare`, `weather` and `timing`."""

from pathlib import Path
from typing import Annotated

import typer

from irinspect.cli.options import Conf, Data, Device, Out, Split

app = typer.Typer()
Models = Annotated[
    list[str] | None, typer.Option(metavar="M", help="A packaged model or a model file. Repeat it for several models.")
]
ModelsOrPredictions = Annotated[
    list[str] | None,
    typer.Option(
        metavar="M",
        help="A packaged model, a model file, or predictions as COCO JSON or detections.csv. Repeat it for several.",
    ),
]
OptionalData = Annotated[Path | None, typer.Option(metavar="YAML", help="The data config.")]
ExperimentFile = Annotated[
    Path | None, typer.Option(metavar="YAML", help="An experiment file, in place of --data and --model.")
]
Trained = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The experiment's trained models. Default: OUT/models.")
]
Epochs = Annotated[int | None, typer.Option(help="Overrides the epochs of the experiment's recipes.")]
Pictures = Annotated[bool, typer.Option(help="Whether the report shows some of the images.")]


@app.command()
def evaluate(
    data: Data,
    out: Out,
    model: ModelsOrPredictions = None,
    split: Split = None,
    conf: Conf = None,
    pictures: Pictures = True,
    device: Device = "auto",
) -> None:
    """Score models on labelled images: AP, precision, recall, F1, curves, intervals and the worst errors."""
    from irinspect.experiments.evaluate import evaluate

    models = model or ["equipment"]
    for evaluation in evaluate(data, models, out, split=split, conf=conf, pictures=pictures, device=device):
        print(f"{evaluation.model} on {evaluation.images} {evaluation.split} images")
        print(f"{'class':<16}{'boxes':>6}{'AP50':>7}{'95% interval':>15}{'AP50-95':>9}{'P':>7}{'R':>7}{'F1':>7}")
        for row in evaluation.rows:
            if not row.boxes:
                print(f"{row.label:<16}{0:>6}")
                continue
            interval = "{:.3f}-{:.3f}".format(*row.intervals["ap50"])
            rates = f"{row.precision:>7.3f}{row.recall:>7.3f}{row.f1:>7.3f}"
            print(f"{row.label:<16}{row.boxes:>6}{row.ap50:>7.3f}{interval:>15}{row.ap50_95:>9.3f}{rates}")
        for name, box_count in evaluation.unscored_box_counts.items():
            print(f"{name:<16}{box_count:>6}  not scored, and not in `all`: the model has no such class")
    print(out / "report.html")


@app.command()
def compare(
    out: Out,
    data: OptionalData = None,
    model: ModelsOrPredictions = None,
    experiment: ExperimentFile = None,
    trained: Trained = None,
    epochs: Epochs = None,
    split: Split = None,
    pictures: Pictures = True,
    device: Device = "auto",
) -> None:
    """Compare models: AP, F1, speed, paired intervals and the same images side by side."""
    from irinspect.experiments.compare import compare

    results = compare(
        data,
        model or (),
        out,
        experiment=experiment,
        trained=trained,
        epochs=epochs,
        split=split,
        pictures=pictures,
        device=device,
    )
    baseline = results[0].evaluation
    for result in results:
        line = f"{result.evaluation.model}: mAP50 {result.evaluation.map50:.3f}"
        line += "" if result.fps is None else f", {result.fps:.1f} FPS"
        if result is not results[0]:
            difference = result.evaluation.compute_differences(baseline)[-1]
            line += f"; {difference.value:+.3f} ({difference.low:+.3f} to {difference.high:+.3f})"
            line += f" against {baseline.model}{'' if difference.is_clear else ', no clear difference'}"
        print(line)
    print(out / "report.html")


@app.command()
def weather(
    out: Out,
    data: OptionalData = None,
    model: Models = None,
    experiment: ExperimentFile = None,
    trained: Trained = None,
    epochs: Epochs = None,
    scenarios: Annotated[
        Path | None, typer.Option(metavar="CSV", help="A table with the `image` and `scenario` of real frames.")
    ] = None,
    split: Split = None,
    seed: Annotated[int, typer.Option(help="The seed of the simulation.")] = 0,
    pictures: Pictures = True,
    device: Device = "auto",
) -> None:
    """Report PR curves and AP in simulated rain, lightning, wind and hail, or in real scenarios."""
    from irinspect.experiments.weather import weather

    results = weather(
        data,
        model or ([] if experiment else ["equipment"]),
        out,
        experiment=experiment,
        trained=trained,
        epochs=epochs,
        scenarios=scenarios,
        split=split,
        seed=seed,
        pictures=pictures,
        device=device,
    )
    print("mAP50 of", ", ".join(evaluation.model for evaluation in results[0].evaluations))
    for result in results:
        title = f"{result.condition}{' (simulated)' if result.condition.severity else ''}"
        print(f"{title:<46}", *(f"{evaluation.map50:>6.3f}" for evaluation in result.evaluations))
    print(out / "report.html")


@app.command()
def timing(
    out: Out,
    data: OptionalData = None,
    model: Models = None,
    experiment: ExperimentFile = None,
    trained: Trained = None,
    epochs: Epochs = None,
    untrained: Annotated[
        list[str] | None, typer.Option(metavar="RECIPE", help="Time this recipe's network with random weights.")
    ] = None,
    images: Annotated[int, typer.Option(help="The number of images, spread evenly over the classes.")] = 100,
    split: Split = None,
    device: Device = "auto",
) -> None:
    """Report recognition time by model, class and stage, with accuracy, cold start, throughput, size and memory."""
    from irinspect.experiments.timing import timing

    results = timing(
        data,
        model or ([] if untrained or experiment else ["equipment"]),
        out,
        experiment=experiment,
        trained=trained,
        epochs=epochs,
        untrained=untrained or (),
        images=images,
        split=split,
        device=device,
    )
    for result in results:
        median_ms, p95_ms = result.compute_quantiles()[:, -1]
        throughput = f"{result.batch_images_per_second:.1f} images a second in a batch"
        times = f"{median_ms:.1f} ms (95th percentile {p95_ms:.1f} ms)"
        print(f"{result.model}: {times}, {throughput}, in {result.precision}")
    print(out / "report.html")
