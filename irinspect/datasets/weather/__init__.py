"""Simulated weather and camera degradations, applied to a labelled image."""

from irinspect.datasets.weather.scenarios import (
    SCENARIOS,
    SEVERITIES,
    WeatherCondition,
    apply_weather,
    list_weather_conditions,
)

__all__ = ["SCENARIOS", "SEVERITIES", "WeatherCondition", "apply_weather", "list_weather_conditions"]
