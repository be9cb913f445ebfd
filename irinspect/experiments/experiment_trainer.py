"""Training of the models of an experiment that are missing or outdated. Needs the `train` extra."""

import logging
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from irinspect.datasets.dataset import load_dataset
from irinspect.detection.model_file import MODEL_NAME, ModelFile
from irinspect.experiments.experiment_file import Experiment
from irinspect.runtime.errors import FileError
from irinspect.runtime.settings import normalise_name
from irinspect.training.checkpoint import CHECKPOINT_NAME, read_identity
from irinspect.training.plan import resolve_recipe
from irinspect.training.provenance import compute_dataset_digest
from irinspect.training.recipe import Recipe, merge_settings
from irinspect.training.train import train

log = logging.getLogger("irinspect")
_MAX_DIRECTORY_STEM_LENGTH = 80


@dataclass(frozen=True)
class _Training:
    """One model of the experiment with one seed."""

    name: str
    directory: Path
    recipe: Recipe
    start: ModelFile | None


class ExperimentTrainer:
    """Validates every recipe and every existing model when it is created, so that no error follows hours of training.

    Args:
        experiment: The experiment.
        models_directory: Holds a subdirectory `NAME_seedN` for each training.
        epochs: The number of epochs, in place of that of the recipes.

    Raises:
        InputError: A recipe is invalid, or an existing training has the same start but another recipe or data set.
    """

    def __init__(self, experiment: Experiment, models_directory: Path, epochs: int | None) -> None:
        self._experiment, self._models_directory, self._epochs = experiment, models_directory, epochs
        self._keys = [(name, seed) for seed in dict.fromkeys(experiment.seeds) for name in experiment.recipes]
        self._earlier_recipe: dict[str, Any] = {}
        # If an existing model was trained under an earlier release's defaults, all are, so that they stay comparable.
        for training in [self._resolve_training(name, seed) for name, seed in self._keys]:
            stored_recipe = _read_stored_training(training.directory).get("recipe", {})
            if training.recipe.adopt_stored_defaults(stored_recipe) != training.recipe:
                self._earlier_recipe = stored_recipe
        trainings = [self._resolve_training(name, seed) for name, seed in self._keys]
        dataset = load_dataset(experiment.config_path, ("train", "val"))
        self._dataset_digest = compute_dataset_digest(dataset)
        self.input_paths = [*dataset.input_paths, *(training.start.path for training in trainings if training.start)]
        self.tasks = {training.recipe.task for training in trainings}
        names_by_directory: dict[Path, str] = {}
        for training in trainings:
            if (other_name := names_by_directory.setdefault(training.directory, training.name)) != training.name:
                cause = f"models: `{other_name}` and `{training.name}` would share {training.directory}; rename one."
                raise FileError(experiment.file, cause)
            if not _has_other_start(training):
                self._require_same_recipe_and_data(training)

    def train_models(self, device: str) -> dict[str, list[ModelFile]]:
        """Train what is missing or has another start model, on `device`, and return each name's model for each seed."""
        model_files: dict[str, list[ModelFile]] = {name: [] for name in self._experiment.recipes}
        for name, seed in self._keys:
            training = self._resolve_training(name, seed)  # again, as its start may be a model that was just retrained
            if _has_other_start(training):
                backup_path = _rename_to_backup(training.directory)
                log.info("The start model of %s has changed. The earlier training is kept as %s.", name, backup_path)
            if not (training.directory / MODEL_NAME).is_file():
                log.info("Training %s with seed %d", name, seed)
                config_path, start_path = self._experiment.config_path, training.start.path if training.start else None
                train(config_path, training.directory, recipe=training.recipe, model=start_path, device=device)
            model_files[name].append(ModelFile.open(training.directory))
        return model_files

    def _resolve_training(self, name: str, seed: int) -> _Training:
        values = merge_settings(self._experiment.recipe, self._experiment.recipes[name])
        start_choice = values.pop("start", None)
        start_path = self._experiment.locate_model(str(start_choice)) if start_choice else None
        source = f"{self._experiment.file}, {name}"
        recipe, start = resolve_recipe(values, start_path, {"epochs": self._epochs, "seed": seed}, source)
        stem = "".join(letter if letter.isalnum() or letter in "+_" else "-" for letter in normalise_name(name))
        directory = self._models_directory / f"{stem[:_MAX_DIRECTORY_STEM_LENGTH]}_seed{seed}"
        if start and start.path.resolve().is_relative_to(directory.resolve()):
            raise FileError(source, f"start: {start.path} is the output of this training; choose another --out.")
        return _Training(name, directory, recipe.adopt_stored_defaults(self._earlier_recipe), start)

    def _require_same_recipe_and_data(self, training: _Training) -> None:
        if not (stored := _read_stored_training(training.directory)):
            return
        recipe = stored["recipe"] and Recipe.from_values(stored["recipe"], training.directory)
        if recipe != training.recipe or stored["data set"] != self._dataset_digest:
            raise FileError(
                training.directory,
                f"was trained with another recipe or data set than `{training.name}` has now; "
                "choose another --out or --trained.",
            )


def _read_stored_training(directory: Path) -> dict[str, Any]:
    """Return the `recipe` and `data set` digest of the model or checkpoint in `directory`; empty if it has neither."""
    if not (directory / MODEL_NAME).is_file():
        return read_identity(directory / CHECKPOINT_NAME)
    provenance = ModelFile.open(directory).read_provenance()
    return {"recipe": provenance.get("recipe", {}), "data set": provenance.get("data", {}).get("sha256")}


def _has_other_start(training: _Training) -> bool:
    """Return whether the directory holds a finished or interrupted training that began from other weights."""
    start = training.start
    start_digest = start.origin_digest if start else None
    if not (training.directory / MODEL_NAME).is_file():
        return read_identity(training.directory / CHECKPOINT_NAME).get("start", start_digest) != start_digest
    provenance = ModelFile.open(training.directory).read_provenance()
    if "start_sha256" in provenance:
        return provenance["start_sha256"] != start_digest
    # irinspect 0.1.0 recorded only the start model's provenance: its data, recipe, seed and validation scores.
    return provenance.get("started_from") != (start.read_provenance() if start else None)


def _rename_to_backup(directory: Path) -> Path:
    backup_paths = (directory.with_name(f"{directory.name}.previous-{number}") for number in count(1))
    return directory.rename(next(path for path in backup_paths if not path.exists(follow_symlinks=False)))
