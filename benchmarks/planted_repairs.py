"""Scores fault statuses on real frames with a planted fault that is later repaired, grows or stays.

    python -m benchmarks.planted_repairs [--out DIR]

The later frame is the same image, warped and with another offset and noise. So this tests the tracking and the
readings, and says nothing about parallax or weather. The frames' own findings should all be `unchanged`.
"""

import argparse
import math
import tempfile
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import tifffile

from benchmarks.harness import get_data_path, publish_table
from benchmarks.history_scale import change_view
from irinspect import inspect, update_history
from irinspect.history.page import STATUS_TITLES

_RISE_K, _LATER_RISES_K = 25, {"repaired": 0, "grown": 50, "same": 25}
_FRAME_STEP, _MARGIN_PX, _MAX_PEAK_DISTANCE_PX = 9, 60, 8


def write_surveys(directory: Path) -> dict[str, tuple[str, int, int]]:
    """Write `then/` and `now/` in `directory`, and return the case and the planted pixel of each file name."""
    rng, cases = np.random.default_rng(0), {}
    for name in ("then", "now"):
        (directory / name).mkdir(parents=True)
    for index, path in enumerate(sorted(get_data_path("substation-thermal").glob("*/celsius/*.tiff"))[::_FRAME_STEP]):
        celsius, case = tifffile.imread(path), list(_LATER_RISES_K)[index % len(_LATER_RISES_K)]
        solid = cv2.erode(celsius, np.ones((5, 5)))[_MARGIN_PX:-_MARGIN_PX, _MARGIN_PX:-_MARGIN_PX]
        y, x = np.add(rng.choice(np.argwhere(solid >= np.quantile(solid, 0.9))), _MARGIN_PX).tolist()
        rows, columns = np.indices(celsius.shape)
        heat = np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 32).astype(np.float32)
        tifffile.imwrite(directory / "then" / path.name, celsius + _RISE_K * heat)
        tifffile.imwrite(directory / "now" / path.name, change_view(celsius + _LATER_RISES_K[case] * heat, rng))
        cases[path.name] = case, x, y
    return cases


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, help="A new directory in which to keep the surveys and their history.")
    with tempfile.TemporaryDirectory() as temporary_directory:
        cases = write_surveys(directory := parser.parse_args().out or Path(temporary_directory))
        runs = [inspect(directory / name, directory / f"{name}_run", unit="C").out for name in ("then", "now")]
        history = update_history(runs, directory / "history", date=["2026-03-01", "2026-06-01"]).history
    counts: dict[str, Counter[str]] = {case: Counter() for case in (*_LATER_RISES_K, "not planted")}
    for fault in history.faults:
        case, *pixel = cases[(first := fault.observations[0]).file]
        is_planted = (
            first.run_id == history.surveys[0].run_id and math.dist(pixel, (first.x, first.y)) <= _MAX_PEAK_DISTANCE_PX
        )
        counts[case if is_planted else "not planted"][fault.status] += 1
    rows = [[case, *(statuses[status] for status in STATUS_TITLES)] for case, statuses in counts.items()]
    publish_table("history/planted_repairs", ("fault", *STATUS_TITLES), rows, timed=False)
    print("Frames:", len(cases), "Missed scenes:", len(history.missed_scenes), "Warmed:", len(history.warmed_locations))


if __name__ == "__main__":
    main()
