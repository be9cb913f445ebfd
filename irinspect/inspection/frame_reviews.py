"""A reviewer's changes to a whole frame: other measurement settings, and corrected equipment boxes."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import fields, replace
from functools import cache
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from irinspect.batch.identity import FileIdentity
from irinspect.batch.records import DetectionRecord
from irinspect.inspection.finding_ids import derive_finding_id, measure_match_distance
from irinspect.inspection.frame_analysis import EquipmentTemperatures
from irinspect.inspection.frame_store import UNKNOWN_IDENTITY, SurveyFrame
from irinspect.inspection.report_details import ShortText
from irinspect.runtime.settings import Settings
from irinspect.thermal.components import classify_component
from irinspect.thermal.conditions import Conditions
from irinspect.thermal.equipment import find_nearest_equipment, measure_equipment
from irinspect.thermal.findings import Finding, Observation, Position, grade_observation
from irinspect.thermal.grading import RulePack
from irinspect.thermal.qualifiers import Qualifier
from irinspect.thermal.repair import repair_grid
from irinspect.thermal.suppression import SuppressedCandidate

type LoadGrid = Callable[[SurveyFrame], NDArray[np.float64]]


class Box(Settings):
    """A reviewer's equipment box, on pixel edges."""

    label: Annotated[ShortText, Field(min_length=1)]
    x1: float = Field(ge=0)
    y1: float = Field(ge=0)
    x2: float
    y2: float

    @model_validator(mode="after")
    def _validate_corners(self) -> Self:
        if self.x2 <= self.x1 or self.y2 <= self.y1:
            raise ValueError(f"x2 and y2 must exceed x1 and y1, got {self.x1:g}, {self.y1:g}, {self.x2:g}, {self.y2:g}")
        return self


class Remeasurement(Settings):
    """A frame's analysis with a reviewer's measurement settings. It is stored, since the original file may go.

    Attributes:
        corrections: The reviewer's `emissivity`, `reflected_c` and `distance_m`, as far as they were given.
        preview_name: The key of the grid in `remeasured_grids`.
        message: The frame's message.
        metadata: The temperatures and settings among the fields of `FrameMetadata`.
        qualifiers: The qualifiers that apply to the whole frame.
        scale_range_c: The ends of the colour scale.
        min_clipped_c: The lowest reading that is only a lower bound; None if there is none.
        observations: The findings, before grading.
        suppressed_candidates: The candidates that were classified as no fault.
    """

    corrections: dict[str, float]
    preview_name: str
    message: str
    metadata: dict[str, float | None]
    qualifiers: tuple[Qualifier, ...]
    scale_range_c: tuple[float, float] | None
    min_clipped_c: float | None
    observations: tuple[Observation, ...]
    suppressed_candidates: tuple[SuppressedCandidate, ...]


class FrameReview(Settings):
    """The review of every frame with one content.

    Attributes:
        crc32: The CRC32 of the content.
        sha256: Its SHA-256; None for a frame of a migrated run.
        reviewer: Who made the last change.
        timestamp_ms: The Unix time of that change.
        boxes: The boxes in place of the detections; None keeps those.
        remeasurement: The analysis in place of the run's; None keeps that.
        equipment: The result of `measure_boxes`, so that opening a run need not read the grid.
        equipment_key: The `compute_equipment_key` of the frame that `equipment` was measured in.
    """

    crc32: str
    sha256: str | None
    reviewer: str = ""
    timestamp_ms: int = 0
    boxes: tuple[Box, ...] | None = None
    remeasurement: Remeasurement | None = None
    equipment: dict[int, EquipmentTemperatures] = Field(default_factory=dict)
    equipment_key: str = ""

    @property
    def identity(self) -> FileIdentity:
        """The identity of the reviewed frame."""
        return FileIdentity(self.sha256, self.crc32)

    @property
    def key(self) -> tuple[str, str]:
        """The primary key in the run database."""
        return self.crc32, self.sha256 or ""


