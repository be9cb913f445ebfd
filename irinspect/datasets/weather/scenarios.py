"""The weather scenarios and their severities, applied to an image and its boxes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from irinspect.datasets.labels import Sample
from irinspect.datasets.weather import effects
from irinspect.datasets.weather.image_buffer import ImageBuffer
from irinspect.detection.boxes import compute_areas

SEVERITIES = ("low", "middle", "high")


@dataclass(frozen=True)
class Scenario:
    """An effect, its intensity at each severity in `unit`, and whether it applies to thermograms as well as photos."""

    apply_effect: Callable[[ImageBuffer, float], None]
    intensities: tuple[float, float, float]
    unit: str
    is_thermal: bool = True


SCENARIOS = {
    "heavy_rain": Scenario(effects.apply_rain, (8, 15, 40), "mm/h"),
    "lightning": Scenario(effects.apply_lightning, (10, 3, 1), "km away"),
    "gusty_wind": Scenario(effects.apply_wind, (9, 13, 18), "m/s"),
    "hail": Scenario(effects.apply_hail, (5, 10, 20), "mm stones"),
    "over_exposure": Scenario(effects.apply_over_exposure, (1, 2, 3), "stops", is_thermal=False),
    "motion_blur": Scenario(effects.apply_motion_blur, (1.5, 3, 5), "% of the width", is_thermal=False),
}


@dataclass(frozen=True)
class WeatherCondition:
    """A scenario at one severity."""

    scenario: str
    severity: str = ""
    """One of `SEVERITIES`; empty where nothing is simulated."""

    @property
    def intensity(self) -> float:
        """The effect's argument."""
        return SCENARIOS[self.scenario].intensities[SEVERITIES.index(self.severity)]

    @property
    def strength(self) -> str:
        """The intensity with its unit; empty where nothing is simulated."""
        return f"{self.intensity:g} {SCENARIOS[self.scenario].unit}" if self.severity else ""

    def __str__(self) -> str:
        return f"{self.scenario.replace('_', ' ')}, {self.strength}" if self.severity else self.scenario


def list_weather_conditions(is_thermal: bool) -> list[WeatherCondition]:
    """Return every severity of every scenario that applies to thermograms or, without `is_thermal`, to photos."""
    return [
        WeatherCondition(name, severity)
        for name, scenario in SCENARIOS.items()
        if scenario.is_thermal or not is_thermal
        for severity in SEVERITIES
    ]


def apply_weather(
    pixels: NDArray, sample: Sample, condition: WeatherCondition, is_thermal: bool, seed: Sequence[int]
) -> tuple[NDArray, Sample]:
    """Apply a weather condition to a labelled image.

    Args:
        pixels: The temperatures or the image; not modified.
        sample: Its labels.
        condition: The scenario and severity.
        is_thermal: Whether `pixels` is a thermogram.
        seed: The random seed.

    Returns:
        The new pixels and labels. A box that moves mostly out of the frame becomes difficult.
    """
    if not condition.severity:
        return pixels, sample
    image = ImageBuffer.from_pixels(pixels, is_thermal, np.random.default_rng(seed))
    SCENARIOS[condition.scenario].apply_effect(image, condition.intensity)
    # The midpoints of a box's sides are on the object; its corners seldom are, and would inflate a rotated box.
    x1, y1, x2, y2 = (sample.boxes - 0.5).T
    x, y = (x1 + x2) / 2, (y1 + y2) / 2
    points = (
        np.array([(x1, y), (x2, y), (x, y1), (x, y2)]).transpose(2, 0, 1) @ image.motion[:, :2].T + image.motion[:, 2]
    )
    moved_boxes = np.hstack([points.min(axis=1), points.max(axis=1)]) + 0.5
    boxes = moved_boxes.clip(0, image.size * 2)
    difficult, selected_mask = (
        sample.difficult | (compute_areas(boxes) < 0.5 * compute_areas(moved_boxes)),
        compute_areas(boxes) > 0,
    )
    return image.to_pixels(), replace(
        sample, boxes=boxes[selected_mask], classes=sample.classes[selected_mask], difficult=difficult[selected_mask]
    )
