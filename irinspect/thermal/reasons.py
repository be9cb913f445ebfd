"""The reason for a finding's grade: stored as data, and formatted as sentences in °C or °F."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from irinspect.thermal.detector_evidence import AMBIGUOUS_LABEL
from irinspect.thermal.grading import Threshold
from irinspect.thermal.qualifiers import QUALIFIER_DESCRIPTIONS, Qualifier
from irinspect.thermal.units import DisplayUnit, format_difference, format_temperature

if TYPE_CHECKING:
    from irinspect.thermal.findings import Basis, Finding, Observation

type Verdict = Literal[
    "rule_matched",
    "hot_in_any_air",
    "reference_required",
    "no_rule_matched",
    "over_range",
    "ambient_required",
    "body_difference",
    "warm_body",
]
_REFERENCE_TEMPLATES: dict[Basis, str] = {
    "nearby": "the structure round it at {}",
    "elsewhere": "structure elsewhere in the frame at {}",
    "background": "the warmest background round it at {}",
    "same conductor": "the same conductor further on at {}",
    "like unit": "the warmest body of the like units at {}",
    "like part": "the same part of another phase at {}",
    "like body": "the same part of the nearer of the other phases at {}",
    "chosen": "the reviewer's reference at {}",
}

_UNLIKE_BASES = ("nearby", "elsewhere", "background")
_LIKE_UNIT_QUALIFIERS = frozenset({Qualifier.LIKE_PARTS_HOT, Qualifier.LIKE_PART_UNMATCHED})


@dataclass(frozen=True)
class Reason:
    """How a finding was graded. With the finding's own fields, it is all that `format_reason` needs.

    Attributes:
        verdict: The outcome of applying the rule pack.
        grade_title: The title of the grade that was assigned; empty for `check` and `ungraded`.
        thresholds: The thresholds of the matched rule.
        part_title: The title of the part as which the finding was graded; None if the rule pack has no such part.
        ambient_c: The air temperature, if known.
        load_fraction: The load as a fraction of the rated current, if known.
        exceeds_load_law: Whether the finding is too hot for an estimate at full load.
    """

    verdict: Verdict
    grade_title: str = ""
    thresholds: tuple[Threshold, ...] = ()
    part_title: str | None = None
    ambient_c: float | None = None
    load_fraction: float | None = None
    exceeds_load_law: bool = False


def format_reason(finding: Finding, unit: DisplayUnit = "C") -> str:
    """Return the sentences that explain a finding's temperatures, grade and qualifiers.

    Args:
        finding: The finding.
        unit: The unit of the temperatures in the text.
    """
    reason, sentences = finding.reason, [_format_reading(finding, unit)]
    if reason.verdict != "body_difference" and reason.ambient_c is not None and finding.above_ambient_k is not None:
        ambient = format_temperature(reason.ambient_c, unit, "g")
        sentences.append(f"It is {_format_signed_difference(finding.above_ambient_k, unit)} the air at {ambient}.")
    sentences.append(_format_verdict(finding, unit))
    if finding.full_load_delta_k is not None:
        estimate = format_difference(finding.full_load_delta_k, unit, ".0f")
        sentences.append(
            f"Measured at {reason.load_fraction:.0%} load; at full load the difference is estimated at {estimate}."
        )
    elif reason.exceeds_load_law:
        sentences.append(f"Measured at {reason.load_fraction:.0%} load; at full load it will be too hot to estimate.")
    return " ".join(sentences + [QUALIFIER_DESCRIPTIONS[qualifier] for qualifier in finding.qualifiers])


def format_part_name(observation: Observation) -> str:
    """Return the name of the part on which `observation` lies, such as "terminal or clamp at the breaker"."""
    equipment = _format_equipment(observation)
    if not equipment:
        return "part not identified"
    if observation.component == "body":
        return f"body of the {equipment}"
    if observation.component == "terminal":
        return f"terminal or clamp at the {equipment}"
    return f"part {observation.position} the {equipment}"


def _format_equipment(observation: Observation) -> str:
    return AMBIGUOUS_LABEL if Qualifier.AMBIGUOUS_CLASS in observation.qualifiers else observation.equipment


def _format_reading(finding: Finding, unit: DisplayUnit) -> str:
    if not (equipment := _format_equipment(finding)):
        subject = "A spot"
    elif finding.basis in ("like body", "like unit"):
        subject = f"The {equipment}'s body"
    elif finding.component == "body":
        subject = f"A band on the {equipment}'s body"
    elif finding.component == "terminal":
        subject = f"A terminal or clamp at the {equipment}"
    else:
        subject = f"A spot {finding.position} the {equipment}"
    reading = ("at least " if finding.at_least else "") + format_temperature(finding.max_c, unit)
    reference = _REFERENCE_TEMPLATES[finding.basis].format(format_temperature(finding.reference_c, unit))
    if finding.basis in _UNLIKE_BASES and _LIKE_UNIT_QUALIFIERS.isdisjoint(finding.qualifiers):
        reference += " (no like part)"
    return f"{subject} reads {reading}, {_format_signed_difference(finding.delta_k, unit)} {reference}."


def _format_verdict(finding: Finding, unit: DisplayUnit) -> str:
    reason = finding.reason
    prefix = "Graded" if reason.part_title is None else f"Taken as {reason.part_title}"
    if reason.part_title is not None and finding.relative_percent is not None:
        prefix += f", with a relative difference of {finding.relative_percent:g}%"
    thresholds = " and ".join(_format_threshold(threshold, unit) for threshold in reason.thresholds)
    match reason.verdict:
        case "rule_matched":
            return f"{prefix}: {reason.grade_title.lower()} ({thresholds})."
        case "hot_in_any_air":
            return f"{prefix}: {reason.grade_title.lower()} ({thresholds}, in any climate)."
        case "reference_required":
            return "It cannot be graded without a reference."
        case "no_rule_matched":
            return f"{prefix}: below the lowest band."
        case "over_range":
            return f"{prefix}: {reason.grade_title.lower()}, because its true temperature may be over every limit."
        case "ambient_required":
            return "It cannot be graded without the air's temperature."
        case "body_difference":
            return "Voltage heats such a body, and a difference means a fault only in still air and without sun."
        case "warm_body":
            return (
                "Voltage heats such a body, whatever the load, and a few kelvin can mean that it is failing. "
                "The rule pack has no confirmed limit for it. Urgent: verify."
            )


def _format_threshold(threshold: Threshold, unit: DisplayUnit) -> str:
    match threshold.quantity:
        case "delta_k":
            limit = format_difference(threshold.limit, unit, "g")
        case "above_ambient_k":
            limit = f"{format_difference(threshold.limit, unit, 'g')} above the air"
        case "max_c":
            limit = format_temperature(threshold.limit, unit, "g")
        case "relative_percent":
            limit = f"{threshold.limit:g} %"
    return f"{'from' if threshold.inclusive else 'over'} {limit}"


def _format_signed_difference(difference_k: float, unit: DisplayUnit) -> str:
    return f"{format_difference(abs(difference_k), unit)} {'above' if difference_k >= 0 else 'below'}"
