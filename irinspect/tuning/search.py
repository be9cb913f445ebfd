"""One worker's search over a recipe. Needs the `train` extra."""

import logging
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import optuna
import yaml
from optuna.trial import FrozenTrial, Trial, TrialState

from irinspect.datasets.rewrite import format_relative_path
from irinspect.detection.model_file import list_packaged_models
from irinspect.runtime.errors import FileError, InputError
from irinspect.training.plan import TrainingPlan, resolve_recipe
from irinspect.training.provenance import find_trained_samples
from irinspect.training.trainer import DivergenceError
from irinspect.tuning.results import TrialResult, TuningResult
from irinspect.tuning.sampler import SearchSpace, get_original_number
from irinspect.tuning.space import apply_settings, contains_value, flatten_settings, suggest_value
from irinspect.tuning.study import DEFAULT_SAMPLER_NAME, PAPER_SAMPLER_NAMES, SAMPLER_FACTORIES, TrialError, run_study
from irinspect.tuning.study_directory import RECIPE_NAME, open_study_directory, require_same_study, write_results
from irinspect.tuning.study_storage import StudyStorage
from irinspect.tuning.trial_budget import TrialBudget

log = logging.getLogger("irinspect")
_PRUNER_KEY = "pruning rule"


@dataclass(frozen=True)
class RecipeSearch:
    """Everything that the trials of a study depend on. `resolve_defaults` sets the fields that are None."""

    plan: TrainingPlan
    space: SearchSpace
    budget: TrialBudget
    sampler_name: str | None
    seed: int
    prune: bool | None

    def resolve_defaults(self, stored_identity: dict[str, Any] | None) -> Self:
        """Return this search with the stored study's values as its defaults, which earlier releases may have set."""
        if stored_identity:
            recipe = self.plan.recipe.adopt_stored_defaults(stored_identity.get("recipe", {}))
            plan, default_name = replace(self.plan, recipe=recipe), stored_identity.get("sampler")
            default_prune = _PRUNER_KEY in stored_identity
        else:
            plan, default_name = self.plan, DEFAULT_SAMPLER_NAME
            default_prune = self.sampler_name not in PAPER_SAMPLER_NAMES
        prune = default_prune if self.prune is None else self.prune
        return replace(self, plan=plan, sampler_name=self.sampler_name or default_name, prune=prune)

    @property
    def identity(self) -> dict[str, Any]:
        """The stored form of the fields. Existing recipes hold a digest of it, so the keys keep their order."""
        trial_recipe = self.budget.reduce_recipe(self.plan.recipe)
        return self.plan.identity | {
            "search": {key: optuna.distributions.distribution_to_json(value) for key, value in self.space.items()},
            "trial length": [trial_recipe.epochs, trial_recipe.preprocessing.size],
            "sampler": self.sampler_name,
            "seed": self.seed,
            **({_PRUNER_KEY: "median"} if self.prune else {}),
        }

    @property
    def first_trial_parameters(self) -> dict[str, Any]:
        """The recipe's values of the searched settings, without those outside their range, which Optuna rejects."""
        settings = flatten_settings(self.plan.recipe)
        return {key: settings[key] for key, value in self.space.items() if contains_value(value, settings[key])}

    def score_trial(self, trial: Trial) -> float:
        """Train with the settings of `trial`, record them in it, and return the validation mAP50."""
        is_first = get_original_number(trial.study.get_trials(deepcopy=False)[trial.number]) == 0
        recipe_settings = flatten_settings(self.plan.recipe)
        sampled_keys = self.first_trial_parameters if is_first else self.space
        settings = {key: recipe_settings[key] for key in self.space}
        settings |= {key: suggest_value(trial, key, self.space[key]) for key in sampled_keys}
        trial.set_user_attr("settings", settings)
        description = ", ".join(
            f"{key} {value:.3g}" if isinstance(value, float) else f"{key} {value}" for key, value in settings.items()
        )

        def report_score(map50: float, percent: int) -> None:
            trial.report(map50, percent)
            if not is_first and trial.should_prune():
                message = f"mAP50 was {map50:.3f} after {percent}% of the training, below the completed trials' median."
                trial.set_user_attr("message", message)
                log.info("Trial %d pruned (%s): %s", trial.number, description, message)
                raise optuna.TrialPruned

        try:
            recipe = apply_settings(self.plan.recipe, settings)
            scores = self.budget.score_recipe(self.plan, recipe, report_score if self.prune else None)
        except InputError as error:
            if is_first and not isinstance(error, DivergenceError):
                raise
            trial.set_user_attr("message", str(error))
            log.warning("Trial %d failed (%s): %s", trial.number, description, error)
            raise TrialError from error
        trial.set_user_attr("val_map50_95", scores["val_map50_95"])
        log.info("Trial %d: mAP50 %.3f (%s)", trial.number, scores["val_map50"], description)
        return scores["val_map50"]

    def format_recipe(self, settings: dict[str, Any], output_path: Path) -> str:
        """Return the YAML of the recipe with `settings`, with its `start` relative to the directory `output_path`."""
        values = apply_settings(self.plan.recipe, settings).model_dump(mode="json", exclude_none=True)
        if start := self.plan.start:
            packaged_name = next((name for name, path in list_packaged_models().items() if path == start.path), None)
            values = {
                "start": packaged_name or format_relative_path(start.path.resolve(), output_path.resolve())
            } | values
        return yaml.safe_dump(values, sort_keys=False, allow_unicode=True, default_flow_style=None, width=120)


