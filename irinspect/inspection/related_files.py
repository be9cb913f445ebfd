"""The step of `inspect` after all inputs are read: storing which photo belongs to which thermogram."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection, Row, bindparam, select

from irinspect.batch.engine import BatchEngine
from irinspect.batch.frame_tables import frames_table, images_table, insert_rows, photos_table
from irinspect.batch.tasks import FrameSteps, Task, TaskResult
from irinspect.inspection.frame_analysis import FrameAnalysis
from irinspect.inspection.photo_pairing import Exposure, is_certain_photo, pair_photos

_MAKER_FORMATS = ("FLIR", "Fluke", "Testo", "DJI", "InfiRay")


def save_photos(connection: Connection, results: Sequence[TaskResult[FrameAnalysis]]) -> None:
    """Insert the rows of those of `results` that may be photos. Their frames are already stored."""
    photo_rows, image_rows = [], []
    for record, analysis in results:
        if analysis and (exposure := analysis.photo_exposure):
            time = exposure.captured_at
            photo_rows.append(exposure._asdict() | {"captured_at": time and time.isoformat(" ")})
            if record.status == "paired_photo":
                image_rows.append({"file": record.file, "preview": analysis.preview})
    insert_rows(connection, photos_table, photo_rows)
    insert_rows(connection, images_table, image_rows)


def resolve_related_files(
    engine: BatchEngine[FrameAnalysis], tasks: Sequence[Task], steps: FrameSteps[FrameAnalysis]
) -> None:
    """Pair the stored photos, and inspect those that have no thermogram. The caller commits.

    A copy of a file that could not be read is read too: two erased files are equal, and are still two lost frames.

    Args:
        engine: The engine, whose frames are up to date.
        tasks: The task of each input.
        steps: The steps of the run. `screen_frame` has stored each possible photo as a `paired_photo`.
    """
    connection, tasks_by_name = engine.run.connection, {task.input_file.name: task for task in tasks}
    statuses: dict[str, str] = dict(connection.execute(select(*frames_table.c["file", "status"])).all())
    unreadable_copies = [
        task._replace(input_file=replace(task.input_file, duplicate_of=""))
        for task in tasks
        if statuses.get(task.input_file.duplicate_of) in ("failed", "ignored")
    ]
    engine.recompute_frames(unreadable_copies, steps)
    if not (photos := _load_photos(connection)):
        return
    pairs = _find_pairs(connection, photos)
    newly_paired = [tasks_by_name[name] for name in pairs if statuses[name] != "paired_photo"]
    unpaired = [tasks_by_name[name] for name in photos if name not in pairs and statuses[name] == "paired_photo"]
    engine.recompute_frames(newly_paired, steps)
    engine.recompute_frames(unpaired, replace(steps, screen_frame=None))
    _save_pairs(connection, pairs)


def list_unmeasured_thermograms(connection: Connection) -> set[str]:
    """Return the names of the frames without temperatures. Beside a measured frame, a certain photo is left out."""
    statuses = connection.execute(select(*frames_table.c["file", "status"])).all()
    has_measured_frame = any(status == "ok" for _, status in statuses)
    photos = _load_photos(connection) if has_measured_frame else {}
    names = {file for file, status in statuses if status == "no_temperatures"}
    return names - {file for file, photo in photos.items() if is_certain_photo(photo)}


def _load_photos(connection: Connection) -> dict[str, Exposure]:
    return {row.file: _convert_row(row, row.camera) for row in connection.execute(select(photos_table))}


def _convert_row(row: Row, camera: str | None) -> Exposure:
    return Exposure(
        row.file, row.width, row.height, camera, row.captured_at and datetime.fromisoformat(row.captured_at)
    )


def _find_pairs(connection: Connection, photos: Mapping[str, Exposure]) -> dict[str, str]:
    """A duplicate takes part under its own name, since the photo may be beside the copy and not the original."""
    rows = connection.execute(select(frames_table).order_by(frames_table.c.status != "ok", frames_table.c.file)).all()
    originals = {row.file: row.related_file for row in rows if row.status == "duplicate"}
    thermograms = {
        row.file: _convert_row(row, _describe_camera(row.camera, row.format))
        for row in rows
        if row.status in ("ok", "no_temperatures", "failed") and row.file not in photos
    }

    def add_copies(exposures: Mapping[str, Exposure]) -> list[Exposure]:
        copies = (exposures[name]._replace(file=copy) for copy, name in originals.items() if name in exposures)
        return [*exposures.values(), *copies]

    pairs: dict[str, str] = {}
    for photo, thermogram in pair_photos(add_copies(photos), add_copies(thermograms)).items():
        if photo in photos or originals[photo] not in pairs:
            pairs[originals.get(photo, photo)] = originals.get(thermogram, thermogram)
    return pairs


def _describe_camera(camera: str | None, format_name: str | None) -> str:
    """Some cameras name only their model in a thermogram, and only their maker in a photo."""
    makers: Iterable[str] = (maker for maker in _MAKER_FORMATS if (format_name or "").startswith(maker))
    return " ".join([camera or "", *makers])


def _save_pairs(connection: Connection, pairs: Mapping[str, str]) -> None:
    connection.execute(photos_table.update().values(shown_with=None))
    if not pairs:
        return
    connection.execute(
        frames_table.update().where(frames_table.c.file == bindparam("name"), frames_table.c.status == "paired_photo"),
        [
            {"name": photo, "related_file": thermogram, "message": f"is the visible-light photo of {thermogram}."}
            for photo, thermogram in pairs.items()
        ],
    )
    shown_photos = {thermogram: photo for photo, thermogram in reversed(list(pairs.items()))}
    connection.execute(
        photos_table.update().where(photos_table.c.file == bindparam("name")),
        [{"name": photo, "shown_with": thermogram} for thermogram, photo in shown_photos.items()],
    )
