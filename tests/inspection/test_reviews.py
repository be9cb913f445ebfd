"""How review files apply to findings."""

import shutil

import pytest
from factories import read_table, run_cli
from run_factories import assert_refused, make_version1_entry, write_review, write_spots

import irinspect
from irinspect.batch.identity import FileIdentity
from irinspect.batch.records import FrameMetadata
from irinspect.batch.run_database import read_run
from irinspect.inspection.finding_ids import FindingIdAllocator, IdRecord
from irinspect.inspection.migration import INSPECT_SCHEMA
from irinspect.inspection.survey import Survey


@pytest.fixture
def card(tmp_path):
    write_spots(tmp_path / "card/day1/a.tiff", {(40, 60): 70})
    write_spots(tmp_path / "card/day1/c.tiff", {(120, 60): 30})
    write_spots(tmp_path / "card/day2/b.tiff", {(80, 60): 28})
    return tmp_path / "card"


@pytest.fixture
def run(card, tmp_path):
    return irinspect.inspect(card, tmp_path / "run", ambient_c=20).out


def read_findings(run):
    """Return the rows of findings.csv by their x, which differs for each spot of `card`."""
    return {int(row["x"]): row for row in read_table(run / "findings.csv")}


def test_reviews_and_ids_follow_a_file_to_its_new_name(card, tmp_path):
    rows = read_findings(run := irinspect.inspect(card / "day1", tmp_path / "run").out)
    added = {"x": 10, "y": 10, "seen_c": 20, "added": True, "reference": [5, 5]}
    entries = (make_version1_entry(card / "day1", rows[40], **values) for values in ({"status": "rejected"}, added))
    irinspect.report(run, review=write_review(tmp_path / "saved.json", *entries))
    expected = {x: (row["finding_id"], row["review"]) for x, row in read_findings(run).items()}
    irinspect.inspect(card, run)
    rows = read_findings(run)
    assert {x: (rows[x]["finding_id"], rows[x]["review"]) for x in expected} == expected
    assert [(rows[x]["file"], rows[x]["review"]) for x in (40, 10)] == [
        ("day1/a.tiff", "rejected"),
        ("day1/a.tiff", "accepted"),
    ]


def test_a_review_never_applies_to_another_image_of_the_same_name(card, run):
    write_review(run / "review (1).json", make_version1_entry(card, read_findings(run)[80], status="rejected"))
    write_spots(card / "day2/b.tiff", {(80, 60): 28, (5, 5): 20.1})
    irinspect.inspect(card, run)
    assert read_findings(run)[80]["review"] == ""
    with read_run(run, INSPECT_SCHEMA) as connection:
        assert "kept but not applied: day2/b.tiff" in Survey.load(connection).operator_notes[0]


def test_a_review_and_its_id_move_to_a_copy_that_comes_first(card, run):
    write_review(run / "review.json", make_version1_entry(card, row := read_findings(run)[80], status="rejected"))
    shutil.copy(card / "day2/b.tiff", card / "a copy.tiff")
    findings = {f.file: f for f in irinspect.inspect(card, run, conf=0.9).finding_records if f.finding.x == 80}
    assert list(findings) == ["a copy.tiff"]
    assert (findings["a copy.tiff"].status, findings["a copy.tiff"].finding_id) == ("rejected", row["finding_id"])


@pytest.mark.parametrize(("offset_px", "expected_status"), [(1, "rejected"), (-3, "rejected"), (12, "")])
def test_a_review_survives_a_peak_that_moves_a_few_pixels(card, run, offset_px, expected_status):
    entry = make_version1_entry(card, read_findings(run)[40], status="rejected", x=40 + offset_px, y=60 + offset_px)
    write_review(run / "review.json", entry)
    irinspect.inspect(card, run)
    assert read_findings(run)[40]["review"] == expected_status


