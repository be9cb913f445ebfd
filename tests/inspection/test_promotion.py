"""Suppressed candidates in the tables and the page, and their promotion by a review."""

import pytest
from factories import read_table
from run_factories import make_version1_entry, write_review, write_sunlit_scene

import irinspect


@pytest.fixture
def run(tmp_path):
    return irinspect.inspect(write_sunlit_scene(tmp_path / "card/a.tiff").parent, tmp_path / "run").out


def test_a_suppressed_candidate_is_listed_and_not_counted(run):
    (candidate,) = read_table(run / "suppressed_candidates.csv")
    assert list(candidate)[:6] == ["file", "x", "y", "max_c", "delta_k", "reason"]
    assert candidate["file"] == "a.tiff" and candidate["reason"] and not read_table(run / "findings.csv")
    assert not irinspect.inspect(run.parent / "card", run).findings
    assert read_table(run / "suppressed_candidates.csv") == [candidate]


def test_the_page_shows_a_candidate(run, open_page):
    (candidate,), page = read_table(run / "suppressed_candidates.csv"), open_page(run / "report.html")
    page.click("[data-view=suppressed]")
    assert candidate["reason"] in page.inner_text("#suppressed")
    page.click("#suppressed .link")
    assert page.locator("#viewport .peak i").is_visible()


def test_a_finding_that_was_accepted_earlier_is_not_suppressed(run):
    (candidate,) = read_table(run / "suppressed_candidates.csv")
    row = candidate | {"kind": "hot_spot", "x": int(candidate["x"]) + 1}
    write_review(run / "review.json", make_version1_entry(run.parent / "card", row, status="accepted"))
    (reviewed,) = irinspect.inspect(run.parent / "card", run).finding_records
    assert (reviewed.status, reviewed.finding.x) == ("accepted", int(candidate["x"]))
