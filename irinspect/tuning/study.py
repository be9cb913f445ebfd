"""The samplers, and the loop that runs a study to a number of trials beside other workers."""

import time
from collections.abc import Callable
from typing import Any

import optuna
from optuna.samplers import BaseSampler, RandomSampler, TPESampler
from optuna.storages import RetryHeartbeatStaleTrialCallback, fail_stale_trials
from optuna.trial import FrozenTrial, Trial, TrialState

from irinspect.tuning.sampler import HcssaSampler, SearchSpace, SurrogateSampler, get_original_number, merge_retries
from irinspect.tuning.study_storage import StudyStorage

_POLL_INTERVAL_S = 0.5
SAMPLER_FACTORIES: dict[str, Callable[[int, int, SearchSpace], BaseSampler]] = {
    "surrogate": lambda trial_count, seed, space: SurrogateSampler(seed, space),
    "hcssa": HcssaSampler,
    "ssa": lambda trial_count, seed, space: HcssaSampler(trial_count, seed, space, henon=False, cosine=False),
    "random": lambda trial_count, seed, space: _ReseedingSampler(RandomSampler, seed),
    "tpe": lambda trial_count, seed, space: _ReseedingSampler(TPESampler, seed),
}
DEFAULT_SAMPLER_NAME = "surrogate"
PAPER_SAMPLER_NAMES = ("hcssa", "ssa")
"""The paper finishes every trial, so these prune only on request."""


class TrialError(Exception):
    """A trial failed because of its settings. The study continues."""


class _ReseedingSampler(BaseSampler):
    """Seeds an Optuna sampler for each trial. Seeded once, it would repeat its proposals in every new process."""

    def __init__(self, sampler_class: Callable[..., BaseSampler], seed: int) -> None:
        self._sampler_class, self._seed, self._sampler = sampler_class, seed, sampler_class()

    def before_trial(self, study: optuna.Study, trial: FrozenTrial) -> None:
        self._sampler = self._sampler_class(seed=(self._seed * 100_003 + trial.number) % 2**32)

    def infer_relative_search_space(self, *args: Any, **kwargs: Any) -> SearchSpace:
        return self._sampler.infer_relative_search_space(*args, **kwargs)

    def sample_relative(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return self._sampler.sample_relative(*args, **kwargs)

    def sample_independent(self, *args: Any, **kwargs: Any) -> Any:
        return self._sampler.sample_independent(*args, **kwargs)


def run_study(
    study: optuna.Study, storage: StudyStorage, objective: Callable[[Trial], float], trial_count: int
) -> list[FrozenTrial]:
    """Run trials until `trial_count` have finished, in this worker or others. An interrupted trial is retried.

    Args:
        study: The open study.
        storage: Its location.
        objective: Returns a trial's score, or raises `TrialError`, or `optuna.TrialPruned` after a report.
        trial_count: The number of trials of the whole study.

    Returns:
        The finished trials, each retry in the position of its first attempt.
    """
    running_number: int | None = None
    awaited_numbers: set[int] = set()

    def run_trial(trial: Trial) -> float:
        nonlocal running_number
        running_number = trial.number
        all_trials = study.get_trials(deepcopy=False)
        original_number = get_original_number(all_trials[trial.number])
        if sum(get_original_number(other) < original_number for other in _select_counted(all_trials)) >= trial_count:
            raise optuna.TrialPruned  # another worker started the last trial at the same time
        return objective(trial)

    while True:
        fail_stale_trials(study)
        trials = _select_counted(study.get_trials(deepcopy=False))
        if len(trials) < trial_count or any(trial.state == TrialState.WAITING for trial in trials):
            running_number = None
            try:
                study.optimize(run_trial, n_trials=1, catch=TrialError)
            except BaseException:  # Ctrl-C or a full disk is not caused by the settings, so queue a retry
                for trial in study.get_trials(states=[TrialState.FAIL]):
                    if trial.number == running_number:
                        RetryHeartbeatStaleTrialCallback()(study, trial)
                raise
        elif all(trial.state.is_finished() for trial in trials):
            return trials
        else:
            # Optuna never times out a trial whose worker was killed before its first heartbeat, so supply that one.
            for number in {trial.number for trial in trials if trial.state == TrialState.RUNNING} - awaited_numbers:
                storage.record_heartbeat(number)
                awaited_numbers.add(number)
            time.sleep(_POLL_INTERVAL_S)


def _select_counted(trials: list[FrozenTrial]) -> list[FrozenTrial]:
    """Return the trials that count towards the study's total: the latest attempts, without those that never trained."""
    return [trial for trial in merge_retries(trials) if trial.state != TrialState.PRUNED or trial.intermediate_values]
