"""The details that a user enters for the reports: reading them prefilled, storing them and remembering them."""

from collections.abc import Collection, Mapping
from typing import Any, Literal

from irinspect.inspection.export.conditions_text import format_period
from irinspect.inspection.export.credentials import (
    CAMERA_FIELDS,
    Credentials,
    resolve_credentials,
    select_camera,
)
from irinspect.inspection.export.letterhead import Letterhead, resolve_letterhead, save_letterhead
from irinspect.inspection.export.profile import CameraDetails, Profile, load_profile, save_profile
from irinspect.inspection.report_details import ReportDetails, save_report_details
from irinspect.inspection.survey import Survey, format_names
from irinspect.runtime.errors import InputError


class ReportForm(ReportDetails):
    """`ReportDetails`, the company, and the unit of the reports' temperatures."""

    company: str = ""
    unit: Literal["C", "F"] = "C"


def build_form(survey: Survey) -> ReportForm:
    """Return the values that the reports of `survey` print. With several cameras, their fields are only as typed."""
    letterhead = resolve_letterhead(survey.connection)
    thermographer, certificate, cameras = resolve_credentials(survey, survey.details, letterhead.profile)
    values = survey.details.model_dump() | (next(iter(cameras.values())).model_dump() if len(cameras) == 1 else {})
    values |= {"site": get_site(survey), "thermographer": thermographer, "certificate": certificate}
    return ReportForm.model_construct(**values, company=letterhead.company, unit=letterhead.unit)


def list_missing_details(survey: Survey) -> list[str]:
    """Return the options of `report` for the details that a client expects and the reports of `survey` lack."""
    details = survey.details
    thermographer, certificate, cameras = resolve_credentials(
        survey, details, resolve_letterhead(survey.connection).profile
    )
    values = {
        "client": details.client,
        "site": get_site(survey),
        "survey_date": details.survey_date or format_period(survey),
        "thermographer": thermographer,
        "certificate": certificate,
    } | {name: all(getattr(camera, name) for camera in cameras.values()) for name in CAMERA_FIELDS}
    return [f"--{name.replace('_', '-')}" for name, value in values.items() if not value]


def get_site(survey: Survey) -> str:
    """Return the site that the user typed, or else those of the survey sheet; empty if there is none."""
    return survey.details.site or format_names(frame.conditions.site for frame in survey.measured_frames)


def apply_form_changes(survey: Survey, changes: Mapping[str, Any], logo: bytes | None) -> None:
    """Store `changes` in the run, which then is no draft, and remember the user's own details among them.

    Args:
        survey: The inspection. The caller commits its connection.
        changes: Values by field of `ReportForm`. An empty value clears the typed and the remembered one.
        logo: PNG bytes; empty removes the logo, and None keeps it.

    Raises:
        InputError: A value is invalid, or it is ambiguous which camera `changes` refers to.
    """
    letterhead = resolve_letterhead(survey.connection)
    credentials = resolve_credentials(survey, survey.details, letterhead.profile)
    camera_key = _select_changed_camera(credentials, survey.details, changes)
    outdated_names = _list_outdated_fields(credentials, survey.details, changes, camera_key)
    values = survey.details.model_dump(exclude=outdated_names) | {
        "company": letterhead.company,
        "unit": letterhead.unit,
    }
    form = ReportForm.from_values(values | dict(changes), "The report's details")
    details = ReportDetails(**form.model_dump(exclude={"company", "unit"}))
    # A form is saved one field at a time, so a name can arrive after the values that belong to it.
    related_names = [*(["certificate"] if "thermographer" in changes else []), *(CAMERA_FIELDS if camera_key else [])]
    new_values = {name: value for name, value in form if name in changes or (value and name in related_names)}
    if logo is not None:
        new_values["logo"] = logo
    thermographer = resolve_credentials(survey, details, letterhead.profile).thermographer

    stored_profile = load_profile()
    run_profile = _copy_used_details(letterhead.profile, stored_profile, thermographer, credentials.cameras)
    run_profile = _update_profile(run_profile, new_values, thermographer, camera_key)
    save_report_details(survey.connection, details)
    save_letterhead(
        survey.connection,
        Letterhead(form.company, new_values.get("logo", letterhead.logo), form.unit == "F", profile=run_profile),
    )
    if (profile := _update_profile(stored_profile, new_values, thermographer, camera_key)) != stored_profile:
        save_profile(profile)


def _list_outdated_fields(
    credentials: Credentials, details: ReportDetails, changes: Mapping[str, Any], camera_key: str | None
) -> set[str]:
    """Return the fields of `details` that belong to another thermographer or camera than `changes` names."""
    names = set()
    if credentials.thermographer not in ("", changes.get("thermographer", credentials.thermographer)):
        names.add("certificate")
    if camera_key not in (None, select_camera(credentials.cameras, details.camera, details.camera_serial)):
        names.update(CAMERA_FIELDS)
    return names


def _select_changed_camera(credentials: Credentials, details: ReportDetails, changes: Mapping[str, Any]) -> str | None:
    """Return the key of the camera that `changes` has values for; None if it has none, or there is no camera."""
    if changes.keys().isdisjoint(CAMERA_FIELDS) or not credentials.cameras:
        return None
    names = changes if changes.get("camera") or changes.get("camera_serial") else vars(details)
    if key := select_camera(credentials.cameras, names.get("camera", ""), names.get("camera_serial", "")):
        return key
    labels = (f"{camera.camera} {camera.camera_serial}".strip() or "unnamed" for camera in credentials.cameras.values())
    raise InputError(
        f"The survey has several cameras ({format_names(labels)}); name one with camera (--camera) or camera_serial "
        "(--camera-serial)."
    )


def _copy_used_details(
    run_profile: Profile, stored_profile: Profile, thermographer: str, camera_keys: Collection[str]
) -> Profile:
    """Return the entries of `run_profile`, or else of `stored_profile`, for `thermographer` and `camera_keys`."""
    certificates = stored_profile.certificates | run_profile.certificates
    cameras = stored_profile.cameras | run_profile.cameras
    return Profile(
        thermographer=run_profile.thermographer,
        certificates={name: text for name, text in certificates.items() if name == thermographer.casefold()},
        cameras={key: camera for key, camera in cameras.items() if key in camera_keys},
    )


def _update_profile(profile: Profile, values: Mapping[str, Any], thermographer: str, camera_key: str | None) -> Profile:
    updates = {name: values[name] for name in ("company", "logo", "thermographer") if name in values}
    if "certificate" in values:
        updates["certificates"] = profile.certificates | {thermographer.casefold(): values["certificate"]}
    if camera_key:
        camera_values = {name: values[name] for name in CAMERA_FIELDS if name in values}
        camera = profile.cameras.get(camera_key, CameraDetails())
        name_pairs = ((getattr(camera, name), values.get(name)) for name in ("camera", "camera_serial"))
        if any(old and new and old.casefold() != new.casefold() for old, new in name_pairs):
            camera = CameraDetails()  # another camera, whose files have the same format and size
        updates["cameras"] = profile.cameras | {camera_key: camera.model_copy(update=camera_values)}
    return profile.model_copy(update=updates)
