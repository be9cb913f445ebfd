"""Temporal filtering of verdicts: a continuous violation is reported once, and a brief detection error is not."""

import math
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from irinspect.detection.boxes import compute_containment
from irinspect.personnel.rules import RuleSet
from irinspect.personnel.tracks import is_time_lapse
from irinspect.personnel.verdicts import Person, Verdict

CREW_ID = 0
"""The person ID under a rule that anyone in the frame can satisfy."""
_MIN_VIOLATING_FRAMES = 3
_MIN_TIME_LAPSE_DURATION_S = 1.9  # two frames at one a second; one frame at a longer interval
_MIN_VIOLATING_FRACTION = 0.8
_WINDOW_S = 5.0
"""The total duration of the decided frames that are compared; undecided frames do not displace them."""
_MAX_SAMPLE_AGE_WINDOWS = 6


@dataclass(frozen=True, eq=False)
class TrackObservation[Evidence]:
    """One person in one frame. `evidence` is the caller's data for drawing that frame."""

    time_s: float
    person: Person
    evidence: Evidence

    @property
    def snapshot_score(self) -> float:
        """Higher for a more confident and larger view."""
        x1, y1, x2, y2 = self.person.box
        return self.person.score**4 * ((x2 - x1) * (y2 - y1)) ** 0.5


@dataclass(eq=False)
class Violation[Evidence]:
    """A continuous violation of one rule. `end_s` is the time of its latest observation."""

    rule: str
    person_id: int
    start_s: float
    end_s: float
    best_observation: TrackObservation[Evidence]


class _Sample(NamedTuple):
    time_s: float
    duration_s: float
    is_violation: bool


@dataclass(eq=False)
class RuleHistory[Evidence]:
    """The verdicts of one person under one rule, while the person is in view."""

    rule: str
    person_id: int
    first_time_s: float
    last_observation: TrackObservation[Evidence]
    window: deque[_Sample] = field(default_factory=deque)
    verdict_counts: Counter[Verdict] = field(default_factory=Counter)
    best_observation: TrackObservation[Evidence] | None = None
    open_violation: Violation[Evidence] | None = None
    has_violated: bool = False

    @property
    def verdict(self) -> Verdict:
        """The verdict for the whole time in view."""
        ranked = [verdict for verdict, _ in self.verdict_counts.most_common()]
        if self.has_violated:
            return next(verdict for verdict in ranked if verdict.outcome == "violates")
        decided = next((verdict for verdict in ranked if verdict.is_decided), ranked[0])
        return Verdict("cant_tell", "not seen steadily enough") if decided.outcome == "violates" else decided


type Change[Evidence] = (
    tuple[Literal["opened", "closed"], Violation[Evidence]] | tuple[Literal["left"], RuleHistory[Evidence]]
)


