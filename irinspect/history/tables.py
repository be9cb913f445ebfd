"""The CSV tables of a history."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields

from irinspect.batch.tables import TableRow, write_rows
from irinspect.history.model import History, MissedScene, TrackedFault, TrendPoint
from irinspect.history.records import SurveyEntry
from irinspect.history.scene_index import SceneIndex
from irinspect.history.scene_matching import derive_scene_id
from irinspect.storage.output_directory import OutputDirectory

TABLE_COLUMNS = {
    "fault_history.csv": (
        *("fault_id", "asset", "status", "first_observed", "last_observed", "due_date"),
        *("grade", "action", "bay", "phase", "part_name", "max_c", "delta_k", "repair_state", "notes"),
    ),
    "observations.csv": (
        "fault_id",
        "run_id",
        "file",
        "x",
        "y",
        "captured_at",
        "max_c",
        "delta_k",
        "grade",
        "finding_id",
    ),
    "scenes.csv": ("run_id", "file", "scene_id", "asset"),
    "surveys.csv": ("run_id", "name", "date", "date_source", "frame_count"),
    "trends.csv": ("fault_id", *(field.name for field in fields(TrendPoint))),
    "missed_scenes.csv": tuple(field.name for field in fields(MissedScene) if field.name != "image_name"),
    "warmed_locations.csv": ("run_id", "file", "x", "y", "max_c", "rise_k", "asset", "fault_id"),
}


def build_fault_row(fault: TrackedFault) -> TableRow:
    """Return the cells of `fault`. The frame and the temperatures are those of its latest finding."""
    repair_state = fault.repair.state if fault.repair else None
    return vars(fault.latest_observation) | vars(fault) | {"repair_state": repair_state, "notes": " ".join(fault.notes)}


def build_scene_rows(
    surveys: Sequence[SurveyEntry], scenes: SceneIndex, get_asset: Callable[[str], str | None]
) -> Iterator[TableRow]:
    """Yield a row for every frame of `surveys`. A duplicate has its original's scene, and a picture its own."""
    pairs = list(zip(scenes.frames, scenes.assignments, strict=True))
    scene_ids = {(frame.run_id, frame.checksum): assignment.scene_id for frame, assignment in pairs}
    own_scene_ids = {frame.key: assignment.scene_id for frame, assignment in pairs}
    for survey in surveys:
        for frame in survey.frames:
            scene_id = own_scene_ids.get(frame.key) or scene_ids.get((frame.run_id, frame.checksum))
            asset = frame.asset or (get_asset(scene_id) if scene_id else None)
            yield {
                "run_id": frame.run_id,
                "file": frame.file,
                "scene_id": scene_id or derive_scene_id(frame),
                "asset": asset,
            }


def write_tables(history: History, scene_rows: Iterator[TableRow], directory: OutputDirectory) -> None:
    """Write the files of `TABLE_COLUMNS` in `directory`."""
    faults = history.faults
    rows = {
        "fault_history.csv": map(build_fault_row, faults),
        "observations.csv": (vars(entry) | {"fault_id": f.fault_id} for f in faults for entry in f.observations),
        "scenes.csv": scene_rows,
        "surveys.csv": map(vars, history.surveys),
        "trends.csv": (vars(point) | {"fault_id": f.fault_id} for f in faults for point in f.trend),
        "missed_scenes.csv": map(vars, history.missed_scenes),
        "warmed_locations.csv": map(vars, history.warmed_locations),
    }
    for name, columns in TABLE_COLUMNS.items():
        write_rows(directory, name, columns, rows[name])
