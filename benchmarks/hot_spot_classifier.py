"""Fits a packaged candidate classifier, and scores that procedure by leave-one-visit-out cross-validation.

Without arguments, it fits the classifier for every model. With the CSV files of a model pipeline's held-out
detections, it fits the classifier for models that have the auxiliary class `hot_spot`.
"""

import json
import math
import sys
from collections.abc import Sequence
from dataclasses import asdict, astuple, replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression  # type: ignore[import-untyped]

from benchmarks.harness import publish_table
from benchmarks.hot_spot_examples import (
    SIMULATED,
    SUBSTATION,
    UNCERTAIN_FRAMES,
    LabelledFrame,
    load_frames,
    read_held_out_hot_spots,
)
from benchmarks.hot_spot_scores import score_peaks
from irinspect import Detector
from irinspect.thermal.candidate_features import HOT_SPOT_FEATURE
from irinspect.thermal.detector_evidence import MIN_HOT_SPOT_SCORE
from irinspect.thermal.hot_spots import MIN_RISE_K
from irinspect.thermal.suppression import CLASSIFIER_PATH, HOT_SPOT_CLASSIFIER_PATH, Candidate, CandidateClassifier

_L2_PENALTY, _STACKING_L2_PENALTY = 15.0, 1.0
_MAX_LOST_FRACTION = 0.02  # of the labelled hot spots that the search finds
_MIN_WEAK_PRECISION, _MIN_WEAK_COUNT = 0.5, 3
_INNER_FOLD_COUNT = 5
_RESAMPLE_COUNT = 2000
_COLUMNS = ("method", "frames", "labelled", "found", "unmatched", "recall", "recall_low", "recall_high")
_RATE_COLUMNS = ("unmatched_a_frame", "unmatched_low", "unmatched_high")
type Example = tuple[LabelledFrame, Candidate]


def fit_weights(examples: Sequence[Example]) -> CandidateClassifier:
    """Return a classifier of `examples` that ignores `HOT_SPOT_FEATURE`, with a threshold that suppresses nothing."""
    names = [name for name in examples[0][1].features if name != HOT_SPOT_FEATURE]
    values = np.array([[candidate.features[name] for name in names] for _, candidate in examples])
    means, deviations = values.mean(axis=0), values.std(axis=0).clip(min=1e-6)
    model = _fit_regression((values - means) / deviations, examples, _L2_PENALTY)
    weights = model.coef_[0] / deviations
    ranges = np.stack([values.min(axis=0) - deviations / 2, values.max(axis=0) + deviations / 2], axis=1)
    return CandidateClassifier(
        format_version=1,
        weights=dict(zip(names, weights.tolist(), strict=True)),
        intercept=float(model.intercept_[0] - weights @ means),
        ranges={name: (low, high) for name, (low, high) in zip(names, ranges.tolist(), strict=True)},
        min_log_odds=-math.inf,
    )


def fit_classifier(frames: Sequence[LabelledFrame], *, has_hot_spot_class: bool) -> CandidateClassifier:
    """Return a classifier fitted on `frames`, with its threshold set from out-of-fold scores.

    If `has_hot_spot_class`, a second regression combines those scores with `HOT_SPOT_FEATURE`.
    """
    examples = [
        (frame, entry) for frame in frames for entry in frame.candidates if entry.features and not entry.is_weak
    ]
    groups, held_out, scores = sorted({frame.group for frame in frames} - {SIMULATED}), [], []
    for fold in (groups[index::_INNER_FOLD_COUNT] for index in range(_INNER_FOLD_COUNT)):
        classifier = fit_weights([example for example in examples if example[0].group not in fold])
        held_out += (fold_examples := [example for example in examples if example[0].group in fold])
        scores += [classifier.compute_log_odds(candidate.features) for _, candidate in fold_examples]
    classifier, log_odds = fit_weights(examples), np.array(scores)
    if has_hot_spot_class:
        values = np.column_stack([log_odds, [candidate.features[HOT_SPOT_FEATURE] for _, candidate in held_out]])
        model = _fit_regression(values, held_out, _STACKING_L2_PENALTY)
        (factor, hot_spot_weight), log_odds = model.coef_[0].tolist(), model.decision_function(values)
        classifier = replace(
            classifier,
            weights={name: factor * weight for name, weight in classifier.weights.items()}
            | {HOT_SPOT_FEATURE: hot_spot_weight},
            intercept=factor * classifier.intercept + float(model.intercept_[0]),
            min_weak_feature=select_weak_threshold(frames),
        )
    fault_log_odds = [
        math.inf if candidate.is_exempt else score
        for (frame, candidate), score in zip(held_out, log_odds.tolist(), strict=True)
        if frame.is_labelled(candidate)
    ]
    return replace(classifier, min_log_odds=sorted(fault_log_odds)[int(_MAX_LOST_FRACTION * len(fault_log_odds))])


