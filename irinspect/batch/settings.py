"""The settings of `detect` and `inspect`, which a run keeps until they are changed explicitly."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

from sqlalchemy import JSON, Column, Connection, Float, Table, Text, select

from irinspect.detection.model_file import ModelFile, list_packaged_models
from irinspect.frames.discover import InputFile
from irinspect.frames.sibling_levels import collect_sibling_levels
from irinspect.frames.units import parse_scale, parse_unit
from irinspect.runtime.errors import InputError

log = logging.getLogger("irinspect")
DEFAULT_MODEL = "equipment"
_VERSION2_DEFAULT_THRESHOLD = 0.31  # of the equipment model that was packaged then
_FLAGS = {"offset_c": "offset", "ambient_c": "ambient"}


@dataclass(frozen=True)
class BatchSettings:
    """The arguments of the same names. None means that a setting was not given.

    `model` is a packaged model's name or an absolute path; in a migrated run it may be only a file name.
    """

    model: str | None = None
    conf: float | None = None
    unit: str | None = None
    scale: float | None = None
    offset_c: float | None = None
    exclude: list[str] | None = None

    def fill_from(self, stored: Self | None) -> Self:
        """Return these settings, with each that was not given taken from `stored`."""
        return replace(stored, **{k: v for k, v in vars(self).items() if v is not None}) if stored else self

    def open_model(self) -> ModelFile:
        """Open the model, or the default model if none is set."""
        if self.model and self.model not in list_packaged_models() and not Path(self.model).is_absolute():
            raise InputError(f"this run was made with the model {self.model}; give its path with --model.")
        return ModelFile.open(self.model or DEFAULT_MODEL)

    def build_reader_options(
        self, input_files: Sequence[InputFile], encoding: str | None = None
    ) -> tuple[dict[str, Any], Mapping[Path, object]]:
        """Return the `read_frame` options for all files, and the `siblings` option for each of `input_files`."""
        options = {"unit": self.unit, "encoding": encoding, **parse_scale(self.scale, self.offset_c)}
        return options, collect_sibling_levels(input_files, parse_unit(self.unit), encoding)


def log_setting_changes(given: BatchSettings, stored: BatchSettings | None, effective: BatchSettings) -> None:
    """Log the `stored` settings that were kept without being `given`, and each that differs in `effective`."""
    if stored is None:
        return
    kept_options = []
    for name, value in vars(effective).items():
        flag, previous_value = f"--{_FLAGS.get(name, name)}", getattr(stored, name)
        if value != previous_value:
            log.warning("Changed %s from %s to %s", flag, _format_value(previous_value), _format_value(value))
        elif value is not None and getattr(given, name) is None:
            kept_options.append(f"{flag} {_format_value(value)}")
    if kept_options:
        log.info("Kept from the previous run: %s (--reset-settings drops them)", ", ".join(kept_options))


def define_settings_columns() -> list[Column[Any]]:
    """Return the columns for the fields of `BatchSettings`."""
    return [
        Column("model", JSON),  # JSON strings can hold a path that is not valid Unicode
        Column("conf", Float),
        Column("unit", Text),
        Column("scale", Float),
        Column("offset_c", Float),
        Column("exclude", JSON),
    ]


def load_settings[T: BatchSettings](connection: Connection, table: Table, settings_type: type[T]) -> T:
    """Return the single row of `table` as a `settings_type`."""
    columns = [table.c[field.name] for field in fields(settings_type)]
    return settings_type(*connection.execute(select(*columns)).one())


def save_settings(connection: Connection, table: Table, settings: BatchSettings, **other_columns: object) -> None:
    """Replace the single row of `table` with `settings` and `other_columns`."""
    connection.execute(table.delete())
    connection.execute(table.insert(), asdict(settings) | other_columns)


def convert_version2_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields of `BatchSettings` for the `settings` of a version 2 header.

    Version 2 stored the model's file name, and the thresholds in effect in place of `conf`.
    """
    model, conf = settings["model"], None
    if (name := Path(model).stem) in list_packaged_models():
        model, thresholds = name, set(settings["thresholds"].values())
        if len(thresholds) == 1 and thresholds != {_VERSION2_DEFAULT_THRESHOLD}:
            conf = thresholds.pop()
    return {"model": model, "conf": conf, "unit": settings["unit"], **settings["counts"]}


def _format_value(value: object) -> str:
    if value is None:
        return "(not set)"
    if isinstance(value, list):
        return " ".join(value)
    return f"{value:g}" if isinstance(value, float) else str(value) or "(stored values)"
