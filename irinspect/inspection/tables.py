"""The CSV tables of an inspection. The workbook has the same rows."""

from collections.abc import Iterable, Iterator, Sequence

from irinspect.batch.tables import DETECTION_COLUMNS, FRAME_COLUMNS, TableRow, build_frame_row, write_rows
from irinspect.inspection.frame_store import SurveyFrame
from irinspect.inspection.reviews import REVIEWABLE_COLUMNS
from irinspect.inspection.survey import Survey
from irinspect.storage.output_directory import OutputDirectory

LOCATION_COLUMNS = ("site", "bay", "asset")
FINDING_COLUMNS = (
    *("file", "kind", "x", "y", "max_c", "reference_c", "delta_k", "grade", "reason", "action"),
    *("equipment", "position", "above_ambient_k", "at_least", "reference_x", "reference_y", "basis", "part"),
    *("relative_percent", "full_load_delta_k", "qualifiers", *LOCATION_COLUMNS, "number", "review", "added", "comment"),
    *(f"original_{name}" for name in REVIEWABLE_COLUMNS),
    *("finding_id", "previous_review", "previous_grade", "component", "probable_causes", "repair"),
    *("fault_id", "phase", "part_name", "reviewer"),
)
FAULT_COLUMNS = (
    *("fault_id", "grade", "asset", "observation_count", "file", "x", "y", "number", "finding_id", "kind", "action"),
    *("max_c", "reference_c", "delta_k", "above_ambient_k", "full_load_delta_k", "at_least", "qualifiers", "reason"),
    *("site", "bay", "phase", "equipment", "component", "part", "part_name", "probable_causes", "repair"),
    *("review", "comment", "reviewer", "reviewed_at"),
)
CANDIDATE_COLUMNS = ("file", "x", "y", "max_c", "delta_k", "reason", "reference_c", "reference_x", "reference_y")


def build_frame_rows(survey: Survey) -> Iterator[TableRow]:
    """Yield the rows of frames.csv. A camera setting is the one that the temperatures were computed with."""
    for record in survey.records:
        frame = survey.frames.get(record.file)
        yield (vars(frame.conditions) if frame else {}) | build_frame_row(record)


def build_detection_rows(frames: Iterable[SurveyFrame]) -> Iterator[TableRow]:
    """Yield the rows of detections.csv for `frames`, with the `LOCATION_COLUMNS` too."""
    for frame in frames:
        shared_cells = {"file": frame.file} | {name: getattr(frame.conditions, name) for name in LOCATION_COLUMNS}
        for index, detection in enumerate(frame.record.detections):
            temperatures = frame.equipment.get(index)
            yield shared_cells | detection._asdict() | (temperatures._asdict() if temperatures else {})


def add_extra_columns(
    survey: Survey, columns: Sequence[str], rows: Iterable[TableRow]
) -> tuple[Sequence[str], Iterable[TableRow]]:
    """Append the survey sheet's other columns to a table.

    Args:
        survey: The inspection.
        columns: The table's own columns. A sheet column with one of these names gets the prefix `sheet_`.
        rows: Its rows, each with a `file`.

    Returns:
        The columns and the rows, with those of the sheet.
    """
    if not survey.extra_columns:
        return columns, rows
    names: dict[str, str] = {}
    for header in survey.extra_columns:
        name = header
        while name in columns or name in names.values():
            name = f"sheet_{name}"
        names[header] = name

    def add_cells(row: TableRow) -> TableRow:
        cells = frame.extra_cells if (frame := survey.frames.get(row["file"])) else {}
        return {**row, **{name: cells.get(header) for header, name in names.items()}}

    return (*columns, *names.values()), map(add_cells, rows)


def write_tables(survey: Survey, directory: OutputDirectory) -> None:
    """Write the CSV tables of `survey` in `directory`."""
    for name, columns, rows in (
        ("frames.csv", FRAME_COLUMNS, build_frame_rows(survey)),
        ("findings.csv", FINDING_COLUMNS, (finding.to_row() for finding in survey.findings)),
        ("faults.csv", FAULT_COLUMNS, (fault.to_row() for fault in survey.faults)),
    ):
        write_rows(directory, name, *add_extra_columns(survey, columns, rows))
    write_rows(directory, "detections.csv", DETECTION_COLUMNS, build_detection_rows(survey.frames.values()))
    candidate_rows = (
        candidate.to_row() | {"file": file}
        for file, frame in survey.frames.items()
        for candidate in frame.suppressed_candidates
    )
    write_rows(directory, "suppressed_candidates.csv", CANDIDATE_COLUMNS, candidate_rows)
