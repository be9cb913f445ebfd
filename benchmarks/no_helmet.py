"""`no_helmet` per person on each source's labelled photos. "Can't tell" and an undetected person count as missed."""

import sys
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.harness import publish_table
from benchmarks.violation_scores import count_outcomes
from irinspect import Detector, Inspector, read_frame
from irinspect.datasets.config import DataConfig, Split
from irinspect.datasets.dataset import load_dataset

_SOURCES = ("construction_safety", "construction_ppe")
_COUNT_COLUMNS = (
    "people",
    "bare",
    "found",
    "cant_tell",
    "passed",
    "false_on_helmeted",
    "false_on_unlabelled",
    "marked",
    "marked_found",
)


def count_source_outcomes(inspector: Inspector, source: str, split: Split) -> Counter[str]:
    """Return the counts of `count_outcomes`, summed over `split` of the data config named `source`."""
    config = DataConfig.read(Path("data_configs", f"{source}.yaml"))
    dataset = load_dataset(config.model_copy(update={"names": ("person", "helmet", "no_helmet")}), (split,))
    counts = Counter[str]()
    for sample in dataset.require_samples(split):
        (people,) = inspector([read_frame(sample.path)])
        person_boxes, helmet_boxes, bare_head_boxes = (sample.boxes[sample.classes == index] for index in range(3))
        detected_boxes = np.array([person.box for person in people]).reshape(-1, 4)
        outcomes = [person.verdicts["no_helmet"].outcome for person in people]
        counts += count_outcomes(person_boxes, helmet_boxes, bare_head_boxes, detected_boxes, outcomes)
    return counts


def compute_precision_recall(counts: Counter[str]) -> tuple[float, float]:
    """Return the precision and recall of the violations in `counts`."""
    violation_count = counts["found"] + counts["false_on_helmeted"] + counts["false_on_unlabelled"]
    return round(counts["found"] / max(violation_count, 1), 3), round(counts["found"] / max(counts["bare"], 1), 3)


def main(model: str = "personnel") -> None:
    inspector = Inspector(Detector.load(model))
    rows = []
    for split in ("val", "test"):
        counts_by_source = {source: count_source_outcomes(inspector, source, split) for source in _SOURCES}
        counts_by_source["both"] = sum(counts_by_source.values(), Counter())
        rows += [
            [split, source, *(counts[name] for name in _COUNT_COLUMNS), *compute_precision_recall(counts)]
            for source, counts in counts_by_source.items()
        ]
    publish_table("personnel/no_helmet", ("split", "source", *_COUNT_COLUMNS, "precision", "recall"), rows, timed=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
