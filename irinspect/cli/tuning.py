"""The `tune` command."""

from pathlib import Path
from typing import Annotated

import typer

from irinspect.cli.models import ImageNet, Recipe, Start
from irinspect.cli.options import Data, Device, Out

app = typer.Typer()


@app.command()
def tune(
    data: Data,
    out: Out = Path("tuned"),
    model: Start = None,
    recipe: Recipe = None,
    search: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUES", help="Another setting to search: LOW..HIGH, LOW..HIGH:log or A,B,C."),
    ] = None,
    trials: Annotated[int, typer.Option(help="The trials of the whole study. The first is the recipe as given.")] = 30,
    sampler: Annotated[
        str | None, typer.Option(help="surrogate, hcssa, ssa, random or tpe. Default: the study's own, or surrogate.")
    ] = None,
    prune: Annotated[
        bool | None,
        typer.Option(help="Stop poor trials early. Default: the study's own, or on except for hcssa and ssa."),
    ] = None,
    epochs: Annotated[int | None, typer.Option(help="The epochs of a trial. Default: enough for 4,000 images.")] = None,
    size: Annotated[int | None, typer.Option(help="The input size of a trial. Default: 2/3 of the recipe's.")] = None,
    seed: Annotated[int, typer.Option(help="The seed of the sampler.")] = 0,
    storage: Annotated[str | None, typer.Option(metavar="URL", help="An Optuna database that machines share.")] = None,
    study: Annotated[str, typer.Option(help="The name of the study in its database.")] = "irinspect",
    device: Device = "auto",
    imagenet: ImageNet = None,
) -> None:
    """Search learning rate, weight decay and other settings. The same command resumes a study, or joins it."""
    from irinspect.tuning.tune import tune

    result = tune(
        data,
        out,
        recipe=recipe,
        model=model,
        search=search or (),
        trials=trials,
        sampler=sampler,
        prune=prune,
        epochs=epochs,
        size=size,
        seed=seed,
        storage=storage,
        study=study,
        device=device,
        imagenet=imagenet,
    )
    default_map50 = result.trials[0].val_map50
    default_outcome = "failed" if default_map50 is None else f"has {default_map50:.3f}"
    print(
        f"Trial {result.best.trial} has mAP50 {result.best.val_map50:.3f} on val; the default recipe {default_outcome}."
    )
    print(result.recipe)
