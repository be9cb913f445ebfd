"""The inputs that `evaluate`, `compare`, `weather` and `timing` share, validated before any work starts."""

import logging
from collections.abc import Generator, Iterable, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self, cast

from irinspect.datasets.config import DataConfig, Split
from irinspect.datasets.dataset import Dataset, load_dataset
from irinspect.datasets.labels import Sample
from irinspect.detection.backend import resolve_device
from irinspect.detection.detector import Detector
from irinspect.detection.model_file import MODEL_NAME, SUFFIX, ModelFile
from irinspect.evaluation.evaluate import Evaluator, PredictionScorer, Scorer, find_shared_classes
from irinspect.evaluation.predictions import PredictionFile, is_prediction_path
from irinspect.experiments.experiment_file import Experiment
from irinspect.frames.discover import RUN_DATABASE_NAME
from irinspect.runtime.errors import FileError, InputError
from irinspect.runtime.extras import require_extra
from irinspect.storage.output_directory import OutputDirectory, open_output_directory

if TYPE_CHECKING:
    from irinspect.experiments.experiment_trainer import ExperimentTrainer

log = logging.getLogger("irinspect")
type Models = str | PathLike[str] | Sequence[str | PathLike[str]]
type ModelSource = ModelFile | PredictionFile


@dataclass(frozen=True)
class EvaluationSetup:
    """One split of a data set, the models to run on it, and the device."""

    dataset: Dataset
    split: Split
    sources: dict[str, ModelSource]
    """The finished models and the predictions files, by the name that every table and figure uses."""
    device: str
    experiment: Experiment | None = None
    trainer: ExperimentTrainer | None = None
    """The trainer of the experiment's recipes, if it has any."""

    @classmethod
    def from_models(cls, data: str | PathLike[str], models: Models, split: str | None, device: str) -> Self:
        """Read and validate a command's inputs.

        Args:
            data: The data config.
            models: Names of packaged models, or paths of models or predictions files.
            split: The split; by default `test` or, if there is none, `val`.
            device: A device name, as for `Detector.load`.

        Raises:
            InputError: An input is invalid, or a model has no class of the data set.
        """
        choices = _name_models([models] if isinstance(models, str | PathLike) else models)
        model_files = {name: ModelFile.open(path) for name, path in choices.items() if not is_prediction_path(path)}
        return cls._load_data(Path(data), choices, model_files, split, device)

    @classmethod
    def from_arguments(
        cls,
        data: str | PathLike[str] | None,
        models: Models,
        split: str | None,
        device: str,
        *,
        out: str | PathLike[str],
        experiment: str | PathLike[str] | None,
        trained: str | PathLike[str] | None,
        epochs: int | None,
    ) -> Self:
        """Read and validate either `data` and `models`, or `experiment`. The arguments are those of `compare`."""
        if experiment is None:
            if data is None or epochs is not None or trained is not None:
                raise InputError(
                    "give --data and --model, or --experiment; --epochs and --trained require --experiment."
                )
            return cls.from_models(data, models, split, device)
        if data is not None or models:
            raise InputError("an experiment file names its data and models; omit --data and --model.")
        experiment_file, trainer = Experiment.read(Path(experiment)), None
        if experiment_file.recipes:
            require_extra("train", f"training the models of {experiment}")
        choices = experiment_file.finished_model_paths
        model_files = {
            name: experiment_file.open_finished_model(name)
            for name, path in choices.items()
            if not (is_prediction_path(path) and isinstance(experiment_file.models[name], str))
        }
        setup = cls._load_data(experiment_file.config_path, choices, model_files, split, device)
        if experiment_file.recipes:
            from irinspect.experiments.experiment_trainer import ExperimentTrainer

            trainer = ExperimentTrainer(experiment_file, Path(trained or Path(out, "models")), epochs)
        return replace(setup, experiment=experiment_file, trainer=trainer)

    @classmethod
    def _load_data(
        cls,
        config_path: Path,
        choices: dict[str, str | Path],
        model_files: dict[str, ModelFile],
        split: str | None,
        device: str,
    ) -> Self:
        """Load the split, and the predictions of those `choices` that are not among `model_files`."""
        config = DataConfig.read(config_path)
        selected_split = cast(Split, split.lower() if split else "test" if config.has_split("test") else "val")
        dataset = load_dataset(config, (selected_split,))
        dataset.require_samples(selected_split)
        if unlabelled_count := len(dataset.unlabelled[selected_split]):
            log.info("%d images have no label file and are not scored.", unlabelled_count)
        for name, model_file in model_files.items():
            find_shared_classes({name: model_file.spec.names}, dataset)
        sources: dict[str, ModelSource] = {
            name: model_files.get(name) or PredictionFile.read(Path(path), dataset, selected_split)
            for name, path in choices.items()
        }
        setup = cls(dataset, selected_split, sources, resolve_device(device, model_files.values()))
        for caveat in setup.caveats:
            log.warning("%s", caveat)
        return setup

    @property
    def samples(self) -> list[Sample]:
        """The labelled images of the split."""
        return self.dataset.samples[self.split]

    @property
    def title(self) -> str:
        """The data config, the image count and the split, for a page."""
        return f"{self.dataset.config.file.name}, {len(self.samples)} {self.split} images"

    @property
    def caveats(self) -> list[str]:
        """The caveats of the predictions files."""
        prediction_files = (source for source in self.sources.values() if isinstance(source, PredictionFile))
        return [caveat for prediction_file in prediction_files for caveat in prediction_file.caveats]

    @property
    def has_models(self) -> bool:
        """Whether there is a finished model, a predictions file or a recipe."""
        return bool(self.sources or self.trainer)

    def require_models(self) -> None:
        """Raise `InputError` unless `has_models`."""
        if not self.has_models:
            raise InputError("models (--model) must name at least one model.")

    def require_model_files(self, command: str) -> dict[str, ModelFile]:
        """Return the finished models by name, or raise `FileError` if `command` was given a predictions file."""
        for source in self.sources.values():
            if isinstance(source, PredictionFile):
                cause = f"holds predictions, and `{command}` must run the model; convert that with `irinspect import`."
                raise FileError(source.path, cause)
        return cast(dict[str, ModelFile], self.sources)

    def train_models[Source: ModelSource](self, finished: dict[str, Source]) -> dict[str, list[Source | ModelFile]]:
        """Train what the experiment lacks, and return the seeds of those and of the `finished` models, in its order."""
        seeds_by_name: dict[str, list[Source | ModelFile]] = {name: [source] for name, source in finished.items()}
        if self.trainer:
            seeds_by_name |= {name: [*seeds] for name, seeds in self.trainer.train_models(self.device).items()}
        return {name: seeds_by_name[name] for name in self.experiment.models} if self.experiment else seeds_by_name

    def create_scorer(
        self, name: str, source: ModelSource, class_names: Sequence[str] | None = None, conf: float | None = None
    ) -> Scorer:
        """Load `source`, to be scored as `name` on `class_names`, with the optional confidence threshold `conf`."""
        if isinstance(source, PredictionFile):
            return PredictionScorer(name, source, self.dataset, class_names, conf)
        return Evaluator(name, Detector.load(source, self.device, conf), self.dataset, class_names)

    def find_comparable_classes(self) -> tuple[str, ...]:
        """Return the classes that every model has, so that each mAP is a mean over the same classes.

        A model that the experiment trains has every class of the data set.
        """
        class_names_by_model = {
            name: source.names if isinstance(source, PredictionFile) else source.spec.names
            for name, source in self.sources.items()
        }
        class_names = find_shared_classes(class_names_by_model, self.dataset)
        self.require_boxes(class_names)
        if unscored_names := [name for name in self.dataset.names if name not in class_names]:
            log.warning("Not scored, because a model has no such class: %s.", ", ".join(unscored_names))
        return class_names

    def require_boxes(self, class_names: Sequence[str]) -> None:
        """Raise `FileError` unless the split has a box of one of `class_names` that is not marked difficult."""
        box_counts = self.dataset.count_boxes(self.split)
        if not any(box_counts[name][0] for name in class_names):
            raise FileError(self.dataset.config.file, f"has no boxes of {', '.join(class_names)} in `{self.split}`.")

    @contextmanager
    def open_report_directory(
        self,
        path: str | PathLike[str],
        output_names: Sequence[str],
        optional_patterns: Sequence[str] = (),
        other_input_paths: Iterable[Path] = (),
    ) -> Generator[OutputDirectory]:
        """Check and lock the output directory, and afterwards delete the command's outdated files.

        Args:
            path: The output directory.
            output_names: The files that the command will write.
            optional_patterns: Globs of the files that it writes with some arguments. Managed matches that are not
                in `output_names` belong to an earlier report, and are deleted when the block succeeds.
            other_input_paths: Inputs besides the data set, the experiment and the models.

        Raises:
            FileError: The directory holds inputs or a run, is in use, or a user's or edited file would be replaced.
        """
        if Path(path, RUN_DATABASE_NAME).exists():
            raise FileError(path, "holds a run, whose report would be replaced; choose another --out.")
        input_paths = [
            *self.dataset.input_paths,
            *(source.path for source in self.sources.values()),
            *([self.experiment.file] if self.experiment else []),
            *(self.trainer.input_paths if self.trainer else []),
            *other_input_paths,
        ]
        with open_output_directory(path, output_names, input_paths=input_paths) as directory:
            yield directory
            directory.delete_files(set(directory.list_files(*optional_patterns)).difference(output_names))


def _name_models(models: Sequence[str | PathLike[str]]) -> dict[str, str | Path]:
    """Return each of `models` under its stem if that is unique, so that the name fits a legend, or else as given."""
    choices = {str(model): model if isinstance(model, str) else Path(model) for model in models}
    stems = [_get_model_stem(Path(text)) for text in choices]
    return {
        stem if stems.count(stem) == 1 and (stem == text or stem not in choices) else text: choice
        for stem, (text, choice) in zip(stems, choices.items(), strict=True)
    }


def _get_model_stem(path: Path) -> str:
    if path.name == MODEL_NAME:
        return path.parent.name or "model"
    return path.stem if is_prediction_path(path) else path.name.removesuffix(SUFFIX) or "model"
