"""The frames of earlier surveys, and the shortlist of those with which a new frame is registered."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from irinspect.history.frame_evidence import MAX_NEARBY_DISTANCE_M, get_position, normalise_name
from irinspect.history.records import FrameEntry
from irinspect.thermal.registration_shortlist import find_nearest_frames

_SIMILAR_FRAME_COUNT, _MAX_FRAMES_PER_SCENE, _MAX_SIMILAR_PAIRS = 32, 2, 6
_NAMED_FRAME_COUNT, _NEARBY_FRAME_COUNT, _NEARBY_SEARCH_COUNT = 3, 2, 64
_MAX_NAMED_SEARCH_COUNT = 256
_MIN_SIMILARITY_FRACTION = 0.5  # of the best frame's; a less similar one is no rival


@dataclass(frozen=True)
class SceneAssignment:
    """The scene of one frame.

    Attributes:
        scene_id: The scene.
        lookalike_score: Its best score with a like view of another scene in its own survey.
        linked_indices: The frames in `SceneIndex.frames` that it is known to overlap.
    """

    scene_id: str
    lookalike_score: float
    linked_indices: tuple[int, ...]


class SceneIndex:
    """The frames with temperatures of the surveys so far, each survey in the order of capture.

    Attributes:
        frames: The frames.
        assignments: Their scenes.
        identities: By scene ID, a frame with the latest bay, asset and position that any frame of the scene has.
    """

    def __init__(self) -> None:
        self.frames: list[FrameEntry] = []
        self.assignments: list[SceneAssignment] = []
        self.identities: dict[str, FrameEntry] = {}

    def add_frames(self, frames: Sequence[FrameEntry], assignments: Sequence[SceneAssignment]) -> None:
        """Append the `frames` of the next survey, with their `assignments`."""
        self.frames += frames
        self.assignments += assignments
        for frame, assignment in zip(frames, assignments, strict=True):
            known = self.identities.get(assignment.scene_id, frame)
            located = frame if get_position(frame) else known
            self.identities[assignment.scene_id] = replace(
                located, bay=frame.bay or known.bay, asset=frame.asset or known.asset
            )

    def shortlist_frames(self, frames: Sequence[FrameEntry], descriptors: NDArray[np.int8]) -> list[list[int]]:
        """Return, for each of `frames`, the indices of the earlier frames that it may share a scene with.

        Args:
            frames: The frames of the next survey.
            descriptors: The global descriptors of `self.frames`, and then those of `frames`.
        """
        references, queries = descriptors[: len(self.frames)], descriptors[len(self.frames) :]
        named_indices = defaultdict(list)
        for index, assignment in enumerate(self.assignments):
            named_indices[normalise_name(self.identities[assignment.scene_id].asset)].append(index)
        named_indices.pop("", None)
        similar_rows = find_nearest_frames(queries, references, _SIMILAR_FRAME_COUNT).tolist()
        shortlists = []
        for frame, query, similar, nearby in zip(frames, queries, similar_rows, self._find_nearby(frames), strict=True):
            indices = self._limit_per_scene(similar)[:_MAX_SIMILAR_PAIRS]
            similarities = (references[indices].astype(np.int32) @ query).tolist()
            min_similarity = _MIN_SIMILARITY_FRACTION * max(similarities, default=0)
            indices = [index for index, value in zip(indices, similarities, strict=True) if value >= min_similarity]
            named = named_indices.get(normalise_name(frame.asset), [])[-_MAX_NAMED_SEARCH_COUNT:]
            for candidates, count in ((named, _NAMED_FRAME_COUNT), (nearby, _NEARBY_FRAME_COUNT)):
                if candidates:
                    indices += [
                        candidates[i] for i in find_nearest_frames(query[None], references[candidates], count)[0]
                    ]
            shortlists.append(list(dict.fromkeys(indices)))
        return shortlists

    def _limit_per_scene(self, indices: list[int]) -> list[int]:
        """Without a limit, the frames of an often surveyed scene would hide its rivals."""
        counts: dict[str, int] = defaultdict(int)
        selected_indices = []
        for index in indices:
            counts[scene_id := self.assignments[index].scene_id] += 1
            if counts[scene_id] <= _MAX_FRAMES_PER_SCENE:
                selected_indices.append(index)
        return selected_indices

    def _find_nearby(self, frames: Sequence[FrameEntry]) -> list[list[int]]:
        positions = {index: position for index, frame in enumerate(self.frames) if (position := get_position(frame))}
        if not positions:
            return [[] for _ in frames]
        from scipy.spatial import KDTree

        tree, indices = KDTree(list(positions.values())), list(positions)
        rows = (
            tree.query(position, _NEARBY_SEARCH_COUNT, distance_upper_bound=MAX_NEARBY_DISTANCE_M)[1]
            if position
            else ()
            for position in map(get_position, frames)
        )
        return [[indices[i] for i in row if i < len(indices)] for row in rows]
