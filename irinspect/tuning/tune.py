"""`irinspect tune`."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from irinspect.runtime.errors import InputError
from irinspect.runtime.extras import require_extra
from irinspect.tuning.results import TuningResult

if TYPE_CHECKING:
    from irinspect.training.recipe import RecipeChoice


def tune(
    data: str | PathLike[str],
    out: str | PathLike[str],
    *,
    recipe: RecipeChoice = None,
    model: str | PathLike[str] | None = None,
    search: Sequence[str] = (),
    trials: int = 30,
    sampler: str | None = None,
    prune: bool | None = None,
    epochs: int | None = None,
    size: int | None = None,
    seed: int = 0,
    storage: str | None = None,
    study: str = "irinspect",
    device: str = "auto",
    imagenet: str | PathLike[str] | None = None,
) -> TuningResult:
    """Search the learning rate, the weight decay and other recipe settings for the best mAP50 on `val`.

    The same call resumes an interrupted study, or joins a running one as another worker.

    Args:
        data: The data config.
        out: The directory for recipe.yaml, trials.csv, the plots and, without `storage`, the study's database.
        recipe: The recipe to tune, as for `train`.
        model: The model that trials fine-tune. With no recipe either, it is the packaged model of the task.
        search: Further settings or other ranges, each as `KEY=LOW..HIGH`, `KEY=LOW..HIGH:log` or `KEY=A,B,C`.
        trials: The number of trials of the whole study. The first has the recipe's values.
        sampler: `surrogate`, `hcssa`, `ssa`, `random` or `tpe`. By default that of the stored study, or `surrogate`.
        prune: Whether to stop a trial that is below the median after a third or two thirds of its training. By default
            as in the stored study; a new study prunes unless its sampler is `hcssa` or `ssa`.
        epochs: The epochs of a trial; by default enough for 4,000 images. The written recipe keeps its value.
        size: The input size of a trial; by default 2/3 of the recipe's. The written recipe keeps its value.
        seed: The seed of the sampler.
        storage: The URL of an Optuna database, which several machines can share.
        study: The name of the study in its database.
        device: A device name, as for `train`.
        imagenet: A local copy of MobileNetV3's ImageNet weights.

    Returns:
        The path of the recipe with the best settings, and every trial.

    Raises:
        InputError: The `train` extra is missing, an input is invalid, the database holds another study of that name,
            or a file in `out` would be lost.
    """
    require_extra("train", "`tune`")
    from irinspect.training.plan import TrainingPlan
    from irinspect.tuning.search import RecipeSearch, run_search, select_start_model
    from irinspect.tuning.space import parse_space
    from irinspect.tuning.study import SAMPLER_FACTORIES
    from irinspect.tuning.study_storage import StudyStorage
    from irinspect.tuning.trial_budget import TrialBudget

    if (sampler_name := sampler and sampler.lower()) not in (None, *SAMPLER_FACTORIES):
        raise InputError(f"sampler (--sampler) must be one of {', '.join(SAMPLER_FACTORIES)}, got {sampler!r}.")
    if trials < 1:
        raise InputError(f"trials (--trials) must be at least 1, got {trials}.")
    if seed < 0:
        raise InputError(f"seed (--seed) must be at least 0, got {seed}.")
    plan = select_start_model(TrainingPlan.create(data, recipe, model, {}, device, imagenet), recipe is not None)
    space, budget = parse_space(search, plan.recipe), TrialBudget.from_plan(plan, epochs, size)
    input_paths = list(plan.dataset.input_paths)
    if plan.start:
        input_paths.append(plan.start.path)
    if isinstance(recipe, str | PathLike) and Path(recipe).is_file():
        input_paths.append(Path(recipe))
    study_storage = StudyStorage.from_arguments(Path(out), storage, study)
    return run_search(
        RecipeSearch(plan, space, budget, sampler_name, seed, prune), study_storage, trials, Path(out), input_paths
    )
