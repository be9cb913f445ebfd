"""The layout of one worksheet: a table under a header, `name, value` pairs for the whole survey, or both."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from irinspect.inspection.survey_sheet.cells import (
    EXTRA_PREFIX,
    FILE_FIELD,
    Column,
    Values,
    is_date_header,
    is_unit_of,
    parse_cell,
    parse_extra_cell,
    parse_header,
    parse_header_row,
)
from irinspect.runtime.errors import InputError
from irinspect.storage.tables import MAX_ROWS_TO_HEADER, TableRow
from irinspect.storage.workbook_reader import Cell

_FILE_COLUMN = Column(FILE_FIELD)
_MAX_JOINED_LENGTH = 10_000
_FILE_NAME = re.compile(r".*\.[a-z]\w{1,3}(#\d+)?|[a-z]{1,6}[ _-]?\d{3,}\w*|.*[/\\]", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")
_INLINE_PAIR = re.compile(r"([^:：=]{1,80})[:：=](.*)", re.DOTALL)


@dataclass(frozen=True)
class SurveyRow:
    """The values that one row sets.

    Attributes:
        location: The worksheet and row, for messages.
        target: The file or directory that the row names; empty for the whole survey.
        values: The fields of `Conditions` that it sets, and its cells in unknown columns.
    """

    location: str
    target: str
    values: Values

    @property
    def known_values(self) -> Values:
        """`values` without the cells of unknown columns."""
        return {name: value for name, value in self.values.items() if not name.startswith(EXTRA_PREFIX)}


@dataclass
class Worksheet:
    """A parsed worksheet or CSV file.

    Attributes:
        rows: Its rows, including one for each `name, value` pair.
        unread_headers: The names of the unrecognised columns and pairs that hold anything.
        possible_targets: In a table with no file column, the header of each cell text in the unrecognised columns.
        file_column_index: The index of the table's file column, if there is one.
        column_count: The number of cells in the table's header.
    """

    rows: list[SurveyRow] = field(default_factory=list)
    unread_headers: dict[str, None] = field(default_factory=dict)
    possible_targets: dict[str, str] = field(default_factory=dict)
    file_column_index: int | None = None
    column_count: int = 0

    def add_extra_cell(self, cell: Cell, header: str) -> Values:
        """Return the values of `cell` in the unrecognised column `header`, which is added to `unread_headers`."""
        if "date" not in (values := parse_extra_cell(cell, header)):
            self.unread_headers[header] = None
        return values


def count_column_names(texts: list[str]) -> int:
    """Return how many of the cell `texts` are recognised column names."""
    return sum(column is not None for column in parse_header_row(texts))


def parse_worksheet(rows: list[TableRow], location_prefix: str) -> Worksheet | None:
    """Parse the non-empty `rows` of a worksheet.

    Args:
        rows: The rows, from the top.
        location_prefix: What precedes `row N` in messages.

    Returns:
        The worksheet, or None if it has neither a header nor a recognised pair.

    Raises:
        InputError: A cell is invalid, or the layout is ambiguous.
    """
    worksheet = Worksheet()
    if (header_index := _find_header(rows)) is None:
        if not any(parse_header(name) for _, name, _ in _find_pairs(rows[:MAX_ROWS_TO_HEADER])):
            return None
        pair_rows = _parse_pairs(rows[:MAX_ROWS_TO_HEADER], location_prefix, worksheet)
        if len(rows) > MAX_ROWS_TO_HEADER:
            raise InputError(f"{location_prefix}has no header in its first {MAX_ROWS_TO_HEADER} non-empty rows.")
        # A file name applies to the pairs after it, and the first one also to those before it.
        target = next((row.target for row in pair_rows if row.target), "")
        for row in pair_rows:
            worksheet.rows.append(replace(row, target=(target := row.target or target)))
        return worksheet
    top_rows, header = rows[:header_index], rows[header_index]
    if top_rows and _shares_file_header(top_rows[-1], header):
        top_rows.pop()
    worksheet.rows = [row for row in _parse_pairs(top_rows, location_prefix, worksheet) if row.values]
    _parse_table(header, rows[header_index + 1 :], location_prefix, worksheet)
    return worksheet


def format_missing_file_column(header: str, text: str) -> str:
    """Return the error message for a table with no file column, whose column `header` holds the file name `text`."""
    return (
        f"has no `file` column, and `{text[:80]}` in the column `{header[:80]}` looks like a file name; rename that "
        "column `file`, or add a `file` column that says `all`."
    )


def add_row_values(values: Values, new_values: Values) -> None:
    """Add `new_values` to `values`. Different cells of one unknown column are joined, up to a limit on their length."""
    for name, value in new_values.items():
        if not name.startswith(EXTRA_PREFIX) or name not in values:
            values[name] = value
        elif len(text := str(values[name])) < _MAX_JOINED_LENGTH and value not in text.split("; "):
            values[name] = f"{text}; {value}"


def _find_header(rows: list[TableRow]) -> int | None:
    """Return the index of the table's header, or None if `rows` hold only `name, value` pairs."""

    def score_row(index: int) -> tuple[bool, int]:
        columns = [column for column in parse_header_row(rows[index].texts) if column]
        if _FILE_COLUMN in columns and len(columns) > 1:
            return True, len(columns)
        is_followed_by_names = any(
            _starts_with_name(row) and row.cells != rows[index].cells for row in rows[index + 1 : MAX_ROWS_TO_HEADER]
        )
        is_pair_row = is_followed_by_names or any(map(_NUMBER.fullmatch, rows[index].texts))
        if len(columns) == 1 and columns != [_FILE_COLUMN] and index and _starts_with_name(rows[index - 1]):
            is_pair_row |= _starts_with_name(rows[index])
        return False, 0 if is_pair_row or index == len(rows) - 1 else len(columns)

    index = max(range(min(len(rows), MAX_ROWS_TO_HEADER)), key=score_row, default=None)
    return index if index is not None and score_row(index)[1] else None


