"""The user's own details, which are remembered between surveys in the user's configuration directory."""

import json
import logging
import os
from pathlib import Path

import platformdirs
from pydantic import ConfigDict, Field

from irinspect.runtime.errors import FileError
from irinspect.runtime.settings import Settings
from irinspect.storage.atomic_writes import write_text
from irinspect.storage.bounded_reads import read_bounded_bytes
from irinspect.storage.versions import require_supported_version

log = logging.getLogger("irinspect")
FORMAT_VERSION = 1
MAX_PROFILE_BYTES = 16 << 20
_PROFILE_NAME = "profile.json"


class CameraDetails(Settings):
    """What a report says of one camera. The fields have the names that they have in `ReportDetails`."""

    camera: str = ""
    camera_serial: str = ""
    lens: str = ""
    calibration_date: str = ""


class Profile(Settings):
    """The details that do not change from survey to survey. It holds nothing about a client or a site.

    Attributes:
        format_version: The version of profile.json.
        company: The user's company.
        logo: The company's logo as PNG bytes; empty for none.
        thermographer: The name to use where a survey names nobody.
        certificates: By thermographer, so that nobody is given another person's certificate.
        cameras: By the key of `list_cameras`, so that no camera is given another's calibration date.
    """

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    format_version: int = FORMAT_VERSION
    company: str = ""
    logo: bytes = b""
    thermographer: str = ""
    certificates: dict[str, str] = Field(default_factory=dict)
    cameras: dict[str, CameraDetails] = Field(default_factory=dict)


def get_config_directory() -> Path:
    """Return `$IRINSPECT_CONFIG_DIR`, or else the platform's configuration directory for irinspect."""
    return Path(os.environ.get("IRINSPECT_CONFIG_DIR") or platformdirs.user_config_path("irinspect"))


def load_profile() -> Profile:
    """Return the remembered details. If there are none, or their file is unusable, return empty ones."""
    try:
        return _read_profile()
    except FileError as error:
        log.warning("Your remembered details are not used: %s", error)
        return Profile()


def save_profile(profile: Profile) -> None:
    """Remember `profile`. A failure is only logged, since the run has its own copy; an unusable file is kept."""
    try:
        _read_profile()
        write_text(get_config_directory() / _PROFILE_NAME, profile.model_dump_json(indent=1))
    except (FileError, OSError) as error:
        log.warning("Your details are not remembered for the next survey: %s", error)


def _read_profile() -> Profile:
    if not (path := get_config_directory() / _PROFILE_NAME).exists():
        return Profile()
    content = read_bounded_bytes(path, MAX_PROFILE_BYTES)
    try:
        require_supported_version(path, json.loads(content)["format_version"], FORMAT_VERSION)
        return Profile.model_validate_json(content)
    except FileError:
        raise
    except ValueError, LookupError, TypeError, RecursionError:
        raise FileError(path, "is not a valid profile; delete it, and give your details again.") from None
