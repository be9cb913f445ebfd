"""Adding rows to a user's CSV file or workbook. Everything that it already holds stays as it is."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Sequence
from xml.dom.minidom import Document, Element

from irinspect.runtime.errors import InputError
from irinspect.storage.atomic_writes import escape_formula
from irinspect.storage.spreadsheets import decode_with_encoding
from irinspect.storage.tables import select_delimiter
from irinspect.storage.workbook_reader import find_worksheet_member

_MAX_WORKSHEET_BYTES = 32 * 2**20  # about 100,000 filled rows
_XML_CONTROL_CHARACTERS = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f]")


def append_csv_rows(
    data: bytes, rows: Sequence[Sequence[str]], score_header: Callable[[list[str]], int], encoding: str | None
) -> bytes:
    """Return the CSV file `data` followed by `rows`, in its own encoding, delimiter and line ending.

    Args:
        data: The content of the file.
        rows: The cells of each new row.
        score_header: As for `read_tables`.
        encoding: The encoding of a file that is not Unicode.

    Raises:
        InputError: The file's encoding cannot hold a cell.
    """
    text, file_encoding = decode_with_encoding(data, encoding)
    line_end = match[0] if (match := re.search(r"\r\n?|\n", text)) else "\r\n"
    stream = io.StringIO(newline="")
    stream.write("" if text.endswith(("\r", "\n")) else line_end)
    writer = csv.writer(stream, delimiter=select_delimiter(text, score_header), lineterminator=line_end)
    writer.writerows(map(escape_formula, row) for row in rows)
    try:
        return data + stream.getvalue().encode(file_encoding)
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        raise InputError(f"is in the encoding {file_encoding}, which has no {character!r}; save it as UTF-8.") from None


def append_worksheet_cells(
    data: bytes, worksheet_name: str, column_index: int, last_row_number: int, texts: Sequence[str]
) -> bytes:
    """Return the workbook `data` with `texts` in one column of a worksheet, below its last filled row.

    The worksheet's XML is edited, because openpyxl drops the stored results of formulas when it saves a workbook.

    Args:
        data: The content of the workbook.
        worksheet_name: The worksheet.
        column_index: The column, from 0.
        last_row_number: The last row that shows any text, from 1. Later rows may have formats and formulas.
        texts: The new cells, from the top.

    Raises:
        InputError: The workbook is corrupt, or the worksheet is too large.
    """
    from defusedxml.minidom import parseString

    member_name, output = find_worksheet_member(data, worksheet_name), io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(output, "w") as target:
        if source.getinfo(member_name).file_size > _MAX_WORKSHEET_BYTES:
            raise InputError(f"has a tab over the limit of {_MAX_WORKSHEET_BYTES >> 20} MB for adding rows.")
        document = parseString(source.read(member_name).decode())  # unlike ElementTree, it keeps namespace prefixes
        _insert_cells(document, column_index + 1, last_row_number, texts)
        for member in source.infolist():
            target.writestr(member, document.toxml("utf-8") if member.filename == member_name else source.read(member))
    return output.getvalue()


def _insert_cells(document: Document, column_number: int, last_row_number: int, texts: Sequence[str]) -> None:
    from openpyxl.utils.cell import get_column_letter, range_boundaries

    (sheet_data,) = document.getElementsByTagNameNS("*", "sheetData")
    rows, row_number = _index_children(sheet_data), last_row_number
    for text in texts:
        while True:  # a cell with a formula that shows nothing is skipped
            row_number += 1
            row = _get_or_insert_child(document, sheet_data, rows, row_number, "row", str(row_number))
            reference = f"{get_column_letter(column_number)}{row_number}"
            cell = _get_or_insert_child(document, row, _index_children(row), column_number, "c", reference)
            if not cell.getElementsByTagNameNS("*", "f"):
                break
        if row.hasAttribute("spans"):
            row.removeAttribute("spans")
        for child in list(cell.childNodes):
            cell.removeChild(child)
        cell.setAttribute("t", "inlineStr")
        text_element = cell.appendChild(_create_child(document, cell, "is")).appendChild(
            _create_child(document, cell, "t")
        )
        text_element.setAttribute("xml:space", "preserve")
        text_element.appendChild(document.createTextNode(_XML_CONTROL_CHARACTERS.sub("\ufffd", text)))
    for dimension in document.getElementsByTagNameNS("*", "dimension"):
        _, _, max_column, max_row = range_boundaries(dimension.getAttribute("ref"))
        last_column = get_column_letter(max(max_column or 1, column_number))
        dimension.setAttribute("ref", f"A1:{last_column}{max(max_row or 1, row_number)}")


def _index_children(parent: Element) -> dict[int, Element]:
    """Return the rows or the cells in `parent` by their number. One without a reference follows the previous one."""
    from openpyxl.utils.cell import coordinate_to_tuple

    children, number = {}, 0
    for child in parent.childNodes:
        if isinstance(child, Element) and child.localName in ("row", "c"):
            reference = child.getAttribute("r") or str(number + 1)
            number = int(reference) if reference.isdigit() else coordinate_to_tuple(reference)[1]
            children[number] = child
    return children


def _get_or_insert_child(
    document: Document, parent: Element, children: dict[int, Element], number: int, name: str, reference: str
) -> Element:
    """`children` is the result of `_index_children`. Numbers must be requested in ascending order."""
    if number in children:
        return children[number]
    child = _create_child(document, parent, name)
    child.setAttribute("r", reference)
    is_last = number > next(reversed(children), 0)
    following = None if is_last else next(element for other, element in children.items() if other > number)
    return parent.insertBefore(child, following)


def _create_child(document: Document, parent: Element, name: str) -> Element:
    return document.createElementNS(parent.namespaceURI, f"{parent.prefix}:{name}" if parent.prefix else name)
