"""Saving and loading the frames of an inspection."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from irinspect.batch.frame_tables import images_table, insert_rows, load_frames, load_photo_files, load_preview
from irinspect.batch.identity import FileIdentity
from irinspect.batch.records import FrameMetadata, FrameRecord, replace_surrogates
from irinspect.batch.tasks import TaskResult
from irinspect.inspection.finding_ids import FindingIdAllocator, IdRecord
from irinspect.inspection.frame_analysis import EquipmentTemperatures, FrameAnalysis
from irinspect.inspection.grid_codec import decode_grid
from irinspect.inspection.image_files import compute_image_name
from irinspect.inspection.schema import (
    conditions_table,
    equipment_table,
    extra_cells_table,
    finding_ids_table,
    findings_table,
    remeasured_grids_table,
    signatures_table,
    suppressed_candidates_table,
    thermograms_table,
)
from irinspect.thermal.conditions import Conditions
from irinspect.thermal.findings import Finding
from irinspect.thermal.qualifiers import Qualifier
from irinspect.thermal.suppression import SuppressedCandidate

UNKNOWN_IDENTITY = FileIdentity(None, "")
"""Of a file that became unreadable between decoding and hashing."""
_CONDITION_NAMES = tuple(conditions_table.c.keys())[1:]


@dataclass(frozen=True)
class SurveyFrame:
    """A frame that could be read. Its findings are not yet reviewed.

    Attributes:
        record: Its name, status, message and detections.
        metadata: Its size, extremes and camera data.
        conditions: Its survey conditions.
        qualifiers: The qualifiers that apply to all its temperatures.
        scale_range_c: The ends of its colour scale; None if it has no temperatures.
        preview_name: A file name for its preview, which depends only on the content.
        photo_name: The same for its visible-light photo, if it has one.
        equipment: The temperatures of its detections, by their index.
        findings: Its findings, by `finding_id`.
        min_clipped_c: Its lowest reading that is only a lower bound; None if it has none.
        suppressed_candidates: Its candidates that were classified as no fault.
        extra_cells: Its cells in the survey sheet's other columns, by header.
        photo_file: The name of the input that is its paired photo, if there is one.
        ambiguous_indices: The detections that the model scores both as an arrester and as an insulator.
        is_remeasured: Whether its temperatures are those for a reviewer's measurement settings.
        has_corrected_boxes: Whether its detections are a reviewer's boxes.
    """

    record: FrameRecord
    metadata: FrameMetadata
    conditions: Conditions
    qualifiers: tuple[Qualifier, ...]
    scale_range_c: tuple[float, float] | None
    preview_name: str
    photo_name: str | None
    equipment: Mapping[int, EquipmentTemperatures]
    findings: Mapping[str, Finding]
    min_clipped_c: float | None
    suppressed_candidates: Sequence[SuppressedCandidate]
    extra_cells: Mapping[str, str] = field(default_factory=dict)
    photo_file: str | None = None
    ambiguous_indices: tuple[int, ...] = ()
    is_remeasured: bool = False
    has_corrected_boxes: bool = False

    @property
    def file(self) -> str:
        """The input's name."""
        return self.record.file

    @property
    def has_temperatures(self) -> bool:
        """Whether it was inspected."""
        return self.record.status == "ok"


def save_analyses(
    connection: Connection, allocator: FindingIdAllocator, results: Sequence[TaskResult[FrameAnalysis]]
) -> None:
    """Insert the inspection's rows for `results`, whose frames are already stored."""
    image_rows, thermogram_rows, equipment_rows, finding_rows, id_rows, candidate_rows = [], [], [], [], [], []
    signature_rows = []
    for record, analysis in results:
        if analysis is None or record.metadata is None:
            continue
        file, (scale_min_c, scale_max_c) = record.file, analysis.scale_range_c or (None, None)
        image_rows.append({"file": file, "preview": analysis.preview, "photo": analysis.photo or None})
        thermogram_rows.append(
            {
                "file": file,
                "preview_name": compute_image_name(analysis.preview, is_grid=record.status == "ok"),
                "photo_name": compute_image_name(analysis.photo) if analysis.photo else None,
                "scale_min_c": scale_min_c,
                "scale_max_c": scale_max_c,
                "min_clipped_c": analysis.min_clipped_c,
                "qualifiers": analysis.qualifiers,
                "ambiguous_indices": analysis.ambiguous_indices,
            }
        )
        equipment_rows += [
            {"file": file, "detection_index": index, **temperatures._asdict()}
            for index, temperatures in enumerate(analysis.equipment)
            if temperatures
        ]
        id_records = allocator.allocate_ids(
            file, record.identity or UNKNOWN_IDENTITY, record.metadata, analysis.findings
        )
        id_rows += [id_record._asdict() for id_record in id_records]
        finding_rows += [
            {"file": file, "finding_index": index, "finding_id": id_record.finding_id, **finding.to_dict()}
            for index, (id_record, finding) in enumerate(zip(id_records, analysis.findings, strict=True))
        ]
        signature_rows += [
            {"file": file, "finding_index": index, "signature": signature}
            for index, signature in enumerate(analysis.signatures)
        ]
        candidate_rows += [
            {"file": file, "candidate_index": index, **candidate.to_dict()}
            for index, candidate in enumerate(analysis.suppressed_candidates)
        ]
    insert_rows(connection, images_table, image_rows)
    insert_rows(connection, thermograms_table, thermogram_rows)
    insert_rows(connection, equipment_table, equipment_rows)
    insert_rows(connection, findings_table, finding_rows)
    insert_rows(connection, signatures_table, signature_rows)
    insert_rows(connection, suppressed_candidates_table, candidate_rows)
    insert_rows(connection, finding_ids_table, id_rows, replace=True)


