"""Finding the group of each image: its visit, scene or video."""

from collections.abc import Iterable
from pathlib import Path

from irinspect.datasets.config import DataConfig
from irinspect.datasets.image_index import ImageIndex
from irinspect.runtime.errors import FileError
from irinspect.runtime.settings import normalise_name
from irinspect.storage.tables import read_columns


def find_groups(config: DataConfig, image_paths: Iterable[Path]) -> dict[Path, str]:
    """Return the group of each of `image_paths` that has one: from the config's table, or else its subdirectory.

    Raises:
        FileError: The table is invalid, or `val_groups` names an unknown group.
    """
    if config.groups is None:
        roots, groups = {config.resolve_path(entry) for entry in config.train + config.val}, {}
        for image_path in image_paths:
            root = next((parent for parent in image_path.parents if parent in roots), image_path.parent)
            if root != image_path.parent:
                groups[image_path] = image_path.parent.relative_to(root).as_posix()
        if unknown_groups := set(config.val_groups) - set(groups.values()):
            cause = f"there is no `groups` table, and no subdirectory `{min(unknown_groups)}`."
            raise FileError(config.file, f"val_groups: {cause}")
        return groups
    table_path, columns = config.resolve_path(config.groups.table), (config.groups.image, config.groups.group)
    groups, all_groups = read_groups(table_path, columns, image_paths, config.val_groups, config.groups.encoding)
    if unknown_groups := set(config.val_groups) - all_groups:
        raise FileError(config.file, f"val_groups: {table_path.name} has no group `{min(unknown_groups)}`.")
    return groups


def read_groups(
    table_path: Path,
    columns: tuple[str, str],
    image_paths: Iterable[Path],
    known_groups: Iterable[str],
    encoding: str | None = None,
) -> tuple[dict[Path, str], set[str]]:
    """Read a table that assigns images to groups.

    Args:
        table_path: The CSV or xlsx file.
        columns: The names of its image column and its group column.
        image_paths: The images to look up.
        known_groups: Group names whose spelling replaces the table's.
        encoding: The encoding of a CSV file that is not Unicode.

    Returns:
        The group of each image that the table lists, and all its groups.

    Raises:
        FileError: A cell is missing, or an image is in two groups.
    """
    image_paths = list(image_paths)
    index: ImageIndex[str] = ImageIndex(image_paths)
    all_groups, spellings = set(), {normalise_name(group): group for group in known_groups}
    for line_number, (name, group) in read_columns(table_path, columns, encoding):
        if not (name and group):
            raise FileError(table_path, f"line {line_number}: the {columns[1] if name else columns[0]} is missing.")
        group = spellings.setdefault(normalise_name(group), group)
        index.add(name, group)
        all_groups.add(group)
    groups = {}
    for image_path in image_paths:
        if len(matches := set(index.find(image_path)[0])) > 1:
            cause = f"puts {image_path.name} in more than one {columns[1]}: {', '.join(sorted(matches))}."
            raise FileError(table_path, cause)
        if matches:
            groups[image_path] = matches.pop()
    return groups, all_groups
