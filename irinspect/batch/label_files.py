"""The labels, images and data config of `detect --labels`. What the user has corrected or deleted stays so."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml
from sqlalchemy import Connection, select

from irinspect.batch.detect_tables import labelled_frames_table
from irinspect.batch.frame_tables import insert_rows, load_preview
from irinspect.batch.identity import FileIdentity, IdentityIndex
from irinspect.batch.records import FrameRecord
from irinspect.batch.runs import Run
from irinspect.datasets.formats import (
    CLASS_LIST_NAME,
    LabelFormat,
    format_class_list,
    format_label_files,
    make_unique_stems,
)
from irinspect.datasets.labels import Sample
from irinspect.runtime.errors import FileError
from irinspect.storage.atomic_writes import write_atomically
from irinspect.storage.output_directory import OutputDirectory

log = logging.getLogger("irinspect")
SUBDIRECTORY_NAMES = ("images", "labels")
_CONFIG_NAME = "data.yaml"
_SUFFIXES = {"voc": ".xml", "yolo": ".txt"}
_LABEL_PATTERNS: dict[LabelFormat, tuple[str, ...]] = {
    "voc": ("labels/**/*.xml",),
    "yolo": ("labels/**/*.txt",),
    "coco": ("labels.json", "labels-[0-9]*.json"),
}
_ALL_LABEL_PATTERNS = tuple(pattern for patterns in _LABEL_PATTERNS.values() for pattern in patterns)
_USER_STATES = ("modified", "foreign")


class _LabelledFrame(NamedTuple):
    identity: FileIdentity
    coco_name: str | None


def has_labelled_frames(connection: Connection) -> bool:
    """Return whether the run has written labels."""
    return connection.execute(select(labelled_frames_table).limit(1)).first() is not None


def require_label_outputs(output_path: Path, label_format: LabelFormat, is_continued: bool) -> None:
    """Refuse to write labels where they would replace, or be mixed with, files of the user's.

    Args:
        output_path: The run directory, which need not exist.
        label_format: The format to write.
        is_continued: Whether the directory holds labels of the same frames, which may have been corrected.

    Raises:
        FileError: A file is in the way, or corrected labels are in another format.
    """
    directory = OutputDirectory(output_path)
    if not is_continued:
        patterns = (*_ALL_LABEL_PATTERNS, "images/**/*", _CONFIG_NAME, CLASS_LIST_NAME)
        directory.require_writable(*directory.list_files(*patterns))
        return
    for other_format, patterns in _LABEL_PATTERNS.items():
        for name in directory.list_files(*patterns) if other_format != label_format else ():
            if directory.get_state(name) in _USER_STATES and not name.endswith(CLASS_LIST_NAME):
                raise FileError(
                    output_path / name,
                    f"may hold corrections, and is not in the format {label_format}; give --labels {other_format}, "
                    "or choose another --out.",
                )


def write_label_files(
    run: Run, records: Sequence[FrameRecord], label_format: LabelFormat, class_names: Sequence[str]
) -> None:
    """Bring the labels, images and data config in the directory of `run` up to date with `records`, and commit."""
    directory, records = run.directory, [record for record in records if record.metadata and record.identity]
    stems = make_unique_stems([record.file for record in records], flatten=label_format == "yolo")
    records_by_stem = dict(zip(stems, records, strict=True))
    labelled_frames = {
        stem: _LabelledFrame(FileIdentity(sha256, crc32), coco_name)
        for stem, sha256, crc32, coco_name in run.connection.execute(select(labelled_frames_table))
    }
    for stem, record in records_by_stem.items():
        _write_unless_edited(directory, f"images/{stem}.jpg", load_preview(run.connection, record.file))

    if label_format == "coco":
        coco_name, new_records = _select_coco_file(directory, records_by_stem, labelled_frames)
        label_files = format_label_files(
            Path(coco_name).stem, "coco", _build_samples(new_records, class_names), class_names
        )
        label_files = label_files if new_records or coco_name == "labels.json" else {}
    else:
        coco_name, new_records = None, records_by_stem
        label_files = _format_frame_labels(directory, records_by_stem, labelled_frames, label_format, class_names)
    config = {
        "train": _find_common_directory(run.metadata.inputs),
        "labels": "labels.json" if label_format == "coco" else "labels",
        "names": list(class_names),
        "val_share": 0.2,
    }
    label_files[_CONFIG_NAME] = yaml.safe_dump(config, allow_unicode=True, sort_keys=False)
    if label_format == "yolo":
        label_files[CLASS_LIST_NAME] = format_class_list(class_names)  # Label Studio's importer looks for it here
    edited_names = [
        name for name, text in label_files.items() if not _write_unless_edited(directory, name, text.encode())
    ]
    if edited_names:
        log.info("Kept %d edited files as they are, such as %s", len(edited_names), edited_names[0])

    rows = [
        {"stem": stem, "sha256": record.identity.sha256, "crc32": record.identity.crc32, "coco_name": coco_name}
        for stem, record in new_records.items()
        if record.identity
    ]
    insert_rows(run.connection, labelled_frames_table, rows, replace=True)
    run.connection.commit()
    current_names = {*label_files, *(f"images/{stem}.jpg" for stem in stems)}
    existing_names = directory.list_files(*_ALL_LABEL_PATTERNS, "images/**/*.jpg", CLASS_LIST_NAME)
    directory.delete_files(name for name in existing_names if name not in current_names)


def forget_labelled_frames(connection: Connection) -> None:
    """Make the next `write_label_files` write every label, as after a change of format."""
    connection.execute(labelled_frames_table.delete())


def _format_frame_labels(
    directory: OutputDirectory,
    records_by_stem: Mapping[str, FrameRecord],
    labelled_frames: Mapping[str, _LabelledFrame],
    label_format: LabelFormat,
    class_names: Sequence[str],
) -> dict[str, str]:
    """Return the text of each label file, except those that the user deleted. A renamed frame keeps its correction."""
    label_files = format_label_files("labels", label_format, _build_samples(records_by_stem, class_names), class_names)
    previous_stems = IdentityIndex((frame.identity, stem) for stem, frame in labelled_frames.items())
    for stem, record in records_by_stem.items():
        name, matching_stems = f"labels/{stem}{_SUFFIXES[label_format]}", previous_stems.find_values(record.identity)
        state = directory.get_state(name)
        if stem in matching_stems:
            if state == "absent":
                del label_files[name]
        elif state in _USER_STATES:
            if stem in labelled_frames:
                log.warning("%s was corrected for an earlier image named %s; check it", name, record.file)
        elif old_stems := [old_stem for old_stem in matching_stems if old_stem not in records_by_stem]:
            old_name = f"labels/{old_stems[-1]}{_SUFFIXES[label_format]}"
            if directory.get_state(old_name) in _USER_STATES:
                directory.delete_files([name])
                with write_atomically(directory.path / name) as temporary_path:
                    temporary_path.write_bytes((directory.path / old_name).read_bytes())
                log.warning("Copied your corrected %s to %s, the frame's new name; delete the former", old_name, name)
    return label_files


def _select_coco_file(
    directory: OutputDirectory,
    records_by_stem: Mapping[str, FrameRecord],
    labelled_frames: Mapping[str, _LabelledFrame],
) -> tuple[str, dict[str, FrameRecord]]:
    """Return the first COCO file that the user has not edited, and the frames that are in no edited one."""
    edited_names = []
    for number in count(1):
        if directory.get_state(name := "labels.json" if number == 1 else f"labels-{number}.json") not in _USER_STATES:
            break
        edited_names.append(name)
    edited_frames = IdentityIndex(
        (frame.identity, stem) for stem, frame in labelled_frames.items() if frame.coco_name in edited_names
    )
    new_records = {
        stem: record
        for stem, record in records_by_stem.items()
        if stem not in edited_frames.find_values(record.identity)
    }
    if edited_names and new_records:
        log.warning("labels.json was edited and is kept; the labels of %d new frames are in %s", len(new_records), name)
    return name, new_records


def _build_samples(records_by_stem: Mapping[str, FrameRecord], class_names: Sequence[str]) -> list[Sample]:
    return [
        Sample(
            Path(f"{stem}.jpg"),
            f"{stem}.jpg",
            record.metadata.width,
            record.metadata.height,
            record.boxes,
            np.array([class_names.index(detection.label) for detection in record.detections], np.intp),
            np.zeros(len(record.detections), bool),
            scores=np.array([detection.score for detection in record.detections], np.float32),
        )
        for stem, record in records_by_stem.items()
        if record.metadata
    ]


def _write_unless_edited(directory: OutputDirectory, name: str, content: bytes) -> bool:
    """Write the file `name` if it differs from `content`. Return False if it is the user's, and is left as it is."""
    path = directory.path / name
    if path.is_file() and path.read_bytes() == content:
        return True
    if directory.get_state(name) in _USER_STATES:
        return False
    directory.write_bytes(name, content)
    return True


def _find_common_directory(paths: Iterable[str]) -> str:
    return os.path.commonpath([path if Path(path).is_dir() else Path(path).parent for path in paths])
