from dataclasses import replace

import numpy as np
import pytest
from matplotlib.path import Path as PolygonPath
from personnel_factories import RULE_BOOK, evaluate_rows, make_worker

from irinspect.personnel.timeline import Timeline
from irinspect.personnel.tracks import PersonTracker
from irinspect.personnel.zones import Zone, find_zone_names, has_crossing_edges

LEFT_AREA = Zone("yard", "work_area", ((0, 0.5), (0.5, 0.5), (0.5, 0.995), (0, 0.995)))
RIGHT_BAY = Zone("bay", "restricted", ((0.6, 0.5), (0.8, 0.5), (0.8, 1), (0.6, 1)))


def test_rules_apply_where_the_feet_are_and_an_intrusion_needs_no_work_area():
    rows = make_worker(10, 10, 0.7, "head") + make_worker(100, 50, 1, "head") + make_worker(200, 160, 1, "helmet")
    rows += make_worker(400, 50, 1, "helmet") + make_worker(540, 50, 1, "head")
    assert [person.verdicts for person in evaluate_rows(rows, zones=(LEFT_AREA, RIGHT_BAY))] == [
        {},
        {"no_helmet": ("violates", "bare head seen")},
        {"no_helmet": ("complies", "helmet seen")},
        {"zone_intrusion": ("violates", "in the zone bay")},
        {},
    ]
    assert all("no_helmet" in person.verdicts for person in evaluate_rows(rows, zones=(RIGHT_BAY,)))


def test_uncertain_person_and_estimated_feet_are_no_intrusion():
    rows = [("person", (380, 50, 440, 290), 0.52), ("head", (470, 50, 500, 90), 0.9)]
    uncertain, head_only = evaluate_rows(rows, zones=(RIGHT_BAY,))
    assert uncertain.verdicts["zone_intrusion"].outcome == "cant_tell" and list(head_only.verdicts) == ["no_helmet"]


def test_head_without_a_body_is_located_by_its_estimated_feet():
    rows = [("head", (100, 50, 130, 90), 0.9), ("head", (200, 50, 210, 62), 0.9), ("head", (500, 50, 530, 90), 0.9)]
    assert [person.box[0] for person in evaluate_rows(rows, zones=(LEFT_AREA,))] == [77.5]


@pytest.mark.parametrize("outsider", [make_worker(450, 50, 1, "badge"), make_worker(450, 50, 0.3)])
def test_person_outside_the_work_area_does_not_decide_a_crew_rule(outsider):
    worker, _ = evaluate_rows(make_worker() + outsider, "switching", zones=(LEFT_AREA,))
    assert worker.verdicts["no_supervisor"].outcome == "violates"


def test_each_crossing_of_a_restricted_zone_is_one_event():
    rule_set = replace(RULE_BOOK.select_rules(None, ("person", "helmet")), zones=(RIGHT_BAY,))
    tracker, timeline, changes = PersonTracker(3), Timeline(rule_set), []
    positions = [*[200] * 60, *range(200, 550, 10), *[550] * 40, *range(550, 200, -10)]
    for index, x in enumerate(positions):
        people = evaluate_rows(make_worker(x, 50, 1, "helmet"), zones=rule_set.zones)
        changes += timeline.update(index / 10, tracker.update(index / 10, people), None)
    closed = [violation for change_type, violation in changes + timeline.end_histories() if change_type == "closed"]
    assert [(violation.rule, violation.start_s, violation.end_s) for violation in closed] == [
        ("zone_intrusion", 7.5, 8.7),
        ("zone_intrusion", 14.3, 15.5),
    ]


@pytest.mark.parametrize("seed", range(10))
def test_concave_polygons_agree_with_matplotlib(seed):
    random = np.random.default_rng(seed)
    angles = (np.arange(9) + random.uniform(0, 0.9, 9)) * 2 * np.pi / 9
    polygon = 0.5 + random.uniform(0.1, 0.45, (9, 1)) * np.stack([np.cos(angles), np.sin(angles)], 1)
    points = random.uniform(0, 0.98, (200, 2))
    boxes = np.tile(points * (1920, 1080), 2) + np.array((-20, -100, 20, 0))
    names = find_zone_names([Zone("a", "restricted", tuple(map(tuple, polygon)))], "restricted", boxes, (1920, 1080))
    assert list(map(bool, names)) == PolygonPath(polygon).contains_points(points).tolist()
    assert not any(map(has_crossing_edges, (polygon, polygon[::-1], [*polygon, polygon[0]])))
    convex = np.stack([np.cos(angles), np.sin(angles)], 1)
    assert has_crossing_edges(convex[[1, 0, *range(2, 9)]])
