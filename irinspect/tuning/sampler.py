"""HCSSA and surrogate-filtered HCSSA as Optuna samplers."""

import math
import secrets
import statistics
from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from optuna import Study
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import BaseSampler
from optuna.search_space import intersection_search_space
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from optimizers import SquirrelSearch, propose_filtered_point

type SearchSpace = dict[str, BaseDistribution]


class _UnitCubeSampler(BaseSampler):
    """Maps a search space to the unit cube, in which a subclass proposes points for a minimisation."""

    def __init__(self, seed: int | None = None, space: SearchSpace | None = None) -> None:
        self._seed, self._space = secrets.randbits(32) if seed is None else seed, space

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> SearchSpace:
        if len(study.directions) > 1:
            raise ValueError(f"{type(self).__name__} supports one objective, and the study has {len(study.directions)}")
        space = self._space or intersection_search_space(study.get_trials(deepcopy=False))
        return {name: space[name] for name in sorted(space) if not space[name].single()}

    def sample_relative(self, study: Study, trial: FrozenTrial, search_space: SearchSpace) -> dict[str, Any]:
        if not search_space:
            return {}
        trials = merge_retries(study.get_trials(deepcopy=False))
        previous_trials = [previous for previous in trials if get_original_number(previous) < trial.number]
        sign = -1 if study.direction == StudyDirection.MAXIMIZE else 1
        point = self._propose_point(previous_trials, search_space, sign)
        return {
            name: _decode_coordinate(coordinate, distribution)
            for (name, distribution), coordinate in zip(search_space.items(), point, strict=True)
        }

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        rng = np.random.default_rng([self._seed, trial.number, *param_name.encode()])
        return _decode_coordinate(rng.random(), param_distribution)

    @abstractmethod
    def _propose_point(self, trials: list[FrozenTrial], space: SearchSpace, sign: int) -> NDArray[np.float64]:
        """Return the point that follows `trials`, whose values times `sign` are minimised."""


class HcssaSampler(_UnitCubeSampler):
    """An Optuna sampler that proposes parameters by HCSSA, the squirrel search with a Henon start and cosine decay.

    It is stateless: each proposal replays the study's trials, so a study can be resumed and shared through its storage.

    Args:
        max_evals: The planned number of trials, which sets the population size and the schedule of the search.
        seed: The random seed; by default a random one.
        space: The distribution of each parameter. By default the parameters are those that all completed trials
            have, and the first trial is random.
        **options: Keyword arguments of `optimizers.SquirrelSearch`.

    Example:
        >>> study = optuna.create_study(sampler=HcssaSampler(max_evals=100, seed=0))
        >>> study.optimize(lambda trial: (trial.suggest_float("x", -5, 5) - 2) ** 2, n_trials=100)
        >>> round(study.best_params["x"])
        2
    """

    def __init__(
        self, max_evals: int, seed: int | None = None, space: SearchSpace | None = None, **options: Any
    ) -> None:
        super().__init__(seed, space)
        self._max_evals, self._options = max_evals, options
        SquirrelSearch(1, max_evals, self._seed, **options)  # validates the arguments before any trial

    def _propose_point(self, trials: list[FrozenTrial], space: SearchSpace, sign: int) -> NDArray[np.float64]:
        search = SquirrelSearch(len(space), self._max_evals, self._seed, **self._options)
        for trial in trials:
            search.ask()
            if trial.state.is_finished() and (point := _encode_trial(trial, space)):
                search.tell(point, sign * trial.values[0] if trial.state == TrialState.COMPLETE else None)
        return search.ask()


