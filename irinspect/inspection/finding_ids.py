"""Stable finding IDs, and the matching of a finding with one that was computed or reviewed earlier."""

import hashlib
import math
from collections.abc import Collection, Iterable, Sequence
from itertools import count
from typing import NamedTuple, Protocol

from irinspect.batch.identity import FileIdentity, IdentityIndex
from irinspect.batch.records import FrameMetadata

_MIN_MATCH_RADIUS_PX = 5
_MATCH_RADIUS_FRACTION = 0.01  # of the frame's long side
_ID_LENGTH = 12


class Located(Protocol):
    """A finding's type and peak pixel."""

    @property
    def kind(self) -> str: ...
    @property
    def x(self) -> int: ...
    @property
    def y(self) -> int: ...


class IdRecord(NamedTuple):
    """Where a finding ID was last used."""

    finding_id: str
    file: str
    sha256: str | None
    crc32: str
    kind: str
    x: int
    y: int


def measure_match_distance(first: Located, second: Located, metadata: FrameMetadata) -> float | None:
    """Return the distance between two peaks in one frame, or None if they cannot be the same finding."""
    radius_px = max(_MIN_MATCH_RADIUS_PX, _MATCH_RADIUS_FRACTION * max(metadata.width, metadata.height))
    distance = math.hypot(first.x - second.x, first.y - second.y)
    return distance if first.kind == second.kind and distance <= radius_px else None


def derive_finding_id(identity: FileIdentity, location: Located, used_ids: Collection[str]) -> str:
    """Return an ID that is not in `used_ids`. It is the same in every run, unless the run has the file twice."""
    key = f"{identity.crc32}/{identity.sha256}/{location.kind}/{location.x}/{location.y}"
    # The prefix keeps a spreadsheet from reading an ID such as 1234e5 as a number.
    candidates = (f"F{hashlib.sha256(f'{key}/{n}'.encode()).hexdigest()[:_ID_LENGTH]}" for n in count())
    return next(candidate for candidate in candidates if candidate not in used_ids)


class FindingIdAllocator:
    """Gives each finding the ID of the nearest earlier finding in the same image content, or else a new ID.

    Args:
        id_records: The IDs that the run has used.
        unchanged_names: The inputs that are known to keep their content, and so keep their IDs from any duplicate.
    """

    def __init__(self, id_records: Iterable[IdRecord] = (), unchanged_names: Collection[str] = ()) -> None:
        id_records = list(id_records)
        self._index = IdentityIndex((FileIdentity(record.sha256, record.crc32), record) for record in id_records)
        self._known_ids = {record.finding_id for record in id_records}
        self._allocated_ids: set[str] = set()
        self._unchanged_names = unchanged_names

    def allocate_ids(
        self, file: str, identity: FileIdentity, metadata: FrameMetadata, findings: Sequence[Located]
    ) -> list[IdRecord]:
        """Return the ID record of each of `findings`, which are those of the frame named `file`."""
        candidates = sorted(
            (record.file != file, distance, index, record.finding_id)
            for record in self._index.find_values(identity)
            if record.file == file or record.file not in self._unchanged_names
            for index, finding in enumerate(findings)
            if (distance := measure_match_distance(record, finding, metadata)) is not None
        )
        ids: dict[int, str] = {}
        for *_, index, finding_id in candidates:
            if index not in ids and finding_id not in self._allocated_ids:
                ids[index] = finding_id
                self._allocated_ids.add(finding_id)
        for index, finding in enumerate(findings):
            if index not in ids:
                ids[index] = derive_finding_id(identity, finding, self._known_ids)
                self._known_ids.add(ids[index])
        return [
            IdRecord(ids[index], file, identity.sha256, identity.crc32, finding.kind, finding.x, finding.y)
            for index, finding in enumerate(findings)
        ]
