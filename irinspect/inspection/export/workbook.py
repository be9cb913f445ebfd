"""The workbook of an inspection, in °C or °F. Like the PDF, it is the client's copy."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from irinspect.batch.tables import DETECTION_COLUMNS, FRAME_COLUMNS, TableRow
from irinspect.inspection.export.coverage import (
    NormalItem,
    UninspectedItem,
    format_cause,
    list_labels,
    list_normal_items,
    list_uninspected_items,
    remove_option_sentences,
)
from irinspect.inspection.export.fault_text import REVIEW_TITLES, format_component
from irinspect.inspection.export.headers import format_header
from irinspect.inspection.export.letterhead import Letterhead
from irinspect.inspection.export.overview import build_overview, format_count
from irinspect.inspection.survey import Survey
from irinspect.inspection.tables import LOCATION_COLUMNS, build_detection_rows, build_frame_rows
from irinspect.storage.workbook_writer import Worksheet, write_workbook
from irinspect.thermal.reasons import format_part_name
from irinspect.thermal.units import DisplayUnit, convert_difference, convert_temperature

_READING_COLUMNS = ("max_c", "reference_c", "delta_k", "above_ambient_k", "full_load_delta_k", "at_least")
_FAULT_COLUMNS = (
    *("number", "grade", *LOCATION_COLUMNS, "part_name", "phase", *_READING_COLUMNS, "action", "probable_causes"),
    *("repair", "review", "reviewer", "reviewed_at", "comment", "qualifiers", "reason", "observation_count", "file"),
    "fault_id",
)
_FINDING_COLUMNS = (
    *("fault_number", "file", "grade", *LOCATION_COLUMNS, "part_name", "phase", *_READING_COLUMNS),
    *("relative_percent", "action", "review", "added", "comment", "qualifiers", "reason", "equipment", "part"),
    *("kind", "basis", "x", "y", "reference_x", "reference_y"),
    *(f"original_{name}" for name in ("grade", "reference_c", "delta_k", "asset")),
    *("fault_id", "finding_id"),
)
_CONVERTERS_BY_SUFFIX = {"_c": convert_temperature, "_k": convert_difference}
_COLUMN_WIDTHS = {
    **dict.fromkeys(("Grade", "Site", "Asset", "Review", "Status", "Camera", "Taken", "Fault ID", "Finding ID"), 21),
    **dict.fromkeys(("File", "Files", "Component", "Action", "Equipment", "Limited by", "Comment", "Item"), 34),
    **dict.fromkeys(("Probable cause", "Repair", "Cause", "Message"), 50),
    **dict.fromkeys(("Reason", "Details"), 100),
    "No.": 7,
}
_STATUS_TITLES = {"ok": "Inspected", "failed": "Could not be read"}


def write_report_workbook(path: Path, survey: Survey, letterhead: Letterhead) -> None:
    """Write the workbook, one row at a time.

    Args:
        path: A temporary path of `OutputDirectory.write_file`.
        survey: The inspection.
        letterhead: A result of `resolve_letterhead`.
    """
    unit = letterhead.unit
    normal_rows = (item._asdict() | {"files": ", ".join(item.files)} for item in list_normal_items(survey))
    worksheets = {
        "Summary": (("Item", "Details"), _list_summary_rows(survey, letterhead)),
        "Faults": _build_worksheet(_FAULT_COLUMNS, _build_fault_rows(survey, unit), unit, survey),
        "Findings": _build_worksheet(_FINDING_COLUMNS, _build_finding_rows(survey, unit), unit, survey),
        "Found normal": _build_worksheet(NormalItem._fields, normal_rows, unit),
        "Not inspected": _build_worksheet(
            UninspectedItem._fields, (i._asdict() for i in list_uninspected_items(survey)), unit
        ),
        "Equipment": _build_worksheet((*DETECTION_COLUMNS, *LOCATION_COLUMNS), _build_equipment_rows(survey), unit),
        "Frames": _build_worksheet(FRAME_COLUMNS, _build_frame_rows(survey), unit, survey),
    }
    grade_colours = {grade.title: grade.colour for grade in survey.grades}
    write_workbook(path, worksheets, column_widths=_COLUMN_WIDTHS, cell_colours=grade_colours)


def _list_summary_rows(survey: Survey, letterhead: Letterhead) -> list[tuple[str, str]]:
    overview = build_overview(survey, letterhead)
    grades = overview.grades if survey.measured_frames else []
    rows = [
        ("Report", overview.title),
        ("Review", overview.review_notice),
        ("Company", overview.company),
        ("Site", overview.site),
        *overview.properties,
        ("Result", overview.result),
        *((grade["title"], f"{format_count(grade['fault_count'], 'fault')}. {grade['action']}") for grade in grades),
        ("Summary", overview.summary),
        *(("Warning", warning) for warning in overview.warnings),
        *overview.conditions,
    ]
    return [(title, text) for title, text in rows if text]


def _build_fault_rows(survey: Survey, unit: DisplayUnit) -> Iterator[TableRow]:
    titles = {grade.name: grade.title for grade in survey.grades}
    for fault in survey.faults:
        words = {"grade": titles[fault.grade], "review": REVIEW_TITLES[fault.status]}
        yield fault.to_row(unit) | words | {"part_name": format_component(fault)}


def _build_finding_rows(survey: Survey, unit: DisplayUnit) -> Iterator[TableRow]:
    """Yield the observations of each fault in turn, its best view first."""
    titles = {grade.name: grade.title for grade in survey.grades}
    for fault in survey.faults:
        for reviewed in fault.observations:
            row = reviewed.to_row(unit)
            yield row | {
                "fault_number": fault.number,
                "grade": titles[row["grade"]],
                "original_grade": titles.get(row.get("original_grade", "")),
                "review": REVIEW_TITLES[reviewed.status],
                "kind": row["kind"].replace("_", " "),
                "part_name": fault.part_name or format_part_name(reviewed.finding),
            }


def _build_equipment_rows(survey: Survey) -> Iterator[TableRow]:
    for frame in survey.frames.values():
        for row, label in zip(build_detection_rows([frame]), list_labels(frame), strict=True):
            yield {**row, "label": label}


def _build_frame_rows(survey: Survey) -> Iterator[TableRow]:
    for row in build_frame_rows(survey):
        file, status, message = row["file"], row["status"], row["message"]
        if status != "ignored":
            title = _STATUS_TITLES.get(status, status.replace("_", " ").capitalize())
            text = remove_option_sentences(message) if status == "ok" else format_cause(file, message)
            yield {**row, "status": title, "message": text}


def _build_worksheet(
    columns: Sequence[str], rows: Iterable[TableRow], unit: DisplayUnit, survey: Survey | None = None
) -> Worksheet:
    """Return `rows` in `unit` under worded headers. With `survey`, its sheet's other columns follow, as typed."""
    converters = {name: _CONVERTERS_BY_SUFFIX.get(name[-2:]) for name in columns}
    headers, extra_columns = [format_header(name, unit) for name in columns], survey.extra_columns if survey else []

    def get_cell(row: TableRow, name: str) -> object:
        value, convert = row.get(name), converters[name]
        if isinstance(value, bool):
            return "yes" if value else None
        return round(convert(value, unit), 2) if convert and value is not None else value

    def list_cells(row: TableRow) -> list[Any]:
        frame = survey.frames.get(row["file"]) if survey else None
        extra_cells = frame.extra_cells if frame else {}
        return [*(get_cell(row, name) for name in columns), *map(extra_cells.get, extra_columns)]

    used_headers = {header.casefold() for header in headers}
    headers += [f"{name} (survey sheet)" if name.casefold() in used_headers else name for name in extra_columns]
    return headers, map(list_cells, rows)