class SurrogateSampler(_UnitCubeSampler):
    """An Optuna sampler that draws many HCSSA moves, and proposes the best one according to a Gaussian process.

    It is stateless, as `HcssaSampler` is. A failed trial counts as the worst. A pruned trial counts with an estimate of
    its final value. A running trial counts with the median value, so that workers propose different points.

    Args:
        seed: The random seed; by default a random one.
        space: As for `HcssaSampler`.

    Example:
        >>> study = optuna.create_study(sampler=SurrogateSampler(seed=0))
        >>> study.optimize(lambda trial: (trial.suggest_float("x", -5, 5) - 2) ** 2, n_trials=20)
        >>> round(study.best_params["x"])
        2
    """

    def _propose_point(self, trials: list[FrozenTrial], space: SearchSpace, sign: int) -> NDArray[np.float64]:
        completed_trials = [trial for trial in trials if trial.state == TrialState.COMPLETE]
        points, values = [], []
        for trial in trials:
            if point := _encode_trial(trial, space):
                points.append(point)
                values.append(sign * _estimate_value(trial, completed_trials))
        round_points = partial(_round_points, list(space.values()))
        return propose_filtered_point(
            np.reshape(points, (-1, len(space))), values, len(trials), self._seed, round_points
        )


def get_original_number(trial: FrozenTrial) -> int:
    """Return the number of the first attempt at `trial`. Optuna retries an interrupted trial under a new number."""
    return trial.system_attrs.get("failed_trial", trial.number)


def merge_retries(trials: Sequence[FrozenTrial]) -> list[FrozenTrial]:
    """Return `trials` with each interrupted trial replaced by its latest retry."""
    return list({get_original_number(trial): trial for trial in trials}.values())


def _estimate_value(trial: FrozenTrial, completed_trials: Sequence[FrozenTrial]) -> float:
    """Return the value of `trial`, or an estimate from `completed_trials`, or NaN for a failure."""
    if trial.state == TrialState.COMPLETE:
        return trial.values[0]
    if not trial.state.is_finished() and completed_trials:
        return statistics.median(other.values[0] for other in completed_trials)
    if trial.state == TrialState.PRUNED and (step := trial.last_step) is not None:
        references = [other for other in completed_trials if step in other.intermediate_values]
        gains = [other.values[0] - other.intermediate_values[step] for other in references]
        return trial.intermediate_values[step] + statistics.median(gains or [math.nan])
    return math.nan


def _encode_trial(trial: FrozenTrial, space: SearchSpace) -> list[float] | None:
    """Return the point of `trial`, or None if it lacks a parameter of `space`."""
    if not trial.params.keys() >= space.keys():
        return None
    return [_encode_value(trial.params[name], distribution) for name, distribution in space.items()]


def _round_points(distributions: Sequence[Any], points: NDArray) -> NDArray:
    """Return `points` with each coordinate of a discrete distribution at the centre of its value's interval."""
    rounded_points = points.copy()
    for coordinates, distribution in zip(rounded_points.T, distributions, strict=True):
        if isinstance(distribution, CategoricalDistribution) or distribution.step:
            coordinates[:] = [_encode_value(_decode_coordinate(x, distribution), distribution) for x in coordinates]
    return rounded_points


def _compute_bounds(distribution: FloatDistribution | IntDistribution) -> tuple[float, float]:
    """Return the range that maps to [0, 1], widened by half a step so that all steps are equally likely."""
    half_step = (distribution.step or 0) / 2
    low, high = distribution.low - half_step, distribution.high + half_step
    return (math.log(low), math.log(high)) if distribution.log else (low, high)


def _encode_value(value: Any, distribution: Any) -> float:
    """Map a parameter value to a coordinate in [0, 1]."""
    if isinstance(distribution, CategoricalDistribution):
        return (distribution.to_internal_repr(value) + 0.5) / len(distribution.choices)
    low, high = _compute_bounds(distribution)
    return min(max(((math.log(value) if distribution.log else value) - low) / (high - low), 0), 1)


def _decode_coordinate(coordinate: float, distribution: Any) -> Any:
    """Map a coordinate in [0, 1] to a parameter value."""
    if isinstance(distribution, CategoricalDistribution):
        choice_count = len(distribution.choices)
        return distribution.choices[min(int(coordinate * choice_count), choice_count - 1)]
    low, high = _compute_bounds(distribution)
    value = float(low + coordinate * (high - low))
    value = math.exp(value) if distribution.log else value
    if distribution.step:
        value = distribution.low + round((value - distribution.low) / distribution.step) * distribution.step
    return min(max(value, distribution.low), distribution.high)
