"""Rule packs, which map a finding's temperatures to a grade."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple, Self, get_args, override

from pydantic import Field, model_validator

from irinspect.runtime.settings import Settings
from irinspect.storage.versions import require_supported_version
from irinspect.storage.yaml_files import YamlSettings

FORMAT_VERSION = 2
PACKS_DIRECTORY = Path(__file__).parent / "packs"
UNGRADED, CHECK, URGENT_VERIFY = "ungraded", "check", "urgent_verify"
type Component = Literal["terminal", "body", "other"]
type Quantity = Literal["delta_k", "above_ambient_k", "max_c", "relative_percent"]
type Quantities = Mapping[Quantity, float | None]
QUANTITY_NAMES: tuple[Quantity, ...] = get_args(Quantity.__value__)


class Grade(Settings):
    """The display title of a grade, the action that it calls for, and the days until its work order is due."""

    title: str
    action: str
    due_days: int | None = Field(None, ge=0, le=3650)


class Advice(Settings):
    """The probable causes of a fault in one component, and its repair."""

    probable_causes: str = ""
    repair: str = ""


_BUILT_IN_GRADES = {
    URGENT_VERIFY: Grade(
        title="Urgent: verify", action="Report it today, and verify it in still air without sun", due_days=1
    ),
    CHECK: Grade(title="Check this", action="Needs a thermographer's judgement; the rule pack cannot grade it"),
    UNGRADED: Grade(title="Below the lowest band", action="None under this rule pack"),
}


class Threshold(NamedTuple):
    """A lower limit on one quantity of a finding."""

    quantity: Quantity
    limit: float
    inclusive: bool


class Rule(NamedTuple):
    """A band or a limit in normalised form. `part` is None for a rule that applies to every part."""

    grade: str
    part: str | None
    thresholds: tuple[Threshold, ...]

    def is_satisfied(self, quantities: Quantities) -> bool:
        """Return whether `quantities` meet all the thresholds. An unknown quantity meets none."""
        return all(
            (value := quantities[name]) is not None and (value >= limit if inclusive else value > limit)
            for name, limit, inclusive in self.thresholds
        )


class Band(Settings):
    """A range of differences, from `from_k` (inclusive) or `over_k` (exclusive) to the start of the next band."""

    grade: str
    from_k: float | None = None
    over_k: float | None = None

    @model_validator(mode="after")
    def _validate_start(self) -> Self:
        if (self.from_k is None) == (self.over_k is None):
            raise ValueError("give either from_k or over_k")
        return self

    @property
    def start_k(self) -> float:
        """The lower bound of the band."""
        return self.from_k or self.over_k or 0.0


class Limit(Settings):
    """A conjunction of thresholds. `from_percent` tests `relative_percent`, and `from_rise_k` `above_ambient_k`."""

    grade: str
    from_c: float | None = None
    over_c: float | None = None
    from_percent: float | None = None
    from_rise_k: float | None = None

    @property
    def thresholds(self) -> tuple[Threshold, ...]:
        """One threshold for each key that is set."""
        terms: list[tuple[Quantity, float | None, bool]] = [
            ("relative_percent", self.from_percent, True),
            ("above_ambient_k", self.from_rise_k, True),
            ("max_c", self.from_c, True),
            ("max_c", self.over_c, False),
        ]
        return tuple(Threshold(name, limit, inclusive) for name, limit, inclusive in terms if limit is not None)


class Part(Settings):
    """A type of component with its own limits. `on` lists the detection labels on which a spot is this part."""

    title: str
    on: tuple[str, ...] = ()
    limits: tuple[Limit, ...] = Field(min_length=1)


class RulePack(YamlSettings):
    """A grading standard, as its YAML file defines it.

    Attributes:
        format_version: The version of the file format.
        name: The standard's name, for reports.
        source: The origin of the limits, for reports.
        grades: The grades by name, in ascending severity.
        against_reference: The bands of `delta_k`.
        against_ambient: The bands of `above_ambient_k`.
        parts: The parts by name. The first is the default.
        bodies_k: By detection label, the minimum difference between bodies that is reported.
        advice: The probable causes and the repair, by component. Version 2 added it.
        load_exponent: The exponent of the load ratio in the full-load estimate.
        max_full_load_delta_k: The largest full-load estimate that is given. The power law assumes constant resistance
            and convective cooling, which radiation and softening metal break. None only in a migrated run.
    """

    format_version: Literal["1", "2"]
    name: str
    source: str
    grades: dict[str, Grade] = Field(min_length=1)
    against_reference: tuple[Band, ...] = ()
    against_ambient: tuple[Band, ...] = ()
    parts: dict[str, Part] = Field(default_factory=dict)
    bodies_k: dict[str, float] = Field(default={"arrester": 1, "insulator": 1, "transformer": 2, "breaker": 2})
    advice: dict[Component, Advice] = Field(default_factory=dict)
    load_exponent: float = Field(2.0, ge=1, le=3)
    max_full_load_delta_k: float | None = Field(150.0, gt=0, le=500)

    @override
    @classmethod
    def from_values(cls, values: object, source: Path | str) -> Self:
        """Check the format version of `values` first, since a newer pack may have keys that are unknown here."""
        if isinstance(values, dict):
            with suppress(ValueError):  # validation reports a version that is missing or is not an integer
                require_supported_version(source, int(str(values.get("format_version"))), FORMAT_VERSION)
        return super().from_values(values, source)

    @model_validator(mode="after")
    def _validate_rules(self) -> Self:
        if not (self.against_reference or self.parts):
            raise ValueError("give against_reference or parts")
        if unknown_grades := [rule.grade for rule in self.rules if rule.grade not in self.grades]:
            raise ValueError(f"the grade `{unknown_grades[0]}` is not one of `grades`: {', '.join(self.grades)}")
        if not all(rule.thresholds for rule in self.rules):
            raise ValueError("a limit needs from_c, over_c, from_percent or from_rise_k")
        for key, bands in (("against_reference", self.against_reference), ("against_ambient", self.against_ambient)):
            if (starts_k := [band.start_k for band in bands]) != sorted(set(starts_k)):
                raise ValueError(f"{key} must list its bands from the lowest to the highest, got {starts_k}")
        return self

    @property
    def rules(self) -> list[Rule]:
        """Every band and limit of the pack."""
        bands_by_quantity: dict[Quantity, tuple[Band, ...]] = {
            "delta_k": self.against_reference,
            "above_ambient_k": self.against_ambient,
        }
        band_rules = [
            Rule(band.grade, None, (Threshold(quantity, band.start_k, band.over_k is None),))
            for quantity, bands in bands_by_quantity.items()
            for band in bands
        ]
        return band_rules + [
            Rule(limit.grade, name, limit.thresholds) for name, part in self.parts.items() for limit in part.limits
        ]

    @property
    def grade_names(self) -> list[str]:
        """The built-in grades and the pack's, in ascending severity. `urgent_verify` is the second most severe."""
        *milder_names, worst_name = self.grades
        names = [name for name in (UNGRADED, CHECK) if name not in self.grades] + milder_names
        return list(dict.fromkeys([*names, URGENT_VERIFY, worst_name]))

    def select_part(self, label: str) -> str:
        """Return the part as which a spot on a detection of `label` is graded; empty if the pack has no parts."""
        return next((name for name, part in self.parts.items() if label in part.on), next(iter(self.parts), ""))

    def find_worst_rule(self, quantities: Quantities, part: str) -> Rule | None:
        """Return the most severe rule for `part` that `quantities` satisfy, or None."""
        matches = [rule for rule in self.rules if rule.part in (None, part) and rule.is_satisfied(quantities)]
        return max(matches, key=lambda rule: self.get_severity(rule.grade), default=None)

    def get_severity(self, grade: str) -> int:
        """Return the index of `grade` in `grade_names`, or 0 if it is not there."""
        return self.grade_names.index(grade) if grade in self.grade_names else 0

    def get_grade(self, name: str) -> Grade:
        """Return the title and action of the grade `name`, or those of `ungraded` if it is unknown."""
        return self.grades.get(name) or _BUILT_IN_GRADES.get(name, _BUILT_IN_GRADES[UNGRADED])
