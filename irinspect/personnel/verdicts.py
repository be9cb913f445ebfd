"""Each person's verdict under each rule, in one frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from irinspect.detection.boxes import compute_containment
from irinspect.detection.detections import Detections
from irinspect.personnel.assignment import assign_items
from irinspect.personnel.evidence import BODY_HEIGHT_HEADS, estimate_body_boxes, resolve_conflicts
from irinspect.personnel.rules import PERSON_CLASS, ZONE_INTRUSION, BodyRegion, Rule, RuleSet
from irinspect.personnel.visibility import check_visibility
from irinspect.personnel.zones import compute_work_area_mask, find_zone_names
from irinspect.runtime.settings import normalise_name

type Outcome = Literal["complies", "violates", "cant_tell", "not_visible"]
UNDECIDED_OUTCOMES = ("cant_tell", "not_visible")
LOW_CONFIDENCE_FACTOR = 0.75
"""A detection between this fraction of its threshold and the threshold decides no verdict."""
# A fraction of the range from the threshold to 1: a box that only just passes is often not a whole person.
_VIOLATION_SCORE_MARGIN = 0.1


class Verdict(NamedTuple):
    """The outcome of one rule for one person, and a phrase that explains it."""

    outcome: Outcome
    reason: str

    @property
    def is_decided(self) -> bool:
        """Whether the outcome is `complies` or `violates`."""
        return self.outcome not in UNDECIDED_OUTCOMES


UNCERTAIN_PERSON_VERDICT = Verdict("cant_tell", "perhaps not a person")
_MISSING_BODY_VERDICT = Verdict("not_visible", "only the head is seen")


@dataclass(frozen=True)
class Person:
    """A detected person.

    Attributes:
        box: x1, y1, x2, y2 in pixels. If only a bare head is detected, the box is that of the head and shoulders.
        score: The detection's confidence.
        is_confident: False if `score` is under the threshold. Such a detection only continues an existing track.
        verdicts: The verdict under each rule that applies where the person stands, by rule name.
    """

    box: tuple[float, ...]
    score: float
    is_confident: bool
    verdicts: dict[str, Verdict]


def evaluate_rules(
    detections: Detections,
    thresholds: NDArray,
    frame_size: tuple[int, int],
    input_size: int,
    rule_set: RuleSet,
    top_row: NDArray | None = None,
) -> list[Person]:
    """Give each person in a frame a verdict under each rule.

    Args:
        detections: The frame's detections, down to `LOW_CONFIDENCE_FACTOR` times `thresholds`.
        thresholds: The confidence threshold of each class.
        frame_size: The frame's width and height.
        input_size: The longer side of the network's input.
        rule_set: The rules and the zones.
        top_row: The frame's first row of pixels, which shows whether a head crosses the top edge.

    Returns:
        The people, by descending score.
    """
    people = _remove_duplicate_people(_select_classes(detections, [PERSON_CLASS]))
    if not len(people) and not rule_set.evidence_classes:
        return []
    is_confident = people.scores >= thresholds[people.classes]
    has_margin = (people.scores >= 1 - (1 - _VIOLATION_SCORE_MARGIN) * (1 - thresholds[people.classes])).tolist()
    in_work_area = compute_work_area_mask(rule_set.zones, people.boxes, frame_size)
    priority_groups = np.flatnonzero(is_confident), np.flatnonzero(~is_confident)

    def count_items(items: Detections, body_region: BodyRegion) -> NDArray:
        """Return each person's numbers of confident and of low-confidence items, shaped (2, people)."""
        owners, counts = _find_owners(items, people, priority_groups, body_region), np.zeros((2, len(people)), int)
        is_low_confidence = items.scores < thresholds[items.classes]
        np.add.at(counts, (is_low_confidence[owners >= 0].astype(int), owners[owners >= 0]), 1)
        return counts

    verdicts: list[dict[str, Verdict]] = [{} for _ in range(len(people))]
    has_bare_head, unassigned_heads = np.zeros(len(people), bool), {}
    for name, rule in rule_set.rules.items():
        items, evidence_class = _select_classes(detections, rule.needs), rule_set.evidence_classes.get(name)
        if evidence_class:
            bare_parts = _select_classes(detections, [evidence_class])
            items, bare_parts = resolve_conflicts(items, bare_parts, thresholds, rule.place)
        item_counts, low_confidence_counts = count_items(items, rule.place)
        visibility_reasons = check_visibility(people.boxes, rule.place, frame_size, input_size, top_row)
        is_exempt = (count_items(_select_classes(detections, rule.exempt), "arm")[0] > 0).tolist()
        inputs = zip(item_counts, low_confidence_counts, visibility_reasons, is_exempt, has_margin, strict=True)
        rule_verdicts = [_decide_verdict(rule, *values) for values in inputs]
        if evidence_class:
            groups = [group[item_counts[group] < _get_required_count(rule)] for group in priority_groups]
            owners = _find_owners(bare_parts, people, groups, rule.place)
            is_bare = np.isin(np.arange(len(people)), owners)
            rule_verdicts = [
                _require_evidence(rule, *values) for values in zip(rule_verdicts, is_bare.tolist(), strict=True)
            ]
            if rule.place == "head":
                has_bare_head |= is_bare
                unassigned_heads[name] = bare_parts[owners < 0]
        elif rule.place == "torso":  # no class shows a torso without a vest, so its visibility is the evidence
            rule_verdicts = list(map(_mark_not_visible, rule_verdicts))
        if rule.is_crew_rule:
            rule_verdicts = _merge_crew_verdicts(rule, rule_verdicts, is_confident, in_work_area)
        for person_verdicts, verdict in compress(zip(verdicts, rule_verdicts, strict=True), in_work_area):
            person_verdicts[name] = verdict
    if rule_set.has_restricted_zone:
        for index, zone_name in enumerate(find_zone_names(rule_set.zones, "restricted", people.boxes, frame_size)):
            if zone_name:
                verdict = Verdict("violates", f"in the zone {zone_name}")
                is_person = has_margin[index] or has_bare_head[index]
                verdicts[index][ZONE_INTRUSION] = verdict if is_person else UNCERTAIN_PERSON_VERDICT
    results = [
        Person(tuple(box), score, bool(is_confident[index] or has_bare_head[index]), verdicts[index])
        for index, (_, score, box) in enumerate(people)
    ]
    if unassigned_heads:
        results += _create_people_from_heads(unassigned_heads, frame_size, rule_set)
        results.sort(key=lambda person: -person.score)
    return results


