"""The sources of a watch: classification of what the user gave, and the check that one is readable."""

import os
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from irinspect.batch.inputs import list_inputs
from irinspect.batch.records import replace_surrogates
from irinspect.frames.discover import InputFile
from irinspect.frames.read import is_still_image
from irinspect.frames.video import read_video_frames
from irinspect.frames.video_address import CameraAddress, is_camera_address, parse_camera_address
from irinspect.frames.video_camera import CameraError
from irinspect.frames.video_formats import is_image_sequence
from irinspect.personnel.rules import RuleSet
from irinspect.runtime.errors import FileError, InputError
from irinspect.watching.camera_reader import CameraReader
from irinspect.watching.camera_table import CameraRecord
from irinspect.watching.environment import expand_variables
from irinspect.watching.photos import read_photo
from irinspect.watching.records import STOPPED_CAUSE, SourceRecord, create_failed_source

if TYPE_CHECKING:
    from irinspect.watching.site_file import SiteCamera


@dataclass(frozen=True)
class Sources:
    """The sources of a watch.

    Attributes:
        paths: The files and directories that the user gave.
        photos: The still images among them.
        recordings: The other readable files.
        cameras: The cameras, by name.
        initial_records: A record for every file, which is `failed` until the file has been checked to its end.
        site_cameras: The entries of the site file, by name.
        site_camera_names: For each source, the name of its entry in the site file, or None.
    """

    paths: list[Path] = field(default_factory=list)
    photos: list[InputFile] = field(default_factory=list)
    recordings: list[InputFile] = field(default_factory=list)
    cameras: dict[str, CameraAddress] = field(default_factory=dict)
    initial_records: list[SourceRecord] = field(default_factory=list)
    site_cameras: dict[str, SiteCamera] = field(default_factory=dict)
    site_camera_names: dict[str, str | None] = field(default_factory=dict)

    @property
    def has_unnamed_sources(self) -> bool:
        """Whether any source is not from the site file."""
        return None in self.site_camera_names.values()

    def list_cameras(self, rule_sets: Mapping[str | None, RuleSet], site_path: Path | None) -> list[CameraRecord]:
        """Return a record of each entry of the site file `site_path`, and of each other address and video file."""
        paths = {file.name: file.path for file in self.recordings if self.site_camera_names[file.name] is None}
        paths |= {name: site_path.parent / entry.source for name, entry in self.site_cameras.items() if site_path}
        return [
            CameraRecord(
                name,
                rule_sets[name if name in self.site_cameras else None].work,
                None if name in self.cameras else _format_path(paths[name]),
                _format_path(site_path) if site_path and name in self.site_cameras else None,
            )
            for name in paths.keys() | self.cameras.keys()
        ]


def _format_path(path: Path) -> str:
    return replace_surrogates(str(path.absolute()))


def resolve_sources(arguments: Sequence[str | PathLike[str]], output_path: Path, site_path: Path | None) -> Sources:
    """Parse the camera addresses, and list the files under the other sources.

    Args:
        arguments: Addresses and paths. One that is also in the site file is checked once, as the site file says.
        output_path: The run directory.
        site_path: The site file, if any.

    Raises:
        InputError: The site file or an address is invalid, there is nothing to read, or `output_path` holds inputs.
    """
    sources, paths = Sources(), []
    site_file_paths = _add_site_sources(sources, site_path, output_path) if site_path else set()
    for number, argument in enumerate((os.fspath(argument) for argument in arguments), 1):
        if not is_camera_address(argument):
            paths.append(Path(argument))
            continue
        try:
            address = parse_camera_address(argument)
        except InputError as error:
            raise InputError(f"source {number}: {error}") from None
        if address not in sources.cameras.values():
            name = f"{name} ({len(sources.cameras) + 1})" if (name := address.name) in sources.cameras else name
            sources.cameras[name], sources.site_camera_names[name] = address, None
    sources.paths.extend(paths := list(dict.fromkeys(paths)))
    for file in list_inputs(paths, output_path, allow_empty=bool(sources.cameras or site_path)):
        if not (site_file_paths and file.path.resolve() in site_file_paths):
            _add_file(sources, file, None)
    return sources


def _add_site_sources(sources: Sources, site_path: Path, output_path: Path) -> set[Path]:
    """Add the entries of the site file to `sources`, and return the resolved paths of their files."""
    from irinspect.watching.site_file import read_site_file

    sources.site_cameras.update(read_site_file(site_path).cameras)
    file_paths = set()
    for name, camera in sources.site_cameras.items():
        path = site_path.parent / camera.source
        try:
            if not os.path.lexists(path) and ("${" in camera.source or is_camera_address(camera.source)):
                _register_name(sources, name, name)
                sources.cameras[name] = parse_camera_address(expand_variables(camera.source))
                continue
            sources.paths.append(path)
            for file in list_inputs([path], output_path):
                file_paths.add(file.path.resolve())
                _add_file(sources, replace(file, name=f"{name}/{file.name}" if path.is_dir() else name), name)
        except InputError as error:
            raise FileError(site_path, f"cameras.{name}.source: {error}") from None
    return file_paths


def _register_name(sources: Sources, name: str, site_camera_name: str | None) -> None:
    if sources.site_camera_names.setdefault(name, site_camera_name) != site_camera_name:
        raise InputError(f"two sources are named {name}; rename the camera in the site file.")


def _add_file(sources: Sources, file: InputFile, site_camera_name: str | None) -> None:
    _register_name(sources, file.name, site_camera_name)
    if file.ignored:
        sources.initial_records.append(SourceRecord(file.name, "ignored", file.ignored))
        return
    sources.initial_records.append(create_failed_source(file.name, file.unreadable or STOPPED_CAUSE))
    if not file.unreadable:
        is_photo = is_still_image(file.path) and not is_image_sequence(file.path)
        (sources.photos if is_photo else sources.recordings).append(file)


def require_readable_source(sources: Sources, trusted_fingerprints: Collection[str], stop: threading.Event) -> None:
    """Raise `InputError` unless a source gives a frame before `stop` is set. Call it before replacing a run."""
    first_cause = None
    for cause in _probe_sources(sources, trusted_fingerprints, stop):
        if stop.is_set():
            break
        if cause is None:
            return
        first_cause = first_cause or cause
    raise InputError(f"no source gave a frame, so the earlier run was not replaced. {first_cause or ''}".strip())


def _probe_sources(
    sources: Sources, trusted_fingerprints: Collection[str], stop: threading.Event
) -> Iterator[str | None]:
    """Read one frame of each source in turn, and yield None or the error message."""
    readers = ((sources.photos, read_photo), (sources.recordings, lambda path: next(read_video_frames(path))))
    for files, read_first_frame in readers:
        for file in files:
            try:
                read_first_frame(file.path)
            except FileError as error:
                yield f"{file.name}: {error.cause}"
            else:
                yield None
    for name, address in sources.cameras.items():
        with closing(CameraReader(address, trusted_fingerprints).read_frames(stop)) as items:
            _, item = next(items, (0, CameraError("stopped")))
        yield f"{name}: {item}." if isinstance(item, CameraError) else None
