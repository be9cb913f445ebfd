"""The figures on a packaged model's card: accuracy for each source, and boxes in frames without equipment."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from irinspect.datasets.dataset import load_dataset
from irinspect.detection.detector import Detector
from irinspect.evaluation import metrics
from irinspect.evaluation.evaluate import RESAMPLE_COUNT, evaluate_detector
from irinspect.storage.output_directory import OutputDirectory
from model_pipelines.cross_validation import HELD_OUT_SOURCES, match_held_out_detections
from model_pipelines.equipment.sources import DATA_CONFIGS
from model_pipelines.records import Record
from model_pipelines.stages import StageRun

_COLUMNS = ("method", "source", "images", "label", "boxes", "ap50", "ap50_low", "ap50_high", "precision", "recall")
_TEST_CONFIGS = {"substation": "substation.yaml", "palette": "substation_pictures.yaml"}
_NO_EQUIPMENT_PATTERNS = ("flir/*", "flir_seq/*", "infiray/*", "fluke/compressor*.txt", "fluke/panel*.txt", "testo/*")


def write_figures(directory: OutputDirectory, run: StageRun, records: Sequence[Record], model_path: Path) -> None:
    """Write `accuracy.csv` and `no_equipment.csv` for `model_path`, from `run` and its held-out `records`."""
    detector, table, rows = Detector.load(model_path, "cpu"), run.read_held_out_detections(), []
    names, thresholds = detector.names, detector.spec.thresholds
    for source in HELD_OUT_SOURCES:
        source_records = [record for record in records if record.source == source]
        matches = match_held_out_detections(table, source_records, names)
        box_counts = [int(class_matches.box_counts.sum()) for class_matches in matches]
        values = metrics.compute_metrics(matches, thresholds)
        bootstrap_values = metrics.bootstrap_metrics(matches, thresholds, RESAMPLE_COUNT, seed=0)
        # A record without labels is one ignore region for each class, and so is not scored.
        rows += [
            ("held out" if run.pipeline.holdout else "cross-validation", source, len(source_records), *row)
            for row in _format_rows(names, box_counts, values, bootstrap_values)
        ]
    for source, config_name in _TEST_CONFIGS.items():
        result = evaluate_detector(
            run.pipeline.name, detector, load_dataset(DATA_CONFIGS / config_name, ("test",)), "test"
        )
        box_counts = result.box_counts[:, 0].tolist()
        rows += [
            ("test", source, result.images, *row)
            for row in _format_rows(names, box_counts, result.values, result.bootstrap_values)
        ]
    directory.write_table(f"{run.pipeline.name}/accuracy.csv", _COLUMNS, rows)

    camera_directory = Path(os.environ["IRINSPECT_DATA"], "cameras")
    paths = [path for pattern in _NO_EQUIPMENT_PATTERNS for path in sorted(camera_directory.glob(pattern))]
    counts = [len(detections.suppress_cross_class_duplicates()) for detections in detector(paths)]
    summary = len(paths), sum(map(bool, counts)), sum(counts)
    directory.write_table(f"{run.pipeline.name}/no_equipment.csv", ("frames", "frames_with_a_box", "boxes"), [summary])


def _format_rows(
    names: Sequence[str], box_counts: list[int], values: NDArray, bootstrap_values: NDArray
) -> Iterator[tuple]:
    figures = np.column_stack([values[:, 0], *metrics.compute_interval(bootstrap_values)[..., 0], values[:, 2:4]])
    for name, box_count, row in zip((*names, "all"), (*box_counts, sum(box_counts)), figures.round(3), strict=True):
        if box_count:
            yield name, box_count, *row.tolist()
