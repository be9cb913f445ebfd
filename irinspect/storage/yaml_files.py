"""A bounded reader for the YAML files that users write: data configs, recipes and rule packs."""

from os import PathLike
from pathlib import Path
from typing import Any, Self

import yaml

from irinspect.runtime.errors import FileError
from irinspect.runtime.settings import Settings, normalise_keyword

MAX_YAML_BYTES = 250_000
MAX_YAML_NODES = 100_000
MAX_YAML_DEPTH = 20
_TOO_LARGE_MESSAGE = f"expands past the limit of {MAX_YAML_NODES:,} values or {MAX_YAML_DEPTH} levels."


class YamlSettings(Settings):
    """Settings that are stored as one YAML file."""

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read and validate the YAML file at `path`."""
        return cls.from_values(read_yaml(path), path)


def read_yaml(path: Path) -> dict[str, Any]:
    """Parse a YAML mapping, with every scalar as text, so that a class named `no` or a visit `0123` is unchanged.

    Args:
        path: The YAML file.

    Raises:
        FileError: The file is unreadable, invalid, repeats a key or exceeds a limit.
    """
    try:
        if path.stat().st_size > MAX_YAML_BYTES:
            raise FileError(path, f"is over the limit of {MAX_YAML_BYTES:,} bytes for a YAML file.")
        content, nesting_level = path.read_bytes(), 0
        for event in yaml.parse(content, yaml.CSafeLoader):  # libyaml's composer recurses with no depth check
            nesting_level += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if nesting_level > MAX_YAML_DEPTH + 1:
                raise FileError(path, _TOO_LARGE_MESSAGE)
        root = yaml.compose(content, yaml.CSafeLoader)
    except OSError as error:
        raise FileError(path, f"cannot be read: {error.strerror}.") from None
    except yaml.reader.ReaderError:
        raise FileError(path, "is not UTF-8 text, or holds a control character; save it as UTF-8.") from None
    except yaml.YAMLError as error:
        cause = " ".join(str(error).replace('in "<byte string>",', "at").split())
        raise FileError(path, f"is not valid YAML: {cause}") from None
    if not isinstance(root, yaml.MappingNode):
        raise FileError(path, "must hold `key: value` lines.")
    node_count = 0

    def convert_node(node: yaml.Node, depth: int) -> Any:
        nonlocal node_count
        node_count += 1
        if node_count > MAX_YAML_NODES or depth > MAX_YAML_DEPTH:
            raise FileError(path, _TOO_LARGE_MESSAGE)
        if isinstance(node, yaml.SequenceNode):
            return [convert_node(item, depth + 1) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            mapping = {}
            for key, value in node.value:
                if (name := str(convert_node(key, depth + 1))) in mapping:
                    raise FileError(path, f"line {key.start_mark.line + 1}: `{name}` is given twice.")
                mapping[name] = convert_node(value, depth + 1)
            return mapping
        return None if node.tag.endswith(":null") else node.value

    return convert_node(root, 0)


def resolve_yaml_path(name_or_path: str | PathLike[str], package_directory: Path, description: str) -> Path:
    """Return the packaged YAML file of that name, or else the user's file at that path.

    Args:
        name_or_path: The stem of a packaged file, in any letter case, or a path.
        package_directory: The directory of the packaged files.
        description: The type of file, such as `rule pack`, for the error message.
    """
    packaged_paths = {normalise_keyword(path.stem): path for path in package_directory.glob("*.yaml")}
    if not (path := packaged_paths.get(normalise_keyword(str(name_or_path)), Path(name_or_path))).is_file():
        names = ", ".join(sorted(path.stem for path in packaged_paths.values()))
        raise FileError(name_or_path, f"no such {description}; give a YAML file or one of: {names}.")
    return path
