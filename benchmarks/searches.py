"""HCSSA against its ablations and three common optimisers, on shifted functions at equal budgets."""

import multiprocessing
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import product

import numpy as np
import optuna
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.optimize import differential_evolution
from scipy.stats import mannwhitneyu

from benchmarks.functions import DEVELOPMENT_FUNCTIONS, HELD_OUT_FUNCTIONS, Function, shift_function
from benchmarks.harness import REPORTS_DIRECTORY, publish_table
from irinspect.runtime.executors import get_cpu_count
from irinspect.storage.atomic_writes import write_table
from optimizers import hcssa
from optimizers.squirrels import compute_default_population

DIMENSION_COUNTS = (2, 6, 30)
BUDGETS = (30, 100, 1000, 10_000)
SEED_COUNT = 30
_TPE_SEED_COUNTS = {30: SEED_COUNT, 100: 10, 1000: 4}  # by budget: TPE's overhead is quadratic in it
_COMPARED_FUNCTIONS = [*DEVELOPMENT_FUNCTIONS, *list(HELD_OUT_FUNCTIONS)[:2]]
_SIGNIFICANCE_LEVEL = 0.05
_MIN_ERROR = 1e-12  # smaller errors differ only by rounding
type Case = tuple[Function, int, int, str]
"""A function, its number of dimensions, the budget of evaluations and the name of a method."""


class _BudgetExhaustedError(Exception):
    pass


def _run_squirrel_search(
    objective: Function, dimension_count: int, budget: int, seed: int, henon: bool, cosine: bool
) -> None:
    hcssa(objective, [(0, 1)] * dimension_count, max_evals=budget, seed=seed, henon=henon, cosine=cosine)


def _run_random_search(objective: Function, dimension_count: int, budget: int, seed: int) -> None:
    for point in np.random.default_rng(seed).random((budget, dimension_count)):
        objective(point)


def _run_tpe(objective: Function, dimension_count: int, budget: int, seed: int) -> None:
    def score_trial(trial: optuna.Trial) -> float:
        return objective(np.array([trial.suggest_float(str(index), 0, 1) for index in range(dimension_count)]))

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed)).optimize(score_trial, budget)


