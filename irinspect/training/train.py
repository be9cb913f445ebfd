"""`irinspect train`."""

import logging
import shutil
import tempfile
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from irinspect.detection.model_file import MODEL_NAME, ModelFile
from irinspect.runtime.extras import require_extra
from irinspect.training.checkpoint import CHECKPOINT_NAME, read_identity
from irinspect.training.model_directory import list_input_paths, open_model_directory, require_no_model
from irinspect.training.quantise import check_quantisable, write_quantised_model

if TYPE_CHECKING:
    from irinspect.training.recipe import RecipeChoice

log = logging.getLogger("irinspect")


def train(
    data: str | PathLike[str],
    out: str | PathLike[str],
    *,
    recipe: RecipeChoice = None,
    model: str | PathLike[str] | None = None,
    epochs: int | None = None,
    batch: int | None = None,
    size: int | None = None,
    seed: int | None = None,
    device: str = "auto",
    imagenet: str | PathLike[str] | None = None,
) -> Path:
    """Train or fine-tune a detector. After an interruption, the same call resumes from the last finished epoch.

    Args:
        data: The data config. `train` is learnt, `val` selects the epoch and the thresholds, and `test` is not read.
        out: The output directory, for `model.irmodel`, `history.csv` and `curves.png`.
        recipe: The name of a packaged recipe, a YAML file, or the settings themselves.
        model: The model to fine-tune: the name of a packaged model, or a path.
        epochs: Overrides the recipe's number of epochs.
        batch: Overrides the recipe's batch size.
        size: Overrides the long side of the recipe's input, in pixels.
        seed: Overrides the recipe's seed.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        imagenet: A local copy of MobileNetV3's ImageNet weights, which are otherwise downloaded when needed.

    Returns:
        The path of the new model file.

    Raises:
        InputError: The `train` extra is missing, an input is invalid, `out` cannot be used, or the loss diverged.
    """
    require_extra("train", "`train`")
    from irinspect.training.plan import TrainingPlan
    from irinspect.training.saving import save_model

    require_no_model(output_path := Path(out))
    overrides = {"epochs": epochs, "batch": batch, "seed": seed, "preprocessing": {"size": size}}
    plan = TrainingPlan.create(data, recipe, model, overrides, device, imagenet)
    stored_recipe = read_identity(output_path / CHECKPOINT_NAME).get("recipe", {})
    plan = replace(plan, recipe=plan.recipe.adopt_stored_defaults(stored_recipe))
    input_paths = list_input_paths(plan.dataset) + ([plan.start.path] if plan.start else [])
    with (
        open_model_directory(output_path, input_paths, plan.identity) as directory,
        tempfile.TemporaryDirectory() as temporary_directory,
    ):
        if not plan.validation_samples:
            log.warning("There are no validation boxes, so the last epoch is kept and thresholds are not tuned.")
        image_counts = len(plan.training_samples), len(plan.validation_samples)
        log.info("Training on %d images and validating on %d, on %s", *image_counts, plan.device)
        network, history = plan.run_training(directory)
        save_model(Path(temporary_directory, MODEL_NAME), network, plan.build_final_spec(network, history))
        float_model = ModelFile.open(Path(temporary_directory))
        with directory.write_file(MODEL_NAME) as path:
            if plan.recipe.quantise and not check_quantisable(float_model, plan.dataset):
                write_quantised_model(float_model, plan.dataset, path)
            else:
                shutil.copyfile(float_model.path, path)
        directory.delete_files([CHECKPOINT_NAME])
    return output_path / MODEL_NAME
