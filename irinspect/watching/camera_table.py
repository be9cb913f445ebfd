"""The cameras of a watch run, each with one image on which zones can be drawn. Callers commit.

A camera is an entry of the site file, or else one address or one video file. No address is stored.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Column, ColumnElement, Connection, LargeBinary, MetaData, Table, Text, func, or_

CAMERA_TABLES = MetaData()
cameras_table = Table(
    "cameras",
    CAMERA_TABLES,
    Column("name", Text, primary_key=True),
    Column("work", Text),
    Column("source_path", Text),
    Column("site_path", Text),
    Column("jpeg", LargeBinary),
)


@dataclass(frozen=True)
class CameraRecord:
    """A camera of a run.

    Attributes:
        name: Its name in the site file, or else the name of its source.
        work: Its type of work.
        source_path: Its file or directory. None for an address.
        site_path: The site file that lists it, if any.
    """

    name: str
    work: str | None = None
    source_path: str | None = None
    site_path: str | None = None


def save_cameras(connection: Connection, cameras: Iterable[CameraRecord]) -> None:
    """Insert `cameras`."""
    if rows := list(map(vars, cameras)):
        connection.execute(cameras_table.insert().prefix_with("OR IGNORE"), rows)


def load_cameras(connection: Connection) -> list[CameraRecord]:
    """Return the cameras in name order."""
    query = cameras_table.select().with_only_columns(*cameras_table.c["name", "work", "source_path", "site_path"])
    return [CameraRecord(*row) for row in connection.execute(query.order_by("name"))]


def save_camera_image(connection: Connection, name: str, jpeg_bytes: bytes) -> None:
    """Replace the image of the camera `name` with `jpeg_bytes`."""
    connection.execute(cameras_table.update().where(cameras_table.c.name == name).values(jpeg=jpeg_bytes))


def match_camera_sources(source_column: ColumnElement[str], name: str) -> ColumnElement[bool]:
    """Return the condition that `source_column` names the camera `name`, one of its files or one of its tracks."""
    return or_(source_column == name, func.substr(source_column, 1, len(name) + 1).in_((f"{name}/", f"{name}#")))
