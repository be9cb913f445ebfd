import openpyxl
import pytest
from factories import hash_directory, make_flir_jpeg, make_ramp, make_state_grid_jpeg, read_table, run_cli

from irinspect import InputError, write_sheet
from irinspect.inspection.survey_sheet.reader import SurveySheet


@pytest.fixture
def card(tmp_path):
    (card := tmp_path / "card").mkdir()
    (card / "=a.jpg").write_bytes(make_flir_jpeg(make_ramp() + 30))
    (card / "day 2").mkdir()
    (card / "day 2/b.jpg").write_bytes(make_state_grid_jpeg(make_ramp()))
    return card


@pytest.mark.parametrize("name", ["survey.csv", "survey.xlsx"])
def test_the_template_has_a_row_for_the_survey_each_directory_and_each_file(card, tmp_path, name):
    sheet = SurveySheet.read(write_sheet(card, tmp_path / name))
    assert [(row.target, row.values) for row in sheet.rows] == [
        (target, {}) for target in ("all", "=a.jpg", "day 2/", "day 2/b.jpg")
    ]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("filled.csv", "already exists"), ("card/s.csv", "holds the inputs"), ("card/day 2/s.xlsx", "holds the inputs")],
)
def test_the_template_replaces_nothing_and_is_not_written_beside_the_inputs(card, tmp_path, name, cause):
    (tmp_path / "filled.csv").write_text("file,ambient\nall,5")
    before = hash_directory(tmp_path)
    with pytest.raises(InputError, match=cause):
        write_sheet(card, tmp_path / name)
    assert hash_directory(tmp_path) == before


def test_a_filled_template_corrects_the_files_that_have_raw_data(card, tmp_path):
    sheet_path = tmp_path / "survey.xlsx"
    assert run_cli("sheet", card, "--out", sheet_path) == 0
    assert run_cli("inspect", card, "--out", tmp_path / "run", "--survey", sheet_path) == 0
    before = read_table(tmp_path / "run/frames.csv")

    workbook = openpyxl.load_workbook(sheet_path)
    worksheet = workbook.active
    worksheet["B2"], worksheet["J2"], worksheet["L3"], worksheet["L4"] = "서울", 0.35, 0.6, 0.6
    worksheet["J2"].number_format = "0%"
    workbook.save(sheet_path)
    assert run_cli("inspect", card, "--out", tmp_path / "run", "--survey", sheet_path, "--standard", "DL/T 664") == 0
    raw, exported = read_table(tmp_path / "run/frames.csv")
    assert (raw["site"], raw["load_percent"], raw["emissivity"]) == ("서울", "35.0", "0.6")
    assert float(raw["max_c"]) > float(before[0]["max_c"]) + 5
    assert exported["max_c"] == before[1]["max_c"] and "cannot be applied" in exported["message"]
