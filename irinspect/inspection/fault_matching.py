"""The matching of a survey's findings that show one physical defect. A wrong merge hides a fault, so doubt merges none.

Each finding is compared with a bounded number of others. Frames are registered, which costs as much as inspecting them,
only where the signatures already agree.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irinspect.inspection.fault_clusters import Cluster, FaultClusters
from irinspect.inspection.fault_evidence import CLOSE_UP_TOLERANCE, REPEAT_TOLERANCE, Peak, have_similar_readings
from irinspect.inspection.peak_signatures import Similarity, compare_signatures, correlate_signatures
from irinspect.thermal.registration import extract_features, match_points, register_frames

type _Pair = tuple[int, int]

# The shortlist: findings in the next frames, and look-alikes among those with the nearest readings.
_MAX_FRAME_GAP, _MAX_INTERVAL_S, _MAX_PEAK_COUNT = 5, 300, 20
_READING_WINDOW_SIZE, _LOOK_ALIKE_COUNT, _MIN_LOOK_ALIKE_CORRELATION = 64, 2, 0.3
# Between the camera's positions. Identical poles of a line stand 40 m apart.
_MAX_REPEAT_DISTANCE_M, _MAX_DISTANCE_M = 30, 75
# A close-up follows its overview. Frames of one scale need more evidence, since they may show identical bays.
_MAX_CLOSE_UP_GAP, _MAX_CLOSE_UP_INTERVAL_S, _MIN_CLOSE_UP_SCALE = 3, 180, 1.5
_MIN_CLOSE_UP_SCORE, _MIN_CLOSE_UP_CORRELATION, _MIN_OVERVIEW_SCORE = 0.45, 0.25, 0.6
# A lower score suffices for the very next frame if that is aimed at the spot. At larger scales few rings overlap.
_MIN_AIMED_SCORE, _MAX_AIMED_SCALE, _MAX_AIMED_OFFSET = 0.35, 3.0, 1 / 3
_MIN_SCORE_MARGIN = 0.1  # over any other finding in either frame
_MIN_IDENTICAL_COSINE, _MIN_IDENTICAL_SCORE = 0.95, 0.5
_MIN_CONSECUTIVE_SCORE, _MIN_DISTANT_SCORE = 0.6, 0.7  # to try a registration
_MIN_AGREEMENT, _MIN_AGREEMENT_OF_SEVERAL_PEAKS = 0.85, 0.5
_MIN_SHEET_SCORE = 0.4
_FEATURE_CACHE_SIZE = 64


class _Link(NamedTuple):
    """Two peaks in the order of their frames, and how alike they look."""

    first: int
    second: int
    similarity: Similarity


def cluster_peaks(
    peaks: Sequence[Peak],
    signatures: NDArray,
    reviewed_ids: Mapping[str, str],
    load_grid: Callable[[str], NDArray[np.float64]],
) -> list[Cluster]:
    """Group findings into faults.

    Args:
        peaks: The findings, in the order of `FrameContext.index`, and hottest first in each frame.
        signatures: The signature of each.
        reviewed_ids: The faults that merges and splits have assigned, by `finding_id`.
        load_grid: Returns the temperatures of the frame with a name.

    Returns:
        The faults, those of one finding included.
    """
    return _Matcher(peaks, signatures, FaultClusters(peaks, reviewed_ids), load_grid).match_peaks()


class _Matcher:
    def __init__(
        self,
        peaks: Sequence[Peak],
        signatures: NDArray,
        clusters: FaultClusters,
        load_grid: Callable[[str], NDArray[np.float64]],
    ) -> None:
        self._peaks, self._signatures, self._clusters = peaks, signatures, clusters
        self._get_features = lru_cache(_FEATURE_CACHE_SIZE)(lambda file: extract_features(load_grid(file)))
        self._indices_by_frame: dict[int, list[int]] = defaultdict(list)
        for index, peak in enumerate(peaks):
            self._indices_by_frame[peak.frame.index].append(index)

    def match_peaks(self) -> list[Cluster]:
        """Join the strongest links first, so that a weak one cannot take a finding from its own fault."""
        pairs = sorted({*self._list_frame_pairs(), *self._list_look_alikes()})
        similarities = compare_signatures(self._signatures, pairs)
        links = [_Link(*pair, similarity) for pair, similarity in zip(pairs, similarities, strict=True)]
        registered_pairs: set[frozenset[object]] = set()
        unrivalled_links = self._select_unrivalled(links)
        for link in sorted(links, key=lambda link: -link.similarity.cosine):
            if self._is_identical_view(link):
                self._clusters.join_peaks(link.first, link.second)
        for link in sorted(links, key=lambda link: -link.similarity.score):
            if not self._clusters.can_join(link.first, link.second):
                continue
            if link in unrivalled_links and (self._is_close_up(link) or self._is_same_phase(link)):
                self._clusters.join_peaks(link.first, link.second)
            elif self._may_be_repeated_view(link):
                # One attempt for each two frames, and for each two faults.
                frames = frozenset(self._peaks[index].frame.index for index in link[:2])
                keys = frames, frozenset(map(self._clusters.get_cluster, link[:2]))
                if registered_pairs.isdisjoint(keys):
                    registered_pairs.update(keys)
                    self._join_registered_peaks(link)
        return self._clusters.list_clusters()

    def _list_frame_pairs(self) -> Iterator[_Pair]:
        """Yield the pairs in consecutive frames, and in frames of one asset's phase."""
        frames = [self._peaks[indices[0]].frame for indices in self._indices_by_frame.values()]
        frames_by_phase = defaultdict[tuple[str, str], list](list)
        for position, frame in enumerate(frames):
            earlier_frames = [
                other
                for other in frames[max(position - _MAX_FRAME_GAP, 0) : position]
                if self._are_consecutive(*(self._indices_by_frame[f.index][0] for f in (other, frame)))
            ]
            if frame.labels.asset and frame.labels.phase:
                earlier_frames += frames_by_phase[key := (frame.labels.asset, frame.labels.phase)][-_MAX_FRAME_GAP:]
                frames_by_phase[key].append(frame)
            for other in earlier_frames:
                other_indices, indices = (self._indices_by_frame[f.index][:_MAX_PEAK_COUNT] for f in (other, frame))
                yield from filter(self._is_plausible, product(other_indices, indices))

    def _list_look_alikes(self) -> Iterator[_Pair]:
        """Yield the pairs that look most alike among those with the nearest readings, wherever they are in the run."""
        order = np.argsort([peak.max_c for peak in self._peaks], kind="stable")
        for start in range(0, len(order), _READING_WINDOW_SIZE):
            window = order[max(start - _READING_WINDOW_SIZE, 0) : start + 2 * _READING_WINDOW_SIZE]
            rows = order[start : start + _READING_WINDOW_SIZE]
            correlations = correlate_signatures(self._signatures[rows], self._signatures[window])
            correlations[rows[:, None] == window] = 0
            best_columns = np.argsort(-correlations, axis=1, kind="stable")[:, :_LOOK_ALIKE_COUNT]
            for row, index in enumerate(rows.tolist()):
                for column in best_columns[row]:
                    pair = min(index, int(window[column])), max(index, int(window[column]))
                    if correlations[row, column] >= _MIN_LOOK_ALIKE_CORRELATION and self._is_plausible(pair):
                        yield pair

    def _is_plausible(self, pair: _Pair) -> bool:
        first, second = self._peaks[pair[0]], self._peaks[pair[1]]
        return (
            have_similar_readings(first, second, CLOSE_UP_TOLERANCE)
            and first.frame is not second.frame
            and first.frame.labels.combine(second.frame.labels) is not None
            and first.frame.measure_distance_m(second.frame) <= _MAX_DISTANCE_M
        )

    def _select_unrivalled(self, links: Sequence[_Link]) -> set[_Link]:
        """Drop each link whose finding looks about as much like another finding of the other frame."""
        rivals = defaultdict(list)
        for link in links:
            for key in self._get_rival_keys(link):
                rivals[key].append(link)
        return {
            link
            for link in links
            if all(
                rival is link or rival.similarity.score <= link.similarity.score - _MIN_SCORE_MARGIN
                for key in self._get_rival_keys(link)
                for rival in rivals[key]
            )
        }

    def _get_rival_keys(self, link: _Link) -> tuple[_Pair, _Pair]:
        return (link.first, self._peaks[link.second].frame.index), (link.second, self._peaks[link.first].frame.index)

    def _are_consecutive(self, first_index: int, second_index: int) -> bool:
        first, second = self._peaks[first_index].frame, self._peaks[second_index].frame
        is_near = second.index - first.index <= _MAX_FRAME_GAP and first.series == second.series
        return is_near and (first.measure_interval_s(second) or 0) <= _MAX_INTERVAL_S

    def _is_repeat_plausible(self, first_index: int, second_index: int, scale: float) -> bool:
        first, second = self._peaks[first_index], self._peaks[second_index]
        if not 1 / _MIN_CLOSE_UP_SCALE < scale < _MIN_CLOSE_UP_SCALE:
            return self._is_plausible((first_index, second_index))
        is_same_position = first.frame.measure_distance_m(second.frame) <= _MAX_REPEAT_DISTANCE_M
        return is_same_position and have_similar_readings(first, second, REPEAT_TOLERANCE)

    def _is_identical_view(self, link: _Link) -> bool:
        similarity = link.similarity
        is_identical = similarity.cosine >= _MIN_IDENTICAL_COSINE and similarity.score >= _MIN_IDENTICAL_SCORE
        return is_identical and self._is_repeat_plausible(link.first, link.second, similarity.scale)

    def _is_close_up(self, link: _Link) -> bool:
        first, second, similarity = self._peaks[link.first].frame, self._peaks[link.second].frame, link.similarity
        interval_s = first.measure_interval_s(second)
        if interval_s is None or interval_s > _MAX_CLOSE_UP_INTERVAL_S or first.series != second.series:
            return False
        if second.index - first.index > _MAX_CLOSE_UP_GAP or min(similarity[:2]) < _MIN_CLOSE_UP_CORRELATION:
            return False
        if similarity.scale >= _MIN_CLOSE_UP_SCALE:
            is_aimed = np.abs(self._signatures["centre"][link.second] / second.size - 0.5).max() <= _MAX_AIMED_OFFSET
            is_aimed &= second.index == first.index + 1 and similarity.scale <= _MAX_AIMED_SCALE
            return similarity.score >= (_MIN_AIMED_SCORE if is_aimed else _MIN_CLOSE_UP_SCORE)
        return similarity.scale <= 1 / _MIN_CLOSE_UP_SCALE and similarity.score >= _MIN_OVERVIEW_SCORE

    def _is_same_phase(self, link: _Link) -> bool:
        """Views from different sides do not look alike, so the sheet suffices if each frame has only this finding."""
        first, second = self._peaks[link.first], self._peaks[link.second]
        if not all(peak.frame.labels.asset and peak.frame.labels.phase for peak in (first, second)):
            return False
        if {first.component, second.component} == {"body", "terminal"}:
            return False
        is_alone = all(len(self._indices_by_frame[peak.frame.index]) == 1 for peak in (first, second))
        return is_alone or link.similarity.score >= _MIN_SHEET_SCORE

    def _may_be_repeated_view(self, link: _Link) -> bool:
        min_score = _MIN_CONSECUTIVE_SCORE if self._are_consecutive(link.first, link.second) else _MIN_DISTANT_SCORE
        is_alike = link.similarity.score >= min_score
        return is_alike and self._is_repeat_plausible(link.first, link.second, link.similarity.scale)

    def _join_registered_peaks(self, link: _Link) -> None:
        """Join all peaks of the link's frames that map onto each other, if the background agrees too."""
        frames = self._peaks[link.first].frame, self._peaks[link.second].frame
        registration = register_frames(self._get_features(frames[0].file), self._get_features(frames[1].file))
        if registration is None:
            return
        first_indices, second_indices = (self._indices_by_frame[frame.index] for frame in frames)
        centres = (self._signatures["centre"][indices].tolist() for indices in (first_indices, second_indices))
        pairs = [(first_indices[i], second_indices[j]) for i, j in match_points(registration, *centres)]
        pairs = [pair for pair in pairs if self._is_repeat_plausible(*pair, link.similarity.scale)]
        has_several_peaks = len(pairs) > 1 and self._are_consecutive(link.first, link.second)
        if registration.agreement >= (_MIN_AGREEMENT_OF_SEVERAL_PEAKS if has_several_peaks else _MIN_AGREEMENT):
            for pair in pairs:
                self._clusters.join_peaks(*pair)
