from datetime import date
from pathlib import Path

import openpyxl
import pytest
import xlsxwriter

from irinspect import InputError
from irinspect.frames.discover import InputFile
from irinspect.inspection.survey_sheet.reader import SurveySheet

FIRST, SECOND, THIRD = NAMES = ("north/IR_1.jpg", "north/IR_2.jpg", "south/IR_1.jpg")
INPUTS = [InputFile(Path("/cards/May", name), name) for name in NAMES]
INPUTS += [InputFile(Path("/cards/May/run.seq"), f"run.seq#{number}", span=(number, number + 1)) for number in (1, 2)]
CLEAN_SHEET = """file,site,ambient_c,wind_m_s,load_a,rated_a,humidity
,Süd,20,5,,1200,65
north,,22.5,,300,,
north/IR_2.jpg,,,,600,,
"""
TABLE = "\nfile,ambient,load\nnorth,22.5,300\nIR_2,,600\n"
EQUIVALENT_SHEETS = {
    "semicolons": "Survey of May;;\n;;\nFILE;Site;Ambient (°C);Wind Speed [km/h];Load;Rated Current, kA;RH %\n"
    "All;Süd;20,0;18;-;1,2;65\n;;;;\nNorth\\;;2,25E+01;;300 A;;\nir_2;;n/a;;600;;\n",
    "units in cells": "Folder\tSubstation\tAir temp.\twind\tcurrent\trated\tHumidity\n"
    "*\tSüd\t68 °F\t18km/h\t\t1 200 A\t0,65\n"
    "north/*\t\t22.5ºC\t\t0,3 kA\nD:\\cards\\May\\north\\IR_2.JPG\t\t\t\t600\n",
    "units under the header": "Photo no.,site,ambient,wind,load,rated,humidity\n,,°F,km/h,A,kA,%\n"
    "all,Süd,68,18,,1.2,65\nnorth,,72.5,,300\nIR_2,,,,600",
    "pairs above": "Survey\nSite:,Süd\nDate,1 May\nAmbient,68,°F\nWind,5\nRated,1200\nHumidity,65\n" + TABLE,
    "pairs in one row": "Site,Süd,Ambient,20,Date,1 May,Wind (km/h),18,,Rated,1200,RH,65\n" + TABLE,
    "pairs in one cell": "Site: Süd\nAmbient: 20 °C,,Wind: 5\nRated = 1200\nHumidity: 65%\n" + TABLE,
    "a table above": "Site,Date,Ambient,Wind,Rated,Humidity\nSüd,1 May,20,5,1200,65\n" + TABLE,
}


def resolve_sheet(path, encoding=None, inputs=INPUTS, **overrides):
    sheet = SurveySheet.read(path, encoding)
    conditions = sheet.match_files(inputs).resolve_values(inputs, overrides).conditions
    return {name: value.to_dict() for name, value in conditions.items()}, sheet.notes


def resolve_csv(tmp_path, text, encoding=None, **options):
    (tmp_path / "survey.csv").write_bytes(text.encode(encoding or "utf-8"))
    return resolve_sheet(tmp_path / "survey.csv", encoding, **options)


def resolve_workbook(tmp_path, *tabs, merged_ranges=()):
    """A cell is a value or (value, number format). `merged_ranges` are in the last tab."""
    workbook = openpyxl.Workbook()
    for tab_number, rows in enumerate(tabs, 1):
        worksheet = workbook.create_sheet(f"Day {tab_number}")
        for row_number, row in enumerate(rows, 1):
            for column_number, cell in enumerate(row, 1):
                value, number_format = cell if isinstance(cell, tuple) else (cell, "General")
                worksheet.cell(row_number, column_number, value).number_format = number_format
    for merged_range in merged_ranges:
        worksheet.merge_cells(merged_range)
    workbook.save(tmp_path / "survey.xlsx")
    return resolve_sheet(tmp_path / "survey.xlsx")


def test_the_most_specific_row_takes_precedence(tmp_path):
    values, notes = resolve_csv(tmp_path, CLEAN_SHEET + "run.seq,,,,1,,\nrun.seq#2,,,,2,,\n", ambient_c=18)
    actual = [(file_values["ambient_c"], file_values.get("load_a")) for file_values in values.values()]
    assert actual == [(22.5, 300), (22.5, 600), (18, None), (18, 1), (18, 2)]
    assert {file_values["site"] for file_values in values.values()} == {"Süd"} and not notes