def load_id_records(connection: Connection) -> list[IdRecord]:
    """Return every finding ID that the run has used."""
    return [IdRecord(*row) for row in connection.execute(select(*finding_ids_table.c[IdRecord._fields]))]


def save_conditions(connection: Connection, conditions: Mapping[str, Conditions]) -> None:
    """Replace the stored conditions with `conditions`, by input name."""
    rows = [{"file": file, **vars(values)} for file, values in conditions.items() if values.model_fields_set]
    connection.execute(conditions_table.delete())
    insert_rows(connection, conditions_table, rows)


def load_conditions(connection: Connection) -> dict[str, Conditions]:
    """Return the stored conditions by input name. An input without any may be absent."""

    @cache
    def build_conditions(*values: Any) -> Conditions:
        pairs = zip(_CONDITION_NAMES, values, strict=True)
        return Conditions.model_construct(**{name: value for name, value in pairs if value is not None})

    return {file: build_conditions(*values) for file, *values in connection.execute(select(conditions_table))}


def save_extra_cells(connection: Connection, cells_by_file: Mapping[str, Mapping[str, str]]) -> None:
    """Replace the stored cells of the survey sheet's other columns with `cells_by_file`, by input name and header."""
    rows = [
        {"file": file, "cells": {replace_surrogates(name): replace_surrogates(text) for name, text in cells.items()}}
        for file, cells in cells_by_file.items()
        if cells
    ]
    connection.execute(extra_cells_table.delete())
    insert_rows(connection, extra_cells_table, rows)


def load_extra_cells(connection: Connection) -> dict[str, dict[str, str]]:
    """Return what `save_extra_cells` stored."""
    return dict(connection.execute(select(extra_cells_table)).all())


def load_frame_preview(connection: Connection, frame: SurveyFrame) -> bytes:
    """Return the encoded grid of `frame` or, if it has no temperatures, its JPEG."""
    if not frame.is_remeasured:
        return load_preview(connection, frame.file)
    query = select(remeasured_grids_table.c.preview).filter_by(preview_name=frame.preview_name)
    return connection.execute(query).scalar_one()


def load_frame_grid(connection: Connection, frame: SurveyFrame) -> NDArray[np.float64]:
    """Return the temperatures of `frame`, which must have some, to 0.1 K."""
    return decode_grid(load_frame_preview(connection, frame), frame.metadata.width, frame.metadata.height)


def load_survey_frames(connection: Connection) -> tuple[list[FrameRecord], dict[str, SurveyFrame]]:
    """Return the record of every input, and the frames that could be read by name. Both are in name order."""
    records, conditions, no_conditions = load_frames(connection), load_conditions(connection), Conditions()
    equipment: dict[str, dict[int, EquipmentTemperatures]] = defaultdict(dict)
    for file, index, *temperatures in connection.execute(select(equipment_table)):
        equipment[file][index] = EquipmentTemperatures(*temperatures)
    findings: dict[str, dict[str, Finding]] = defaultdict(dict)
    for row in connection.execute(select(findings_table).order_by(*findings_table.primary_key)):
        findings[row.file][row.finding_id] = Finding.from_dict(row._asdict())
    candidates: dict[str, list[SuppressedCandidate]] = defaultdict(list)
    for row in connection.execute(
        select(suppressed_candidates_table).order_by(*suppressed_candidates_table.primary_key)
    ):
        candidates[row.file].append(SuppressedCandidate.from_dict(row._asdict()))
    thermograms = {row.file: row for row in connection.execute(select(thermograms_table))}
    frames, extra_cells, photo_files = {}, load_extra_cells(connection), load_photo_files(connection)
    for record in records:
        if record.metadata:
            file, preview_name, photo_name, scale_min_c, scale_max_c, min_clipped_c, qualifiers, ambiguous_indices = (
                thermograms[record.file]
            )
            frames[file] = SurveyFrame(
                record,
                record.metadata,
                conditions.get(file, no_conditions),
                tuple(map(Qualifier, qualifiers)),
                None if scale_min_c is None else (scale_min_c, scale_max_c),
                preview_name,
                photo_name,
                equipment[file],
                findings[file],
                min_clipped_c,
                candidates[file],
                extra_cells.get(file, {}),
                photo_files.get(file),
                tuple(ambiguous_indices),
            )
    return records, frames
