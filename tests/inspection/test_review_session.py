"""Decisions through `open_review`: their effect, their undoing, and their safety."""

import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pytest
import tifffile
from factories import encode_image, make_flir_jpeg, read_table
from pydantic import TypeAdapter
from run_factories import VERSION2_FIXTURES, copy_writable, write_review, write_spots, write_sunlit_scene

import irinspect
from irinspect.batch.run_database import read_run
from irinspect.inspection import review_session
from irinspect.inspection.migration import INSPECT_SCHEMA
from irinspect.inspection.review_changes import Change
from irinspect.inspection.review_session import RevisionConflictError
from irinspect.inspection.schema import findings_table
from irinspect.inspection.survey import Survey
from irinspect.inspection.tables import build_detection_rows, build_frame_rows
from irinspect.runtime.errors import FileError, InputError
from irinspect.storage.database import open_database
from irinspect.storage.output_directory import open_output_directory
from irinspect.thermal.qualifiers import Qualifier

CHANGE_ADAPTER = TypeAdapter(Change)
BOX = {"label": "breaker", "x1": 20, "y1": 30, "x2": 60, "y2": 500}


def write_inputs(card):
    write_spots(card / "a.tiff", {(40, 60): 70})
    write_sunlit_scene(card / "sunlit.tiff")
    (card / "raw.jpg").write_bytes(make_flir_jpeg(tifffile.imread(write_spots(card / "b.tiff", {(80, 60): 40}))))
    (card / "picture.jpg").write_bytes(encode_image(np.full((30, 40), 90, np.uint8)))
    return card


@pytest.fixture(scope="module")
def template_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("template")
    return irinspect.inspect(write_inputs(directory / "card"), directory / "run", ambient_c=20, standard="dlt664").out


@pytest.fixture
def run(template_run, tmp_path):
    return shutil.copytree(template_run, tmp_path / "run")


@pytest.fixture
def review(run):
    with irinspect.open_review(run) as session:
        yield session


def apply(review, action, revision=None, **values):
    change = CHANGE_ADAPTER.validate_python({"action": action} | values)
    return review.apply_change(change, reviewer="Ana", revision=revision or review.get_state().revision)


def undo(review, decision_id=None):
    return review.undo_decision(reviewer="Ben", revision=review.get_state().revision, decision_id=decision_id)


def get_fault(review, file):
    survey = review.get_state().survey
    return survey.faults_by_id[survey.findings_by_file[file][0].fault_id]


def summarise(survey):
    rows = [entry.to_row() for entry in (*survey.faults, *survey.findings)]
    rows += [*build_frame_rows(survey), *build_detection_rows(survey.frames.values())]
    return rows, survey.details, [frame.suppressed_candidates for frame in survey.frames.values()]


def summarise_stored(run):
    with read_run(run, INSPECT_SCHEMA) as connection:
        return summarise(Survey.load(connection))


def test_every_change_is_stored_at_once_and_is_undone_exactly(review, run):
    first, second = get_fault(review, "a.tiff"), get_fault(review, "b.tiff")
    candidate = review.get_state().survey.frames["sunlit.tiff"].suppressed_candidates[0].observation
    changes = [
        ("edit_fault", {"fault_id": first.fault_id, "status": "rejected", "comment": "=1+1 <b> \ud83d"}),
        ("merge_faults", {"fault_ids": [first.fault_id, second.fault_id]}),
        ("split_fault", {"fault_id": first.fault_id, "finding_ids": [first.representative.finding_id]}),
        ("move_reference", {"finding_id": second.representative.finding_id, "reference": [83, 60]}),
        ("promote_candidate", {"file": "sunlit.tiff", "x": candidate.x, "y": candidate.y}),
        ("add_finding", {"file": "raw.jpg", "x": 82, "y": 60, "reference": [5, 5]}),
        ("remeasure_frame", {"file": "raw.jpg", "emissivity": 0.5}),
        ("correct_boxes", {"file": "raw.jpg", "boxes": [BOX]}),
        ("correct_boxes", {"file": "picture.jpg", "boxes": [BOX | {"y1": 2}]}),
        ("remeasure_frame", {"file": "raw.jpg"}),
        ("edit_details", {"details": {"client": "Grid Co", "not_inspected": ["Bay 4: locked"]}}),
    ]
    summaries, start_time = [summarise_stored(run)], datetime.now(UTC).replace(microsecond=0)
    for action, values in changes:
        decision = apply(review, action, **values)
        assert (decision.action, decision.reviewer) == (action, "Ana") and decision.decided_at >= start_time
        summaries.append(summarise(review.get_state().survey))
        assert summarise_stored(run) == summaries[-1] != summaries[-2], action
    for expected in reversed(summaries[:-1]):
        undo(review)
        assert summarise(review.get_state().survey) == summarise_stored(run) == expected
    log = [(decision.reviewer, decision.is_undone) for decision in review.list_decisions()]
    assert log == [("Ben", False)] * len(changes) + [("Ana", True)] * len(changes)
    with pytest.raises(InputError, match="no decision to undo"):
        undo(review)


