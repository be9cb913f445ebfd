"""The classification of candidates into findings and suppressed candidates."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import TypeAdapter

from irinspect.thermal.candidate_features import HOT_SPOT_FEATURE, Features
from irinspect.thermal.findings import Observation
from irinspect.thermal.hot_spots import MIN_RISE_K
from irinspect.thermal.qualifiers import Qualifier

CLASSIFIER_PATH = Path(__file__).with_name("candidate_classifier.json")
HOT_SPOT_CLASSIFIER_PATH = Path(__file__).with_name("hot_spot_class_classifier.json")
MAX_SUPPRESSED_C = 80.0
type SuppressionReason = Literal["not_above_structure", "not_distinct", "crossing", "low_score"]
_REASON_TEXTS: dict[SuppressionReason, str] = {
    "not_above_structure": "It stands out against sky or cloud, but hardly against the frame's solid structure.",
    "not_distinct": "It is warm, but too wide, too faint or too much like other parts near it to count as a hot spot.",
    "crossing": "Two thin parts cross here in the image. Each blurs with the sky, so together they read warmer.",
    "low_score": "Its rise, size and surroundings resemble sunlit steel, a lamp or a reflection, and not a hot joint.",
}
_MAX_SUPPRESSED_DELTA_K = 15.0


class Candidate(NamedTuple):
    """An observation before classification.

    Attributes:
        observation: The anomaly and its reference.
        features: Empty for a phase difference. A weak candidate has at most `HOT_SPOT_FEATURE`.
        is_weak: Whether it failed the search's margins.
        is_crossing: Whether the overlap of two thin parts explains it.
    """

    observation: Observation
    features: Features
    is_weak: bool = False
    is_crossing: bool = False

    @property
    def is_exempt(self) -> bool:
        """Whether it is a finding whatever its score, because missing it would cost too much."""
        observation = self.observation
        return not self.is_weak and (
            not self.features
            or observation.max_c >= MAX_SUPPRESSED_C
            or observation.compute_delta_k() > _MAX_SUPPRESSED_DELTA_K
            or observation.component == "body"
            or observation.basis == "like part"
            or Qualifier.CLIPPING in observation.qualifiers
        )


@dataclass(frozen=True)
class CandidateClassifier:
    """A logistic regression on named features.

    Attributes:
        format_version: The version of its JSON form.
        weights: The weight of each feature.
        intercept: The log-odds of a fault when every feature is zero.
        ranges: The values of each feature that the training data covers.
        min_log_odds: A candidate below this is suppressed.
        min_weak_feature: A weak candidate whose `HOT_SPOT_FEATURE` reaches this is a finding. None if none is.
    """

    format_version: Literal[1]
    weights: dict[str, float]
    intercept: float
    ranges: dict[str, tuple[float, float]]
    min_log_odds: float
    min_weak_feature: float | None = None

    def compute_log_odds(self, features: Features) -> float:
        """Return the log-odds that a candidate with `features` is a fault."""
        return self.intercept + sum(features[name] * weight for name, weight in self.weights.items())

    def select_reason(self, candidate: Candidate) -> SuppressionReason | None:
        """Return the reason to suppress `candidate`, or None if it is a finding."""
        observation, features, is_weak, is_crossing = candidate
        if candidate.is_exempt:
            return None
        is_faint = observation.compute_delta_k() < MIN_RISE_K
        if is_faint and observation.basis == "elsewhere":
            return "not_above_structure"
        if is_crossing:
            return "crossing"
        if is_weak:
            is_detected = self.min_weak_feature is not None and features[HOT_SPOT_FEATURE] >= self.min_weak_feature
            return None if is_detected and not is_faint else "not_distinct"
        is_in_range = all(low <= features[name] <= high for name, (low, high) in self.ranges.items())
        return "low_score" if is_in_range and self.compute_log_odds(features) < self.min_log_odds else None


@cache
def load_classifier(has_hot_spot_class: bool = False) -> CandidateClassifier:
    """Return a packaged classifier, as `python -m benchmarks.hot_spot_classifier` fitted it.

    Args:
        has_hot_spot_class: Whether the candidates have `HOT_SPOT_FEATURE`. It is used if a fit with it is packaged.
    """
    path = HOT_SPOT_CLASSIFIER_PATH if has_hot_spot_class and HOT_SPOT_CLASSIFIER_PATH.exists() else CLASSIFIER_PATH
    return TypeAdapter(CandidateClassifier).validate_json(path.read_bytes())


@dataclass(frozen=True)
class SuppressedCandidate:
    """A candidate that was classified as no fault. It is shown, but never graded or counted."""

    observation: Observation
    reason: SuppressionReason

    @staticmethod
    def from_dict(values: Mapping[str, Any]) -> SuppressedCandidate:
        """Return the candidate of which `values` is the `to_dict`. Other keys are ignored."""
        return _get_type_adapter().validate_python(dict(values))

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as JSON values, for storage."""
        return _get_type_adapter().dump_python(self, mode="json")

    def to_row(self) -> dict[str, Any]:
        """Return the observation's fields, `delta_k` and the text of `reason` as table cells."""
        observation = self.observation
        return vars(observation) | {"delta_k": observation.compute_delta_k(), "reason": _REASON_TEXTS[self.reason]}


@cache
def _get_type_adapter() -> TypeAdapter[SuppressedCandidate]:
    return TypeAdapter(SuppressedCandidate)
