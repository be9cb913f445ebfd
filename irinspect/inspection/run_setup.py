"""The settings, rule pack and conditions of an inspection, from its arguments and from the run that it continues."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, Self

from sqlalchemy import Connection, select

from irinspect.batch.frame_tables import frames_table
from irinspect.batch.planning import RunPlan
from irinspect.batch.selection import mark_duplicates, mark_ignored_files
from irinspect.batch.settings import load_settings
from irinspect.batch.tasks import Task
from irinspect.frames.discover import InputFile
from irinspect.inspection.frame_store import load_conditions, load_extra_cells
from irinspect.inspection.schema import STORED_SHEET, InspectSettings, settings_table
from irinspect.inspection.survey_sheet.discovery import SHEET_NAMES, find_sheets, read_sheets
from irinspect.inspection.survey_sheet.sheet_values import ResolvedValues
from irinspect.runtime.errors import InputError
from irinspect.runtime.settings import normalise_name
from irinspect.storage.yaml_files import resolve_yaml_path
from irinspect.thermal.conditions import Conditions
from irinspect.thermal.grading import PACKS_DIRECTORY, RulePack

log = logging.getLogger("irinspect")
_DEFAULT_STANDARD = "neta"
_SHEET_REASON = "is the survey sheet."


@dataclass(frozen=True)
class RunSetup:
    """Everything apart from the inputs and the model that an inspection's results depend on.

    Attributes:
        settings: The effective settings.
        pack: The rule pack.
        conditions: The conditions of each input, by name.
        extra_cells: The cells of the sheet's unknown columns, by input name and header.
        sheet_notes: What was not used of the survey sheet.
        sheet_names: The inputs that were found to be survey sheets, and are used.
    """

    settings: InspectSettings
    pack: RulePack
    conditions: dict[str, Conditions]
    extra_cells: dict[str, dict[str, str]]
    sheet_notes: list[str]
    sheet_names: list[str]

    @classmethod
    def load(cls, connection: Connection) -> Self:
        """Return the setup that the run database `connection` stores."""
        pack_values, sheet_notes = connection.execute(select(*settings_table.c["rule_pack", "sheet_notes"])).one()
        settings = load_settings(connection, settings_table, InspectSettings)
        # A migrated pack's None keeps its old rows. New findings get the default.
        return cls(
            settings,
            RulePack.model_validate({name: value for name, value in pack_values.items() if value is not None}),
            load_conditions(connection),
            load_extra_cells(connection),
            sheet_notes,
            list(connection.scalars(select(frames_table.c.file).where(frames_table.c.message == _SHEET_REASON))),
        )


def locate_standard(standard: str | PathLike[str]) -> str:
    """Return the name of a packaged rule pack, or the absolute path of the user's."""
    path = resolve_yaml_path(standard, PACKS_DIRECTORY, "rule pack")
    return path.stem if path.parent == PACKS_DIRECTORY else str(path.absolute())


def resolve_setup(
    given: InspectSettings, stored: RunSetup | None, plan: RunPlan, input_files: Sequence[InputFile]
) -> tuple[RunSetup, list[InputFile]]:
    """Combine the `given` settings with the `stored` setup, and read the rule pack and the survey sheets.

    Returns:
        The setup, and `input_files` with the sheets, the ignored files and the duplicates marked.

    Raises:
        FileError: The rule pack or a sheet is invalid.
    """
    settings = given.fill_from(stored.settings if stored else None)
    pack = stored.pack if stored and given.standard is None else read_standard(settings.standard)
    input_files = mark_ignored_files(input_files, settings.exclude)
    sheet_files = find_sheets(input_files)
    is_missing = given.survey is None and settings.survey is not None and not Path(settings.survey).is_file()
    if is_missing and sheet_files and Path(settings.survey or SHEET_NAMES[0]).name.lower() in SHEET_NAMES:
        settings, is_missing = replace(settings, survey=None), False  # the card was moved with its sheet
    input_files = mark_duplicates(_ignore_sheets(input_files, sheet_files, settings.survey))
    sheet_names = [file.name for file in sheet_files] if settings.survey is None else []
    if stored and settings.survey is None and not sheet_names and {*stored.sheet_names} - plan.file_states.keys():
        log.warning("%s is missing; the conditions that were read from it still apply", stored.sheet_names[0])
        settings, is_missing = replace(settings, survey=STORED_SHEET), True
    if stored and is_missing:
        if settings.survey != STORED_SHEET:
            log.warning("%s is missing; the conditions that were read from it still apply", settings.survey)
        values = _restore_values(stored, given, plan, input_files)
        return RunSetup(settings, pack, *values, stored.sheet_notes, []), input_files

    sheet_path = Path(settings.survey) if settings.survey else None
    sheet_values, notes = read_sheets(sheet_path, sheet_files, input_files, settings.encoding, pack.parts)
    values = sheet_values.resolve_values(input_files, {})
    if stored and given.ambient_c is None:
        # A new sheet that gives the air temperature throughout is an explicit change of it.
        is_new = given.survey not in (None, stored.settings.survey) or {*sheet_names} - {*stored.sheet_names}
        if is_new and all(values.conditions[f.name].ambient_c is not None for f in input_files if not f.ignored):
            settings = replace(settings, ambient_c=None)
    if settings.ambient_c is not None:
        values = sheet_values.resolve_values(input_files, {"ambient_c": settings.ambient_c})
    return RunSetup(settings, pack, *values, notes, sheet_names), input_files


