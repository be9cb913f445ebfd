"""The frames, candidates and labels on which the candidate classifier is fitted and scored."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.harness import get_data_path
from benchmarks.hot_spot_scores import Box, contains_peak, get_fault_box, read_hot_spots
from irinspect import Detections, Detector, Frame, read_frame
from irinspect.datasets.simulator.scene import draw_random_scene
from irinspect.storage.tables import read_columns
from irinspect.thermal.candidates import CandidateSearch
from irinspect.thermal.detector_evidence import HOT_SPOT_CLASS, DetectorEvidence, split_detections
from irinspect.thermal.grading import PACKS_DIRECTORY, RulePack
from irinspect.thermal.phases import PhaseComparison
from irinspect.thermal.repair import repair_grid
from irinspect.thermal.suppression import Candidate

SUBSTATION, OTHER_CAMERAS, SIMULATED = "substation", "other_cameras", "simulated"
# Model-labelled, by looking at the frames: their unlabelled spots look like real heating, or may be. They are not
# learnt as false, but still count as unmatched.
UNCERTAIN_FRAMES = frozenset(
    """
    L071 L216 L296 L306 S023 S098 S102 S105 S109 S113 S147 S158 S163 S164 S166 S167 S168 S170 S173 S174 S175 S182
    S185 S211 S232 S238 S239 S241 S242 S253 S273 S298 S299 S300 S302 S303 S304 S307 S316 S378 S389 S447 S461 S462
    """.split()  # noqa: SIM905
)
# Model-labelled: their unlabelled spots are lamps, sunlit steel, a wall, a terminal box, and a jumper before a pole.
KNOWN_FALSE_FRAMES = frozenset({"S148", "S142", "S143", "S056", "S057", "S058", "S153", "S050", "L211"})
_KNOWN_FALSE_WEIGHT = 5.0
# The authors boxed mostly large faults. Planted ones teach the classifier that a small, faint fault is a fault too.
_SIMULATED_WEIGHT, _SIMULATED_RISES_K, _SIMULATED_SEEDS = 0.15, (5, 7, 10, 15), range(100_000, 100_200)


class LabelledFrame(NamedTuple):
    """A frame's candidates and labelled hot spots. `group` is its site visit or its camera."""

    source: str
    group: str
    name: str
    candidates: list[Candidate]
    boxes: list[Box]

    def is_labelled(self, candidate: Candidate) -> bool:
        """Return whether one of `boxes` contains the peak of `candidate`."""
        return any(contains_peak(box, candidate.observation.x, candidate.observation.y) for box in self.boxes)

    def is_otherwise_missed(self, candidate: Candidate) -> bool:
        """Return whether the weak `candidate` is in one of `boxes` that holds only weak candidates."""
        peaks = [(entry.observation.x, entry.observation.y) for entry in self.candidates if not entry.is_weak]
        missed_boxes = [box for box in self.boxes if not any(contains_peak(box, *peak) for peak in peaks)]
        return self._replace(boxes=missed_boxes).is_labelled(candidate)

    def get_weight(self, candidate: Candidate) -> float:
        """Return the weight of `candidate` in training."""
        if self.source == SIMULATED:
            return _SIMULATED_WEIGHT
        if self.name in UNCERTAIN_FRAMES | KNOWN_FALSE_FRAMES and not self.is_labelled(candidate):
            return _KNOWN_FALSE_WEIGHT if self.name in KNOWN_FALSE_FRAMES else 0.0
        return 1.0


def read_held_out_hot_spots(paths: list[Path]) -> dict[tuple[str, str], Detections]:
    """Return the `hot_spot` boxes by source and frame ID, from the held-out detections of a model pipeline."""
    rows = defaultdict(list)
    for path in paths:
        columns = ("source", "name", "label", "score", "x1", "y1", "x2", "y2")
        for _, (source, name, label, *numbers) in read_columns(path, columns):
            if label == HOT_SPOT_CLASS and source in (SUBSTATION, OTHER_CAMERAS):
                rows[source, Path(name).stem].append([float(number) for number in numbers])
    arrays = {key: np.array(sorted(values, reverse=True), np.float32) for key, values in rows.items()}
    return {
        key: Detections(values[:, 1:], values[:, 0], np.zeros(len(values), np.intp), (HOT_SPOT_CLASS,))
        for key, values in arrays.items()
    }


def load_frames(detector: Detector, hot_spots: Mapping[tuple[str, str], Detections]) -> Iterator[LabelledFrame]:
    """Yield both splits of the substation frames, the healthy frames of other cameras, and simulated faults.

    Args:
        detector: Finds the equipment.
        hot_spots: The result of `read_held_out_hot_spots`.
    """
    pack = RulePack.read(PACKS_DIRECTORY / "neta.yaml")
    for source, group, name, frame, boxes in _read_frames():
        comparison = PhaseComparison(*repair_grid(frame.pixels), split_detections(detector(frame))[0])
        evidence = DetectorEvidence(hot_spots.get((source, name), Detections.empty()))
        candidates = CandidateSearch(frame, comparison, None, evidence).find_candidates(pack.bodies_k)
        yield LabelledFrame(source, group, name, candidates, boxes)


def _read_frames() -> Iterator[tuple[str, str, str, Frame, list[Box]]]:
    for directory in (get_data_path("substation-thermal") / split for split in ("train", "test")):
        boxes = read_hot_spots(directory / "hot_spots.csv")
        for _, (name, visit) in read_columns(directory / "frames.csv", ("id", "visit")):
            yield SUBSTATION, visit, name, read_frame(directory / f"celsius/{name}.tiff", "C"), boxes.get(name, [])
    directory = get_data_path("other-cameras")
    for _, (name, camera) in read_columns(directory / "frames.csv", ("id", "source")):
        for path in directory.glob(f"frames/{name}.tif*"):
            yield OTHER_CAMERAS, camera, name, read_frame(path, "C"), []
    for name in ("m2ea_insulator", "xts_no_end_mark", "h20t_pole", "m30t_superres", "m3t"):  # sunlit ground and towns
        yield OTHER_CAMERAS, "dji", name, read_frame(get_data_path(f"cameras/dji/{name}.jpg")), []
    for seed in _SIMULATED_SEEDS:
        scene = draw_random_scene(seed, _SIMULATED_RISES_K[seed % len(_SIMULATED_RISES_K)])
        if scene.fault:
            yield (
                SIMULATED,
                SIMULATED,
                str(seed),
                Frame(scene.celsius, has_temperatures=True),
                [get_fault_box(scene.fault)],
            )
