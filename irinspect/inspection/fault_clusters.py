"""Disjoint sets of findings, which refuse a union that cannot be one fault."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from irinspect.inspection.fault_evidence import CLOSE_UP_TOLERANCE, Peak, SheetLabels, have_similar_readings

_CHAIN_TOLERANCE = 1.5 * CLOSE_UP_TOLERANCE


@dataclass(eq=False, slots=True)
class Cluster:
    """The findings of one fault.

    Attributes:
        indices: Their indices among the peaks.
        files: The names of their frames.
        labels: What the survey sheet and the reviewer say of them.
        coolest: The peak with the lowest reading.
        hottest: The peak with the highest reading.
        reviewed_id: The fault ID that a merge or a split gave one of them, or "".
    """

    indices: list[int]
    files: set[str]
    labels: SheetLabels
    coolest: Peak
    hottest: Peak
    reviewed_id: str


class FaultClusters:
    """The clusters of a run's findings. At first each finding is alone, unless a review has grouped it.

    Args:
        peaks: The findings.
        reviewed_ids: The faults that merges and splits have assigned, by `finding_id`. Two of them are never joined.
    """

    def __init__(self, peaks: Sequence[Peak], reviewed_ids: Mapping[str, str]) -> None:
        self._clusters = [
            Cluster([index], {peak.frame.file}, peak.labels, peak, peak, reviewed_ids.get(peak.finding_id, ""))
            for index, peak in enumerate(peaks)
        ]
        first_indices: dict[str, int] = {}
        for index, peak in enumerate(peaks):
            if (fault_id := reviewed_ids.get(peak.finding_id)) and first_indices.setdefault(fault_id, index) != index:
                self._combine_clusters(self._clusters[first_indices[fault_id]], self._clusters[index])

    def get_cluster(self, index: int) -> Cluster:
        """Return the cluster of the peak `index`."""
        return self._clusters[index]

    def list_clusters(self) -> list[Cluster]:
        """Return each cluster once, in the order of the peaks."""
        return list(dict.fromkeys(self._clusters))

    def can_join(self, first_index: int, second_index: int) -> bool:
        """Return whether the two peaks are in different clusters that may be one fault."""
        first, second = self._clusters[first_index], self._clusters[second_index]
        return (
            first is not second
            and not (first.reviewed_id and second.reviewed_id)
            and first.files.isdisjoint(second.files)  # two findings in one frame are two parts
            and first.labels.combine(second.labels) is not None
            and have_similar_readings(first.coolest, second.hottest, _CHAIN_TOLERANCE)
            and have_similar_readings(first.hottest, second.coolest, _CHAIN_TOLERANCE)
        )

    def join_peaks(self, first_index: int, second_index: int) -> None:
        """Make one cluster of those of the two peaks, if `can_join` allows it."""
        if self.can_join(first_index, second_index):
            self._combine_clusters(self._clusters[first_index], self._clusters[second_index])

    def _combine_clusters(self, first: Cluster, second: Cluster) -> None:
        smaller, larger = sorted((first, second), key=lambda cluster: len(cluster.indices))
        larger.indices += smaller.indices
        larger.files |= smaller.files
        larger.labels = larger.labels.combine(smaller.labels) or larger.labels
        larger.coolest = min(larger.coolest, smaller.coolest, key=lambda peak: peak.max_c)
        larger.hottest = max(larger.hottest, smaller.hottest, key=lambda peak: peak.max_c)
        larger.reviewed_id = larger.reviewed_id or smaller.reviewed_id
        for index in smaller.indices:
            self._clusters[index] = larger
