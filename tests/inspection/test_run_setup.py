"""A run keeps its settings until they are changed explicitly."""

import shutil

import pytest
from factories import make_flir_jpeg, read_table, run_cli
from run_factories import write_spots
from tifffile import imread

import irinspect
from irinspect.inspection.schema import conditions_table
from irinspect.thermal.conditions import Conditions
from irinspect.thermal.grading import PACKS_DIRECTORY


@pytest.fixture
def card(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = write_spots(tmp_path / "card/a.tiff", {(80, 60): 32})
    (tmp_path / "card/b.jpg").write_bytes(make_flir_jpeg(imread(path)))
    (tmp_path / "sheet.csv").write_text("file,site,asset,ambient,emissivity\nall,North,,5,\nb.jpg,,DS-4,,0.6\n")
    shutil.copy(PACKS_DIRECTORY / "dlt664.yaml", tmp_path / "ours.yaml")
    return tmp_path / "card"


def read_results(run):
    return [read_table(run / name) for name in ("frames.csv", "findings.csv")]


@pytest.mark.parametrize(
    "option", [("--ambient", "-10"), ("--standard", "ours.yaml"), ("--survey", "sheet.csv"), ("--unit", "F")]
)
def test_a_setting_is_kept_until_it_is_reset(card, tmp_path, capsys, monkeypatch, option):
    run = tmp_path / "run"
    exit_status = int(option[0] == "--ambient")  # air of -10 °C puts the TIFF's unit in doubt, so it is not measured
    assert run_cli("inspect", card, "--out", run, *option) == exit_status
    expected = read_results(run)
    monkeypatch.chdir(card)
    assert run_cli("inspect", card, "--out", run) == exit_status
    assert read_results(run) == expected
    assert f"Kept from the previous run: {option[0]} " in capsys.readouterr().err
    assert run_cli("inspect", card, "--out", run, "--reset-settings") == 0
    assert f"Changed {option[0]} from" in capsys.readouterr().err
    assert expected != read_results(run) == read_results(irinspect.inspect(card, tmp_path / "default").out)


def test_one_setting_changes_alone_and_is_reported(card, tmp_path, capsys):
    irinspect.inspect(card, run := tmp_path / "run", ambient_c=18, standard="dlt664")
    assert run_cli("inspect", card, "--out", run, "--ambient", 5) == 0
    assert "Changed --ambient from 18 to 5" in capsys.readouterr().err
    assert read_results(run) == read_results(irinspect.inspect(card, "fresh", ambient_c=5, standard="dlt664").out)


def test_an_edited_sheet_is_read_again_and_reported(card, tmp_path, capsys):
    irinspect.inspect(card, run := tmp_path / "run", survey="sheet.csv")
    (sheet := tmp_path / "sheet.csv").write_text(sheet.read_text().replace("North,,5", "North,,7"))
    assert run_cli("inspect", card, "--out", run) == 0
    assert "Changed ambient_c" in capsys.readouterr().err
    assert {row["ambient_c"] for row in read_table(run / "frames.csv")} == {"7.0"}


def test_a_new_sheet_with_an_air_temperature_replaces_the_stored_one(card, tmp_path):
    irinspect.inspect(card, run := tmp_path / "run", ambient_c=18)
    irinspect.inspect(card, run, survey="sheet.csv")
    assert {row["ambient_c"] for row in read_table(run / "frames.csv")} == {"5.0"}


def test_the_conditions_and_the_pack_outlive_their_files(card, tmp_path):
    irinspect.inspect(card, run := tmp_path / "run", survey="sheet.csv", standard="ours.yaml")
    write_spots(card / "new.tiff", {(40, 40): 70})
    expected = read_results(irinspect.inspect(card, "fresh", survey="sheet.csv", standard="ours.yaml").out)
    for name in ("sheet.csv", "ours.yaml"):
        (tmp_path / name).unlink()
    for _ in range(2):
        assert read_results(irinspect.inspect(card, run).out) == expected


def test_the_encoding_reaches_the_sheet_and_is_kept(card, tmp_path):
    (tmp_path / "gbk.csv").write_text("site,ambient\n朝阳变电站,5\n", encoding="gbk")
    assert run_cli("inspect", card, "--out", "run", "--survey", "gbk.csv", "--encoding", "gbk") == 0
    assert run_cli("inspect", card, "--out", "run") == 0
    assert {row["site"] for row in read_table(tmp_path / "run/frames.csv")} == {"朝阳变电站"}


def test_a_unit_in_the_sheet_applies_to_its_file_only(card, tmp_path):
    write_spots(card / "fahrenheit.tiff", {(80, 60): 212}, background_c=68)
    (tmp_path / "units.csv").write_text("file,unit\nfahrenheit.tiff,F\n")
    rows = read_table(irinspect.inspect(card, "run", survey="units.csv").out / "frames.csv")
    assert [float(row["max_c"]) for row in rows] == pytest.approx([32, 32, 100], abs=0.05)


def test_every_condition_has_a_column():
    assert set(conditions_table.c.keys()) == {"file", *Conditions.model_fields}
