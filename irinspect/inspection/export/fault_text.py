"""What the page and the PDF show of one fault, as JSON values."""

from collections.abc import Mapping
from typing import Any

from irinspect.inspection.faults import Fault
from irinspect.inspection.frame_store import SurveyFrame
from irinspect.inspection.reviews import ReviewedFinding
from irinspect.inspection.survey import GradeSummary
from irinspect.thermal.findings import Finding
from irinspect.thermal.reasons import format_part_name
from irinspect.thermal.units import DisplayUnit, format_difference, format_temperature

NOT_REVIEWED = "Not yet reviewed"
REVIEW_TITLES = {"": NOT_REVIEWED, "accepted": "Accepted", "rejected": "Rejected"}
_SCALE_LABEL_COUNT = 5

type Properties = list[tuple[str, str]]
"""The title and text of each row of a two-column table."""


def describe_fault(fault: Fault, grades: Mapping[str, GradeSummary], unit: DisplayUnit) -> dict[str, Any]:
    """Return the text of a fault and of its observations: the best view, and then the others that are not rejected.

    Args:
        fault: The fault.
        grades: The survey's grades, by name.
        unit: The unit of the temperatures.
    """
    best = fault.representative
    conditions, component = best.frame.conditions, format_component(fault)
    properties = {
        "Site": conditions.site,
        "Bay": conditions.bay,
        "Asset": fault.asset,
        "Component": component[:1].upper() + component[1:],
        "Phase": fault.phase or "Not recorded",
        "Probable cause": fault.probable_causes,
        "Repair": fault.repair,
        "Comment": fault.comment,
    }
    subject = (
        fault.asset,
        component if fault.part_name or best.finding.equipment else "",
        fault.phase and f"phase {fault.phase}",
    )
    observations = [best, *(other for other in fault.other_observations if other.status != "rejected")]
    is_added = best.original is None and fault.status == "accepted"
    review = "Added by the reviewer" if is_added else REVIEW_TITLES[fault.status]
    review_date = fault.reviewed_at.date().isoformat() if fault.reviewed_at else ""
    signature = (fault.reviewer, review_date) if fault.status else ()
    return {
        "number": fault.number,
        "fault_id": fault.fault_id,
        "subject": ", ".join(filter(None, subject)),
        "grade": fault.grade,
        "review": review,
        "reviewer": ", ".join(filter(None, signature)),
        "comment": fault.comment,
        "properties": select_known(properties),
        "observations": [_describe_observation(reviewed, grades, unit) for reviewed in observations],
    }


def format_component(fault: Fault) -> str:
    """Return the part that the reviewer named, or else the one that the detected equipment implies."""
    finding = fault.representative.finding
    return fault.part_name or format_part_name(finding)


def describe_frame(frame: SurveyFrame, unit: DisplayUnit) -> dict[str, Any]:
    """Return the size of `frame`, its colour scale's labels, and how it was taken, with temperatures in `unit`."""
    metadata = frame.metadata
    properties = {
        "Taken": metadata.captured_at.isoformat(" ", "seconds") if metadata.captured_at else None,
        "Camera": " ".join(filter(None, (metadata.camera, metadata.serial_number))),
        "Position": None if metadata.latitude is None else f"{metadata.latitude:.5f}, {metadata.longitude:.5f}",
        "Measured with": _format_camera_settings(frame, unit),
        "Conditions": _format_conditions(frame, unit),
    }
    return {
        "width": metadata.width,
        "height": metadata.height,
        "scale_labels": _format_scale_labels(frame, unit),
        "overflow_label": f"▲ {format_temperature(max_c, unit)}"
        if (max_c := _get_overflow_c(frame)) is not None
        else "",
        "properties": select_known(properties),
    }


def select_known(properties: Mapping[str, str | None]) -> Properties:
    """Return the items of `properties` that have text."""
    return [(title, text) for title, text in properties.items() if text]


