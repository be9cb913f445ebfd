"""The experiment file: a data config, and models to train on one budget and compare."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field

from irinspect.detection.model_file import ModelFile, list_packaged_models
from irinspect.runtime.settings import Settings
from irinspect.storage.versions import require_supported_version
from irinspect.storage.yaml_files import YamlSettings, read_yaml

FORMAT_VERSION = 1


class GammaOverride(Settings):
    """A finished model, and the gamma to run it with in place of its stored one."""

    model: str
    gamma: float


class Experiment(YamlSettings):
    """The keys of an experiment file. Its paths are relative to the file."""

    file: Path = Field(exclude=True)
    format_version: int = Field(FORMAT_VERSION, ge=1)
    data: str
    recipe: dict[str, Any] = Field(default_factory=dict)
    """The recipe settings that all trainings share."""
    seeds: tuple[int, ...] = Field((0,), min_length=1)
    models: dict[str, Annotated[str | GammaOverride | dict[str, Any], Field(union_mode="left_to_right")]] = Field(
        min_length=1
    )
    """For each name, a finished model, or changes to `recipe`."""

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read and validate the experiment file at `path`."""
        values = read_yaml(path)
        if (version := str(values.get("format_version"))).isdecimal() and len(version) < 10:
            require_supported_version(path, int(version), FORMAT_VERSION)  # first, as a newer format has other keys
        return cls.from_values(values | {"file": path}, path)

    @property
    def config_path(self) -> Path:
        """The data config."""
        return self.file.parent / self.data.replace("\\", "/")

    @property
    def recipes(self) -> dict[str, dict[str, Any]]:
        """The changes to `recipe` of each model that is to be trained."""
        return {name: entry for name, entry in self.models.items() if isinstance(entry, dict)}

    @property
    def finished_model_paths(self) -> dict[str, str | Path]:
        """The packaged name or the path of each finished model or predictions file, by its name in the experiment."""
        return {
            name: self.locate_model(entry if isinstance(entry, str) else entry.model)
            for name, entry in self.models.items()
            if not isinstance(entry, dict)
        }

    def open_finished_model(self, name: str) -> ModelFile:
        """Return the finished model `name`, with its gamma override applied."""
        model_file = ModelFile.open(self.finished_model_paths[name])
        if not isinstance(entry := self.models[name], GammaOverride):
            return model_file
        values = model_file.spec.model_dump()
        values["preprocessing"]["gamma"] = entry.gamma
        return replace(model_file, spec=model_file.spec.from_values(values, f"{self.file}, {name}"))

    def locate_model(self, name_or_path: str) -> str | Path:
        """Return the name of a packaged model unchanged, and resolve a path against the experiment file."""
        return (
            name_or_path
            if name_or_path in list_packaged_models()
            else self.file.parent / name_or_path.replace("\\", "/")
        )
