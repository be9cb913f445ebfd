"""The equipment boxes of an inspection, and their export as labels. Corrections go through the review routes."""

from fastapi import APIRouter

from irinspect.app.responses import ViewResponse
from irinspect.app.state import Review

router = APIRouter(prefix="/api/boxes")


@router.get("")
def list_boxes(review: Review) -> ViewResponse:
    """Return the class names, and the boxes of each frame that has an image."""
    survey, revision = review.get_state()
    frames = [
        {
            "file": frame.file,
            "width": frame.metadata.width,
            "height": frame.metadata.height,
            "image_version": frame.preview_name,
            "is_checked": frame.has_corrected_boxes,
            "boxes": [detection._asdict() for detection in frame.record.detections],
        }
        for frame in survey.frames.values()
    ]
    return ViewResponse({"revision": revision, "class_names": survey.class_names, "frames": frames})


@router.post("/export")
def export_checked_frames(review: Review) -> ViewResponse:
    from irinspect.inspection.label_export import export_labels

    return ViewResponse(export_labels(review))
