"""The content of the PDF report. `survey.typ` has its layout."""

import tempfile
from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import Any

from irinspect.detection.palettes import build_palette
from irinspect.inspection.export.coverage import list_normal_items, list_uninspected_items
from irinspect.inspection.export.fault_text import describe_fault, describe_frame
from irinspect.inspection.export.letterhead import Letterhead
from irinspect.inspection.export.overview import NORMAL_COLUMNS, build_overview, format_normal_row
from irinspect.inspection.export.typesetting import typeset_pdf
from irinspect.inspection.grid_codec import decode_tenths
from irinspect.inspection.previews import render_tenths, shrink_jpeg
from irinspect.inspection.survey import Survey

MAX_FAULT_PAGES = 1000
MAX_OTHER_OBSERVATIONS = 8
"""For each fault."""
MAX_TABLE_ROWS = 5000
_PALETTE_STOP_COUNT = 17
_THERMOGRAM_SIDE_PX, _PHOTO_SIDE_PX, _JPEG_QUALITY = 1280, 800, 88


def render_pdf(survey: Survey, letterhead: Letterhead) -> bytes:
    """Return the report to sign, as a PDF.

    Args:
        survey: The inspection, with its database open.
        letterhead: A result of `resolve_letterhead`.
    """
    unit, overview, active_count = letterhead.unit, build_overview(survey, letterhead), len(survey.active_faults)
    grades = {grade.name: grade for grade in survey.grades}
    faults = [describe_fault(fault, grades, unit) for fault in survey.faults[:MAX_TABLE_ROWS]]
    for fault in faults:
        fault["observation_count"] = len(fault["observations"])
        del fault["observations"][1 + MAX_OTHER_OBSERVATIONS :]
    pages = faults[: min(active_count, MAX_FAULT_PAGES)]
    normal_items, uninspected_items = list_normal_items(survey), list_uninspected_items(survey)
    warnings = list(overview.warnings)
    max_row_count = max(len(survey.faults), len(normal_items), len(uninspected_items))
    if active_count > len(pages) or max_row_count > MAX_TABLE_ROWS:
        warnings.append(
            f"At most {MAX_FAULT_PAGES:,} faults have a page, and tables end at {MAX_TABLE_ROWS:,} rows. "
            "The workbook has all."
        )
    with tempfile.TemporaryDirectory() as directory_name:
        build_directory = Path(directory_name)
        (build_directory / "logo.png").write_bytes(letterhead.logo)
        document = vars(overview) | {
            "warnings": warnings,
            "has_logo": bool(letterhead.logo),
            "issue_date": date.today().isoformat(),
            "is_measured": bool(survey.measured_frames),
            "grades_by_name": {name: grade._asdict() for name, grade in grades.items()},
            "faults": faults[:active_count],
            "page_count": len(pages),
            "rejected": faults[active_count:],
            "frames": _write_frames(survey, letterhead, pages, build_directory),
            "normal_columns": NORMAL_COLUMNS,
            "normal": [format_normal_row(item, overview.site, unit) for item in normal_items[:MAX_TABLE_ROWS]],
            "uninspected": uninspected_items[:MAX_TABLE_ROWS],
            "palette": build_palette("iron", _PALETTE_STOP_COUNT).tolist(),
        }
        return typeset_pdf(document, build_directory)


def _write_frames(
    survey: Survey, letterhead: Letterhead, faults: Iterable[dict[str, Any]], build_directory: Path
) -> dict[str, dict[str, Any]]:
    """Write the images of the frames that `faults` show, and return their descriptions and image names by file."""
    frames = {}
    files = dict.fromkeys(observation["file"] for fault in faults for observation in fault["observations"])
    for index, frame in enumerate(survey.frames[file] for file in files):
        assert frame.scale_range_c  # a frame with findings has temperatures
        tenths = decode_tenths(survey.load_preview(frame), frame.metadata.width, frame.metadata.height)
        images = {
            "thermogram": render_tenths(tenths, frame.scale_range_c, _THERMOGRAM_SIDE_PX, _JPEG_QUALITY),
            "photo": shrink_jpeg(survey.load_photo(frame), _PHOTO_SIDE_PX, _JPEG_QUALITY),
        }
        names = {role: f"{role}{index}.jpg" for role, content in images.items() if content}
        for role, name in names.items():
            (build_directory / name).write_bytes(images[role])
        frames[frame.file] = describe_frame(frame, letterhead.unit) | {"photo": None} | names
    return frames
