"""The samplers of `tune` at its budgets, on functions that no design choice was made on. It takes 4 CPU-minutes.

Usage: python -m benchmarks.samplers [--development]. The flag prints the results on the development functions instead.
"""

import sys
import warnings
from itertools import product
from typing import NamedTuple

import numpy as np
import optuna
from numpy.typing import NDArray
from optuna.distributions import FloatDistribution
from scipy import stats

from benchmarks.functions import DEVELOPMENT_FUNCTIONS, HELD_OUT_FUNCTIONS, Function, shift_function
from benchmarks.harness import publish_table
from irinspect.tuning.sampler import SearchSpace
from irinspect.tuning.study import SAMPLER_FACTORIES

_SAMPLER_FACTORIES = SAMPLER_FACTORIES | {"optuna-gp": lambda _, seed, __: optuna.samplers.GPSampler(seed=seed)}
_REFERENCE_SAMPLER = "surrogate"
# By sampler and trial count. Optuna's Gaussian process takes 20 times as long as the others.
_SEED_COUNTS = {(name, 30): 10 for name in SAMPLER_FACTORIES} | {("optuna-gp", 30): 2}
_SEED_COUNTS |= {(name, 100): 2 for name in SAMPLER_FACTORIES if name != "ssa"}
_CONDITIONS = list(product((2, 6), (0, 0.2)))
"""A dimension count, and the deviation of the noise as a fraction of the function's own over the search space."""
_MIN_ERROR = 1e-9


class Problem(NamedTuple):
    """One search. Every sampler gets the same optimum and the same noise."""

    function: Function
    dimension_count: int
    noise_fraction: float
    seed: int


def measure_error(problem: Problem, sampler_name: str, trial_count: int) -> float:
    """Run a study, and return the noise-free value of the trial that it selects."""
    function, dimension_count, noise_fraction, seed = problem
    objective, rng = shift_function(function, dimension_count, seed), np.random.default_rng([seed, 1])
    deviation = noise_fraction * np.std([objective(point) for point in rng.random((100, dimension_count))])
    space: SearchSpace = {str(index): FloatDistribution(0, 1) for index in range(dimension_count)}
    errors = []

    def score_trial(trial: optuna.Trial) -> float:
        errors.append(objective(np.array([trial.suggest_float(name, 0, 1) for name in space])))
        return errors[-1] + rng.normal(0, deviation)

    study = optuna.create_study(sampler=_SAMPLER_FACTORIES[sampler_name](trial_count, seed, space))
    study.optimize(score_trial, trial_count)
    return max(errors[study.best_trial.number], _MIN_ERROR)


def measure_errors(functions: list[Function], sampler_name: str, trial_count: int) -> NDArray:
    """Return the errors, shaped (repetition, condition, function). No two problems share a seed."""
    shape = _SEED_COUNTS[sampler_name, trial_count], len(_CONDITIONS), len(functions)
    problems = (
        Problem(functions[function_index], *_CONDITIONS[condition_index], seed)
        for seed, (_, condition_index, function_index) in enumerate(np.ndindex(shape))
    )
    return np.reshape([measure_error(problem, sampler_name, trial_count) for problem in problems], shape)


def summarise_ratios(ratios: NDArray) -> list[object]:
    """Return the count of paired error `ratios`, their geometric mean with its 95% interval, and how many exceed 1."""
    logarithms = np.log(ratios).ravel()
    low, high = stats.ttest_1samp(logarithms, 0).confidence_interval()
    return [
        ratios.size,
        *np.exp([logarithms.mean(), low, high]).round(2),
        int((ratios > 1).sum()),
        int((ratios < 1).sum()),
    ]


def main(is_development: bool) -> None:
    functions = list(DEVELOPMENT_FUNCTIONS if is_development else HELD_OUT_FUNCTIONS)
    errors_by_study = {key: measure_errors(functions, *key) for key in _SEED_COUNTS}
    rows = []
    for (name, trial_count), errors in errors_by_study.items():
        if name != _REFERENCE_SAMPLER:
            ratios = errors / errors_by_study[_REFERENCE_SAMPLER, trial_count][: len(errors)]
            rows.append([trial_count, name, "all", "all", *summarise_ratios(ratios)])
            for index, condition in enumerate(_CONDITIONS):
                rows.append([trial_count, name, *condition, *summarise_ratios(ratios[:, index])])
    columns = ("trials", "sampler", "dimensions", "noise", "problems", "error_ratio_to_surrogate", "low", "high")
    if is_development:
        print(*(",".join(map(str, row)) for row in rows), sep="\n")
    else:
        publish_table("optimizers/samplers", (*columns, "surrogate_wins", "surrogate_loses"), rows, timed=False)


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
    main("--development" in sys.argv)
