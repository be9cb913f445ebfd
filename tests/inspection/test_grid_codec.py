import zlib

import numpy as np
import pytest

from irinspect.inspection.grid_codec import decode_grid, encode_grid
from irinspect.inspection.image_files import compute_image_name


@pytest.mark.parametrize("seed", range(10))
def test_an_encoded_grid_keeps_every_tenth(seed):
    random = np.random.default_rng(seed)
    celsius = random.normal(0, 10 ** random.uniform(0, 2.8), random.integers(1, 50, 2)).astype(np.float32)
    celsius[random.random(celsius.shape) < 0.1] = np.nan
    expected = [[round(value, 1) for value in row] for row in celsius.tolist()]
    assert decode_grid(encode_grid(celsius), *celsius.shape[::-1]) == pytest.approx(np.array(expected), nan_ok=True)


def test_a_grid_is_named_by_its_values_and_not_by_its_compressed_bytes():
    celsius = np.arange(600, dtype=np.float32).reshape(20, 30) % 7
    recompressed = zlib.compress(zlib.decompress(encoded := encode_grid(celsius)), 0)
    first, second, other = (
        compute_image_name(grid, True) for grid in (encoded, recompressed, encode_grid(celsius + 0.1))
    )
    assert recompressed != encoded and first == second != other
