"""`irinspect evaluate`."""

import logging
from collections.abc import Sequence
from os import PathLike

from irinspect.evaluation.box_errors import BoxError, find_box_errors
from irinspect.evaluation.evaluate import Scorer
from irinspect.evaluation.results import Evaluation
from irinspect.experiments.pages.evaluation import OPTIONAL_PATTERNS, list_output_names, write_evaluation_report
from irinspect.experiments.setup import EvaluationSetup, Models
from irinspect.runtime.errors import InputError

log = logging.getLogger("irinspect")


def evaluate(
    data: str | PathLike[str],
    models: Models = "equipment",
    out: str | PathLike[str] | None = None,
    *,
    split: str | None = None,
    conf: float | None = None,
    pictures: bool = True,
    device: str = "auto",
) -> list[Evaluation]:
    """Score each model on the classes that it shares with a labelled data set.

    Args:
        data: The data config.
        models: One or several models: names of packaged ones, or paths of models or of predictions files.
        out: The directory for the tables, plots and report.html. With None, nothing is written.
        split: `train`, `val` or `test`; by default `test` or, if there is none, `val`.
        conf: A confidence threshold for precision, recall and F1, in place of the models' thresholds.
        pictures: Whether the report shows the worst errors as images.
        device: A device name, as for `Detector.load`.

    Returns:
        The evaluation of each model. Its `unscored_box_counts` names the classes that the model lacks.

    Raises:
        InputError: An input is invalid, a model shares no class with the data set, or a file in `out` would be lost.

    Example:
        >>> (evaluation,) = irinspect.evaluate("data.yaml", "equipment", "scores")
        >>> [row.label for row in evaluation.rows]
        ['breaker', 'insulator', 'all']
    """
    if conf is not None and not 0 <= conf <= 1:
        raise InputError(f"conf (--conf) must be between 0 and 1, got {conf}.")
    setup = EvaluationSetup.from_models(data, models, split, device)
    setup.require_models()
    scorers = [setup.create_scorer(name, source, conf=conf) for name, source in setup.sources.items()]
    if out is None:
        return _score_models(scorers, setup)[0]
    with setup.open_report_directory(out, list_output_names(len(scorers), pictures), OPTIONAL_PATTERNS) as directory:
        evaluations, errors_by_model = _score_models(scorers, setup)
        data_name = setup.dataset.config.file.name
        write_evaluation_report(directory, data_name, evaluations, errors_by_model, setup.caveats, pictures)
    return evaluations


def _score_models(scorers: Sequence[Scorer], setup: EvaluationSetup) -> tuple[list[Evaluation], list[list[BoxError]]]:
    evaluations, errors_by_model = [], []
    for scorer in scorers:
        detections_by_image = scorer.collect_detections(setup.samples)
        evaluations.append(scorer.score_detections(setup.samples, detections_by_image, setup.split))
        scored_samples = list(map(scorer.select_scored_boxes, setup.samples))
        errors_by_model.append(find_box_errors(scored_samples, detections_by_image, scorer.thresholds))
        if description := evaluations[-1].describe_unscored_classes():
            log.warning("Not scored, because %s has no such class: %s.", scorer.model_name, description)
    return evaluations, errors_by_model
