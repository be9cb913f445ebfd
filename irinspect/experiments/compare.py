"""`irinspect compare`."""

import logging
from os import PathLike
from pathlib import Path

from irinspect.evaluation.machine import describe_machine
from irinspect.experiments.model_comparison import ComparisonResult, compare_models
from irinspect.experiments.pages.comparison import (
    OPTIONAL_PATTERNS,
    RELEASED_SUMMARY_COLUMNS,
    list_output_names,
    write_comparison_report,
)
from irinspect.experiments.setup import EvaluationSetup, Models
from irinspect.storage.output_directory import OutputDirectory

log = logging.getLogger("irinspect")


def compare(
    data: str | PathLike[str] | None = None,
    models: Models = (),
    out: str | PathLike[str] = "comparison",
    *,
    experiment: str | PathLike[str] | None = None,
    trained: str | PathLike[str] | None = None,
    epochs: int | None = None,
    split: str | None = None,
    pictures: bool = True,
    device: str = "auto",
) -> list[ComparisonResult]:
    """Score and time models on the same images, and on the classes that all of them have.

    Args:
        data: The data config.
        models: Names of packaged models, or paths of models or of predictions files.
        out: The directory for the tables, plots and report.html.
        experiment: An experiment file, in place of `data` and `models`. Its missing models are trained first, as are
            those whose start model has changed. The same call resumes an interrupted experiment.
        trained: The directory of the experiment's trained models; by default `models` in `out`.
        epochs: The number of epochs, in place of that of the experiment's recipes.
        split: `train`, `val` or `test`; by default `test` or, if there is none, `val`.
        pictures: Whether the report shows some of the images.
        device: A device name, as for `Detector.load`.

    Returns:
        The result of each model, in the order given.

    Raises:
        InputError: An input is invalid, training needs the missing `train` extra, or a file in `out` would be lost.
    """
    setup = EvaluationSetup.from_arguments(
        data, models, split, device, out=out, experiment=experiment, trained=trained, epochs=epochs
    )
    setup.require_models()
    class_names, output_names = setup.find_comparable_classes(), list_output_names(pictures)
    # The report of a release that kept no manifest is renamed under the lock, so it is exempt from the check.
    is_released = experiment is not None and _has_report_without_manifest(Path(out))
    with setup.open_report_directory(
        out, [] if is_released else output_names, [] if is_released else OPTIONAL_PATTERNS
    ) as directory:
        if is_released:
            for name in directory.list_files(*output_names, *OPTIONAL_PATTERNS):
                log.info("Kept the earlier %s as %s.", name, directory.rename_to_backup(name).name)
        scorers_by_model = [
            [setup.create_scorer(name, source, class_names) for source in seeds]
            for name, seeds in setup.train_models(setup.sources).items()
        ]
        results, example_samples = compare_models(scorers_by_model, setup.samples, setup.split)
        shown_samples = example_samples if pictures else []
        write_comparison_report(directory, setup.title, describe_machine(), results, shown_samples, setup.caveats)
    return results


def _has_report_without_manifest(output_path: Path) -> bool:
    """Return whether irinspect 0.1.0 wrote a comparison there. It kept no checksums, so edits cannot be detected."""
    summary_path = output_path / "summary.csv"
    if not summary_path.is_file() or OutputDirectory(output_path).get_state(summary_path.name) != "foreign":
        return False
    with summary_path.open("rb") as stream:
        return stream.readline(1000).rstrip() == ",".join(RELEASED_SUMMARY_COLUMNS).encode()
