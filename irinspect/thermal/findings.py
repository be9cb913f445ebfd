"""Observations, and the findings that a rule pack makes of them."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Any, Literal

from pydantic import TypeAdapter

from irinspect.thermal.conditions import Conditions
from irinspect.thermal.grading import CHECK, UNGRADED, URGENT_VERIFY, Advice, Component, Quantities, RulePack
from irinspect.thermal.qualifiers import Qualifier, format_qualifiers
from irinspect.thermal.reasons import Reason, format_reason
from irinspect.thermal.units import DisplayUnit

type FindingKind = Literal["hot_spot", "phase_difference"]
type Basis = Literal[
    "nearby", "elsewhere", "background", "same conductor", "like part", "like body", "like unit", "chosen"
]
type Position = Literal["on", "next to", ""]
_MIN_LOAD_FRACTION_FOR_ESTIMATE = 0.1
_MAX_PLAUSIBLE_AIR_C = 45.0
_REFERENCE_QUALIFIERS = (
    Qualifier.NO_SOLID_REFERENCE,
    Qualifier.NO_VALID_REFERENCE,
    Qualifier.LIKE_PARTS_HOT,
    Qualifier.LIKE_PART_UNMATCHED,
)
_MIN_URGENT_BODY_DELTA_K = 3.0  # sun and background give healthy bodies smaller differences


@dataclass(frozen=True)
class Observation:
    """A thermal anomaly before grading. Temperatures are rounded to 0.1 K, so that a reader can check the grade.

    Attributes:
        kind: The search that found it.
        x: The column of the peak pixel.
        y: The row of the peak pixel.
        max_c: The temperature of the peak pixel.
        reference_c: The temperature of the reference pixel.
        reference_x: The column of the reference pixel.
        reference_y: The row of the reference pixel.
        basis: How the reference pixel was selected.
        equipment: The label of the detection that it is on or next to; empty if there is none.
        position: Its position relative to that detection; empty if there is none.
        qualifiers: The circumstances that limit its accuracy.
        component: `terminal`, the voltage-heated `body` of `equipment`, or `other`.
    """

    kind: FindingKind
    x: int
    y: int
    max_c: float
    reference_c: float
    reference_x: int
    reference_y: int
    basis: Basis
    equipment: str = ""
    position: Position = ""
    qualifiers: tuple[Qualifier, ...] = ()
    component: Component = "other"

    def compute_delta_k(self) -> float:
        """Return `max_c` minus `reference_c`, rounded as they are."""
        return round(self.max_c - self.reference_c, 1)

    def replace_reference(self, x: int, y: int, reference_c: float) -> Observation:
        """Return the observation with a reviewer's reference: the pixel (`x`, `y`), which reads `reference_c`."""
        return replace(
            Observation(**_get_observation_fields(self)),
            reference_c=reference_c,
            reference_x=x,
            reference_y=y,
            basis="like body" if self.basis == "like body" else "chosen",
            qualifiers=tuple(qualifier for qualifier in self.qualifiers if qualifier not in _REFERENCE_QUALIFIERS),
        )


