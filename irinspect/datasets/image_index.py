"""Matching the image names in label files and tables to image paths."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from irinspect.frames.discover import IMAGE_SUFFIXES

FLAT_SEPARATOR = "__"
"""Replaces the slashes of a path in a directory that has no subdirectories."""
type MatchScore = tuple[int, int]
"""The number of matching path parts, then the exactness of the match. Higher is better."""
type _Key = tuple[str, ...]
# An absolute path, a URL, or a path on a Label Studio server: only its end exists on this machine.
_FOREIGN_PATH = re.compile(r"(\w:|\.\.)?/|\w+://|(\./)?data/(local-files|upload)/")
# Label Studio's export directory, and the 8 hexadecimal digits that it puts before a name. A date is not such a prefix.
_EXPORT_DIRECTORY = re.compile(r"^(\./)?images/(\d+/(?=[0-9a-f]{8}-))?|\?d=")
_UPLOAD_PREFIX = re.compile(r"(?:^|(?<=/))(?!(?:19|20)\d\d[01]\d[0-3]\d)[0-9a-f]{8}(?:-|__)(?=[^/]+$)")


class ImageIndex[Value]:
    """Values by image name. An image matches by the end of its path, in any letter case and with either slash.

    Among equally long matches, the image's full name precedes its stem, and that precedes a name with another suffix.
    """

    def __init__(self, image_paths: Collection[Path]) -> None:
        """Create an empty index for looking up `image_paths`."""
        self._image_names = {_normalise_path(path.name) for path in image_paths}
        self._image_stems = {_normalise_path(path.stem) for path in image_paths}
        self._values: dict[tuple[_Key, str], list[Value]] = defaultdict(list)

    def add(self, name: str, value: Value, is_stem: bool = False) -> None:
        """Add `value` for the image `name`.

        Args:
            name: The image's path. A relative path must match whole, and an absolute one by any of its last parts.
            value: The value.
            is_stem: Whether `name` is that of a label file without its suffix, and so usually an image's stem.
        """
        name = _normalise_path(name)
        is_foreign = bool(_FOREIGN_PATH.match(name))
        file_name = name.rpartition("/")[2]
        is_other_images_stem = is_stem and file_name in self._image_stems
        spellings = {name, _EXPORT_DIRECTORY.sub("", name)}
        if not (file_name in self._image_names or file_name in self._image_stems):
            spellings |= {_UPLOAD_PREFIX.sub("", spelling) for spelling in spellings}
            spellings |= {_normalise_path(unquote(spelling)) for spelling in spellings}
        entries = set()
        for path in map(PurePosixPath, spellings):
            keys = {"stem": path.parts} if is_other_images_stem else {"stem": path.parts, "name": path.parts}
            if path.suffix in IMAGE_SUFFIXES and not is_other_images_stem:
                keys["other suffix"] = path.with_suffix("").parts
            for match_type, parts in keys.items():
                entries.add((parts, match_type))
                entries |= {(parts[start:], f"foreign {match_type}") for start in range(1, len(parts)) if is_foreign}
        for entry in entries:
            self._values[entry].append(value)

    def find(self, image_path: Path) -> tuple[list[Value], MatchScore]:
        """Return the values that match `image_path` best, and their score."""
        *directories, name = PurePosixPath(_normalise_path(image_path.as_posix())).parts
        for score_offset, spelling in _list_spellings(name):
            stem = PurePosixPath(spelling).stem
            candidates = (("name", spelling), ("stem", stem), ("other suffix", spelling), ("other suffix", stem))
            for start in range(len(directories) + 1):
                for rank, entry in enumerate(_list_entries(directories[start:], candidates)):
                    if entry in self._values:
                        return self._values[entry], (len(directories) - start + score_offset, -rank)
        return [], (0, 0)


def _normalise_path(name: str) -> str:
    return unicodedata.normalize("NFC", name).replace("\\", "/").casefold()


def _list_spellings(name: str) -> Iterator[tuple[int, str]]:
    """Yield a score offset and `name`, and then the names that Label Studio may have given to the same file."""
    yield 1, name
    for spelling in (_UPLOAD_PREFIX.sub("", name), name.replace(" ", "_")):
        if spelling != name:
            yield -1000, spelling


def _list_entries(directories: list[str], candidates: tuple[tuple[str, str], ...]) -> Iterator[tuple[_Key, str]]:
    """Yield the index entries for the (match type, file name) `candidates` in `directories`, best first."""
    for prefix in ("", "foreign "):
        for match_type, name in candidates:
            yield (*directories, name), prefix + match_type
    for prefix in ("", "foreign ") if directories else ():
        for match_type, name in candidates:
            yield (FLAT_SEPARATOR.join([*directories, name]),), prefix + match_type
