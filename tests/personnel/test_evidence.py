import numpy as np
import pytest
from personnel_factories import EVIDENCE_CLASSES, RULE_BOOK, evaluate_rows, make_worker

from irinspect.personnel.rules import RuleBook
from irinspect.personnel.timeline import Timeline
from irinspect.personnel.tracks import PersonTracker

HELMET_BOX, HEAD_BOX, FACE_BOX = (122, 50, 158, 78), (124, 50, 156, 90), (126, 76, 154, 100)


def get_outcomes(rows, rule="no_helmet", work=None):
    return [person.verdicts[rule].outcome for person in evaluate_rows(rows, work)]


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ([], "not_visible"),
        ([("helmet", HELMET_BOX, 0.9)], "complies"),
        ([("head", HEAD_BOX, 0.9)], "violates"),
        ([("head", HEAD_BOX, 0.4)], "not_visible"),
        ([("helmet", HELMET_BOX, 0.4)], "not_visible"),
        ([("head", HEAD_BOX, 0.9), ("helmet", (148, 170, 184, 198), 0.9)], "violates"),
        ([("head", HEAD_BOX, 0.9), ("helmet", HELMET_BOX, 0.4)], "violates"),
        ([("head", HEAD_BOX, 0.9), ("helmet", HELMET_BOX, 0.6)], "not_visible"),
        ([("head", HEAD_BOX, 0.6), ("helmet", HELMET_BOX, 0.9)], "complies"),
        ([("head", FACE_BOX, 0.6), ("helmet", HELMET_BOX, 0.9)], "complies"),
    ],
)
def test_only_a_bare_head_is_a_helmet_violation(items, expected):
    assert get_outcomes(make_worker() + items) == [expected]


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ((), "not_visible"),
        (("left glove",), "not_visible"),
        (("left glove", "right glove"), "complies"),
        (("left hand",), "violates"),
        (("left glove", "right hand"), "violates"),
        (("left glove", "right glove", "right hand"), "complies"),
        (("left hand", "right hand", "badge"), "complies"),
    ],
)
def test_only_a_bare_hand_is_a_glove_violation(items, expected):
    assert get_outcomes(make_worker(100, 50, 1, *items), "no_gloves", "maintenance") == [expected]


def test_bare_head_without_a_body_violates_only_the_helmet_rule():
    (person,) = evaluate_rows([("head", (0, 50, 30, 90), 0.8), ("hand", (300, 50, 320, 70), 0.9)], "switching")
    assert person.is_confident and person.box == (0, 50, 52.5, 170)
    assert {name: verdict.outcome for name, verdict in person.verdicts.items()} == {
        "no_helmet": "violates",
        "no_gloves": "not_visible",
    }


def test_bare_head_confirms_a_person_of_low_confidence():
    (person,) = evaluate_rows([("person", (100, 50, 180, 290), 0.4), ("head", HEAD_BOX, 0.9)])
    assert person.is_confident and person.verdicts["no_helmet"] == ("violates", "bare head seen")


@pytest.mark.parametrize("seed", range(10))
def test_each_bare_head_in_a_crowd_is_one_violation_whether_or_not_its_body_is_detected(seed):
    random, rows, expected = np.random.default_rng(seed), [], []
    for index, item in enumerate(random.choice(["head", "helmet"], 10)):
        body, headwear = make_worker(55 * index + random.uniform(0, 4), random.uniform(20, 80), 1, str(item))
        is_body_detected = random.random() < 0.6
        rows += [body, headwear] if is_body_detected else [headwear]
        expected += ["violates"] if item == "head" else ["complies"] * is_body_detected
    assert get_outcomes(rows) == expected


def test_vest_is_checked_only_if_the_work_requires_it_and_the_torso_is_in_view():
    rows = make_worker(20, 50, 1, "vest") + make_worker(150) + make_worker(280, 50, 1, "carried vest")
    rows += make_worker(420, 50, 0.2) + make_worker(560)
    expected = ["complies", "violates", "violates", "not_visible", "not_visible"]
    assert get_outcomes(rows, "no_vest", "construction") == expected
    assert [work for work, work_type in RULE_BOOK.work.items() if "no_vest" in work_type.rules] == ["construction"]
    assert RULE_BOOK.select_rules("construction", ("person", "helmet")).not_checked == {
        "no_vest": "the model has no class vest"
    }


def test_each_rule_uses_evidence_only_if_the_model_has_its_class():
    classes = ("person", "helmet", "glove", "Head")
    (person,) = evaluate_rows(make_worker(), "maintenance", classes)
    assert [verdict.outcome for verdict in person.verdicts.values()] == ["not_visible", "violates"]
    warnings = RULE_BOOK.select_rules("maintenance", classes).find_unreliable_rules({"helmet": 0.1, "glove": 0.1})
    assert list(warnings) == ["no_gloves"]


def test_rule_book_of_the_release_uses_evidence_but_not_for_other_items(tmp_path):
    (path := tmp_path / "rules.yaml").write_text(
        "format_version: 1\n"
        "rules: {hat: {title: A, needs: [Helmet], place: head}, eyes: {title: B, needs: [goggles], place: head}}\n"
        "work: {general: {rules: [hat, eyes]}}\n"
    )
    assert RuleBook.read(path).select_rules(None, (*EVIDENCE_CLASSES, "goggles")).evidence_classes == {"hat": "head"}


@pytest.mark.parametrize(
    ("sequence", "expected_count"),
    [
        ("h" * 30, 1),
        ("B" * 15 + "h" * 15 + "B" * 15, 1),
        ("BBh" * 20, 1),
        ("b" * 60, 0),
        ("B" * 9 + "b" * 300 + "B" * 9, 1),
    ],
)
def test_one_event_while_the_body_or_the_head_is_missed(sequence, expected_count):
    """A letter a frame: h is the head alone, b the body alone, and B both."""
    body, head = make_worker(100, 50, 1, "head")
    rows_by_letter = {"h": [head], "b": [body], "B": [body, head]}
    tracker, timeline, changes = PersonTracker(3), Timeline(RULE_BOOK.select_rules(None, EVIDENCE_CLASSES)), []
    for index, letter in enumerate(sequence):
        changes += timeline.update(index / 10, tracker.update(index / 10, evaluate_rows(rows_by_letter[letter])), None)
    assert [change_type for change_type, _ in changes].count("opened") == expected_count
