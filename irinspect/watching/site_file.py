"""The site file: each camera's name, address, type of work and zones."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from irinspect.personnel.zones import Zone, ZoneType, has_crossing_edges
from irinspect.runtime.errors import FileError
from irinspect.runtime.settings import Settings
from irinspect.storage.versions import require_supported_version
from irinspect.storage.yaml_files import read_yaml

FORMAT_VERSION = 1
MAX_CAMERAS, MAX_ZONES, MAX_VERTICES, MAX_NAME_LENGTH = 256, 50, 200, 100
_MAX_SIDE_PX = 100_000
_MIN_EXTENT_FRACTION = 0.005
_ADDRESS_PATTERN = re.compile(r"\S*(://|@)\S*")
type _Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]
type _Side = Annotated[float, Field(gt=0, le=_MAX_SIDE_PX)]


class SiteZone(Settings):
    """A zone, with its vertices in the coordinates of the camera's `image_size`."""

    type: ZoneType
    polygon: list[list[float]] = Field(min_length=3, max_length=MAX_VERTICES)

    @field_validator("polygon")
    @classmethod
    def _validate_vertices(cls, polygon: list[list[float]]) -> list[list[float]]:
        for number, vertex in enumerate(polygon, 1):
            if len(vertex) != 2:
                raise ValueError(f"point {number} must be [x, y], with no decimal comma, got {len(vertex)} numbers")
        return polygon


class SiteCamera(Settings):
    """One entry of `cameras`. `source` is an address, or a path relative to the site file."""

    source: str = Field(min_length=1, repr=False)
    work: str | None = None
    image_size: tuple[_Side, _Side] | None = None
    zones: dict[_Name, SiteZone] | None = Field(None, max_length=MAX_ZONES)

    @model_validator(mode="after")
    def _validate_zones(self) -> Self:
        if self.zones and not self.image_size:
            raise ValueError("zones need `image_size: [WIDTH, HEIGHT]`, of the image in which they were measured")
        for zone in self.list_zones():
            vertices = np.array(zone.polygon)
            if (is_outside := ((vertices < 0) | (vertices > 1)).any(axis=1)).any():
                raise ValueError(f"zones.{zone.name}: point {is_outside.argmax() + 1} is outside image_size")
            if np.linalg.svd(vertices - vertices.mean(axis=0), compute_uv=False)[-1] < _MIN_EXTENT_FRACTION:
                raise ValueError(f"zones.{zone.name}: the polygon has almost no area; use the units of image_size")
            if has_crossing_edges(zone.polygon):
                raise ValueError(f"zones.{zone.name}: two edges cross; list the points in order along the outline")
        return self

    def list_zones(self) -> tuple[Zone, ...]:
        """Return the zones, with their vertices as fractions of the frame."""
        width, height = self.image_size or (1, 1)
        return tuple(
            Zone(name, zone.type, tuple((x / width, y / height) for x, y in zone.polygon))
            for name, zone in (self.zones or {}).items()
        )


class SiteFile(Settings):
    """The content of a site file."""

    format_version: Literal["1"]
    cameras: dict[_Name, SiteCamera] = Field(min_length=1, max_length=MAX_CAMERAS)

    @field_validator("cameras")
    @classmethod
    def _validate_names(cls, cameras: dict[str, SiteCamera]) -> dict[str, SiteCamera]:
        for number, name in enumerate(cameras, 1):
            if "://" in name or not name.strip() or len(name.splitlines()) > 1:
                raise ValueError(f"the name of camera {number} must be one line of text; its address goes in `source`")
        return cameras


def format_zone_values(zones: Iterable[Zone], image_size: tuple[int, int]) -> dict[str, Any]:
    """Return the keys `image_size` and `zones` of a site file's camera, with the vertices in whole pixels."""
    width, height = image_size
    return {
        "image_size": [width, height],
        "zones": {
            zone.name: {
                "type": zone.zone_type,
                "polygon": [[round(x * width), round(y * height)] for x, y in zone.polygon],
            }
            for zone in zones
        },
    }


def read_site_file(path: Path) -> SiteFile:
    """Read and validate the site file at `path`.

    Raises:
        FileError: The file is invalid, or is from a newer release. The message holds no address.
    """
    try:
        values = read_yaml(path)
        if re.fullmatch("[0-9]{1,9}", version := str(values.get("format_version"))):
            require_supported_version(path, int(version), FORMAT_VERSION)
        return SiteFile.from_values(values, path)
    except FileError as error:  # a mistyped line can make an address a key, and messages name keys
        cause = _ADDRESS_PATTERN.sub("(address)", error.cause)
    raise FileError(path, cause)
