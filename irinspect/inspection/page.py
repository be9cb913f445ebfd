"""report.html: the read-only report of an inspection, as one file that can be sent to a client."""

import base64
from collections.abc import Iterable, Iterator
from typing import Any

from irinspect.detection.palettes import build_palette
from irinspect.inspection.export.coverage import list_labels, list_normal_items, list_uninspected_items
from irinspect.inspection.export.fault_text import describe_fault, describe_frame
from irinspect.inspection.export.letterhead import resolve_letterhead
from irinspect.inspection.export.overview import NORMAL_COLUMNS, build_overview, format_normal_row
from irinspect.inspection.image_files import IMAGE_DIRECTORY
from irinspect.inspection.page_images import compute_cache_key, encode_images, list_image_requests
from irinspect.inspection.survey import Survey
from irinspect.reporting.pages import write_page
from irinspect.storage.output_directory import OutputDirectory
from irinspect.thermal.units import DisplayUnit, convert_difference, convert_temperature, format_difference

PAGE_NAME = "report.html"
_PALETTES = {"Iron": "iron", "Rainbow": "rainbow", "White hot": "grey"}
_IMAGES_START_TAG = '<script id="images" type="application/json" data-cache-key="{}">'


def write_report_page(survey: Survey, directory: OutputDirectory) -> None:
    """Write report.html for `survey` in `directory`, and delete the image files that an older page loaded."""
    letterhead = resolve_letterhead(survey.connection)
    unit, overview = letterhead.unit, build_overview(survey, letterhead)
    grades = {grade.name: grade for grade in survey.grades}
    palettes = {title: build_palette(name).tolist() for title, name in _PALETTES.items()}
    normal_items, requests = list_normal_items(survey), list_image_requests(survey)
    data = {
        "grades": [grade._asdict() for grade in grades.values()],
        "unit": {"symbol": f"°{unit}", "gain": convert_difference(1, unit), "offset": convert_temperature(0, unit)},
        "palettes": list((palettes | {"Black hot": palettes["White hot"][::-1]}).items()),
        "active_count": len(survey.active_faults),
        "normal_columns": NORMAL_COLUMNS,
        "normal": [(format_normal_row(item, overview.site, unit), item.files) for item in normal_items],
        "uninspected": list_uninspected_items(survey),
    }
    images_start_tag = _IMAGES_START_TAG.format(compute_cache_key(survey, requests))
    write_page(
        directory,
        PAGE_NAME,
        "inspection/templates/survey.html",
        survey=survey,
        overview=overview,
        logo=base64.b64encode(letterhead.logo).decode(),
        data=data,
        arrays={
            "faults": (describe_fault(fault, grades, unit) for fault in survey.faults),
            "frames": _describe_frames(survey, unit),
        },
        images_start_tag=images_start_tag,
        images=_read_embedded_images(directory, images_start_tag) or encode_images(survey, requests),
    )
    directory.delete_files(directory.list_files(f"{IMAGE_DIRECTORY}/*"))


def _read_embedded_images(directory: OutputDirectory, start_tag: str) -> Iterable[str] | None:
    """Return the line after `start_tag` in the existing page, so that unchanged images are not encoded again."""
    if not (path := directory.path / PAGE_NAME).is_file():
        return None
    with path.open("rb") as stream:
        expected_line = start_tag.encode()
        if any(line.rstrip() == expected_line for line in stream):
            return [stream.readline().rstrip().decode(errors="replace")]  # an edited page is refused, not replaced
    return None


def _describe_frames(survey: Survey, unit: DisplayUnit) -> Iterator[dict[str, Any]]:
    for frame in survey.frames.values():
        labelled_detections = enumerate(zip(list_labels(frame), frame.record.detections, strict=True))
        yield describe_frame(frame, unit) | {
            "file": frame.file,
            "scale_range_c": frame.scale_range_c,
            "range_c": (frame.metadata.min_c, frame.metadata.max_c),
            "min_clipped_c": frame.min_clipped_c,
            "has_photo": bool(frame.photo_file or frame.photo_name),
            "boxes": [
                (label, detection[2:], frame.equipment.get(index)) for index, (label, detection) in labelled_detections
            ],
            "candidates": [
                ((row["x"], row["y"]), row["max_c"], format_difference(row["delta_k"], unit), row["reason"])
                for row in (candidate.to_row() for candidate in frame.suppressed_candidates)
            ],
        }
