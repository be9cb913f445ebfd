"""Recipes: every setting of a training, as a YAML file or by the name of a packaged one."""

from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

import torch
from pydantic import Field

from irinspect.detection.model_file import list_packaged_models
from irinspect.detection.spec import Fraction, ModelSpec, Preprocessing, Task
from irinspect.networks.architectures import Architecture, YoloV5
from irinspect.networks.network import Network
from irinspect.runtime.settings import Settings, normalise_name
from irinspect.storage.yaml_files import read_yaml, resolve_yaml_path

_PACKAGED_RECIPES_DIRECTORY = Path(__file__).parent / "recipes"
INHERITED_KEYS = {"task", "architecture", "preprocessing", "nms_iou"}
"""The settings that default to those of the model that a training starts from."""

_DEFAULTS_BY_ARCHITECTURE = {
    # At the usual rates, a pretrained transformer loses its features within an epoch.
    "dinov2": {"epochs": 20, "learning_rate": 3e-4, "backbone_rate": 0.1, "freeze": "early", "warmup": 0.1}
}


class Augmentation(Settings):
    """The random changes to training images."""

    mosaic: Fraction = 1.0
    plain_finish: Fraction = 0.1
    """The last fraction of the epochs, which runs without mosaic."""
    scale: float = Field(0.5, ge=0, lt=1)
    translate: Fraction = 0.1
    degrees: float = Field(5.0, ge=0, le=180)
    stretch: Fraction = 0.0
    """The maximum relative change of the aspect ratio."""
    least_visible: Fraction = 0.3
    """The minimum visible fraction of an object after the warp. A more truncated one becomes an ignore region."""
    flip: Fraction = 0.5
    contrast: Fraction = 0.4
    colour: Fraction = 0.5
    weather: Fraction = 0.0
    """The fraction of an epoch's images that are put into simulated bad weather."""
    other_cameras: Fraction = 0.0
    """The probability of a lower resolution, and of an overlay. Inversion to black-hot has half this probability."""


class FrozenStage(Settings):
    """Epochs before the main ones, in which the backbone is frozen."""

    epochs: int = Field(ge=1)
    batch: int = Field(ge=1)
    learning_rate: float = Field(gt=0, le=1)


