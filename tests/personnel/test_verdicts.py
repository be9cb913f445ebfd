import numpy as np
import pytest
from personnel_factories import RULE_BOOK, evaluate_rows, make_worker

from irinspect import InputError
from irinspect.datasets.footage import PAPER_CLASSES
from irinspect.personnel.assignment import assign_items
from irinspect.personnel.rules import DEFAULT_RULE_BOOK_PATH, RuleBook


def get_verdicts(rows, work=None, top_row=None):
    """Return the verdicts of each person, from left to right, by a model without the evidence classes."""
    return [person.verdicts for person in evaluate_rows(rows, work, PAPER_CLASSES, top_row)]


def get_outcomes(rows, rule="no_helmet", work=None):
    return [verdicts[rule].outcome for verdicts in get_verdicts(rows, work)]


def test_only_a_helmet_on_the_head_is_worn():
    on_table = [("helmet", np.array((460, 200, 496, 228)), 0.9)]
    rows = (
        make_worker(20, 50, 1, "helmet")
        + make_worker(150, 50, 1, "carried helmet")
        + make_worker(280)
        + make_worker(440)
        + on_table
    )
    assert get_outcomes(rows) == ["complies", "violates", "violates", "violates"]


def test_one_helmet_covers_one_of_two_overlapping_people():
    assert get_outcomes(make_worker(100, 50, 1, "helmet") + make_worker(135, 52)) == ["complies", "violates"]
    assert get_outcomes(make_worker(100, 52) + make_worker(135, 50, 1, "helmet")) == ["violates", "complies"]


def test_a_second_box_on_the_upper_body_is_not_a_second_person():
    assert get_outcomes([*make_worker(100, 50, 1, "helmet"), ("person", np.array((102, 50, 178, 160)), 0.6)]) == [
        "complies"
    ]


@pytest.mark.parametrize("seed", range(20))
def test_in_a_crowd_every_helmet_goes_to_its_wearer(seed):
    random = np.random.default_rng(seed)
    crowd = [
        make_worker(40 * i + random.uniform(-5, 5), random.uniform(20, 80), random.uniform(0.8, 1.1), "helmet")
        for i in range(12)
    ]
    wearers = random.permutation(12)[:7]
    helmets = np.array([crowd[i][1][1] for i in wearers]) + random.uniform(-2, 2, (7, 4))
    assert (
        assign_items(helmets, np.ones(7), np.array([rows[0][1] for rows in crowd]), "head").tolist() == wearers.tolist()
    )


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (make_worker(100, 50, 0.15), "too small"),
        ([("person", np.array((100, 50, 180, 290)), 0.52)], "perhaps not a person"),
        (make_worker(100, 0), "head out of the picture"),
        ([("person", np.array((0, 50, 25, 290)), 0.9)], "head out of the picture"),
        (make_worker(130, 150, 0.4) + make_worker(100, 20, 1.5, "helmet"), "head hidden"),
        ([*make_worker(), ("helmet", np.array((122, 50, 158, 78)), 0.4)], "perhaps a helmet"),
    ],
)
def test_what_cannot_be_seen_is_no_violation(rows, reason):
    assert get_verdicts(rows)[-1]["no_helmet"] == ("cant_tell", reason)


def test_gloves_are_required_on_both_hands_except_of_a_supervisor():
    both, one = make_worker(20, 50, 1, "left glove", "right glove"), make_worker(150, 50, 1, "left glove")
    rows = both + one + make_worker(280) + make_worker(400, 50, 1, "badge") + make_worker(560)
    assert get_outcomes(rows, "no_gloves", "maintenance") == [
        "complies",
        "cant_tell",
        "violates",
        "complies",
        "cant_tell",
    ]
    assert "insulating" not in str(get_verdicts(rows, "maintenance"))


def test_the_work_decides_the_rules_and_the_tool():
    crew = make_worker(100, 50, 1, "operatingbar") + make_worker(300)
    assert list(get_verdicts(crew)[0]) == ["no_helmet"]
    assert get_outcomes(crew, "no_tool", "switching") == ["complies"] * 2
    assert get_outcomes(crew, "no_tool", "Voltage test") == ["violates"] * 2
    assert get_outcomes(crew, "no_supervisor", "switching") == ["violates"] * 2
    assert get_outcomes(crew + make_worker(450, 50, 1, "badge"), "no_supervisor", "switching") == ["complies"] * 3
    assert get_outcomes(crew + make_worker(450, 50, 0.3), "no_supervisor", "switching") == ["cant_tell"] * 3
    with pytest.raises(InputError, match="general, maintenance"):
        RULE_BOOK.select_rules("welding", PAPER_CLASSES)


def test_a_rule_whose_class_the_model_lacks_is_not_checked():
    rule_set = RULE_BOOK.select_rules("switching", ("Person", "helmet", "glove"))
    assert list(rule_set.rules) == ["no_helmet", "no_gloves"]
    assert rule_set.not_checked == {
        "no_tool": "the model has no class operatingbar",
        "no_supervisor": "the model has no class badge",
    }


def test_a_rule_with_a_low_recall_class_has_a_warning():
    warnings = RULE_BOOK.select_rules("maintenance", PAPER_CLASSES).find_unreliable_rules(
        {"helmet": 0.9, "Glove": 0.35, "badge": 0.1}
    )
    assert list(warnings) == ["no_gloves"] and "35%" in warnings["no_gloves"]


def test_an_invalid_rule_book_is_refused(tmp_path):
    (tmp_path / "custom.yaml").write_text(
        DEFAULT_RULE_BOOK_PATH.read_text().replace("general: {rules: [no_helmet", "general: {rules: [no_hat")
    )
    with pytest.raises(InputError, match=r"custom\.yaml: work\.general: `no_hat`"):
        RuleBook.read(tmp_path / "custom.yaml")


@pytest.mark.parametrize(
    ("dark_span", "expected"),
    [((0, 0), "violates"), ((175, 300), "violates"), ((125, 155), "cant_tell"), ((100, 180), "cant_tell")],
    ids=["wall", "pillar beside", "head", "shoulders"],
)
def test_a_box_at_the_top_edge_is_truncated_only_if_something_crosses_the_edge(dark_span, expected):
    row = np.full((640, 3), 200, np.uint8)
    row[slice(*dark_span)] = 40
    assert get_verdicts(make_worker(100, 0), top_row=row)[0]["no_helmet"].outcome == expected
