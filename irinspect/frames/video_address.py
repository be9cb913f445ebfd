"""Parsing of camera addresses. No message, name or `repr` made here contains a credential, a path or a query."""

import hashlib
import ipaddress
import os
import re
from dataclasses import dataclass, field
from urllib.parse import quote

from irinspect.runtime.errors import InputError

MAX_ADDRESS_LENGTH = 2000
_DEFAULT_PORTS = {"rtsp": 554, "rtsps": 322}
_MAX_PORT = 65535
_ADDRESS_LIKE_PATTERN = re.compile(r"\w\w:(/|.*@)|^\W*rtsps?\W?//|[?&][\w.-]+=", re.IGNORECASE | re.DOTALL)
_LOCATION_PATTERN = re.compile(r"(?P<host>[\w.-]+|\[[\w:.%]+\])(?::(?P<port>[0-9]{1,5}))?(?P<resource>[/?].*)?")
_CREDENTIALS_PATTERN = re.compile(r"[^/?]*(:(?!.*://).*)?")
_VERSION2_NAME_PATTERN = re.compile(
    r"(?P<scheme>rtsps?)://(?:[^/?]*@)?(?P<host>(?:\[[\w:.%]+\]|[\w.-]*)(?::[0-9]{1,5}(?=[/?# ]|$))?)"
    r"(?P<resource>.*?)(?P<suffix>(?: \(\d+\))?)",
    re.IGNORECASE | re.DOTALL,
)
_QUERY_PATTERN = re.compile(r"/.*\?.*=")
_PARAMETER_PATTERN = re.compile(r"\?|[/&;][\w.-]+=")
_AMBIGUITY_MESSAGE = (
    "the host of the camera address is ambiguous; write @ as %40, / as %2F and ? as %3F in the password, "
    "and @ as %40 after the host."
)


@dataclass(frozen=True)
class CameraAddress:
    """A parsed RTSP address. `resource` is its path and query, in which many cameras also take a password."""

    scheme: str
    host: str
    port: int | None
    credentials: str = field(default="", repr=False)
    resource: str = field(default="", repr=False)

    @property
    def url(self) -> str:
        """The address for FFmpeg, with the credentials escaped so that it finds the same host."""
        user_info = f"{quote(self.credentials, safe='%:')}@" if self.credentials else ""
        return f"{self.scheme}://{user_info}{self._authority}{self.resource}"

    @property
    def socket_address(self) -> tuple[str, int]:
        """The host and port to connect to."""
        return self.host.strip("[]"), self.port or _DEFAULT_PORTS[self.scheme]

    @property
    def name(self) -> str:
        """The camera's name in logs, tables and pages."""
        return _format_camera_name(f"{self.scheme}://{self._authority}", self.resource)

    @property
    def _authority(self) -> str:
        return self.host if self.port is None else f"{self.host}:{self.port}"


def _format_camera_name(origin: str, resource: str) -> str:
    """Return `origin` (scheme, host and port), then `#` and six hexadecimal digits of a digest of `resource`."""
    # A resource can hold a password, so the digest is short and slow to compute, which hinders guessing.
    digest = hashlib.scrypt(os.fsencode(resource), salt=os.fsencode(origin), n=2**14, r=8, p=1, dklen=3)
    return f"{origin}#{digest.hex()}"


def redact_version2_name(name: str) -> str:
    """Return the current name of a source that a version 2 run stored, where a camera's name had its path and query."""
    match = _VERSION2_NAME_PATTERN.fullmatch(name)
    if match is None or re.fullmatch("#[0-9a-f]{6}", match["resource"]):
        return name
    return _format_camera_name(f"{match['scheme'].lower()}://{match['host']}", match["resource"]) + match["suffix"]


def is_camera_address(source: str) -> bool:
    """Return whether `source` is meant as an address, even a mistyped one, which must not be shown as a file name."""
    return bool(_ADDRESS_LIKE_PATTERN.search(source)) and not os.path.lexists(source)


def parse_camera_address(text: str) -> CameraAddress:
    """Split an RTSP address, whose password and query may hold unescaped `@`, `/`, `?` and `#`.

    Args:
        text: The address as the user typed it.

    Returns:
        The only plausible interpretation of `text`.

    Raises:
        InputError: `text` is invalid, or its host is ambiguous. The message holds no part of `text`.
    """
    if len(text) > MAX_ADDRESS_LENGTH:
        raise InputError(f"a camera address is limited to {MAX_ADDRESS_LENGTH} characters, got {len(text)}.")
    scheme, separator, remainder = text.strip().partition("://")
    if not separator or scheme.lower() not in _DEFAULT_PORTS:
        raise InputError("is not a file, and a camera address must start with rtsp:// or rtsps://.")
    if not remainder.isprintable():
        raise InputError("a camera address cannot hold control characters or bytes that are not text.")
    candidates = _list_interpretations(scheme.lower(), remainder)
    if not candidates:
        raise InputError("a camera address must have the form rtsp://USER:PASSWORD@HOST:PORT/PATH.")
    *others, last = candidates
    # In `admin:p@ss/word@10.0.0.5/live`, `ss` is part of the password.
    if not others or (_is_ip_address(last.host) and not any("." in other.host for other in others)):
        return last
    raise InputError(_AMBIGUITY_MESSAGE)


def _list_interpretations(scheme: str, remainder: str) -> list[CameraAddress]:
    """Return an address for each `@` that could end the credentials, after the one with no credentials if valid."""
    candidates: list[CameraAddress] = []
    for host_index in (0, *(match.end() for match in re.finditer("@", remainder))):
        credentials = remainder[: max(host_index - 1, 0)]
        location = _LOCATION_PATTERN.fullmatch(remainder, host_index)
        if not location or not _CREDENTIALS_PATTERN.fullmatch(credentials):
            continue
        port = int(location["port"]) if location["port"] else None
        if port is not None and not 0 < port <= _MAX_PORT:
            continue
        if candidates:
            preceding_resource = candidates[-1].resource.removesuffix(remainder[host_index:])
            if _QUERY_PATTERN.match(preceding_resource) or _is_ip_address(candidates[-1].host):
                break  # this `@` and those after it are in the path or the query
            if _PARAMETER_PATTERN.search(preceding_resource):
                if "." in location["host"] or _is_ip_address(location["host"]):
                    raise InputError(_AMBIGUITY_MESSAGE)
                break
        candidates.append(CameraAddress(scheme, location["host"], port, credentials, location["resource"] or ""))
    return candidates


def _is_ip_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return host.lower() == "localhost"
    return True
