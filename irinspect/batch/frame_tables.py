"""The database tables that `detect` and `inspect` share: frames, their detections and their images."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import (
    Column,
    Connection,
    Date,
    Float,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    bindparam,
    func,
    select,
)

from irinspect.batch.identity import FileIdentity
from irinspect.batch.records import DetectionRecord, FrameMetadata, FrameRecord, replace_surrogates

FRAME_TABLES = MetaData()
_METADATA_FIELDS = tuple(field.name for field in fields(FrameMetadata))

frames_table = Table(
    "frames",
    FRAME_TABLES,
    Column("file", Text, primary_key=True),
    Column("status", Text, nullable=False),
    Column("message", Text, nullable=False),
    Column("sha256", Text),
    Column("crc32", Text),
    Column("file_state", Text, nullable=False),
    Column("cache_key", Text, nullable=False),
    Column("width", Integer),
    Column("height", Integer),
    Column("format", Text),
    *(Column(name, Float) for name in ("min_c", "max_c", "mean_c")),
    Column("camera", Text),
    Column("captured_at", Text),  # ISO 8601, since SQLAlchemy's DateTime drops the UTC offset on SQLite
    *(Column(name, Float) for name in ("latitude", "longitude", "emissivity", "reflected_c", "distance_m")),
    *(Column(name, Text) for name in ("serial_number", "lens")),
    Column("calibration_date", Date),
    Column("related_file", Text),
)


def define_frame_key() -> Column[str]:
    """Return the `file` key column of a table whose rows are deleted with their frame."""
    return Column("file", Text, ForeignKey(frames_table.c.file, ondelete="CASCADE"), primary_key=True)


detections_table = Table(
    "detections",
    FRAME_TABLES,
    define_frame_key(),
    Column("detection_index", Integer, primary_key=True),
    Column("label", Text, nullable=False),
    *(Column(name, Float, nullable=False) for name in ("score", "x1", "y1", "x2", "y2")),
    sqlite_with_rowid=False,
)
images_table = Table(
    "images",
    FRAME_TABLES,
    define_frame_key(),
    Column("preview", LargeBinary, nullable=False),
    Column("photo", LargeBinary),
)
# The inputs that may be the visible-light photo of another. The image is the preview of `file`.
photos_table = Table(
    "photos",
    FRAME_TABLES,
    define_frame_key(),
    *(Column(name, Integer, nullable=False) for name in ("width", "height")),
    Column("camera", Text),
    Column("captured_at", Text),
    Column("shown_with", Text, index=True),  # the thermogram; of its several photos, only one is shown
)


class FrameKeys(NamedTuple):
    """What a stored frame was computed from: `compute_file_state`, and a digest of that with all settings."""

    file_state: str = ""
    cache_key: str = ""


def insert_rows(
    connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]], *, replace: bool = False
) -> None:
    """Insert `rows`, of which there may be none, into `table`. With `replace`, each replaces the row with its key."""
    if rows:
        connection.execute(table.insert().prefix_with("OR REPLACE") if replace else table.insert(), rows)


def insert_frames(connection: Connection, frames: Sequence[tuple[FrameRecord, FrameKeys]]) -> None:
    """Insert each frame's record and detections."""
    insert_rows(connection, frames_table, [_build_frame_row(record, keys) for record, keys in frames])
    detection_rows = [
        {"file": record.file, "detection_index": index, **detection._asdict()}
        for record, _ in frames
        for index, detection in enumerate(record.detections)
    ]
    insert_rows(connection, detections_table, detection_rows)


def delete_frames(connection: Connection, names: Iterable[str]) -> None:
    """Delete the frames called `names`, with their rows in every other table."""
    if parameters := [{"name": name} for name in names]:
        connection.execute(frames_table.delete().where(frames_table.c.file == bindparam("name")), parameters)


def load_frames(connection: Connection) -> list[FrameRecord]:
    """Return all frames in name order, with the tenth frame of a sequence after its ninth."""
    detections = defaultdict(list)
    for file, _, *values in connection.execute(select(detections_table).order_by(*detections_table.primary_key)):
        detections[file].append(DetectionRecord(*values))
    file_column = frames_table.c.file
    columns = frames_table.c["file", "status", "message", "sha256", "crc32", "related_file", *_METADATA_FIELDS]
    query = select(*columns).order_by(func.rtrim(file_column, "0123456789"), func.length(file_column), file_column)
    return [
        FrameRecord(
            file,
            status,
            message,
            _parse_metadata(dict(zip(_METADATA_FIELDS, values, strict=True))),
            tuple(detections.get(file, ())),
            FileIdentity(sha256, crc32) if crc32 else None,
            related_file,
        )
        for file, status, message, sha256, crc32, related_file, *values in connection.execute(query)
    ]


def load_preview(connection: Connection, file: str) -> bytes:
    """Return the stored preview of the frame `file`."""
    return connection.execute(select(images_table.c.preview).where(images_table.c.file == file)).scalar_one()


def load_photo(connection: Connection, file: str) -> bytes:
    """Return the visible-light JPEG of the frame `file`: its paired photo, else its embedded one, else no bytes."""
    if photo_file := connection.scalar(select(photos_table.c.file).where(photos_table.c.shown_with == file)):
        return load_preview(connection, photo_file)
    return connection.execute(select(images_table.c.photo).where(images_table.c.file == file)).scalar() or b""


def load_photo_files(connection: Connection) -> dict[str, str]:
    """Return the name of the paired photo that is shown with each thermogram, by the thermogram's name."""
    query = select(*photos_table.c["shown_with", "file"]).where(photos_table.c.shown_with.is_not(None))
    return dict(connection.execute(query).all())


def convert_version2_frame(result: Mapping[str, Any]) -> FrameRecord:
    """Return the record for one result of `Version2Run.read_frames`."""
    facts = result["facts"]
    values = {name: facts.get(name) for name in _METADATA_FIELDS} | {"captured_at": facts.get("taken")}
    return FrameRecord(
        result["file"],
        result["status"],
        replace_surrogates(result["message"]),
        _parse_metadata(values),
        tuple(DetectionRecord(*(row[name] for name in DetectionRecord._fields)) for row in result["detections"]),
        FileIdentity(None, facts["mark"]) if facts.get("mark") else None,
    )


def _build_frame_row(record: FrameRecord, keys: FrameKeys) -> dict[str, Any]:
    row = dict(vars(record.metadata)) if record.metadata else dict.fromkeys(_METADATA_FIELDS)
    return row | {
        "file": record.file,
        "status": record.status,
        "message": record.message,
        "sha256": record.identity and record.identity.sha256,
        "crc32": record.identity and record.identity.crc32,
        "captured_at": row["captured_at"] and row["captured_at"].isoformat(" "),
        "related_file": record.related_file,
        "file_state": keys.file_state,
        "cache_key": keys.cache_key,
    }


def _parse_metadata(values: dict[str, Any]) -> FrameMetadata | None:
    if values["width"] is None:
        return None
    if values["captured_at"]:
        values["captured_at"] = datetime.fromisoformat(values["captured_at"])
    return FrameMetadata(**values)
