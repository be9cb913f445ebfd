"""The zones that a user draws on the cameras of a watch run. They are stored in the run, and apply to a later watch."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path

from sqlalchemy import select

from irinspect.batch.run_database import read_run
from irinspect.personnel.zones import Zone
from irinspect.runtime.errors import FileError, InputError
from irinspect.watching.camera_table import CameraRecord, cameras_table, load_cameras, match_camera_sources
from irinspect.watching.database import events_table, site_cameras_table, sources_table
from irinspect.watching.event_search import read_snapshot
from irinspect.watching.migration import SCHEMA
from irinspect.watching.review_tables import append_revision, undo_revision, zone_edits_table
from irinspect.watching.reviews import edit_run
from irinspect.watching.site_file import SiteCamera, format_zone_values

_DEFAULT_IMAGE_SIZE = 1920, 1080


@dataclass(frozen=True)
class CameraZones:
    """A camera with its current zones.

    Attributes:
        camera: The camera.
        zones: The zones of its latest edit, or else those with which the watch ran.
        revision: The number of that edit. None without an edit.
        edited_by: Who made that edit.
        edited_at: When, in local time.
    """

    camera: CameraRecord
    zones: tuple[Zone, ...]
    revision: int | None = None
    edited_by: str | None = None
    edited_at: datetime | None = None


def load_camera_zones(run_directory: Path) -> list[CameraZones]:
    """Return each camera of the watch run in `run_directory` with its zones, in name order."""
    edits = zone_edits_table.c
    edit_query = select(*edits["camera", "zones", "revision", "reviewed_by", "reviewed_at"])
    with read_run(run_directory, SCHEMA) as connection:
        rows = [
            *connection.execute(select(*site_cameras_table.c["name", "zones"])),
            *connection.execute(edit_query.where(edits.undone_at.is_(None)).order_by(edits.revision)),
        ]
        cameras = load_cameras(connection)
    current_values: dict[str, tuple] = {name: (tuple(map(_build_zone, zones)), *edit) for name, zones, *edit in rows}
    return [CameraZones(camera, *current_values.get(camera.name, ((),))) for camera in cameras]


def save_zones(
    run_directory: Path, camera_name: str, zones: Sequence[Zone], reviewer: str, *, revision: int | None = None
) -> None:
    """Store new zones for a camera. Neither a site file nor a running watch changes.

    Args:
        run_directory: The watch run.
        camera_name: The camera.
        zones: All of its zones.
        reviewer: The user's name.
        revision: The revision of the zones that these replace.

    Raises:
        ConflictError: The camera's zones have another revision than `revision`.
        InputError: There is no such camera, or a site file would refuse `zones`.
    """
    if len({zone.name for zone in zones}) < len(zones):
        raise InputError(f"{camera_name}: two zones have the same name.")
    values = format_zone_values(zones, get_image_size(run_directory, camera_name))
    SiteCamera.from_values({"source": camera_name} | values, camera_name)
    with edit_run(run_directory, None) as connection:
        if not connection.scalar(select(cameras_table.c.name).where(cameras_table.c.name == camera_name)):
            raise InputError(f"{run_directory} has no camera named {camera_name}.")
        rows = list(map(asdict, zones))
        append_revision(connection, zone_edits_table.c.camera, camera_name, revision, reviewer, zones=rows)


def undo_zone_edit(run_directory: Path, camera_name: str, revision: int, reviewer: str) -> None:
    """Undo the edit `revision` of a camera's zones, so that its previous zones apply. See `save_zones`."""
    with edit_run(run_directory, None) as connection:
        undo_revision(connection, zone_edits_table.c.camera, camera_name, revision, reviewer)


def get_image_size(run_directory: Path, camera_name: str) -> tuple[int, int]:
    """Return the frame size of the camera `camera_name`, or full HD if it gave no frame."""
    sources = sources_table.c
    query = select(sources.width, sources.height).where(
        sources.width > 0, match_camera_sources(sources.name, camera_name)
    )
    with read_run(run_directory, SCHEMA) as connection:
        width, height = connection.execute(query.limit(1)).first() or _DEFAULT_IMAGE_SIZE
    return width, height


def read_camera_image(run_directory: Path, camera_name: str) -> bytes:
    """Return a JPEG of the view of the camera `camera_name`: its stored image, or else its newest snapshot.

    Raises:
        FileError: The run holds neither.
    """
    events = events_table.c
    snapshot_query = select(events.event_id).where(
        events.snapshot.is_not(None), match_camera_sources(events.source, camera_name)
    )
    with read_run(run_directory, SCHEMA) as connection:
        if jpeg_bytes := connection.scalar(select(cameras_table.c.jpeg).where(cameras_table.c.name == camera_name)):
            return jpeg_bytes
        event_id = connection.scalar(snapshot_query.order_by(events.event_id.desc()).limit(1))
    if event_id is None:
        raise FileError(run_directory, f"holds no image of the camera {camera_name}.")
    return read_snapshot(run_directory, event_id)


def _build_zone(values: dict) -> Zone:
    return Zone(values["name"], values["zone_type"], tuple(map(tuple, values["polygon"])))
