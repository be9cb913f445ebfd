"""The result types of `tune`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal


@dataclass(frozen=True)
class TrialResult:
    """One row of trials.csv. The scores are None for a failed or pruned trial, whose `message` gives the cause."""

    trial: int
    """The index in the study."""
    settings: dict[str, Any]
    val_map50: float | None
    val_map50_95: float | None
    seconds: float
    message: str
    status: Literal["ok", "failed", "pruned"]


@dataclass(frozen=True)
class TuningResult:
    """A finished study."""

    recipe: Path
    """The recipe file with the best trial's settings."""
    best: TrialResult
    trials: list[TrialResult]
    """The first has the settings of the recipe as it was given."""