def _starts_with_name(row: TableRow) -> bool:
    return parse_header(next(filter(None, row.texts))) is not None


def _shares_file_header(row: TableRow, header: TableRow) -> bool:
    """Return whether `row` is the upper row of a header whose file cell is merged over two rows."""
    pairs = zip(parse_header_row(row.texts), parse_header_row(header.texts), strict=False)
    return (_FILE_COLUMN, _FILE_COLUMN) in pairs


def _parse_pairs(rows: list[TableRow], location_prefix: str, worksheet: Worksheet) -> list[SurveyRow]:
    """Return a row for each pair in `rows`, and add the unrecognised names to `worksheet.unread_headers`."""
    pair_rows = []
    for row_number, name, cell in _find_pairs(rows):
        location = f"{location_prefix}row {row_number}"
        if column := parse_header(name):
            values = dict(_parse_located_cell(cell, column, f"{location}, {name}"))
        else:
            values = worksheet.add_extra_cell(cell, name.rstrip(":： "))
        pair_rows.append(SurveyRow(location, str(values.pop(FILE_FIELD, "")), values))
    return pair_rows


def _find_pairs(rows: list[TableRow]) -> Iterator[tuple[int, str, Cell]]:
    """Yield the row number, name and value of each pair. A value is beside its name, or below it."""
    value_row = None
    for row, next_row in pairwise([*rows, TableRow(0, [])]):
        if row is value_row:
            continue
        if _is_name_row(row) and next_row.cells and not any(map(parse_header, next_row.texts)):
            value_row = next_row
            yield from (
                (next_row.number, *pair) for pair in zip(row.texts, next_row.cells, strict=False) if pair[1].text
            )
            continue
        cells = [part for cell in row.cells for part in _split_inline_pair(cell) if part.text]
        starts = [index for index, cell in enumerate(cells) if not index or _is_pair_name(cell.text)]
        for start, end in pairwise([*starts, len(cells)]):
            if value_cells := cells[start + 1 : end]:
                column = parse_header(cells[start].text)
                yield row.number, cells[start].text, _join_unit(value_cells, column) if column else value_cells[0]


