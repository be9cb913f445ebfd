"""`irinspect sheet`."""

import logging
import shutil
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from irinspect.batch.inputs import Paths, to_path_list
from irinspect.frames.discover import InputFile
from irinspect.inspection.survey_sheet.layout import count_column_names
from irinspect.inspection.survey_sheet.path_index import PathIndex
from irinspect.inspection.survey_sheet.reader import SurveySheet
from irinspect.inspection.survey_sheet.sheet_values import SheetValues
from irinspect.inspection.survey_sheet.table import (
    build_sheet_table,
    list_row_keys,
    list_sheet_inputs,
    write_sheet_table,
)
from irinspect.runtime.errors import FileError, InputError
from irinspect.storage.atomic_writes import write_atomically
from irinspect.storage.output_directory import require_separate_from_inputs
from irinspect.storage.table_appends import append_csv_rows, append_worksheet_cells
from irinspect.storage.workbook_reader import is_workbook

log = logging.getLogger("irinspect")


def write_sheet(
    paths: Paths,
    out: str | PathLike[str] | None = None,
    *,
    append: str | PathLike[str] | None = None,
    encoding: str | None = None,
) -> Path:
    """Write an empty survey sheet, with a row for the whole survey, each directory and each file.

    Args:
        paths: The files and directories of the survey.
        out: A new .xlsx or .csv file, in a directory that holds none of the inputs. By default `append` itself, or
            survey.xlsx.
        append: A sheet that is filled in. It keeps all its cells, and gets the rows that it lacks.
        encoding: The encoding of `append`, if it is a CSV file that is not Unicode.

    Returns:
        The path of the sheet.

    Raises:
        InputError: `paths` hold no files, `append` is invalid, or `out` cannot be used. Nothing is changed.
    """
    output_path, input_paths = Path(out or append or "survey.xlsx"), [Path(path) for path in to_path_list(paths)]
    if append and output_path.suffix.lower() != Path(append).suffix.lower():
        raise FileError(output_path, f"must end in {Path(append).suffix}, as the sheet of --append does.")
    if not append and output_path.suffix.lower() not in (".xlsx", ".csv"):
        raise FileError(output_path, "must end in .xlsx or .csv.")
    if append and output_path.resolve() == Path(append).resolve():
        output_path = output_path.resolve() if output_path.is_symlink() else output_path
    elif output_path.exists(follow_symlinks=False):
        raise FileError(output_path, "already exists, and is not replaced; choose another --out, or use --append.")
    files, _ = list_sheet_inputs(input_paths)
    require_separate_from_inputs(output_path.parent, [*input_paths, *{file.path.parent for file in files}])
    if append:
        _append_rows(Path(append), output_path, files, encoding)
    else:
        write_sheet_table(build_sheet_table(list_row_keys(files), SheetValues()), output_path)
    return output_path


def _append_rows(sheet_path: Path, output_path: Path, files: Sequence[InputFile], encoding: str | None) -> None:
    sheet, index = SurveySheet.read(sheet_path, encoding, None), PathIndex(files)
    if (table := sheet.file_table) is None:
        raise FileError(sheet_path, "has no `file` column to add the new files to; add one, with `all` in its row.")
    # A name that has become ambiguous is not reported here, so that its files keep their one row.
    listed_keys = {key for row in sheet.rows for key in index.find_keys(row.target)}
    names = [name for name, key in list_row_keys(files, sheet_path).items() if key not in listed_keys]
    data = sheet_path.read_bytes()
    try:
        if names and is_workbook(data):
            data = append_worksheet_cells(data, table.worksheet_name, table.column_index, table.last_row_number, names)
        elif names:
            before, after = [""] * table.column_index, [""] * (table.column_count - table.column_index - 1)
            data = append_csv_rows(data, [[*before, name, *after] for name in names], count_column_names, encoding)
    except InputError as error:
        raise FileError(sheet_path, str(error)) from None
    if names or not output_path.exists():
        with write_atomically(output_path) as temporary_path:
            temporary_path.write_bytes(data)
            try:
                SurveySheet.read(temporary_path, encoding, None)
            except FileError as error:
                raise FileError(sheet_path, f"was not changed, since with the new rows it {error.cause}") from None
            if output_path.exists():
                shutil.copymode(output_path, temporary_path)
    log.info("Added %d rows to the %d of %s", len(names), len(sheet.rows), sheet_path.name)
