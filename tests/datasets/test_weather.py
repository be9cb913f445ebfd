from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from irinspect.datasets.labels import Sample
from irinspect.datasets.simulator.scene import draw_scene
from irinspect.datasets.weather import SCENARIOS, SEVERITIES, WeatherCondition, apply_weather, list_weather_conditions

SCENE = draw_scene("breaker", 40, 0)
SAMPLE = Sample(Path(), "", 384, 288, SCENE.boxes, SCENE.classes, SCENE.difficult)
PHOTO = np.interp(SCENE.celsius, (-5, 25), (20, 200)).astype(np.uint8)[..., None].repeat(3, axis=2)


@pytest.mark.parametrize(
    ("scenario", "is_thermal"),
    sorted(
        {
            (condition.scenario, is_thermal)
            for is_thermal in (True, False)
            for condition in list_weather_conditions(is_thermal)
        }
    ),
)
def test_an_effect_is_deterministic_and_grows_with_severity(scenario, is_thermal):
    original = (SCENE.celsius if is_thermal else PHOTO).copy()
    decorrelations = []
    for severity in SEVERITIES:
        first, second = (
            apply_weather(original, SAMPLE, WeatherCondition(scenario, severity), is_thermal, [1])[0] for _ in range(2)
        )
        assert (first == second).all() and (first.shape, first.dtype) == (original.shape, original.dtype)
        decorrelations.append(1 - np.corrcoef(first.ravel(), original.ravel())[0, 1])
    assert 0 < decorrelations[0] < decorrelations[1] < decorrelations[2]
    assert (original == (SCENE.celsius if is_thermal else PHOTO)).all()


def test_rain_reduces_contrast_and_wind_cools_a_fault():
    rainy, windy = (
        apply_weather(SCENE.celsius, SAMPLE, WeatherCondition(name, "middle"), True, [0])[0]
        for name in ("heavy_rain", "gusty_wind")
    )
    assert rainy.std() < SCENE.celsius.std() / 3
    assert 22 < windy.max() < 21 + 0.4 * (SCENE.celsius.max() - 21)


@pytest.mark.parametrize("seed", range(15))
def test_boxes_move_with_the_image(seed):
    x, y = np.random.default_rng(seed).integers(60, 200, 2)
    celsius = np.zeros((288, 384), np.float32)
    celsius[y : y + 40, x : x + 30] = 20
    sample = replace(
        SAMPLE, boxes=np.array([[x, y, x + 30, y + 40.0]]), classes=SAMPLE.classes[:1], difficult=np.array([False])
    )
    moved, sample = apply_weather(celsius, sample, WeatherCondition("gusty_wind", "high"), True, [seed])
    assert np.argwhere(moved > moved.max() / 2).mean(axis=0)[::-1] + 0.5 == pytest.approx(
        sample.boxes.reshape(2, 2).mean(axis=0), abs=0.6
    )


@pytest.mark.parametrize(
    "pixels", [np.full((1, 1), 20, np.float32), np.full((30, 50), np.nan, np.float32), np.ones((9, 700), np.uint16)]
)
def test_degenerate_frames_keep_their_shape_and_are_finite(pixels):
    for scenario in SCENARIOS:
        after = apply_weather(pixels, SAMPLE, WeatherCondition(scenario, "high"), True, [0])[0]
        assert after.shape == pixels.shape and np.isfinite(after).all()
