import pickle
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from factories import encode_tiff, make_spot_grid

from irinspect import Frame, read_frame
from irinspect.frames.read import read_as_stored

YS, XS = np.mgrid[:60, :80]
REGIONS = {
    "border": (YS < 4) | (YS > 55) | (XS < 6) | (XS > 73),
    "one side": XS > 76,
    "corners": np.abs(XS - 40) / 80 + np.abs(YS - 30) / 60 > 0.7,
    "column": XS == 17,
}


def make_frame(grid):
    return Frame(grid.astype(np.float32, copy=False), has_temperatures=True)


def assert_only_invalid(grid, mask, value):
    frame = make_frame(np.where(mask, value, grid))
    assert np.array_equal(frame.celsius, np.where(mask, np.nan, grid), equal_nan=True)
    assert frame.clipped_mask is None
    assert f"{mask.sum():,} of" in frame.warnings[0]


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, -9999, -3.4e38, 3.4e38, 65535, -273.15, -273])
def test_scattered_sentinels_become_nan(value):
    mask = (np.random.default_rng(0).random(YS.shape) < 0.02) & (np.hypot(YS - 30, XS - 40) > 5)
    mask[5:15, 5:15] = True
    assert_only_invalid(make_spot_grid(rise_k=40), mask, value)


@pytest.mark.parametrize("background_c", [-20, 8, 30])
@pytest.mark.parametrize("value", [0, -40, 255])
@pytest.mark.parametrize("region", REGIONS)
def test_constant_fill_becomes_nan(region, value, background_c):
    assert_only_invalid(make_spot_grid(background_c, 40), REGIONS[region], value)


@pytest.mark.parametrize("seed", range(20))
def test_a_stuck_or_dead_cluster_becomes_nan(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(1, 4, 2)
    y, x = rng.choice([0, 12, 60 - height]), rng.choice([0, 15, 80 - width])
    (mask := np.zeros(YS.shape, bool))[y : y + height, x : x + width] = True
    assert_only_invalid(
        make_spot_grid(seed=seed) + 0.1 * XS.astype(np.float32), mask, rng.choice([0, -40, 45, 95, 900])
    )


def test_a_dead_pixel_in_a_hot_spot_is_missing_and_not_clipped():
    for value in (-273, np.nan, 0):
        assert_only_invalid(make_spot_grid(rise_k=40), (YS == 30) & (XS == 40), value)


@pytest.mark.parametrize("enlargement", [1, 2, 3])
@pytest.mark.parametrize("seed", range(15))
def test_a_small_real_hot_spot_is_kept(seed, enlargement):
    rng = np.random.default_rng(seed)
    centre = (30.5, 40.5) if seed < 3 else rng.uniform(10, 50, 2)
    grid = make_spot_grid(20, rng.uniform(30, 300), rng.uniform(0.55, 0.9), centre, seed).round(1)
    frame = make_frame(grid := grid.repeat(enlargement, axis=0).repeat(enlargement, axis=1))
    assert frame.celsius is grid and frame.clipped_mask is None


@pytest.mark.parametrize("value", [np.inf, np.nan, -9999, 3.4e38, 100])
@pytest.mark.parametrize(("sigma_px", "centre"), [(1.2, (30, 40)), (4, (30, 40)), (4, (0, 40)), (8, (30, 40))])
def test_over_range_pixels_become_a_lower_bound(value, sigma_px, centre):
    grid = make_spot_grid(20, 300, sigma_px, centre)
    frame = make_frame(np.where(over_range := grid > 100, value, grid))
    assert np.array_equal(frame.clipped_mask, over_range)
    assert np.array_equal(frame.celsius[~over_range], grid[~over_range])
    assert (frame.celsius[over_range] >= grid[~over_range].max()).all() and frame.celsius.max() <= 100


def test_a_hole_on_the_flank_of_a_hot_spot_is_not_over_range():
    assert_only_invalid(make_spot_grid(20, 60, 6), (abs(YS - 30) < 2) & (abs(XS - 48) < 2), np.nan)


def test_noise_free_scenes_are_valid():
    for grid in (np.full(YS.shape, 20), 20 + 60 * ((abs(YS - 30) < 5) & (abs(XS - 40) < 5)), 0.5 * YS, 30 * (YS > 20)):
        frame = make_frame(grid)
        assert frame.valid_mask.all() and frame.clipped_mask is None


def test_the_input_is_unchanged_and_validation_follows_the_pixels():
    grid = np.where(REGIONS["border"], np.float32(-9999), make_spot_grid())
    frame = make_frame(grid)
    assert grid.min() == -9999
    assert replace(frame, format="other").celsius is frame.celsius
    assert pickle.loads(pickle.dumps(frame)).warnings == frame.warnings != ()
    assert replace(frame, pixels=make_spot_grid()).warnings == ()


def test_the_detector_reads_validated_grids(tmp_path):
    (path := tmp_path / "a.tif").write_bytes(encode_tiff(np.where(REGIONS["border"], 0, make_spot_grid(293))))
    assert np.array_equal(read_as_stored(path).valid_mask, ~REGIONS["border"])


def test_real_frames_are_unchanged(data):
    paths = list(data.glob("substation-thermal/*/celsius/*.tiff"))
    assert len(paths) == 435
    for path in paths:
        frame = make_frame(grid := tifffile.imread(path))
        assert frame.celsius is grid and frame.clipped_mask is None, path.name


def test_clamped_sky_in_real_frames_is_valid_and_a_zero_border_is_not(data):
    for path in sorted(data.glob("substation-thermal/test/celsius/*.tiff"))[::2]:
        grid = tifffile.imread(path)
        for quantile in (0.1, 0.5):
            assert make_frame(grid.clip(min=np.quantile(grid, quantile))).valid_mask.all(), path.name
        assert np.array_equal(make_frame(np.pad(grid, 6)).valid_mask, np.pad(np.ones(grid.shape, bool), 6)), path.name


@pytest.mark.parametrize(
    ("name", "invalid_count", "clipped_count"),
    [("overrange_inf.tiff", 0, 1020), ("overrange_greater_than.csv", 0, 7), ("dead_pixel.tiff", 1, 0)],
)
def test_damaged_samples(data, name, invalid_count, clipped_count):
    frame = read_frame(data.parent / "cases/grids" / name)
    assert np.count_nonzero(~frame.valid_mask) == invalid_count
    assert np.count_nonzero(frame.clipped_mask) == clipped_count
