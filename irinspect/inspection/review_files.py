"""Review entries, and the review files in which the report page of earlier releases saved them."""

import json
import logging
import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from irinspect.batch.identity import FileIdentity
from irinspect.batch.records import replace_surrogates
from irinspect.runtime.errors import FileError
from irinspect.runtime.settings import Settings
from irinspect.storage.bounded_reads import read_bounded_bytes
from irinspect.storage.versions import require_supported_version

log = logging.getLogger("irinspect")
FORMAT_VERSION = 2
MAX_REVIEW_BYTES = 64 * 2**20
_DOWNLOAD_NAME_PATTERN = re.compile(r"review( ?\(\d+\)|-\d+)?\.json")  # as browsers number repeated downloads

type ReviewStatus = Literal["", "accepted", "rejected"]
# A browser saves half of a surrogate pair when a character such as an emoji is cut.
UserText = Annotated[str, BeforeValidator(lambda value: replace_surrogates(value) if isinstance(value, str) else value)]
Coordinate = Annotated[int, Field(ge=0, lt=2**31)]


class ReviewEntry(Settings):
    """A reviewer's decisions on one finding. The aliases are the keys in a review file.

    Attributes:
        file: The frame's name when it was reviewed. The checksums, not the name, select the frame.
        crc32: The CRC32 of the frame's content.
        sha256: Its SHA-256; absent in version 1.
        finding_id: The finding's ID; absent in version 1.
        kind: The finding's kind.
        x: The column of its peak pixel.
        y: The row of its peak pixel.
        timestamp_ms: Unix time of the last change. Of two entries for one finding, the later applies.
        status: The decision.
        grade: The reviewer's grade, or "".
        comment: Free text.
        asset: The asset's name, in place of the survey sheet's.
        reference: The reference pixel that the reviewer chose.
        added: Whether the reviewer added the finding.
        reviewed_max_c: The finding's `max_c` when it was reviewed.
        reviewed_delta_k: Its `delta_k` then; absent in version 1.
        reviewed_grade: Its grade by the rule pack then; absent in version 1.
        part: The reviewer's name for the part. If it names a part of the rule pack, the finding is graded as that.
        phase: The phase, in place of the survey sheet's.
        probable_causes: The text in place of the rule pack's.
        repair: The same for the repair.
        fault_id: The fault to which a merge or a split assigned the finding.
        reviewer: Who made the last change.
    """

    model_config = ConfigDict(validate_by_name=True)

    file: UserText
    crc32: UserText = Field(alias="mark")
    sha256: UserText | None = None
    finding_id: UserText | None = None
    kind: Literal["hot_spot", "phase_difference"]
    x: Coordinate
    y: Coordinate
    timestamp_ms: int = Field(alias="at", ge=0, lt=2**53)
    status: ReviewStatus = ""
    grade: UserText = ""
    comment: UserText = ""
    asset: UserText = ""
    reference: tuple[Coordinate, Coordinate] | None = None
    added: bool = False
    reviewed_max_c: float | None = Field(None, alias="seen_c")
    reviewed_delta_k: float | None = None
    reviewed_grade: UserText | None = None
    part: UserText = ""
    phase: UserText = ""
    probable_causes: UserText = ""
    repair: UserText = ""
    fault_id: UserText = ""
    reviewer: UserText = ""

    @property
    def identity(self) -> FileIdentity:
        """The identity of the reviewed frame."""
        return FileIdentity(self.sha256, self.crc32)

    @property
    def key(self) -> tuple[str, str, str, int, int]:
        """The primary key in the run database."""
        return self.file, self.crc32, self.kind, self.x, self.y


class _ReviewFile(Settings):
    format_version: int
    entries: list[ReviewEntry]


class _NotAReviewError(FileError):
    pass


def read_review_file(path: Path) -> list[ReviewEntry]:
    """Return the entries of a review file.

    Raises:
        FileError: It is not a review, is truncated or invalid, or has a newer `format_version`.
    """
    cause = "is not a review saved by the report page, or is cut short; save it again."
    try:
        values = json.loads(content := read_bounded_bytes(path, MAX_REVIEW_BYTES))
    except ValueError, RecursionError:
        is_truncated_review = b'"format_version"' in content or _DOWNLOAD_NAME_PATTERN.fullmatch(path.name)
        raise (FileError if is_truncated_review else _NotAReviewError)(path, cause) from None
    if not isinstance(values, dict) or type(values.get("format_version")) is not int:
        raise _NotAReviewError(path, cause)
    if "entries" not in values and not _DOWNLOAD_NAME_PATTERN.fullmatch(path.name):
        raise _NotAReviewError(path, cause)
    require_supported_version(path, values["format_version"], FORMAT_VERSION)
    return _ReviewFile.from_values(values, path).entries


def read_directory_reviews(run_directory: Path) -> dict[Path, list[ReviewEntry]]:
    """Return the entries of each review*.json in `run_directory`. Other files with such a name are ignored.

    Raises:
        FileError: A review is truncated or invalid, or has a newer `format_version`.
    """
    entries = {}
    for path in sorted(filter(Path.is_file, run_directory.glob("review*.json"))):
        try:
            entries[path] = read_review_file(path)
        except _NotAReviewError:
            log.info("%s is not a review saved by the report page, and is ignored", path.name)
    return entries
