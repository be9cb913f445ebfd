"""A survey as the JSON values that browser/review/types.ts declares."""

from typing import Any

from irinspect.batch.records import FrameRecord
from irinspect.inspection.faults import Fault
from irinspect.inspection.frame_store import SurveyFrame
from irinspect.inspection.review_session import ReviewState
from irinspect.inspection.reviews import ReviewedFinding
from irinspect.inspection.survey import Survey
from irinspect.thermal.reasons import format_part_name
from irinspect.thermal.suppression import SuppressedCandidate

type View = dict[str, Any]


def build_overview(state: ReviewState) -> View:
    """Return the faults of `state`, worst first, with the grades and the warnings of its survey."""
    survey = state.survey
    return {
        "revision": state.revision,
        "measured_frame_count": len(survey.measured_frames),
        "grades": [grade._asdict() for grade in survey.grades],
        "parts": [part.title for part in survey.pack.parts.values()],
        "warnings": survey.warnings,
        "operator_notes": survey.operator_notes,
        "faults": [_build_fault(fault) for fault in survey.faults],
    }


def build_frame_summary(survey: Survey, record: FrameRecord) -> View:
    """Return the row of the input `record` in the list of frames."""
    frame, findings = survey.frames.get(record.file), survey.findings_by_file.get(record.file, ())
    return {
        "file": record.file,
        "status": record.status,
        "message": record.message,
        "has_image": frame is not None,
        "max_c": frame and frame.metadata.max_c,
        "is_clipped": frame is not None and frame.min_clipped_c is not None,
        "grade": next((reviewed.finding.grade for reviewed in findings if reviewed.status != "rejected"), None),
        "candidate_count": len(frame.suppressed_candidates) if frame else 0,
    }


def build_frame_details(survey: Survey, frame: SurveyFrame) -> View:
    """Return what the page shows of `frame` besides its pixels."""
    metadata = frame.metadata
    return {
        **_select_attributes(frame, "file", "scale_range_c", "min_clipped_c", "is_remeasured"),
        **_select_attributes(metadata, "width", "height", "format", "camera", "min_c", "max_c"),
        "message": frame.record.message,
        "captured_at": metadata.captured_at and metadata.captured_at.replace(tzinfo=None),  # the camera's clock
        "image_version": frame.preview_name,
        "has_photo": bool(frame.photo_name or frame.photo_file),
        "settings": _select_attributes(metadata, "emissivity", "reflected_c", "distance_m"),
        "findings": [_build_finding(reviewed) for reviewed in survey.findings_by_file.get(frame.file, ())],
        "candidates": [_build_candidate(candidate) for candidate in frame.suppressed_candidates],
        "equipment": [
            detection._asdict() | {"max_c": frame.equipment[index].max_c if index in frame.equipment else None}
            for index, detection in enumerate(frame.record.detections)
        ],
    }


def _build_fault(fault: Fault) -> View:
    representative = fault.representative
    return {
        **_select_attributes(fault, "fault_id", "number", "grade", "status", "is_stale", "reviewer", "reviewed_at"),
        **_select_attributes(fault, "comment", "probable_causes", "repair"),
        "asset": fault.asset or "",
        "part": fault.part_name,
        "phase": fault.phase or "",
        "detected_part": format_part_name(representative.finding) if representative.finding.equipment else "",
        "is_regraded": bool(representative.reviewer_grade_title),
        "observations": [_build_observation(reviewed) for reviewed in fault.observations],
    }


def _build_observation(reviewed: ReviewedFinding) -> View:
    return {
        **_select_attributes(reviewed, "finding_id", "file"),
        **_select_attributes(reviewed.frame.metadata, "width", "height"),
        **_select_attributes(reviewed.finding, "x", "y", "max_c", "delta_k", "at_least"),
    }


def _build_finding(reviewed: ReviewedFinding) -> View:
    finding, original = reviewed.finding, reviewed.original
    reference = finding.reference_x, finding.reference_y
    return {
        **_build_observation(reviewed),
        **_select_attributes(finding, "reference_c", "above_ambient_k", "full_load_delta_k"),
        "reference": reference,
        "has_moved_reference": original is not None and reference != (original.reference_x, original.reference_y),
        "reason": reviewed.format_reason(),
    }


def _build_candidate(candidate: SuppressedCandidate) -> View:
    row = candidate.to_row()
    return {name: row[name] for name in ("x", "y", "max_c", "delta_k", "reason")}


def _select_attributes(source: object, *names: str) -> View:
    return {name: getattr(source, name) for name in names}
