"""From a pipeline's last stage to a model file, with thresholds from its cross-validation."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from irinspect.datasets.dataset import load_dataset
from irinspect.detection.model_file import MODEL_NAME, ModelFile
from irinspect.evaluation import metrics
from irinspect.training.provenance import describe_dataset
from irinspect.training.quantise import write_quantised_model
from irinspect.training.saving import save_model
from model_pipelines.cross_validation import match_held_out_detections
from model_pipelines.equipment.sources import DATA_CONFIGS
from model_pipelines.partner import attach_partner
from model_pipelines.records import Record
from model_pipelines.stages import StageRun


def write_packaged_model(path: Path, run: StageRun, records: Sequence[Record]) -> None:
    """Write to `path` the network of `run`, the last stage, with its INT8 graph. `records` are the held-out ones."""
    pipeline = run.pipeline
    held_out_records = [record for record in records if record.source in ("substation", "other_cameras")]
    matches = match_held_out_detections(run.read_held_out_detections(), held_out_records, pipeline.names)
    thresholds = tuple(metrics.select_thresholds(matches))
    scores = metrics.compute_metrics(matches, thresholds).round(4).tolist()
    thermograms = load_dataset(DATA_CONFIGS / "equipment_thermograms.yaml", ("train", "val"))
    samples = thermograms.samples["train"] + thermograms.samples["val"]
    excluded_names = {record.name for record in records if record.fold == run.fold}
    samples = [sample for sample in samples if sample.path.stem not in excluded_names]
    provenance = {
        "data": describe_dataset(replace(thermograms, samples={"train": samples})),
        "pipeline": pipeline.model_dump(mode="json"),
        "seed": pipeline.seed,
        "started_from": pipeline.partner and ModelFile.open(pipeline.partner).read_provenance(),
        "trained_in_weather": True,
        "validation": {
            name: dict(zip(metrics.METRICS, row, strict=True))
            for name, row in zip((*pipeline.names, "all"), scores, strict=True)
        },
    }
    spec = pipeline.build_spec(0).model_copy(update={"thresholds": thresholds, "provenance": provenance})
    with tempfile.TemporaryDirectory() as temporary_directory:
        save_model(Path(temporary_directory, MODEL_NAME), attach_partner(run.load_network(), pipeline), spec)
        # Without `holdout` the model has trained on these validation frames. They only compare its precisions.
        dataset = load_dataset(DATA_CONFIGS / "substation.yaml", ("train", "val"))
        write_quantised_model(ModelFile.open(temporary_directory), dataset, path)