def _find_owners(
    items: Detections, people: Detections, priority_groups: Sequence[NDArray], body_region: BodyRegion
) -> NDArray[np.intp]:
    """Return each item's index into `people`, or -1. Each group of indices gets the items that earlier ones left."""
    owners = np.full(len(items), -1)
    for group in priority_groups:
        offered = np.flatnonzero(owners < 0)
        indices = assign_items(items.boxes[offered], items.scores[offered], people.boxes[group], body_region)
        owners[offered[indices >= 0]] = group[indices[indices >= 0]]
    return owners


def _get_required_count(rule: Rule) -> int:
    return 2 if rule.place == "hands" else 1


def _decide_verdict(
    rule: Rule, item_count: int, low_confidence_count: int, visibility_reason: str, is_exempt: bool, has_margin: bool
) -> Verdict:
    item_name = " or ".join(rule.needs)
    if is_exempt:
        return Verdict("complies", f"exempt: wears a {' or '.join(rule.exempt)}")
    if item_count >= _get_required_count(rule):
        return Verdict("complies", f"{item_name} seen")
    if item_count:
        return Verdict("cant_tell", f"one {item_name} seen, the other hand is not")
    if low_confidence_count:
        return Verdict("cant_tell", f"perhaps a {item_name}")
    if visibility_reason:
        return Verdict("cant_tell", visibility_reason)
    return Verdict("violates", f"no {item_name} seen") if has_margin else UNCERTAIN_PERSON_VERDICT


