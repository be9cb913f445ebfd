"""The settings and the survey sheet of an inspection, and the arguments of `inspect` after a user's edits."""

import tempfile
from dataclasses import dataclass, replace
from datetime import date
from itertools import count
from pathlib import Path
from typing import Any

from irinspect.app.user_files import SetupEdits, find_unused_path, get_surveys_directory, parse_output_directory
from irinspect.batch.run_database import read_run, read_run_metadata, require_run
from irinspect.frames.sequence import expand_sequences
from irinspect.inspection.migration import INSPECT_SCHEMA
from irinspect.inspection.run_setup import RunSetup, read_standard
from irinspect.inspection.survey_sheet.cells import EXTRA_PREFIX
from irinspect.inspection.survey_sheet.discovery import read_sheets
from irinspect.inspection.survey_sheet.path_index import get_path_key
from irinspect.inspection.survey_sheet.sheet_values import SheetValues
from irinspect.inspection.survey_sheet.table import (
    WHOLE_SURVEY_NAME,
    SheetTable,
    build_sheet_table,
    list_row_keys,
    list_sheet_inputs,
    load_sheet_table,
    write_sheet_table,
)
from irinspect.runtime.errors import FileError, InputError
from irinspect.storage.output_directory import open_output_directory
from irinspect.thermal.grading import PACKS_DIRECTORY

_SHEET_STEM = "survey-sheet"
_AMBIENT_COLUMN = "ambient (°C)"
_DEFAULT_STANDARD = "neta"


@dataclass(frozen=True)
class SurveySetup:
    """What the app shows before it inspects a survey.

    Attributes:
        input_paths: The images.
        run_directory: The existing run, or the default directory of a new one.
        table: The survey sheet.
        sheet_error: Why the survey's own sheet could not be read, or "". `table` then has the stored values.
        stored: The setup of the existing run; None for a new one.
    """

    input_paths: list[Path]
    run_directory: Path
    table: SheetTable
    sheet_error: str
    stored: RunSetup | None

    @property
    def standard(self) -> str:
        """The name or the path of the current rule pack."""
        return (self.stored and self.stored.settings.standard) or _DEFAULT_STANDARD

    def list_standards(self) -> dict[str, str]:
        """Return the title of each packaged rule pack and of the run's own, by its name or path."""
        titles = {path.stem: read_standard(path.stem).name for path in sorted(PACKS_DIRECTORY.glob("*.yaml"))}
        return titles | ({self.standard: self.stored.pack.name} if self.stored else {})


def load_setup(directory: Path) -> SurveySetup:
    """Return the setup of the inspection in `directory` or, if it holds no run, of a new one of its images.

    Raises:
        FileError: `directory` holds another type of run, or the images are missing.
    """
    if read_run_metadata(directory) is None:
        input_paths, stored = [directory], None
        run_directory = find_unused_path(get_surveys_directory() / f"{date.today()} {directory.name}".strip())
    else:
        input_paths, run_directory = list(map(Path, require_run(directory, "inspect").inputs)), directory
        with read_run(directory, INSPECT_SCHEMA) as connection:
            stored = RunSetup.load(connection)
    if missing_path := next((path for path in input_paths if not path.exists()), None):
        raise FileError(missing_path, "does not exist. Connect the card or the drive that holds the survey's images.")
    sheet_path = Path(stored.settings.survey) if stored and stored.settings.survey else None
    if stored and sheet_path and not sheet_path.is_file():
        return SurveySetup(input_paths, run_directory, _build_stored_table(input_paths, stored), "", stored)
    try:
        table = load_sheet_table(input_paths, sheet_path, stored.settings.encoding if stored else None)
    except InputError as error:
        return SurveySetup(input_paths, run_directory, _build_stored_table(input_paths, stored), str(error), stored)
    if stored and stored.settings.ambient_c is not None:  # --ambient takes precedence over the `all` row
        table = _apply_cells(table, {WHOLE_SURVEY_NAME: {_AMBIENT_COLUMN: f"{stored.settings.ambient_c:g}"}})
    return SurveySetup(input_paths, run_directory, table, "", stored)