def test_a_merged_fault_has_the_worst_grade_and_reaches_the_tables(review, run):
    mild, hot = get_fault(review, "b.tiff"), get_fault(review, "a.tiff")
    apply(review, "edit_fault", fault_id=mild.fault_id, grade="critical", asset=" Q1 ", phase="B", repair="Replace it.")
    decision = apply(review, "merge_faults", fault_ids=[hot.fault_id, mild.fault_id])
    apply(review, "edit_fault", fault_id=hot.fault_id, status="accepted", part="Upper clamp")
    review.write_reports()
    row = read_table(run / "faults.csv")[0]
    expected = {
        "fault_id": hot.fault_id,
        "grade": "critical",
        "file": "b.tiff",
        "observation_count": "2",
        "asset": "Q1",
    }
    expected |= {
        "phase": "B",
        "part_name": "Upper clamp",
        "repair": "Replace it.",
        "review": "accepted",
        "reviewer": "Ana",
    }
    assert {name: row[name] for name in expected} == expected and decision.fault_ids == (hot.fault_id,)
    apply(review, "split_fault", fault_id=hot.fault_id, finding_ids=[mild.representative.finding_id], status="rejected")
    assert [(f.grade, f.status) for f in (get_fault(review, "a.tiff"), get_fault(review, "b.tiff"))] == [
        (hot.grade, "accepted"),
        ("critical", "rejected"),
    ]


def test_python_regrades_for_a_part_a_box_and_a_reference(review):
    apply(review, "correct_boxes", file="a.tiff", boxes=[])
    fault, pack = get_fault(review, "a.tiff"), review.get_state().survey.pack
    apply(review, "move_reference", finding_id=fault.representative.finding_id, reference=[44, 60])
    finding = get_fault(review, "a.tiff").representative.finding
    assert (finding.reference_c, finding.delta_k, finding.grade, finding.equipment) == (40.6, 29.4, "general", "")
    apply(review, "edit_fault", fault_id=fault.fault_id, part=pack.parts[pack.select_part("breaker")].title.upper())
    assert get_fault(review, "a.tiff").grade == "serious"
    undo(review)
    apply(review, "correct_boxes", file="a.tiff", boxes=[BOX])
    frame = review.get_state().survey.frames["a.tiff"]
    assert (get_fault(review, "a.tiff").grade, frame.equipment[0].max_c, frame.record.detections[0].y2) == (
        "serious",
        70,
        120,
    )


def test_a_corrected_box_settles_an_ambiguous_class(run):
    with open_database(run / "run.sqlite", INSPECT_SCHEMA.database_schema) as connection:
        connection.execute(findings_table.update().values(qualifiers=[Qualifier.AMBIGUOUS_CLASS]))
        connection.commit()
    with irinspect.open_review(run) as review:
        apply(review, "correct_boxes", file="a.tiff", boxes=[BOX | {"label": "arrester"}])
        corrected, other = (get_fault(review, file).representative.finding for file in ("a.tiff", "b.tiff"))
    assert (corrected.equipment, corrected.qualifiers, other.qualifiers) == (
        "arrester",
        (),
        (Qualifier.AMBIGUOUS_CLASS,),
    )


