"""The `irinspect dataset` commands."""

from pathlib import Path
from typing import Annotated

import typer

from irinspect.cli.options import Data, Out, parse_decimal

app = typer.Typer(
    help="Check, convert, split and simulate labelled data, and extract frames from videos.", no_args_is_help=True
)
LabelFormat = Annotated[str, typer.Option("--to", "--format", metavar="voc|yolo|coco", help="The format to write.")]
Fraction = Annotated[
    float, typer.Option(parser=parse_decimal, metavar="FRACTION", help="Its fraction of the labelled images.")
]
Seed = Annotated[int, typer.Option(help="The random seed.")]


@app.command("check")
def check_dataset(data: Data) -> None:
    """List every invalid label, and count boxes by class."""
    from irinspect.datasets.dataset import load_dataset

    dataset = load_dataset(data)
    for split, samples in dataset.samples.items():
        background_count = sum(not len(sample.boxes) for sample in samples)
        unlabelled_count = len(dataset.unlabelled[split])
        print(f"{split}: {len(samples)} labelled images ({background_count} background), {unlabelled_count} unlabelled")
        for name, (ordinary_count, difficult_count) in dataset.count_boxes(split).items():
            print(f"  {name:<16}{ordinary_count:>7} boxes{difficult_count:>7} difficult")
    problems = dataset.problems + dataset.leaks
    for problem in problems:
        print("Error:" if problem.fatal else "Note:", problem)
    error_count = sum(problem.fatal for problem in problems)
    print(f"Errors: {error_count}. Notes: {len(problems) - error_count}.")
    raise typer.Exit(1 if error_count else 0)


@app.command("convert")
def convert_dataset(data: Data, to: LabelFormat, out: Out) -> None:
    """Write the labels in another format, with a new config."""
    from irinspect.datasets.rewrite import convert

    print(convert(data, to, out))


@app.command("split")
def split_dataset(
    data: Data, out: Out, val: Fraction = 0.2, test: Fraction = 0.0, seed: Seed = 0, to: LabelFormat = "voc"
) -> None:
    """Split into train, val and test, keeping each visit or scene together."""
    from irinspect.datasets.splitting import split

    print(split(data, out, val=val, test=test, seed=seed, to=to))


@app.command("simulate")
def simulate_dataset(
    out: Out,
    count: Annotated[int, typer.Option(help="The number of frames.")] = 200,
    val: Fraction = 0.1,
    seed: Seed = 0,
    width: int = 384,
    height: int = 288,
    backdrops: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Background images that show no power equipment.")
    ] = None,
    to: LabelFormat = "voc",
) -> None:
    """Render synthetic thermograms with exact boxes and faults of known size."""
    from irinspect.datasets.simulator.survey import simulate

    print(simulate(out, count, val=val, seed=seed, size=(width, height), backdrops=backdrops or (), to=to))


@app.command("frames")
def extract_frames(
    videos: Annotated[list[Path], typer.Argument(metavar="VIDEO...", help="Videos, or directories of them.")],
    out: Out,
    every: Annotated[
        float, typer.Option(parser=parse_decimal, metavar="SECONDS", help="The minimum interval between two frames.")
    ] = 1.0,
) -> None:
    """Extract frames from videos for labelling, without near-duplicates, with each video in one split."""
    from irinspect.datasets.footage import cut_photos

    config_path, errors = cut_photos(videos, out, every)
    print(config_path)
    raise typer.Exit(1 if errors else 0)
