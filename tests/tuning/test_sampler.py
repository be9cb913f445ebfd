import doctest
import math

import numpy as np
import optuna
import pytest
from optuna.distributions import FloatDistribution
from optuna.trial import TrialState

from irinspect.tuning.sampler import HcssaSampler, SurrogateSampler
from optimizers import hcssa, propose_filtered_point

SPACE = {"a": FloatDistribution(-5, 5), "b": FloatDistribution(-5, 5)}


def compute_squared_distance(a, b):
    return (a - 2) ** 2 + (b + 3) ** 2


def test_a_new_sampler_for_each_trial_proposes_the_points_of_hcssa():
    expected_points, storage = [], optuna.storages.InMemoryStorage()
    hcssa(lambda x: expected_points.append(x) or compute_squared_distance(*x), [(-5, 5)] * 2, max_evals=30, seed=4)
    for _ in range(30):
        sampler = HcssaSampler(30, 4, SPACE)
        study = optuna.create_study(
            storage=storage, study_name="s", sampler=sampler, direction="maximize", load_if_exists=True
        )
        study.optimize(lambda trial: -compute_squared_distance(*(trial.suggest_float(key, -5, 5) for key in SPACE)), 1)
    for trial, expected_point in zip(study.trials, expected_points, strict=True):
        assert [trial.params["a"], trial.params["b"]] == pytest.approx(expected_point)


def test_a_space_of_mixed_distributions_is_inferred_and_failed_trials_are_tolerated():
    def score_trial(trial):
        rate, layer_count = trial.suggest_float("rate", 1e-6, 1, log=True), trial.suggest_int("layers", 2, 20, step=3)
        choice = trial.suggest_categorical("kind", ["x", None, 3])
        fraction = trial.suggest_float("share", 0, 1, step=0.25)
        trial.suggest_int("constant", 1, 1)
        error = abs(math.log10(rate) + 4) + abs(layer_count - 8) / 3 + (choice is not None) + fraction
        return math.nan if rate > 0.1 else error

    study = optuna.create_study(sampler=HcssaSampler(200, 0))
    study.optimize(score_trial, 200)
    assert study.best_value < 0.2
    assert any(trial.state == TrialState.FAIL for trial in study.trials)
    assert {trial.params["layers"] for trial in study.trials} <= set(range(2, 21, 3))


def test_the_surrogate_repeats_no_trial_of_a_discrete_space():
    def score_trial(trial):
        batch_size, layer_count = (
            trial.suggest_categorical("batch", [4, 8, 16]),
            trial.suggest_int("layers", 2, 20, step=3),
        )
        return math.nan if layer_count == 20 else abs(layer_count - 8) + (batch_size != 16)

    study = optuna.create_study(sampler=SurrogateSampler(0))
    study.optimize(score_trial, 16)
    parameters = [trial.params for trial in study.trials]
    assert study.best_value == 0
    assert all(parameters[index] not in parameters[:index] for index in range(6, 16))


def test_the_surrogate_gets_an_estimate_for_each_trial_without_a_value(monkeypatch):
    study, calls = optuna.create_study(sampler=SurrogateSampler(0, SPACE), direction="maximize"), []
    for state, value, intermediate_value in (
        (TrialState.COMPLETE, 8, 5),
        (TrialState.COMPLETE, 6, 5),
        (TrialState.PRUNED, None, 1),
        (TrialState.FAIL, None, 1),
        (TrialState.RUNNING, None, 1),
    ):
        options = {"params": {"a": 0, "b": 5}, "distributions": SPACE, "intermediate_values": {33: intermediate_value}}
        study.add_trial(optuna.trial.create_trial(state=state, value=value, **options))
    monkeypatch.setattr("irinspect.tuning.sampler.propose_filtered_point", lambda *call: calls.append(call) or [0, 1])
    assert study.ask(SPACE).params == {"a": -5, "b": 5}
    ((points, values, index, *_),) = calls
    assert (points.tolist(), index) == ([[0.5, 1]] * 5, 5)
    assert values == pytest.approx([-8, -6, -3, math.nan, -7], nan_ok=True)


@pytest.mark.parametrize(
    ("documented_object", "example_count"),
    [(HcssaSampler, 3), (SurrogateSampler, 3), (hcssa, 2), (propose_filtered_point, 3)],
)
def test_the_docstring_example_runs(documented_object, example_count):
    names = {"np": np, "optuna": optuna, documented_object.__name__: documented_object}
    (example,) = doctest.DocTestFinder(recurse=False).find(documented_object, globs=names)
    assert doctest.DocTestRunner().run(example) == (0, example_count)
