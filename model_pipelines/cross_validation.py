"""Detections on held-out folds, and their matches with the labels."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from irinspect.datasets.labels import Sample
from irinspect.detection.detections import Detections
from irinspect.detection.postprocess import select_detections
from irinspect.detection.preprocess import letterbox_images, resize_image, select_input_shape
from irinspect.evaluation.matching import ClassMatches, match_detections
from irinspect.networks.network import Network
from irinspect.networks.targets import IGNORED
from irinspect.storage.atomic_writes import write_table
from model_pipelines.pipeline_file import Pipeline
from model_pipelines.records import Record

HELD_OUT_SOURCES = ("substation", "palette", "other_cameras")
_COLUMNS = ("source", "name", "label", "score", "x1", "y1", "x2", "y2")
_MIN_SCORE = 0.003


@torch.no_grad()
def write_held_out_detections(path: Path, network: Network, pipeline: Pipeline, records: Sequence[Record]) -> None:
    """Write to the CSV file `path` what `network` of `pipeline` detects in `records`, auxiliary classes included."""
    spec = pipeline.build_spec(_MIN_SCORE).include_auxiliary_classes(_MIN_SCORE)
    thresholds, device, rows = np.array(spec.thresholds, np.float32), next(network.parameters()).device, []
    for record in records:
        if record.source in HELD_OUT_SOURCES:
            image = resize_image(record.image, spec.preprocessing.size)[..., None]
            batch = torch.from_numpy(letterbox_images([image], select_input_shape(*image.shape[:2])))
            boxes, scores = (output[0].cpu().numpy() for output in network(batch.to(device)))
            for label, score, box in select_detections(
                boxes, scores, thresholds, spec, image.shape, record.image.shape
            ):
                rows.append((record.source, record.name, label, round(score, 4), *(round(edge, 1) for edge in box)))
    write_table(path, _COLUMNS, rows)


def match_held_out_detections(
    table: pd.DataFrame, records: Sequence[Record], names: tuple[str, ...]
) -> list[ClassMatches]:
    """Match `table`, as `write_held_out_detections` writes it, with the labels of `names` in `records`."""
    groups = table[table["label"].isin(names)].groupby(["source", "name"])
    tables, samples, detections = dict(iter(groups)), [], []
    for record in records:
        rows = tables.get((record.source, record.name), table[:0])
        class_ids = np.array([names.index(label) for label in rows["label"]], np.intp)
        detections.append(
            Detections(
                rows[list(_COLUMNS[4:])].to_numpy(np.float32), rows["score"].to_numpy(np.float32), class_ids, names
            )
        )
        targets = record.targets[record.targets[:, 4] < len(names)]
        height, width = record.image.shape
        samples.append(
            Sample(
                Path(),
                record.name,
                width,
                height,
                targets[:, :4].astype(float),
                targets[:, 4].astype(np.intp),
                targets[:, 5] == IGNORED,
            )
        )
    return match_detections(samples, detections, len(names))