@dataclass(frozen=True, kw_only=True)
class Finding(Observation):
    """One graded thermal anomaly in one frame. It also has the attributes of `Observation`.

    Attributes:
        delta_k: `max_c` minus `reference_c`. Negative for a body that is cooler than the other phases.
        grade: A grade of the rule pack, `urgent_verify`, `check` or `ungraded`.
        reason: How it was graded. `format_reason` gives the text.
        action: The rule pack's action for `grade`.
        part: The rule pack's part as which it was graded, `body`, or empty.
        above_ambient_k: `max_c` minus the air temperature, if that is known.
        relative_percent: `delta_k` as a percentage of `above_ambient_k`.
        full_load_delta_k: The estimate of `delta_k` at the rated current, if the load is known and the law holds.
        at_least: Whether the reading is clipped, so that `max_c` and `delta_k` are lower bounds.
        probable_causes: The rule pack's text for `component`; empty if it has none.
        repair: The same for the repair.
    """

    delta_k: float
    grade: str
    reason: Reason
    action: str
    part: str
    above_ambient_k: float | None
    relative_percent: float | None
    full_load_delta_k: float | None
    at_least: bool
    probable_causes: str = ""
    repair: str = ""

    @staticmethod
    def from_dict(values: Mapping[str, Any]) -> Finding:
        """Return the finding of which `values` is the `to_dict`. Other keys, such as a table's own, are ignored."""
        return _get_type_adapter().validate_python(dict(values))

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as JSON values, for storage. `qualifiers` is a list, `reason` a dict, the rest scalars."""
        return _get_type_adapter().dump_python(self, mode="json")

    def to_row(self, unit: DisplayUnit = "C") -> dict[str, Any]:
        """Return the fields as table cells. Numbers stay in °C and K; the text of `reason` is in `unit`."""
        return vars(self) | {"qualifiers": format_qualifiers(self.qualifiers), "reason": self.format_reason(unit)}

    def format_reason(self, unit: DisplayUnit = "C") -> str:
        """Return the sentences that explain the finding, with temperatures in `unit`."""
        return format_reason(self, unit)


def grade_observation(observation: Observation, pack: RulePack, conditions: Conditions) -> Finding:
    """Grade an observation. One whose reading is clipped gets the pack's most severe grade.

    Args:
        observation: The anomaly and its reference.
        pack: The rule pack.
        conditions: The frame's survey conditions, which add qualifiers and give the air temperature and the load.

    Returns:
        The finding.
    """
    is_body, load_fraction = (
        observation.component == "body" or observation.basis == "like body",
        conditions.load_fraction,
    )
    ambient_c = None if Qualifier.AMBIENT_NOT_APPLIED in observation.qualifiers else conditions.ambient_c
    delta_k = observation.compute_delta_k()
    above_ambient_k = None if ambient_c is None else round(observation.max_c - ambient_c, 1)
    has_reference = Qualifier.NO_VALID_REFERENCE not in observation.qualifiers
    relative_percent = full_load_delta_k = None
    if is_body:
        part = "body"
    else:
        part = conditions.part or pack.select_part(observation.equipment if observation.position == "on" else "")
    if has_reference and not is_body:
        if above_ambient_k is not None and above_ambient_k > 0:
            relative_percent = round(min(100 * delta_k / above_ambient_k, 100), 1)
        if load_fraction is not None and _MIN_LOAD_FRACTION_FOR_ESTIMATE <= load_fraction < 1 and delta_k > 0:
            full_load_delta_k = round(delta_k / load_fraction**pack.load_exponent, 1)
    quantities: Quantities = {
        "delta_k": delta_k if has_reference else None,
        "above_ambient_k": above_ambient_k,
        "max_c": observation.max_c,
        "relative_percent": relative_percent,
    }
    grade, reason = apply_rule_pack(quantities, observation.basis, part, pack, conditions)
    if not has_reference and grade not in pack.grades:
        grade, reason = _grade_by_temperature(quantities, part, pack, reason)
    if observation.component == "body":
        grade, reason = _grade_body(quantities, pack, reason)
    qualifiers = tuple(dict.fromkeys([*observation.qualifiers, *map(Qualifier, conditions.list_qualifiers())]))
    at_least, worst_grade = Qualifier.CLIPPING in qualifiers, list(pack.grades)[-1]
    if (
        at_least and observation.basis != "like body" and grade != worst_grade
    ):  # a lower bound cannot show that any limit is met
        grade, grade_title = worst_grade, pack.grades[worst_grade].title
        reason = replace(reason, verdict="over_range", grade_title=grade_title, thresholds=())
    limit_k = pack.max_full_load_delta_k
    if full_load_delta_k is not None and limit_k is not None and (at_least or full_load_delta_k > limit_k):
        full_load_delta_k, reason = None, replace(reason, exceeds_load_law=True)
    return Finding(
        **_get_observation_fields(replace(observation, qualifiers=qualifiers)),
        delta_k=delta_k,
        grade=grade,
        reason=reason,
        action=pack.get_grade(grade).action,
        part=part,
        above_ambient_k=above_ambient_k,
        relative_percent=relative_percent,
        full_load_delta_k=full_load_delta_k,
        at_least=at_least,
        **vars(pack.advice.get(observation.component, Advice())),
    )


def _grade_by_temperature(quantities: Quantities, part: str, pack: RulePack, reason: Reason) -> tuple[str, Reason]:
    """Grade a spot without a reference: as most severe if it is that in any climate, and otherwise as `check`."""
    if quantities["above_ambient_k"] is None and (max_c := quantities["max_c"]) is not None:
        rule = pack.find_worst_rule({**quantities, "above_ambient_k": max_c - _MAX_PLAUSIBLE_AIR_C}, part)
        if rule and rule.grade == list(pack.grades)[-1]:
            title = pack.grades[rule.grade].title
            return rule.grade, replace(reason, verdict="hot_in_any_air", grade_title=title, thresholds=rule.thresholds)
    return CHECK, replace(reason, verdict="reference_required")


def _grade_body(quantities: Quantities, pack: RulePack, reason: Reason) -> tuple[str, Reason]:
    """Grade a voltage-heated body. A pack's limits are for joints, so only its most severe grade is taken from them."""
    delta_k, rule = quantities["delta_k"], pack.find_worst_rule(quantities, pack.select_part(""))
    if delta_k is not None and delta_k < _MIN_URGENT_BODY_DELTA_K:
        return CHECK, replace(reason, verdict="body_difference", grade_title="", thresholds=())
    if rule and rule.grade == list(pack.grades)[-1]:
        title = pack.grades[rule.grade].title
        return rule.grade, replace(reason, verdict="rule_matched", grade_title=title, thresholds=rule.thresholds)
    return URGENT_VERIFY, replace(reason, verdict="warm_body", grade_title="", thresholds=())


def apply_rule_pack(
    quantities: Quantities, basis: Basis, part: str, pack: RulePack, conditions: Conditions
) -> tuple[str, Reason]:
    """Return the grade of a finding's quantities, and the reason for it.

    Args:
        quantities: The values that rules test.
        basis: How the finding's reference was selected.
        part: The part as which to grade it.
        pack: The rule pack.
        conditions: The frame's survey conditions.
    """
    reason = Reason(
        "no_rule_matched",
        part_title=pack.parts[part].title if part in pack.parts else None,
        ambient_c=conditions.ambient_c,
        load_fraction=conditions.load_fraction,
    )
    if basis == "like body":
        return CHECK, replace(reason, verdict="body_difference")
    if rule := pack.find_worst_rule(quantities, part):
        grade_title = pack.grades[rule.grade].title
        return rule.grade, replace(reason, verdict="rule_matched", grade_title=grade_title, thresholds=rule.thresholds)
    if quantities["above_ambient_k"] is None and not pack.against_reference:
        return CHECK, replace(reason, verdict="ambient_required")
    return UNGRADED, reason


def _get_observation_fields(observation: Observation) -> dict[str, Any]:
    return {field.name: getattr(observation, field.name) for field in fields(Observation)}


@cache
def _get_type_adapter() -> TypeAdapter[Finding]:
    return TypeAdapter(Finding)
