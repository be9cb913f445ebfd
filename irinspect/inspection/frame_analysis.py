"""The step of `inspect` for each frame. Worker processes import this, so it has no database code."""

from dataclasses import dataclass
from typing import NamedTuple

from irinspect.batch.identity import compute_identity
from irinspect.batch.records import FrameRecord, build_frame_record, replace_surrogates
from irinspect.batch.tasks import Task, TaskResult
from irinspect.detection.detections import Detections
from irinspect.frames.frame import Frame
from irinspect.inspection.peak_signatures import compute_signatures
from irinspect.inspection.photo_pairing import Exposure, may_be_photo
from irinspect.inspection.previews import compute_scale_range, encode_photo, encode_preview
from irinspect.thermal.analysis import analyse_frame
from irinspect.thermal.conditions import Conditions
from irinspect.thermal.detector_evidence import split_detections
from irinspect.thermal.findings import Finding
from irinspect.thermal.grading import RulePack
from irinspect.thermal.qualifiers import Qualifier
from irinspect.thermal.suppression import SuppressedCandidate


class EquipmentTemperatures(NamedTuple):
    """The temperatures of one detected unit."""

    min_c: float
    max_c: float
    mean_c: float


@dataclass(frozen=True)
class FrameAnalysis:
    """What an inspection adds to the record of a frame that could be read.

    Attributes:
        preview: The result of `encode_preview`.
        photo: The visible-light JPEG; empty if there is none.
        scale_range_c: The ends of the colour scale; None without temperatures.
        qualifiers: The qualifiers that apply to the whole frame.
        equipment: For each detection, its temperatures if the frame has readings there.
        findings: The graded anomalies.
        min_clipped_c: The lowest reading that is only a lower bound; None if the frame has none.
        suppressed_candidates: The candidates that were classified as no fault.
        signatures: The result of `compute_signatures` for `findings`.
        ambiguous_indices: The detections that the model scores both as an arrester and as an insulator.
        photo_exposure: What pairing needs, if the frame may be the visible-light photo of another.
    """

    preview: bytes
    photo: bytes = b""
    scale_range_c: tuple[float, float] | None = None
    qualifiers: tuple[Qualifier, ...] = ()
    equipment: tuple[EquipmentTemperatures | None, ...] = ()
    findings: tuple[Finding, ...] = ()
    min_clipped_c: float | None = None
    suppressed_candidates: tuple[SuppressedCandidate, ...] = ()
    signatures: tuple[bytes, ...] = ()
    ambiguous_indices: tuple[int, ...] = ()
    photo_exposure: Exposure | None = None


def screen_photo(task: Task, frame: Frame) -> TaskResult[FrameAnalysis] | None:
    """Return a provisional `paired_photo` if `frame` may be one, so that the model does not run on it; else None."""
    if (exposure := _build_photo_exposure(task, frame)) is None:
        return None
    record = FrameRecord(task.input_file.name, "paired_photo", "is a visible-light photo that is not paired yet.")
    return TaskResult(record, FrameAnalysis(encode_preview(frame), photo_exposure=exposure))


def inspect_frame(pack: RulePack, task: Task, frame: Frame, detections: Detections) -> TaskResult[FrameAnalysis]:
    """Measure `frame` and grade its findings by `pack`. The context of `task` is the frame's `Conditions`."""
    assert isinstance(task.context, Conditions)
    detections, evidence = split_detections(detections)
    ambiguous_indices = tuple(sorted(evidence.ambiguous_indices))
    record = build_frame_record(task.input_file.name, frame, detections, compute_identity(task.input_file))
    preview, photo = encode_preview(frame), encode_photo(frame.photo)
    if not frame.has_temperatures:
        exposure = _build_photo_exposure(task, frame)
        return TaskResult(
            record, FrameAnalysis(preview, photo, ambiguous_indices=ambiguous_indices, photo_exposure=exposure)
        )
    analysis = analyse_frame(frame, detections, pack, task.context, evidence)
    scale_range_c = compute_scale_range(
        frame.pixels, max((finding.max_c for finding in analysis.findings), default=None)
    )
    equipment = tuple(
        EquipmentTemperatures(round(unit.min_c, 3), round(unit.max_c, 3), round(unit.mean_c, 3)) if unit else None
        for unit in analysis.equipment
    )
    return TaskResult(
        record,
        FrameAnalysis(
            preview,
            photo,
            scale_range_c,
            analysis.qualifiers,
            equipment,
            tuple(analysis.findings),
            _find_min_clipped_c(frame),
            tuple(analysis.suppressed_candidates),
            compute_signatures(frame.pixels, analysis.findings),
            ambiguous_indices,
        ),
    )


def _build_photo_exposure(task: Task, frame: Frame) -> Exposure | None:
    if not may_be_photo(name := task.input_file.name, frame):
        return None
    camera = frame.capture.camera and replace_surrogates(frame.capture.camera)
    return Exposure(name, frame.width, frame.height, camera, frame.capture.captured_at)


def _find_min_clipped_c(frame: Frame) -> float | None:
    if frame.clipped_mask is None or not frame.clipped_mask.any():
        return None
    return round(float(frame.pixels[frame.clipped_mask].min()), 1)
