"""Whole histories of simulated surveys. Faults are planted, so that no test depends on a model's boxes."""

import datetime as dt
import os
import shutil
import sqlite3
from contextlib import closing

import cv2
import numpy as np
import openpyxl
import pytest
import tifffile
from factories import hash_directory, read_table, run_cli
from run_factories import VERSION2_FIXTURES, assert_refused, copy_writable, make_version1_entry, write_review

import irinspect
from irinspect.datasets.simulator.scene import draw_scene
from irinspect.history.directory import OpenHistory
from irinspect.inspection.review_changes import EditFault

ASSET = '=<script>alert("Q1")</script>'
DATES = {"march": "2026-03-09", "june": "2026-06-08", "september": "2026-09-07"}
# The rise of one clamp of each scene in K. None means that the survey has no frame of it.
RISES_K = {
    "grows": (12, 50, 50),
    "repaired": (30, 0, 2.2),
    "skipped": (20, None, None),
    "appears": (0, 25, 0),
}
TABLE_NAMES = ("fault_history.csv", "observations.csv", "scenes.csv", "trends.csv", "work_orders.csv")


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Only March names an asset. File names, their order and the view differ between the surveys."""
    root, classes = tmp_path_factory.mktemp("surveys"), ("breaker", "transformer", "insulator", "transformer")
    scenes = [draw_scene(name, 1e-3, seed) for name, seed in zip(classes, (1, 2, 3, 5), strict=True)]
    rows, columns = np.mgrid[:288, :384]
    for index, month in enumerate(DATES):
        (root / month).mkdir()
        for number, (scene, (name, rises_k)) in enumerate(zip(scenes, RISES_K.items(), strict=True)):
            if rises_k[index] is not None:
                heat = rises_k[index] * np.exp(-((columns - scene.fault.x) ** 2 + (rows - scene.fault.y) ** 2) / 24)
                matrix = cv2.getRotationMatrix2D((150 + 20 * number, 90), 2 * index - 2, (1.1, 1.04, 1.15)[index])
                celsius = cv2.warpAffine(
                    scene.celsius + heat + 3 * index, matrix, (384, 288), borderMode=cv2.BORDER_REFLECT
                )
                tifffile.imwrite(root / month / f"{number * (index + 1) % 5}_{name}.tiff", celsius.astype(np.float32))
        sheet_path = None
        if month == "march":
            (sheet_path := root / "sheet.csv").write_text(
                'file,asset\n0_grows.tiff,"' + ASSET.replace('"', '""') + '"\n'
            )
        irinspect.inspect(root / month, root / f"{month}-run", unit="C", survey=sheet_path, device="cpu")
    return {month: root / f"{month}-run" for month in DATES}


def add_surveys(runs, out, *months):
    return irinspect.update_history([runs[month] for month in months], out, date=[DATES[month] for month in months])


def index_faults(history):
    faults = {fault.latest_observation.file[2:-5]: fault for fault in history.faults}
    assert len(faults) == len(history.faults)
    return faults


def get_statuses(history):
    return {name: fault.status for name, fault in index_faults(history).items()}


@pytest.fixture(scope="module")
def june_result(runs, tmp_path_factory):
    return add_surveys(runs, tmp_path_factory.mktemp("history"), "march", "june")


@pytest.fixture
def out(june_result, tmp_path):
    return shutil.copytree(june_result.out, tmp_path / "history")


def test_faults_are_followed_without_names_route_or_gps(june_result):
    history = june_result.history
    assert get_statuses(history) == {
        "grows": "worsened",
        "repaired": "resolved",
        "skipped": "not_observed",
        "appears": "new",
    }
    faults = index_faults(history)
    assert [point.delta_k for point in faults["grows"].trend] == pytest.approx([12, 50], abs=4)
    assert [(point.is_finding, point.delta_k < 3) for point in faults["appears"].trend] == [
        (False, True),
        (True, False),
    ]
    assert [(scene.file, scene.open_fault_count) for scene in history.missed_scenes] == [("2_skipped.tiff", 1)]
    assert history.warmed_locations == []
    scene_rows = read_table(june_result.out / "scenes.csv")
    assert len(scene_rows) == 7 and len({(row["file"][2:], row["scene_id"]) for row in scene_rows}) == 4
    assert len({row["scene_id"] for row in scene_rows}) == 4
    assert faults["grows"].asset == ASSET and [row["asset"] for row in scene_rows].count(f"'{ASSET}") == 2


def test_work_orders_list_open_faults_by_the_rule_packs_due_date(june_result):
    rows, faults = read_table(june_result.out / "work_orders.csv"), index_faults(june_result.history)
    assert [(row["fault_id"], row["due_date"], row["overdue"]) for row in rows] == [
        (faults["skipped"].fault_id, "2026-03-09", "yes"),
        (faults["grows"].fault_id, "2026-06-07", "yes"),  # 90 days from March, when it was a probable deficiency
        (faults["appears"].fault_id, "2026-06-08", "yes"),
    ]
    cell = openpyxl.load_workbook(june_result.out / "work_orders.xlsx").active["B3"]
    assert (cell.value, cell.data_type) == (ASSET, "s")


def test_the_page_shows_then_and_now_aligned(june_result, open_page):
    fault = index_faults(june_result.history)["grows"]
    page = open_page(june_result.report)
    assert page.locator(f"#{fault.fault_id} h3").inner_text() == ASSET
    assert page.locator(f"#{fault.fault_id} svg circle").count() == 2
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [384] * 8
    names = fault.comparison.then_image_name, fault.comparison.now_image_name
    then, now = (cv2.imread(june_result.out / name, cv2.IMREAD_GRAYSCALE)[30:-30, 30:-30] for name in names)
    assert np.corrcoef(then.ravel(), now.ravel())[0, 1] > 0.98


def test_the_order_of_adding_does_not_matter(runs, june_result, tmp_path):
    add_surveys(runs, tmp_path, "june")
    assert add_surveys(runs, tmp_path, "march").history == june_result.history
    assert all((tmp_path / name).read_bytes() == (june_result.out / name).read_bytes() for name in TABLE_NAMES)
    assert sorted(os.listdir(tmp_path / "images")) == sorted(os.listdir(june_result.out / "images"))  # noqa: PTH208


def test_adding_a_run_again_changes_no_file(runs, out):
    checksums = hash_directory(out), hash_directory(runs["june"].parent)
    assert run_cli("history", runs["june"], runs["march"], "--out", out) == 0
    assert (hash_directory(out), hash_directory(runs["june"].parent)) == checksums


def test_a_later_survey_confirms_or_reopens_repairs_and_exports_follow(runs, june_result, out, capsys):
    ids = {name: fault.fault_id for name, fault in index_faults(june_result.history).items()}

    def export_new_ids():
        return {row["fault_id"] for row in read_table(irinspect.export_work_orders(out, only_new=True)[0])}

    assert export_new_ids() == {ids["grows"], ids["skipped"], ids["appears"]}
    assert export_new_ids() == set()
    marks = [part for name in ("grows", "appears", "skipped") for part in ("--repaired", ids[name].lower())]
    assert run_cli("history", "--out", out, *marks) == 0
    assert read_table(out / "work_orders.csv") == []
    faults = index_faults(history := add_surveys(runs, out, "september").history)
    assert {name: fault.fault_id for name, fault in faults.items()} == ids
    assert {name: (fault.status, fault.repair and fault.repair.state) for name, fault in faults.items()} == {
        "grows": ("unchanged", "reopened"),
        "appears": ("resolved", "confirmed"),
        "skipped": ("not_observed", "pending"),
        "repaired": ("resolved", None),
    }
    assert [(spot.fault_id, round(spot.rise_k)) for spot in history.warmed_locations] == [(ids["repaired"], 2)]
    assert export_new_ids() == {ids["grows"]} and faults["grows"].due_date == dt.date(2026, 9, 7)
    assert index_faults(irinspect.unmark_repaired(out, ids["skipped"]))["skipped"].is_open
    assert len(list((out / "exports").iterdir())) == 6
    assert run_cli("history", "--out", out, "--repaired", "D1") == 2 and "'D1'" in capsys.readouterr().err


def test_a_review_is_taken_up_and_the_history_outlives_its_runs(runs, june_result, out, tmp_path):
    """The run was moved, and the review rejects the observation that a fault's ID comes from."""
    run_path, faults = shutil.copytree(runs["march"], tmp_path / "moved"), index_faults(june_result.history)
    with irinspect.open_review(run_path) as review:
        for name, values in {"grows": {"status": "rejected"}, "skipped": {"asset": "P1"}}.items():
            review.apply_change(
                EditFault(fault_id=faults[name].fault_id, **values),
                reviewer="Ann",
                revision=review.get_state().revision,
            )
    assert irinspect.update_history(run_path, out).added_run_ids == [june_result.history.surveys[0].run_id]
    shutil.rmtree(run_path)
    shutil.rmtree(out / "images")
    (out / "report.html").unlink()
    reviewed_faults = index_faults(irinspect.update_history([], out).history)
    assert (reviewed_faults["grows"].fault_id, reviewed_faults["grows"].status) == (faults["grows"].fault_id, "new")
    assert reviewed_faults["skipped"].asset == "P1" and (out / reviewed_faults["skipped"].image_name).exists()


