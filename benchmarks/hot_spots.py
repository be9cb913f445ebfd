"""Scores `inspect`'s findings against the labelled hot spots, with each frame's hottest pixel as the baseline."""

import csv
import tempfile
from dataclasses import astuple
from pathlib import Path

import numpy as np

from benchmarks.harness import get_data_path, publish_table
from benchmarks.hot_spot_scores import HotSpotScore, read_hot_spots, score_peaks
from irinspect import inspect, read_frame

_COLUMNS = ("method", "split", "frames", "labelled", "found", "unmatched", "share_found", "unmatched_a_frame")


def score_split(split_directory: Path) -> dict[str, HotSpotScore]:
    """Return the score of each method on `split_directory`, which holds `celsius/` and `hot_spots.csv`."""
    frame_paths = sorted((split_directory / "celsius").iterdir())
    peaks: dict[str, list[tuple[int, int]]] = {path.stem: [] for path in frame_paths}
    with tempfile.TemporaryDirectory() as run_directory:
        inspect(split_directory / "celsius", run_directory)
        with Path(run_directory, "findings.csv").open(encoding="utf-8") as stream:
            for row in csv.DictReader(stream):
                peaks[Path(row["file"]).stem].append((int(row["x"]), int(row["y"])))
    hottest_pixels = {}
    for path in frame_paths:
        frame = read_frame(path, "C")
        y, x = divmod(int(np.nanargmax(frame.pixels)), frame.width)
        hottest_pixels[path.stem] = [(x, y)]
    boxes = read_hot_spots(split_directory / "hot_spots.csv")
    return {"irinspect": score_peaks(peaks, boxes), "hottest pixel": score_peaks(hottest_pixels, boxes)}


def main() -> None:
    scores = {split: score_split(get_data_path("substation-thermal") / split) for split in ("train", "test")}
    scores["both"] = {method: score + scores["test"][method] for method, score in scores["train"].items()}
    rows = [
        [
            *(method, split, *astuple(score)),
            round(score.matched_count / score.label_count, 3),
            round(score.unmatched_count / score.frame_count, 3),
        ]
        for split, scores_by_method in scores.items()
        for method, score in scores_by_method.items()
    ]
    publish_table("hot_spots/scores", _COLUMNS, rows, timed=False)


if __name__ == "__main__":
    main()
