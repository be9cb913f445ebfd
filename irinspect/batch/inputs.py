"""The input files of a run."""

import os
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from irinspect.batch.selection import require_inputs
from irinspect.frames.discover import InputFile, discover_files, list_user_files
from irinspect.runtime.errors import FileError, InputError
from irinspect.storage.output_directory import require_separate_from_inputs

type Paths = str | PathLike[str] | Sequence[str | PathLike[str]]


def to_path_list(paths: Paths) -> list[str | PathLike[str]]:
    """Return `paths`, which may be a single path, as a list."""
    return [paths] if isinstance(paths, str | PathLike) else list(paths)


def list_inputs(input_paths: Sequence[Path], output_path: Path, *, allow_empty: bool = False) -> list[InputFile]:
    """List the files that a run reads.

    Args:
        input_paths: The input files and directories.
        output_path: The run directory. Inside an input directory it must be new, or hold only a run's outputs.
        allow_empty: Accept that there is no file to read, as when the inputs are cameras.

    Returns:
        Every file once, in name order, including those to report as ignored or unreadable.

    Raises:
        InputError: There is nothing to read, or `output_path` holds inputs.
    """
    if not allow_empty and not input_paths:
        raise InputError("no inputs were given.")
    if not allow_empty and not any(map(os.path.lexists, input_paths)):
        raise FileError(input_paths[0], "no such file or directory.")
    require_separate_from_inputs(output_path, input_paths)
    input_files = discover_files(input_paths)
    real_output_path = output_path.resolve()
    directories = {input_file.path.parent for input_file in input_files}
    is_inside_inputs = any(real_output_path.is_relative_to(path.resolve()) for path in input_paths) or any(
        directory.resolve() == real_output_path for directory in directories
    )
    if is_inside_inputs and output_path.is_dir():
        if user_files := list_user_files(output_path):
            raise FileError(
                output_path,
                f"is inside the inputs and holds {user_files[0].name}, and nothing is written beside inputs; "
                "choose another --out.",
            )
        input_files = [file for file in input_files if not (file.ignored and file.path.resolve() == real_output_path)]
    if not allow_empty:
        require_inputs(input_files, input_paths[0])
    return input_files
