"""The survey sheets that are among the inputs, and are used without an option."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from irinspect.frames.discover import InputFile
from irinspect.inspection.survey_sheet.path_index import get_path_key
from irinspect.inspection.survey_sheet.reader import SurveySheet
from irinspect.inspection.survey_sheet.sheet_values import SheetValues
from irinspect.runtime.errors import FileError

SHEET_NAMES = ("survey.csv", "survey.xlsx")


def find_sheets(input_files: Sequence[InputFile]) -> list[InputFile]:
    """Return those of `input_files` that are named as a survey sheet and are not ignored, the outermost first."""
    sheets = [file for file in input_files if not file.ignored and file.path.name.lower() in SHEET_NAMES]
    return sorted(sheets, key=lambda file: len(file.path.parts))


def read_sheets(
    sheet_path: Path | None,
    sheet_files: Sequence[InputFile],
    input_files: Sequence[InputFile],
    encoding: str | None,
    part_names: Collection[str] | None,
) -> tuple[SheetValues, list[str]]:
    """Read the survey sheet that was given, or else those that were found.

    Args:
        sheet_path: The sheet that was given, which applies to all inputs.
        sheet_files: The result of `find_sheets`. Each applies to the files under its own directory.
        input_files: The inputs.
        encoding: The encoding of CSV files that are not Unicode.
        part_names: As for `SurveySheet.read`.

    Returns:
        The values of all sheets, and the notes on what was not used.

    Raises:
        FileError: A sheet is invalid, or a directory has two.
    """
    if sheet_path:
        sheet = SurveySheet.read(sheet_path, encoding, part_names)
        return sheet.match_files(input_files), sheet.notes
    covered_files: dict[Path, list[InputFile]] = {}
    for sheet_file in sheet_files:
        if (directory := sheet_file.path.parent) in covered_files:
            raise FileError(directory, "holds two survey sheets; remove one, or name the right one with --survey.")
        covered_files[directory] = []
    for file in input_files if sheet_files else ():
        for directory in filter(covered_files.__contains__, file.path.parents):
            name = file.path.relative_to(directory).as_posix() + file.name.removeprefix(file.file_name)
            covered_files[directory].append(replace(file, name=name))
    values, notes = SheetValues(), []
    for sheet_file in sheet_files:
        sheet = SurveySheet.read(sheet_file.path, encoding, part_names)
        values.add_values(sheet.match_files(covered_files[sheet_file.path.parent], get_path_key(sheet_file)[:-1]))
        notes += [sheet_file.name.removesuffix(sheet_file.path.name) + note for note in sheet.notes]
    return values, notes
