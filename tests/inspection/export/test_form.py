"""The details on the reports: where each comes from, and which are remembered."""

import json
import shutil

import numpy as np
import pytest
from factories import encode_image, run_cli
from report_factories import build_empty_run, read_pdf_pages, set_cameras

import irinspect
from irinspect.inspection.export.profile import load_profile
from irinspect.inspection.report import load_report_form, load_report_logo, save_report_form

OWN_DETAILS = {"company": "Acme", "thermographer": "Ann", "certificate": "Level II", "calibration_date": "2026-03-14"}


@pytest.fixture(scope="module")
def original_run(tmp_path_factory):
    return build_empty_run(tmp_path_factory.mktemp("survey"))


@pytest.fixture
def copy_run(original_run, tmp_path):
    """Return a function that makes a new survey, whose two frames have the given (model, serial number, lens)."""

    def copy_with_cameras(name, *cameras):
        set_cameras(run := shutil.copytree(original_run, tmp_path / name), cameras)
        return run

    return copy_with_cameras


def save_changes(run, logo=None, **changes):
    save_report_form(run, load_report_form(run).model_copy(update=changes), logo)


def read_values(run, *names):
    form = load_report_form(run)
    return [getattr(form, name) for name in names]


def test_own_details_are_remembered_and_a_clients_are_not(copy_run, config_directory):
    first, second = copy_run("first"), copy_run("second")
    logo = encode_image(np.zeros((20, 60, 3), np.uint8))
    save_changes(first, logo, client="Grid", site="North", not_inspected=("Bay 4",), unit="F", **OWN_DETAILS)
    assert load_report_form(second).model_dump(exclude_defaults=True) == OWN_DETAILS
    assert load_report_logo(second) == load_report_logo(first) != b""
    assert not {"Grid", "North", "Bay 4"} & set((config_directory / "profile.json").read_text().split('"'))
    assert not (first / "report.pdf").exists()


def test_a_later_change_leaves_an_earlier_report_as_it_was(copy_run):
    first, second, third = copy_run("first"), copy_run("second"), copy_run("third")
    save_changes(first, **OWN_DETAILS)
    save_changes(second)
    save_changes(third, company="", certificate="Level III", calibration_date="2027-03-01")
    assert read_values(second, *OWN_DETAILS) == read_values(first, *OWN_DETAILS) == list(OWN_DETAILS.values())
    assert read_values(copy_run("fourth"), *OWN_DETAILS) == ["", "Ann", "Level III", "2027-03-01"]


def test_a_certificate_stays_with_its_thermographer(copy_run):
    save_changes(run := copy_run("run"), **OWN_DETAILS)
    save_changes(run, thermographer="Bob")
    assert read_values(run, "thermographer", "certificate") == ["Bob", ""]
    save_changes(run, thermographer="ANN")
    assert read_values(run, "certificate") == ["Level II"]
    save_changes(run, certificate="")
    assert read_values(run, "certificate") == read_values(copy_run("next"), "certificate") == [""]


def test_a_calibration_date_stays_with_its_camera_and_the_file_names_the_lens(copy_run):
    save_changes(copy_run("first", *[("T640", "17", "25°")] * 2), calibration_date="2026-03-14", lens="typed")
    names = "camera_serial", "lens", "calibration_date"
    assert read_values(copy_run("same", *[("T640", "17", "45°")] * 2), *names) == ["17", "45°", "2026-03-14"]
    assert read_values(copy_run("other", *[("T640", "18", None)] * 2), *names) == ["18", "", ""]


def test_files_without_a_camera_name_never_get_another_cameras_details(copy_run):
    save_changes(copy_run("first"), camera="TP8S", camera_serial="17", calibration_date="2026-03-14")
    save_changes(second := copy_run("second"), camera="Ti400")
    assert read_values(second, "camera", "camera_serial", "calibration_date") == ["Ti400", "", ""]


def test_a_certificate_that_is_typed_before_the_name_is_remembered_with_it(copy_run):
    save_changes(run := copy_run("first"), certificate="Level II")
    save_changes(run, thermographer="Ann")
    assert read_values(copy_run("second"), "thermographer", "certificate") == ["Ann", "Level II"]


def test_with_several_cameras_one_must_be_named(copy_run, capsys):
    run = copy_run("run", ("T640", "17", "25°"), ("T640", "18", None))
    assert run_cli("report", run, "--calibration-date", "2026-03-14") == 2
    assert "several cameras (T640 17, T640 18)" in capsys.readouterr().err
    irinspect.report(run, camera_serial="18", lens="7°", calibration_date="2026-03-14")
    irinspect.report(run, camera_serial="17", calibration_date="2026-05-02")
    cover = read_pdf_pages(run)[0]
    assert "T640 · serial 17 · lens 25° · calibrated 2026-05-02" in cover
    assert "T640 · serial 18 · lens 7° · calibrated 2026-03-14" in cover


def test_not_inspected_entries_are_added_and_cleared(copy_run):
    run = copy_run("run")
    assert run_cli("report", run, "--not-inspected", "Bay 4", "--not-inspected", "Bay 5") == 0
    irinspect.report(run, not_inspected=["Bay 4", "Roof"])
    assert read_values(run, "not_inspected") == [("Bay 4", "Bay 5", "Roof")]
    irinspect.report(run, not_inspected="")
    assert read_values(run, "not_inspected") == [()]


@pytest.mark.parametrize(
    ("content", "cause"),
    [("{", "not a valid profile"), ("[]", "not a valid profile"), (json.dumps({"format_version": 2}), "newer")],
)
def test_an_unusable_profile_is_kept_and_stops_no_report(copy_run, config_directory, caplog, content, cause):
    config_directory.mkdir()
    (path := config_directory / "profile.json").write_text(content)
    save_changes(run := copy_run("run"), company="Acme")
    assert read_values(run, "company") == ["Acme"] and load_profile().company == ""
    assert path.read_text() == content and cause in caplog.text