def _run_differential_evolution(objective: Function, dimension_count: int, budget: int, seed: int) -> None:
    # The default population, 15 per dimension, would spend a small budget on the first generation.
    population = max(min(15 * dimension_count, budget // 50), compute_default_population(budget))
    initial_points, call_indices = (
        np.random.default_rng(seed).random((population, dimension_count)),
        iter(range(budget)),
    )

    def evaluate_within_budget(point: NDArray) -> float:
        if next(call_indices, None) is None:
            raise _BudgetExhaustedError
        return objective(point)

    with suppress(_BudgetExhaustedError):
        bounds = [(0, 1)] * dimension_count
        differential_evolution(evaluate_within_budget, bounds, maxiter=budget, tol=0, init=initial_points, seed=seed)


METHODS: dict[str, Callable[[Function, int, int, int], None]] = {
    "HCSSA": partial(_run_squirrel_search, henon=True, cosine=True),
    "SSA": partial(_run_squirrel_search, henon=False, cosine=False),
    "SSA + Henon": partial(_run_squirrel_search, henon=True, cosine=False),
    "SSA + cosine": partial(_run_squirrel_search, henon=False, cosine=True),
    "random": _run_random_search,
    "TPE": _run_tpe,
    "differential evolution": _run_differential_evolution,
}


def compute_error_curves(case: Case) -> NDArray:
    """Return the running minimum of the objective, shaped (seed, evaluation)."""
    function, dimension_count, budget, method = case
    curves = np.full((_TPE_SEED_COUNTS.get(budget, 0) if method == "TPE" else SEED_COUNT, budget), np.inf)
    for seed, curve in enumerate(curves):
        values: list[float] = []
        objective = partial(_evaluate_and_record, shift_function(function, dimension_count, seed), values)
        METHODS[method](objective, dimension_count, budget, seed)
        curve[: len(values)] = values
    return np.minimum.accumulate(curves, axis=1)


def _evaluate_and_record(objective: Function, values: list[float], point: NDArray) -> float:
    values.append(objective(point))
    return values[-1]


def _plot_convergence(curves_by_case: dict[Case, NDArray], budget: int) -> None:
    figure = Figure((3 * len(_COMPARED_FUNCTIONS), 2.7 * len(DIMENSION_COUNTS) + 0.8), layout="constrained")
    panels = figure.subplots(len(DIMENSION_COUNTS), len(_COMPARED_FUNCTIONS)).flat
    call_counts = np.unique(np.linspace(1, budget, 200).astype(int))
    for axes, (dimension_count, function) in zip(panels, product(DIMENSION_COUNTS, _COMPARED_FUNCTIONS), strict=True):
        for index, method in enumerate(METHODS):
            if (curves := curves_by_case.get((function, dimension_count, budget, method))) is not None:
                median = np.median(curves[:, call_counts - 1], axis=0).clip(min=_MIN_ERROR)
                axes.semilogy(call_counts, median, f"C{index}", label=method, linewidth=1.1 if index else 2.4)
        axes.set_title(f"{function.__name__}, {dimension_count} dimensions", fontsize=10)
    figure.supxlabel("Evaluations")
    figure.supylabel("Median error")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=len(METHODS))
    figure.savefig(REPORTS_DIRECTORY / f"optimizers/convergence_{budget}.png", dpi=70)


def _publish_errors(curves_by_case: dict[Case, NDArray]) -> None:
    rows, outcome_counts = [], {key: Counter[str]() for key in product(list(METHODS)[1:], BUDGETS)}
    for (function, dimension_count, budget, method), curves in curves_by_case.items():
        errors = curves[:, -1].clip(min=_MIN_ERROR)
        test_cells = "", ""
        if method != "HCSSA":
            hcssa_errors = curves_by_case[function, dimension_count, budget, "HCSSA"][:, -1].clip(min=_MIN_ERROR)
            test = mannwhitneyu(hcssa_errors, errors)
            direction = "wins" if test.statistic < hcssa_errors.size * errors.size / 2 else "loses"
            outcome = direction if test.pvalue < _SIGNIFICANCE_LEVEL else "ties"
            outcome_counts[method, budget][outcome] += 1
            test_cells = f"{test.pvalue:.2g}", outcome
        median = f"{np.median(errors):.3g}"
        rows.append([function.__name__, dimension_count, budget, method, len(errors), median, *test_cells])
    columns = ("function", "dimensions", "budget", "method", "seeds", "median_error", "p", "hcssa")
    write_table(REPORTS_DIRECTORY / "optimizers/errors.csv", columns, rows)
    summary = [
        [*key, counts["wins"], counts["ties"], counts["loses"]] for key, counts in outcome_counts.items() if counts
    ]
    publish_table("optimizers/summary", ("against", "budget", "wins", "ties", "loses"), summary, timed=False)


def _publish_halving_counts() -> None:
    rows = []
    for function in HELD_OUT_FUNCTIONS:
        hcssa_errors, random_errors = (
            compute_error_curves((function, 6, 1000, method))[:, -1] for method in ("HCSSA", "random")
        )
        rows.append([function.__name__, SEED_COUNT, int((hcssa_errors <= random_errors / 2).sum())])
    publish_table("optimizers/halving", ("function", "runs", "runs_at_half_of_random_or_less"), rows, timed=False)


def main() -> None:
    cases = [
        (function, dimension_count, budget, method)
        for function, dimension_count, budget, method in product(
            _COMPARED_FUNCTIONS, DIMENSION_COUNTS, BUDGETS, METHODS
        )
        if method != "TPE" or budget < 1000 or (budget == 1000 and dimension_count < 30)
    ]
    with ProcessPoolExecutor(get_cpu_count(), multiprocessing.get_context("spawn")) as pool:
        curves_by_case = dict(zip(cases, pool.map(compute_error_curves, cases), strict=True))
    _publish_errors(curves_by_case)
    _publish_halving_counts()
    for budget in (BUDGETS[0], 1000, BUDGETS[-1]):
        _plot_convergence(curves_by_case, budget)


if __name__ == "__main__":
    main()
