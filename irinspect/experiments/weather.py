"""`irinspect weather`."""

import logging
from os import PathLike
from pathlib import Path

from irinspect.datasets.groups import read_groups
from irinspect.datasets.labels import Sample
from irinspect.datasets.weather import WeatherCondition, list_weather_conditions
from irinspect.detection.detector import Detector
from irinspect.detection.spec import ModelSpec
from irinspect.evaluation.evaluate import Evaluator
from irinspect.experiments.pages.weather import OPTIONAL_PATTERNS, list_output_names, write_weather_report
from irinspect.experiments.setup import EvaluationSetup, Models
from irinspect.experiments.weather_scores import WeatherResult, score_conditions
from irinspect.runtime.errors import FileError, InputError
from irinspect.runtime.settings import normalise_name

log = logging.getLogger("irinspect")
CLEAR = WeatherCondition("clear")
MIN_PEOPLE_IN_CROWD = 5


def weather(
    data: str | PathLike[str] | None = None,
    models: Models = (),
    out: str | PathLike[str] = "weather",
    *,
    experiment: str | PathLike[str] | None = None,
    trained: str | PathLike[str] | None = None,
    epochs: int | None = None,
    scenarios: str | PathLike[str] | None = None,
    split: str | None = None,
    seed: int = 0,
    pictures: bool = True,
    device: str = "auto",
) -> list[WeatherResult]:
    """Score models in clear and in simulated bad weather, on the classes that all of them have.

    Args:
        data: The data config.
        models: Names of packaged models, or paths. All must be for the same task.
        out: The directory for the tables, plots and report.html.
        experiment: An experiment file, in place of `data` and `models`, as for `compare`.
        trained: The directory of the experiment's trained models; by default `models` in `out`.
        epochs: The number of epochs, in place of that of the experiment's recipes.
        scenarios: A table with the columns `image` and `scenario`. If given, real frames are scored by scenario and
            nothing is simulated.
        split: `train`, `val` or `test`; by default `test` or, if there is none, `val`.
        seed: The seed of the simulation.
        pictures: Whether the report shows some of the images.
        device: A device name, as for `Detector.load`.

    Returns:
        The result for each condition. The first is the baseline, normally `clear`.

    Raises:
        InputError: An input is invalid, or a file in `out` would be lost.
    """
    if seed < 0:
        raise InputError(f"seed (--seed) must be at least 0, got {seed}.")
    setup = EvaluationSetup.from_arguments(
        data, models, split, device, out=out, experiment=experiment, trained=trained, epochs=epochs
    )
    setup.require_models()
    model_files = setup.require_model_files("weather")
    tasks = {model_file.spec.task for model_file in model_files.values()}
    if len(tasks := tasks | (setup.trainer.tasks if setup.trainer else set())) > 1:
        raise InputError("equipment and personnel models need different simulations; run `weather` once for each task.")
    is_thermal = "equipment" in tasks
    samples_by_condition = (
        _read_scenarios(Path(scenarios), setup.samples) if scenarios else _list_simulated_conditions(setup, is_thermal)
    )
    class_names = setup.find_comparable_classes()
    output_names = list_output_names(list(samples_by_condition), pictures)
    table_paths = [Path(scenarios)] if scenarios else []
    with setup.open_report_directory(out, output_names, OPTIONAL_PATTERNS, table_paths) as directory:
        seeds_by_name = setup.train_models(model_files)
        evaluators_by_model = [
            [Evaluator(name, Detector.load(file, setup.device), setup.dataset, class_names) for file in seeds]
            for name, seeds in seeds_by_name.items()
        ]
        results = score_conditions(evaluators_by_model, samples_by_condition, setup.split, is_thermal, seed)
        weather_trained_names = [
            name for name, seeds in seeds_by_name.items() if _was_trained_in_weather(seeds[0].spec)
        ]
        write_weather_report(directory, setup.title, results, weather_trained_names, pictures)
    return results


def _list_simulated_conditions(setup: EvaluationSetup, is_thermal: bool) -> dict[WeatherCondition, list[Sample]]:
    samples_by_condition = dict.fromkeys([CLEAR, *list_weather_conditions(is_thermal)], setup.samples)
    if "person" in (class_names := list(map(normalise_name, setup.dataset.names))):
        person_id = class_names.index("person")
        if crowded := [
            sample for sample in setup.samples if (sample.classes == person_id).sum() >= MIN_PEOPLE_IN_CROWD
        ]:
            samples_by_condition[WeatherCondition("crowded")] = crowded
    return samples_by_condition


def _read_scenarios(table_path: Path, samples: list[Sample]) -> dict[WeatherCondition, list[Sample]]:
    """Group `samples` by the table's scenarios, with `clear` first if it is among them."""
    image_paths = [sample.path for sample in samples]
    scenarios_by_path, _ = read_groups(table_path, ("image", "scenario"), image_paths, [CLEAR.scenario])
    if not scenarios_by_path:
        raise FileError(table_path, f"names none of the images, such as {samples[0].name}.")
    if unlisted_names := [sample.name for sample in samples if sample.path not in scenarios_by_path]:
        message = "%s gives no scenario for %d images, such as %s; they are not scored."
        log.warning(message, table_path, len(unlisted_names), unlisted_names[0])
    samples_by_condition: dict[WeatherCondition, list[Sample]] = {CLEAR: []}
    for sample in samples:
        if sample.path in scenarios_by_path:
            samples_by_condition.setdefault(WeatherCondition(scenarios_by_path[sample.path]), []).append(sample)
    return {condition: members for condition, members in samples_by_condition.items() if members}


def _was_trained_in_weather(spec: ModelSpec) -> bool:
    return any(
        stage.get("trained_in_weather") or stage.get("recipe", {}).get("augmentation", {}).get("weather")
        for stage in spec.list_lineage()
    )
