"""`TrainingPlan`: one training with its data loaded and validated, which `train` runs once and `tune` many times."""

import random
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Self

from irinspect.datasets.config import DataConfig
from irinspect.datasets.dataset import Dataset, load_dataset
from irinspect.datasets.labels import Sample
from irinspect.detection.backend import resolve_torch_device
from irinspect.detection.detector import Detector
from irinspect.detection.model_file import ModelFile
from irinspect.detection.spec import ModelSpec
from irinspect.detection.torch_backend import TorchBackend
from irinspect.evaluation import metrics
from irinspect.evaluation.matching import ClassMatches, match_detections
from irinspect.networks.network import Network
from irinspect.networks.targets import Targets
from irinspect.runtime.errors import FileError
from irinspect.storage.output_directory import OutputDirectory
from irinspect.training.images import PreprocessedImages, TrainingImages
from irinspect.training.provenance import compute_dataset_digest, describe_dataset
from irinspect.training.recipe import INHERITED_KEYS, Recipe, RecipeChoice, read_recipe_values
from irinspect.training.start import build_fine_tuning_network, build_new_network
from irinspect.training.trainer import Batch, History, ProgressCallback, TrainingJob, run_job

_UNTUNED_THRESHOLD = 0.3


@dataclass(frozen=True)
class TrainingPlan:
    """The data set, recipe, initial model and torch device of a training."""

    dataset: Dataset
    recipe: Recipe
    start: ModelFile | None
    device: str
    imagenet: Path | None
    _image_cache: list[PreprocessedImages] = field(default_factory=list)
    """The images of the last training, shared with the copies that `dataclasses.replace` makes of this plan."""

    @classmethod
    def create(
        cls,
        data: str | PathLike[str],
        recipe: RecipeChoice,
        model: str | PathLike[str] | None,
        overrides: dict[str, Any],
        device: str,
        imagenet: str | PathLike[str] | None,
    ) -> Self:
        """Load and validate the inputs of `train`, which documents them. `overrides` replace settings of `recipe`."""
        config = DataConfig.read(Path(data))
        if recipe is None and model is None:
            recipe = config.recipe and (
                config.recipe if config.recipe.isidentifier() else config.resolve_path(config.recipe)
            )
        resolved_recipe, start = resolve_recipe(recipe, model, overrides)
        device = resolve_torch_device(device)
        dataset = load_dataset(config, ("train", "val"))
        if not _has_objects(dataset.require_samples("train")):
            raise FileError(data, "has no boxes in `train`.")
        return cls(dataset, resolved_recipe, start, device, Path(imagenet) if imagenet else None)

    @property
    def training_samples(self) -> list[Sample]:
        """The `train` split, or the random subset that the recipe's `train_images` asks for."""
        samples, count = self.dataset.samples["train"], self.recipe.train_images
        return random.Random(self.recipe.seed).sample(samples, len(samples))[:count] if count else samples

    @property
    def validation_samples(self) -> list[Sample]:
        """The `val` split, or nothing if it has no boxes."""
        samples = self.dataset.samples.get("val", [])
        return samples if _has_objects(samples) else []

    @property
    def identity(self) -> dict[str, Any]:
        """What checkpoints and studies store and compare. Its keys and their order are part of their formats."""
        return {
            "recipe": self.recipe.model_dump(mode="json"),
            "data set": compute_dataset_digest(self.dataset),
            "start": self.start and self.start.origin_digest,
        }

    @property
    def spec(self) -> ModelSpec:
        """The model's specification before its thresholds are tuned."""
        return self.recipe.build_spec(self.dataset.names, _UNTUNED_THRESHOLD)

    def fit_network(self, on_batch_end: ProgressCallback | None = None) -> Network:
        """Train without validating or writing anything, and return the network of the last epoch."""
        return self.run_training(None, on_batch_end)[0]

    def run_training(
        self, directory: OutputDirectory | None, on_batch_end: ProgressCallback | None = None
    ) -> tuple[Network, History]:
        """Train or resume in `directory`, and return the network of the selected epoch and the history."""
        recipe, samples, names = self.recipe, self.training_samples, self.dataset.names
        if self.start:
            network = build_fine_tuning_network(recipe, names, self.start)
        else:
            network = build_new_network(recipe, names, samples, self.imagenet)
        if not any(
            cached.samples == samples and cached.settings == recipe.preprocessing for cached in self._image_cache
        ):
            self._image_cache.clear()  # first, so that two sets of images are never in memory together
            self._image_cache.append(PreprocessedImages(samples, recipe.preprocessing))
        images = TrainingImages(self._image_cache[0], recipe)

        def compute_losses(network: Network, batch: Batch) -> dict[str, Any]:
            targets = Targets(*(batch[name] for name in Targets._fields))
            return network.compute_losses(batch["img"], targets, recipe.label_smoothing)

        score_network = self.score_network if directory and self.validation_samples else None
        job = TrainingJob(
            network, images, compute_losses, score_network, recipe, self.identity, directory, self.device, on_batch_end
        )
        return network, run_job(job)

    def match_validation_samples(self, network: Network) -> list[ClassMatches]:
        """Return the matches of the detections of `network` to the validation boxes, for each class."""
        detector, samples = Detector(self.spec, TorchBackend(network), metrics.MIN_SCORE), self.validation_samples
        return match_detections(samples, detector.stream(sample.path for sample in samples), len(self.dataset.names))

    def score_network(self, network: Network) -> dict[str, float]:
        """Return the validation mAP50 and mAP50-95 of `network`."""
        scores = metrics.compute_metrics(self.match_validation_samples(network), self.spec.thresholds)
        return dict(zip(("val_map50", "val_map50_95"), scores[-1, :2].round(4).tolist(), strict=True))

    def build_final_spec(self, network: Network, history: History) -> ModelSpec:
        """Return the specification of the trained `network`, with tuned thresholds and the full provenance."""
        thresholds = self.spec.thresholds
        provenance: dict[str, Any] = {
            "data": describe_dataset(self.dataset),
            "recipe": self.recipe.model_dump(mode="json"),
            "seed": self.recipe.seed,
            "batch": history[-1].get("batch", self.recipe.batch),
        }
        if self.validation_samples:
            matches = self.match_validation_samples(network)
            thresholds = tuple(metrics.select_thresholds(matches))
            scores = metrics.compute_metrics(matches, thresholds).round(4).tolist()
            provenance["validation"] = {
                name: dict(zip(metrics.METRICS, row, strict=True))
                for name, row in zip((*self.dataset.names, "all"), scores, strict=True)
                if row[0] >= 0
            }
        provenance["start_sha256"] = self.start and self.start.origin_digest
        provenance["started_from"] = self.start and self.start.read_provenance()
        return self.spec.model_copy(update={"thresholds": thresholds, "provenance": provenance})


def resolve_recipe(
    recipe: RecipeChoice, model: str | PathLike[str] | None, overrides: dict[str, Any], source: str = "the recipe"
) -> tuple[Recipe, ModelFile | None]:
    """Return the complete recipe, and the model that the training starts from.

    Args:
        recipe: The name of a packaged recipe, a YAML file, or the settings themselves.
        model: The model to fine-tune. By default, the `start` of `recipe`.
        overrides: Settings that replace those of `recipe`, unless they are None.
        source: Names `recipe` in error messages, if it is not a file.
    """
    model = model if model is not None else read_recipe_values(recipe).get("start")
    start = ModelFile.open(model) if model is not None else None
    if start:
        start.require_weights()
    defaults = start.spec.model_dump(include=INHERITED_KEYS) if start else {}
    return Recipe.load(recipe, defaults, overrides, source), start


def _has_objects(samples: list[Sample]) -> bool:
    return any(not sample.difficult.all() for sample in samples)
