import doctest
import os
from collections import Counter

import numpy as np
import pytest
import tifffile
from factories import encode_image, make_flir_jpeg, make_ramp, make_state_grid_jpeg, read_table, run_cli
from run_factories import write_card

import irinspect
from irinspect.inspection.tables import FINDING_COLUMNS

TABLE_NAMES = ("frames.csv", "detections.csv", "findings.csv")


@pytest.fixture
def card(tmp_path):
    return write_card(tmp_path / "survey [1] *", {"0.tiff": 8, "1.tiff": 0, "2.tiff": 50})


def read_tables(run):
    return [(run / name).read_bytes() for name in TABLE_NAMES]


def test_bad_files_fail_alone_with_their_cause(card):
    (card / "一号").mkdir()
    files = {
        "empty.jpg": (b"", "failed", "is empty"),
        "cut.JPG": (make_flir_jpeg(make_ramp())[:900], "failed", "cut short"),
        "erased.jpg": (bytes(900), "failed", "unknown format"),
        "notes.docx": (b"PK\3\4 and so on", "ignored", "document"),
        "photo.png": (encode_image(np.zeros((30, 900, 3), np.uint8)), "no_temperatures", "no temperature"),
        "一号/0.tiff": (make_state_grid_jpeg(make_ramp(1, 1)), "ok", ""),
        "._0.tiff": (b"\0\5", "ignored", "system"),
        "Thumbs.db": (b"x", "ignored", "system"),
    }
    for name, (content, *_) in files.items():
        (card / name).write_bytes(content)
    (card / "loop").symlink_to(card)
    (card / "gone.jpg").symlink_to(card / "nothing")
    assert run_cli("inspect", card, "--out", card / "run", "--ambient", "20,5") == 1
    rows = {row["file"]: row for row in read_table(card / "run/frames.csv")}
    assert set(rows) == {*files, "gone.jpg", "0.tiff", "1.tiff", "2.tiff"}
    for name, (_, status, cause) in files.items():
        assert rows[name]["status"] == status and cause in rows[name]["message"]
    assert rows["photo.png"]["max_c"] == "" and rows["gone.jpg"]["status"] == "failed"
    findings = read_table(card / "run/findings.csv")
    assert [(row["file"], row["grade"]) for row in findings] == [("2.tiff", "major"), ("0.tiff", "probable")]
    celsius = tifffile.imread(card / "2.tiff")
    assert celsius[int(findings[0]["y"]), int(findings[0]["x"])] == celsius.max() == np.float32(rows["2.tiff"]["max_c"])
    assert float(findings[0]["above_ambient_k"]) == pytest.approx(celsius.max() - 20.5, abs=0.06)


def test_tables_keep_their_header_when_nothing_could_be_done(tmp_path):
    (tmp_path / "in").mkdir()
    assert run_cli("inspect", tmp_path / "in", "--out", tmp_path / "run") == 2
    (tmp_path / "in/a.jpg").touch()
    result = irinspect.inspect(tmp_path / "in", tmp_path / "run")
    assert result.exit_status == 2 and result.to_dataframe().shape == (0, len(FINDING_COLUMNS))
    headers = [content.decode().splitlines()[0] for content in read_tables(tmp_path / "run")]
    assert headers[0].startswith("file,status,message,width,height,min_c,max_c,mean_c")
    assert headers[1].startswith("file,label,score,x1,y1,x2,y2")
    assert headers[2].startswith("file,kind,x,y,max_c,reference_c,delta_k,grade,reason")


def test_the_result_holds_the_rows_of_findings_csv(card, tmp_path):
    result = irinspect.inspect(card, tmp_path / "run")
    rows, table = read_table(tmp_path / "run/findings.csv"), result.to_dataframe()
    assert (result.frames, result.findings) == ({"ok": 3}, Counter(major=1, probable=1))
    assert result.detections == len(read_table(tmp_path / "run/detections.csv"))
    assert [(record.finding_id, record.finding.max_c) for record in result.finding_records] == [
        (row["finding_id"], float(row["max_c"])) for row in rows
    ]
    assert list(table.columns) == list(rows[0]) and table["delta_k"].tolist() == [float(row["delta_k"]) for row in rows]


def test_the_documented_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = doctest.DocTestFinder().find(irinspect.inspect)
    failure_count, attempt_count = doctest.DocTestRunner().run(example)
    assert failure_count == 0 < attempt_count


