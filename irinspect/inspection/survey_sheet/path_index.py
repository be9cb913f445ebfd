"""Finding the input files and directories that a row of the survey sheet names."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from irinspect.frames.discover import InputFile
from irinspect.runtime.settings import normalise_name

type PathKey = tuple[str, ...]
"""The case-folded parts of an absolute path. A frame of a sequence is one level below its file."""
WHOLE_SURVEY: PathKey = ()
_WHOLE_SURVEY_NAMES = ("", "all", "*", ".", "survey", "whole_survey", "(all)", "all_files", "default")


class PathIndex:
    """An index of the inputs and their directories, by every path suffix. A look-up takes constant time."""

    def __init__(self, input_files: Iterable[InputFile]) -> None:
        self._by_relative_path: dict[PathKey, set[PathKey]] = defaultdict(set)
        self._by_suffix: dict[PathKey, set[PathKey]] = defaultdict(set)
        indexed_keys = set()
        for input_file in input_files:
            key, frame_depth = get_path_key(input_file), bool(input_file.span)
            root_depth = len(key) - len(_split_path(input_file.name)) - frame_depth
            for depth in range(max(root_depth, 1), len(key) + 1):
                if (prefix := key[:depth]) in indexed_keys:
                    continue
                indexed_keys.add(prefix)
                for spelling in _list_spellings(prefix, is_file=depth >= len(key) - frame_depth):
                    self._by_relative_path[spelling[root_depth:]].add(prefix)
                    for start in range(len(spelling)):
                        self._by_suffix[spelling[start:]].add(prefix)

    def find_keys(self, target: str) -> set[PathKey]:
        """Return the files or directories that `target` names: `WHOLE_SURVEY` for a name such as `all`."""
        parts = _split_path(re.sub(r"[/\\]\*(\.\*)?$", "", target))
        if is_whole_survey(target) and not (parts and parts in self._by_relative_path):
            return {WHOLE_SURVEY}
        # An absolute path may be from another machine, so it matches by its longest known suffix.
        start_count = len(parts) if re.match(r"(\w:|\.\.)?[/\\]", target) else 1
        suffixes = (parts[start:] for start in range(start_count))
        return self._by_relative_path.get(parts) or next(
            (self._by_suffix[suffix] for suffix in suffixes if suffix in self._by_suffix), set()
        )


def is_whole_survey(target: str) -> bool:
    """Return whether `target` is empty or a name such as `all`."""
    return normalise_name(target) in _WHOLE_SURVEY_NAMES


def get_path_key(input_file: InputFile) -> PathKey:
    """Return the key of `input_file`. The keys of its directories are the prefixes of that key."""
    parts = _split_path(input_file.path.as_posix())
    return (*parts, _split_path(input_file.name)[-1]) if input_file.span else parts


def _split_path(name: str) -> PathKey:
    return PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/").casefold()).parts


def _list_spellings(key: PathKey, is_file: bool) -> Iterator[PathKey]:
    """Yield the paths by which a user may name `key`: a file with or without its suffix, a frame as `name#N`."""
    if len(key) > 1 and key[-1].startswith(f"{key[-2]}#"):
        yield *key[:-2], key[-1]
        return
    yield key
    if is_file:
        yield *key[:-1], PurePosixPath(key[-1]).stem