class Timeline[Evidence]:
    """The rule histories of one video or camera. It holds only the people who are, or just were, in view."""

    def __init__(self, rule_set: RuleSet) -> None:
        self._rule_set, self._rule_names = rule_set, rule_set.rule_names
        self._window_s = max(_WINDOW_S, 2 * rule_set.raise_after_s)
        self._histories: dict[tuple[int, str], RuleHistory[Evidence]] = {}
        self._previous_time_s: float | None = None

    def update(
        self, time_s: float, people: Mapping[int, Person], evidence: Evidence, frame_interval_s: float = 0
    ) -> list[Change[Evidence]]:
        """Add the next frame.

        Args:
            time_s: The frame's time, which must increase.
            people: The tracked people, by ID. Under a rule for which they have no verdict, they are out of view.
            evidence: Stored with the frame's observations.
            frame_interval_s: The source's current interval between frames. A time-lapse needs fewer frames for a
                violation, so the caller must verify its verdicts as those of a photo.

        Returns:
            The violations that opened or closed, and the histories of the people who left.
        """
        step_s = 0 if self._previous_time_s is None else time_s - self._previous_time_s
        self._previous_time_s = time_s
        time_lapse_interval_s = frame_interval_s if is_time_lapse(frame_interval_s) else None
        changes: list[Change[Evidence]] = []
        for name in self._rule_names:
            subjects = {person_id: person for person_id, person in people.items() if name in person.verdicts}
            if subjects and self._rule_set.is_crew_rule(name):
                subjects = {CREW_ID: max(subjects.values(), key=lambda person: person.score)}
            for person_id, person in subjects.items():
                observation = TrackObservation(time_s, person, evidence)
                if (history := self._histories.get((person_id, name))) is None:
                    history = self._pop_lost_history(name, person, people)
                    history = history or RuleHistory(name, person_id, time_s, observation)
                    self._histories[person_id, name] = history
                changes += self._add_observation(history, observation, step_s, time_lapse_interval_s)
        for key, history in list(self._histories.items()):
            if time_s - history.last_observation.time_s > max(self._rule_set.gone_after_s, 1.5 * step_s):
                changes += _end_history(self._histories.pop(key))
        return changes

    def end_histories(self) -> list[Change[Evidence]]:
        """Close every violation and end every history, as at the end of the source; return those changes."""
        changes = [change for history in self._histories.values() for change in _end_history(history)]
        self._histories.clear()
        return changes

    def has_open_violation(self, person_id: int, rule: str) -> bool:
        """Return whether the person, or the crew, has an open violation of `rule`."""
        history = self._histories.get((person_id, rule)) or self._histories.get((CREW_ID, rule))
        return bool(history and history.open_violation)

    def _pop_lost_history(
        self, rule: str, person: Person, present_people: Mapping[int, Person]
    ) -> RuleHistory[Evidence] | None:
        """Return the history of a track that was just lost at the location of `person`: it is the same person."""
        box = np.array([person.box])
        for (person_id, history_rule), history in self._histories.items():
            if history_rule == rule and person_id not in present_people:
                last_box = np.array([history.last_observation.person.box])
                if max(compute_containment(box, last_box).item(), compute_containment(last_box, box).item()) > 0.5:
                    return self._histories.pop((person_id, rule))
        return None

    def _add_observation(
        self,
        history: RuleHistory[Evidence],
        observation: TrackObservation[Evidence],
        step_s: float,
        time_lapse_interval_s: float | None,
    ) -> Iterator[Change[Evidence]]:
        verdict, time_s, window = observation.person.verdicts[history.rule], observation.time_s, history.window
        is_violation, min_frame_count = verdict.outcome == "violates", _MIN_VIOLATING_FRAMES
        if time_lapse_interval_s:
            min_frame_count = max(math.ceil(_MIN_TIME_LAPSE_DURATION_S / time_lapse_interval_s), 1)
        history.last_observation = observation
        history.verdict_counts[verdict] += 1
        if verdict.is_decided:
            window.append(_Sample(time_s, time_lapse_interval_s or step_s, is_violation))
        # With at least two samples, one missed helmet does not outweigh the frame before it.
        min_sample_count = max(min_frame_count, 2)
        while len(window) > min_sample_count and (
            sum(sample.duration_s for sample in window) > self._window_s
            or window[0].time_s < time_s - _MAX_SAMPLE_AGE_WINDOWS * self._window_s
        ):
            window.popleft()
        best = history.best_observation
        if is_violation and (best is None or observation.snapshot_score > best.snapshot_score):
            history.best_observation = observation
        if (violation := history.open_violation) is None:
            if is_violation:
                yield from self._open_if_confirmed(history, min_frame_count, bool(time_lapse_interval_s))
        elif all(sample.is_violation for sample in islice(reversed(window), min_sample_count)):
            violation.end_s = time_s  # also for an undecided verdict, which does not end a violation
        elif verdict.outcome == "complies" and time_s - violation.end_s > self._rule_set.complied_after_s:
            yield from _close_violation(history)
        if not history.open_violation and not any(sample.is_violation for sample in window):
            history.best_observation = None

    def _open_if_confirmed(
        self, history: RuleHistory[Evidence], min_frame_count: int, counts_first_sample: bool
    ) -> Iterator[Change[Evidence]]:
        """A person who just complied needs more frames, because a helmet is missed more often than it is removed."""
        samples = [sample for sample in history.window if sample.is_violation]
        duration_s = sum(sample.duration_s for sample in samples[0 if counts_first_sample else 1 :])
        if (
            history.best_observation
            and len(samples) >= max(min_frame_count, _MIN_VIOLATING_FRACTION * len(history.window))
            and round(duration_s, 3) >= self._rule_set.raise_after_s
        ):
            history.has_violated = True
            history.open_violation = Violation(
                history.rule, history.person_id, samples[0].time_s, samples[-1].time_s, history.best_observation
            )
            yield "opened", history.open_violation


def _close_violation[Evidence](history: RuleHistory[Evidence]) -> Iterator[Change[Evidence]]:
    if violation := history.open_violation:
        violation.best_observation = history.best_observation or violation.best_observation
        history.open_violation = history.best_observation = None
        yield "closed", violation


def _end_history[Evidence](history: RuleHistory[Evidence]) -> list[Change[Evidence]]:
    return [*_close_violation(history), ("left", history)]
