"""Measures the fraction of temperature differences, injected into real frames, that the phase comparison finds."""

import sys
from collections import defaultdict

import numpy as np

from benchmarks.harness import get_data_path, publish_table
from irinspect import Detections, Detector, read_frame
from irinspect.thermal.equipment import segment_equipment
from irinspect.thermal.grading import PACKS_DIRECTORY, RulePack
from irinspect.thermal.phases import PhaseComparison
from irinspect.thermal.repair import repair_grid
from irinspect.thermal.segmentation import Grid, Mask

CHANGES_K = (0, 1.5, 3, 6)
_COLUMNS = ("warmed_unit", "injected_k", "units", "found", "share_found")


def is_change_found(
    celsius: Grid, valid_mask: Mask, detections: Detections, pack: RulePack, index: int, change_k: float
) -> bool:
    """Warm the detection at `index` by `change_k`, and return whether its body is reported as warmer."""
    window, mask = segment_equipment(celsius, detections.boxes[index].tolist())
    changed = celsius.copy()
    changed[window][mask] += change_k
    return any(
        outlier.is_body and outlier.detection_index == index and outlier.reading > outlier.reference
        for outlier in PhaseComparison(changed, valid_mask, detections).find_outliers(pack.bodies_k)
    )


def main(model: str = "equipment") -> None:
    detector, pack = Detector.load(model), RulePack.read(PACKS_DIRECTORY / "neta.yaml")
    results: dict[tuple[str, float], list[bool]] = defaultdict(list)
    rng = np.random.default_rng(0)
    for path in sorted(get_data_path("substation-thermal").glob("*/celsius/*")):
        detections = detector(frame := read_frame(path, "C")).suppress_cross_class_duplicates()
        celsius, valid_mask = repair_grid(frame.pixels)
        for class_id in np.flatnonzero(np.bincount(detections.classes) >= 3):  # it may show all three phases
            indices = np.flatnonzero(detections.classes == class_id)
            for selection, index in (("best-scoring", indices[0]), ("random", rng.choice(indices))):
                for change_k in CHANGES_K:
                    is_found = is_change_found(celsius, valid_mask, detections, pack, int(index), change_k)
                    results[selection, change_k].append(is_found)
    rows = [
        [*key, len(outcomes), sum(outcomes), round(sum(outcomes) / len(outcomes), 3)]
        for key, outcomes in results.items()
    ]
    publish_table("hot_spots/phase_differences", _COLUMNS, rows, timed=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
