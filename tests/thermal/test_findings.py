import json
from dataclasses import replace

import pytest

from irinspect.thermal.conditions import Conditions
from irinspect.thermal.findings import Finding, Observation, grade_observation
from irinspect.thermal.qualifiers import Qualifier


def grade_spot(pack, max_c, reference_c, ambient_c=None, equipment="", qualifiers=(), **conditions):
    position = "on" if equipment else ""
    observation = Observation(
        "hot_spot", 5, 5, round(max_c, 1), reference_c, 20, 20, "nearby", equipment, position, qualifiers
    )
    return grade_observation(observation, pack, Conditions(ambient_c=ambient_c, **conditions))


@pytest.mark.parametrize(
    ("delta_k", "grade"),
    [(0.9, "ungraded"), (1, "possible"), (3, "possible"), (3.1, "probable"), (15, "probable"), (15.1, "major")],
)
def test_neta_bands_against_the_reference(neta, delta_k, grade):
    assert grade_spot(neta, 20.1 + delta_k, 20.1).grade == grade


@pytest.mark.parametrize(
    ("above_ambient_k", "grade"),
    [
        *[(0.9, "ungraded"), (1, "possible"), (10, "possible"), (10.1, "probable")],
        *[(20, "probable"), (20.1, "monitor"), (40, "monitor"), (40.1, "major")],
    ],
)
def test_neta_bands_against_ambient(neta, above_ambient_k, grade):
    assert grade_spot(neta, above_ambient_k, above_ambient_k, ambient_c=0).grade == grade


@pytest.mark.parametrize(
    ("part", "serious_c", "critical_c"), [("joint", 80, 110), ("metal_joint", 90, 130), ("contact", 55, 80)]
)
def test_each_boundary_of_dlt664(dlt664, part, serious_c, critical_c):
    def get_grade(max_c, percent, ambient_c=20):
        reference_c = round(max_c - percent / 100 * (max_c - ambient_c), 1)
        return grade_spot(dlt664, max_c, reference_c, ambient_c, part=part).grade

    by_temperature = [get_grade(max_c, 10) for max_c in (serious_c - 0.1, serious_c, critical_c, critical_c + 0.1)]
    assert by_temperature == ["ungraded", "serious", "serious", "critical"]
    by_percent = [get_grade(50, percent, -50) for percent in (34.9, 35, 79.9, 80, 100)]
    assert by_percent == ["ungraded", "general", "general", "serious", "serious"]
    assert [get_grade(max_c, 100) for max_c in (34.9, 35)] == ["ungraded", "serious"]
    assert [get_grade(max_c, 100) for max_c in (serious_c, serious_c + 0.1)] == ["serious", "critical"]
    assert [get_grade(serious_c + 1, percent, serious_c - 99) for percent in (94.9, 95)] == ["serious", "critical"]


def test_dlt664_selects_the_part_from_the_equipment(dlt664):
    grades = [grade_spot(dlt664, 60, 50, 20, label).grade for label in ("", "arrester", "breaker")]
    assert grades == ["ungraded", "ungraded", "serious"]


def test_dlt664_requests_a_check_without_ambient(dlt664):
    assert [grade_spot(dlt664, max_c, 20).grade for max_c in (79, 80)] == ["check", "serious"]


def test_load_and_weather_add_an_estimate_and_qualifiers_without_changing_the_grade(neta):
    finding = grade_spot(
        neta, 30, 20, load_a=300, rated_a=1000, wind_m_s=5.1, humidity_percent=86, weather="Light rain"
    )
    assert (finding.grade, finding.delta_k, finding.full_load_delta_k) == ("probable", 10, 111.1)
    assert finding.qualifiers == (Qualifier.LOW_LOAD, Qualifier.WIND, Qualifier.HUMIDITY, Qualifier.PRECIPITATION)
    assert finding.to_row()["qualifiers"] == "low load; wind; humidity; rain, fog or snow"
    calm = grade_spot(neta, 30, 20, load_percent=40, wind_m_s=5, humidity_percent=85, weather="after sunset, no rain")
    assert (calm.qualifiers, calm.full_load_delta_k) == ((), 62.5)
    assert grade_spot(neta, 30, 20, load_a=0, rated_a=1000).full_load_delta_k is None


