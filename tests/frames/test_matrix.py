import numpy as np
import pytest
from factories import encode_workbook, format_matrix, make_spot_grid, read_content

from irinspect import InputError, read_frame

GRID = (np.add.outer(np.arange(6), np.arange(10)) * 0.7 + np.random.default_rng(0).normal(12, 0.3, (6, 10))).round(1)


def format_numbered_matrix(grid, delimiter, decimal_separator):
    lines = format_matrix(grid, delimiter, decimal_separator).splitlines()
    header = delimiter.join(["", *map(str, range(1, grid.shape[1] + 1))])
    return "\r\n".join([header, *(f"{number}{delimiter}{line}" for number, line in enumerate(lines, 1))])


def format_with_marker(grid, mask, marker):
    return "".join(",".join(row) + "\n" for row in np.where(mask, marker, np.char.mod("%.2f", grid)))


FLIR_TOOLS = (
    "File: ,C:\\IR (F)\\1.jpg\n\n" + "Frame 1" + "".join(f",{line}\n" for line in format_matrix(GRID).splitlines())
)
FORMS = {
    "plain": (format_matrix(GRID), True),
    "bom and blank rows": ("\ufeff" + format_matrix(GRID, line_end="\r\n\r\n"), True),
    "semicolons": (format_matrix(GRID, delimiter=";", decimal_separator=",", line_end=";\n"), True),
    "quoted decimal commas": (format_matrix(GRID, decimal_separator=",", cell_format='"{}"'), True),
    "spaces": (format_matrix(GRID, delimiter="   ", decimal_separator=","), True),
    "comma and space": (format_matrix(GRID, delimiter=", "), True),
    "flir tools": (FLIR_TOOLS, True),
    "title padded by a spreadsheet": (
        ("Temperature en °C" + ";" * 9 + "\n" + ";" * 9 + "\n" + format_matrix(GRID, delimiter=";")).encode("cp1252"),
        False,
    ),
    "smartview": (
        ("Alle Temperaturen in °F.\r\n\r\n" + format_numbered_matrix(GRID * 1.8 + 32, "\t", ",")).encode("utf-16"),
        False,
    ),
    "kelvin": ("Temperature [K]\n" + format_numbered_matrix(GRID + 273.15, ",", "."), False),
    "numbered with decimals": (
        format_matrix([np.arange(11)]).replace("0.00", "", 1) + format_matrix(np.c_[1:7, GRID]),
        True,
    ),
    "units in cells": (format_matrix(GRID, delimiter="\t", cell_format="{} °C"), False),
    "workbook": (encode_workbook(["in ℃"], [], *([None, *row] for row in GRID.tolist())), False),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_grid(tmp_path, form):
    frame = read_content(tmp_path, FORMS[form][0])
    assert frame.celsius == pytest.approx(GRID, abs=0.01)
    assert frame.unit_assumed == FORMS[form][1]


@pytest.mark.parametrize("seed", range(30))
def test_a_random_grid_is_read_unchanged(tmp_path, seed):
    rng = np.random.default_rng(seed)
    grid = rng.normal(0, 20, rng.integers(5, 40, 2)).round(2)
    grid[2, 2] = np.nan
    delimiter, decimal_separator = [(",", "."), (";", ","), ("\t", "."), (" ", ".")][seed % 4]
    content = (
        format_numbered_matrix(grid, delimiter, decimal_separator)
        if seed % 3
        else format_matrix(grid, delimiter, decimal_separator)
    )
    assert read_content(tmp_path, content).celsius == pytest.approx(grid, abs=1e-4, nan_ok=True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (format_matrix(GRID)[:-22], "cut short"),
        (format_matrix(GRID)[:-50], "cut short"),
        (format_matrix(GRID, decimal_separator=","), "commas both"),
        (format_matrix(GRID).replace(f"{GRID[3, 0]:.2f}", "err", 1), "'err'"),
        (FLIR_TOOLS + FLIR_TOOLS.split("\n\n")[1], "several frames"),
        ("°C or °F\n" + format_matrix(GRID), "both C and F"),
        ("a,b,c,d,e,f,g,h,i,j\n" + format_matrix(GRID), "no table"),
        ("Bay 3 was off.\nCall back on Monday.\n", "no table"),
    ],
)
def test_an_ambiguous_matrix_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read_content(tmp_path, content)


