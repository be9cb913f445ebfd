"""Measures, on simulated faults of known rise, the fraction that is found and the error of the reported difference."""

import sys
from collections import defaultdict
from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks.harness import publish_table
from benchmarks.hot_spot_scores import contains_peak, get_fault_box
from irinspect import Detector, Frame
from irinspect.datasets.simulator.scene import draw_random_scene
from irinspect.runtime.executors import map_with_prefetch
from irinspect.thermal.analysis import analyse_frame
from irinspect.thermal.detector_evidence import enable_auxiliary_classes, split_detections
from irinspect.thermal.grading import PACKS_DIRECTORY, RulePack

RISES_K = (5, 10, 20, 50)
_SCENES_PER_RISE = 120
_MIN_RESOLVED_RADIUS_PX = 3
_COLUMNS = ("planted_k", "clamp_pixels", "faults", "share_found", "median_error_k", "p10_error_k", "p90_error_k")


class TrialResult(NamedTuple):
    """One planted fault. `error_k` is the reported difference minus `rise_k`, or None if the fault was missed."""

    rise_k: int
    is_resolved: bool
    error_k: float | None


def run_trial(detector: Detector, pack: RulePack, rise_and_seed: tuple[int, int]) -> TrialResult | None:
    """Inspect one random scene. Return None if it shows no clamp on which to plant the fault."""
    rise_k, seed = rise_and_seed
    scene = draw_random_scene(seed, rise_k)
    if not (fault := scene.fault):
        return None
    frame = Frame(scene.celsius, has_temperatures=True)
    detections, evidence = split_detections(detector(frame))
    differences_k = [
        finding.delta_k
        for finding in analyse_frame(frame, detections, pack, evidence=evidence).findings
        if contains_peak(get_fault_box(fault), finding.x, finding.y)
    ]
    error_k = max(differences_k) - rise_k if differences_k else None
    return TrialResult(rise_k, fault.radius >= _MIN_RESOLVED_RADIUS_PX, error_k)


def main(model: str = "equipment") -> None:
    detector = enable_auxiliary_classes(Detector.load(model))
    trial = partial(run_trial, detector, RulePack.read(PACKS_DIRECTORY / "neta.yaml"))
    jobs = [(rise_k, rise_k * 1000 + index) for rise_k in RISES_K for index in range(_SCENES_PER_RISE)]
    groups: dict[tuple[int, bool], list[TrialResult]] = defaultdict(list)
    for result in filter(None, map_with_prefetch(trial, jobs)):
        groups[result.rise_k, result.is_resolved].append(result)
    rows = []
    for (rise_k, is_resolved), results in sorted(groups.items()):
        errors_k = [result.error_k for result in results if result.error_k is not None]
        quantiles_k = np.quantile(errors_k, (0.5, 0.1, 0.9)).round(1).tolist() if errors_k else [None] * 3
        size_range = "6 or more" if is_resolved else "3 to 6"
        rows.append([rise_k, size_range, len(results), round(len(errors_k) / len(results), 2), *quantiles_k])
    publish_table("hot_spots/simulated", _COLUMNS, rows, timed=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
