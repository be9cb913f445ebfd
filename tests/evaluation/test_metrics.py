import contextlib
import io
from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from irinspect import Detections
from irinspect.datasets import coco
from irinspect.datasets.labels import Sample
from irinspect.evaluation import metrics
from irinspect.evaluation.box_errors import find_box_errors
from irinspect.evaluation.matching import compute_confusion_matrix, match_detections

CLASS_NAMES = ("a", "b", "c", "never labelled")
BOXES = [(0, 0, 10, 10), (20, 0, 30, 10), (40, 0, 50, 10), (60, 0, 90, 30)]


def make_sample(boxes, class_ids, difficult=None, unlabelled=()):
    is_difficult = np.array([False] * len(class_ids) if difficult is None else difficult, bool)
    boxes = np.array(boxes, float).reshape(-1, 4)
    return Sample(
        Path("x.png"), "x.png", 200, 200, boxes, np.array(class_ids, int), is_difficult, unlabelled=unlabelled
    )


def make_detections(boxes, class_ids, scores):
    boxes, scores = np.array(boxes, np.float32).reshape(-1, 4), np.array(scores, np.float32)
    return Detections(boxes, scores, np.array(class_ids, int), CLASS_NAMES)[np.argsort(-scores, kind="stable")]


def generate_case(seed):
    """Return samples and detections with crowds, empty images, ties, and over 100 detections of a class."""
    rng, samples, detections = np.random.default_rng(seed), [], []
    for image_index in range(25):
        count = rng.integers(0, 9)
        corners = rng.integers(0, 60, (count, 2))
        boxes = np.hstack([corners, corners + rng.integers(12, 60, (count, 2))])
        samples.append(make_sample(boxes, rng.integers(0, 3, count), rng.random(count) < 0.25))
        indices = rng.integers(0, count, 500 if image_index == 3 else 2 * count) if count else np.array([], int)
        is_correct = rng.random(len(indices)) < 0.8
        class_ids = np.where(is_correct, samples[-1].classes[indices], rng.integers(0, 4, len(indices)))
        jittered_boxes = boxes[indices] + rng.integers(-5, 6, (len(indices), 4))
        detections.append(make_detections(jittered_boxes, class_ids, rng.integers(1, 40, len(indices)) / 40))
    return samples, detections


SAMPLE = make_sample(BOXES, [0, 0, 0, 0], [False, False, False, True])
# A true positive, a false positive, one inside the difficult box, a wrong class, and a true positive with a low score.
DETECTIONS = make_detections(
    [BOXES[0], (100, 0, 110, 10), (65, 5, 75, 15), BOXES[1], BOXES[2]], [0, 0, 0, 1, 0], [0.9, 0.8, 0.7, 0.6, 0.2]
)


