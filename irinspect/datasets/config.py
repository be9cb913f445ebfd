"""The data config: an ultralytics data YAML with additional optional keys."""

import hashlib
import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from irinspect.runtime.errors import FileError
from irinspect.runtime.settings import Settings, normalise_name
from irinspect.storage.yaml_files import YamlSettings, read_yaml

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)
# Keys of ultralytics and Roboflow configs. `download` holds code, which is never run.
_IGNORED_KEYS = ("download", "nc", "channels", "roboflow", "license", "url")


class GroupTable(Settings):
    """A CSV or xlsx table that assigns each image to a group: one visit, scene or video."""

    table: str
    image: str = "image"
    group: str = "group"
    encoding: str | None = None
    """The encoding of a CSV file that is not Unicode."""


class DataConfig(YamlSettings):
    """The keys of a data config, as docs/datasets.md lists them, and its path as `file`."""

    file: Path = Field(exclude=True)
    path: str = "."
    train: tuple[str, ...] = ()
    val: tuple[str, ...] = ()
    test: tuple[str, ...] = ()
    names: tuple[str, ...] = Field(min_length=1)
    labels: str | dict[Split, str] | None = None
    aliases: dict[str, str | None] = Field(default_factory=dict)
    """Other names that labels use for a class. Labels whose alias is None are left out."""
    label_names: tuple[str, ...] = ()
    """The class name of each index in YOLO labels. Labels whose name is not in `names` or `aliases` are left out."""
    groups: GroupTable | None = None
    val_groups: tuple[str, ...] = ()
    """Groups that move from `train` to `val`."""
    val_share: float = Field(0, ge=0, lt=1)
    """The approximate fraction of groups that move. A hash of the name decides, so new data moves no old group."""
    sources: dict[str, Annotated[int, Field(ge=1, le=1000)]] = Field(default_factory=dict)
    """Other configs that together form this data set, each with how many times an epoch includes its images.

    A class that a source does not name is unlabelled there.
    """
    recipe: str | None = None
    """The recipe that `train` uses when it is given neither a recipe nor a model."""

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read and validate the data config at `path`."""
        values = {
            key: value for key, value in read_yaml(path).items() if key not in _IGNORED_KEYS and value is not None
        }
        return cls.from_values({**values, "file": path}, path)

    @field_validator("train", "val", "test", mode="before")
    @classmethod
    def _wrap_single_entry(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @field_validator("sources", mode="before")
    @classmethod
    def _add_default_repeats(cls, value: Any) -> Any:
        entries = cls._wrap_single_entry(value)
        return dict.fromkeys(map(str, entries), 1) if isinstance(entries, list) else value

    @field_validator("names", "label_names", mode="before")
    @classmethod
    def _convert_numbered_names(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        if set(value) != {str(index) for index in range(len(value))}:
            raise ValueError("numbered names must run from 0 without gaps")
        return [value[str(index)] for index in range(len(value))]

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        names = {normalise_name(name) for name in self.names}
        if len(names) != len(self.names):
            raise ValueError("names: a class is listed twice")
        if unknown_names := [name for name in self.aliases.values() if name and normalise_name(name) not in names]:
            raise ValueError(f"aliases: `{unknown_names[0]}` is not among the names")
        if self.sources and (source_keys := self.model_fields_set - {"file", "path", "names", "sources", "recipe"}):
            raise ValueError(f"with `sources`, `{min(source_keys)}` belongs in the config of each source")
        return self

    def get_class_ids(self) -> dict[str, int | None]:
        """Return the class index of each normalised label name; None for labels that are left out."""
        class_ids = {normalise_name(name): index for index, name in enumerate(self.names)}
        alias_ids = {
            normalise_name(alias): class_ids[normalise_name(name)] if name else None
            for alias, name in self.aliases.items()
        }
        return dict.fromkeys(map(normalise_name, self.label_names)) | class_ids | alias_ids

    @property
    def splits_val_from_train(self) -> bool:
        """Whether some groups of `train` move to `val`."""
        return bool(self.val_groups or self.val_share)

    def is_val_group(self, group: str) -> bool:
        """Return whether `group` moves from `train` to `val`."""
        group_hash = int.from_bytes(hashlib.sha256(group.encode()).digest()[:4])
        return group in self.val_groups or group_hash < self.val_share * 2**32

    def read_source_configs(self) -> list[Self]:
        """Read the configs in `sources`; raise `FileError` if one is invalid or has sources itself."""
        configs = [self.read(self.resolve_path(source)) for source in self.sources]
        for config in configs:
            if config.sources:
                raise FileError(config.file, "is a source and has sources itself; list them all in one config.")
        return configs

    def has_split(self, split: Split) -> bool:
        """Return whether this config, or one of its sources, defines `split`."""
        if getattr(self, split) or (split == "val" and self.splits_val_from_train):
            return True
        return any(source.has_split(split) for source in self.read_source_configs())

    def resolve_path(self, entry: str) -> Path:
        """Return the absolute path of `entry`, a path in this config; raise `FileError` if it does not exist."""
        root = self.file.parent / self._expand_variables(self.path)
        path = Path(os.path.abspath(root / self._expand_variables(entry)))  # noqa: PTH100 (links keep their names)
        if not path.exists() and entry.startswith("../") and (root / entry[3:]).exists():
            return self.resolve_path(entry[3:])  # Roboflow writes such paths, and ultralytics accepts them
        if not path.exists():
            raise FileError(self.file, f"`{entry}` resolves to {path}, which does not exist.")
        return path

    def _expand_variables(self, text: str) -> Path:
        expanded = os.path.expandvars(text.replace("\\", "/"))
        if unset_variable := re.match(r"\$\{?(\w+)", expanded):
            raise FileError(self.file, f"the environment variable {unset_variable[1]} is not set.")
        return Path(expanded).expanduser()
