"""Exporting the frames whose equipment boxes a reviewer has checked, as a data set that `train` reads."""

import io
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import tifffile
import yaml

from irinspect.datasets.formats import format_label_files, make_unique_stems
from irinspect.datasets.labels import Sample
from irinspect.inspection.frame_store import SurveyFrame
from irinspect.inspection.review_session import ReviewSession
from irinspect.runtime.errors import InputError
from irinspect.storage.output_directory import open_output_directory

DIRECTORY_NAME = "training"
_VAL_SHARE = 0.2
_LOCK_TIMEOUT_S = 10


@dataclass(frozen=True)
class LabelExport:
    """An exported data set: the path of its data config, and the numbers of its frames and boxes."""

    config_path: Path
    frame_count: int
    box_count: int


def export_labels(review: ReviewSession) -> LabelExport:
    """Write the checked frames of a run, with Pascal VOC labels and a data config, to its subdirectory `training`.

    Other frames are left out, because equipment without a box teaches a model to miss it. The images come from the run
    database, so the original files are not needed. Files of an earlier export are replaced.

    Args:
        review: The open run.

    Returns:
        The data config and the counts.

    Raises:
        InputError: No frame is checked, or a file of an earlier export was edited. Nothing is changed.
    """
    survey = review.get_state().survey
    if not (frames := [frame for frame in survey.frames.values() if frame.has_corrected_boxes]):
        raise InputError("No frame has been checked. Correct the boxes of a frame, or mark them as correct.")
    if unknown_labels := {box.label for frame in frames for box in frame.record.detections} - {*survey.class_names}:
        raise InputError(f"The run's model has no class `{min(unknown_labels)}`; give those boxes another class.")
    # The suffix keeps the `#N` of a sequence's frame from being taken for a part of its file's suffix.
    stems = make_unique_stems([frame.file.replace("#", "_") + ".tiff" * ("#" in frame.file) for frame in frames], True)
    samples = [_build_sample(frame, stem, survey.class_names) for frame, stem in zip(frames, stems, strict=True)]
    config = {"train": "images", "labels": "labels", "names": survey.class_names, "val_share": _VAL_SHARE}
    texts = format_label_files(f"{DIRECTORY_NAME}/labels", "voc", samples, survey.class_names)
    texts[config_name := f"{DIRECTORY_NAME}/data.yaml"] = yaml.safe_dump(config, allow_unicode=True, sort_keys=False)
    image_names = [f"{DIRECTORY_NAME}/images/{sample.name}" for sample in samples]
    with open_output_directory(review.run_directory, lock_timeout_s=_LOCK_TIMEOUT_S) as directory:
        directory.require_writable(*texts, *image_names)
        for name, frame in zip(image_names, frames, strict=True):
            directory.write_bytes(name, _encode_image(review, frame))
        for name, text in texts.items():
            directory.write_text(name, text)
        directory.delete_files({*directory.list_files(f"{DIRECTORY_NAME}/*/*")} - {*texts, *image_names})
    return LabelExport(review.run_directory / config_name, len(frames), sum(len(sample.boxes) for sample in samples))


def _build_sample(frame: SurveyFrame, stem: str, class_names: list[str]) -> Sample:
    name, detections = f"{stem}.tiff" if frame.has_temperatures else f"{stem}.png", frame.record.detections
    class_ids = np.array([class_names.index(detection.label) for detection in detections], np.intp)
    width, height = frame.metadata.width, frame.metadata.height
    return Sample(Path(name), name, width, height, frame.record.boxes, class_ids, np.zeros(len(detections), bool))


def _encode_image(review: ReviewSession, frame: SurveyFrame) -> bytes:
    """Return the temperatures of `frame` as a float TIFF in °C, or else its preview as a PNG of the frame's size."""
    if frame.has_temperatures:
        tifffile.imwrite(stream := io.BytesIO(), review.load_grid(frame.file).astype(np.float32), compression="zlib")
        return stream.getvalue()
    preview = cv2.imdecode(np.frombuffer(review.load_preview(frame.file), np.uint8), cv2.IMREAD_UNCHANGED)
    assert preview is not None
    return cv2.imencode(".png", cv2.resize(preview, (frame.metadata.width, frame.metadata.height)))[1].tobytes()
