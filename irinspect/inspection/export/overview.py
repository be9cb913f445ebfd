"""The text with which the page, the PDF and the workbook open. All three are the client's copy."""

from dataclasses import dataclass
from typing import Any

from irinspect.inspection.export.conditions_text import format_conditions, format_period
from irinspect.inspection.export.coverage import NormalItem
from irinspect.inspection.export.credentials import resolve_credentials
from irinspect.inspection.export.fault_text import NOT_REVIEWED, Properties, select_known
from irinspect.inspection.export.form import get_site
from irinspect.inspection.export.letterhead import Letterhead
from irinspect.inspection.export.profile import CameraDetails
from irinspect.inspection.survey import Survey, format_names
from irinspect.thermal.units import DisplayUnit, format_temperature

DEFAULT_TITLE = "Thermal inspection"
NORMAL_COLUMNS = ("Asset or location", "Files", "Equipment in view", "Maximum", "Limited by")


@dataclass(frozen=True)
class Overview:
    """The cover and the conditions of a report.

    Attributes:
        title: The user's title, or `DEFAULT_TITLE`.
        site: Empty if nobody named it.
        company: The user's company.
        thermographer: The person who signs.
        certificate: That person's certificate.
        properties: The client, the dates, the thermographer and the cameras.
        review_notice: What has not been reviewed; empty if everything has.
        result: One sentence with the counts.
        summary: The user's own summary.
        grades: The fields of each `GradeSummary` that is in the rule pack or has a fault, worst first.
        warnings: What limits the whole survey.
        conditions: The weather, the load and the method.
    """

    title: str
    site: str
    company: str
    thermographer: str
    certificate: str
    properties: Properties
    review_notice: str
    result: str
    summary: str
    grades: list[dict[str, Any]]
    warnings: list[str]
    conditions: Properties


def build_overview(survey: Survey, letterhead: Letterhead) -> Overview:
    """Return the overview of `survey` under `letterhead`, which is a result of `resolve_letterhead`."""
    details = survey.details
    thermographer, certificate, cameras = resolve_credentials(survey, details, letterhead.profile)
    properties = {
        "Client": details.client,
        "Surveyed": details.survey_date or format_period(survey),
        "Thermographer": thermographer,
        "Certificate": certificate,
    }
    return Overview(
        details.title or DEFAULT_TITLE,
        get_site(survey),
        letterhead.company,
        thermographer,
        certificate,
        select_known(properties) + [("Camera", text) for text in map(_format_camera, cameras.values()) if text],
        _format_review_notice(survey, letterhead),
        _format_result(survey),
        details.summary,
        [grade._asdict() for grade in survey.grades if grade.is_in_pack or grade.fault_count],
        survey.warnings,
        format_conditions(survey, letterhead.unit),
    )


def format_normal_row(item: NormalItem, site: str, unit: DisplayUnit) -> tuple[str, ...]:
    """Return the cells of `item` under `NORMAL_COLUMNS`. Its site is left out if it is the report's `site`."""
    location = ", ".join(filter(None, ("" if item.site == site else item.site, item.bay, item.asset)))
    if location and not item.asset:  # the other equipment of that bay may have faults
        location += ", asset not named"
    return location, format_names(item.files), item.equipment, format_temperature(item.max_c, unit), item.qualifiers


def format_count(count: int, noun: str) -> str:
    """Return `count` with `noun` in the singular or the plural."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _format_camera(camera: CameraDetails) -> str:
    parts = {
        "": camera.camera,
        "serial ": camera.camera_serial,
        "lens ": camera.lens,
        "calibrated ": camera.calibration_date,
    }
    return " · ".join(prefix + text for prefix, text in parts.items() if text)


def _format_review_notice(survey: Survey, letterhead: Letterhead) -> str:
    unreviewed_count = sum(not fault.status for fault in survey.active_faults)
    if letterhead.is_draft and not survey.faults:
        return f"{NOT_REVIEWED}: this report was made automatically, and no thermographer has checked it."
    total = format_count(len(survey.active_faults), "fault")
    return f"{NOT_REVIEWED} by a thermographer: {unreviewed_count:,} of {total}." if unreviewed_count else ""


def _format_result(survey: Survey) -> str:
    if not survey.measured_frames:
        return "No thermogram could be measured, so nothing is known of faults."
    frames, fault_count = format_count(len(survey.measured_frames), "thermogram"), len(survey.active_faults)
    if not fault_count:
        return f"No fault was found in {frames}."
    return f"{format_count(fault_count, 'fault')} {'was' if fault_count == 1 else 'were'} found in {frames}."