def test_an_id_goes_to_the_nearest_finding_of_the_same_kind_and_content():
    identity, metadata = FileIdentity("sha", "crc"), FrameMetadata(384, 288, "TIFF")
    allocator = FindingIdAllocator([IdRecord("old", "a", "sha", "crc", "hot_spot", 50, 50)])
    findings = [
        IdRecord("", "", None, "", *location)
        for location in (("phase_difference", 50, 50), ("hot_spot", 54, 50), ("hot_spot", 52, 49), ("hot_spot", 90, 9))
    ]
    other_ids = [
        record.finding_id for record in allocator.allocate_ids("a", FileIdentity("x", "crc"), metadata, findings)
    ]
    ids = [record.finding_id for record in allocator.allocate_ids("a", identity, metadata, findings)]
    assert ids[2] == "old" and len({*ids, *other_ids}) == 8


@pytest.mark.parametrize("is_reported_first", [False, True])
@pytest.mark.parametrize(
    "change", [{"ambient_c": 6, "unit": "C"}, {"standard": "dlt664"}, {"survey": "fahrenheit.csv"}]
)
def test_a_changed_finding_goes_back_for_review_with_the_earlier_decision(
    card, run, change, is_reported_first, monkeypatch
):
    monkeypatch.chdir(card.parent)
    (card.parent / "fahrenheit.csv").write_text("file,unit\nall,F\n")
    rows = read_findings(run)
    write_review(
        run / "review.json",
        make_version1_entry(card, rows[120], status="rejected", comment="A lamp"),
        make_version1_entry(card, rows[80], status="accepted", grade="possible"),
    )
    if is_reported_first:
        irinspect.inspect(card, run)
    irinspect.inspect(card, run, **change)
    rows = read_findings(run)
    assert [(rows[x]["review"], rows[x]["previous_review"]) for x in (120, 80)] == [("", "rejected"), ("", "accepted")]
    assert (rows[80]["previous_grade"], rows[80]["original_grade"], rows[120]["comment"]) == ("possible", "", "A lamp")
    assert "It was rejected when it had a maximum of 30.0 °C" in rows[120]["reason"]
    irinspect.inspect(card, run, ambient_c=20, reset_settings=True)
    rows = read_findings(run)
    assert (rows[120]["review"], rows[80]["review"], rows[80]["grade"]) == ("rejected", "accepted", "possible")


def test_a_decision_stays_while_the_finding_is_unchanged(card, run):
    write_review(run / "review.json", make_version1_entry(card, read_findings(run)[40], status="accepted"))
    irinspect.inspect(card, run, ambient_c=15)
    assert read_findings(run)[40]["review"] == "accepted"


def test_the_latest_decision_applies_whatever_the_order_of_files(card, run):
    row = read_findings(run)[40]
    write_review(run / "review (1).json", make_version1_entry(card, row, status="accepted", at=2))
    write_review(run / "review.json", make_version1_entry(card, row, status="rejected", at=1))
    irinspect.inspect(card, run)
    assert read_findings(run)[40]["review"] == "accepted"


@pytest.mark.parametrize("content", [b'{"todo": ["call back"]}', b"[1]", b"notes \xff", b'{"format_version": 9}'])
def test_a_users_json_file_is_ignored(card, run, content):
    (run / "review_notes.json").write_bytes(content)
    assert run_cli("inspect", card, "--out", run) == 0
    assert (run / "review_notes.json").read_bytes() == content


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "review.json: is not a review saved by the report page, or is cut short"),
        ('{"format_version": 99}', "review.json: was written by a newer irinspect"),
        ('{"format_version": 1, "entries": [{}]}', "review.json: entries.0.file: Field required"),
    ],
)
def test_an_invalid_review_is_named_before_anything_changes(card, run, capsys, content, cause):
    (run / "review.json").write_text(content)
    assert_refused(run, capsys, cause, "report", run)
    assert_refused(run, capsys, cause, "inspect", card, "--out", run, "--ambient", 5)


def test_a_lone_surrogate_in_a_comment_is_replaced(card, run):
    entry = make_version1_entry(card, read_findings(run)[40], comment="cut \ud83d, whole 😀", asset="\udc00")
    write_review(run / "review.json", entry)
    assert run_cli("report", run, "--company", "Acme \udcff") == 0
    assert [read_findings(run)[40][column] for column in ("comment", "asset")] == ["cut \ufffd, whole 😀", "\ufffd"]
