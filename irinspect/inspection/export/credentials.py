"""Who made a survey, and with which cameras.

A value that the user typed for the run takes precedence over the survey sheet's and the files', and those over a
remembered one.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from irinspect.batch.records import FrameMetadata
from irinspect.inspection.export.profile import CameraDetails, Profile
from irinspect.inspection.report_details import ReportDetails
from irinspect.inspection.survey import Survey, format_names

CAMERA_FIELDS = tuple(CameraDetails.model_fields)


class Credentials(NamedTuple):
    """The thermographer's name and certificate, each empty if unknown, and the cameras by key."""

    thermographer: str
    certificate: str
    cameras: dict[str, CameraDetails]


def resolve_credentials(survey: Survey, details: ReportDetails, profile: Profile) -> Credentials:
    """Return what the reports say of the thermographer and the cameras.

    Args:
        survey: The inspection.
        details: The values that the user typed for it.
        profile: The remembered details.
    """
    sheet_names = format_names(frame.conditions.thermographer for frame in survey.measured_frames)
    thermographer = details.thermographer or sheet_names or profile.thermographer
    stored_cameras, typed_values = list_cameras(survey), details.model_dump(include=set(CAMERA_FIELDS))
    cameras = {
        key: _merge_camera(profile.cameras.get(key, CameraDetails()), camera.model_dump())
        for key, camera in stored_cameras.items()
    }
    if any(typed_values.values()):
        key = select_camera(cameras, details.camera, details.camera_serial) or ""
        cameras[key] = _merge_camera(cameras.get(key, CameraDetails()), typed_values)
    certificate = details.certificate or profile.certificates.get(thermographer.casefold(), "")
    return Credentials(thermographer, certificate, cameras)


def list_cameras(survey: Survey) -> dict[str, CameraDetails]:
    """Return what the files of `survey` store about each camera.

    The key is the model and the serial number. Files that state neither count as one camera, whose key is their
    format and size.
    """
    groups: dict[str, list[FrameMetadata]] = defaultdict(list)
    for frame in survey.measured_frames:
        groups[" ".join(filter(None, (frame.metadata.camera, frame.metadata.serial_number)))].append(frame.metadata)
    return {
        key or f"{group[0].format} {max(group[0].width, group[0].height)}": CameraDetails(
            camera=group[0].camera or "",
            camera_serial=group[0].serial_number or "",
            lens=format_names(metadata.lens for metadata in group),
            calibration_date=format_names(metadata.calibration_date for metadata in group),
        )
        for key, group in groups.items()
    }


def select_camera(cameras: Mapping[str, CameraDetails], model: str, serial_number: str) -> str | None:
    """Return the key of the one of `cameras` that typed values refer to, or None if that is ambiguous."""
    selections = (
        [key for key, camera in cameras.items() if serial_number and camera.camera_serial == serial_number],
        [key for key, camera in cameras.items() if model and camera.camera.casefold() == model.casefold()],
        [key for key, camera in cameras.items() if model and not camera.camera],
        list(cameras),
    )
    keys = next(filter(None, selections), [])
    return keys[0] if len(keys) == 1 else None


def _merge_camera(camera: CameraDetails, values: Mapping[str, str]) -> CameraDetails:
    return camera.model_copy(update={name: value for name, value in values.items() if value})
