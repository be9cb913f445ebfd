import json
import math
import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import Bounds, OptimizeResult

from benchmarks.functions import DEVELOPMENT_FUNCTIONS, shift_function
from optimizers import SquirrelSearch, hcssa
from optimizers.henon import generate_henon_points


def compute_squared_error(x):
    return float(((x - 0.7) ** 2).sum())


@pytest.mark.parametrize("seed", range(25))
def test_any_bounds_and_budget_are_respected(seed):
    rng = np.random.default_rng(seed)
    low = rng.normal(0, 10.0 ** rng.integers(-3, 9), rng.integers(1, 8))
    high, budget, points = low + rng.exponential(1, len(low)) * (rng.random(len(low)) > 0.1), seed**2 + 1, []

    def sum_and_mutate(x):
        points.append(x.copy())
        x += 1e9  # mutating the argument must not affect the search
        return float(points[-1].sum())

    result = hcssa(sum_and_mutate, list(zip(low, high, strict=True)), max_evals=budget, seed=seed)
    assert isinstance(result, OptimizeResult)
    assert len(points) == result.nfev == budget
    assert ((low <= points) & (points <= high)).all()
    assert result.fun == min(x.sum() for x in points) == result.x.sum() == result.history[-1]


def test_a_seed_gives_the_released_result_and_each_option_changes_it():
    def find_minimum(seed=1, **options):
        return tuple(hcssa(compute_squared_error, Bounds([0] * 3, [1] * 3), max_evals=300, seed=seed, **options).x)

    assert find_minimum() == pytest.approx((0.7000240244578126, 0.6999291099107294, 0.6990400162362195), abs=1e-12)
    assert len({find_minimum(), find_minimum(2), find_minimum(henon=False), find_minimum(cosine=False)}) == 4


@pytest.mark.parametrize("function", DEVELOPMENT_FUNCTIONS)
def test_the_error_is_at_most_half_that_of_random_search(function):
    halved_count = 0
    for seed in range(10):
        objective = shift_function(function, 6, seed)
        random_error = min(map(objective, np.random.default_rng(seed).random((1000, 6))))
        halved_count += hcssa(objective, [(0, 1)] * 6, max_evals=1000, seed=seed).fun <= random_error / 2
    assert halved_count >= 7


def test_failures_count_as_the_worst_results():
    def evaluate_or_fail(x):
        if x[0] < 0.3:
            raise RuntimeError("diverged")
        return math.nan if x[1] < 0.5 else compute_squared_error(x)

    result = hcssa(evaluate_or_fail, [(0, 1)] * 2, max_evals=400, seed=0)
    assert result.success and result.nfail and result.fun < 1e-4
    failed_result = hcssa(lambda x: 1 / 0, [(0, 1)], max_evals=20, seed=0)
    assert (failed_result.success, failed_result.fun, failed_result.nfail) == (False, math.inf, 20)
    assert "ZeroDivisionError" in failed_result.message


@pytest.mark.parametrize(
    "bounds", [[], [0, 1], [(1, 0)], [(0, math.inf)], [(0, None)], [(0, 1, 2)], [(0, 1), (2,)], "a"]
)
def test_invalid_bounds_are_named(bounds):
    with pytest.raises(ValueError, match="bounds"):
        hcssa(compute_squared_error, bounds, max_evals=10, seed=0)


@pytest.mark.parametrize("options", [{"max_evals": 0}, {"max_evals": 2.5}, {"max_evals": None}, {"population": 4}])
def test_an_invalid_count_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        hcssa(compute_squared_error, [(0, 1)], **{"max_evals": 10} | options)


def test_a_state_restored_at_any_step_continues_identically():
    uninterrupted_search, restored_search = SquirrelSearch(2, 60, 3), SquirrelSearch(2, 60, 3)
    for step in range(60):
        point = uninterrupted_search.ask()
        assert (restored_search.ask() == point).all()
        for search in (uninterrupted_search, restored_search):
            search.tell(point, None if step % 7 == 0 else compute_squared_error(point))
        restored_search = SquirrelSearch.restore(json.loads(json.dumps(restored_search.state())))


def test_results_may_be_told_late_or_never():
    search, pending_points, best_value = SquirrelSearch(2, 400, 0), [], 1
    for step in range(400):
        pending_points.append(search.ask())
        if len(pending_points) > 8:
            point = pending_points.pop(step % 8)
            if step % 5:
                search.tell(point, value := compute_squared_error(point))
                best_value = min(best_value, value)
    assert best_value < 1e-5


def test_the_predator_probability_decays_along_a_cosine():
    search, probabilities = SquirrelSearch(2, 56, 0, population=6), {}
    for _ in range(56):
        search.tell(point := search.ask(), compute_squared_error(point))
        probabilities[search.generation] = search.predator_probability
    assert [probabilities[generation] for generation in (0, 5, 10)] == pytest.approx(
        [0.1, 0.001 + 0.099 / 2**0.5, 0.001]
    )


def test_henon_points_cover_every_cell():
    for seed in range(50):
        cells = (generate_henon_points(2000, 2, np.random.default_rng(seed)) * 10).astype(int)
        assert len(np.unique(cells, axis=0)) == 100


def test_the_package_imports_no_detector_code():
    script = "import sys, optimizers; sys.exit(bool({'irinspect', 'optuna', 'torch'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", script], check=True)
