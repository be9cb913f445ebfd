"""The database tables of a `detect` run, and their migration from format version 2."""

from dataclasses import dataclass

from sqlalchemy import Column, Connection, MetaData, Table, Text

from irinspect.batch.frame_tables import (
    FRAME_TABLES,
    FrameKeys,
    convert_version2_frame,
    images_table,
    insert_frames,
    insert_rows,
)
from irinspect.batch.run_database import RunSchema
from irinspect.batch.settings import BatchSettings, convert_version2_settings, define_settings_columns, save_settings
from irinspect.batch.version2 import Version2Run
from irinspect.datasets.formats import make_unique_stems

_TABLES = MetaData()
settings_table = Table("settings", _TABLES, *define_settings_columns(), Column("labels", Text))
# A row outlives its frame, because the frame's label file may have been corrected or deliberately deleted.
labelled_frames_table = Table(
    "labelled_frames",
    _TABLES,
    Column("stem", Text, primary_key=True),
    Column("sha256", Text),
    Column("crc32", Text, nullable=False),
    Column("coco_name", Text),
)


@dataclass(frozen=True)
class DetectSettings(BatchSettings):
    """`BatchSettings`, and the label format."""

    labels: str | None = None


def _migrate_version2(connection: Connection, old_run: Version2Run) -> None:
    header = old_run.read_header()
    unfinished_format = header.get("unfinished_labels")
    settings = DetectSettings(**convert_version2_settings(header["settings"]), labels=unfinished_format)
    save_settings(connection, settings_table, settings)
    records = [convert_version2_frame(result) for result in old_run.read_frames()]
    insert_frames(connection, [(record, FrameKeys()) for record in records])
    if not header["settings"].get("labels"):
        return
    records = [record for record in records if record.metadata]
    for record in records:
        connection.execute(images_table.insert(), {"file": record.file, "preview": old_run.read_images(record.file)[0]})
    if header.get("complete") and not unfinished_format:
        stems = make_unique_stems([record.file for record in records])
        rows = [
            {"stem": stem, "crc32": record.identity.crc32, "coco_name": "labels.json"}
            for stem, record in zip(stems, records, strict=True)
            if record.identity
        ]
        insert_rows(connection, labelled_frames_table, rows)


DETECT_SCHEMA = RunSchema("detect", (FRAME_TABLES, _TABLES), _migrate_version2)
