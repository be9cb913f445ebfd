import cv2
import numpy as np
import pytest

from irinspect.datasets.simulator.scene import draw_scene
from irinspect.history.grid_store import GridStore, compute_grid_id
from irinspect.history.readings import Spot, find_warmed_spots, read_spot
from irinspect.history.schema import HISTORY_SCHEMA
from irinspect.storage.database import open_database

MATRIX = cv2.getRotationMatrix2D((150, 100), 2, 1.1)


@pytest.fixture(scope="module")
def scene():
    return draw_scene("transformer", 1e-3, 2)


@pytest.fixture
def compare(scene, tmp_path):
    """Calls a function on the scene and on another view of `later`, in warmer air."""

    def call_function(function, later, *arguments):
        grids = [grid.round(1) for grid in (scene.celsius, cv2.warpAffine(later + 8, MATRIX, (384, 288)))]
        with open_database(tmp_path / "history.sqlite", HISTORY_SCHEMA) as connection:
            list((store := GridStore(connection)).save_grids(grids))
            pair = tuple(map(compute_grid_id, grids))
            return function(store, *pair, store.align_pairs([pair])[0], *arguments)

    return call_function


def test_only_a_location_that_warmed_against_its_surroundings_is_found(scene, compare):
    rows, columns = np.mgrid[:288, :384]
    heat = 2.5 * np.exp(-((columns - scene.fault.x) ** 2 + (rows - scene.fault.y) ** 2) / 50, dtype=np.float32)
    [spot] = compare(find_warmed_spots, scene.celsius + heat)
    assert (spot.x, spot.y) == pytest.approx(MATRIX @ (*scene.fault[:2], 1), abs=6)
    assert spot.rise_k == pytest.approx(2.5, abs=0.7)


def test_a_location_at_the_edge_of_the_frame_is_not_located(scene, compare):
    x, y = round(scene.fault.x), round(scene.fault.y)
    spot = Spot(x, y, x - 30, y)
    assert compare(read_spot, scene.celsius, spot).is_located
    assert not compare(read_spot, np.roll(scene.celsius, 359 - x, axis=1), spot).is_located


def test_a_location_without_readings_is_not_measured(scene, compare):
    x, y = round(scene.fault.x), round(scene.fault.y)
    (later := scene.celsius.copy())[y - 4 : y + 5, x - 4 : x + 5] = np.nan
    assert compare(read_spot, later, Spot(x, y, x - 30, y)) is None
