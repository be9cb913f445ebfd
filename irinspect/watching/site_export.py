"""Writing the zones that were drawn in a watch run to a site file: a new one, or the user's."""

import io
import re
import shutil
import tempfile
from collections.abc import Collection, Iterable
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from irinspect.runtime.errors import FileError, InputError
from irinspect.storage.atomic_writes import write_atomically
from irinspect.watching.camera_zones import CameraZones, get_image_size, load_camera_zones
from irinspect.watching.site_file import FORMAT_VERSION, MAX_NAME_LENGTH, SiteFile, format_zone_values, read_site_file

_ADDRESS_COMMENT = "# Set each ${VARIABLE} in the environment to the address of its camera, or replace it here.\n"


def format_site_file(run_directory: Path) -> str:
    """Return a site file with the cameras and current zones of a watch run. Video files without zones are left out.

    The run stores no addresses, so the `source` of each live camera is an environment variable.

    Raises:
        InputError: No camera would be listed, or more than a site file can hold.
    """
    entries: dict[str, dict[str, Any]] = {}
    comment = ""
    for number, item in enumerate(load_camera_zones(run_directory), 1):
        camera = item.camera
        if camera.source_path and not (camera.site_path or item.zones):
            continue
        comment = comment if camera.source_path else _ADDRESS_COMMENT
        values = {"source": camera.source_path or f"${{CAMERA_{number}_ADDRESS}}", "work": camera.work}
        values |= _format_camera_zones(run_directory, item)
        entries[_create_entry_name(camera.name, entries)] = {key: value for key, value in values.items() if value}
    if not entries:
        raise InputError("no camera has zones; draw a zone first.")
    content = {"format_version": FORMAT_VERSION, "cameras": entries}
    SiteFile.from_values(content | {"format_version": str(FORMAT_VERSION)}, "the site file")
    return comment + yaml.safe_dump(content, allow_unicode=True, sort_keys=False, default_flow_style=None, width=120)


def update_site_file(run_directory: Path, camera_name: str) -> Path | None:
    """Replace one camera's `zones` and `image_size` in the site file with which a watch ran. Other content stays.

    Args:
        run_directory: The watch run.
        camera_name: The camera, whose current zones are written.

    Returns:
        The copy of the previous file, which is beside it; or None if the file already has these zones.

    Raises:
        InputError: The camera is not in a valid site file, or the file cannot be changed for this camera alone.
    """
    item = next((item for item in load_camera_zones(run_directory) if item.camera.name == camera_name), None)
    if item is None or item.camera.site_path is None:
        raise InputError(f"the camera {camera_name} is not from a site file.")
    cameras = dict(read_site_file(path := Path(item.camera.site_path).resolve()).cameras)
    if camera_name not in cameras:
        raise FileError(path, f"no longer lists the camera {camera_name}.")
    values, camera = _format_camera_zones(run_directory, item), cameras[camera_name]
    cameras[camera_name] = camera.from_values(camera.model_dump(include={"source", "work"}) | values, path)
    if camera.list_zones() in (item.zones, cameras[camera_name].list_zones()):
        return None
    content = _replace_camera_values(path, list(cameras).index(camera_name), values)
    with tempfile.TemporaryDirectory() as temporary_directory:
        (candidate_path := Path(temporary_directory, path.name)).write_bytes(content)
        if read_site_file(candidate_path).cameras != cameras:
            raise FileError(path, f"shares the entry of {camera_name} through a YAML anchor; write it out in full.")
    backup_paths = (path.with_stem(f"{path.stem}.previous-{number}") for number in count(1))
    backup_path = next(candidate for candidate in backup_paths if not candidate.exists(follow_symlinks=False))
    try:
        for target_path, target_content in ((backup_path, path.read_bytes()), (path, content)):
            with write_atomically(target_path) as temporary_path:
                temporary_path.touch(0o600)  # the file can hold passwords
                temporary_path.write_bytes(target_content)
                shutil.copymode(path, temporary_path)
    except OSError as error:
        raise FileError(path, f"cannot be changed: {error.strerror}.") from None
    return backup_path


def _format_camera_zones(run_directory: Path, item: CameraZones) -> dict[str, Any]:
    return format_zone_values(item.zones, get_image_size(run_directory, item.camera.name)) if item.zones else {}


def _create_entry_name(camera_name: str, used_names: Collection[str]) -> str:
    name = " ".join(re.sub(r"\w*://", "", camera_name).splitlines())
    candidates = ((name if number == 1 else f"{name} ({number})")[-MAX_NAME_LENGTH:] for number in count(1))
    return next(candidate for candidate in candidates if candidate not in used_names)


def _replace_camera_values(path: Path, camera_index: int, values: dict[str, Any]) -> bytes:
    """Return the content of the site file `path`, with its comments, after setting the zone `values` of one camera."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    editor = YAML()
    editor.preserve_quotes, editor.default_flow_style, editor.width = True, None, 4096
    try:
        document = editor.load(path.read_bytes())
    except YAMLError:
        raise FileError(path, "uses YAML that cannot be edited here; download a new site file instead.") from None
    entries: Iterable[dict] = document["cameras"].values()
    entry = list(entries)[camera_index]  # by index, because this parser reads a name such as 007 as a number
    for key in {"image_size", "zones"} - values.keys():
        entry.pop(key, None)
    entry.update(values)
    editor.dump(document, stream := io.BytesIO())
    return stream.getvalue()
