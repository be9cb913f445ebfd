import numpy as np
import pytest

from benchmarks.functions import shift_function, sphere
from optimizers import hcssa, propose_filtered_point


@pytest.mark.parametrize("seed", range(3))
def test_the_filter_gets_closer_than_hcssa_in_30_evaluations(seed):
    objective, points, values = shift_function(sphere, 2, seed), np.empty((0, 2)), []
    for index in range(30):
        points = np.vstack([points, propose_filtered_point(points, values, index, seed)])
        values.append(objective(points[-1]))
    assert min(values) < hcssa(objective, [(0, 1)] * 2, max_evals=30, seed=seed).fun / 10


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("choices", [[0.0], [np.nan], [1, np.nan], [0, 0, 0, 1], [-1e300, 0, 1e-300, np.inf, -np.inf]])
@pytest.mark.parametrize("point_count", [0, 1, 12, 250])
def test_ties_failures_and_repeated_points_give_distinct_points_in_the_cube(choices, point_count):
    rng = np.random.default_rng(point_count)
    points, values = rng.random((point_count, 3)).round(), rng.choice(choices, point_count)
    first, repeated, second = (propose_filtered_point(points, values, index, seed=0) for index in (20, 20, 21))
    assert ((first >= 0) & (first <= 1)).all()
    assert np.array_equal(first, repeated)
    assert not np.array_equal(first, second)
