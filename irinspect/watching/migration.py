"""The schema of a watch run, and its migration from version 2.

Version 2 named a camera by its whole address without the user name and password, so a password in the path or query
is in its database and in the names of its annotated videos. The migration removes it from both, and from the backup.
"""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any

from sqlalchemy import Connection

from irinspect.batch.run_database import RunSchema, load_metadata, save_metadata
from irinspect.batch.version2 import Version2Run
from irinspect.frames.video_address import redact_version2_name
from irinspect.storage.manifest import Manifest
from irinspect.storage.output_directory import OutputDirectory
from irinspect.watching import database
from irinspect.watching.camera_table import CAMERA_TABLES, CameraRecord, save_cameras
from irinspect.watching.events import Event
from irinspect.watching.file_names import format_video_name
from irinspect.watching.records import PersonRecord, RuleRecord, SourceRecord
from irinspect.watching.review_tables import REVIEW_TABLES

_VERSION2_JSON_COLUMNS = {"run": "value", "frames": "result", "events": "row", "people": "row"}


def _migrate_version2(connection: Connection, old_run: Version2Run) -> None:
    settings = old_run.read_header()["settings"]
    sources = list(map(_convert_source, old_run.read_frames()))
    old_names = {row["source"] for rows in (old_run.read_events(), old_run.read_people()) for row in rows}
    names = {name: redact_version2_name(name) for name in old_names}
    database.save_rules(connection, _convert_rules(settings))
    database.save_sources(connection, sources)
    save_cameras(
        connection,
        (
            CameraRecord(source.name, settings["work"], source.name if source.source_type == "recording" else None)
            for source in sources
            if source.source_type in ("recording", "camera")
        ),
    )
    database.save_events(connection, (_convert_event(row, names[row["source"]]) for row in old_run.read_events()))
    database.save_people(
        connection,
        (
            PersonRecord(
                names[row["source"]],
                *(row[key] for key in ("person", "rule", "outcome", "reason", "first_s", "last_s")),
            )
            for row in old_run.read_people()
        ),
    )
    if metadata := load_metadata(connection):
        save_metadata(connection, replace(metadata, inputs=tuple(map(redact_version2_name, metadata.inputs))))


SCHEMA = RunSchema("watch", (database.TABLES, CAMERA_TABLES, REVIEW_TABLES), _migrate_version2)


def redact_version2_files(directory: OutputDirectory) -> None:
    """Give the cameras their current names in the database backups and in the names of annotated videos.

    It is idempotent, and leaves a backup without cameras unchanged.
    """
    for backup_name in directory.list_files("run.v2-backup*.sqlite"):
        with closing(sqlite3.connect(directory.path / backup_name)) as backup:
            if not (replacements := _list_replacements(backup)):
                continue
            for old_name, new_name in replacements.items():
                if not old_name.lower().startswith("rtsp"):
                    _rename_video(directory, old_name, new_name)
                _replace_name(backup, old_name, new_name)
            backup.commit()
            backup.execute("VACUUM")
        Manifest(directory.path).compact()  # its log still lists the videos' old names


def _list_replacements(backup: sqlite3.Connection) -> dict[str, str]:
    """Return the new name of each camera, and of each camera's annotated video."""
    header = dict(backup.execute("SELECT key, value FROM run"))
    names = {name: redact_version2_name(name) for name in json.loads(header.get("inputs", "[]"))}
    for (text,) in backup.execute("SELECT result FROM frames WHERE file LIKE 'rtsp%'"):
        if old_video_name := (row := json.loads(text))["facts"].get("annotated"):
            names[old_video_name] = _convert_source(row).annotated_video or old_video_name
    return {old_name: new_name for old_name, new_name in names.items() if old_name != new_name}


def _replace_name(backup: sqlite3.Connection, old_name: str, new_name: str) -> None:
    backup.execute("UPDATE frames SET file = ? WHERE file = ?", (new_name, old_name.encode(errors="replace").decode()))
    for table, column in _VERSION2_JSON_COLUMNS.items():
        for terminator in ('"', ": "):  # a whole JSON string, or the start of a message
            old_text, new_text = (json.dumps(name)[:-1] + terminator for name in (old_name, new_name))
            backup.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (old_text, new_text))


def _rename_video(directory: OutputDirectory, old_name: str, new_name: str) -> None:
    state = directory.get_state(old_name)
    if state in ("managed", "modified") and directory.get_state(new_name) == "absent":
        directory.require_writable(new_name)
        (directory.path / old_name).rename(directory.path / new_name)
        directory.delete_files([old_name])  # removes its manifest entry
        directory.adopt_files([new_name] if state == "managed" else [])


def _convert_rules(settings: dict[str, Any]) -> list[tuple[RuleRecord, str]]:
    work, warnings = settings["work"], settings.get("weak", {})
    checked = [
        (
            RuleRecord(name, work, rule["title"], rule["who"] == "anyone", rule["note"], warnings.get(name, "")),
            json.dumps(rule),
        )
        for name, rule in settings["rules"].items()
    ]
    causes = settings["not_checked"].items()
    return checked + [(RuleRecord(name, work, name, not_checked_cause=cause), "{}") for name, cause in causes]


def _convert_source(row: dict[str, Any]) -> SourceRecord:
    name, metadata = redact_version2_name(row["file"]), row["facts"]
    if (video_name := metadata.get("annotated")) and name != row["file"]:
        video_name = format_video_name(int(PurePosixPath(video_name).name.partition("_")[0]), name)
    return SourceRecord(
        name,
        row["status"],
        row["message"].replace(row["file"], name),
        source_type=metadata.get("kind"),
        width=metadata.get("width"),
        height=metadata.get("height"),
        frame_count=metadata.get("frames"),
        dropped_frame_count=metadata.get("dropped"),
        annotated_video=video_name,
    )


def _convert_event(row: dict[str, Any], source: str) -> Event:
    return Event(
        event_id=row["event"],
        source=source,
        rule=row["rule"],
        start_s=row["start_s"],
        end_s=row.get("end_s"),
        reason=row["reason"],
        person_id=row.get("person"),
        box=tuple(row[name] for name in database.BOX_COLUMNS) if "x1" in row else None,
        snapshot=row.get("snapshot"),
        snapshot_s=row.get("snapshot_s"),
        started_at=datetime.fromisoformat(row["clock"]) if row.get("clock") else None,
    )
