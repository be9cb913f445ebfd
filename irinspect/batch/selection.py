"""Marking the listed files that a run does not read: excluded files, files that are no input, and duplicates."""

import glob
import re
import stat
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from isal import isal_zlib

from irinspect.batch.identity import compute_identity
from irinspect.frames.discover import InputFile
from irinspect.frames.non_inputs import describe_by_suffix
from irinspect.runtime.errors import FileError, InputError

MAX_PATTERN_COUNT, MAX_PATTERN_LENGTH = 200, 500
_SAMPLE_BYTES = 4096


def parse_exclude(patterns: str | Iterable[str] | None) -> list[str] | None:
    """Return the `exclude` argument as a list, or None if it holds no pattern.

    Raises:
        InputError: There are too many patterns, or one is too long.
    """
    patterns = [patterns] if isinstance(patterns, str) else list(patterns or ())
    if len(patterns) > MAX_PATTERN_COUNT or any(len(pattern) > MAX_PATTERN_LENGTH for pattern in patterns):
        raise InputError(
            f"exclude (--exclude) is limited to {MAX_PATTERN_COUNT} patterns of {MAX_PATTERN_LENGTH} characters."
        )
    return patterns or None


def compile_patterns(patterns: Iterable[str]) -> Callable[[str], str | None]:
    """Return a function that gives the first of the glob `patterns` that matches an input's name, or None.

    A pattern matches the file or one of its directories, in any letter case and at any depth. With a leading `./`
    or `/`, it matches only from the top.
    """
    expressions = {}
    for pattern in filter(str.strip, patterns):
        text = pattern.replace("\\", "/").rstrip("/")
        text = text.partition("/")[2] if text.startswith(("./", "/")) else f"**/{text}"
        expression = glob.translate(f"{text}/**", recursive=True, include_hidden=True, seps="/")
        expressions[pattern] = re.compile(expression, re.IGNORECASE)
    return lambda name: next((pattern for pattern, regex in expressions.items() if regex.match(f"{name}/")), None)


def mark_ignored_files(input_files: Sequence[InputFile], patterns: Sequence[str] | None) -> list[InputFile]:
    """Return `input_files`, with those that match the glob `patterns` or have the suffix of no input as ignored."""
    find_pattern = compile_patterns(patterns or ())

    def mark_file(file: InputFile) -> InputFile:
        if file.ignored:
            return file
        if patterns and (pattern := find_pattern(file.file_name) or find_pattern(file.name)):
            return replace(file, ignored=f"matches --exclude {pattern}.")
        reason = "" if file.unreadable else describe_by_suffix(file.path)
        return replace(file, ignored=reason) if reason else file

    return [mark_file(file) for file in input_files]


def require_inputs(input_files: Sequence[InputFile], input_path: Path) -> None:
    """Raise `FileError` for `input_path` if all of `input_files` are ignored."""
    if all(file.ignored for file in input_files):
        example = "".join(f" For example, {file.name} {file.ignored}" for file in input_files[:1])
        raise FileError(input_path, f"holds no files to read.{example}")


def mark_duplicates(input_files: Sequence[InputFile]) -> list[InputFile]:
    """Return `input_files`, with `duplicate_of` set for each byte-identical copy of an earlier file.

    A directory's files come before its subdirectories, and `a.jpg` before `a - Copy.jpg`. Only files that agree in
    their size and in a sample of their bytes are hashed.
    """
    names = {file.path: file.file_name for file in input_files if not file.ignored and not file.unreadable}
    groups = [list(names)]
    for compute_key in (_get_size, _compute_sample_checksum, lambda path: compute_identity(InputFile(path, ""))):
        groups = [subgroup for group in groups for subgroup in _find_equal_groups(group, compute_key)]
    original_names: dict[Path, str] = {}
    for group in groups:
        original, *copies = sorted(group, key=lambda path: (path.parent.parts, path.stem, path.suffix))
        original_names |= dict.fromkeys(copies, names[original])
    return [
        replace(file, duplicate_of=original_names[file.path] + file.name.removeprefix(file.file_name))
        if file.path in original_names and not file.ignored
        else file
        for file in input_files
    ]


def _find_equal_groups(paths: list[Path], compute_key: Callable[[Path], Hashable]) -> list[list[Path]]:
    """Return the groups of two or more `paths` with one key. A file that has no key is in no group."""
    groups = defaultdict(list)
    for path in paths:
        try:
            groups[compute_key(path)].append(path)
        except OSError:  # reported when the run reaches the file
            continue
    return [group for key, group in groups.items() if key and len(group) > 1]


def _get_size(path: Path) -> int:
    return status.st_size if stat.S_ISREG((status := path.stat()).st_mode) else 0


def _compute_sample_checksum(path: Path) -> tuple[int]:
    with path.open("rb", buffering=0) as stream:
        stream.seek(stream.seek(0, 2) // 2)  # headers are alike, and so is the sky in the first rows
        return (isal_zlib.crc32(stream.read(_SAMPLE_BYTES)),)
