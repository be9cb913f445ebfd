"""Runs and review files of release bb854d0."""

import sqlite3
from contextlib import closing

import pytest
from factories import hash_directory, read_table, run_cli
from run_factories import VERSION2_FIXTURES, assert_refused, copy_writable, write_card

import irinspect
from irinspect.batch.run_database import read_run
from irinspect.inspection.migration import INSPECT_SCHEMA
from irinspect.inspection.survey import Survey


@pytest.fixture
def run(tmp_path):
    return copy_writable(VERSION2_FIXTURES / "inspect", tmp_path / "run")


def assert_same_rows(run, released_run):
    for name in ("frames.csv", "detections.csv", "findings.csv"):
        expected = read_table(released_run / name)
        assert [{column: row[column] for column in expected[0]} for row in read_table(run / name)] == expected


def read_reviews(run):
    columns = ("file", "x", "y", "grade", "review", "added", "comment", "asset", "site")
    return [[row[column] for column in columns] for row in read_table(run / "findings.csv")]


def test_a_run_is_backed_up_and_keeps_its_rows_and_its_pdf(run):
    (run / "report.pdf").write_text("signed")
    for _ in range(2):
        irinspect.report(run)
        assert_same_rows(run, VERSION2_FIXTURES / "inspect")
    assert (run / "report.previous-1.pdf").read_text() == "signed" and len(list(run.glob("*.pdf"))) == 2
    with closing(sqlite3.connect(run / "run.v2-backup.sqlite")) as backup:
        assert backup.execute("SELECT count(*), user_version FROM reviews, pragma_user_version").fetchone() == (3, 2)


def test_a_run_can_be_read_without_being_migrated(run):
    checksums = hash_directory(run)
    with read_run(run, INSPECT_SCHEMA) as connection:
        assert [finding.status for finding in Survey.load(connection).findings] == ["accepted", "accepted", "rejected"]
    assert hash_directory(run) == checksums


def test_inspect_continues_a_run_with_its_conditions_reviews_and_ids(run):
    irinspect.report(run)
    expected_reviews, expected_ids = read_reviews(run), [row["finding_id"] for row in read_table(run / "findings.csv")]
    irinspect.inspect(VERSION2_FIXTURES / "card", run)
    assert read_reviews(run) == expected_reviews
    assert [row["finding_id"] for row in read_table(run / "findings.csv")] == expected_ids


def test_another_survey_is_refused_before_the_migration(run, tmp_path, capsys):
    card = write_card(tmp_path / "card", {"hot.tiff": 60})
    assert_refused(run, capsys, "--overwrite", "inspect", card, "--out", run)


def test_a_review_file_applies_to_a_new_run(tmp_path):
    irinspect.inspect(VERSION2_FIXTURES / "card", tmp_path)
    irinspect.report(tmp_path, review=VERSION2_FIXTURES / "review.json")
    expected = [row[:7] for row in read_reviews(VERSION2_FIXTURES / "inspect")]
    assert [row[:7] for row in read_reviews(tmp_path)] == expected


@pytest.mark.parametrize("name", ["survey", "unreviewed"])
def test_the_released_runs_keep_their_rows(data, tmp_path, name):
    cases = data.parent / "cases/released-bb854d0"
    run = copy_writable(cases / name, tmp_path / name)
    assert run_cli("report", run) == 0
    assert_same_rows(run, cases / name)
    assert run_cli("report", run, "--review", cases / "review.json") == 0
    assert_same_rows(run, cases / "survey")
