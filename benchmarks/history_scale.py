"""Times adding one survey to a large history.

    python -m benchmarks.history_scale [--frames 2000] [--surveys 10]

A survey's frames are the real ones, mirrored and transposed so that each is a scene of its own. The added survey shows
each from another view. To save an hour, one stored survey is computed, and the older ones are copies of its frames,
under other grid IDs and without findings.
"""

import argparse
import csv
import datetime as dt
import resource
import tempfile
from dataclasses import replace
from itertools import islice, product
from pathlib import Path

import cv2
import numpy as np
import tifffile
from numpy.typing import NDArray
from sqlalchemy import select

from benchmarks.harness import IRINSPECT_COMMAND, get_data_path, publish_table, time_process
from irinspect import inspect, update_history
from irinspect.history.directory import open_history
from irinspect.history.grid_store import GridStore
from irinspect.history.scenes import compute_input_digests, compute_scenes, save_assignments
from irinspect.history.schema import grids_table
from irinspect.history.store import load_surveys, save_survey

_STORED_DATE, _ADDED_DATE = dt.date(2026, 3, 1), dt.date(2026, 6, 1)
_COLUMNS = (
    "stored_frames",
    "added_frames",
    "seconds",
    "cpu_seconds",
    "megabytes",
    "added_in_their_scene",
    "database_megabytes",
)


def change_view(celsius: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.float32]:
    """Return `celsius` a little closer and rotated, 4 K warmer, and with further noise."""
    matrix = cv2.getRotationMatrix2D(rng.uniform(100, 200, 2).tolist(), rng.uniform(-3, 3), rng.uniform(1.05, 1.2))
    warped = cv2.warpAffine(celsius, matrix, celsius.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    return (warped + rng.normal(4, 0.05, celsius.shape)).astype(np.float32)


def inspect_survey(directory: Path, frame_count: int, is_revisit: bool) -> Path:
    """Write and inspect a survey in the new `directory`, and return its run directory."""
    paths, rng = sorted(get_data_path("substation-thermal").glob("*/celsius/*.tiff")), np.random.default_rng(0)
    (directory / "frames").mkdir(parents=True)
    variants = islice(product((False, True), (1, -1), (1, -1), paths), frame_count)
    for index, (is_transposed, row_step, column_step, path) in enumerate(variants):
        celsius = tifffile.imread(path)[::row_step, ::column_step]
        celsius = np.ascontiguousarray(celsius.T if is_transposed else celsius)
        tifffile.imwrite(
            directory / "frames" / f"{index:05}.tiff", change_view(celsius, rng) if is_revisit else celsius
        )
    return inspect(directory / "frames", directory / "run", unit="C").out


def add_older_copies(history_path: Path, copy_count: int) -> None:
    """Add `copy_count` older copies of the only survey of a history, each frame in the scene of its original."""
    with open_history(history_path) as target:
        connection = target.connection
        [original] = surveys = load_surveys(connection)
        assignments = compute_scenes(connection, GridStore(connection), surveys).assignments
        for number in range(1, copy_count + 1):
            run_id = f"copy{number}"
            rows = select(grids_table.c.grid_id + run_id, *list(grids_table.c)[1:])
            rows = rows.where(grids_table.c.grid_id.not_like("%copy%"))
            connection.execute(grids_table.insert().from_select(grids_table.c.keys(), rows))
            frames = tuple(replace(f, run_id=run_id, grid_id=f.grid_id and f.grid_id + run_id) for f in original.frames)
            date = _STORED_DATE - dt.timedelta(90 * number)
            save_survey(connection, replace(original, run_id=run_id, date=date, frames=frames, findings=()))
            connection.commit()
        surveys = load_surveys(connection)
        for number, (survey, digest) in enumerate(zip(surveys, compute_input_digests(surveys), strict=True)):
            links = range((number - 1) * len(assignments), number * len(assignments))
            linked = [
                replace(a, linked_indices=(i,) if number else ()) for a, i in zip(assignments, links, strict=True)
            ]
            save_assignments(connection, survey.run_id, digest, linked)
        target.rebuild_outputs()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=2000, help="In each survey; at most 3,480.")
    parser.add_argument("--surveys", type=int, default=10, help="In the history before the timed command.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        history_path = Path(name, "history")
        update_history(inspect_survey(Path(name, "stored"), arguments.frames, False), history_path, date=_STORED_DATE)
        add_older_copies(history_path, arguments.surveys - 1)
        run_path = inspect_survey(Path(name, "added"), arguments.frames, True)
        start_cpu_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        timing = time_process([*IRINSPECT_COMMAND, "history", run_path, "--date", _ADDED_DATE, "--out", history_path])
        cpu_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start_cpu_s
        with (history_path / "scenes.csv").open(encoding="utf-8") as stream:
            rows = [(row["file"], row["scene_id"]) for row in csv.DictReader(stream)]
        matched_count = len(set(rows[-arguments.frames :]) & set(rows[: -arguments.frames]))
        figures = (
            timing.seconds,
            cpu_s,
            timing.megabytes,
            matched_count,
            (history_path / "history.sqlite").stat().st_size / 2**20,
        )
    publish_table("history/scale", _COLUMNS, [[len(rows) - arguments.frames, arguments.frames, *map(round, figures)]])


if __name__ == "__main__":
    main()
