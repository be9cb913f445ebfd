import numpy as np
import pytest

from irinspect import Frame, read_frame
from irinspect.datasets.simulator.scene import draw_scene
from irinspect.thermal.equipment import find_nearest_equipment, measure_equipment
from irinspect.thermal.repair import repair_grid


def test_sky_dead_pixels_and_missing_rows_are_not_measured():
    scene = draw_scene("transformer", 0, 0)
    celsius, loose_box = scene.celsius.copy(), scene.boxes[0] + (-15, 0, 15, 0)
    x1, y1, x2, y2 = loose_box.astype(int)
    celsius[y1 + 20, (x1 + x2) // 2], celsius[150:153] = 200, np.nan
    measurement = measure_equipment(*repair_grid(Frame(celsius, has_temperatures=True).pixels), loose_box)
    assert np.nanmean(celsius[y1:y2, x1:x2]) < 12
    assert measurement.mean_c == pytest.approx(20.7, abs=1) and measurement.min_c > 13 and measurement.max_c < 24


def test_cool_equipment_is_separated_from_a_warm_wall():
    celsius = np.full((100, 100), 40, np.float32)
    celsius[20:80, 40:60] = 22
    measurement = measure_equipment(*repair_grid(celsius), (35, 18, 65, 82))
    assert (measurement.min_c, measurement.mean_c, measurement.max_c) == (22, 22, 22)


def test_a_hot_terminal_does_not_make_the_body_count_as_sky():
    celsius = np.full((100, 100), -5, np.float32)
    celsius[20:80, 40:60], celsius[20:35, 40:60] = 20, 120
    measurement = measure_equipment(*repair_grid(celsius), (35, 18, 65, 82))
    assert (measurement.min_c, measurement.max_c) == (20, 120)


def test_a_box_with_no_reading_has_no_measurement():
    celsius = np.full((100, 100), 20, np.float32)
    celsius[10:90, 30:70] = np.nan
    assert measure_equipment(*repair_grid(celsius), (35, 18, 65, 82)) is None


def test_a_real_arrester_is_warmer_than_the_mean_of_its_box(data):
    celsius = read_frame(data / "cameras/sgcc/sgcc_6_arrester.jpg").pixels
    assert celsius[125:420, 245:335].mean() < 15
    assert measure_equipment(*repair_grid(celsius), (245, 125, 335, 420)).mean_c == pytest.approx(19.6, abs=1)


def test_a_pixel_belongs_to_the_smallest_containing_box_or_the_nearest():
    boxes = np.array([(0, 0, 100, 100), (10, 10, 30, 30), (200, 0, 220, 50)])
    matches = [find_nearest_equipment(x, 20, boxes, 384) for x in (20, 50, 190, 150)]
    assert matches == [(1, "on"), (0, "on"), (2, "next to"), None]
