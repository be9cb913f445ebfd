"""The stable IDs of faults."""

from collections.abc import Sequence
from itertools import count

from irinspect.history.grid_store import compute_digest
from irinspect.history.store import PinnedIds
from irinspect.history.tracks import Track


def assign_fault_ids(tracks: Sequence[Track], pinned_ids: PinnedIds) -> dict[Track, str]:
    """Return the ID of each track: the one pinned to its oldest possible finding, or else its ID in its first survey.

    Args:
        tracks: In the order of their first findings. If a review has split a fault, the first part keeps the ID.
        pinned_ids: The IDs that a maintenance system or a user already refers to.
    """
    fault_ids: dict[Track, str] = {}
    used_ids: set[str] = set()
    for track in tracks:
        candidates = (pinned_ids.get((f.run_id, f.finding_id)) for visit in track.visits for f in visit.findings)
        if fault_id := next((candidate for candidate in candidates if candidate and candidate not in used_ids), None):
            fault_ids[track] = fault_id
            used_ids.add(fault_id)
    for track in tracks:
        if track not in fault_ids:
            first = track.visits[0].findings[0]
            fault_id, attempts = first.survey_fault_id, count()
            while fault_id in used_ids:
                fault_id = f"D{compute_digest(repr((first.run_id, first.finding_id, next(attempts))).encode(), 12)}"
            fault_ids[track] = fault_id
            used_ids.add(fault_id)
    return fault_ids