def run_search(
    search: RecipeSearch, storage: StudyStorage, trial_count: int, output_path: Path, input_paths: Sequence[Path]
) -> TuningResult:
    """Create, resume or join a study, and write its results.

    Args:
        search: The search.
        storage: The location of the study.
        trial_count: The number of trials of the whole study.
        output_path: The output directory.
        input_paths: The files that the search reads.

    Raises:
        InputError: The storage holds another study, a file would be lost, or every trial failed.
    """
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        with open_study_directory(output_path, input_paths) as directory:
            stored_identity = storage.read_identity()
            search = search.resolve_defaults(stored_identity)
            identity = search.identity
            if stored_identity:
                storage.require_same_identity(stored_identity, identity)
            require_same_study(directory, identity)
            sampler = SAMPLER_FACTORIES[identity["sampler"]](trial_count, search.seed, search.space)
            study = storage.open_study(sampler, identity, search.first_trial_parameters)
        start_name = search.plan.start.path if search.plan.start else "untrained weights"
        log.info("%d trials of %d epochs at size %d, from %s", trial_count, *identity["trial length"], start_name)
        finished_trials = run_study(study, storage, search.score_trial, trial_count)
    trials = [_convert_trial(index, trial) for index, trial in enumerate(finished_trials)]
    if all(trial.message for trial in trials):
        raise InputError(f"every trial failed. The first: {trials[0].message}")
    best = max(trials, key=lambda trial: -1 if trial.val_map50 is None else trial.val_map50)
    if not best.val_map50:
        log.warning("Every trial has mAP50 0, so none is better than another; give --model or more --epochs.")
    recipe_yaml = search.format_recipe(best.settings, output_path)
    write_results(output_path, identity, recipe_yaml, trials, best.trial, search.space)
    return TuningResult(output_path / RECIPE_NAME, best, trials)


def select_start_model(plan: TrainingPlan, has_recipe: bool) -> TrainingPlan:
    """Return `plan`, with the task's packaged model as its start if the user chose neither a model nor a recipe.

    Short trials from untrained weights rank settings poorly.

    Args:
        plan: The training as the user described it.
        has_recipe: Whether the user gave a recipe.

    Raises:
        FileError: There are no validation boxes, or the user's start model was trained on validation images.
    """
    dataset = plan.dataset
    if not plan.validation_samples:
        raise FileError(dataset.config.file, "has no boxes in `val` to tune on; `irinspect dataset split` makes one.")
    selected_plan = plan
    if not (has_recipe or plan.start or dataset.config.recipe):
        recipe, start = resolve_recipe(
            None, "personnel" if "person" in map(str.lower, dataset.names) else "equipment", {}
        )
        selected_plan = replace(plan, recipe=recipe, start=start)
    if not selected_plan.start:
        return selected_plan
    if not (leaked_samples := find_trained_samples(selected_plan.start, dataset, plan.validation_samples)):
        return selected_plan
    cause = f"was trained on {len(leaked_samples)} validation images or their visits, such as {leaked_samples[0].name}"
    if plan.start:
        raise FileError(
            plan.start.path, f"{cause}, so the trial that changes it least would win; choose another --model."
        )
    log.warning("The packaged model %s, so trials start from untrained weights.", cause)
    return plan


def _convert_trial(index: int, trial: FrozenTrial) -> TrialResult:
    attributes, seconds = trial.user_attrs, round(trial.duration.total_seconds(), 1) if trial.duration else 0
    settings = attributes.get("settings", {})
    if trial.state == TrialState.COMPLETE:
        return TrialResult(index, settings, trial.value, attributes.get("val_map50_95"), seconds, "", "ok")
    message, is_pruned = attributes.get("message", "it was interrupted"), trial.state == TrialState.PRUNED
    return TrialResult(index, settings, None, None, seconds, message, "pruned" if is_pruned else "failed")
