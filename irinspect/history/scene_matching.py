"""Assignment of the frames of one survey to the scenes of earlier surveys.

A substation repeats one bay many times, so a good registration alone proves little. A group of frames joins a scene
only if each is the other's best match, and either no alternative comes close or the route agrees. Scenes never merge.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irinspect.history.frame_evidence import are_close_in_time, are_contradictory, are_nearby, have_same_asset
from irinspect.history.frame_groups import MIN_CLOSE_UP_ZOOM, MIN_OVERLAP, AlignPairs, align_frames, group_frames
from irinspect.history.grid_store import MIN_RIVAL_SCORE, MIN_WEAK_SCORE, Alignment, compute_digest
from irinspect.history.records import FrameEntry
from irinspect.history.scene_index import SceneAssignment, SceneIndex
from irinspect.thermal.registration import MIN_SCORE

_MAX_ROUTE_STEP = 3
_SAME_ASSET_WEIGHT = 2.0
_MIN_CLOSE_UP_AGREEMENT, _MIN_PARTIAL_AGREEMENT, _MIN_IDENTICAL_AGREEMENT = 0.35, 0.6, 0.85


@dataclass(frozen=True)
class MatchingThresholds:
    """The thresholds that `benchmarks.revisits` cross-validates.

    Attributes:
        min_score: The lowest score of a match.
        min_route_score: The same for frames that lie between two matches on both routes.
        min_conclusive_score: The score from which a match counts although its frames have lookalikes or no background.
        min_structure_fraction: The `structure_fraction` from which a frame has a background.
        min_distinctive_count: The lowest `distinctive_count` of a match below `min_conclusive_score`.
        max_rival_fraction: The fraction of a match's score that its best alternative may have.
    """

    min_score: float = MIN_SCORE
    min_route_score: float = 8.0
    min_conclusive_score: float = 60.0
    min_structure_fraction: float = 0.36
    min_distinctive_count: int = 12
    max_rival_fraction: float = 0.85


class _Match(NamedTuple):
    weight: float
    frame_index: int
    earlier_index: int
    leader: int
    scene_id: str


def assign_scenes(
    frames: Sequence[FrameEntry],
    scene_index: SceneIndex,
    descriptors: NDArray[np.int8],
    align_pairs: AlignPairs,
    thresholds: MatchingThresholds | None = None,
) -> list[SceneAssignment]:
    """Return the scene of each frame of the next survey.

    Args:
        frames: Its frames that have temperatures, in the order of capture.
        scene_index: The earlier surveys. It is not changed.
        descriptors: The global descriptors of `scene_index.frames`, and then those of `frames`.
        align_pairs: Registers grids.
        thresholds: Replaces the defaults.
    """
    matcher = _SceneMatcher(frames, scene_index, descriptors, align_pairs, thresholds or MatchingThresholds())
    matcher.accept_mutual_matches()
    matcher.fill_route_gaps()
    matcher.attach_close_ups()
    return matcher.build_assignments()


def derive_scene_id(frame: FrameEntry) -> str:
    """Return the ID of the scene whose first frame is `frame`."""
    return f"S{compute_digest(repr(frame.key).encode(), 12)}"


class _SceneMatcher:
    """Indices are into `frames`, and earlier indices into `earlier.frames`. A group is known by its first frame."""

    def __init__(
        self,
        frames: Sequence[FrameEntry],
        earlier: SceneIndex,
        descriptors: NDArray[np.int8],
        align_pairs: AlignPairs,
        thresholds: MatchingThresholds,
    ) -> None:
        self.frames, self.earlier, self.align_pairs, self.thresholds = frames, earlier, align_pairs, thresholds
        self.leaders, self.lookalike_scores = group_frames(frames, descriptors[len(earlier.frames) :], align_pairs)
        self.members: dict[int, list[FrameEntry]] = defaultdict(list)
        for frame, leader in zip(frames, self.leaders, strict=True):
            self.members[leader].append(frame)
        shortlists = earlier.shortlist_frames(frames, descriptors)
        self.alignments = self._align(((i, j) for i, others in enumerate(shortlists) for j in others), MIN_RIVAL_SCORE)
        self.accepted: dict[int, _Match] = {}

    def accept_mutual_matches(self) -> None:
        """Accept the mutual best matches that stand out, and then those that continue their route."""
        matches = self._list_matches(self.alignments)
        rankings: dict[int | str, list[_Match]] = defaultdict(list)
        for match in matches:
            rankings[match.leader].append(match)
            rankings[match.scene_id].append(match)
        clear_matches, doubtful_matches = list[_Match](), list[_Match]()
        for match in matches:
            competitors = rankings[match.leader], rankings[match.scene_id]
            if match.weight < self.thresholds.min_score or any(ranking[0] != match for ranking in competitors):
                continue
            rival_weight = max((ranking[1].weight for ranking in competitors if len(ranking) > 1), default=0)
            is_clear = rival_weight <= self.thresholds.max_rival_fraction * match.weight and (
                self._is_conclusive(match) or self._is_distinctive(match.frame_index, match.earlier_index)
            )
            (clear_matches if is_clear else doubtful_matches).append(match)
        # A unit against the open sky matches the same design at another site, so some match must prove the site.
        run_ids = {match: self.earlier.frames[match.earlier_index].run_id for match in clear_matches}
        proven_ids = {
            run_ids[match] for match in clear_matches if self._is_conclusive(match) or self._has_background(match)
        }
        self.accepted = {match.leader: match for match in clear_matches if run_ids[match] in proven_ids}
        for match in (*doubtful_matches, *reversed(doubtful_matches)):
            if self._continues_route(match):
                self.accepted[match.leader] = match

    def fill_route_gaps(self) -> None:
        """Between two matches that are close on both routes, accept the best pair of the frames that are left."""
        used_scene_ids = {match.scene_id for match in self.accepted.values()}
        anchors = {
            (index, earlier_index)
            for (index, earlier_index), alignment in self.alignments.items()
            if alignment.score >= self.thresholds.min_score
            and self._get_scene_id(index) == self._get_earlier_scene_id(earlier_index)
        }
        anchors_by_index = defaultdict(list)
        for index, earlier_index in sorted(anchors):
            anchors_by_index[index].append(earlier_index)
        for start, end in pairwise(anchors_by_index):
            if end - start > _MAX_ROUTE_STEP + 1:
                continue
            earlier_indices = {
                earlier_index
                for first in anchors_by_index[start]
                for last in anchors_by_index[end]
                if abs(last - first) <= _MAX_ROUTE_STEP + 1 and self._share_survey(first, last)
                for earlier_index in range(min(first, last) + 1, max(first, last))
                if self._get_earlier_scene_id(earlier_index) not in used_scene_ids
            }
            indices = [index for index in range(start + 1, end) if self._get_scene_id(index) is None]
            matches = self._list_matches(self._align(product(indices, sorted(earlier_indices)), MIN_WEAK_SCORE))
            if not matches or (best := matches[0]).weight < self.thresholds.min_route_score:
                continue
            rival_weights = (m.weight for m in matches[1:] if m.leader == best.leader or m.scene_id == best.scene_id)
            if max(rival_weights, default=0) <= self.thresholds.max_rival_fraction * best.weight:
                self.accepted[best.leader] = best
                used_scene_ids.add(best.scene_id)

    def attach_close_ups(self) -> None:
        """Accept a frame that directly follows a match, and registers as a close-up with both frames of that match."""
        for index, leader in enumerate(self.leaders):
            if index == 0 or leader != index or leader in self.accepted:
                continue
            match, frame = self.accepted.get(self.leaders[index - 1]), self.frames[index]
            if not match or not are_close_in_time(self.frames[index - 1], frame):
                continue
            sources = self.frames[match.frame_index], self.earlier.frames[match.earlier_index]
            alignments = align_frames(
                ((source, frame, source.key) for source in sources), self.align_pairs, MIN_WEAK_SCORE
            )
            is_close_up = len(alignments) == len(sources) and all(map(_is_close_up, alignments.values()))
            if is_close_up and self._is_compatible(leader, match.scene_id) and not are_contradictory(sources[0], frame):
                self.accepted[leader] = match._replace(leader=leader)

    def build_assignments(self) -> list[SceneAssignment]:
        """Return the result. A group without a match starts a scene."""
        links = defaultdict(list)
        for (index, earlier_index), alignment in self.alignments.items():
            is_same_scene = self._get_scene_id(index) == self._get_earlier_scene_id(earlier_index)
            if alignment.score >= MIN_SCORE and (is_same_scene or self._is_partial_overlap(index, earlier_index)):
                links[index].append(earlier_index)
        return [
            SceneAssignment(
                self._get_scene_id(index) or derive_scene_id(self.frames[leader]),
                self.lookalike_scores[index],
                tuple(links[index]),
            )
            for index, leader in enumerate(self.leaders)
        ]

    def _align(self, pairs: Iterable[tuple[int, int]], min_score: float) -> dict[tuple[int, int], Alignment]:
        return align_frames(
            ((self.earlier.frames[j], self.frames[i], (i, j)) for i, j in pairs), self.align_pairs, min_score
        )

    def _list_matches(self, alignments: dict[tuple[int, int], Alignment]) -> list[_Match]:
        """Return the best match of each group with each scene, best first."""
        matches = []
        for (index, earlier_index), alignment in alignments.items():
            leader, scene_id = self.leaders[index], self._get_earlier_scene_id(earlier_index)
            if alignment.overlap >= MIN_OVERLAP and self._is_compatible(leader, scene_id):
                is_named = have_same_asset(self.frames[index], self.earlier.identities[scene_id])
                weight = alignment.score * (_SAME_ASSET_WEIGHT if is_named else 1)
                matches.append(_Match(weight, index, earlier_index, leader, scene_id))
        return sorted({(match.leader, match.scene_id): match for match in sorted(matches)}.values(), reverse=True)

    def _is_compatible(self, leader: int, scene_id: str) -> bool:
        return not any(are_contradictory(frame, self.earlier.identities[scene_id]) for frame in self.members[leader])

    def _has_background(self, match: _Match) -> bool:
        alignment = self.alignments[match.frame_index, match.earlier_index]
        return (
            alignment.structure_fraction >= self.thresholds.min_structure_fraction
            or alignment.agreement >= _MIN_IDENTICAL_AGREEMENT
        )

    def _is_conclusive(self, match: _Match) -> bool:
        frame, identity = self.frames[match.frame_index], self.earlier.identities[match.scene_id]
        return (
            match.weight >= self.thresholds.min_conclusive_score
            or have_same_asset(frame, identity)
            or are_nearby(frame, identity)
        )

    def _is_distinctive(self, index: int, earlier_index: int) -> bool:
        alignment = self.alignments[index, earlier_index]
        lookalike_score = max(self.lookalike_scores[index], self.earlier.assignments[earlier_index].lookalike_score)
        return (
            alignment.distinctive_count >= self.thresholds.min_distinctive_count
            and lookalike_score <= self.thresholds.max_rival_fraction * alignment.score
        )

    def _is_partial_overlap(self, index: int, earlier_index: int) -> bool:
        """Frames with different subjects can show one fault near their edges."""
        alignment = self.alignments[index, earlier_index]
        return (
            alignment.overlap < MIN_OVERLAP
            and alignment.agreement >= _MIN_PARTIAL_AGREEMENT
            and self._is_distinctive(index, earlier_index)
            and not are_contradictory(self.frames[index], self.earlier.frames[earlier_index])
        )

    def _continues_route(self, match: _Match) -> bool:
        indices = range(
            max(match.frame_index - _MAX_ROUTE_STEP, 0), min(match.frame_index + _MAX_ROUTE_STEP + 1, len(self.frames))
        )
        anchors = filter(None, (self.accepted.get(self.leaders[index]) for index in indices))
        return any(
            abs(step := match.earlier_index - anchor.earlier_index) <= _MAX_ROUTE_STEP
            and step * (match.frame_index - anchor.frame_index) > 0
            and self._share_survey(match.earlier_index, anchor.earlier_index)
            for anchor in anchors
        )

    def _share_survey(self, first_index: int, second_index: int) -> bool:
        return self.earlier.frames[first_index].run_id == self.earlier.frames[second_index].run_id

    def _get_scene_id(self, index: int) -> str | None:
        return match.scene_id if (match := self.accepted.get(self.leaders[index])) else None

    def _get_earlier_scene_id(self, earlier_index: int) -> str:
        return self.earlier.assignments[earlier_index].scene_id


def _is_close_up(alignment: Alignment) -> bool:
    return (
        alignment.zoom >= MIN_CLOSE_UP_ZOOM
        and alignment.overlap >= MIN_OVERLAP
        and alignment.agreement >= _MIN_CLOSE_UP_AGREEMENT
    )