@pytest.mark.parametrize("seed", range(6))
def test_ap_equals_pycocotools(seed, tmp_path):
    samples, detections_by_image = generate_case(seed)
    (tmp_path / "labels.json").write_text(coco.format_annotations(samples, CLASS_NAMES))
    results = [
        {
            "image_id": image_id,
            "category_id": CLASS_NAMES.index(label) + 1,
            "score": score,
            "bbox": [x1, y1, x2 - x1, y2 - y1],
        }
        for image_id, detections in enumerate(detections_by_image, 1)
        for label, score, (x1, y1, x2, y2) in detections
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        labels = COCO(str(tmp_path / "labels.json"))
        expected = COCOeval(labels, labels.loadRes(results), "bbox")
        expected.evaluate()
        expected.accumulate()
        expected.summarize()
    matches = match_detections(samples, detections_by_image, 4)
    for class_id in range(3):
        expected_curves = expected.eval["precision"][:, :, class_id, 0, 2]
        assert np.allclose(metrics.compute_precision_curves(matches[class_id]), expected_curves, atol=1e-9)
    values = metrics.compute_metrics(matches, [0.5] * 4)
    assert values[-1, :2] == pytest.approx([expected.stats[1], expected.stats[0]], abs=1e-9)
    assert np.isnan(values[3]).all()


def test_a_perfect_detector_scores_one():
    matches = match_detections([make_sample(BOXES[:2], [0, 0])], [make_detections(BOXES[:2], [0, 0], [0.9, 0.8])], 1)
    assert (metrics.compute_metrics(matches, [0.5]) == 1).all()


def test_rates_are_computed_at_the_given_threshold_and_not_the_best():
    matches = match_detections([SAMPLE], [DETECTIONS], 1)
    assert metrics.compute_metrics(matches, [0.5])[0, 2:] == pytest.approx([1 / 2, 1 / 3, 2 / 5])
    assert metrics.compute_metrics(matches, [0.2])[0, 2:] == pytest.approx([2 / 3, 2 / 3, 2 / 3])


def test_the_confusion_matrix_counts_each_outcome():
    assert compute_confusion_matrix([SAMPLE], [DETECTIONS[:4]], 2).tolist() == [[1, 1, 1], [0, 0, 0], [1, 0, 0]]


def test_a_class_that_a_source_does_not_label_is_not_scored_there():
    samples = [make_sample(BOXES[:1], [1]), make_sample([], [], unlabelled=(1,))]
    detections = [make_detections(BOXES[:1], [1], [score]) for score in (0.5, 0.9)]
    assert (metrics.compute_metrics(match_detections(samples, detections, 2), [0.3, 0.3])[1] == 1).all()
    assert compute_confusion_matrix(samples, detections, 2).sum() == 1


def test_weighting_an_image_equals_repeating_it():
    (samples, tied_detections), rng = generate_case(9), np.random.default_rng(0)
    detections = [make_detections(tied.boxes, tied.classes, rng.random(len(tied))) for tied in tied_detections]
    weights = rng.integers(0, 3, len(samples))
    indices = np.repeat(range(len(samples)), weights)
    repeated_matches = match_detections(
        [samples[index] for index in indices], [detections[index] for index in indices], 3
    )
    assert np.allclose(
        metrics.compute_metrics(match_detections(samples, detections, 3), [0.5] * 3, weights),
        metrics.compute_metrics(repeated_matches, [0.5] * 3),
    )


def test_a_batch_of_weights_equals_each_of_its_rows():
    matches = match_detections(*generate_case(3), 4)
    weight_rows = np.vstack([np.random.default_rng(0).integers(0, 3, (4, 25)), np.eye(25, dtype=int)[:6]])
    expected = np.array([metrics.compute_metrics(matches, [0.5] * 4, weights) for weights in weight_rows])
    assert metrics.compute_metrics(matches, [0.5] * 4, weight_rows) == pytest.approx(expected, nan_ok=True)


def test_the_bootstrap_interval_of_recall_is_the_binomial_one():
    detections = [make_detections([], [], []), make_detections(BOXES[:1], [0], [0.9])] * 50
    matches = match_detections([make_sample(BOXES[:1], [0])] * 100, detections, 1)
    bounds = metrics.compute_interval(metrics.bootstrap_metrics(matches, [0.5], 1000, 0))
    assert bounds[:, 0, metrics.METRICS.index("recall")] == pytest.approx((0.402, 0.598), abs=0.015)


def test_the_selected_threshold_separates_true_from_false_positives():
    detections = [make_detections(BOXES[:2], [0, 0], [0.6, 0.4])] * 40
    (threshold,) = metrics.select_thresholds(match_detections([make_sample(BOXES[:1], [0])] * 40, detections, 1))
    assert 0.4 < threshold <= 0.6


def test_errors_are_listed_worst_first():
    errors = find_box_errors([SAMPLE], [DETECTIONS], np.array([0.5, 0.5], np.float32))
    assert [(error.error_type, error.class_id, round(error.score, 2), tuple(error.box)) for error in errors] == [
        ("missed", 0, 0, BOXES[1]),
        ("missed", 0, 0.2, BOXES[2]),
        ("false", 0, 0.8, (100, 0, 110, 10)),
        ("false", 1, 0.6, BOXES[1]),
    ]


@pytest.mark.parametrize("seed", range(3))
def test_the_error_counts_give_the_precision_and_recall(seed):
    samples, detections = generate_case(seed)
    matches, errors = match_detections(samples, detections, 3), find_box_errors(samples, detections, np.full(3, 0.5))
    for class_id, (*_, precision, recall, _) in enumerate(metrics.compute_metrics(matches, [0.5] * 3)[:-1]):
        error_types = [error.error_type for error in errors if error.class_id == class_id]
        box_count = matches[class_id].box_counts.sum()
        true_count = box_count - error_types.count("missed")
        assert (true_count / (true_count + error_types.count("false")), true_count / box_count) == (precision, recall)