@pytest.mark.parametrize("layout", EQUIVALENT_SHEETS)
@pytest.mark.parametrize("encoding", [None, "utf-16", "cp1252"])
def test_a_typed_sheet_equals_a_clean_one(tmp_path, layout, encoding):
    assert resolve_csv(tmp_path, EQUIVALENT_SHEETS[layout], encoding)[0] == resolve_csv(tmp_path, CLEAN_SHEET)[0]


@pytest.mark.parametrize(
    "text",
    [
        "Site:;North\nAmbient;18,5;°C\nLoad;35 %\n",
        "Setting,Value,Unit\nSite,North,\nDate,1 May,\nAmbient,18.5,°C\nLoad,35,%",
        "Ambient,18.5,Load,35%\nSite,North\nClient,ACME",
        "Site,North\nDate,1 May\nClient,ACME\nJob,7\nCamera,E40\nAmbient,18.5\nLoad,35%",
        "site,ambient,load,client\nNorth,18.5,35%,ACME",
    ],
)
def test_a_sheet_without_a_file_column_applies_to_every_file(tmp_path, text):
    values, _ = resolve_csv(tmp_path, text)
    assert list(values.values()) == [{"site": "North", "ambient_c": 18.5, "load_percent": 35}] * len(INPUTS)


def test_pairs_may_name_their_file(tmp_path):
    values, _ = resolve_csv(tmp_path, "Ambient,5\nFolder,north\nFolder,south\nAmbient,9")
    assert [file_values.get("ambient_c") for file_values in values.values()] == [5, 5, 9, None, None]


def test_unit_scale_and_offset_apply_to_a_directory_or_a_file(tmp_path):
    values, _ = resolve_csv(tmp_path, "file;Unit;Scale;Offset\nnorth;°f\nIR_2;Kelvin\nsouth;;0,00390625;-273,15")
    assert [values[name] for name in NAMES] == [{"unit": "F"}, {"unit": "K"}, {"scale": 1 / 256, "offset_c": -273.15}]


def test_a_photo_column_is_the_file_column_only_if_there_is_no_other(tmp_path):
    for header in ("Photo,Thermogram", "Photo,File", "Date,Picture name"):
        values, _ = resolve_csv(tmp_path, f"{header},asset\nDC_2.jpg,IR_2.jpg,T1")
        assert (values[FIRST], values[SECOND]) == ({}, {"asset": "T1"})


def test_unused_columns_and_rows_are_noted(tmp_path):
    _, notes = resolve_csv(tmp_path, "Survey\nBreeze,3\nfile,ambiant,site\nIR_9.jpg,20,A\n")
    assert "`Breeze`" in notes[0] and "`ambiant`" in notes[1] and "row 4: `IR_9.jpg` matches no file" in notes[2]


def test_a_large_sheet_is_matched_and_its_notes_are_bounded(tmp_path):
    inputs = [InputFile(Path(f"/card/{index}.jpg"), f"{index}.jpg") for index in range(2000)]
    text = "file,asset\n" + "".join(f"{index}.jpg,T{index}\n" for index in range(4000))
    values, notes = resolve_csv(tmp_path, text, inputs=inputs)
    assert values == {f"{index}.jpg": {"asset": f"T{index}"} for index in range(2000)}
    assert len(notes) == 11 and "1,990 more rows match no file" in notes[-1]


def test_a_part_is_spelled_as_in_the_rule_pack(tmp_path):
    (path := tmp_path / "survey.csv").write_text("file,part\nall,Metal Joint")
    assert SurveySheet.read(path, part_names=["metal_joint"]).rows[0].values == {"part": "metal_joint"}
    with pytest.raises(InputError, match="row 2: the part `Metal Joint` is not one of bushing"):
        SurveySheet.read(path, part_names=["bushing"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file;load\nall;1,200", "thousands or decimals"),
        ("file,ambient\nall,75", "row 2, ambient: `75` is out of range"),
        ("file,ambient\nall,18,5", "more cells"),
        ("Ambient,18,5\n" + TABLE, "row 1, Ambient: `18 5` is not a number"),
        ("Wind,3,Bft\n" + TABLE, "unit `bft`"),
        ("file,wind (Bft)\nall,3", "unit `bft`"),
        ("file,ambient\nall,mild", "not a number"),
        ("file,unit\nall,2", "is not C, F or K"),
        ("file,ambient\nIR_1.jpg,20", "could be may/north/ir_1.jpg or may/south"),
        ("site,ambient\nA,20\nB,21", "another site"),
        ("file,ambient,air\nall,1,2", "two columns"),
        ("a,b\n1,2", "no header"),
        ("Aufnahme,asset,ambient\nother.tiff,T9,35", "`other.tiff` in the column `Aufnahme` looks like a file"),
        ("Ref,ambient\nIR_0999,35", "`IR_0999` in the column `Ref` looks like a file"),
        ("Where,ambient\nsouth,35", "`south` in the column `Where` looks like a file"),
        ('file,asset,ambient\nall,"12 inch clamp,20\nIR_2,T1,30\n', "line 2 has a quote"),
    ],
)
def test_an_ambiguous_sheet_is_an_error_that_names_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        resolve_csv(tmp_path, text)