def select_weak_threshold(frames: Sequence[LabelledFrame]) -> float | None:
    """Return the lowest `HOT_SPOT_FEATURE` from which enough of the weak candidates of `frames` find a label."""
    scored = [
        (entry.features[HOT_SPOT_FEATURE], frame.is_otherwise_missed(entry))
        for frame in frames
        for entry in frame.candidates
        if entry.is_weak and entry.observation.compute_delta_k() >= MIN_RISE_K and frame.get_weight(entry)
    ]
    for threshold in sorted(score for score, is_labelled in scored if is_labelled):
        labels = [is_labelled for score, is_labelled in scored if score >= threshold]
        is_precise = sum(labels) >= max(_MIN_WEAK_PRECISION * len(labels), _MIN_WEAK_COUNT)
        if is_precise and threshold > math.log(2 * MIN_HOT_SPOT_SCORE):
            return threshold
    return None


def _fit_regression(values: np.ndarray, examples: Sequence[Example], penalty: float) -> LogisticRegression:
    labels = [frame.is_labelled(candidate) for frame, candidate in examples]
    weights = [frame.get_weight(candidate) for frame, candidate in examples]
    return LogisticRegression(alpha=penalty).fit(values, labels, sample_weight=weights)


def score_group(frames: Sequence[LabelledFrame], classifier: CandidateClassifier | None) -> tuple[int, ...]:
    """Return the fields of the `HotSpotScore` of the candidates in `frames` that `classifier` does not suppress."""
    peaks = {
        frame.name: [
            (candidate.observation.x, candidate.observation.y)
            for candidate in frame.candidates
            if not (classifier and classifier.select_reason(candidate))
        ]
        for frame in frames
    }
    return astuple(score_peaks(peaks, {frame.name: frame.boxes for frame in frames if frame.boxes}))


def summarise_scores(visit_scores: Sequence[tuple[int, ...]]) -> list[float]:
    """Return the totals, the recall and the unmatched findings a frame, with 95% intervals from resampled visits."""
    scores = np.array(visit_scores)
    resamples = scores[np.random.default_rng(0).integers(len(scores), size=(_RESAMPLE_COUNT, len(scores)))].sum(axis=1)
    frame_counts, label_counts, matched_counts, unmatched_counts = np.vstack([scores.sum(axis=0), resamples]).T
    cells = scores.sum(axis=0).tolist()
    for ratios in (matched_counts / label_counts, unmatched_counts / frame_counts):
        cells += np.round([ratios[0], *np.quantile(ratios[1:], (0.025, 0.975))], 3).tolist()
    return cells


def cross_validate(frames: Sequence[LabelledFrame], *, has_hot_spot_class: bool) -> list[list[object]]:
    """Return the rows of the report. Each visit or camera is scored by a classifier that was fitted without it."""
    finding_scores, certain_scores, candidate_scores = [], [], []
    camera_rows: list[list[object]] = []
    for source, group in sorted({(frame.source, frame.group) for frame in frames if frame.source != SIMULATED}):
        held_out = [frame for frame in frames if frame.group == group]
        training = [frame for frame in frames if frame.group != group]
        classifier = fit_classifier(training, has_hot_spot_class=has_hot_spot_class)
        score = score_group(held_out, classifier)
        if source == SUBSTATION:
            finding_scores.append(score)
            certain_frames = [frame for frame in held_out if frame.name not in UNCERTAIN_FRAMES]
            certain_scores.append(score_group(certain_frames, classifier))
            candidate_scores.append(score_group(held_out, None))
        else:
            camera_rows.append([f"findings, {group}", *score, "", "", "", round(score[3] / score[0], 3), "", ""])
    return [
        ["findings", *summarise_scores(finding_scores)],
        ["findings, without the uncertain frames", *summarise_scores(certain_scores)],
        ["findings and suppressed candidates", *summarise_scores(candidate_scores)],
        *camera_rows,
    ]


def main(*held_out_paths: str) -> None:
    hot_spots = read_held_out_hot_spots([*map(Path, held_out_paths)])
    if held_out_paths and not hot_spots:
        sys.exit(f"held_out_paths {held_out_paths} have no `hot_spot` row for the source `{SUBSTATION}`.")
    frames = list(load_frames(Detector.load("equipment"), hot_spots))
    rows = cross_validate(frames, has_hot_spot_class=bool(hot_spots))
    name = "cross_validated_hot_spot_class" if hot_spots else "cross_validated"
    publish_table(f"hot_spots/{name}", (*_COLUMNS, *_RATE_COLUMNS), rows, timed=False)
    text = json.dumps(asdict(fit_classifier(frames, has_hot_spot_class=bool(hot_spots))))
    values = json.loads(text, parse_float=lambda number: round(float(number), 4))
    path = HOT_SPOT_CLASSIFIER_PATH if hot_spots else CLASSIFIER_PATH
    path.write_text(json.dumps(values, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