def _require_evidence(rule: Rule, verdict: Verdict, is_bare: bool) -> Verdict:
    """Replace `verdict`, which is inferred from the items alone, with one that only a bare part makes a violation."""
    if verdict.outcome == "complies":
        return verdict
    if is_bare:
        return _create_evidence_verdict(rule)
    if verdict.outcome == "violates":
        return Verdict("not_visible", f"no {' or '.join(rule.needs)} and no bare {rule.evidence_class} seen")
    return _mark_not_visible(verdict)


def _create_evidence_verdict(rule: Rule) -> Verdict:
    return Verdict("violates", f"bare {rule.evidence_class} seen")


def _mark_not_visible(verdict: Verdict) -> Verdict:
    return verdict if verdict.is_decided else Verdict("not_visible", verdict.reason)


def _create_people_from_heads(
    heads_by_rule: Mapping[str, Detections], frame_size: tuple[int, int], rule_set: RuleSet
) -> list[Person]:
    """Return a person for each bare head without a body. Their feet are estimated, so they cause no intrusion."""
    people: dict[tuple[float, ...], Person] = {}
    undecided_verdicts = {name: _MISSING_BODY_VERDICT for name, rule in rule_set.rules.items() if not rule.is_crew_rule}
    for name, heads in heads_by_rule.items():
        boxes, rule = estimate_body_boxes(heads.boxes, frame_size).tolist(), rule_set.rules[name]
        body_boxes = estimate_body_boxes(heads.boxes, frame_size, BODY_HEIGHT_HEADS)
        in_work_area = compute_work_area_mask(rule_set.zones, body_boxes, frame_size)
        for box, score in compress(zip(map(tuple, boxes), heads.scores.tolist(), strict=True), in_work_area):
            person = people.setdefault(box, Person(box, score, True, undecided_verdicts.copy()))
            if not rule.exempt:  # an exemption would be on the arm
                person.verdicts[name] = _create_evidence_verdict(rule)
    return list(people.values())


def _merge_crew_verdicts(
    rule: Rule, verdicts: list[Verdict], is_confident: NDArray, in_work_area: Sequence[bool]
) -> list[Verdict]:
    """Give everyone the first `complies` in the work area; if there is none, the first undecided; or `violates`."""
    crew = list(compress(zip(verdicts, is_confident.tolist(), strict=True), in_work_area))
    has_confident_member = any(is_member_confident for _, is_member_confident in crew)
    compliant = [verdict for verdict, _ in crew if verdict.outcome == "complies"]
    undecided = [
        verdict
        for verdict, is_member_confident in crew
        if not verdict.is_decided and (is_member_confident or not has_confident_member)
    ]
    violation = Verdict("violates", f"nobody has a {' or '.join(rule.needs)}")
    return [next(iter(compliant + undecided), violation)] * len(verdicts)


def _select_classes(detections: Detections, class_names: Sequence[str]) -> Detections:
    requested_names = set(map(normalise_name, class_names))
    is_requested = np.array([normalise_name(name) in requested_names for name in detections.names])
    return detections[is_requested[detections.classes]]


def _remove_duplicate_people(people: Detections) -> Detections:
    """Boxes on the upper body and on the whole body share a head, and only one could be assigned its helmet."""
    boxes = people.boxes
    overlap = compute_containment(boxes, boxes)
    widths, heights = (boxes[:, 2:] - boxes[:, :2]).T
    has_same_top = np.abs(boxes[:, None, 1] - boxes[:, 1]) < 0.1 * np.maximum(heights[:, None], heights)
    has_similar_width = np.minimum(widths[:, None], widths) > 0.5 * np.maximum(widths[:, None], widths)
    return people.remove_duplicates((np.maximum(overlap, overlap.T) > 0.85) & has_same_top & has_similar_width)
