import datetime as dt

import pytest

from irinspect.history.assessment import assess_track
from irinspect.history.readings import Reading
from irinspect.history.records import FindingEntry, FrameEntry, RepairEntry, SurveyEntry
from irinspect.history.tracks import Sighting, Track, Visit


def make_visit(month, delta_k, load_percent=None, *, is_finding=None, **finding_values):
    """By default, a difference above 3 K is a finding."""
    run_id, is_major = f"run{month}", abs(delta_k) > 15
    survey = SurveyEntry(run_id, "", "", (), "", False, dt.date(2026, month, 1), "option", None, (), ())
    frame = FrameEntry(run_id, "a", load_percent=load_percent)
    if not (abs(delta_k) > 3 if is_finding is None else is_finding):
        return Visit(survey, frame, [], Sighting(None, frame, None, Reading(0, 0, 8, True, 0, 0, 20, delta_k, 1)))
    values = dict.fromkeys(FindingEntry.__slots__) | {"delta_k": delta_k, "grade": "major" if is_major else "probable"}
    values |= {"severity": int(is_major), "due_days": 0 if is_major else 90} | finding_values
    return Visit(survey, frame, [FindingEntry(**values)])


def assess_visits(*visits, repairs=(), latest=None):
    return assess_track(Track(list(visits)), repairs, (latest or visits[-1]).survey)


@pytest.mark.parametrize(
    ("earlier", "later", "status", "note"),
    [
        ((20, 80), (23, 80), "unchanged", None),
        ((20, 80), (30, 80), "worsened", None),
        ((20, 80), (10, 80), "improved", None),
        ((20, 80), (1, 80), "resolved", None),
        ((4, 80), (2.5, 80), "unchanged", "no finding there"),
        ((-6, 80), (0, 80), "resolved", None),
        ((20, None), (1, None), "resolved", "load is not known"),
        ((20, 80), (1, 15), "not_observed", "load was low (15% of rated)"),
        ((20, None), (1, 15), "not_observed", "load was low"),
        ((8, 90), (2, 45), "not_observed", "low load can hide"),
        ((20, 30), (1, 30), "resolved", "load was low"),
        ((40, 90), (10, 45), "unchanged", "about 10.0 K"),
        ((10, 45), (40, 90), "unchanged", "about 40.0 K"),
        ((20, 90), (20, 45), "worsened", "about 5.0 K"),
        ((40, None), (6, 10), "unchanged", "keeps its earlier grade"),
    ],
)
def test_the_status_allows_for_the_load(earlier, later, status, note):
    state = assess_visits(make_visit(1, *earlier), make_visit(4, *later))
    assert state.status == status
    assert note in " ".join(state.notes) if note else not state.notes


def test_a_location_that_is_still_hot_is_not_resolved_by_a_missed_finding():
    state = assess_visits(make_visit(1, 20), make_visit(4, 19, is_finding=False))
    assert (state.status, state.graded.grade) == ("unchanged", "major")


def test_a_voltage_heated_body_does_not_depend_on_the_load():
    assert assess_visits(make_visit(1, 8, 80, is_voltage_heated=True), make_visit(4, 0, 5)).status == "resolved"


def test_a_clipped_reading_shows_no_improvement():
    assert assess_visits(make_visit(1, 90), make_visit(4, 40, at_least=True)).status == "unchanged"


def test_a_resolved_fault_stays_resolved_until_it_is_hot_again():
    visits = make_visit(1, 20), make_visit(4, 0)
    assert assess_visits(*visits, latest=make_visit(7, 0)).status == "resolved"
    state = assess_visits(*visits, make_visit(7, 8))
    assert (state.status, state.reopen_count, state.due_date) == ("worsened", 1, dt.date(2026, 9, 29))


def test_the_due_date_does_not_move_with_each_survey():
    assert assess_visits(make_visit(1, 8), make_visit(3, 8)).due_date == dt.date(2026, 4, 1)
    assert assess_visits(make_visit(1, 8), make_visit(2, 30)).due_date == dt.date(2026, 2, 1)
    assert assess_visits(make_visit(1, 30), make_visit(2, 8)).due_date == dt.date(2026, 4, 1)


@pytest.mark.parametrize(
    ("later", "state"), [((3, 20), "pending"), ((6, 20), "reopened"), ((6, 0), "confirmed"), ((6, 0, 10), "pending")]
)
def test_only_a_conclusive_survey_after_the_repair_decides_it(later, state):
    repair = RepairEntry("D1", "Ann", dt.date(2026, 5, 1), dt.date(2026, 5, 1), ("run1",))
    assert assess_visits(make_visit(1, 20, 80), make_visit(*later), repairs=[repair]).repair.state == state


def test_a_repair_before_the_first_finding_does_not_close_the_fault():
    repair = RepairEntry("D1", "Ann", dt.date(2026, 5, 1), dt.date(2026, 5, 1), ())
    assert assess_visits(make_visit(6, 20), repairs=[repair]).repair.state == "reopened"
