"""The thermal analysis of one frame: equipment temperatures, hot spots and phase differences."""

from dataclasses import dataclass

from irinspect.detection.detections import Detections
from irinspect.frames.frame import Frame
from irinspect.runtime.errors import InputError
from irinspect.thermal.candidates import CandidateSearch
from irinspect.thermal.conditions import Conditions
from irinspect.thermal.detector_evidence import DetectorEvidence
from irinspect.thermal.equipment import Measurement, measure_segment
from irinspect.thermal.findings import Finding, grade_observation
from irinspect.thermal.grading import RulePack
from irinspect.thermal.phases import PhaseComparison
from irinspect.thermal.qualifiers import Qualifier
from irinspect.thermal.repair import repair_grid
from irinspect.thermal.suppression import SuppressedCandidate, load_classifier


@dataclass(frozen=True)
class Analysis:
    """The result of `analyse_frame`.

    Attributes:
        equipment: The temperatures of each detection, in order; None where its box has no reading.
        findings: The hot spots, hottest first, and then the phase differences.
        qualifiers: The qualifiers that apply to the whole frame.
        suppressed_candidates: The candidates that were classified as no fault.
    """

    equipment: list[Measurement | None]
    findings: list[Finding]
    qualifiers: tuple[Qualifier, ...]
    suppressed_candidates: list[SuppressedCandidate]


def analyse_frame(
    frame: Frame,
    detections: Detections,
    pack: RulePack,
    conditions: Conditions | None = None,
    evidence: DetectorEvidence | None = None,
) -> Analysis:
    """Measure the detected equipment, and find and grade the frame's thermal anomalies.

    Args:
        frame: A frame with temperatures.
        detections: Its equipment, with one label each. Hot spots are found without it too.
        pack: The rule pack.
        conditions: The frame's survey conditions, if any.
        evidence: What `split_detections` returned with `detections`, if it was used.

    Returns:
        The measurements and the findings.

    Raises:
        InputError: `frame` has no temperatures.
    """
    if frame.celsius is None:
        raise InputError(f"a frame without temperatures cannot be analysed: it {frame.note or 'is an image.'}")
    conditions, evidence = conditions or Conditions(), evidence or DetectorEvidence()
    celsius, valid_mask = repair_grid(frame.celsius)
    comparison = PhaseComparison(celsius, valid_mask, detections)
    search = CandidateSearch(frame, comparison, conditions.ambient_c, evidence)
    classifier, findings, suppressed_candidates = load_classifier(evidence.hot_spots is not None), [], []
    for candidate in search.find_candidates(pack.bodies_k):
        if reason := classifier.select_reason(candidate):
            suppressed_candidates.append(SuppressedCandidate(candidate.observation, reason))
        else:
            findings.append(grade_observation(search.refine_reference(candidate.observation), pack, conditions))
    findings.sort(key=lambda finding: (0, -finding.max_c) if finding.kind == "hot_spot" else (1, 0))
    equipment = [measure_segment(celsius, valid_mask, *segment) for segment in comparison.segments]
    return Analysis(equipment, findings, search.qualifiers, suppressed_candidates)
