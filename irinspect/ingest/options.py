"""The validated arguments of `ingest_surveys`."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from irinspect.runtime.settings import normalise_name

HISTORIES_NAME = "_history"
_UNKNOWN_SITE_NAME = "unknown_site"
_MAX_SITE_NAME_LENGTH = 60


@dataclass(frozen=True)
class IngestOptions:
    """What `ingest_surveys` does with each survey.

    Attributes:
        drop_path: The drop directory.
        output_path: The output directory.
        inspect_arguments: The keyword arguments of `inspect`.
        history: The absolute path of the history, True for one history for each site, or False for none.
        notify_grade: The mildest grade that a message reports.
        fail_grade: The mildest grade that gives exit status 3, or None.
        quiet_period_s: How long a survey's files must be unchanged before it is inspected.
    """

    drop_path: Path
    output_path: Path
    inspect_arguments: dict[str, Any]
    history: Path | bool
    notify_grade: str
    fail_grade: str | None
    quiet_period_s: float

    @property
    def inspect_key(self) -> str:
        """A digest of `inspect_arguments`."""
        return hashlib.sha256(repr(self.inspect_arguments).encode()).hexdigest()[:32]

    @property
    def history_key(self) -> str:
        """`history` as text; empty for none."""
        return str(self.history or "")

    def locate_history(self, site: str) -> Path:
        """Return the history directory for a survey of `site`: absolute, or relative to `output_path`."""
        if isinstance(self.history, Path):
            return self.history
        name = re.sub(r"[\W_]+", "_", normalise_name(site)).strip("_")[:_MAX_SITE_NAME_LENGTH]
        return Path(HISTORIES_NAME, name or _UNKNOWN_SITE_NAME)