def test_surveys_without_dates_have_no_trend_and_resolve_nothing(runs, tmp_path):
    history = irinspect.update_history([runs["march"], runs["june"]], tmp_path).history
    assert set(get_statuses(history).values()) == {"new"} and len(history.faults) == 4
    assert not any(fault.trend or fault.first_observed or fault.due_date for fault in history.faults)
    assert (page := (tmp_path / "report.html").read_text()).count("has no date, so it is in no trend") == 2
    assert "<svg" not in page
    assert get_statuses(add_surveys(runs, tmp_path, "june", "march").history)["repaired"] == "resolved"


def test_a_stopped_update_is_completed_by_the_next_command(runs, out, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(OpenHistory, "rebuild_outputs", lambda _: (_ for _ in ()).throw(KeyboardInterrupt))
        add_surveys(runs, out, "september")
    assert len(irinspect.load_history(out).surveys) == 2
    assert len(add_surveys(runs, out, "september").history.surveys) == 3


def test_a_released_run_is_added_unchanged_and_a_bad_one_is_reported(tmp_path, capsys):
    run_path = copy_writable(VERSION2_FIXTURES / "inspect", tmp_path / "run")
    checksums = hash_directory(run_path)
    assert run_cli("history", tmp_path / "absent", run_path, "--date", "2026/3/9", "--out", tmp_path / "history") == 1
    assert "absent: is not a run directory" in capsys.readouterr().err
    assert hash_directory(run_path) == checksums
    rows = read_table(tmp_path / "history/work_orders.csv")
    assert rows and all(row["due_date"] for row in rows if row["grade"] != "check")


def test_bad_arguments_and_newer_formats_change_nothing(runs, out, tmp_path, capsys):
    run_path, new_path = runs["september"], tmp_path / "new"
    assert_refused(tmp_path, capsys, "YYYY-MM-DD", "history", run_path, "--date", "07/09/2026", "--out", out)
    assert_refused(tmp_path, capsys, "is not a run directory", "history", out, "--out", new_path)
    assert_refused(tmp_path, capsys, "holds no history", "history", "--out", new_path)
    assert_refused(run_path, capsys, "holds a run", "history", runs["june"], "--out", run_path)
    (out / "work_orders.csv").write_text("edited")
    assert_refused(tmp_path, capsys, "work_orders.csv", "history", run_path, "--out", out)
    with closing(sqlite3.connect(out / "history.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 99")
    assert_refused(tmp_path, capsys, "newer irinspect", "history", run_path, "--out", out)


def test_a_review_file_in_the_run_is_applied_without_changing_the_run(runs, tmp_path):
    run_path = shutil.copytree(runs["march"], tmp_path / "run")
    row = next(row for row in read_table(run_path / "findings.csv") if "skipped" in row["file"])
    write_review(
        run_path / "review.json", make_version1_entry(runs["march"].with_name("march"), row, status="rejected")
    )
    checksums = hash_directory(run_path)
    assert set(get_statuses(irinspect.update_history(run_path, tmp_path / "history").history)) == {"grows", "repaired"}
    assert hash_directory(run_path) == checksums