class Recipe(Settings):
    """Every setting of a training. Checkpoints, studies and model files store its dump."""

    start: str | None = Field(None, exclude=True)
    """The model to fine-tune: the name of a packaged model, or a path relative to the recipe file."""
    task: Task = "equipment"
    architecture: Architecture = YoloV5()
    preprocessing: Preprocessing = Preprocessing()
    augmentation: Augmentation = Augmentation()
    pretrained: bool = True
    """Whether a MobileNet or DINOv2 backbone starts from its published weights, when no model is fine-tuned."""
    train_images: int | None = Field(None, ge=1)
    """The size of a random subset of the training images, to measure the effect of fewer labels."""
    epochs: int = Field(100, ge=1)
    batch: int = Field(8, ge=1)
    learning_rate: float = Field(0.002, gt=0, le=1)
    backbone_rate: float = Field(1.0, gt=0, le=1)
    """The backbone's fraction of the learning rate: below 1, it retains more of its pretraining."""
    final_learning_rate: float = Field(2e-5, ge=0)
    weight_decay: Fraction = 0.05
    warmup: Fraction = 0.03
    """The first fraction of the epochs, over which the learning rate rises."""
    label_smoothing: Fraction = 0.0
    freeze: Literal["nothing", "early", "backbone"] = "nothing"
    """`early` freezes the layers that need training least: a MobileNet's up to stride 4, or DINOv2's first 6 blocks."""
    frozen_stage: FrozenStage | None = None
    nms_iou: Fraction = 0.5
    keep: Literal["best", "last"] = "best"
    """On a small validation set the best epoch is often noise, from before the learning rate has decayed."""
    quantise: bool = True
    """Whether the finished model is tried in INT8 and bfloat16."""
    seed: int = Field(0, ge=0, lt=2**31)

    def build_network(self, class_count: int) -> Network:
        """Return the architecture's network, with random weights from `seed`."""
        torch.manual_seed(self.seed)
        return self.architecture.build_network(class_count, self.preprocessing.channel_count)

    def list_stages(self) -> list[Self]:
        """Return a recipe for the frozen stage, if there is one, and then this one."""
        if self.frozen_stage is None:
            return [self]
        return [self.model_copy(update=self.frozen_stage.model_dump() | {"freeze": "backbone"}), self]

    def apply_changes(self, changes: dict[str, Any], source: str = "the recipe") -> Self:
        """Return a validated copy with the nested `changes`. `source` names them in error messages."""
        return self.from_values(merge_settings(self.model_dump(), changes), source)

    def adopt_stored_defaults(self, stored_recipe: dict[str, Any]) -> Self:
        """Return this recipe with the default that was in effect when `stored_recipe` was dumped.

        `least_visible` defaulted to 0 in the first release. A checkpoint or study of that release resumes with 0,
        unless the recipe sets the key.
        """
        is_default = "least_visible" not in self.augmentation.model_fields_set
        if is_default and stored_recipe.get("augmentation", {}).get("least_visible") == 0:
            return self.model_copy(update={"augmentation": self.augmentation.model_copy(update={"least_visible": 0.0})})
        return self

    def build_spec(self, names: tuple[str, ...], threshold: float) -> ModelSpec:
        """Return the specification of a model with the classes `names`, each with the confidence `threshold`."""
        return ModelSpec(names=names, thresholds=(threshold,) * len(names), **self.model_dump(include=INHERITED_KEYS))

    @classmethod
    def load(
        cls, recipe: RecipeChoice, defaults: dict[str, Any], changes: dict[str, Any], source: str = "the recipe"
    ) -> Self:
        """Load and validate a recipe.

        Args:
            recipe: The name of a packaged recipe, a YAML file, or the settings themselves.
            defaults: Settings that apply where `recipe` has none.
            changes: Settings that override those of `recipe`, unless they are None.
            source: Names `recipe` in error messages, if it is not a file.
        """
        values = merge_settings(merge_settings(defaults, read_recipe_values(recipe)), changes)
        if isinstance(architecture := values.get("architecture"), dict):
            architecture["name"] = normalise_name(str(architecture.get("name", YoloV5().name)))
            values = merge_settings(_DEFAULTS_BY_ARCHITECTURE.get(architecture["name"], {}), values)
        if values.get("frozen_stage") and changes.get("epochs"):
            values = merge_settings(values, {"frozen_stage": {"epochs": changes["epochs"]}})
        return cls.from_values(values | {"start": None}, str(recipe) if isinstance(recipe, str | PathLike) else source)


RecipeChoice = str | PathLike[str] | Recipe | dict[str, Any] | None


def read_recipe_values(recipe: RecipeChoice) -> dict[str, Any]:
    """Return the settings that `recipe` gives explicitly."""
    if isinstance(recipe, Recipe):
        values: dict[str, Any] = recipe.model_dump(exclude_unset=True) | {"start": recipe.start}
        if "architecture" in values:
            values["architecture"]["name"] = recipe.architecture.name
        return values
    if recipe is None or isinstance(recipe, dict):
        return recipe or {}
    values = read_yaml(path := resolve_yaml_path(recipe, _PACKAGED_RECIPES_DIRECTORY, "recipe"))
    if (start := values.get("start")) and str(start) not in list_packaged_models():
        values["start"] = path.parent / str(start).replace("\\", "/")
    return values


def merge_settings(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Return `base` updated recursively with those values of `changes` that are not None."""
    result = dict(base)
    for key, value in changes.items():
        if isinstance(value, dict):
            result[key] = merge_settings(base_value if isinstance(base_value := base.get(key), dict) else {}, value)
        elif value is not None:
            result[key] = value
    return result
