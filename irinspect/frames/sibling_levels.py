"""Sampling of a run's files for evidence of the unit of those that state none. One export has one unit."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from pathlib import Path
from statistics import median_low
from typing import Literal, NamedTuple

from irinspect.frames import jpeg, matrix, tiff, units
from irinspect.frames.discover import InputFile
from irinspect.frames.frame import Unit
from irinspect.frames.read import read_as_stored
from irinspect.frames.units import HotRange, Levels, SiblingLevels
from irinspect.runtime.errors import FileError
from irinspect.runtime.executors import map_with_prefetch

type _Container = Literal["tiff", "matrix", "jpeg"]
_SAMPLE_COUNTS: dict[_Container, int] = {"tiff": 25, "matrix": 7, "jpeg": 5}
_MIN_DECISIVE_FILE_COUNT = 3
_LEVEL_STEP_K = 5
_MAX_CLUSTER_SPREAD_K = 15
_MIN_FORMAT_GAP_K = 3
_MAX_ASSUMED_HOT_C = 45


class _Sample(NamedTuple):
    levels: Levels
    """As stored if `is_unitless`, and otherwise in °C."""
    is_unitless: bool
    states_fahrenheit: bool


@dataclass(eq=False)
class _Group:
    """The files of one container format in one directory."""

    directory: Path
    container: _Container
    files: list[InputFile]
    samples: Sequence[_Sample] = ()

    @property
    def unitless_levels(self) -> list[Levels]:
        return [sample.levels for sample in self.samples if sample.is_unitless]

    @property
    def typical_levels(self) -> Levels:
        return Levels(*map(median_low, zip(*self.unitless_levels, strict=True)))

    @property
    def is_decisive(self) -> bool:
        return len(self.unitless_levels) >= _MIN_DECISIVE_FILE_COUNT

    @property
    def suspected_unit(self) -> Unit | None:
        return units.infer_unit(self.typical_levels, self.is_decisive) if self.unitless_levels else None


def collect_sibling_levels(
    inputs: Sequence[InputFile], unit: str | None = None, encoding: str | None = None
) -> dict[Path, SiblingLevels]:
    """Return the `siblings` argument of `read_frame` for each TIFF and matrix of a run.

    Args:
        inputs: The files of the run, without those whose unit or scale the survey sheet states.
        unit: The run-wide unit flag.
        encoding: The encoding of matrices that are not Unicode.
    """
    groups = _group_files(inputs)
    if sum(len(group.files) for group in groups) < 2:
        return {}
    is_fahrenheit = units.parse_unit(unit) == "F"
    for group in groups:
        if group.container != "jpeg":
            group.samples = _read_samples(group.files, _SAMPLE_COUNTS[group.container], encoding)
        if is_fahrenheit and group.unitless_levels and not group.suspected_unit and len(group.samples) > 1:
            group.samples = _read_samples(group.files, len(group.files), encoding)  # the flag may be for any one file
    directories: dict[Path, list[_Group]] = {group.directory: [] for group in groups if group.unitless_levels}
    for group in groups:
        if group.directory in directories:
            directories[group.directory].append(group)
            if group.container == "jpeg":
                group.samples = _read_samples(group.files, _SAMPLE_COUNTS["jpeg"], encoding)
    hot_ranges = {directory: _find_hot_range(members, is_fahrenheit) for directory, members in directories.items()}
    targets = _find_fahrenheit_targets(groups, hot_ranges) if is_fahrenheit else {}
    sibling_levels: dict[Path, SiblingLevels] = {}
    for group in groups:
        if group.unitless_levels:
            median = _LEVEL_STEP_K * round(group.typical_levels.median / _LEVEL_STEP_K) if group.is_decisive else None
            levels = SiblingLevels(group.suspected_unit, median, hot_ranges[group.directory])
            if targets:
                levels = replace(
                    levels,
                    fahrenheit_action=_choose_fahrenheit_action(group, targets),
                    is_flag_for_other_format=_is_other_format(group, targets),
                )
            sibling_levels |= dict.fromkeys((input_file.path for input_file in group.files), levels)
    return sibling_levels


def _group_files(inputs: Sequence[InputFile]) -> list[_Group]:
    files: dict[tuple[Path, _Container], list[InputFile]] = defaultdict(list)
    containers: dict[Path, _Container | None] = {}
    for input_file in inputs:
        if not input_file.ignored and not input_file.unreadable:
            if input_file.path not in containers:
                containers[input_file.path] = _identify_container(input_file.path)
            if container := containers[input_file.path]:
                files[input_file.path.parent, container].append(input_file)
    return [_Group(*key, members) for key, members in files.items()]


def _identify_container(path: Path) -> _Container | None:
    try:
        if not path.is_file():
            return None
        with path.open("rb") as stream:
            header = stream.read(64)
    except OSError:  # reported when the run reaches the file
        return None
    if tiff.matches_format(header):
        return "tiff"
    if header.startswith(jpeg.SIGNATURE):
        return "jpeg"
    return "matrix" if matrix.matches_format(header) or path.suffix.lower() == ".xlsx" else None


def _read_samples(files: list[InputFile], max_count: int, encoding: str | None) -> list[_Sample]:
    selected = files[:: ceil(len(files) / max_count)]
    return [sample for sample in map_with_prefetch(partial(_read_sample, encoding=encoding), selected) if sample]


def _read_sample(input_file: InputFile, encoding: str | None) -> _Sample | None:
    try:
        frame = read_as_stored(input_file.path, input_file.span, encoding)
    except FileError:  # reported when the run reaches the file
        return None
    levels = Levels.from_grid(frame.pixels) if frame.has_temperatures else None
    return levels and _Sample(levels, frame.unit_assumed, frame.stored_unit == "F")


def _find_hot_range(groups: list[_Group], has_flag: bool) -> HotRange:
    """Return the cluster of hot levels that holds the typical file of the directory's coolest format."""
    hot_levels = [[sample.levels.hot for sample in group.samples] for group in groups if group.samples]
    top = typical = min(map(median_low, hot_levels))
    for level in sorted(level for levels in hot_levels for level in levels):
        if top < level <= top + units.MAX_SIBLING_GAP_K:
            top = level
    if has_flag:  # some file is in °F, and a few hot frames in °C must not link it to the cluster
        top = min(top, typical + _MAX_CLUSTER_SPREAD_K)
    return HotRange(_LEVEL_STEP_K * round(typical / _LEVEL_STEP_K), _LEVEL_STEP_K * ceil(top / _LEVEL_STEP_K))


