"""Conversion and formatting of temperatures for display. Values are stored in °C, and differences in K."""

from typing import Literal

type DisplayUnit = Literal["C", "F"]
_FAHRENHEIT_PER_KELVIN = 1.8
_FREEZING_POINT_F = 32


def convert_temperature(value_c: float, unit: DisplayUnit) -> float:
    """Return the temperature `value_c` in `unit`."""
    return value_c * _FAHRENHEIT_PER_KELVIN + _FREEZING_POINT_F if unit == "F" else value_c


def convert_difference(value_k: float, unit: DisplayUnit) -> float:
    """Return the temperature difference `value_k` in `unit`."""
    return value_k * _FAHRENHEIT_PER_KELVIN if unit == "F" else value_k


def format_temperature(value_c: float, unit: DisplayUnit = "C", format_spec: str = ".1f") -> str:
    """Return a temperature as text, such as `20.0 °C` or `68.0 °F`.

    Args:
        value_c: The temperature.
        unit: The unit to show.
        format_spec: The number format for °C. A converted value always has one decimal.
    """
    return f"{convert_temperature(value_c, unit):.1f} °F" if unit == "F" else f"{value_c:{format_spec}} °C"


def format_difference(value_k: float, unit: DisplayUnit = "C", format_spec: str = ".1f") -> str:
    """Return a temperature difference as text, such as `10.0 K` or `18.0 °F`.

    Args:
        value_k: The difference.
        unit: The unit to show. With `C`, a difference is shown in K.
        format_spec: The number format for K. A converted value always has one decimal.
    """
    return f"{convert_difference(value_k, unit):.1f} °F" if unit == "F" else f"{value_k:{format_spec}} K"