def apply_frame_review(
    frame: SurveyFrame, review: FrameReview, pack: RulePack, load_grid: LoadGrid, used_ids: Collection[str]
) -> SurveyFrame:
    """Return `frame` with the temperatures and boxes of `review`, and with its findings graded again.

    Args:
        frame: The frame as the run stores it.
        review: Its review.
        pack: The run's rule pack.
        load_grid: Returns the temperatures of a frame.
        used_ids: The IDs that a new finding must not get.
    """
    if review.remeasurement and frame.has_temperatures:
        frame = _apply_remeasurement(frame, review.remeasurement, pack, load_grid, used_ids)
    if review.boxes is not None:
        frame = _apply_boxes(frame, review.boxes, pack, load_grid)
    if not frame.has_temperatures or not (frame.is_remeasured or frame.has_corrected_boxes):
        return frame
    is_current = review.equipment_key == compute_equipment_key(frame)
    return replace(frame, equipment=review.equipment if is_current else measure_boxes(frame, load_grid(frame)))


def compute_equipment_key(frame: SurveyFrame) -> str:
    """Return a text of everything that `measure_boxes` depends on for `frame`."""
    return f"{frame.preview_name} {[detection[2:] for detection in frame.record.detections]}"


def measure_boxes(frame: SurveyFrame, grid: NDArray[np.float64]) -> dict[int, EquipmentTemperatures]:
    """Return the temperatures in `grid` of the detections of `frame`, by their index."""
    celsius, valid_mask = repair_grid(grid.astype(np.float32))
    return {
        index: EquipmentTemperatures(round(unit.min_c, 3), round(unit.max_c, 3), round(unit.mean_c, 3))
        for index, box in enumerate(frame.record.boxes.tolist())
        if (unit := measure_equipment(celsius, valid_mask, box))
    }


def extract_observation(finding: Finding, conditions: Conditions) -> Observation:
    """Return the observation that `finding` was graded from, without the qualifiers that `conditions` added."""
    values = {field.name: getattr(finding, field.name) for field in fields(Observation)}
    added_qualifiers = conditions.list_qualifiers()
    values["qualifiers"] = tuple(qualifier for qualifier in finding.qualifiers if qualifier not in added_qualifiers)
    return Observation(**values)


def _apply_remeasurement(
    frame: SurveyFrame, result: Remeasurement, pack: RulePack, load_grid: LoadGrid, used_ids: Collection[str]
) -> SurveyFrame:
    """A finding keeps its ID, and stays a finding even if the new analysis suppresses it or does not find it."""
    metadata = replace(frame.metadata, **result.metadata)  # type: ignore[arg-type]
    remeasured = replace(
        frame,
        record=replace(frame.record, message=result.message, metadata=metadata),
        metadata=metadata,
        qualifiers=result.qualifiers,
        scale_range_c=result.scale_range_c,
        preview_name=result.preview_name,
        min_clipped_c=result.min_clipped_c,
        is_remeasured=True,
    )
    unmatched = [*result.observations, *(candidate.observation for candidate in result.suppressed_candidates)]
    observations: dict[str, Observation] = {}
    for finding_id, finding in frame.findings.items():
        distances = {new: measure_match_distance(finding, new, metadata) for new in unmatched}
        if matches := {new: distance for new, distance in distances.items() if distance is not None}:
            unmatched.remove(observation := min(matches, key=matches.__getitem__))
            if Qualifier.AMBIGUOUS_CLASS in finding.qualifiers:  # it comes from the model, which did not run again
                observation = replace(observation, qualifiers=(*observation.qualifiers, Qualifier.AMBIGUOUS_CLASS))
        else:
            observation = _read_observation(
                extract_observation(finding, frame.conditions), frame, remeasured, load_grid
            )
        observations[finding_id] = observation
    identity = frame.record.identity or UNKNOWN_IDENTITY
    observations |= {derive_finding_id(identity, new, used_ids): new for new in result.observations if new in unmatched}
    return replace(
        remeasured,
        findings=_grade_observations(observations, pack, frame.conditions),
        suppressed_candidates=[entry for entry in result.suppressed_candidates if entry.observation in unmatched],
    )


