"""Deciding whether a command continues the run in its output directory, before anything is changed."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from sqlalchemy import Connection, select

from irinspect.batch.frame_tables import frames_table
from irinspect.batch.identity import FileIdentity, IdentityIndex, compute_file_state, compute_identity
from irinspect.batch.run_database import RunSchema, read_run, read_run_metadata, require_run
from irinspect.frames.discover import InputFile
from irinspect.runtime.errors import FileError
from irinspect.runtime.executors import map_with_prefetch


class OtherInputsError(FileError):
    """The output directory holds the run of other inputs, whose results would be lost."""


@dataclass(frozen=True)
class RunPlan:
    """How the inputs of a command relate to the frames of the previous run.

    Attributes:
        file_states: `compute_file_state` of each input, by name.
        resume: Whether the previous run is continued.
        unchanged_names: The inputs that are stored under the same name and have not been touched since.
        previous_names: For an input with the content of a stored frame, that frame's name.
        missing_names: The stored frames whose content is no longer among the inputs.
    """

    file_states: dict[str, str]
    resume: bool = False
    unchanged_names: frozenset[str] = frozenset()
    previous_names: dict[str, str] = field(default_factory=dict)
    missing_names: tuple[str, ...] = ()


@contextmanager
def plan_run(
    output_path: Path,
    schema: RunSchema,
    input_paths: Sequence[Path],
    input_files: Sequence[InputFile],
    overwrite: bool,
) -> Iterator[tuple[RunPlan, Connection | None]]:
    """Compare the inputs with the run in `output_path`.

    Args:
        output_path: The run directory, which need not exist.
        schema: The database format of the command.
        input_paths: The input files and directories, as the user gave them.
        input_files: The inputs, with sequences expanded.
        overwrite: Allow the results of a whole input path to be dropped.

    Yields:
        The plan and, if the run is continued, a read-only snapshot of it.

    Raises:
        OtherInputsError: Results would be lost, and `overwrite` is False.
    """
    plan = RunPlan({input_file.name: compute_file_state(input_file) for input_file in input_files})
    if (metadata := read_run_metadata(output_path)) is None or metadata.run_type != schema.run_type:
        yield plan, None
        return
    with read_run(output_path, schema) as connection:
        plan, stored_names = _match_frames(connection, plan, input_files)
        previous_paths = [Path(path) for path in require_run(output_path).inputs]
        real_paths = {path.resolve() for path in input_paths}
        is_covered = all(not real_paths.isdisjoint((path, *path.parents)) for path in previous_paths)
        has_other_inputs = not is_covered or not all(path.exists() for path in input_paths)
        missing_names = plan.missing_names
        is_loss = missing_names and (
            has_other_inputs or _has_missing_directory(previous_paths, stored_names, set(missing_names))
        )
        if is_loss and not overwrite:
            raise OtherInputsError(
                output_path,
                f"holds the `{metadata.run_type}` run of {', '.join(metadata.inputs[:3])}. {len(missing_names)} of its "
                f"{len(stored_names)} frames, such as {missing_names[0]}, are not among the inputs, and their results "
                "would be lost; choose another --out, or add --overwrite to drop them.",
            )
        resume = len(missing_names) < len(stored_names) if stored_names else is_covered
        yield (replace(plan, resume=True), connection) if resume else (RunPlan(plan.file_states), None)


def _match_frames(connection: Connection, plan: RunPlan, input_files: Sequence[InputFile]) -> tuple[RunPlan, list[str]]:
    """Content is read only if some stored frame's file was moved, touched or deleted."""
    columns = frames_table.c["file", "file_state", "sha256", "crc32"]
    rows = connection.execute(select(*columns).where(frames_table.c.width.is_not(None)).order_by("file")).all()
    identities = {file: FileIdentity(sha256, crc32) if crc32 else None for file, _, sha256, crc32 in rows}
    names_by_state = {file_state: file for file, file_state, _, _ in rows}
    previous_names = {
        name: names_by_state[state] for name, state in plan.file_states.items() if state in names_by_state
    }
    unchanged_names = frozenset(name for name, previous_name in previous_names.items() if name == previous_name)
    present_names = set(previous_names.values())
    # A frame that was stored without checksums is known by its name.
    present_names |= {name for name, identity in identities.items() if not identity and name in plan.file_states}
    if any(identity and name not in present_names for name, identity in identities.items()):
        index = IdentityIndex((identity, name) for name, identity in identities.items())
        for name in list(present_names):
            present_names.update(index.find_values(identities[name]))
        new_files = [file for file in input_files if file.name not in previous_names and not file.ignored]
        for input_file, identity in zip(new_files, map_with_prefetch(compute_identity, new_files), strict=True):
            if names := index.find_values(identity):
                previous_names[input_file.name] = input_file.name if input_file.name in names else names[0]
                present_names.update(names)
    missing_names = tuple(name for name in identities if name not in present_names)
    plan = replace(plan, unchanged_names=unchanged_names, previous_names=previous_names, missing_names=missing_names)
    return plan, list(identities)


def _has_missing_directory(
    previous_paths: Sequence[Path], stored_names: Sequence[str], missing_names: set[str]
) -> bool:
    """Return whether no frame is left of the whole run, or of one of its several input directories."""
    if len(missing_names) == len(stored_names):
        return True
    if len({path.anchor for path in previous_paths}) > 1:
        prefixes = {path.as_posix() for path in previous_paths}
    else:
        base = os.path.commonpath(previous_paths)
        prefixes = {path.relative_to(base).as_posix() for path in previous_paths}
    missing_directories, remaining_directories = set[str](), set[str]()
    for name in stored_names:
        directories = missing_directories if name in missing_names else remaining_directories
        directories.update(parent.as_posix() for parent in Path(name).parents)
    return not prefixes.isdisjoint(missing_directories - remaining_directories)
