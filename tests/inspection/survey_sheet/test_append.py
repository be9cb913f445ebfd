import zipfile
from datetime import date

import openpyxl
import pytest
import xlsxwriter
from factories import encode_workbook, hash_directory, run_cli

from irinspect import InputError, write_sheet
from irinspect.frames.discover import discover_files
from irinspect.inspection.survey_sheet.reader import SurveySheet
from irinspect.inspection.survey_sheet.table import load_sheet_table, write_sheet_table


@pytest.fixture
def card(tmp_path):
    (tmp_path / "card/Süd").mkdir(parents=True)
    for name in ("IR_1.jpg", "=2.jpg", "Süd/IR_3.jpg", "DJI_0004_W.JPG", "clip.mp4"):
        (tmp_path / "card" / name).touch()
    return tmp_path / "card"


def resolve_values(path, card, encoding=None):
    files = discover_files([card])
    return SurveySheet.read(path, encoding).match_files(files).resolve_values(files, {})


@pytest.mark.parametrize(
    ("encoding", "option"), [("utf-8", None), ("utf-8-sig", None), ("utf-16", None), ("cp1252", "cp1252")]
)
def test_a_csv_sheet_gets_rows_in_its_own_form(card, tmp_path, encoding, option):
    text = "Survey of May;;\r\nAsset;Photo;Auftrag Nr.\r\nTü 1;ir_1;0017"
    (path := tmp_path / "filled.csv").write_bytes(text.encode(encoding))
    for _ in range(2):
        assert run_cli("sheet", card, "--append", path, *(("--encoding", option) if option else ())) == 0
        assert path.read_bytes() == f"{text}\r\n;'=2.jpg;\r\n;Süd/;\r\n;Süd/IR_3.jpg;\r\n".encode(encoding)


def test_a_workbook_keeps_its_formulas_with_their_results_its_formats_and_its_other_tabs(card, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "filled.xlsx") as workbook:
        worksheet, bold = workbook.add_worksheet("Files"), workbook.add_format({"bold": True})
        worksheet.write_row("A1", ["Load", "File", "Order"], bold)
        worksheet.write_formula("A2", "=100*3", None, 300)
        worksheet.write_row("B2", ["IR_1.jpg", 17])
        for reference in ("A3", "C3", "B5", "C9"):
            worksheet.write_blank(reference, None, bold)
        workbook.add_worksheet("Notes").write("A1", "Bring the key")
    original_bytes, expected_values = path.read_bytes(), resolve_values(path, card)
    assert expected_values.conditions["IR_1.jpg"].load_a == 300

    new_path = write_sheet(card, tmp_path / "new.xlsx", append=path)
    assert path.read_bytes() == original_bytes and resolve_values(new_path, card) == expected_values
    worksheet = openpyxl.load_workbook(new_path)["Files"]
    assert [cell.value for cell in worksheet["B"][:6]] == ["File", "IR_1.jpg", "=2.jpg", "Süd/", "Süd/IR_3.jpg", None]
    assert (worksheet["A2"].value, worksheet["B3"].data_type, worksheet["B5"].font.bold) == ("=100*3", "s", True)
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(new_path) as new:
        assert [name for name in old.namelist() if old.read(name) != new.read(name)] == ["xl/worksheets/sheet1.xml"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("card/survey.csv", b"file,asset\nIR_1,T1", "holds the inputs"),
        ("pairs.csv", b"site,North", "no `file` column"),
        ("degrees.csv", "file,ambient (°C)\nIR_1,5".encode("cp1252"), "was not changed"),
    ],
)
def test_a_sheet_that_cannot_take_the_rows_is_not_changed(card, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    checksums = hash_directory(tmp_path)
    with pytest.raises(InputError, match=cause):
        write_sheet(card, append=tmp_path / name)
    assert hash_directory(tmp_path) == checksums


def test_unknown_columns_and_pairs_are_passed_through(card, tmp_path):
    (path := tmp_path / "s.csv").write_text("Client:,ACME\nfile,Order,Note\nSüd,7,\nIR_3,8,loose\nIR_3,8,rusty")
    cells = resolve_values(path, card).extra_cells
    assert cells["IR_1.jpg"] == {"Client": "ACME"}
    assert cells["Süd/IR_3.jpg"] == {"Client": "ACME", "Order": "8", "Note": "loose; rusty"}


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        *((text, "2026-03-04") for text in ("2026-03-04", "2026/3/4 10:15", "4.3.2026", "4 Mar 2026", "2026年3月4日")),
        (date(2026, 3, 4), "2026-03-04"),
        ("3/14/2026", "2026-03-14"),
        *((text, None) for text in ("03/04/2026", "4.3.26", "Tuesday")),
    ],
)
def test_a_date_is_read_only_if_it_is_certain(card, tmp_path, cell, expected):
    (path := tmp_path / "s.xlsx").write_bytes(encode_workbook(["file", "Date"], ["all", cell]))
    conditions, extra_cells = resolve_values(path, card)
    assert conditions["IR_1.jpg"].date == expected
    assert extra_cells.get("IR_1.jpg") == (None if expected else {"Date": cell})


@pytest.mark.parametrize("name", ["table.csv", "table.xlsx"])
def test_the_table_of_a_sheet_gives_each_file_the_same_values(card, tmp_path, name):
    (card / "survey.csv").write_text(
        "Site;North\nAmbient;41 °F\n\nPhoto;Load;Phase;Order\nSüd;35 %;;7\nIR_1;1,2345 kA;L1;\nDJI_0004_W;;L2;"
    )
    table = load_sheet_table(card)
    assert [row[0] for row in table.rows] == ["all", "=2.jpg", "DJI_0004_W.JPG", "IR_1.jpg", "Süd/", "Süd/IR_3.jpg"]
    assert (table.columns[-1], table.rows[0][1], table.rows[4][-1]) == ("Order", "North", "7")
    write_sheet_table(table, tmp_path / name)
    assert resolve_values(tmp_path / name, card) == resolve_values(card / "survey.csv", card)