def _read_observation(
    observation: Observation, frame: SurveyFrame, remeasured: SurveyFrame, load_grid: LoadGrid
) -> Observation:
    """Return `observation` of `frame` with the readings of its pixels in `remeasured`."""
    grid = load_grid(remeasured)
    max_c = float(grid[observation.y, observation.x])
    reference_c = float(grid[observation.reference_y, observation.reference_x])
    qualifiers = [q for q in observation.qualifiers if q not in frame.qualifiers] + list(remeasured.qualifiers)
    if np.isnan(max_c) or np.isnan(reference_c):  # the reflection exceeds what the camera received there
        return replace(observation, qualifiers=(*qualifiers, Qualifier.NOT_CORRECTED))
    return replace(observation, max_c=max_c, reference_c=reference_c, qualifiers=tuple(qualifiers))


def _apply_boxes(frame: SurveyFrame, boxes: Iterable[Box], pack: RulePack, load_grid: LoadGrid) -> SurveyFrame:
    detections = tuple(DetectionRecord(box.label, 1.0, box.x1, box.y1, box.x2, box.y2) for box in boxes)
    corrected = replace(
        frame, record=replace(frame.record, detections=detections), ambiguous_indices=(), has_corrected_boxes=True
    )
    get_celsius = cache(lambda: repair_grid(load_grid(frame).astype(np.float32))[0])
    observations = {
        finding_id: observation
        for finding_id, finding in frame.findings.items()
        if (observation := _assign_equipment(finding, frame, corrected, get_celsius)) != finding
    }
    return replace(
        corrected,
        findings={**frame.findings, **_grade_observations(observations, pack, frame.conditions)},
        suppressed_candidates=[
            replace(candidate, observation=_assign_equipment(candidate.observation, frame, corrected, get_celsius))
            for candidate in frame.suppressed_candidates
        ],
    )


def _assign_equipment(
    observation: Observation, frame: SurveyFrame, corrected: SurveyFrame, get_celsius: Callable[[], NDArray[np.float32]]
) -> Observation:
    """Return `observation` of `frame` on the nearest box of `corrected`. A phase difference keeps its component."""
    qualifiers = tuple(qualifier for qualifier in observation.qualifiers if qualifier != Qualifier.AMBIGUOUS_CLASS)
    observation = replace(observation, qualifiers=qualifiers)
    if (nearest := _find_nearest_box(observation, corrected)) == _find_nearest_box(observation, frame):
        return observation
    if nearest is None:
        component = "other" if observation.kind == "hot_spot" else observation.component
        return replace(observation, equipment="", position="", component=component)
    label, position, box = nearest
    if observation.kind != "hot_spot":
        return replace(observation, equipment=label)
    delta_k = observation.compute_delta_k()
    component = classify_component(observation.x, observation.y, delta_k, label, box, get_celsius())
    return replace(observation, equipment=label, position=position, component=component)


def _find_nearest_box(observation: Observation, frame: SurveyFrame) -> tuple[str, Position, list[float]] | None:
    long_side_px = max(frame.metadata.width, frame.metadata.height)
    if (match := find_nearest_equipment(observation.x, observation.y, frame.record.boxes, long_side_px)) is None:
        return None
    label, _, *box = frame.record.detections[match.detection_index]
    return label, match.position, box


def _grade_observations(
    observations: Mapping[str, Observation], pack: RulePack, conditions: Conditions
) -> dict[str, Finding]:
    return {key: grade_observation(observation, pack, conditions) for key, observation in observations.items()}