def _describe_observation(
    reviewed: ReviewedFinding, grades: Mapping[str, GradeSummary], unit: DisplayUnit
) -> dict[str, Any]:
    finding, reason = reviewed.finding, reviewed.format_reason(unit)
    if original_values := _format_original_values(reviewed, grades, unit):
        reason += f" Before the review: {original_values}."
    return {
        "file": reviewed.file,
        "grade": finding.grade,
        "peak": (finding.x, finding.y),
        "reference": (finding.reference_x, finding.reference_y),
        "readings": _format_readings(finding, unit),
        "reason": reason,
    }


def _format_scale_labels(frame: SurveyFrame, unit: DisplayUnit) -> list[str]:
    """Return the colour scale's labels from the top, which has `≥` if the frame is hotter than the scale."""
    if frame.scale_range_c is None:
        return []
    min_c, max_c = frame.scale_range_c
    step_k = (max_c - min_c) / (_SCALE_LABEL_COUNT - 1)
    top, *others = (format_temperature(max_c - index * step_k, unit) for index in range(_SCALE_LABEL_COUNT))
    return [f"≥ {top}" if _get_overflow_c(frame) is not None else top, *others]


def _get_overflow_c(frame: SurveyFrame) -> float | None:
    """Return the maximum of `frame` if it is above the top of the colour scale."""
    max_c, scale_range_c = frame.metadata.max_c, frame.scale_range_c
    return max_c if max_c is not None and scale_range_c and round(max_c, 1) > scale_range_c[1] else None


def _format_readings(finding: Finding, unit: DisplayUnit) -> Properties:
    """Return the maximum, the reference and the difference, in that order, and then the optional readings."""
    prefix = "≥ " if finding.at_least else ""
    differences_k = {
        "Difference": finding.delta_k,
        "Above the air": finding.above_ambient_k,
        "Full load, est.": finding.full_load_delta_k,
    }
    return [
        ("Body" if finding.basis == "like body" else "Maximum", prefix + format_temperature(finding.max_c, unit)),
        ("Reference", format_temperature(finding.reference_c, unit)),
        *((title, prefix + format_difference(k, unit)) for title, k in differences_k.items() if k is not None),
    ]


def _format_camera_settings(frame: SurveyFrame, unit: DisplayUnit) -> str:
    metadata = frame.metadata
    return _join_known_values(
        ("emissivity {:g}", metadata.emissivity),
        ("reflected {}", None if metadata.reflected_c is None else format_temperature(metadata.reflected_c, unit, "g")),
        ("distance {:g} m", metadata.distance_m),
    )


def _format_conditions(frame: SurveyFrame, unit: DisplayUnit) -> str:
    conditions = frame.conditions
    return _join_known_values(
        ("air {}", None if conditions.ambient_c is None else format_temperature(conditions.ambient_c, unit, "g")),
        ("humidity {:g}%", conditions.humidity_percent),
        ("wind {:.1f} m/s", conditions.wind_m_s),
        ("load {:g} A", conditions.load_a),
        ("load {:g}%", conditions.load_percent),
        ("rated {:g} A", conditions.rated_a),
    )


def _format_original_values(reviewed: ReviewedFinding, grades: Mapping[str, GradeSummary], unit: DisplayUnit) -> str:
    """Return the grade, reference and difference as computed, for those that the review changed."""
    if (original := reviewed.original) is None:
        return ""
    texts = {
        "grade": grades[original.grade].title.lower(),
        "reference_c": f"reference {format_temperature(original.reference_c, unit)}",
        "delta_k": f"difference {format_difference(original.delta_k, unit)}",
    }
    return ", ".join(text for name, text in texts.items() if getattr(original, name) != getattr(reviewed.finding, name))


def _join_known_values(*templates_and_values: tuple[str, object]) -> str:
    return ", ".join(template.format(value) for template, value in templates_and_values if value is not None)
