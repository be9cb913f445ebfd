"""`irinspect demo`."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from irinspect.batch.run_database import read_run_metadata
from irinspect.batch.runs import get_output_names
from irinspect.datasets.simulator.scene import AMBIENT_C, Scene, draw_scene, write_scene
from irinspect.detection.backend import resolve_device
from irinspect.history.directory import OUTPUT_NAMES
from irinspect.history.store import is_history_directory, load_history
from irinspect.history.update import HistoryResult, update_history
from irinspect.inspection.inspect import inspect
from irinspect.inspection.result import InspectionResult
from irinspect.runtime.errors import FileError
from irinspect.runtime.executors import map_with_prefetch
from irinspect.storage.output_directory import OutputDirectory, open_output_directory


class _DemoSurvey(NamedTuple):
    prefix: str
    date: str
    ambient_c: float
    load_percent: float


_SURVEYS = _DemoSurvey("previous_", "2026-03-09", 14.0, 70), _DemoSurvey("", "2026-06-08", AMBIENT_C, 72)
_SITE = "Demo substation"
# The equipment in each scene, its asset, and the temperature rise of one of its clamps in K in each survey.
_SCENES = (
    ("breaker", "Breaker Q1", (13.0, 58.0)),
    ("transformer", "Current transformer T1", (30.0, 0.0)),
    ("insulator", "Post insulator P1", (12.0, 12.0)),
    ("arrester", "Arrester A1", (0.0, 0.0)),
    ("transformer", "Current transformer T2", (0.0, 24.0)),
    ("insulator", "Post insulator P2", (0.0, 0.0)),
)


@dataclass(frozen=True)
class DemoResult(InspectionResult):
    """The inspection of the later survey. It also has the attributes of `InspectionResult`.

    Attributes:
        previous_run: The run directory of the earlier survey.
        history: The history of both.
    """

    previous_run: Path
    history: HistoryResult


def demo(out: str | PathLike[str] = "irinspect-demo", device: str = "auto") -> DemoResult:
    """Render two small synthetic surveys, inspect them and compare them. One fault has grown, and one was repaired.

    Args:
        out: The directory in which to write `frames/`, `survey.csv` and `run/`, the same with the prefix `previous_`,
            and `history/`.
        device: `auto`, `cpu`, `cpu-float32`, `cuda`, `cuda:N` or `torch-cpu`.

    Returns:
        The result of `inspect` for the later survey, and the history.

    Raises:
        InputError: A file, a run or a history in `out` would be lost. Nothing is changed.
    """
    device, out = resolve_device(device), Path(out)
    _require_demo_outputs(out)
    files = dict(item for index in range(len(_SURVEYS)) for item in _render_survey(index))
    new_files = {
        name: data for name, data in files.items() if not (out / name).is_file() or (out / name).read_bytes() != data
    }
    if new_files:
        subdirectory_names = [f"{survey.prefix}frames" for survey in _SURVEYS]
        with open_output_directory(out, list(new_files), subdirectory_names=subdirectory_names) as directory:
            for name, content in new_files.items():
                directory.write_bytes(name, content)
    previous, latest = (
        inspect(
            out / f"{prefix}frames", out / f"{prefix}run", survey=out / f"{prefix}survey.csv", unit="C", device=device
        )
        for prefix, *_ in _SURVEYS
    )
    history = update_history([previous.out, latest.out], out / "history", date=[survey.date for survey in _SURVEYS])
    return DemoResult(**vars(latest), previous_run=previous.out, history=history)


def _require_demo_outputs(out: Path) -> None:
    for prefix, *_ in _SURVEYS:
        if (metadata := read_run_metadata(run_path := out / f"{prefix}run")) is None:
            OutputDirectory(run_path).require_writable(*get_output_names("inspect"))
        elif (metadata.run_type, metadata.inputs) != ("inspect", (str((out / f"{prefix}frames").resolve()),)):
            raise FileError(
                run_path, f"holds the `{metadata.run_type}` run of {metadata.inputs[0]}; choose another --out."
            )
    OutputDirectory(history_path := out / "history").require_writable(*OUTPUT_NAMES)
    if is_history_directory(history_path) and load_history(history_path).title != _SITE:
        raise FileError(history_path, "holds the history of another site; choose another --out.")


def _render_survey(survey_index: int) -> Iterator[tuple[str, bytes]]:
    """Yield the name and the content of each frame, and of the survey sheet."""
    survey, sheet = _SURVEYS[survey_index], io.StringIO()
    (writer := csv.writer(sheet)).writerow(("file", "site", "asset", "ambient_c", "load_percent"))
    scenes = map_with_prefetch(
        lambda i: draw_scene(_SCENES[i][0], _SCENES[i][2][survey_index], i + 1), range(len(_SCENES))
    )
    for number, ((label, asset, _), scene) in enumerate(zip(_SCENES, scenes, strict=True), 1):
        write_scene(content := io.BytesIO(), _change_view(scene, survey.ambient_c, number) if survey.prefix else scene)
        writer.writerow(
            (name := f"synthetic_{number}_{label}.tiff", _SITE, asset, survey.ambient_c, survey.load_percent)
        )
        yield f"{survey.prefix}frames/{name}", content.getvalue()
    yield f"{survey.prefix}survey.csv", sheet.getvalue().encode()


def _change_view(scene: Scene, ambient_c: float, seed: int) -> Scene:
    """Return `scene` at `ambient_c`, through a camera that is a little closer and held differently."""
    rng, (height, width) = np.random.default_rng(seed), scene.celsius.shape
    centre = width * rng.uniform(0.35, 0.65), height * rng.uniform(0.2, 0.4)
    matrix = cv2.getRotationMatrix2D(centre, rng.uniform(-2, 2), 1.1)
    celsius = cv2.warpAffine(scene.celsius, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)
    return replace(scene, celsius=(celsius + ambient_c - AMBIENT_C).round(2).astype(np.float32))
