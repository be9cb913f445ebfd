"""The frames of an inspection: their details and their pixels."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Response

from irinspect.app.responses import ViewResponse
from irinspect.app.state import Review
from irinspect.app.views import build_frame_details, build_frame_summary
from irinspect.detection.palettes import build_palette
from irinspect.inspection.frame_store import SurveyFrame
from irinspect.inspection.previews import render_thermogram
from irinspect.inspection.survey import Survey

router = APIRouter(prefix="/api/frames")
_PALETTE_NAMES = {"Iron": "iron", "Rainbow": "rainbow", "High contrast": "rainbow high contrast", "White hot": "grey"}


def _get_survey(review: Review) -> Survey:
    return review.get_state().survey


_Survey = Annotated[Survey, Depends(_get_survey)]


def _get_frame(survey: _Survey, file: str) -> SurveyFrame:
    if file not in survey.frames:
        raise HTTPException(404, f"The run has no frame named {file}.")
    return survey.frames[file]


_Frame = Annotated[SurveyFrame, Depends(_get_frame)]


@router.get("")
def list_frames(survey: _Survey) -> ViewResponse:
    return ViewResponse([build_frame_summary(survey, record) for record in survey.records])


@router.get("/palettes")
def get_palettes() -> ViewResponse:
    """Return the 256 RGB colours of each palette, from cold to hot, by its title."""
    palettes = {title: build_palette(name).tolist() for title, name in _PALETTE_NAMES.items()}
    return ViewResponse(palettes | {"Black hot": palettes["White hot"][::-1]})


@router.get("/details")
def get_details(survey: _Survey, frame: _Frame) -> ViewResponse:
    return ViewResponse(build_frame_details(survey, frame))


@router.get("/grid")
def get_grid(review: Review, frame: _Frame) -> Response:
    """Return the temperatures in °C as float32, row by row."""
    if not frame.has_temperatures:
        raise HTTPException(404, f"{frame.file} has no temperatures.")
    return Response(review.load_grid(frame.file).astype("float32").tobytes(), media_type="application/octet-stream")


@router.get("/image")
def get_image(review: Review, frame: _Frame) -> Response:
    """Return any frame as a JPEG, which may be smaller than the frame."""
    if frame.scale_range_c is None:
        return Response(review.load_preview(frame.file), media_type="image/jpeg")
    return Response(render_thermogram(review.load_grid(frame.file), *frame.scale_range_c), media_type="image/jpeg")


@router.get("/photo")
def get_photo(review: Review, frame: _Frame) -> Response:
    if not (jpeg_bytes := review.load_photo(frame.file)):
        raise HTTPException(404, f"{frame.file} has no visible photo.")
    return Response(jpeg_bytes, media_type="image/jpeg")


@router.get("/remeasurable")
def check_remeasurable(review: Review, frame: _Frame) -> dict[str, str]:
    """Return why the frame cannot be measured with other settings as `refusal`, which is empty if it can."""
    return {"refusal": review.check_remeasurable(frame.file)}