def test_a_merged_cell_applies_to_each_of_its_rows(tmp_path):
    rows = [[], ["Survey"], [], ["file", "site", "bay", "emissivity"], [FIRST, "North", None, 0.6], [SECOND], [THIRD]]
    values, _ = resolve_workbook(tmp_path, rows, merged_ranges=["A2:D2", "B5:C7", "D5:D6"])
    assert [values[name] for name in NAMES] == [{"site": "North", "emissivity": 0.6}] * 2 + [{"site": "North"}]


def test_a_header_may_be_merged_over_two_rows(tmp_path):
    rows = [["file", "asset", "Conditions"], [None, None, "ambient", "wind"], [FIRST, "T1", 5, 2]]
    values, _ = resolve_workbook(tmp_path, rows, merged_ranges=["A1:A2", "B1:B2", "C1:D1"])
    assert (values[FIRST], values[SECOND]) == ({"asset": "T1", "ambient_c": 5, "wind_m_s": 2}, {})


def test_every_tab_is_read_and_its_values_apply_to_its_files(tmp_path):
    values, notes = resolve_workbook(
        tmp_path,
        [["Site", "Hill"]],
        [["Ambient", 5], ["file", "ambient", "load"], [FIRST, None, 100], [SECOND, 6]],
        [["Ambient", 9], ["load", "file"], [300, THIRD]],
        [["weather"], ["sun"], ["rain"]],
        [["Remarks"], ["none"]],
    )
    assert [(values[name]["ambient_c"], values[name].get("load_a")) for name in NAMES] == [
        (5, 100),
        (6, None),
        (9, 300),
    ]
    assert values["run.seq#1"] == {"site": "Hill"}
    assert len(notes) == 2 and "`Day 4`" in notes[0] and "`Day 5`" in notes[1]


def test_number_formats_give_units_and_names(tmp_path):
    header = ["file", "ambient", "distance", "load", "emissivity", "asset", "bay"]
    row = ["all", (41, '0" °F"'), (30, '0" ft"'), (0.35, "0%"), (0.95, "0.0"), (7, "000"), (date(2026, 3, 1), "m-d")]
    expected = {
        "ambient_c": 5,
        "distance_m": 9.144,
        "load_percent": 35,
        "emissivity": 0.95,
        "asset": "007",
        "bay": "3-1",
    }
    assert resolve_workbook(tmp_path, [header, row])[0][FIRST] == expected


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("=2+3", "cell B2 holds a formula"), ((date(2026, 5, 18), "d.mm"), "the date 2026-05-18.* is not a number")],
)
def test_a_cell_without_a_number_is_an_error_that_names_it(tmp_path, cell, cause):
    with pytest.raises(InputError, match=cause):
        resolve_workbook(tmp_path, [["file", "ambient"], ["all", cell]])


@pytest.mark.parametrize("stored_result", [5, 0])
def test_a_formula_needs_a_calculated_result_only_where_it_is_used(tmp_path, stored_result):
    with xlsxwriter.Workbook(path := tmp_path / "survey.xlsx") as workbook:
        worksheet = workbook.add_worksheet()
        worksheet.write_row(0, 0, ["file", "ambient", "total"])
        worksheet.write_row(1, 0, ["all", None, "=1+1"])
        worksheet.write_formula("B2", "=2+3", None, stored_result)  # 0 is the library's placeholder
    if stored_result:
        assert resolve_sheet(path)[0][FIRST] == {"ambient_c": 5}
    else:
        with pytest.raises(InputError, match="cell B2 holds a formula"):
            resolve_sheet(path)