def test_names_start_with_what_distinguishes_several_paths(tmp_path):
    for day in ("monday", "friday"):
        (tmp_path / day / "ir").mkdir(parents=True)
        tifffile.imwrite(tmp_path / day / "ir/a.tiff", make_ramp())
    irinspect.inspect([tmp_path / "monday/ir", tmp_path / "friday/ir/a.tiff", tmp_path / "monday/ir"], tmp_path / "run")
    assert [row["file"] for row in read_table(tmp_path / "run/frames.csv")] == ["friday/ir/a.tiff", "monday/ir/a.tiff"]


def test_names_that_are_not_unicode_are_escaped(tmp_path):
    card = write_card(tmp_path / os.fsdecode(b"caf\xe9"), {os.fsdecode(b"\xff.tiff"): 8})
    for _ in range(2):
        assert [record.file for record in irinspect.inspect(card, card / "run").finding_records] == ["\\xff.tiff"]
    assert run_cli("report", card / "run") == 0


def test_the_unit_is_validated_for_each_directory_as_a_whole(tmp_path):
    for name, offsets in {"celsius": (0, 3, 5, 8), "fahrenheit": (45, 50, 48, 1), "mixed": (2, 4, 6, 273)}.items():
        (tmp_path / "in" / name).mkdir(parents=True)
        for index, offset in enumerate(offsets):
            tifffile.imwrite(tmp_path / "in" / name / f"{index}.tif", make_ramp() + np.float32(offset))
    irinspect.inspect(tmp_path / "in", tmp_path / "run")
    refused_names = [row["file"] for row in read_table(tmp_path / "run/frames.csv") if "--unit" in row["message"]]
    assert refused_names == [*(f"fahrenheit/{index}.tif" for index in range(4)), "mixed/3.tif"]


def test_real_thermograms_in_fahrenheit_are_not_taken_as_celsius(data, tmp_path):
    (card := tmp_path / "in").mkdir()
    for path in sorted((data / "substation-thermal/train/celsius").iterdir())[::20]:
        tifffile.imwrite(card / path.name, tifffile.imread(path) * 1.8 + 32)
    assert set(irinspect.inspect(card, tmp_path / "run").frames) == {"no_temperatures"}
    assert set(irinspect.inspect(card, tmp_path / "run", unit="F").frames) == {"ok"}


def test_a_repeated_run_reads_only_what_changed_and_equals_a_new_run(card, tmp_path, capsys):
    irinspect.inspect(card, tmp_path / "run")
    (card / "0.tiff").unlink()
    old_status = (card / "1.tiff").stat()
    write_card(card, {"1.tiff": 30, "new.tiff": 30}, first_seed=6)
    os.utime(card / "1.tiff", ns=(old_status.st_atime_ns, old_status.st_mtime_ns))
    for options, expected_count in (((), 1), (("--ambient", 5), 0)):
        capsys.readouterr()
        assert run_cli("inspect", card, "--out", tmp_path / "run", *options) == 0
        assert capsys.readouterr().err.count("of 3 files are unchanged") == expected_count
        new_run = tmp_path / f"new{len(options)}"
        assert run_cli("inspect", card, "--out", new_run, *options) == 0
        assert read_tables(tmp_path / "run") == read_tables(new_run)
    assert (tmp_path / "run/report.html").read_text(encoding="utf-8").count('"thermogram":') == 3


def test_unchanged_files_are_neither_decoded_nor_hashed_again(card, tmp_path, monkeypatch):
    irinspect.inspect(card, tmp_path / "run")
    for name in ("batch.tasks.read_frame", "batch.planning.compute_identity", "inspection.frame_store.load_preview"):
        monkeypatch.setattr(f"irinspect.{name}", lambda *_, name=name, **__: pytest.fail(f"{name} was called"))
    assert irinspect.inspect(card, tmp_path / "run").frames == {"ok": 3}


def test_a_report_is_written_again_without_the_inputs(card, tmp_path):
    page = irinspect.inspect(card, run := tmp_path / "run").report
    expected = [*read_tables(run), page.read_bytes()]
    card.rename(tmp_path / "elsewhere")
    for path in (page, *run.glob("*.csv")):
        path.unlink()
    assert irinspect.report(run) == page
    assert [*read_tables(run), page.read_bytes()] == expected


def test_a_name_is_never_a_spreadsheet_formula(card, tmp_path):
    (card / "2.tiff").rename(card / "=1+1.tiff")
    irinspect.inspect(card, tmp_path / "run")
    assert read_table(tmp_path / "run/findings.csv")[0]["file"] == "'=1+1.tiff"
