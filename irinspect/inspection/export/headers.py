"""The headers of the workbook: words with units, in place of the column names of the CSV tables."""

from irinspect.thermal.units import DisplayUnit

_TITLES = {
    "number": "No.",
    "fault_number": "Fault no.",
    "fault_id": "Fault ID",
    "finding_id": "Finding ID",
    "observation_count": "Observations",
    "max_c": "Maximum",
    "min_c": "Minimum",
    "delta_k": "Difference",
    "above_ambient_k": "Above the air",
    "full_load_delta_k": "Difference at full load, estimated",
    "relative_percent": "Relative difference",
    "ambient_c": "Air temperature",
    "reflected_c": "Reflected temperature",
    "rated_a": "Rated current",
    "load_percent": "Load, of rated",
    "at_least": "Over the camera's range",
    "part_name": "Component",
    "part": "Graded as",
    "probable_causes": "Probable cause",
    "basis": "Reference chosen from",
    "qualifiers": "Limited by",
    "added": "Added by the reviewer",
    "label": "Equipment",
    "score": "Confidence",
    "x": "Peak column (px)",
    "y": "Peak row (px)",
    "reference_x": "Reference column (px)",
    "reference_y": "Reference row (px)",
    "x1": "Left (px)",
    "y1": "Top (px)",
    "x2": "Right (px)",
    "y2": "Bottom (px)",
    "width": "Width (px)",
    "height": "Height (px)",
    "latitude": "Latitude (°)",
    "longitude": "Longitude (°)",
}
_SYMBOLS_BY_SUFFIX = {"_c": "°C", "_k": "K", "_percent": "%", "_m_s": "m/s", "_m": "m", "_a": "A"}


def format_header(column: str, unit: DisplayUnit) -> str:
    """Return the header for the CSV column `column`: `delta_k` gives `Difference (K)` or, with `unit` F, `(°F)`."""
    suffix = next((suffix for suffix in _SYMBOLS_BY_SUFFIX if column.endswith(suffix)), "")
    name = column.removeprefix("original_")
    title = _TITLES.get(name) or name.removesuffix(suffix).replace("_", " ").capitalize()
    if name != column:
        title += " before the review"
    symbol = "°F" if unit == "F" and suffix in ("_c", "_k") else _SYMBOLS_BY_SUFFIX.get(suffix)
    return f"{title} ({symbol})" if symbol else title
