"""The cells of a temperature matrix: numbers, bounds, and the markers of a missing or over-range reading."""

import math
import re
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irinspect.runtime.errors import InputError

_NUMBER = re.compile(
    r"\s*+(?P<prefix>[<>]=?|[≤≥＜＞~*])?\s*+(?P<number>[-+−]?(?:\d++[.,]?\d*+|[.,]\d++)(?:e[-+]?\d++)?)"
    r"\s*+(?:[°º]?\s*+(?P<letter>[CFK])|(?P<symbol>[℃℉])|[°º])?\s*+",
    re.IGNORECASE,
)
_LOWER_BOUND_PREFIXES = (">", ">=", "≥", "＞")
# Spreadsheets translate their error values, such as #NUM! and #ZAHL!, so any text after # counts.
_MISSING = re.compile(
    r"|[-–—−_?*<x]{1,9}|-{1,4}[.,]-{1,4}|#.{0,20}|err:\d+|[-+]?nan(\(\w*\))?|n[./]?a\.?|null|none|no ?data|invalid"
    r"|-(inf(inity)?|∞)|under(flow|[ -]?range)?|-?1\.#(ind|qnan)\d*",
    re.IGNORECASE,
)
_OVER_RANGE = re.compile(r"\+?(inf(inity)?|∞)|[>+]{1,9}|ol|over(flow|[ -]?range)?|1\.#inf\d*", re.IGNORECASE)


class ParsedCells(NamedTuple):
    values: NDArray[np.float32]
    """NaN for a missing reading, and +inf for an over-range one that has no bound."""
    clipped_mask: NDArray[np.bool_] | None
    unit_symbols: list[str]


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number, with any bound prefix and unit."""
    return bool(_NUMBER.fullmatch(cell))


def is_value(cell: str) -> bool:
    """Return whether `cell` is a number, is empty, or marks a missing or over-range reading."""
    return is_number(cell) or bool(_MISSING.fullmatch(cell.strip()) or _OVER_RANGE.fullmatch(cell.strip()))


def parse_cells(rows: list[list[str]]) -> ParsedCells:
    """Parse rows of equal length.

    Raises:
        InputError: A cell is not a value.
    """
    values = np.empty((len(rows), len(rows[0])), np.float32)
    clipped_mask = np.zeros(values.shape, bool)
    unit_symbols: set[str] = set()

    @cache
    def parse_cell(cell: str) -> tuple[float, bool]:
        if not (match := _NUMBER.fullmatch(cell)):
            return math.inf if _OVER_RANGE.fullmatch(cell.strip()) else math.nan, False
        if match["letter"] or match["symbol"]:
            unit_symbols.add(match["symbol"] or f"°{match['letter']}")
        return float(match["number"].replace(",", ".").replace("−", "-")), match["prefix"] in _LOWER_BOUND_PREFIXES

    with np.errstate(over="ignore"):
        for index, row in enumerate(rows):
            try:
                values[index] = [float(cell.replace(",", ".")) for cell in row]
            except ValueError:
                values[index], clipped_mask[index] = zip(*map(parse_cell, row), strict=True)
                for column in np.flatnonzero(np.isnan(values[index])):
                    if not is_value(row[column]):
                        raise InputError(
                            f"row {index + 1}, column {column + 1} of its table holds {row[column][:30]!r}, "
                            "which is not a temperature."
                        ) from None
    return ParsedCells(values, clipped_mask if clipped_mask.any() else None, sorted(unit_symbols))
