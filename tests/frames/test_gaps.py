import numpy as np
import pytest

from irinspect.frames.gaps import fill_gaps


@pytest.mark.parametrize("seed", range(10))
def test_each_gap_takes_the_value_of_a_nearest_reading(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(1, 30, 2)
    values = np.arange(height * width, dtype=np.float32).reshape(height, width)
    values.flat[1:] = np.where(rng.random(values.size - 1) < 0.8, np.nan, values.flat[1:])
    source_rows, source_columns = np.divmod(fill_gaps(values).astype(int), width)
    rows, columns = np.indices(values.shape)
    nearest_px = np.min([np.hypot(rows - y, columns - x) for y, x in np.argwhere(~np.isnan(values))], axis=0)
    assert (np.hypot(rows - source_rows, columns - source_columns) <= 1.15 * nearest_px).all()  # a chamfer distance


def test_a_grid_with_no_reading_becomes_zeros():
    assert fill_gaps(np.full((2, 2), np.nan, np.float32)).tolist() == [[0, 0], [0, 0]]