def prepare_inspection(setup: SurveySetup, edits: SetupEdits) -> dict[str, Any]:
    """Validate `edits`, write the edited sheet in the run directory, and return the arguments of `inspect`.

    Raises:
        InputError: A cell, the standard or the run directory is invalid. Nothing is written.
    """
    run_directory = setup.run_directory if setup.stored else _resolve_new_directory(setup, edits.run_directory)
    standard, table = edits.standard or setup.standard, _apply_cells(setup.table, edits.cells)
    if standard not in setup.list_standards():
        raise InputError(f"standard must be one of {', '.join(setup.list_standards())}, got {standard!r}.")
    kept_pack = setup.stored.pack if setup.stored and standard == setup.standard else None
    arguments: dict[str, Any] = {
        "paths": setup.input_paths,
        "out": run_directory,
        "standard": None if kept_pack else standard,
    }
    if table == setup.table and not setup.sheet_error:
        return arguments
    with tempfile.TemporaryDirectory() as temporary_directory:
        write_sheet_table(table, path := Path(temporary_directory, f"{_SHEET_STEM}.xlsx"))
        input_files = expand_sequences(list_sheet_inputs(setup.input_paths)[0])
        try:
            read_sheets(path, (), input_files, None, (kept_pack or read_standard(standard)).parts)
        except FileError as error:
            raise InputError(f"The survey sheet, {error.cause}") from None
        arguments["survey"] = _store_sheet(run_directory, setup.input_paths, path.read_bytes())
    if setup.stored and setup.stored.settings.ambient_c is not None:  # the sheet now holds it; only a reset clears it
        settings = replace(setup.stored.settings, ambient_c=None, standard=standard, survey=arguments["survey"])
        arguments |= vars(settings) | {"reset_settings": True}
    return arguments


def _resolve_new_directory(setup: SurveySetup, text: str | None) -> Path:
    path = parse_output_directory(str(setup.run_directory) if text is None else text, setup.input_paths)
    if read_run_metadata(path):
        raise FileError(path, "already holds a run; save the results in a new directory, or open that run.")
    return path


def _apply_cells(table: SheetTable, cells: dict[str, dict[str, str]]) -> SheetTable:
    rows = [
        [file, *(cells.get(file, {}).get(column, text) for column, text in zip(table.columns[1:], texts, strict=True))]
        for file, *texts in table.rows
    ]
    return SheetTable(table.columns, rows)


def _build_stored_table(input_paths: list[Path], stored: RunSetup | None) -> SheetTable:
    """Return a table with the values that `stored` has for each frame."""
    input_files, values = list_sheet_inputs(input_paths)[0], SheetValues()
    row_keys = list_row_keys(input_files)
    for frame in expand_sequences(input_files):
        if stored and frame.name in stored.conditions:
            extra_cells = {EXTRA_PREFIX + name: text for name, text in stored.extra_cells.get(frame.name, {}).items()}
            row_keys[frame.name] = key = get_path_key(frame)
            values.values_by_key[key] = stored.conditions[frame.name].to_dict() | extra_cells
    rows = list(values.values_by_key.values())
    shared_items = set.intersection(*(set(row.items()) for row in rows)) if rows else set()
    values.defaults_by_key[()] = dict(shared_items)
    values.values_by_key = {key: dict(row.items() - shared_items) for key, row in values.values_by_key.items()}
    return build_sheet_table(row_keys, values)


def _store_sheet(run_directory: Path, input_paths: list[Path], content: bytes) -> Path:
    """Write `content` under an unused name, so that the current sheet stays if the inspection is then refused."""
    with open_output_directory(run_directory, input_paths=input_paths) as directory:
        names = (f"{_SHEET_STEM}{f'-{number}' if number > 1 else ''}.xlsx" for number in count(1))
        name = next(name for name in names if directory.get_state(name) == "absent")
        directory.write_bytes(name, content)
    return run_directory / name
