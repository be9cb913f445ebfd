import openpyxl

from irinspect.storage import workbook_writer


def test_rows_past_the_limit_continue_in_another_worksheet(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook_writer, "MAX_ROWS_PER_WORKSHEET", 2)
    workbook_writer.write_workbook(tmp_path / "a.xlsx", {"Rows": (["n"], [[1], [2], [3]])})
    workbook = openpyxl.load_workbook(tmp_path / "a.xlsx")
    assert {sheet.title: list(sheet.values) for sheet in workbook} == {
        "Rows": [("n",), (1,), (2,)],
        "Rows 2": [("n",), (3,)],
    }


def test_text_is_never_a_formula_a_link_or_a_number(tmp_path):
    workbook_writer.write_workbook(tmp_path / "a.xlsx", {"Rows": ("abcd", [["=1+1", "mailto:a", "007", "x\ud83d"]])})
    _, cells = openpyxl.load_workbook(tmp_path / "a.xlsx")["Rows"].rows
    assert [cell.value for cell in cells] == ["=1+1", "mailto:a", "007", "x\\ud83d"]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}
