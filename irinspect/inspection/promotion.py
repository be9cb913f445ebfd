"""Promotion of the suppressed candidates that a review refers to."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from irinspect.inspection.finding_ids import derive_finding_id
from irinspect.inspection.frame_store import SurveyFrame
from irinspect.inspection.review_files import ReviewEntry
from irinspect.inspection.reviews import find_nearest_match
from irinspect.thermal.findings import grade_observation
from irinspect.thermal.grading import RulePack


def promote_candidates(
    frame: SurveyFrame, entries: Iterable[ReviewEntry], pack: RulePack, used_ids: Collection[str]
) -> SurveyFrame:
    """Turn each suppressed candidate that has a review entry into a finding.

    The entry may also be of a finding that a repeated run has suppressed, so a reviewed finding never disappears.

    Args:
        frame: A frame.
        entries: Its review entries.
        pack: The run's rule pack.
        used_ids: The IDs that a new finding must not get.

    Returns:
        `frame`, with those candidates moved from `suppressed_candidates` to `findings`.
    """
    if not frame.suppressed_candidates:
        return frame
    findings, candidates = dict(frame.findings), dict(enumerate(frame.suppressed_candidates))
    for entry in entries:
        if entry.finding_id in findings or find_nearest_match(entry, findings, frame.metadata) is not None:
            continue
        observations = {index: candidate.observation for index, candidate in candidates.items()}
        if (index := find_nearest_match(entry, observations, frame.metadata)) is not None:
            observation = candidates.pop(index).observation
            finding_id = derive_finding_id(frame.record.identity or entry.identity, observation, used_ids)
            findings[finding_id] = grade_observation(observation, pack, frame.conditions)
    return replace(frame, findings=findings, suppressed_candidates=list(candidates.values()))
