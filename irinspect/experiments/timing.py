"""`irinspect timing`."""

import logging
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from irinspect.detection.detector import Detector
from irinspect.detection.model_file import SUFFIX, ModelFile
from irinspect.evaluation.evaluate import Evaluator
from irinspect.evaluation.machine import describe_machine
from irinspect.evaluation.results import Evaluation
from irinspect.experiments import latency
from irinspect.experiments.latency import TimingResult
from irinspect.experiments.pages.timing import OPTIONAL_PATTERNS, list_output_names, write_timing_report
from irinspect.experiments.setup import EvaluationSetup, Models
from irinspect.runtime.errors import InputError
from irinspect.runtime.extras import has_extra, require_extra

log = logging.getLogger("irinspect")
_INPUT_KEYS = {"task", "preprocessing"}


@dataclass(frozen=True)
class _TimedModel:
    """A model in one precision. Its first seed is timed."""

    name: str
    base_name: str
    seed_files: Sequence[ModelFile]
    device: str
    detector: Detector


def timing(
    data: str | PathLike[str] | None = None,
    models: Models = (),
    out: str | PathLike[str] = "timing",
    *,
    experiment: str | PathLike[str] | None = None,
    trained: str | PathLike[str] | None = None,
    epochs: int | None = None,
    untrained: Sequence[str | PathLike[str]] = (),
    images: int = 100,
    split: str | None = None,
    device: str = "auto",
) -> list[TimingResult]:
    """Time models by stage and by class, and measure their accuracy, throughput, cold start, memory and size.

    On a CPU all run in float32, and a model whose default precision there is another is timed in that one too.

    Args:
        data: The data config.
        models: Names of packaged models, or paths.
        out: The directory for the tables, plots and report.html.
        experiment: An experiment file, in place of `data` and `models`, as for `compare`.
        trained: The directory of the experiment's trained models; by default `models` in `out`.
        epochs: The number of epochs, in place of that of the experiment's recipes.
        untrained: Recipes whose networks are timed with random weights. This needs the `train` extra.
        images: The number of images, which are spread evenly over the classes.
        split: `train`, `val` or `test`; by default `test` or, if there is none, `val`.
        device: A device name, as for `Detector.load`.

    Returns:
        The result of each model, then of each recipe, then of each model in its other precision. Without the `train`
        extra, they have no parameter or FLOP count.

    Raises:
        InputError: An input is invalid, or a file in `out` would be lost.
    """
    if images < 1:
        raise InputError(f"images (--images) must be at least 1, got {images}.")
    if untrained:
        require_extra("train", "--untrained")
    setup = EvaluationSetup.from_arguments(
        data, models, split, device, out=out, experiment=experiment, trained=trained, epochs=epochs
    )
    if not untrained:
        setup.require_models()
    model_files = setup.require_model_files("timing")
    setup.require_boxes(setup.dataset.names)
    class_names = _find_scored_classes(setup)
    recipe_paths = [path for path in map(Path, untrained) if path.is_file()]
    with tempfile.TemporaryDirectory() as temporary_directory:
        untrained_files = _save_untrained_models(untrained, setup, Path(temporary_directory)) if untrained else {}
        output_names = list_output_names(has_accuracy=bool(class_names))
        with setup.open_report_directory(out, output_names, OPTIONAL_PATTERNS, recipe_paths) as directory:
            seeds_by_name = setup.train_models(model_files)
            untrained_seeds = {name: [model_file] for name, model_file in untrained_files.items()}
            timed_models = _load_timed_models(seeds_by_name | untrained_seeds, setup.device)
            evaluations = [
                _score_model(model, setup, class_names) if class_names and model.base_name in seeds_by_name else None
                for model in timed_models
            ]
            results = _time_models(timed_models, evaluations, setup, images)
            write_timing_report(directory, setup.title, describe_machine(), results)
    return results


def _find_scored_classes(setup: EvaluationSetup) -> tuple[str, ...]:
    """Return the classes for the accuracy, or none. Models without a common class can still be timed."""
    try:
        return setup.find_comparable_classes() if setup.has_models else ()
    except InputError as error:
        log.warning("Accuracy is not measured: %s", error)
        return ()


