"""Reading the survey sheet, and matching its rows with the inputs."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self

from irinspect.frames.discover import InputFile
from irinspect.inspection.survey_sheet.cells import Values, is_date_header
from irinspect.inspection.survey_sheet.layout import (
    SurveyRow,
    Worksheet,
    add_row_values,
    count_column_names,
    format_missing_file_column,
    parse_worksheet,
)
from irinspect.inspection.survey_sheet.path_index import WHOLE_SURVEY, PathIndex, PathKey, is_whole_survey
from irinspect.inspection.survey_sheet.sheet_values import SheetValues, merge_layers
from irinspect.runtime.errors import FileError, InputError
from irinspect.runtime.settings import normalise_name
from irinspect.storage.tables import read_tables

MAX_NOTES_PER_CAUSE = 10
_MAX_QUOTED_LENGTH = 120
MAX_EXTRA_COLUMN_COUNT = 200


class FileTable(NamedTuple):
    """The location of a table that has a file column, whose index is `column_index`."""

    worksheet_name: str
    column_index: int
    column_count: int
    last_row_number: int


@dataclass
class SurveySheet:
    """A parsed survey sheet. With no arguments, an empty one.

    Attributes:
        path: The file.
        rows: The rows of all its worksheets.
        notes: What was not used, for the log and the report. `match_files` adds the unmatched rows.
        file_table: The last of its tables with a file column, which takes the rows of new files.
    """

    path: Path = Path()
    rows: list[SurveyRow] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    file_table: FileTable | None = None
    _default_rows: list[SurveyRow] = field(default_factory=list)
    _possible_targets: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path, encoding: str | None = None, part_names: Collection[str] | None = ()) -> Self:
        """Read a CSV file, or every visible worksheet of a workbook.

        Args:
            path: The file.
            encoding: The encoding of a CSV file that is not Unicode.
            part_names: The rule pack's parts, which the `part` column must name. With none, that column is dropped.
                With None, it is kept as it is.

        Raises:
            FileError: The file cannot be read, or a cell is invalid or ambiguous.
        """
        tables = read_tables(path, count_column_names, encoding, "--encoding")
        tables = {name: rows for name, rows in tables.items() if rows}
        try:
            parsed = {
                name: parse_worksheet(rows, f"tab `{name}`, " if len(tables) > 1 else "")
                for name, rows in tables.items()
            }
        except InputError as error:
            hint = " To leave a tab out, hide it." if len(tables) > 1 else ""
            raise FileError(path, f"{error}{hint}") from None
        worksheets = {name: worksheet for name, worksheet in parsed.items() if worksheet}
        if not worksheets:
            raise FileError(path, "has no header row with columns such as file, site, ambient and load.")
        worksheets = {
            name: worksheet for name, worksheet in worksheets.items() if not _is_lookup_table(worksheet)
        } or worksheets
        sheet = cls(path)
        sheet._add_notes(
            [
                f": the tab `{name}` names no file or condition, and was not read."
                for name in parsed
                if name not in worksheets
            ],
            "tabs were not read",
        )
        unread_headers = dict.fromkeys(
            header for worksheet in worksheets.values() for header in worksheet.unread_headers
        )
        if len(unread_headers) > MAX_EXTRA_COLUMN_COUNT:
            raise FileError(path, f"has over the limit of {MAX_EXTRA_COLUMN_COUNT} unknown columns; remove some.")
        sheet._add_notes([_describe_unknown_column(header) for header in unread_headers], "columns are not known")
        for worksheet in worksheets.values():
            worksheet.rows = [sheet._resolve_part(row, part_names) for row in worksheet.rows]
        for name, worksheet in worksheets.items():
            if (index := worksheet.file_column_index) is not None:
                sheet.file_table = FileTable(name, index, worksheet.column_count, tables[name][-1].number)
        sheet._add_worksheets(list(worksheets.values()))
        return sheet

    def match_files(self, input_files: Sequence[InputFile], scope: PathKey = WHOLE_SURVEY) -> SheetValues:
        """Return the values of the rows, under the files and directories that they name.

        Args:
            input_files: The inputs, with one entry for each frame of a sequence.
            scope: The directory that `all` stands for.

        Raises:
            FileError: A row names files in several directories, or two rows give one file different values.
        """
        has_targets = bool(self._possible_targets) or any(row.target for row in self.rows)
        index = PathIndex(input_files if has_targets else ())
        for text, header in self._possible_targets.items():
            if not is_whole_survey(text) and index.find_keys(text):
                raise FileError(self.path, format_missing_file_column(header, text))
        values_by_key, unmatched_rows = self._match_rows(self.rows, index)
        defaults_by_key, _ = self._match_rows(self._default_rows, index)
        self._add_notes(
            [
                f", {row.location}: `{row.target[:_MAX_QUOTED_LENGTH]}` matches no file, and was not used."
                for row in unmatched_rows
            ],
            "rows match no file, and were not used",
        )
        defaults_by_key[scope] = merge_layers(values_by_key.pop(WHOLE_SURVEY, {}), defaults_by_key.get(scope, {}))
        return SheetValues(defaults_by_key, values_by_key)

    def _add_worksheets(self, worksheets: list[Worksheet]) -> None:
        """Add the rows of `worksheets`.

        Where the tabs that list files disagree on a value for the whole survey, as a tab for each day does, each
        tab's value is the default of its own files.
        """
        distinct_values = defaultdict(set)
        for worksheet in filter(_lists_files, worksheets):
            for name, value in _collect_survey_values(worksheet).items():
                distinct_values[name].add(value)
        local_fields = {name for name, values in distinct_values.items() if len(values) > 1}
        for worksheet in worksheets:
            self._possible_targets |= worksheet.possible_targets
            survey_values = _collect_survey_values(worksheet) if _lists_files(worksheet) else {}
            defaults = {name: value for name, value in survey_values.items() if name in local_fields}
            for row in worksheet.rows:
                if defaults and is_whole_survey(row.target):
                    row = replace(row, values=dict(item for item in row.values.items() if item not in defaults.items()))
                elif defaults:
                    self._default_rows.append(replace(row, values=defaults))
                self.rows.append(row)

    def _resolve_part(self, row: SurveyRow, part_names: Collection[str] | None) -> SurveyRow:
        """Return `row` with its part spelled as in `part_names`."""
        if (part := row.values.get("part")) is None or part_names is None:
            return row
        values = {name: value for name, value in row.values.items() if name != "part"}
        if matches := [name for name in part_names if normalise_name(name) == normalise_name(str(part))]:
            values["part"] = matches[0]
        elif part_names:
            raise FileError(self.path, f"{row.location}: the part `{part}` is not one of {', '.join(part_names)}.")
        return replace(row, values=values)

    def _match_rows(self, rows: list[SurveyRow], index: PathIndex) -> tuple[dict[PathKey, Values], list[SurveyRow]]:
        """Return the values that `rows` set for each file or directory, and the rows that match none."""
        values_by_key: dict[PathKey, Values] = {}
        unmatched_rows = []
        for row in rows:
            if not row.values:
                continue
            if not (keys := index.find_keys(row.target)):
                unmatched_rows.append(row)
            if len({key[:-1] for key in keys}) > 1:
                first, second = ("/".join(key[-3:]) for key in sorted(keys)[:2])
                cause = f"{row.target} could be {first} or {second}; add its directory."
                raise FileError(self.path, f"{row.location}: {cause}")
            for key in keys:
                values = values_by_key.setdefault(key, {})
                if conflicts := [name for name, value in row.known_values.items() if values.get(name, value) != value]:
                    conflict = f"{row.target or 'the whole survey'} another {conflicts[0].split('_')[0]}"
                    cause = f"gives {conflict} than an earlier row; name the file of each in a `file` column."
                    raise FileError(self.path, f"{row.location} {cause}")
                add_row_values(values, row.values)
        return values_by_key, unmatched_rows

    def _add_notes(self, notes: list[str], summary: str) -> None:
        """Add the first of `notes`, each after the file's name, and a count of the others followed by `summary`."""
        if (omitted_count := len(notes) - MAX_NOTES_PER_CAUSE) > 0:
            notes = [*notes[:MAX_NOTES_PER_CAUSE], f": {omitted_count:,} more {summary}."]
        self.notes += [note for note in (self.path.name + note for note in notes) if note not in self.notes]


def _describe_unknown_column(header: str) -> str:
    if not header:
        return ": a column has no name, and was not read."
    cause = "holds a date that is not certain; write it as YYYY-MM-DD. It" if is_date_header(header) else ""
    return (
        f": `{header[:_MAX_QUOTED_LENGTH]}` {cause or 'is not a known column name, and'} is only copied to the tables."
    )


def _lists_files(worksheet: Worksheet) -> bool:
    return not all(is_whole_survey(row.target) for row in worksheet.rows)


def _collect_survey_values(worksheet: Worksheet) -> Values:
    return {name: value for row in worksheet.rows if is_whole_survey(row.target) for name, value in row.values.items()}


def _is_lookup_table(worksheet: Worksheet) -> bool:
    """Return whether `worksheet` only lists several texts under one name, as the source of a drop-down list does."""
    items = {item for row in worksheet.rows for item in row.known_values.items()}
    is_text = all(isinstance(value, str) for _, value in items)
    return is_text and len(items) > len(dict(items)) and not _lists_files(worksheet)
