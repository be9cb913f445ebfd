"""The parts of Excel's number formats (ECMA-376, 18.8.31) that change a cell's meaning: units, padding and dates."""

import re
from datetime import date, datetime, time
from functools import lru_cache

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|general|am/pm|y+|m+|d+|h+|s+|e[-+]0+|.', re.IGNORECASE)
_DIGIT_PLACEHOLDERS = ("0", "#", "?")
_NON_LITERAL = re.compile(r"[0#?.,@]|general|e[-+]0+|[_*].|\[[^$].*", re.IGNORECASE)
_DATE_DIRECTIVES = {
    **{"yy": "%y", "yyyy": "%Y", "mm": "%m", "mmm": "%b", "mmmm": "%B", "dd": "%d", "ddd": "%a", "dddd": "%A"},
    **{"hh": "%H", "nn": "%M", "ss": "%S", "am/pm": "%p"},  # `nn` stands for the `mm` that means minutes
}


def format_quantity(value: float, number_format: str) -> str:
    """Return `value` unrounded, followed by the unit that `number_format` shows: `41.25 °F` or `60 %`."""
    unit, is_percentage = _parse_unit(number_format)
    return f"{100 * value if is_percentage else value:.15g} {unit}".rstrip()


def format_number(value: float, number_format: str) -> str:
    """Return `value` as a cell with `number_format` shows it, such as `007`, `1.10` or `T-012`."""
    tokens = _split_tokens(number_format)
    if "%" in tokens:
        value *= 100
    if not any(token in _DIGIT_PLACEHOLDERS for token in tokens):
        parts = [f"{value:.15g}" if token.lower() in ("general", "@") else _get_literal(token) for token in tokens]
        return "".join(parts).strip() or f"{value:.15g}"
    point_index = tokens.index(".") if "." in tokens else len(tokens)
    integer_indices = [index for index in range(point_index) if tokens[index] in _DIGIT_PLACEHOLDERS]
    fraction_indices = [index for index in range(point_index, len(tokens)) if tokens[index] in _DIGIT_PLACEHOLDERS]
    grouping = "," if "," in tokens[:point_index] else ""
    integer, _, fraction = f"{abs(value):{grouping}.{len(fraction_indices)}f}".partition(".")
    parts, integer = [_get_literal(token) for token in tokens], integer.lstrip("0")
    for index in reversed(integer_indices):
        digit_count = len(integer) if index == integer_indices[0] else 1
        parts[index] = integer[-digit_count:] or ("0" if tokens[index] == "0" else "")
        integer = integer[:-digit_count]
    if fraction_indices:
        min_length = sum(tokens[index] == "0" for index in fraction_indices)
        parts[point_index] = f"{integer}.{fraction.rstrip('0').ljust(min_length, '0')}"
    return ("-" if value < 0 else "") + "".join(parts).strip()


def format_date(value: date | time, number_format: str) -> str:
    """Return `value` as a cell with `number_format` shows it, with English month names."""
    tokens, parts = _split_tokens(number_format), []
    codes = [token.lower() for token in tokens]
    directives = _DATE_DIRECTIVES | ({"hh": "%I"} if "am/pm" in codes else {})
    follows_hour = isinstance(value, time)
    for token, code in zip(tokens, codes, strict=True):
        if code in ("m", "mm") and follows_hour:
            code = code.replace("m", "n")
        if code.isalpha():
            follows_hour = code.startswith("h") and isinstance(value, datetime | time)
        if code in directives:
            parts.append(value.strftime(directives[code]))
        elif code * 2 in directives:
            parts.append(str(int(value.strftime(directives[code * 2]))))
        else:
            parts.append(token if token in ".," else _get_literal(token))
    return "".join(parts).strip()


@lru_cache(maxsize=256)
def _split_tokens(number_format: str) -> tuple[str, ...]:
    """Return the tokens of the first section, which formats positive numbers."""
    tokens = _TOKEN.findall(number_format[:255])
    return tuple(tokens[: tokens.index(";")] if ";" in tokens else tokens)


@lru_cache(maxsize=256)
def _parse_unit(number_format: str) -> tuple[str, bool]:
    """Return the literal text of `number_format`, and whether it multiplies by 100."""
    tokens = _split_tokens(number_format)
    return "".join(map(_get_literal, tokens)).strip(" +~≈"), "%" in tokens


def _get_literal(token: str) -> str:
    if _NON_LITERAL.fullmatch(token):
        return ""
    if token.startswith("[$"):  # a currency symbol, which may be any text, and a locale
        return token[2:-1].partition("-")[0]
    return token[1:-1] if token.startswith('"') else token.removeprefix("\\")