@pytest.mark.parametrize(
    ("title", "unit"),
    [
        *((f"測溫單位,{word}", "C") for word in ("攝氏", "摄氏", "섭씨")),
        *((f"測溫單位,{word}", "F") for word in ("華氏", "华氏", "화씨")),
        ("Unit,F", "F"),
        ("Temperature unit: K", "K"),
        ("degrees F", "F"),
        ("Градусы Фаренгейта", "F"),
        ("Distance unit,ft", None),
    ],
)
def test_the_unit_is_read_from_the_title(tmp_path, title, unit):
    frame = read_content(
        tmp_path, title + "\n" + format_matrix({"F": GRID * 1.8 + 32, "K": GRID + 273.15}.get(unit, GRID))
    )
    assert frame.celsius == pytest.approx(GRID, abs=0.01)
    assert frame.stored_unit == unit


@pytest.mark.parametrize(("word", "encoding"), [("华氏", "gbk"), ("華氏", "gbk"), ("화씨", "cp949")])
def test_a_code_page_must_be_named(tmp_path, word, encoding):
    content = (f"{word}\n" + format_matrix(GRID * 1.8 + 32)).encode(encoding)
    with pytest.raises(InputError, match="--encoding"):
        read_content(tmp_path, content)
    assert read_content(tmp_path, content, encoding=encoding).celsius == pytest.approx(GRID, abs=0.01)


@pytest.mark.parametrize("marker", ["---", "#NUM!", "#DIV/0!", "#ZAHL!", "", "NaN", "n/a", "—", "-9999", "-inf"])
@pytest.mark.parametrize("region", [np.s_[:20, :30], np.s_[50:, 2:], np.s_[:3, 1:-1]])
def test_missing_cells_keep_their_rows(tmp_path, marker, region):
    grid, mask = make_spot_grid(), np.zeros((60, 80), bool)
    mask[region] = True
    frame = read_content(tmp_path, "Temperature (°C)\n" + format_with_marker(grid, mask, marker))
    assert np.allclose(frame.celsius, np.where(mask, np.nan, grid), atol=0.01, equal_nan=True)


@pytest.mark.parametrize("region", [np.s_[:20, :30], np.s_[:2]])
def test_rows_with_an_unknown_marker_are_refused_and_not_dropped(tmp_path, region):
    (mask := np.zeros((60, 80), bool))[region] = True
    with pytest.raises(InputError, match="row 1, column 1 of its table holds 'bad'"):
        read_content(tmp_path, format_with_marker(make_spot_grid(), mask, "bad"))


@pytest.mark.parametrize("marker", [">150.0", "> 150", "≥150 °C", "inf", "OL", "", "#NUM!"])
def test_over_range_cells_are_lower_bounds(tmp_path, marker):
    grid = make_spot_grid(rise_k=200)
    frame = read_content(tmp_path, format_with_marker(grid, grid > 150, marker))
    assert np.array_equal(frame.clipped_mask, grid > 150)
    assert frame.celsius[30, 40] == pytest.approx(150 if "150" in marker else grid[grid <= 150].max(), abs=0.01)


def test_a_workbook_may_omit_empty_cells(tmp_path):
    rows = GRID.tolist()
    rows[0], rows[3] = rows[0][:7], rows[3][:8]
    assert read_content(tmp_path, encode_workbook(*rows)).valid_mask.sum(axis=1).tolist() == [7, 10, 10, 8, 10, 10]


@pytest.mark.parametrize(
    ("name", "shape", "max_c"),
    [
        ("matrices/hikmicro_fahrenheit.csv", (96, 128), 21.9),
        ("matrices/hikmicro_fahrenheit_gbk.csv", (96, 128), 21.9),
        ("matrices/hikmicro_celsius_hot.csv", (96, 128), 90.1),
        ("grids/dashes.csv", (288, 384), 31.9),
    ],
)
def test_exported_samples(data, name, shape, max_c):
    celsius = read_frame(data.parent / "cases" / name, encoding="gbk").celsius
    assert (celsius.shape, np.nanmax(celsius)) == (shape, pytest.approx(max_c, abs=0.05))
