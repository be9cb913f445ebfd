from optuna.distributions import FloatDistribution

from irinspect.tuning.plots import draw_convergence, draw_plane
from irinspect.tuning.results import TrialResult


def test_failed_and_pruned_trials_have_their_own_markers_and_ticks_are_plain_numbers():
    outcomes = (0.5, "ok"), (None, "failed"), (None, "pruned"), (0.7, "ok"), (None, "pruned")
    trials = [
        TrialResult(index, {"learning_rate": 10.0**-index, "weight_decay": 0.1}, map50, map50, 1, "", status)
        for index, (map50, status) in enumerate(outcomes)
    ]
    space = dict.fromkeys(trials[0].settings, FloatDistribution(1e-4, 1, log=True))
    for figure, expected in (
        (draw_convergence(trials), [[1], [2, 4]]),
        (draw_plane(trials, 3, space), [[0.1], [0.01, 0.0001]]),
    ):
        figure.draw_without_rendering()
        x_by_label = {line.get_label(): list(line.get_xdata()) for line in figure.axes[0].lines}
        assert [x_by_label["failed"], x_by_label["pruned"]] == expected
    assert "0.01" in [label.get_text() for label in figure.axes[0].get_xticklabels()]
