"""The pipeline file of a packaged model: its network, and the stages that train it."""

from typing import Literal

from pydantic import Field

from irinspect.detection.model_file import ModelFile
from irinspect.detection.spec import Fraction, ModelSpec
from irinspect.networks.architectures import Architecture
from irinspect.runtime.settings import Settings
from irinspect.storage.yaml_files import YamlSettings
from model_pipelines.equipment.synthetic import PREPROCESSING
from model_pipelines.fitting import OptimisationSettings
from model_pipelines.geometry import GeometrySettings


class Stage(Settings):
    """One training, which continues from the stage before it."""

    source_weights: dict[str, float]
    """The relative frequency of each source of records."""
    optimisation: OptimisationSettings
    geometry: GeometrySettings = GeometrySettings()
    cross_validate: bool = False
    """Whether it is also run once without each fold. Without `holdout`, every stage on real thermograms must be."""


class Pipeline(YamlSettings):
    format_version: Literal["1"]
    name: str
    architecture: Architecture
    names: tuple[str, ...]
    auxiliary_names: tuple[str, ...] = ()
    anchors: tuple[tuple[float, float], ...] = ()
    nms_iou: Fraction = 0.5
    teacher: str | None = None
    """A pipeline file in the same directory. Each stage is distilled from its stage of the same name and fold."""
    partner: str | None = None
    """A packaged model, whose boxes are merged with those of the trained `dinov2` network."""
    holdout: bool = False
    """Whether one held-out set replaces the folds. No stage trains on it, so each stage runs only once."""
    simulated_count: int = Field(ge=1)
    weather_copies: int = Field(ge=1)
    """How many copies in simulated weather each real thermogram gets."""
    seed: int = 0
    stages: dict[str, Stage] = Field(min_length=1)

    def build_spec(self, threshold: float) -> ModelSpec:
        """Return the model's specification, with `threshold` for every class and no provenance."""
        values = self.model_dump(include={"architecture", "names", "auxiliary_names", "nms_iou"})
        if self.partner:
            values["architecture"]["partner"] = ModelFile.open(self.partner).spec.architecture
        return ModelSpec(
            task="equipment", preprocessing=PREPROCESSING, thresholds=(threshold,) * len(self.names), **values
        )