def _is_pair_name(text: str) -> bool:
    return parse_header(text) is not None or is_date_header(text)


def _is_name_row(row: TableRow) -> bool:
    """Return whether the names in `row` cannot alternate with values, so that those must be in the next row."""
    indices = [index for index, text in enumerate(filter(None, row.texts)) if parse_header(text)]
    has_adjacent_names = any(right - left == 1 for left, right in pairwise(indices))
    ends_with_name = len(indices) > 1 and indices[-1] == sum(map(bool, row.texts)) - 1
    return (has_adjacent_names or ends_with_name) and not any(map(_NUMBER.fullmatch, row.texts))


def _split_inline_pair(cell: Cell) -> list[Cell]:
    """Split `Site: North` into a name and a value."""
    if (match := _INLINE_PAIR.fullmatch(cell.text)) and _is_pair_name(match[1]):
        return [Cell(match[1].strip()), Cell(match[2].strip())]
    return [cell]


def _join_unit(cells: list[Cell], column: Column) -> Cell:
    """Return the first of `cells`, joined with the second if that is its unit or its digits after a decimal comma."""
    value, *other_cells = cells
    text = value.exact_text or value.text
    if other_cells and _NUMBER.fullmatch(text):
        suffix = other_cells[0].text
        # Of two or more further cells, the first may be the name of another pair, such as `Date`.
        if is_unit_of(suffix, column) or suffix.isdigit() or len(other_cells) == 1:
            return value._replace(exact_text=f"{text} {suffix}")
    return value


def _parse_table(header: TableRow, rows: list[TableRow], location_prefix: str, worksheet: Worksheet) -> None:
    """Add the `rows` under `header` to `worksheet`."""
    names, columns = header.texts, parse_header_row(header.texts)
    if rows and (columns_with_units := _parse_unit_row(rows[0], names, columns)):
        rows, columns = rows[1:], columns_with_units
    recognised_columns = [column for column in columns if column]
    for column in set(recognised_columns):
        if recognised_columns.count(column) > 1:
            raise InputError(f"{location_prefix}has two columns for {column.field.split('_')[0]}; keep one.")
    if _FILE_COLUMN in columns:
        worksheet.file_column_index, worksheet.column_count = columns.index(_FILE_COLUMN), len(columns)
    for row in rows:
        if row.cells == header.cells:
            continue
        location = f"{location_prefix}row {row.number}"
        values: Values = {}
        for index, cell in enumerate(row.cells):
            if not cell.text:
                continue
            if index >= len(names):
                raise InputError(f"{location} has more cells than the header; quote any decimal commas.")
            if cell_column := columns[index]:
                values |= _parse_located_cell(cell, cell_column, f"{location}, {names[index]}")
                continue
            add_row_values(values, worksheet.add_extra_cell(cell, names[index]))
            if _FILE_COLUMN not in recognised_columns:
                if _FILE_NAME.fullmatch(cell.text[:255]):
                    raise InputError(location_prefix + format_missing_file_column(names[index], cell.text))
                worksheet.possible_targets[cell.text] = names[index]
        worksheet.rows.append(SurveyRow(location, str(values.pop(FILE_FIELD, "")), values))


def _parse_unit_row(row: TableRow, names: list[str], columns: list[Column | None]) -> list[Column | None] | None:
    """Return `columns` with the units that `row` states under their names, or None if `row` holds values."""
    updated_columns = list(columns)
    for index, (text, name, column) in enumerate(zip(row.texts, names, columns, strict=False)):
        if column and text not in ("", name, "-"):
            if not is_unit_of(text, column):
                return None
            updated_columns[index] = parse_header(f"{column.field.split('_')[0]} ({text})")
    return updated_columns if updated_columns != columns else None


def _parse_located_cell(cell: Cell, column: Column, location: str) -> Values:
    try:
        return parse_cell(cell, column)
    except ValueError as error:
        raise InputError(f"{location}: {error}.") from None
