import numpy as np
import pytest
from scipy import stats

from irinspect.evaluation.metrics import METRICS
from irinspect.evaluation.results import Evaluation


def make_evaluation(seed_scores, image_noise=(0.0,), image_count=70):
    """Return the evaluation of one class, whose resamples differ from each seed's score by `image_noise`."""
    shape = (2, len(METRICS))
    evaluations = [
        Evaluation(
            model="model",
            split="test",
            images=image_count,
            names=("a",),
            unscored_box_counts={},
            box_counts=np.array([[9, 0]]),
            thresholds=np.array([0.5]),
            seed_values=np.full((1, *shape), score),
            bootstrap_values=np.add.outer(image_noise, np.full(shape, score)),
            curves=np.zeros((1, 101)),
            confusion=np.zeros((2, 2), int),
        )
        for score in seed_scores
    ]
    return Evaluation.from_seeds(evaluations)


@pytest.mark.parametrize("seed", range(5))
def test_without_image_noise_the_intervals_are_those_of_t_tests(seed):
    rng = np.random.default_rng(seed)
    first, second, third = (rng.normal(0.5, 0.02, count) for count in (3, 3, 5))
    for baseline, has_same_weights, expected in (
        (third, False, stats.ttest_ind(first, third, equal_var=False)),
        (second, True, stats.ttest_rel(first, second)),
        ([0.4], False, stats.ttest_1samp(first - 0.4, 0)),
    ):
        differences = make_evaluation(first).compute_differences(
            make_evaluation(baseline), has_same_weights=has_same_weights
        )
        assert (differences[-1].low, differences[-1].high) == pytest.approx(expected.confidence_interval())
    expected_bounds = stats.ttest_1samp(first, 0).confidence_interval()
    assert make_evaluation(first).rows[-1].intervals["recall"] == pytest.approx(expected_bounds)


def test_one_seed_has_the_interval_of_the_images():
    evaluation = make_evaluation([0.5], np.linspace(-0.1, 0.3, 1001))
    assert evaluation.rows[-1].intervals["ap50"] == pytest.approx((0.41, 0.79))


def test_a_gap_smaller_than_the_spread_of_the_seeds_is_not_clear():
    scores, baseline_scores, noise = (0.260, 0.319, 0.334), (0.338, 0.344, 0.363), np.linspace(-0.02, 0.02, 101)

    def is_clear(seed_scores, baseline_seed_scores):
        return (
            make_evaluation(seed_scores, noise).compute_differences(make_evaluation(baseline_seed_scores))[-1].is_clear
        )

    assert is_clear([np.mean(scores)], [np.mean(baseline_scores)])
    assert not is_clear(scores, baseline_scores)
    assert is_clear(np.subtract(scores, 0.1), baseline_scores)


@pytest.mark.parametrize(("seed_deviation", "image_deviation"), [(0.03, 0.005), (0.02, 0.02), (0.002, 0.03)])
def test_equal_models_differ_clearly_in_about_one_of_twenty_experiments(seed_deviation, image_deviation):
    rng, noise = np.random.default_rng(0), stats.norm.ppf(np.linspace(0.002, 0.998, 200), scale=image_deviation)
    clear_count = 0
    for _ in range(300):
        first, second = rng.normal(0.5, seed_deviation, (2, 3))
        evaluation = make_evaluation(first + rng.normal(0, image_deviation), noise)
        clear_count += evaluation.compute_differences(make_evaluation(second))[-1].is_clear
    assert 2 <= clear_count <= 24


@pytest.mark.parametrize(("image_count", "expected"), [(5, False), (6, True)])
def test_a_clear_difference_needs_six_images(image_count, expected):
    evaluation = make_evaluation([0.9], image_count=image_count)
    assert evaluation.compute_differences(make_evaluation([0.1]))[-1].is_clear == expected