def _load_timed_models(seeds_by_name: dict[str, list[ModelFile]], device: str) -> list[_TimedModel]:
    """Load every model in the common precision, and then each that has another default precision in that one."""
    common_device = "cpu-float32" if device == "cpu" else device
    models = [
        _TimedModel(name, name, seeds, common_device, Detector.load(seeds[0], common_device))
        for name, seeds in seeds_by_name.items()
    ]
    for name, seeds in seeds_by_name.items():
        if device == "cpu" and seeds[0].spec.precisions != ("float32",):
            detector = Detector.load(seeds[0], device)
            if (precision := latency.get_precision(detector)) != "float32":
                models.append(_TimedModel(f"{name} ({precision})", name, seeds, device, detector))
    return models


def _score_model(model: _TimedModel, setup: EvaluationSetup, class_names: Sequence[str]) -> Evaluation:
    """Score those seeds of `model` that run in the precision of its first."""
    detectors = [model.detector, *(Detector.load(model_file, model.device) for model_file in model.seed_files[1:])]
    evaluators = [
        Evaluator(model.name, detector, setup.dataset, class_names)
        for detector in detectors
        if latency.get_precision(detector) == latency.get_precision(model.detector)
    ]
    evaluations = [
        evaluator.score_detections(setup.samples, evaluator.collect_detections(setup.samples), setup.split)
        for evaluator in evaluators
    ]
    return Evaluation.from_seeds(evaluations)


def _time_models(
    models: Sequence[_TimedModel], evaluations: Sequence[Evaluation | None], setup: EvaluationSetup, image_count: int
) -> list[TimingResult]:
    class_names, detectors = setup.dataset.names, [model.detector for model in models]
    class_ids, paths = zip(*latency.select_images_by_class(setup.samples, len(class_names), image_count), strict=True)
    stage_ms, throughputs = latency.measure_stage_times(detectors, paths), latency.measure_throughputs(detectors, paths)
    if not (has_torch := has_extra("train")):
        log.warning("Parameters and FLOPs are not counted, because that needs the `train` extra.")
    results = []
    costs_by_name: dict[str, tuple[int, int]] = {}
    for index, (model, detector) in enumerate(zip(models, detectors, strict=True)):
        cold_start_s, peak_mb = latency.measure_cold_start(model.seed_files[0].path, model.device, paths[0])
        input_shape = latency.read_input_shape(paths[0], detector)
        if has_torch and model.base_name not in costs_by_name:
            from irinspect.detection.torch_backend import measure_network_cost

            costs_by_name[model.base_name] = measure_network_cost(model.seed_files[0], input_shape)
        parameter_count, flop_count = costs_by_name.get(model.base_name, (None, None))
        results.append(
            TimingResult(
                model=model.name,
                base_name=model.base_name,
                precision=latency.get_precision(detector),
                network=latency.describe_network(detector.spec),
                evaluation=evaluations[index],
                labels=[class_names[class_id] for class_id in class_ids],
                stage_ms=stage_ms[index],
                batch_images_per_second=throughputs[index],
                cold_start_s=cold_start_s,
                peak_mb=peak_mb,
                backend=detector.backend.description,
                threads_per_image=detector.backend.threads_per_image,
                input_shape=input_shape,
                parameter_count=parameter_count,
                flop_count=flop_count,
            )
        )
    return results


def _save_untrained_models(
    recipe_choices: Sequence[str | PathLike[str]], setup: EvaluationSetup, directory: Path
) -> dict[str, ModelFile]:
    """Save each recipe's network with random weights, and the first model's input unless the recipe states one."""
    from irinspect.training.recipe import Recipe
    from irinspect.training.saving import save_model

    first_file = next(iter(setup.require_model_files("timing").values()), None)
    defaults = first_file.spec.model_dump(include=_INPUT_KEYS) if first_file else {}
    if setup.experiment:
        defaults |= {key: value for key, value in setup.experiment.recipe.items() if key in _INPUT_KEYS}
    class_names, model_files = setup.dataset.names, {}
    stems = [Path(recipe_choice).stem for recipe_choice in recipe_choices]
    for index, recipe_choice in enumerate(recipe_choices):
        recipe, path = Recipe.load(recipe_choice, defaults, {}), directory / f"{index}{SUFFIX}"
        # Random weights give all candidates similar scores, so a lower threshold would time NMS on thousands of boxes.
        save_model(path, recipe.build_network(len(class_names)).eval(), recipe.build_spec(class_names, threshold=1))
        name = stems[index] if stems.count(stems[index]) == 1 else recipe_choice
        model_files[f"{name} (untrained)"] = ModelFile.open(path)
    return model_files
