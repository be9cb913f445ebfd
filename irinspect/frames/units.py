"""Temperature units: their names, and tests of whether the levels of a scene fit one."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from irinspect.frames.frame import ABSOLUTE_ZERO_C, Unit
from irinspect.runtime.errors import InputError

UNIT_SYMBOLS: dict[Unit, str] = {"C": "°C", "F": "°F", "K": "kelvin"}
_UNIT_LABEL = r"(?:\bunits?|einheit|unité|unidad|unità|unidade|[单單]位|단위)\W{1,4}"
_UNIT_WORDS: dict[Unit, str] = {
    "C": r"℃|celsius|centigrad|[摄攝摂]氏|섭씨|цельси",
    "F": r"℉|fahrenheit|[华華]氏|화씨|фаренгейт",
    "K": r"\bkelvin|[开開][尔爾]文|[开開]氏|켈빈|ケルビン|кельвин|\bin (?-i:K)\b",
}
_UNIT_PATTERNS = {
    unit: re.compile(rf"{words}|(?:[°º˚]\s*|\bdeg\w*?[._\s]*|{_UNIT_LABEL}){unit}\b|[(\[]{unit}[)\]]", re.IGNORECASE)
    for unit, words in _UNIT_WORDS.items()
}
_MAX_SCALE_K = 10
_MAX_OFFSET_C = 10_000

# Air reaches about 50 °C. A scene in °C holds something near the air temperature; in °F or kelvin it often does not.
_MAX_MEDIAN_C = 50.0
_MAX_COOL_LEVEL_C = 35.0
_MIN_KELVIN_LEVEL = 170.0
_MAX_RISE_OVER_AMBIENT_K = 20.0
MAX_SIBLING_GAP_K = 20.0
_MIN_OUTLIER_LEVEL = 35.0
_MIN_OUTLIER_MEDIAN = 25.0
_MAX_CONVERTED_OUTLIER_RISE_K = 10.0
_MIN_HEAT_SOURCE_RISE_K = 15.0


class HotRange(NamedTuple):
    """The typical and the highest `Levels.hot` of a directory, without outliers."""

    typical_c: float
    max_c: float


class Levels(NamedTuple):
    """The 1st, 50th, 90th and 98th percentile of a grid, in the grid's unit."""

    cool: float
    median: float
    warm: float
    hot: float

    @classmethod
    def from_grid(cls, grid: NDArray[np.float32]) -> Self | None:
        """Return the levels of a validated grid, or None if it has no valid pixel."""
        step = max(1, min(grid.shape) // 64)
        for sample in (grid[::step, ::step], grid):
            if len(values := np.sort(sample[~np.isnan(sample)])):
                return cls(*(float(values[len(values) * percent // 100]) for percent in (1, 50, 90, 98)))
        return None


@dataclass(frozen=True)
class SiblingLevels:
    """What the other files of a run show about the unit of a file that states none.

    The levels are rounded, so that the value seldom changes when a file is added: it is part of a cache key.

    Attributes:
        suspected_unit: The unit, other than °C, that the directory's files of this format seem to have.
        median: The typical median of those files, as stored. None if they are too few to outweigh the file itself.
        hot_range: The hot levels of all the files in the directory.
        fahrenheit_action: What `--unit F` does to these files where their own values do not decide.
        is_flag_for_other_format: Whether `--unit F` is meant for files of another format, and so not for an outlier.
    """

    suspected_unit: Unit | None = None
    median: float | None = None
    hot_range: HotRange | None = None
    fahrenheit_action: Literal["apply", "ignore", "ask"] = "apply"
    is_flag_for_other_format: bool = False


def parse_unit(text: str | None) -> Unit | None:
    """Return the unit that `text` abbreviates, such as "F" for "°f", or None for None.

    Raises:
        InputError: `text` is not C, F or K.
    """
    if text is None:
        return None
    for unit in UNIT_SYMBOLS:
        if unit == text.strip("° ").upper():
            return unit
    raise InputError(f"unit (--unit) must be C, F or K, got {text!r}.")


def parse_scale(scale: float | None, offset_c: float | None) -> dict[str, float]:
    """Return the keyword arguments `scale` and `offset_c` of `read_frame`, or none if neither is given.

    Raises:
        InputError: A value is out of range, or `offset_c` is given without `scale`.
    """
    if scale is None and offset_c is None:
        return {}
    if scale is None or not 0 < scale <= _MAX_SCALE_K:
        raise InputError(f"scale (--scale) must be above 0 and at most {_MAX_SCALE_K} K per count, got {scale}.")
    if not abs(offset_c or 0) < _MAX_OFFSET_C:
        raise InputError(f"offset_c (--offset), the °C of count zero, must be within ±{_MAX_OFFSET_C}, got {offset_c}.")
    return {"scale": scale, "offset_c": ABSOLUTE_ZERO_C if offset_c is None else offset_c}


def find_unit_names(text: str) -> list[Unit]:
    """Return each temperature unit that `text` names, by symbol or by word."""
    return [unit for unit, pattern in _UNIT_PATTERNS.items() if pattern.search(text)]


def convert_fahrenheit(fahrenheit: float) -> float:
    """Return `fahrenheit` in °C."""
    return (fahrenheit - 32) / 1.8


def infer_unit(levels: Levels, is_typical_of_many: bool = False) -> Unit | None:
    """Return the unit that `levels` suggest if they are implausible as °C, and otherwise None."""
    if levels.cool > _MIN_KELVIN_LEVEL:
        return "K"
    return "F" if levels.median > _MAX_MEDIAN_C and (is_typical_of_many or levels.cool > _MAX_COOL_LEVEL_C) else None


def is_fahrenheit_outlier(levels: Levels, hot_range: HotRange | None, has_flag: bool) -> bool:
    """Return whether a file is far warmer than its directory, and would fit it if it were in °F.

    Args:
        levels: The file's levels, as stored.
        hot_range: As in `SiblingLevels`.
        has_flag: Whether `--unit F` says that some file is in °F, so that less evidence is needed.
    """
    if hot_range is None or levels.hot <= max(hot_range.max_c + MAX_SIBLING_GAP_K, _MIN_OUTLIER_LEVEL):
        return False
    deficit_k, excess_k = hot_range.typical_c - convert_fahrenheit(levels.hot), levels.hot - hot_range.typical_c
    if deficit_k > excess_k / 2 or convert_fahrenheit(levels.warm) > hot_range.max_c + _MAX_CONVERTED_OUTLIER_RISE_K:
        return False
    has_large_heat_source = levels.cool > _MAX_COOL_LEVEL_C and levels.hot - levels.warm > _MIN_HEAT_SOURCE_RISE_K
    is_warm_throughout = levels.median > _MIN_OUTLIER_MEDIAN and levels.warm > hot_range.max_c
    return has_flag or (is_warm_throughout and not has_large_heat_source)


def is_fahrenheit_by_ambient(median: float, ambient_c: float) -> bool:
    """Return whether a scene is far above `ambient_c` as °C, and near it as °F."""
    rise_k = median - ambient_c
    return rise_k > _MAX_RISE_OVER_AMBIENT_K and abs(convert_fahrenheit(median) - ambient_c) < rise_k / 2


def is_celsius_by_ambient(levels: Levels, ambient_c: float) -> bool:
    """Return whether the warmest parts of a scene are near `ambient_c` as °C, and far below it as °F."""
    deficit_k = ambient_c - convert_fahrenheit(levels.hot)
    return deficit_k > _MIN_HEAT_SOURCE_RISE_K and abs(levels.hot - ambient_c) < deficit_k
