"""The reduced budget of a trial: fewer epochs at a smaller input size than a full training."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

from irinspect.detection.spec import STRIDE
from irinspect.runtime.errors import InputError
from irinspect.training.plan import TrainingPlan
from irinspect.training.recipe import Recipe

_IMAGES_PER_TRIAL = 4000
_DEFAULT_SIZE_FRACTION = 2 / 3
_MIN_DEFAULT_SIZE = 192
_INTERMEDIATE_PERCENTS = (33, 66)


@dataclass(frozen=True)
class TrialBudget:
    """Fractions of a recipe's epochs and input size, so that those two can be searched like any other setting."""

    epoch_fraction: float
    size_fraction: float

    @classmethod
    def from_plan(cls, plan: TrainingPlan, epochs: int | None = None, size: int | None = None) -> Self:
        """Compute the budget for the recipe of `plan`.

        Args:
            plan: The full training.
            epochs: The epochs of a trial; by default enough for 4,000 images.
            size: The input size of a trial; by default 2/3 of the recipe's, and at least 192.
        """
        if epochs is not None and epochs < 1:
            raise InputError(f"epochs (--epochs) must be at least 1, got {epochs}.")
        if size is not None and (size < 2 * STRIDE or size % STRIDE):
            raise InputError(f"size (--size) must be a multiple of {STRIDE} and at least {2 * STRIDE}, got {size}.")
        full_epochs, full_size = plan.recipe.epochs, plan.recipe.preprocessing.size
        images_per_epoch = sum(sample.repeats for sample in plan.dataset.samples["train"])
        epochs = epochs or min(math.ceil(_IMAGES_PER_TRIAL / images_per_epoch), full_epochs)
        size = size or min(max(round(full_size * _DEFAULT_SIZE_FRACTION), _MIN_DEFAULT_SIZE), full_size)
        return cls(epochs / full_epochs, size / full_size)

    def reduce_recipe(self, recipe: Recipe) -> Recipe:
        """Return `recipe` with its epochs and input size scaled to this budget."""
        size = max(round(recipe.preprocessing.size * self.size_fraction / STRIDE), 2) * STRIDE
        frozen_stage = recipe.frozen_stage and {"epochs": self._scale_epochs(recipe.frozen_stage.epochs)}
        return recipe.apply_changes(
            {"epochs": self._scale_epochs(recipe.epochs), "frozen_stage": frozen_stage, "preprocessing": {"size": size}}
        )

    def score_recipe(
        self, plan: TrainingPlan, recipe: Recipe, report_score: Callable[[float, int], None] | None = None
    ) -> dict[str, float]:
        """Train `plan` with `recipe` on this budget, writing nothing, and return `val_map50` and `val_map50_95`.

        Args:
            plan: The full training.
            recipe: The recipe of the trial, with its full epochs and size.
            report_score: Called after 33% and 66% of the batches, with the validation mAP50 and that percentage. It
                can raise to stop the training.
        """
        trial_plan = replace(plan, recipe=self.reduce_recipe(recipe))
        total_epoch_count = sum(stage.epochs for stage in trial_plan.recipe.list_stages())
        pending_percents = list(_INTERMEDIATE_PERCENTS)

        def score_if_due(epoch_count: float, network: Any) -> None:
            if report_score and pending_percents and pending_percents[0] <= 100 * epoch_count / total_epoch_count < 100:
                report_score(trial_plan.score_network(network)["val_map50"], pending_percents.pop(0))

        return trial_plan.score_network(trial_plan.fit_network(score_if_due))

    def _scale_epochs(self, epochs: int) -> int:
        return max(round(epochs * self.epoch_fraction), 1)
