"""The frame review that other measurement settings or corrected boxes result in."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from irinspect.batch.frame_tables import insert_rows
from irinspect.batch.identity import compute_identity
from irinspect.batch.tasks import Task
from irinspect.detection.detections import Detections
from irinspect.frames.corrections import apply_corrections
from irinspect.frames.discover import InputFile, discover_files
from irinspect.frames.frame import Corrections, Frame
from irinspect.frames.read import read_frame
from irinspect.frames.sequence import expand_sequences
from irinspect.inspection.decisions import Author
from irinspect.inspection.finding_decisions import require_item
from irinspect.inspection.frame_analysis import inspect_frame
from irinspect.inspection.frame_reviews import (
    Box,
    FrameReview,
    Remeasurement,
    apply_frame_review,
    compute_equipment_key,
    extract_observation,
)
from irinspect.inspection.frame_store import UNKNOWN_IDENTITY, SurveyFrame
from irinspect.inspection.image_files import compute_image_name
from irinspect.inspection.review_changes import CorrectBoxes, FrameChange
from irinspect.inspection.schema import remeasured_grids_table
from irinspect.inspection.survey import Survey
from irinspect.runtime.errors import FileError, InputError
from irinspect.thermal.conditions import Conditions

_REMEASURED_METADATA = ("min_c", "max_c", "mean_c", "emissivity", "reflected_c", "distance_m")


class OriginalFiles:
    """The input files of a run, which are listed again only when one is not where it was."""

    def __init__(self) -> None:
        self._files: dict[str, InputFile] = {}

    def read_frame(self, survey: Survey, frame: SurveyFrame, corrections: Corrections) -> tuple[InputFile, Frame]:
        """Return the input of `frame` in `survey`, and its content measured with `corrections`.

        Raises:
            FileError: The file is gone or has changed, or has no raw counts, or gives no plausible temperatures.
        """
        if not frame.has_temperatures:
            raise FileError(frame.file, "has no temperatures.")
        if (input_file := self._find_file(frame)) is None:
            self._files = {file.name: file for file in discover_files([Path(path) for path in survey.metadata.inputs])}
            input_file = self._find_file(frame)
        if input_file is None:
            location = ", ".join(survey.metadata.inputs[:3])
            raise FileError(frame.file, f"is no longer in {location} as it was inspected, and its raw data is needed.")
        original = read_frame(input_file.path, span=input_file.span, encoding=survey.settings.encoding)
        if original.remeasure is None:
            raise FileError(
                frame.file, f"has no raw data ({frame.metadata.format}), so its settings cannot be changed."
            )
        try:
            return input_file, apply_corrections(original, corrections)
        except InputError as error:
            raise FileError(frame.file, str(error)) from None

    def _find_file(self, frame: SurveyFrame) -> InputFile | None:
        container = self._files.get(frame.file) or self._files.get(frame.file.rpartition("#")[0])
        for input_file in expand_sequences([container]) if container else ():
            if input_file.name == frame.file and (identity := compute_identity(input_file)):
                return input_file if identity.matches(frame.record.identity or UNKNOWN_IDENTITY) else None
        return None


def build_frame_review(
    survey: Survey, change: FrameChange, author: Author, original_files: OriginalFiles
) -> tuple[str, FrameReview]:
    """Return a description of `change` to `survey` by `author`, and the review to store.

    A remeasured grid is inserted in the survey's database. The caller commits.

    Raises:
        InputError: A box or a setting is invalid, or `original_files` cannot give the frame's raw counts.
    """
    frame = require_item(survey.overlay.stored_frames, change.file, "file")
    identity = frame.record.identity or UNKNOWN_IDENTITY
    review = survey.overlay.get_frame_review(frame.file) or FrameReview(crc32=identity.crc32, sha256=identity.sha256)
    values: dict[str, object] = author._asdict() | {"timestamp_ms": max(author.timestamp_ms, review.timestamp_ms + 1)}
    if isinstance(change, CorrectBoxes):
        values["boxes"] = change.boxes and tuple(_clip_box(box, frame, survey.class_names) for box in change.boxes)
        description = f"equipment boxes {'restored' if change.boxes is None else 'corrected'}"
    else:
        corrections = change.model_dump(exclude={"action", "file"}, exclude_none=True)
        Conditions.from_values(corrections, frame.file)  # the limits are those of the survey sheet
        values["remeasurement"] = _remeasure_frame(survey, frame, corrections, original_files) if corrections else None
        description = f"measurement settings {'changed' if corrections else 'restored'}"
    review = review.model_copy(update=values)
    result = apply_frame_review(frame, review, survey.pack, survey.load_grid, ())
    equipment = {"equipment": dict(result.equipment), "equipment_key": compute_equipment_key(result)}
    return f"Frame {frame.file}: {description}.", review.model_copy(update=equipment)


def _clip_box(box: Box, frame: SurveyFrame, class_names: list[str]) -> Box:
    width, height = frame.metadata.width, frame.metadata.height
    if box.label not in class_names:
        raise InputError(f"label must be one of {', '.join(class_names)}, got {box.label!r}.")
    x1, y1, x2, y2 = (round(value, 1) for value in (box.x1, box.y1, min(box.x2, width), min(box.y2, height)))
    if x2 <= x1 or y2 <= y1:
        raise InputError(f"the box at x1={x1:g}, y1={y1:g} has no area in {frame.file} ({width}x{height} pixels).")
    return Box(label=box.label, x1=x1, y1=y1, x2=x2, y2=y2)


def _remeasure_frame(
    survey: Survey, frame: SurveyFrame, corrections: Mapping[str, float], original_files: OriginalFiles
) -> Remeasurement:
    input_file, original = original_files.read_frame(survey, frame, {**frame.conditions.corrections, **corrections})
    records = frame.record.detections
    detections = Detections(
        frame.record.boxes.astype(np.float32),
        np.array([record.score for record in records], np.float32),
        np.array([survey.class_names.index(record.label) for record in records], np.intp),
        tuple(survey.class_names),
    )
    record, analysis = inspect_frame(survey.pack, Task(input_file, {}, frame.conditions), original, detections)
    if analysis is None or record.status != "ok":
        raise FileError(frame.file, f"has no temperatures with the settings {dict(corrections)}.")
    preview_name, identity = compute_image_name(analysis.preview, is_grid=True), record.identity or UNKNOWN_IDENTITY
    row = {
        "preview_name": preview_name,
        "preview": analysis.preview,
        "crc32": identity.crc32,
        "sha256": identity.sha256,
    }
    insert_rows(survey.connection, remeasured_grids_table, [row], replace=True)
    return Remeasurement(
        corrections=dict(corrections),
        preview_name=preview_name,
        message=record.message,
        metadata={name: getattr(record.metadata, name) for name in _REMEASURED_METADATA},
        qualifiers=analysis.qualifiers,
        scale_range_c=analysis.scale_range_c,
        min_clipped_c=analysis.min_clipped_c,
        observations=tuple(extract_observation(finding, frame.conditions) for finding in analysis.findings),
        suppressed_candidates=analysis.suppressed_candidates,
    )