def _find_fahrenheit_targets(groups: list[_Group], hot_ranges: dict[Path, HotRange]) -> dict[_Group, list[float]]:
    """Return the files that `--unit F` must be meant for, as their hot levels in °C. An empty list is a whole group."""
    targets: dict[_Group, list[float]] = {}
    for group in groups:
        outliers = [
            units.convert_fahrenheit(levels.hot)
            for levels in group.unitless_levels
            if units.is_fahrenheit_outlier(levels, hot_ranges[group.directory], has_flag=True)
        ]
        if group.suspected_unit == "F" or (outliers and len(outliers) == len(group.unitless_levels)):
            targets[group] = []
        elif outliers:
            targets[group] = outliers
    # A float TIFF is in °C by convention, so the flag is meant for a matrix unless a whole group of TIFFs needs it.
    matrices = [group for group in groups if group.container == "matrix"]
    if any(group in targets for group in matrices):
        return {group: levels for group, levels in targets.items() if group in matrices or not levels}
    if [] in targets.values():
        return targets
    stated = {group: [sample.levels.hot for sample in group.samples if sample.states_fahrenheit] for group in matrices}
    stated = {group: levels for group, levels in stated.items() if levels}
    if targets:
        return stated or targets
    return _select_warmest_group(matrices) or stated or _select_warmest_group(groups)


def _select_warmest_group(groups: list[_Group]) -> dict[_Group, list[float]]:
    """Values in °F are the higher ones."""
    candidates = [group for group in groups if group.unitless_levels and not group.suspected_unit]
    return {max(candidates, key=lambda group: group.typical_levels.hot): []} if candidates else {}


def _is_other_format(group: _Group, targets: dict[_Group, list[float]]) -> bool:
    return all(target.container != group.container for target in targets)


def _choose_fahrenheit_action(group: _Group, targets: dict[_Group, list[float]]) -> Literal["apply", "ignore", "ask"]:
    if targets.get(group) == []:
        return "apply"
    target_c = median_low(
        level
        for target, levels in targets.items()
        for level in levels or [units.convert_fahrenheit(target.typical_levels.hot)]
    )
    hot = group.typical_levels.hot
    gap_as_celsius_k, gap_as_fahrenheit_k = abs(hot - target_c), abs(units.convert_fahrenheit(hot) - target_c)
    if _is_other_format(group, targets):  # another program wrote these files
        is_doubtful = gap_as_fahrenheit_k < _MIN_FORMAT_GAP_K or hot > _MAX_ASSUMED_HOT_C
        return "ask" if is_doubtful and gap_as_fahrenheit_k < gap_as_celsius_k else "ignore"
    if gap_as_fahrenheit_k < gap_as_celsius_k / 2:
        return "apply"
    return "ignore" if gap_as_celsius_k < 0.6 * gap_as_fahrenheit_k and hot <= _MAX_ASSUMED_HOT_C else "ask"
