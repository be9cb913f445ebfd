import pytest

from irinspect.personnel.rules import DEFAULT_RULE_BOOK_PATH, RuleBook
from irinspect.personnel.timeline import Timeline
from irinspect.personnel.tracks import PersonTracker
from irinspect.personnel.verdicts import Person, Verdict

RULE_SET = RuleBook.read(DEFAULT_RULE_BOOK_PATH).select_rules(None, ("person", "helmet"))
OUTCOMES = {"v": "violates", "V": "violates", "c": "complies", "?": "cant_tell"}


def make_person(letter, x=0):
    score = 0.95 if letter == "V" else 0.8
    return Person((x, 10, x + 80, 250), score, True, {"no_helmet": Verdict(OUTCOMES[letter], "")})


def find_violations(*sequences, fps=10, speed_px_s=5):
    """A sequence a person, a letter a frame: v violates (V, best view), c complies, ? can't tell, - undetected."""
    tracker, timeline, changes = PersonTracker(RULE_SET.gone_after_s), Timeline(RULE_SET), []
    for frame_index, letters in enumerate(zip(*sequences, strict=True)):
        time_s = frame_index / fps
        people = [
            make_person(letter, speed_px_s * time_s + 300 * index)
            for index, letter in enumerate(letters)
            if letter != "-"
        ]
        changes += timeline.update(time_s, tracker.update(time_s, people, 1 / fps), frame_index, 1 / fps)
    closed = [violation for change_type, violation in changes + timeline.end_histories() if change_type == "closed"]
    assert {*closed} == {violation for change_type, violation in changes if change_type == "opened"}
    return closed


@pytest.mark.parametrize("fps", [2, 10, 30])
def test_continuous_violation_is_reported_once_with_its_best_frame(fps):
    (violation,) = find_violations("-" * fps + "v" * 3 * fps + "V" + "v" * 2 * fps + "-" * 5 * fps, fps=fps)
    assert (violation.start_s, violation.end_s) == pytest.approx((1 + 1 / fps, 6))
    assert violation.best_observation.evidence == 4 * fps


@pytest.mark.parametrize(
    ("sequence", "expected_count"),
    [
        ("c" * 20 + "v" + "c" * 20, 0),
        ("c" * 60 + "v" * 15 + "c" * 20, 0),
        ("cv" * 100, 0),
        ("--vvv--", 0),
        ("?" * 100, 0),
        ("c" * 60 + "v" * 60, 1),
        ("v" * 20 + "-" * 20 + "v" * 20, 1),
        ("v" * 20 + "c" * 50 + "v" * 60, 1),
        ("v" * 20 + "?" * 400 + "v" * 20, 1),
        ("v" * 20 + "cv" + "?" * 400 + "v" * 20, 1),
        ("vvvv" + "?" * 100 + "vvvv", 1),
        (("v" + "?" * 100) * 10, 0),
        ("v" * 20 + "-" * 50 + "v" * 20, 2),
        ("v" * 20 + "c" * 200 + "v" * 60, 2),
    ],
    ids=range(14),
)
def test_detection_errors_neither_open_nor_split_a_violation(sequence, expected_count):
    assert len(find_violations(sequence)) == expected_count


def test_violation_ends_when_the_helmet_is_put_on_despite_later_misses():
    (violation,) = find_violations("v" * 30 + "ccccccccv" * 40)
    assert violation.end_s == pytest.approx(2.9)


@pytest.mark.parametrize(
    ("interval_s", "sequence", "speed_px_s", "expected_count"),
    [
        (5, "vvvvv-vvv", 0, 1),
        (4, "--vvv", 100, 1),
        (10, "--v--", 0, 1),
        (1, "-vv-", 100, 1),
        (1, "-v-", 0, 0),
        (4, "ccvcc", 0, 0),
        (4, "ccvvc", 0, 1),
        (4, "vv---vv", 0, 2),
    ],
)
def test_time_lapse_needs_fewer_frames_and_no_overlap(interval_s, sequence, speed_px_s, expected_count):
    assert len(find_violations(sequence, fps=1 / interval_s, speed_px_s=speed_px_s)) == expected_count


@pytest.mark.parametrize("fps", [10, 0.25])
def test_each_person_has_a_separate_violation(fps):
    violations = find_violations("v" * 30, "c" * 30, "v" * 30, fps=fps)
    assert sorted(violation.person_id for violation in violations) == [1, 3]


def test_ids_are_not_reused_when_the_frame_rate_changes():
    tracker, person_ids = PersonTracker(3), []
    for phase, frame_interval_s in enumerate((0.1, 4, 0.1)):
        tracker.update(100 * phase, [], frame_interval_s)
        for index in range(1, 4):
            people = tracker.update(100 * phase + index * frame_interval_s, [make_person("v")], frame_interval_s)
        person_ids += people
    assert person_ids == [1, 2, 3]


def test_change_of_track_id_is_not_a_second_violation():
    timeline, person = Timeline(RULE_SET), make_person("v")
    changes = [change for index in range(60) for change in timeline.update(index / 10, {1 + index // 20: person}, None)]
    assert [change_type for change_type, _ in changes + timeline.end_histories()] == ["opened", "closed", "left"]


def test_histories_of_people_who_left_are_released():
    timeline, person = Timeline(RULE_SET), make_person("v")
    for index in range(5000):
        timeline.update(index / 10, {1 + index // 200: person} if index % 200 < 150 else {}, None)
    assert not timeline.end_histories()
