"""`irinspect distil`: train a fast backbone to reproduce a trained model's features, on unlabelled images."""

import logging
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from irinspect.datasets.dataset import load_dataset
from irinspect.detection.backend import resolve_torch_device
from irinspect.detection.model_file import MODEL_NAME, ModelFile
from irinspect.frames.discover import list_images
from irinspect.runtime.extras import require_extra
from irinspect.training.checkpoint import CHECKPOINT_NAME, read_identity
from irinspect.training.model_directory import list_input_paths, open_model_directory, require_no_model
from irinspect.training.provenance import describe_dataset

if TYPE_CHECKING:
    from irinspect.training.recipe import Recipe

log = logging.getLogger("irinspect")


def distil(
    data: str | PathLike[str],
    teacher: str | PathLike[str],
    out: str | PathLike[str],
    *,
    extra: Sequence[str | PathLike[str]] = (),
    recipe: str | PathLike[str] | Recipe = "distil",
    epochs: int | None = None,
    device: str = "auto",
) -> Path:
    """Make a model with the recipe's backbone and the teacher's neck and head, ready to be fine-tuned.

    Args:
        data: The data config. The backbone learns from crops of its `train` images, labelled or not.
        teacher: The name of a packaged model, or a path.
        out: The output directory. After an interruption, the same call resumes.
        extra: Directories of other images, which supply a fifth of the crops.
        recipe: The name of a packaged recipe, a YAML file, or the recipe itself.
        epochs: Overrides the recipe's number of epochs.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.

    Returns:
        The path of the new model file.

    Raises:
        InputError: The `train` extra is missing, an input is invalid, or `out` cannot be used.
    """
    require_extra("train", "`distil`")
    from irinspect.training.feature_distillation import RandomCrops, build_student
    from irinspect.training.recipe import INHERITED_KEYS, Recipe
    from irinspect.training.saving import save_model
    from irinspect.training.trainer import TrainingJob, run_job

    require_no_model(output_path := Path(out))
    teacher_file, device = ModelFile.open(teacher), resolve_torch_device(device)
    teacher_file.require_weights()
    recipe = Recipe.load(recipe, teacher_file.spec.model_dump(include=INHERITED_KEYS), {"epochs": epochs})
    recipe = recipe.adopt_stored_defaults(read_identity(output_path / CHECKPOINT_NAME).get("recipe", {}))
    dataset = load_dataset(data, ("train",))
    image_paths = [sample.path for sample in dataset.require_samples("train")] + dataset.unlabelled["train"]
    extra_paths = [path for directory in extra for path in list_images(Path(directory))]
    student, compute_losses = build_student(teacher_file, recipe, device)
    crops = RandomCrops(image_paths, extra_paths, recipe)
    recipe_values = recipe.model_dump(mode="json")
    identity = {"recipe": recipe_values, "data set": crops.compute_digest(), "teacher": teacher_file.origin_digest}
    input_paths = [*list_input_paths(dataset), *extra_paths, teacher_file.path]
    with open_model_directory(output_path, input_paths, identity) as directory:
        log.info("Distilling on %d training images and %d others, on %s", len(image_paths), len(extra_paths), device)
        history = run_job(TrainingJob(student, crops, compute_losses, None, recipe, identity, directory, device))
        provenance = {
            "data": describe_dataset(dataset) | {"images": len(image_paths), "extra_images": len(extra_paths)},
            "recipe": recipe_values,
            "seed": recipe.seed,
            "batch": history[-1].get("batch", recipe.batch),
            "distilled_from": teacher_file.read_provenance(),
        }
        changes = {
            "architecture": recipe.architecture.model_dump(),
            "preprocessing": recipe.preprocessing,
            "precisions": ("float32",),
            "provenance": provenance,
        }
        with directory.write_file(MODEL_NAME) as path:
            save_model(path, student, teacher_file.spec.model_copy(update=changes))
        directory.delete_files([CHECKPOINT_NAME])
    return output_path / MODEL_NAME
