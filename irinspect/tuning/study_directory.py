"""The output directory of a study. Workers share it, so each holds its lock only to start and to write the results."""

import hashlib
import json
import logging
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from irinspect.reporting.figures import save_figure
from irinspect.runtime.errors import FileError
from irinspect.storage.output_directory import LOCK_NAME, OutputDirectory, open_output_directory
from irinspect.tuning.plots import draw_convergence, draw_plane
from irinspect.tuning.results import TrialResult
from irinspect.tuning.sampler import SearchSpace

log = logging.getLogger("irinspect")
RECIPE_NAME, _TRIALS_NAME = "recipe.yaml", "trials.csv"
_OUTPUT_NAMES = (RECIPE_NAME, _TRIALS_NAME, "convergence.png", "plane.png")
_LEADING_COLUMNS = ("trial", "status", "val_map50", "val_map50_95")
_HEADING_PREFIX = "# Written by irinspect tune, study "
_LOCK_TIMEOUT_S = 120


@contextmanager
def open_study_directory(path: Path, input_paths: Sequence[Path] = ()) -> Generator[OutputDirectory]:
    """Wait for the lock of the directory `path`, and check that the results can be written there.

    Raises:
        FileError: The directory holds one of `input_paths`, or a user's or edited file would be replaced.
    """
    if not (path / LOCK_NAME).exists():  # no worker is writing, so a refusal can precede the lock file
        _require_writable_results(OutputDirectory(path))
    with open_output_directory(path, input_paths=input_paths, lock_timeout_s=_LOCK_TIMEOUT_S) as directory:
        _require_writable_results(directory)
        yield directory


def require_same_study(directory: OutputDirectory, identity: dict[str, Any]) -> None:
    """Raise `FileError` if the recipe in `directory` is the result of a study with another `identity`."""
    heading = _read_first_line(directory.path / RECIPE_NAME)
    if heading.startswith(_HEADING_PREFIX) and not heading.startswith(_format_heading(identity)):
        raise FileError(
            directory.path / RECIPE_NAME, "is the result of another study, and would be replaced; choose another --out."
        )


def write_results(
    path: Path,
    identity: dict[str, Any],
    recipe_yaml: str,
    trials: Sequence[TrialResult],
    best_index: int,
    space: SearchSpace,
) -> None:
    """Write the recipe, trials.csv and the figures.

    Args:
        path: The output directory.
        identity: The identity of the study, whose digest heads the recipe.
        recipe_yaml: The recipe with the best settings.
        trials: All trials.
        best_index: The index of the best trial.
        space: The searched settings.
    """
    rows = (
        [
            *(trial.trial, trial.status, trial.val_map50, trial.val_map50_95),
            *map(trial.settings.get, space),
            *(trial.seconds, trial.message),
        ]
        for trial in trials
    )
    with open_study_directory(path) as directory:
        require_same_study(directory, identity)
        for name in _list_results_without_checksum(directory):
            log.info("Kept the earlier %s as %s.", name, directory.rename_to_backup(name).name)
        directory.write_table(_TRIALS_NAME, (*_LEADING_COLUMNS, *space, "seconds", "message"), rows)
        save_figure(directory, "convergence.png", partial(draw_convergence, trials), dpi=100)
        save_figure(directory, "plane.png", partial(draw_plane, trials, best_index, space), dpi=100)
        directory.write_text(RECIPE_NAME, f"{_format_heading(identity)}\n{recipe_yaml}")


def _require_writable_results(directory: OutputDirectory) -> None:
    exempt_names = _list_results_without_checksum(directory)
    directory.require_writable(*(name for name in _OUTPUT_NAMES if name not in exempt_names))


def _list_results_without_checksum(directory: OutputDirectory) -> list[str]:
    """Return the results of irinspect 0.1.0, which kept no manifest. They may be edited, so they get backups."""
    foreign_names = [name for name in _OUTPUT_NAMES if directory.get_state(name) == "foreign"]
    signatures = {RECIPE_NAME: _HEADING_PREFIX, _TRIALS_NAME: ",".join(_LEADING_COLUMNS)}
    has_signature = any(
        name in foreign_names and _read_first_line(directory.path / name).startswith(signature)
        for name, signature in signatures.items()
    )
    return foreign_names if has_signature else []


def _format_heading(identity: dict[str, Any]) -> str:
    return _HEADING_PREFIX + hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:12]


def _read_first_line(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        return stream.readline(1000)
