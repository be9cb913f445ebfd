"""Parsing of the column names and quantities that users type."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from pydantic import ValidationError

from irinspect.storage.workbook_reader import Cell
from irinspect.thermal.conditions import Conditions

FILE_FIELD = "file"
EXTRA_PREFIX = "+"
type Values = dict[str, str | float]
"""Fields of `Conditions`, and the cells of unknown columns under `EXTRA_PREFIX` and their header."""
type Converter = Callable[[float], float]


def _make_multiplier(factor: float) -> Converter:
    return lambda value: value * factor


# The default unit comes first. Units match in lower case, without spaces, dots and degree signs.
_TEMPERATURE: dict[str, Converter] = {
    "c|degc|celsius": float,
    "f|degf|fahrenheit": lambda fahrenheit: (fahrenheit - 32) / 1.8,
    "k|kelvin": lambda kelvin: kelvin - 273.15,
}
_SPEED: dict[str, Converter] = {
    "m/s|ms|mps|m_s": float,
    "km/h|kmh|kph|km_h": _make_multiplier(1 / 3.6),
    "mph": _make_multiplier(0.44704),
    "kn|kt|kts|knots": _make_multiplier(0.51444),
}
_CURRENT: dict[str, Converter] = {"a|amp|amps|amperes": float, "ka": _make_multiplier(1000)}
_PERCENT: dict[str, Converter] = {"%|%rh|rh%|percent|pct": float}
_LENGTH: dict[str, Converter] = {
    "m|metres|meters": float,
    "cm": _make_multiplier(0.01),
    "ft|feet|'": _make_multiplier(0.3048),
}
# For each field, the pattern of its column name and its units.
_COLUMNS: dict[str, tuple[str, dict[str, Converter]]] = {
    FILE_FIELD: ("file|file name|path|image|folder|directory|file or folder|file/folder|applies to|scope", {}),
    "site": ("site|substation|station|site name", {}),
    "bay": ("bay|feeder", {}),
    "asset": ("asset|asset id|asset name|equipment", {}),
    "thermographer": ("thermographer|inspector|operator", {}),
    "weather": ("weather|sky", {}),
    "part": ("part", {}),
    "phase": ("phase", {}),
    "ambient_c": ("(ambient|air)( air)?( temp| temperature)?", _TEMPERATURE),
    "humidity_percent": ("(relative |rel )?humidity|rh", _PERCENT),
    "wind_m_s": ("wind( speed)?", _SPEED),
    "load_a": ("load( current)?|current", _CURRENT | _PERCENT),
    "rated_a": ("(rated|nominal)( current| load)?", _CURRENT),
    "emissivity": ("emissivity|ε", {}),
    "distance_m": ("(object )?distance", _LENGTH),
    "reflected_c": ("(reflected|refl)( apparent)?( temp| temperature)?", _TEMPERATURE),
    "unit": ("(file |temp |temperature )?units?", {}),
    "scale": ("scale( factor)?", {"k|k/count|kpercount|c|c/count|cpercount": float}),
    "offset_c": ("offset", _TEMPERATURE),
}
_COLUMN_PATTERNS = {
    field: re.compile(f"(?:{names.replace(' ', ' ?')})(?: in)? ?(?P<unit>.*)") for field, (names, _) in _COLUMNS.items()
}
# Names of the file column in a sheet that has none of those above, in order of precedence.
_FILE_SYNONYMS = [
    re.compile(f"(?:{names})(?: ?(?:file ?name|file|name|path|number|no|nr|id|#))?")
    for names in (
        "thermogram|(?:ir|infrared|thermal) ?(?:image|photo|picture)?",
        "files?|images?|img|frame|datei|fichier|archivo|文件名?|파일명?",
        "photo(?:graph)?s?|pictures?|pic|foto|bild|imagen|图片|照片|사진",
    )
]
_TEXT_FIELDS = (FILE_FIELD, "site", "bay", "asset", "thermographer", "weather", "part", "phase")
_EMPTY_TEXTS = ("", "-", "–", "—", "n/a", "na", "?", "unknown")
_QUANTITY = re.compile(r"([-+]?(?:\d(?:[\d., ]|'(?=\d))*|[.,]\d+)(?:e[-+]?\d+)?)(.*)")
_FORMULA_GUARD_OR_CONTROL = re.compile(r"^'(?=[=+\-@])|[\0-\x08\x0e-\x1f]")  # `write_csv_rows` adds the apostrophe
_MAX_HEADER_LENGTH = 200
_DATE_HEADER = re.compile(r"((survey|inspection) ?)?date( of (survey|inspection))?|datum|fecha|日期|날짜")
_DATE_FORMATS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")


class Column(NamedTuple):
    """A recognised column: `FILE_FIELD` or a field of `Conditions`, and the unit that its header states, if any."""

    field: str
    unit: str = ""


def parse_header(header: str) -> Column | None:
    """Return the column that `header` names, such as `Ambient (°F)`, `wind_m_s` or `Rated current, kA`, or None.

    An unknown unit in brackets is returned as it is, and is reported when a cell of the column is parsed.
    """
    name, bracket, bracketed_unit = re.split(r"([(\[,]|$)", _normalise_header(header), maxsplit=1)
    for field, pattern in _COLUMN_PATTERNS.items():
        if match := pattern.fullmatch(name.strip()):
            unit, units = _normalise_unit(match["unit"] + bracketed_unit), _COLUMNS[field][1]
            if not match["unit"] or _find_converter(units, unit):
                return Column(field, unit if units and (bracket or match["unit"]) else "")
    return None


def parse_header_row(headers: list[str]) -> list[Column | None]:
    """Return the column of each of `headers`. A name such as `Photo` is the file column if the row has no other."""
    columns = [parse_header(header) if header else None for header in headers]
    for pattern in _FILE_SYNONYMS:
        for index, header in enumerate(headers):
            if header and pattern.fullmatch(_normalise_header(header)) and Column(FILE_FIELD) not in columns:
                columns[index] = Column(FILE_FIELD)
    return columns


def is_unit_of(text: str, column: Column) -> bool:
    """Return whether `text` names a unit that `column` accepts."""
    return _find_converter(_COLUMNS[column.field][1], _normalise_unit(_normalise_text(text))) is not None


@lru_cache(maxsize=4096)
def parse_cell(cell: Cell, column: Column) -> Values:
    """Return the field that `cell` sets in `column`, converted to the field's unit; nothing for an empty cell.

    Raises:
        ValueError: The cell is invalid or ambiguous. The message is for the user, and quotes the cell.
    """
    if cell.error_message:
        raise ValueError(cell.error_message)
    if cell.text.strip().lower() in _EMPTY_TEXTS:
        return {}
    if column.field in _TEXT_FIELDS:
        return {column.field: _clean_text(cell.text)}
    text = cell.exact_text or cell.text
    try:
        values = _parse_temperature_unit(text) if column.field == "unit" else _parse_quantity(text, column)
        Conditions.model_validate(values)
    except ValidationError as error:
        limit = error.errors()[0]["msg"].removeprefix("Input ")
        raise ValueError(f"`{text[:80]}` is out of range: it {limit}; check its unit") from None
    except ValueError as error:
        raise ValueError(f"`{text[:80]}` {error}") from None
    return values


def parse_extra_cell(cell: Cell, header: str) -> Values:
    """Return `cell` of the unknown column `header` as text, or as `date` if it is the survey's unambiguous date."""
    if not (header := " ".join(_clean_text(header[:_MAX_HEADER_LENGTH]).split())):
        return {}
    values: Values = {EXTRA_PREFIX + header: _clean_text(cell.text)}
    return {"date": date} if is_date_header(header) and (date := _parse_date(cell)) else values