def test_the_more_severe_of_two_grades_applies(neta):
    finding = grade_spot(neta, 40, 20, ambient_c=35)
    assert (finding.grade, finding.action) == ("major", "Priority 1: repair immediately")
    assert finding.format_reason() == (
        "A spot reads 40.0 °C, 20.0 K above the structure round it at 20.0 °C (no like part). "
        "It is 5.0 K above the air at 35 °C. Graded: major discrepancy (over 15 K)."
    )


def test_fahrenheit_converts_temperatures_and_differences_but_not_the_users_text(dlt664):
    finding = grade_spot(dlt664, 60, 30, 10, "CT 5 K 40 °C", load_percent=50)
    assert finding.format_reason("F") == (
        "A spot on the CT 5 K 40 °C reads 140.0 °F, 54.0 °F above the structure round it at 86.0 °F (no like part). "
        "It is 90.0 °F above the air at 50.0 °F. Taken as an equipment joint, clamp or conductor, with a relative "
        "difference of 60%: general defect (from 35 % and from 27.0 °F above the air). "
        "Measured at 50% load; at full load the difference is estimated at 216.0 °F."
    )


def test_a_clipped_reading_gets_the_most_severe_grade(neta, dlt664):
    for pack, expected_grade in ((neta, "major"), (dlt664, "critical")):
        finding = grade_spot(pack, 59.9, 48.8, qualifiers=(Qualifier.CLIPPING,))
        assert (finding.grade, finding.at_least, finding.delta_k) == (expected_grade, True, 11.1)
        assert "at least 59.9 °C" in finding.format_reason()
        assert "its true temperature may be over every limit" in finding.format_reason()


def test_a_reviewers_reference_is_regraded_and_drops_its_qualifier(neta):
    finding = grade_spot(neta, 40, 0, qualifiers=(Qualifier.NO_SOLID_REFERENCE, Qualifier.UNIT_ASSUMED))
    reviewed = grade_observation(finding.replace_reference(7, 8, 30), neta, Conditions())
    assert (reviewed.basis, reviewed.reference_x, reviewed.delta_k, reviewed.grade) == ("chosen", 7, 10, "probable")
    assert reviewed.qualifiers == (Qualifier.UNIT_ASSUMED,)
    assert replace(reviewed, grade="major").format_reason() == reviewed.format_reason()


def test_a_finding_round_trips_through_json(dlt664):
    finding = grade_spot(dlt664, 60, 30, 10, "breaker", (Qualifier.TOO_FEW_PIXELS,), load_percent=30)
    assert Finding.from_dict(json.loads(json.dumps(finding.to_dict())) | {"file": "a.tiff"}) == finding


@pytest.mark.parametrize(("max_c", "qualifiers"), [(350, ()), (34, ()), (25, (Qualifier.CLIPPING,))])
def test_no_load_estimate_is_given_beyond_its_law(neta, max_c, qualifiers):
    finding = grade_spot(neta, max_c, 20, qualifiers=qualifiers, load_percent=30)
    assert finding.full_load_delta_k is None
    assert "Measured at 30% load; at full load it will be too hot to estimate." in finding.format_reason()


def test_a_hotter_finding_never_has_a_lower_priority(neta, dlt664):
    for pack in (neta, dlt664):
        actions = [grade_spot(pack, max_c, 30, 20).action for max_c in range(36, 130)]
        priorities = [int(action.removeprefix("Priority ")[0]) for action in actions]
        assert priorities == sorted(priorities, reverse=True) and set(priorities) == {1, 2, 3}
    assert grade_spot(neta, 44.6, 30, 20).action == "Priority 2: repair soon (NETA: monitor until corrected)"
