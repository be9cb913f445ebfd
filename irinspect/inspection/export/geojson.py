"""The map of an inspection, as GeoJSON points at the camera's positions."""

import json
from typing import Any

from irinspect.inspection.frame_store import SurveyFrame
from irinspect.inspection.survey import Survey
from irinspect.inspection.tables import LOCATION_COLUMNS

_FINDING_PROPERTIES = (
    *("number", "file", *LOCATION_COLUMNS, "equipment", "grade", "action", "max_c", "reference_c", "delta_k"),
    *("review", "comment", "kind", "reason", "fault_id"),
)


def format_geojson(survey: Survey) -> bytes | None:
    """Return a point for each active finding and for each frame without one, or None if no frame has a position."""
    frames = {file: frame for file, frame in survey.frames.items() if frame.metadata.latitude is not None}
    if not frames:
        return None
    rows = [finding.to_row() for finding in survey.active_findings if finding.file in frames]
    points = [{name: row.get(name) for name in _FINDING_PROPERTIES} for row in rows]
    files_with_findings = {row["file"] for row in rows}
    points += [_describe_frame(frame) for file, frame in frames.items() if file not in files_with_findings]
    features = [_build_feature(frames[str(properties["file"])], properties) for properties in points]
    text = json.dumps({"type": "FeatureCollection", "features": features}, ensure_ascii=False)
    return text.encode(errors="backslashreplace")  # for a lone surrogate, this is the JSON escape


def _describe_frame(frame: SurveyFrame) -> dict[str, Any]:
    kind = "no_finding" if frame.has_temperatures else "not_inspected"
    location = {name: getattr(frame.conditions, name) for name in LOCATION_COLUMNS}
    return {"file": frame.file, "kind": kind, "max_c": frame.metadata.max_c} | location


def _build_feature(frame: SurveyFrame, properties: dict[str, Any]) -> dict[str, Any]:
    geometry = {"type": "Point", "coordinates": [frame.metadata.longitude, frame.metadata.latitude]}
    return {"type": "Feature", "geometry": geometry, "properties": properties}
