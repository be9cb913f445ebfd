"""Scores the scenes of a history of all visits against the model-labelled revisits.

    python -m benchmarks.revisits [--cache FILE]

revisits.csv is not exhaustive. `revisit_pairs.csv` adds model-labelled pairs of one location, from looking at the pairs
that were put in one scene. A pair in one scene that neither file connects counts as wrong.
"""

import argparse
import csv
import random
import tempfile
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import fields, replace
from datetime import datetime
from itertools import combinations, product
from pathlib import Path
from typing import NamedTuple

from scipy.cluster.hierarchy import DisjointSet

from benchmarks.harness import get_data_path, publish_table
from irinspect import read_frame
from irinspect.history.grid_store import GridStore, compute_grid_id
from irinspect.history.records import FrameEntry
from irinspect.history.scene_index import SceneIndex
from irinspect.history.scene_matching import MatchingThresholds, assign_scenes
from irinspect.history.schema import HISTORY_SCHEMA
from irinspect.storage.database import open_database

type Visits = list[list[FrameEntry]]
type Scenes = dict[str, str]
"""The scene ID of each frame ID."""

_THRESHOLD_VALUES = (18.0, 26.0), (8.0,), (30.0, 60.0), (0.0, 0.36, 0.45), (0, 12, 20), (0.85,)


class RevisitScore(NamedTuple):
    """The numbers of labelled revisits, of those that share a scene, and of wrong pairs in one scene."""

    similar: int
    similar_found: int
    different: int
    different_found: int
    wrong_pairs: int


class RevisitScorer:
    """Scores the pairs whose later frame is in given visits."""

    def __init__(self, directory: Path, visits: Visits) -> None:
        self.visit_indices = {frame.file: index for index, frames in enumerate(visits) for frame in frames}
        self.revisits, self.locations = _read_rows(directory / "revisits.csv"), DisjointSet(self.visit_indices)
        for row in (*self.revisits, *_read_rows(Path(__file__).with_name("revisit_pairs.csv"))):
            self.locations.merge(row["id_a"], row["id_b"])

    def list_wrong_pairs(self, scenes: Scenes) -> list[tuple[str, str]]:
        """Return the pairs that share a scene and are not labelled as one location."""
        members = defaultdict(list)
        for frame_id, scene_id in scenes.items():
            members[scene_id].append(frame_id)
        return [
            pair for ids in members.values() for pair in combinations(ids, 2) if not self.locations.connected(*pair)
        ]

    def get_visit_index(self, *frame_ids: str) -> int:
        """Return the index of the latest visit among `frame_ids`."""
        return max(self.visit_indices[frame_id] for frame_id in frame_ids)

    def score_scenes(self, scenes: Scenes, visit_indices: Collection[int]) -> RevisitScore:
        """Return the score of `scenes` on the visits with `visit_indices`."""
        counts: Counter[str] = Counter()
        for row in self.revisits:
            if self.get_visit_index(row["id_a"], row["id_b"]) in visit_indices:
                counts.update({row["view"]: 1, f"{row['view']}_found": int(scenes[row["id_a"]] == scenes[row["id_b"]])})
        counts["wrong_pairs"] = sum(self.get_visit_index(*p) in visit_indices for p in self.list_wrong_pairs(scenes))
        return RevisitScore(*(counts[name] for name in RevisitScore._fields))


def load_visits(directory: Path, store: GridStore) -> Visits:
    """Store the frames of both splits, and return them by visit, all in the order of capture."""
    visits, stored_ids = defaultdict(list), store.list_grid_ids()
    rows = [(split, row) for split in ("train", "test") for row in _read_rows(directory / split / "frames.csv")]
    for split, row in sorted(rows, key=lambda item: (item[1]["taken"], item[1]["id"])):
        celsius = read_frame(directory / split / "celsius" / f"{row['id']}.tiff", "C").pixels.astype(float).round(1)
        if (grid_id := compute_grid_id(celsius)) not in stored_ids:
            list(store.save_grids([celsius]))
        captured_at = datetime.fromisoformat(row["taken"])
        visits[row["visit"]].append(FrameEntry(row["visit"], row["id"], grid_id=grid_id, captured_at=captured_at))
    return list(visits.values())


def compute_scenes(visits: Visits, store: GridStore, thresholds: MatchingThresholds) -> Scenes:
    """Return the scenes of a history with one survey for each visit."""
    index = SceneIndex()
    descriptors = store.load_descriptors([frame.grid_id or "" for frames in visits for frame in frames])
    for frames in visits:
        known_descriptors = descriptors[: len(index.frames) + len(frames)]
        index.add_frames(frames, assign_scenes(frames, index, known_descriptors, store.align_pairs, thresholds))
    return {frame.file: assignment.scene_id for frame, assignment in zip(index.frames, index.assignments, strict=True)}


def cross_validate(scorer: RevisitScorer, candidates: Sequence[Scenes], visit_count: int) -> RevisitScore:
    """Score each visit with the candidate that has, on the others, the fewest wrong pairs and then the most found."""
    scores = [[scorer.score_scenes(scenes, {index}) for index in range(visit_count)] for scenes in candidates]
    held_out_scores = []
    for index in range(visit_count):
        totals = [_sum_scores(row[:index] + row[index + 1 :]) for row in scores]
        ranks = [(total.wrong_pairs, -total.similar_found - total.different_found) for total in totals]
        best_rows = [row for row, rank in zip(scores, ranks, strict=True) if rank == min(ranks)]
        held_out_scores.append(best_rows[len(best_rows) // 2][index])
    return _sum_scores(held_out_scores)


def _sum_scores(scores: Sequence[RevisitScore]) -> RevisitScore:
    return RevisitScore(*map(sum, zip(*scores, strict=True)))


def _read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, help="A database that keeps features and registrations between calls.")
    cache_path, directory = parser.parse_args().cache, get_data_path("substation-thermal")
    with (
        tempfile.TemporaryDirectory() as temporary_directory,
        open_database(cache_path or Path(temporary_directory, "cache.sqlite"), HISTORY_SCHEMA) as connection,
    ):
        visits, rng, rows = load_visits(directory, store := GridStore(connection)), random.Random(0), []
        scorer = RevisitScorer(directory, visits)
        shuffled = [[replace(f, captured_at=None) for f in rng.sample(frames, len(frames))] for frames in visits]
        for method, method_visits in (("as captured", visits), ("shuffled, without times", shuffled)):
            scenes = compute_scenes(method_visits, store, MatchingThresholds())
            print(method, "wrong pairs:", scorer.list_wrong_pairs(scenes))
            sizes = Counter(scenes.values()).values()
            score = scorer.score_scenes(scenes, range(len(visits)))
            rows.append([method, *score, sum(size * (size - 1) // 2 for size in sizes), max(sizes)])
        assert len(_THRESHOLD_VALUES) == len(fields(MatchingThresholds))
        candidates = [compute_scenes(visits, store, MatchingThresholds(*v)) for v in product(*_THRESHOLD_VALUES)]
        rows.append(["as captured, cross-validated", *cross_validate(scorer, candidates, len(visits)), None, None])
    columns = ("method", *RevisitScore._fields, "pairs_in_one_scene", "largest_scene")
    publish_table("history/revisits", columns, rows, timed=False)


if __name__ == "__main__":
    main()