def is_date_header(header: str) -> bool:
    """Return whether `header` names the date of the survey."""
    return _DATE_HEADER.fullmatch(_normalise_header(header).partition("(")[0].strip()) is not None


def _clean_text(text: str) -> str:
    return _FORMULA_GUARD_OR_CONTROL.sub("", text.replace("\xa0", " ").strip())


def _parse_date(cell: Cell) -> str | None:
    """Return the date as YYYY-MM-DD, or None if it has no or two meanings. Dots mean that the day comes first."""
    text = _normalise_text((cell.exact_text or cell.text)[:80]).removeprefix("the date ")
    words, dates = " ".join(re.findall(r"\d+|[a-z]{3,}", text)[:3]), set()
    for date_format in _DATE_FORMATS:
        with suppress(ValueError):
            if not (date_format.startswith("%m") and re.match(r"\d+\.", text)):
                dates.add(datetime.strptime(words, date_format).date().isoformat())
    return dates.pop() if len(dates) == 1 else None


def _parse_temperature_unit(text: str) -> Values:
    unit = _normalise_unit(_normalise_text(text))
    if not _find_converter(_TEMPERATURE, unit):
        raise ValueError("is not C, F or K; if the column is not the file's temperature unit, rename it")
    return {"unit": unit.removeprefix("deg")[0].upper()}


def _parse_quantity(text: str, column: Column) -> Values:
    text, field = _normalise_text(text).lstrip("'~≈ "), column.field
    if field == "wind_m_s" and text in ("calm", "still", "none"):
        return {field: 0.0}
    if not (match := _QUANTITY.fullmatch(text)):
        raise ValueError("is not a number")
    units, cell_unit = _COLUMNS[field][1], _normalise_unit(match[2])
    unit = cell_unit or column.unit
    if (convert := _find_converter(units, unit) if unit else float) is None:
        unit_names = ", ".join(names.split("|")[0] for names in units)
        raise ValueError(f"has the unit `{unit[:80]}`; use {unit_names or 'none'}")
    is_percent = _find_converter(_PERCENT, unit) is not None
    number = _parse_number(match[1], field in ("load_a", "rated_a") and unit != "ka" and not is_percent)
    if field == "humidity_percent" and number <= 1 and not cell_unit:
        number *= 100
    if field == "load_a" and 0 < number < 1 and not unit:
        raise ValueError("could be amperes or a fraction of the rated current; add A, or write it with %")
    value = number if field == "scale" else round(convert(number), 3)
    return {"load_percent" if field == "load_a" and is_percent else field: value}


def _normalise_text(text: str) -> str:
    return unicodedata.normalize("NFKC", text.replace("º", "°").replace("−", "-")).strip().casefold()


def _normalise_header(header: str) -> str:
    return " ".join(re.sub(r"[_\-.:*]", " ", _normalise_text(header[:_MAX_HEADER_LENGTH])).split())


def _normalise_unit(text: str) -> str:
    return re.sub(r"[\s°.()\[\]]|^in ", "", text.strip())


def _find_converter(units: dict[str, Converter], unit: str) -> Converter | None:
    return next((convert for names, convert in units.items() if unit in names.split("|")), None)


def _parse_number(text: str, may_exceed_thousand: bool) -> float:
    text = text.strip()
    if re.fullmatch(r"\d{1,3}([ ']\d{3})+([.,]\d+)?", text):
        text = re.sub(r"[ ']", "", text)
    elif may_exceed_thousand and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text):
        raise ValueError("could be thousands or decimals; write it without the separator")
    elif "," in text and "." in text:
        text = text.replace(min(",", ".", key=text.index), "")
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise ValueError("is not a number") from None
