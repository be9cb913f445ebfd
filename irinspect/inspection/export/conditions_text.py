"""When, under which conditions and by which method a survey was made, as the reports word it."""

from irinspect.inspection.export.coverage import list_labels
from irinspect.inspection.export.fault_text import Properties, select_known
from irinspect.inspection.survey import Survey, format_names
from irinspect.thermal.detector_evidence import AMBIGUOUS_LABEL
from irinspect.thermal.hot_spots import MIN_RISE_K
from irinspect.thermal.qualifiers import Qualifier
from irinspect.thermal.units import DisplayUnit, format_difference, format_temperature

_NUMERIC_CONDITIONS = {
    "ambient_c": ("Ambient air", "°C"),
    "humidity_percent": ("Humidity", "%"),
    "wind_m_s": ("Wind", "m/s"),
    "load_a": ("Load", "A"),
    "load_percent": ("Load, of rated", "%"),
    "rated_a": ("Rated current", "A"),
}
_UNIT_NAMES = {"C": "Celsius", "F": "Fahrenheit", "K": "kelvin"}


def format_period(survey: Survey) -> str:
    """Return the first and the last capture time, to the minute. For a frame without one, the sheet's date counts."""
    texts = {
        time.replace(tzinfo=None).isoformat(" ", "minutes")
        if (time := frame.metadata.captured_at)
        else frame.conditions.date
        for frame in survey.frames.values()
    }
    known_texts = sorted(filter(None, texts))
    return " to ".join(dict.fromkeys(known_texts[:1] + known_texts[-1:]))


def format_conditions(survey: Survey, unit: DisplayUnit) -> Properties:
    """Return the rows of the table of conditions and method, with temperatures in `unit`."""
    rows, frame_count = {"Weather": format_names(survey.collect_condition("weather"))}, len(survey.measured_frames)
    for name, (title, symbol) in _NUMERIC_CONDITIONS.items():
        if values := survey.collect_condition(name):
            endpoints = (round(min(values), 1), round(max(values), 1))
            texts = (format_temperature(v, unit, "g") if symbol == "°C" else f"{v:g} {symbol}" for v in endpoints)
            rows[title] = " to ".join(dict.fromkeys(texts))
            if len(values) < frame_count:
                rows[title] += f", given for {len(values)} of {frame_count} frames"
    rows.setdefault("Ambient air", "Not given, so the column against ambient air was not applied.")
    if unknown_names := [name for name in ("Wind", "Load") if not any(title.startswith(name) for title in rows)]:
        rows[" and ".join(unknown_names).capitalize()] = "Not given. Low load and wind hide faults."
    if assumed_count := survey.count_qualifiers()[Qualifier.UNIT_ASSUMED]:
        rows["Unit"] = f"Celsius was assumed for {assumed_count} of the files, which name none."
    elif survey.settings.unit:
        exception = ", unless the survey sheet gives one" if survey.collect_condition("unit") else ""
        rows["Unit"] = f"Files that name no unit were read as {_UNIT_NAMES[survey.settings.unit]}{exception}."
    rows["Graded by"] = f"{survey.pack.name}. {survey.pack.source}"
    rows["Method"] = (
        "Found automatically. A spot is set against the same part of another phase or, where none is matched, its "
        f"surroundings. One under {format_difference(MIN_RISE_K, unit, 'g')} above them is not looked for. "
        "A fault that several thermograms show has the worst of their grades."
    )
    if count := sum(list_labels(frame).count(AMBIGUOUS_LABEL) for frame in survey.frames.values()):
        rows["Equipment"] = (
            f"The software cannot tell an arrester from a post insulator in {count} of its detections, which are named "
            f"“{AMBIGUOUS_LABEL}”."
        )
    if count := sum(len(frame.suppressed_candidates) for frame in survey.frames.values()):
        rows["Suppressed"] = f"Warm spots that the software classified as no fault: {count}."
    metadata = survey.metadata
    rows["Software"] = (
        f"irinspect {metadata.software_version}, model {metadata.model_name} ({metadata.model_sha256[:12]})"
    )
    return select_known(rows)
