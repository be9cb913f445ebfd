"""Faults in the tables of `inspect`, and their IDs over repeated runs."""

import pytest
from factories import read_table
from fault_factories import draw_view, write_view

import irinspect
from irinspect.inspection.fault_clusters import Cluster
from irinspect.inspection.fault_evidence import Peak
from irinspect.inspection.fault_store import assign_fault_ids
from irinspect.inspection.review_changes import EditFault, SplitFault


@pytest.fixture
def card(tmp_path):
    write_view(tmp_path / "card/b.tiff", draw_view(0, {(0, 0): 38}), 1)
    write_view(tmp_path / "card/c.tiff", draw_view(0, {(0, 0): 43}, 2), 2)
    write_view(tmp_path / "card/d.tiff", draw_view(3, {(0, 0): 30}), 20)
    return tmp_path / "card"


def read_fault_ids(run):
    return {row["file"]: row["fault_id"] for row in read_table(run / "findings.csv")}


def test_a_fault_has_the_worst_grade_and_keeps_its_id(card, tmp_path):
    (card / "survey.csv").write_text("file,work order,grade\nc.tiff,WO-7,theirs\n")
    result = irinspect.inspect(card, run := tmp_path / "run", ambient_c=20)
    worst, other = read_table(run / "faults.csv")
    assert [worst[name] for name in ("grade", "observation_count", "file", "x", "y")] == [
        "major",
        "2",
        "c.tiff",
        "192",
        "144",
    ]
    assert (worst["work order"], worst["sheet_grade"], other["observation_count"]) == ("WO-7", "theirs", "1")
    expected_ids = {"b.tiff": worst["fault_id"], "c.tiff": worst["fault_id"], "d.tiff": other["fault_id"]}
    assert read_fault_ids(run) == expected_ids and (result.faults.total(), result.findings.total()) == (2, 3)
    (card / "b.tiff").unlink()
    write_view(card / "a.tiff", draw_view(0, {(0, 0): 42}, 2, (1, 1)), 0)
    irinspect.inspect(card, run, ambient_c=18)
    assert read_fault_ids(run) == {"a.tiff": expected_ids.pop("b.tiff")} | expected_ids


def test_a_split_outlasts_a_repeated_run_and_a_new_observation_reopens_a_fault(card, tmp_path):
    run = irinspect.inspect(card, tmp_path / "run").out
    with irinspect.open_review(run) as review:
        merged, single = review.get_state().survey.faults
        for change in (
            EditFault(fault_id=single.fault_id, status="rejected"),
            SplitFault(fault_id=merged.fault_id, finding_ids=(merged.representative.finding_id,)),
        ):
            review.apply_change(change, reviewer="Ana", revision=review.get_state().revision)
        write_view(card / "e.tiff", draw_view(3, {(0, 0): 30}, centre=(1, 1)), 21)
        irinspect.inspect(card, run)
        survey, revision = review.get_state()
        assert len({read_fault_ids(run)[file] for file in ("b.tiff", "c.tiff", "d.tiff")}) == len(survey.faults) == 3
        reopened = survey.faults_by_id[single.fault_id]
        assert (reopened.status, reopened.representative.file, len(reopened.observations)) == ("", "e.tiff", 2)
        review.undo_decision(reviewer="Ana", revision=revision)
        assert len(review.get_state().survey.faults_by_id[merged.fault_id].observations) == 2


def test_a_view_of_another_phase_does_not_join_a_fault_that_the_reviewer_named(card, tmp_path):
    with irinspect.open_review(irinspect.inspect(card, tmp_path / "run").out) as review:
        survey, revision = review.get_state()
        review.apply_change(EditFault(fault_id=survey.faults[1].fault_id, phase="A"), reviewer="Ana", revision=revision)
    write_view(card / "e.tiff", draw_view(3, {(0, 0): 30}, centre=(1, 1)), 21)
    (card / "survey.csv").write_text("file,phase\ne.tiff,B\n")
    assert [fault.phase for fault in irinspect.inspect(card, tmp_path / "run").fault_records] in (
        [None, "A", "B"],
        [None, "B", "A"],
    )


def test_when_a_fault_divides_its_larger_part_keeps_the_id():
    peaks = [Peak(f"F{index}", None, "hot_spot", "other", 50, 30) for index in range(4)]
    clusters = [Cluster(indices, set(), None, None, None, "") for indices in ([0], [1, 2], [3])]
    fault_ids = assign_fault_ids(clusters, peaks, {"F0": "D0", "F1": "D0", "F2": "D0"})
    assert [fault_ids[name] for name in ("F1", "F2", "F3")] == ["D0", "D0", "D3"]
    assert fault_ids["F0"] not in ("D0", "D3")
