"""The survey sheet as one table of text in the standard columns, with a row for each input."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from irinspect.batch.inputs import Paths, to_path_list
from irinspect.batch.selection import mark_ignored_files
from irinspect.frames.discover import InputFile, discover_files
from irinspect.frames.sequence import expand_sequences
from irinspect.inspection.photo_pairing import has_dji_photo_name
from irinspect.inspection.survey_sheet.cells import EXTRA_PREFIX, Values
from irinspect.inspection.survey_sheet.discovery import find_sheets, read_sheets
from irinspect.inspection.survey_sheet.path_index import WHOLE_SURVEY, PathKey, get_path_key
from irinspect.inspection.survey_sheet.sheet_values import SheetValues, merge_layers
from irinspect.runtime.errors import FileError
from irinspect.storage.atomic_writes import write_table
from irinspect.storage.workbook_writer import write_workbook

_HEADERS = {
    **{name: name for name in ("site", "bay", "asset", "thermographer", "weather")},
    "ambient_c": "ambient (°C)",
    "humidity_percent": "humidity (%)",
    "wind_m_s": "wind (m/s)",
    "load_a": "load (A)",
    "rated_a": "rated current (A)",
    "emissivity": "emissivity",
    "distance_m": "distance (m)",
    "reflected_c": "reflected (°C)",
    "unit": "unit",
    "scale": "scale",
    "offset_c": "offset (°C)",
    "phase": "phase",
    "date": "date",
}
WHOLE_SURVEY_NAME = "all"


@dataclass(frozen=True)
class SheetTable:
    """The header `columns`, of which the first is `file`, and the `rows`, of which the first is `all`."""

    columns: list[str]
    rows: list[list[str]]


def load_sheet_table(
    paths: Paths, sheet_path: str | PathLike[str] | None = None, encoding: str | None = None
) -> SheetTable:
    """Return a row for the whole survey, each directory and each file, filled from the survey sheet if there is one.

    Args:
        paths: The files and directories of the survey.
        sheet_path: The sheet. By default, each survey.csv or survey.xlsx among the inputs.
        encoding: The encoding of a CSV sheet that is not Unicode.

    Returns:
        The table, which gives each file the same values as the sheet does. Unknown columns come last.

    Raises:
        InputError: `paths` hold no files, or the sheet is invalid.
    """
    path = Path(sheet_path) if sheet_path else None
    input_files, sheet_files = list_sheet_inputs(paths)
    frames = expand_sequences(input_files)
    values, _ = read_sheets(path, sheet_files, frames, encoding, None)
    row_keys = list_row_keys(input_files, path)
    # A frame of a sequence, or a photo, has a row only if the sheet names it.
    row_keys |= {frame.name: key for frame in frames if (key := get_path_key(frame)) in values.values_by_key}
    return build_sheet_table(row_keys, values)


def list_sheet_inputs(paths: Paths) -> tuple[list[InputFile], list[InputFile]]:
    """Return the files under `paths`, with the survey sheets left out, and those sheets."""
    input_files = mark_ignored_files(discover_files([Path(path) for path in to_path_list(paths)]), None)
    sheet_files = find_sheets(input_files)
    files = [file for file in input_files if not file.ignored and file not in sheet_files and file.path.is_file()]
    if not files:
        raise FileError(", ".join(map(str, to_path_list(paths))), "holds no files.")
    return files, sheet_files


def list_row_keys(input_files: Sequence[InputFile], sheet_path: Path | None = None) -> dict[str, PathKey]:
    """Return the key of each directory and file that gets a row, by its name. The sheet and DJI's photos get none."""
    row_keys = {}
    for file in input_files:
        is_sheet = sheet_path and file.path.name == sheet_path.name and file.path.resolve() == sheet_path.resolve()
        if not is_sheet and not has_dji_photo_name(file.name):
            row_keys[file.name], parts = (key := get_path_key(file)), file.name.split("/")
            row_keys |= {f"{'/'.join(parts[:-depth])}/": key[:-depth] for depth in range(1, len(parts))}
    return dict(sorted(row_keys.items()))


def build_sheet_table(row_keys: dict[str, PathKey], values: SheetValues) -> SheetTable:
    """Return the table that has a row for each of `row_keys`, filled from `values`."""

    def merge_values(keys: Sequence[PathKey]) -> Values:
        layers = (layer.get(key, {}) for layer in (values.defaults_by_key, values.values_by_key) for key in keys)
        return merge_layers(*layers)

    top_key = next((key[: -len(name.rstrip("/").split("/"))] for name, key in row_keys.items()), WHOLE_SURVEY)
    rows = {WHOLE_SURVEY_NAME: merge_values([top_key[:depth] for depth in range(len(top_key) + 1)])}
    for name, key in sorted(row_keys.items()):
        # A directory's row takes precedence over the `all` row of a sheet or tab below it.
        outer_names = {name for depth in range(len(key)) for name in values.values_by_key.get(key[:depth], {})}
        defaults = {
            name: value for name, value in values.defaults_by_key.get(key, {}).items() if name not in outer_names
        }
        rows[name] = merge_layers(defaults, values.values_by_key.get(key, {}))
    used_names = dict.fromkeys(name for row in rows.values() for name in row)
    headers = _HEADERS | {name: name.removeprefix(EXTRA_PREFIX) for name in used_names if name not in _HEADERS}
    headers.pop("load_percent", None)
    for name in [name for name in headers if name.lower() == f"{EXTRA_PREFIX}date"]:  # it is shown in our column
        for row in rows.values():
            row.setdefault("date", row.get(name, ""))
        del headers[name]
    return SheetTable(
        ["file", *headers.values()],
        [[name, *(_format_cell(row, field) for field in headers)] for name, row in rows.items()],
    )


def write_sheet_table(table: SheetTable, path: Path) -> None:
    """Write `table` to `path` atomically: as CSV if its suffix is .csv, and otherwise as a workbook."""
    rows = ([cell or None for cell in row] for row in table.rows)
    if path.suffix.lower() == ".csv":  # the header is ASCII, since Excel does not open CSV as UTF-8
        write_table(
            path, [name.replace("°", "") if name in _HEADERS.values() else name for name in table.columns], rows
        )
    else:
        write_workbook(path, {"Survey": (table.columns, rows)})


def _format_cell(values: Values, field: str) -> str:
    if field == "load_a" and "load_percent" in values:
        return f"{values['load_percent']:.10g} %"
    if isinstance(value := values.get(field, ""), str):
        return value
    if field in ("load_a", "rated_a") and not value.is_integer():
        return f"{value:.4f}"  # three decimals could be thousands
    return f"{value:.10g} %" if field == "humidity_percent" and value <= 1 else f"{value:.10g}"
