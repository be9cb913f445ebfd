"""The candidates of one frame: its hot spots and phase differences, with their references and features."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from irinspect.frames.frame import Frame
from irinspect.thermal.candidate_features import HOT_SPOT_FEATURE, FeatureExtractor, compute_hot_spot_feature
from irinspect.thermal.components import classify_component
from irinspect.thermal.crossings import is_crossing
from irinspect.thermal.detector_evidence import DetectorEvidence
from irinspect.thermal.equipment import EquipmentMatch, find_nearest_equipment
from irinspect.thermal.findings import Basis, Observation
from irinspect.thermal.grading import Component
from irinspect.thermal.hot_spots import MIN_RISE_K, HotSpot, find_hot_spots
from irinspect.thermal.joints import is_same_joint, merge_joint_peaks
from irinspect.thermal.phases import PhaseComparison, PhaseOutlier, Reading
from irinspect.thermal.qualifiers import Qualifier, get_frame_qualifiers
from irinspect.thermal.references import ReferenceSelector
from irinspect.thermal.suppression import MAX_SUPPRESSED_C, Candidate

_MIN_RESOLVED_SIZE_PX = 3
_CONDUCTION_RADIUS_FRACTION = 0.35  # of the longer side of the equipment's box


class CandidateSearch:
    """Searches one frame.

    Args:
        frame: A frame with temperatures.
        comparison: Its repaired grid and its detections.
        ambient_c: The air temperature, if known.
        evidence: What the model reported beside the detections.

    Attributes:
        qualifiers: The qualifiers that apply to the whole frame.
    """

    def __init__(
        self, frame: Frame, comparison: PhaseComparison, ambient_c: float | None, evidence: DetectorEvidence
    ) -> None:
        self._frame, self._comparison, self._evidence = frame, comparison, evidence
        self._celsius, self._detections = comparison.celsius, comparison.detections
        self._spots, self._weak_spots, contradicts_ambient, self._levels = find_hot_spots(
            self._celsius, comparison.valid_mask, ambient_c, frame.clipped_mask
        )
        self._selector = ReferenceSelector(
            self._celsius, comparison.valid_mask, self._spots, self._levels, None if contradicts_ambient else ambient_c
        )
        self.qualifiers = (
            *get_frame_qualifiers(frame),
            *([Qualifier.AMBIENT_NOT_APPLIED] if contradicts_ambient else []),
        )

    def find_candidates(self, bodies_k: Mapping[str, float]) -> list[Candidate]:
        """Return the hot spots, the phase differences and the weak spots, with one candidate for each pixel and kind.

        Args:
            bodies_k: By label, the minimum difference between bodies.
        """
        joints = merge_joint_peaks(self._celsius, self._spots, self._levels)
        extractor, candidates = FeatureExtractor(self._celsius, self._levels, len(joints)), []
        for spot in joints:
            observation = self._observe_spot(spot, is_weak=False)
            features = extractor.compute_features(spot, observation) | self._read_evidence(spot)
            crosses = not observation.equipment and is_crossing(self._celsius, spot, self._levels.scale)
            candidates.append(Candidate(observation, features, is_crossing=crosses))
        candidates += [
            Candidate(self._observe_outlier(outlier), {})
            for outlier in self._comparison.find_outliers(bodies_k)
            if not self._is_heated_by_spot(outlier)
        ]
        # A weak peak that is too hot to suppress is a part of a larger hot object, and no candidate.
        candidates += [
            Candidate(self._observe_spot(spot, is_weak=True), self._read_evidence(spot), is_weak=True)
            for spot in self._weak_spots
            if spot.max_c < MAX_SUPPRESSED_C
            and not any(is_same_joint(self._celsius, spot, joint, self._levels) for joint in joints)
        ]
        return list(
            {(entry.observation.kind, entry.observation.x, entry.observation.y): entry for entry in candidates}.values()
        )

    def refine_reference(self, observation: Observation) -> Observation:
        """Return `observation` with a better reference, if it has no like part. Too slow for every candidate.

        That is its own conductor further on or, failing that, a pixel of the same temperature clear of all hot spots.
        """
        spot = next((spot for spot in self._spots if (spot.x, spot.y) == (observation.x, observation.y)), None)
        is_eligible = observation.basis in ("nearby", "elsewhere")
        if not (spot and is_eligible and Qualifier.NO_VALID_REFERENCE not in observation.qualifiers):
            return observation
        x, y = observation.reference_x, observation.reference_y
        spot = replace(spot, reference_c=float(self._celsius[y, x]), reference_x=x, reference_y=y)
        if observation.component != "body" and (reading := self._selector.read_conductor(spot, self._detections.boxes)):
            observation = observation.replace_reference(reading.x, reading.y, round(reading.celsius, 1))
            return replace(observation, basis="same conductor")
        celsius, x, y = self._selector.move_clear_of_spots(spot)
        return replace(observation, reference_c=round(celsius, 1), reference_x=x, reference_y=y)

    def _read_evidence(self, spot: HotSpot) -> dict[str, float]:
        hot_spots = self._evidence.hot_spots
        return {} if hot_spots is None else {HOT_SPOT_FEATURE: compute_hot_spot_feature(hot_spots, spot.x, spot.y)}

    def _match_equipment(self, spot: HotSpot) -> EquipmentMatch | None:
        return find_nearest_equipment(spot.x, spot.y, self._detections.boxes, max(self._celsius.shape))

    @cached_property
    def _faulty_indices(self) -> set[int]:
        return {match.detection_index for match in map(self._match_equipment, self._spots) if match}

    def _observe_spot(self, spot: HotSpot, *, is_weak: bool) -> Observation:
        solid_spot = self._selector.replace_cold_reference(spot)
        spot, match = solid_spot or spot, self._match_equipment(spot)
        basis: Basis = spot.basis
        reference = Reading(spot.reference_c, spot.reference_x, spot.reference_y)
        label, qualifiers = "", []
        component: Component = "other"
        if match:
            index, label = match.detection_index, self._detections.labels[match.detection_index]
            if solid_spot and not is_weak:
                peer_points = self._comparison.map_to_peers(index, spot.x, spot.y, self._faulty_indices)
                if like_part := self._selector.match_like_part(spot, peer_points):
                    basis, reference = "like part", like_part
                else:
                    qualifiers += self._explain_missing_like_part(spot, index)
            box, rise_k = self._detections.boxes[index].tolist(), spot.max_c - reference.celsius
            component = classify_component(spot.x, spot.y, rise_k, label, box, self._celsius)
            qualifiers += self._list_class_qualifiers(index)
        x1, y1, x2, y2 = spot.box
        applies = {
            Qualifier.CLIPPING: spot.is_clipped,
            Qualifier.NO_VALID_REFERENCE: solid_spot is None,
            Qualifier.NO_SOLID_REFERENCE: solid_spot and basis == "background",
            Qualifier.TOO_FEW_PIXELS: not is_weak and min(x2 - x1, y2 - y1) < _MIN_RESOLVED_SIZE_PX,
        }
        return Observation(
            kind="hot_spot",
            x=spot.x,
            y=spot.y,
            max_c=round(spot.max_c, 1),
            reference_c=round(reference.celsius, 1),
            reference_x=reference.x,
            reference_y=reference.y,
            basis=basis,
            equipment=label,
            component=component,
            position=match.position if match else "",
            qualifiers=(*(qualifier for qualifier in applies if applies[qualifier]), *qualifiers, *self.qualifiers),
        )

    def _explain_missing_like_part(self, spot: HotSpot, index: int) -> list[Qualifier]:
        """Return the reason that no like unit of the detection at `index` gave a reference; nothing if it has none."""
        if not self._comparison.get_peer_indices(index):
            return []
        radius_px = self._get_conduction_radius(index)
        is_hot = any(
            math.dist(point[:2], (other.x, other.y)) < min(radius_px, math.dist((spot.x, spot.y), (other.x, other.y)))
            for point in self._comparison.map_to_peers(index, spot.x, spot.y)
            for other in self._spots
            if other.max_c - spot.reference_c >= MIN_RISE_K
        )
        return [Qualifier.LIKE_PARTS_HOT if is_hot else Qualifier.LIKE_PART_UNMATCHED]

    def _list_class_qualifiers(self, index: int) -> list[Qualifier]:
        return [Qualifier.AMBIGUOUS_CLASS] if index in self._evidence.ambiguous_indices else []

    def _observe_outlier(self, outlier: PhaseOutlier) -> Observation:
        reading, reference, clipped_mask = outlier.reading, outlier.reference, self._frame.clipped_mask
        qualifiers = [Qualifier.CLIPPING] if clipped_mask is not None and clipped_mask[reading.y, reading.x] else []
        return Observation(
            kind="phase_difference",
            x=reading.x,
            y=reading.y,
            max_c=round(reading.celsius, 1),
            reference_c=round(reference.celsius, 1),
            reference_x=reference.x,
            reference_y=reference.y,
            basis=outlier.basis,
            equipment=self._detections.labels[outlier.detection_index],
            component="body" if outlier.is_body else "terminal",
            position="on" if outlier.is_body else "next to",
            qualifiers=(*qualifiers, *self._list_class_qualifiers(outlier.detection_index), *self.qualifiers),
        )

    def _get_conduction_radius(self, index: int) -> float:
        x1, y1, x2, y2 = self._detections.boxes[index].tolist()
        return _CONDUCTION_RADIUS_FRACTION * max(x2 - x1, y2 - y1)

    def _is_heated_by_spot(self, outlier: PhaseOutlier) -> bool:
        """Return whether heat conducted from a nearby hot spot, which is reported itself, explains `outlier`."""
        radius_px, reading = self._get_conduction_radius(outlier.detection_index), outlier.reading
        difference_k = reading.celsius - outlier.reference.celsius
        return difference_k > 0 and any(
            not outlier.is_body or spot.max_c - reading.celsius > difference_k
            for spot in self._spots
            if math.hypot(spot.x - reading.x, spot.y - reading.y) < radius_px
        )
