"""The rule book: the protective equipment that each type of work requires."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from irinspect.personnel.zones import Zone
from irinspect.runtime.errors import InputError
from irinspect.runtime.settings import Settings, normalise_name
from irinspect.storage.yaml_files import YamlSettings

DEFAULT_RULE_BOOK_PATH = Path(__file__).with_name("rules.yaml")
PERSON_CLASS = "person"
SOURCE_LOST = "source_lost"
ZONE_INTRUSION = "zone_intrusion"
_DEFAULT_WORK = "general"
_MIN_RELIABLE_RECALL = 0.7
BodyRegion = Literal["head", "hands", "held", "arm", "torso"]  # no `type` statement: Settings reads its arguments
_EVIDENCE_CLASSES = {("head", "helmet"): "head", ("hands", "glove"): "hand"}
"""For a body region and an item, the class of that region without the item."""


class Rule(Settings):
    """One requirement. rules.yaml describes the keys; `needs` and `exempt` are class names."""

    title: str
    needs: tuple[str, ...] = Field(min_length=1)
    place: BodyRegion
    who: Literal["each", "anyone"] = "each"
    exempt: tuple[str, ...] = Field((), alias="except")
    note: str = ""

    @property
    def is_crew_rule(self) -> bool:
        """Whether any one person in the frame can satisfy the rule for all."""
        return self.who == "anyone"

    @property
    def evidence_class(self) -> str | None:
        """The class of the bare body part that proves a violation, or None if the rule has none."""
        candidates = (_EVIDENCE_CLASSES.get((self.place, normalise_name(label))) for label in self.needs)
        return None if self.is_crew_rule else next(filter(None, candidates), None)


class WorkType(Settings):
    """The names of the rules that apply to a type of work, and the classes that replace their `needs`."""

    rules: tuple[str, ...] = Field(min_length=1)
    needs: dict[str, tuple[str, ...]] = Field(default_factory=dict)


@dataclass(frozen=True)
class RuleSet:
    """The rules of one type of work, divided by whether a model has their classes.

    Attributes:
        work: The type of work.
        rules: The rules that the model can check, by name.
        not_checked: For each other rule, the cause.
        raise_after_s: How long a violation must be observed to become an event.
        complied_after_s: How long a person must comply to close an event.
        gone_after_s: How long a person must be undetected to close an event.
        evidence_classes: For each rule whose evidence class the model has, that class. The other rules infer a
            violation from a missing item.
        zones: The zones of the source.
    """

    work: str
    rules: dict[str, Rule]
    not_checked: dict[str, str]
    raise_after_s: float
    complied_after_s: float
    gone_after_s: float
    evidence_classes: dict[str, str] = field(default_factory=dict)
    zones: tuple[Zone, ...] = ()

    @property
    def has_restricted_zone(self) -> bool:
        """Whether `zone_intrusion` is checked."""
        return any(zone.zone_type == "restricted" for zone in self.zones)

    @property
    def rule_names(self) -> tuple[str, ...]:
        """The names under which a person can have a verdict."""
        return (*self.rules, ZONE_INTRUSION) if self.has_restricted_zone else tuple(self.rules)

    def is_crew_rule(self, name: str) -> bool:
        """Return whether any one person can satisfy the rule `name`, one of `rule_names`, for all."""
        return name in self.rules and self.rules[name].is_crew_rule

    def find_unreliable_rules(self, recalls: Mapping[str, float]) -> dict[str, str]:
        """Return a warning for each rule under which a missed item is a false alarm, and low `recalls` make many."""
        return {
            name: f"the model found only {recall:.0%} of class {label} in its validation, so expect false alarms."
            for name, rule in self.rules.items()
            if name not in self.evidence_classes
            for label, recall in recalls.items()
            if recall < _MIN_RELIABLE_RECALL and normalise_name(label) in map(normalise_name, rule.needs)
        }


class RuleBook(YamlSettings):
    """The content of a rule book file."""

    format_version: Literal["1"]
    rules: dict[str, Rule]
    work: dict[str, WorkType]
    raise_after_s: float = Field(0.5, ge=0)
    complied_after_s: float = Field(15.0, gt=0)
    gone_after_s: float = Field(3.0, gt=0)

    @model_validator(mode="after")
    def _validate_rule_names(self) -> Self:
        if SOURCE_LOST in self.rules:
            raise ValueError(f"`{SOURCE_LOST}` is the event of a lost camera and cannot be a rule")
        for name, work in self.work.items():
            if unknown_names := (set(work.rules) - set(self.rules)) or (set(work.needs) - set(work.rules)):
                raise ValueError(f"work.{name}: `{min(unknown_names)}` is not among its rules or the book's")
        return self

    def select_rules(self, work: str | None, class_names: Sequence[str]) -> RuleSet:
        """Return the rules of a type of work.

        Args:
            work: A key of `self.work`, in any letter case. None means `general`.
            class_names: The classes of the model.

        Raises:
            InputError: The book has no such work.
        """
        requested_work = work or _DEFAULT_WORK
        work_name = next((name for name in self.work if normalise_name(name) == normalise_name(requested_work)), None)
        if work_name is None:
            raise InputError(f"work (--work) must be one of {', '.join(self.work)}, got {requested_work!r}.")
        model_classes, rules, not_checked = set(map(normalise_name, class_names)), {}, {}
        for name in self.work[work_name].rules:
            needs = self.work[work_name].needs.get(name) or self.rules[name].needs
            # One missing class disables the rule, because a worker could have exactly that item.
            if missing := [label for label in (PERSON_CLASS, *needs) if normalise_name(label) not in model_classes]:
                not_checked[name] = f"the model has no class {' or '.join(missing)}"
            else:
                rules[name] = self.rules[name].model_copy(update={"needs": needs})
        evidence_classes = {
            name: label for name, rule in rules.items() if (label := rule.evidence_class) and label in model_classes
        }
        durations_s = self.raise_after_s, self.complied_after_s, self.gone_after_s
        return RuleSet(work_name, rules, not_checked, *durations_s, evidence_classes)
