"""The scenes of a whole history, computed one survey after another from the oldest."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, select

from irinspect.batch.frame_tables import insert_rows
from irinspect.history.grid_store import GridStore, compute_digest
from irinspect.history.records import SurveyEntry
from irinspect.history.scene_index import SceneAssignment, SceneIndex
from irinspect.history.scene_matching import assign_scenes
from irinspect.history.schema import scenes_table
from irinspect.history.store import get_type_adapter


def compute_scenes(connection: Connection, store: GridStore, surveys: Sequence[SurveyEntry]) -> SceneIndex:
    """Return the scenes of all frames with temperatures. A stored result is used if no survey up to its own changed.

    Args:
        connection: The history database.
        store: Its grids.
        surveys: All surveys, oldest first.
    """
    scene_index, descriptors = SceneIndex(), None
    for survey, input_digest in zip(surveys, compute_input_digests(surveys), strict=True):
        frames = [frame for frame in survey.frames if frame.grid_id]
        query = select(scenes_table.c.result).filter_by(run_id=survey.run_id, input_digest=input_digest)
        if text := connection.scalar(query):
            assignments = get_type_adapter(list[SceneAssignment]).validate_json(text)
        else:
            if descriptors is None:
                descriptors = store.load_descriptors([f.grid_id for s in surveys for f in s.frames if f.grid_id])
            known_descriptors = descriptors[: len(scene_index.frames) + len(frames)]
            assignments = assign_scenes(frames, scene_index, known_descriptors, store.align_pairs)
            save_assignments(connection, survey.run_id, input_digest, assignments)
        scene_index.add_frames(frames, assignments)
    return scene_index


def compute_input_digests(surveys: Sequence[SurveyEntry]) -> Iterator[str]:
    """Yield, for each of `surveys`, a digest of all that its scenes depend on, the earlier surveys included."""
    digest = ""
    for survey in surveys:
        inputs = [(f.key, f.grid_id, f.captured_at, f.latitude, f.longitude, f.bay, f.asset) for f in survey.frames]
        yield (digest := compute_digest(repr((digest, inputs)).encode()))


def save_assignments(
    connection: Connection, run_id: str, input_digest: str, assignments: list[SceneAssignment]
) -> None:
    """Store the scenes of the survey `run_id`, which are valid while it has `input_digest`."""
    result = get_type_adapter(list[SceneAssignment]).dump_json(assignments).decode()
    row = {"run_id": run_id, "input_digest": input_digest, "result": result}
    insert_rows(connection, scenes_table, [row], replace=True)