def test_a_remeasured_frame_equals_one_inspected_with_those_settings(tmp_path):
    spots = tifffile.imread(write_spots(tmp_path / "spots.tiff", {(40, 60): 45, (120, 60): 22.8}))
    (card := tmp_path / "card").mkdir()
    (card / "raw.jpg").write_bytes(make_flir_jpeg(spots))
    (sheet := tmp_path / "sheet.csv").write_text("file,emissivity,distance_m\nall,0.1,5\n")
    expected = [entry.finding for entry in irinspect.inspect(card, tmp_path / "direct", survey=sheet).finding_records]
    with irinspect.open_review(irinspect.inspect(card, tmp_path / "run").out) as review:
        (fault,) = review.get_state().survey.faults
        assert review.check_remeasurable("raw.jpg") == ""
        apply(review, "edit_fault", fault_id=fault.fault_id, status="rejected")
        apply(review, "remeasure_frame", file="raw.jpg", emissivity=0.1, distance_m=5)
        apply(review, "edit_fault", fault_id=fault.fault_id, comment="A comment confirms nothing.")
        (card / "raw.jpg").rename(card / "renamed.jpg")
        assert "no longer in" in review.check_remeasurable("raw.jpg")
        irinspect.inspect(card, review.run_directory)
        survey = review.get_state().survey
        assert [entry.finding for entry in survey.findings] == expected and len(expected) == 2
        assert (survey.faults[0].fault_id, survey.faults[0].status, survey.faults[0].is_stale) == (
            fault.fault_id,
            "",
            True,
        )
        assert review.load_grid("renamed.jpg").max() == expected[0].max_c > 100
        apply(review, "remeasure_frame", file="renamed.jpg")
        assert [fault.status for fault in review.get_state().survey.faults] == ["rejected"]


@pytest.mark.parametrize(
    ("action", "values", "cause"),
    [
        ("edit_fault", {"fault_id": "D0", "status": "accepted"}, "fault_id 'D0' is not in this run"),
        ("edit_fault", {"fault_id": ..., "grade": "major"}, "grade must be one of"),
        ("edit_fault", {"fault_id": ...}, "no field to set"),
        ("split_fault", {"fault_id": ..., "finding_ids": ["F0"]}, "'F0' is no observation"),
        ("promote_candidate", {"file": "a.tiff", "x": 1, "y": 1}, "no suppressed candidate"),
        ("add_finding", {"file": "a.tiff", "x": 160, "y": 1, "reference": [1, 1]}, "no reading at x=160"),
        ("add_finding", {"file": "a.tiff", "x": 40, "y": 60, "reference": [1, 1]}, "has a finding"),
        ("add_finding", {"file": "picture.jpg", "x": 4, "y": 6, "reference": [1, 1]}, "no temperatures"),
        ("remeasure_frame", {"file": "a.tiff", "emissivity": 0.5}, "no raw data"),
        ("remeasure_frame", {"file": "raw.jpg", "emissivity": 1.5}, "emissivity"),
        ("remeasure_frame", {"file": "raw.jpg", "emissivity": 0.1, "reflected_c": 400}, "no plausible temperatures"),
        ("correct_boxes", {"file": "a.tiff", "boxes": [BOX | {"label": "cat"}]}, "label must be one of"),
        ("correct_boxes", {"file": "a.tiff", "boxes": [BOX | {"x1": 170, "x2": 180}]}, "has no area"),
    ],
)
def test_an_invalid_change_is_refused_with_its_cause(review, action, values, cause):
    fault_id, revision = get_fault(review, "a.tiff").fault_id, review.get_state().revision
    with pytest.raises(InputError, match=cause):
        apply(review, action, **{name: fault_id if value is ... else value for name, value in values.items()})
    assert review.get_state().revision == revision and not review.list_decisions()


def test_of_simultaneous_decisions_on_one_revision_exactly_one_is_stored(review, run):
    fault_id, revision = get_fault(review, "a.tiff").fault_id, review.get_state().revision
    with irinspect.open_review(run) as other, ThreadPoolExecutor() as executor:
        futures = [
            executor.submit(apply, session, "edit_fault", revision, fault_id=fault_id, comment=str(index))
            for index, session in enumerate([review, other] * 2)
        ]
        errors = [type(future.exception()) for future in futures]
        assert errors.count(RevisionConflictError) == 3 and len(other.list_decisions()) == 1
        assert (
            get_fault(review, "a.tiff").comment == get_fault(other, "a.tiff").comment == str(errors.index(type(None)))
        )


def test_an_undo_never_discards_a_later_decision(review):
    first, second = (get_fault(review, file).fault_id for file in ("a.tiff", "b.tiff"))
    decisions = [apply(review, "edit_fault", fault_id=key, comment=key) for key in (first, second)]
    apply(review, "edit_fault", fault_id=first, status="accepted")
    with pytest.raises(InputError, match="changed again later"):
        undo(review, decisions[0].decision_id)
    undo(review, decisions[1].decision_id)
    assert [get_fault(review, file).comment for file in ("a.tiff", "b.tiff")] == [first, ""]


