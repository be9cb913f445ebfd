"""The values that survey sheets give to files and directories, and their resolution for each input."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from irinspect.frames.discover import InputFile
from irinspect.inspection.survey_sheet.cells import EXTRA_PREFIX, Values
from irinspect.inspection.survey_sheet.path_index import WHOLE_SURVEY, PathKey, get_path_key
from irinspect.thermal.conditions import Conditions

_LOAD_FIELDS = {"load_a", "load_percent"}


class ResolvedValues(NamedTuple):
    """The `conditions` of each input by its name, and the `extra_cells` by header of those that have any."""

    conditions: dict[str, Conditions]
    extra_cells: dict[str, dict[str, str]]


@dataclass
class SheetValues:
    """The rows of survey sheets, matched with the inputs.

    Attributes:
        defaults_by_key: The values of an `all` row, under the files and directories that it covers.
        values_by_key: The values of the rows that name a file or a directory.
    """

    defaults_by_key: dict[PathKey, Values] = field(default_factory=dict)
    values_by_key: dict[PathKey, Values] = field(default_factory=dict)

    def add_values(self, other: SheetValues) -> None:
        """Add the values of `other`, which take precedence."""
        for target, source in (self.defaults_by_key, other.defaults_by_key), (self.values_by_key, other.values_by_key):
            target |= {key: merge_layers(target.get(key, {}), values) for key, values in source.items()}

    def resolve_values(self, input_files: Sequence[InputFile], overrides: Mapping[str, str | float]) -> ResolvedValues:
        """Return the values of each of `input_files`.

        A file's row overrides its directory's; that overrides `overrides`, which override an `all` row. The rows that
        cover a duplicate also apply to its original, with less precedence than the original's own.

        Args:
            input_files: The inputs, with one entry for each frame of a sequence.
            overrides: Fields of `Conditions` from the command line.
        """
        known_keys = self.defaults_by_key.keys() | self.values_by_key.keys()
        keys_by_name: dict[str, tuple[PathKey, ...]] = {file.name: (WHOLE_SURVEY,) for file in input_files}
        if known_keys - {WHOLE_SURVEY}:
            for file in input_files:
                key = get_path_key(file)
                keys_by_name[file.name] += tuple(key[:n] for n in range(1, len(key) + 1) if key[:n] in known_keys)
            for file in input_files:
                if own_keys := keys_by_name.get(file.duplicate_of):
                    copy_keys = keys_by_name[file.name]
                    keys_by_name[file.duplicate_of] = (*copy_keys, *(key for key in own_keys if key not in copy_keys))
        resolved = {keys: self._resolve_keys(keys, overrides) for keys in set(keys_by_name.values())}
        return ResolvedValues(
            {name: resolved[keys][0] for name, keys in keys_by_name.items()},
            {name: cells for name, keys in keys_by_name.items() if (cells := resolved[keys][1])},
        )

    def _resolve_keys(
        self, keys: Sequence[PathKey], overrides: Mapping[str, str | float]
    ) -> tuple[Conditions, dict[str, str]]:
        values = merge_layers(
            *(self.defaults_by_key.get(key, {}) for key in keys),
            overrides,
            *(self.values_by_key.get(key, {}) for key in keys),
        )
        extra_names = [name for name in values if name.startswith(EXTRA_PREFIX)]
        extra_cells = {name.removeprefix(EXTRA_PREFIX): str(values.pop(name)) for name in extra_names}
        return Conditions.model_validate(values), extra_cells


def merge_layers(*layers: Mapping[str, str | float]) -> Values:
    """Merge `layers`, of which later ones take precedence. A load in amperes and one in percent replace each other."""
    values: Values = {}
    for layer in layers:
        if _LOAD_FIELDS & layer.keys():
            values = {name: value for name, value in values.items() if name not in _LOAD_FIELDS}
        values |= layer
    return values
