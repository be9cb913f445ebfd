import numpy as np
import openpyxl
import pytest

from irinspect import InputError
from irinspect.storage.tables import read_columns


@pytest.mark.parametrize("seed", range(20))
def test_a_table_is_equal_however_it_is_saved(tmp_path, seed):
    rng = np.random.default_rng(seed)
    delimiter, newline = rng.choice([",", ";", "\t", ", "]), rng.choice(["\n", "\r\n", "\r", "\n\n"])
    rows = [["Visit", "note", rng.choice(["ID", "id"])], ["v 1", '"x\ny"', "a"], ["", "", ""], ['"v;,2"', '5" x', "b"]]
    text = rng.choice(["", "\ufeff", "Survey of May" + newline]) + newline.join(delimiter.join(row) for row in rows)
    (tmp_path / "t.csv").write_bytes(text.encode())
    assert [cells for _, cells in read_columns(tmp_path / "t.csv", ("id", "visit"))] == [["a", "v 1"], ["b", "v;,2"]]


@pytest.mark.parametrize(
    "rows",
    ['b,"12 inch,1', 'b,"12 inch,1\nc,x,2\n', 'b,"x,1\nc,"y",2', 'b,"x,1\nc,5",2', 'b,"x,1\n' + "c,x,2\n" * 30_000],
    ids=range(5),
)
def test_an_unclosed_quote_is_an_error_that_names_its_line(tmp_path, rows):
    (tmp_path / "t.csv").write_text(f'id,note,visit\na,"two\nlines",1\n{rows}')
    with pytest.raises(InputError, match="line 4 has a quote"):
        read_columns(tmp_path / "t.csv", ("id", "visit"))


def test_every_visible_worksheet_is_read(tmp_path):
    workbook = openpyxl.Workbook()
    for name, state in (("a", "visible"), ("b", "hidden"), ("c", "visible")):
        worksheet = workbook.create_sheet(name)
        worksheet.sheet_state = state
        worksheet.append(["id"])
        worksheet.append([name])
    workbook.save(tmp_path / "t.xlsx")
    assert read_columns(tmp_path / "t.xlsx", ["id"]) == [(2, ["a"]), (2, ["c"])]