def test_a_full_disk_or_a_busy_run_stores_nothing_and_says_so(review, run, monkeypatch):
    fault_id, expected = get_fault(review, "a.tiff").fault_id, summarise_stored(run)
    driver = review._connection.connection.driver_connection
    driver.execute("PRAGMA max_page_count = 1")  # SQLite raises the limit to the present size
    with pytest.raises(FileError, match="disk is full"):
        apply(review, "edit_fault", fault_id=fault_id, comment="x" * 20_000)
    driver.execute("PRAGMA max_page_count = 100000")
    monkeypatch.setattr(review_session, "_LOCK_TIMEOUT_S", 0.01)
    with (
        open_output_directory(run),
        ThreadPoolExecutor() as executor,
        pytest.raises(FileError, match="another irinspect"),
    ):
        executor.submit(apply, review, "edit_fault", fault_id=fault_id, comment="x").result()
    assert summarise(review.get_state().survey) == summarise_stored(run) == expected
    assert apply(review, "edit_fault", fault_id=fault_id, comment="x" * 20_000).decision_id == 1


def test_a_decision_is_refused_once_the_run_is_replaced(review, run, template_run):
    shutil.copytree(template_run, run.rename(run.with_name("moved")).with_name("run"))
    with pytest.raises(FileError, match="replaced since it was opened"):
        apply(review, "edit_fault", fault_id=get_fault(review, "a.tiff").fault_id, status="accepted")


def test_a_killed_process_keeps_its_decision_in_the_database_file(run, tmp_path):
    script = """if True:
        import os, signal, sys, irinspect
        from irinspect.inspection.review_changes import EditFault
        with irinspect.open_review(sys.argv[1]) as review:
            survey, revision = review.get_state()
            change = EditFault(fault_id=survey.faults[0].fault_id, asset="Q7")
            review.apply_change(change, reviewer="Ana", revision=revision)
            os.kill(os.getpid(), signal.SIGKILL)
    """
    assert subprocess.run([sys.executable, "-c", script, run], check=False).returncode == -signal.SIGKILL
    (copy := tmp_path / "copy").mkdir()
    shutil.copy(run / "run.sqlite", copy)
    for directory in (run, copy):
        with irinspect.open_review(directory) as review:
            assert review.get_state().survey.faults[0].asset == "Q7"


def test_a_later_review_file_applies_and_keeps_what_it_cannot_express(review, run):
    observation = (fault := get_fault(review, "a.tiff")).representative
    apply(review, "edit_fault", fault_id=fault.fault_id, status="accepted", phase="C")
    revision = review.get_state().revision
    entry = {"file": "a.tiff", "mark": observation.frame.record.identity.crc32, "kind": "hot_spot", "x": 40, "y": 60}
    write_review(run / "review.json", entry | {"at": 2**52, "status": "rejected"})
    with irinspect.open_review(run):
        assert (get_fault(review, "a.tiff").status, get_fault(review, "a.tiff").phase) == ("rejected", "C")
    with pytest.raises(RevisionConflictError):
        apply(review, "edit_fault", revision, fault_id=fault.fault_id, status="accepted")
    apply(review, "edit_fault", fault_id=fault.fault_id, status="accepted")
    review.write_reports()
    with irinspect.open_review(run) as reopened:
        assert get_fault(reopened, "a.tiff").status == "accepted"


def test_a_released_run_is_migrated_and_reviewed(tmp_path):
    with irinspect.open_review(run := copy_writable(VERSION2_FIXTURES / "inspect", tmp_path / "run")) as review:
        faults = review.get_state().survey.faults
        assert [fault.status for fault in faults] == ["accepted", "accepted", "rejected"]
        apply(review, "edit_fault", fault_id=faults[2].fault_id, status="accepted")
        apply(review, "correct_boxes", file=faults[2].representative.file, boxes=[BOX])
        irinspect.inspect(VERSION2_FIXTURES / "card", run)
        assert review.get_state().survey.frames[faults[2].representative.file].has_corrected_boxes
        undo(review), undo(review)
        assert review.get_state().survey.faults_by_id[faults[2].fault_id].status == "rejected"


def test_overwrite_deletes_the_decisions_on_frames_that_are_gone(run, template_run, tmp_path):
    with irinspect.open_review(run) as review:
        apply(review, "edit_fault", fault_id=get_fault(review, "a.tiff").fault_id, comment="Confidential")
        apply(review, "correct_boxes", file="a.tiff", boxes=[BOX])
        apply(review, "edit_fault", fault_id=get_fault(review, "b.tiff").fault_id, comment="Stays")
    card = shutil.copytree(template_run.parent / "card", tmp_path / "card", ignore=shutil.ignore_patterns("a.tiff"))
    irinspect.inspect(card, run, overwrite=True)
    content = (run / "run.sqlite").read_bytes()
    assert b"Stays" in content and b"Confidential" not in content and b"a.tiff" not in content