def read_standard(standard: str | PathLike[str] | None) -> RulePack:
    """Read the packaged rule pack or the file that `standard` names; for None, the default pack."""
    return RulePack.read(resolve_yaml_path(standard or _DEFAULT_STANDARD, PACKS_DIRECTORY, "rule pack"))


def parse_grade(text: str, pack: RulePack, parameter: str) -> str:
    """Return the grade of `pack` that `text` names in any letter case; raise `InputError` for `parameter` if none."""
    for name in pack.grade_names:
        if normalise_name(text) in (normalise_name(name), normalise_name(pack.get_grade(name).title)):
            return name
    raise InputError(f"{parameter} must be one of {', '.join(pack.grade_names)}, got {text!r}.")


def build_tasks(setup: RunSetup, input_files: Sequence[InputFile]) -> list[Task]:
    """Return the task of each of `input_files`."""
    files_without_unit = [
        file
        for file in input_files
        if not (file.duplicate_of or setup.conditions[file.name].unit or setup.conditions[file.name].scale)
    ]
    shared_options, siblings = setup.settings.build_reader_options(files_without_unit, setup.settings.encoding)

    @cache
    def build_options(conditions: Conditions, sibling_levels: object) -> dict[str, Any]:
        return shared_options | {
            "siblings": sibling_levels,
            "file_unit": conditions.unit,
            "file_scale": conditions.scale,
            "file_offset_c": conditions.offset_c,
            "ambient_c": conditions.ambient_c,
            **conditions.corrections,
        }

    return [
        Task(file, build_options(setup.conditions[file.name], siblings.get(file.path)), setup.conditions[file.name])
        for file in input_files
    ]


def log_setup_changes(stored: RunSetup, setup: RunSetup, plan: RunPlan) -> None:
    """Log what has changed in the content of the rule pack and of the survey sheet."""
    if setup.settings.standard == stored.settings.standard and setup.pack != stored.pack:
        log.warning("Changed the rule pack %s, which was edited", setup.pack.name)
    if (setup.settings.survey or setup.sheet_names) and setup.settings == stored.settings:
        old_conditions, new_conditions, empty = stored.conditions, setup.conditions, Conditions()
        pairs = {(old_conditions.get(old, empty), new_conditions[new]) for new, old in plan.previous_names.items()}
        names = {name for old, new in pairs for name, value in vars(new).items() if value != getattr(old, name)}
        if names:
            log.warning("Changed %s, which the survey sheet now gives differently", ", ".join(sorted(names)))


def _ignore_sheets(
    input_files: Sequence[InputFile], sheet_files: Sequence[InputFile], sheet_path: str | None
) -> list[InputFile]:
    """Mark the `sheet_files` as ignored, and the file at `sheet_path`, which is used in their place."""
    reason = _SHEET_REASON if sheet_path is None else "is a survey sheet that is not used, as --survey names another."
    reasons = dict.fromkeys((file.path for file in sheet_files), reason)
    if sheet_path:
        real_path = Path(sheet_path).resolve()
        paths = (file.path for file in input_files if file.path.name == real_path.name)
        reasons |= {path: "is the sheet that --survey names." for path in paths if path.resolve() == real_path}
    if not reasons:
        return list(input_files)
    return [replace(file, ignored=reasons[file.path]) if file.path in reasons else file for file in input_files]


def _restore_values(
    stored: RunSetup, given: InspectSettings, plan: RunPlan, input_files: Sequence[InputFile]
) -> ResolvedValues:
    """Without the sheet, a known file keeps its values, and a new one gets the conditions that they all share."""
    empty = Conditions()
    known = {name: stored.conditions.get(old_name, empty) for name, old_name in plan.previous_names.items()}
    distinct_values = [conditions.to_dict() for conditions in {*known.values()} or {*stored.conditions.values()}]
    shared_items = set.intersection(*(set(values.items()) for values in distinct_values)) if distinct_values else set()
    shared = Conditions.model_validate(
        {name: value for name, value in shared_items if name not in ("asset", "part", "phase")}
    )
    conditions = {file.name: known.get(file.name) or stored.conditions.get(file.name, shared) for file in input_files}
    if given.ambient_c is not None:
        update = {"ambient_c": given.ambient_c}
        conditions = {name: values.model_copy(update=update) for name, values in conditions.items()}
    cells = {name: stored.extra_cells.get(plan.previous_names.get(name, name)) for name in conditions}
    return ResolvedValues(conditions, {name: values for name, values in cells.items() if values})
