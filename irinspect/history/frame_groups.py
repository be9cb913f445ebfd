"""Grouping of the frames of one survey that repeat a view, and detection of those that only look alike."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irinspect.history.frame_evidence import are_close_in_time, are_contradictory
from irinspect.history.grid_store import MIN_RIVAL_SCORE, Alignment, GridPair
from irinspect.history.records import FrameEntry
from irinspect.thermal.registration import MIN_SCORE
from irinspect.thermal.registration_shortlist import find_nearest_frames

type AlignPairs = Callable[[Sequence[GridPair], float], list[Alignment | None]]

MIN_OVERLAP = 0.5
"""Frames with a smaller `Registration.overlap` have different subjects."""
MIN_CLOSE_UP_ZOOM = 1.4
_SIMILAR_FRAME_COUNT = 2
# On one day, identical bays reach an agreement of 0.87. Bare poles reach more, but with few keypoints.
_MIN_REPEAT_AGREEMENT, _MIN_REPEAT_INLIER_COUNT = 0.9, 100
_MIN_CONSECUTIVE_AGREEMENT, _MIN_CLOSE_UP_AGREEMENT = 0.88, 0.65


class FrameGroups(NamedTuple):
    """For each frame: the index of its group's first frame, and its best score with a like view in another group."""

    leaders: list[int]
    lookalike_scores: list[float]


def group_frames(frames: Sequence[FrameEntry], descriptors: NDArray[np.int8], align_pairs: AlignPairs) -> FrameGroups:
    """Group repeated shots and their close-ups. Each must overlap its group's first frame, so that no chain forms.

    Args:
        frames: The frames of a survey that have temperatures, in the order of capture.
        descriptors: Their global descriptors.
        align_pairs: Registers grids.
    """
    neighbours = find_nearest_frames(descriptors, descriptors, _SIMILAR_FRAME_COUNT + 1).tolist()
    pairs = {(min(i, j), max(i, j)) for i, indices in enumerate(neighbours) for j in indices if i != j}
    pairs |= {(j - 1, j) for j in range(1, len(frames))}
    alignments = align_frames(
        ((frames[i], frames[j], (i, j)) for i, j in sorted(pairs, key=lambda p: p[::-1])), align_pairs
    )
    leaders = list(range(len(frames)))
    for (i, j), alignment in alignments.items():
        if leaders[j] != j or not _is_repeat(frames[i], frames[j], alignment, is_consecutive=j == i + 1):
            continue
        leader = frames[leaders[i]]
        leader_alignment = align_frames([(leader, frames[j], 0)], align_pairs).get(0)
        if leader_alignment and leader_alignment.overlap >= MIN_OVERLAP and leader_alignment.score >= MIN_SCORE:
            members = (frames[index] for index in (i, leaders[i]))
            leaders[j] = j if any(are_contradictory(member, frames[j]) for member in members) else leaders[i]
    lookalike_scores = [0.0] * len(frames)
    for (i, j), alignment in alignments.items():
        is_like_view = alignment.overlap >= MIN_OVERLAP and 1 / MIN_CLOSE_UP_ZOOM < alignment.zoom < MIN_CLOSE_UP_ZOOM
        if leaders[i] != leaders[j] and is_like_view:
            for index in (i, j):
                lookalike_scores[index] = max(lookalike_scores[index], alignment.score)
    return FrameGroups(leaders, lookalike_scores)


def align_frames[Key](
    pairs: Iterable[tuple[FrameEntry, FrameEntry, Key]], align_pairs: AlignPairs, min_score: float = MIN_RIVAL_SCORE
) -> dict[Key, Alignment]:
    """Register each source frame with its target frame, and return the alignments that exist by their key."""
    grid_pairs = {key: (source.grid_id or "", target.grid_id or "") for source, target, key in pairs}
    alignments = zip(grid_pairs, align_pairs(list(grid_pairs.values()), min_score), strict=True)
    return {key: alignment for key, alignment in alignments if alignment}


def _is_repeat(first: FrameEntry, second: FrameEntry, alignment: Alignment, is_consecutive: bool) -> bool:
    if alignment.agreement >= _MIN_REPEAT_AGREEMENT and alignment.inlier_count >= _MIN_REPEAT_INLIER_COUNT:
        return True
    # A wider view after a close-up may already show the next bay.
    is_close_up = alignment.zoom >= MIN_CLOSE_UP_ZOOM
    min_agreement = _MIN_CLOSE_UP_AGREEMENT if is_close_up else _MIN_CONSECUTIVE_AGREEMENT
    return is_consecutive and are_close_in_time(first, second) and alignment.agreement >= min_agreement
