"""What a model file records about its training data. It holds no paths, because model files are shared."""

import hashlib
from typing import Any

from irinspect.datasets.dataset import Dataset
from irinspect.datasets.labels import Sample
from irinspect.detection.model_file import ModelFile
from irinspect.detection.spec import flatten_provenance

_CHECKSUM_BYTES = 6


def compute_dataset_digest(dataset: Dataset) -> str:
    """Return the SHA-256 of the classes, pixels and labels of `dataset`. Checkpoints and studies store it."""
    digest = hashlib.sha256(repr(dataset.names).encode())
    for split, samples in dataset.samples.items():
        digest.update(split.encode())
        for sample in samples:
            for labels in (sample.boxes, sample.classes, sample.difficult):
                digest.update(dataset.digests[sample.path] + labels.tobytes())
            digest.update(b"+" * (sample.repeats - 1))
    return digest.hexdigest()


def describe_dataset(dataset: Dataset) -> dict[str, Any]:
    """Return the digest of `dataset`, the counts and groups of each split, and the checksums of the training images."""
    splits = {
        split: {
            "images": len(samples),
            "boxes": {name: box_count for name, (box_count, _) in dataset.count_boxes(split).items()},
            "groups": sorted({sample.group for sample in samples if sample.group}),
        }
        for split, samples in dataset.samples.items()
    }
    splits["train"]["marks"] = " ".join(_get_checksum(dataset, sample) for sample in dataset.samples["train"])
    return {"config": dataset.config.file.name, "sha256": compute_dataset_digest(dataset)} | splits


def find_trained_samples(model: ModelFile, dataset: Dataset, samples: list[Sample]) -> list[Sample]:
    """Return those `samples` of `dataset` on whose pixels or group `model`, or any of its ancestors, was trained."""
    splits = [stage.get("data", {}).get("train", {}) for stage in flatten_provenance(model.read_provenance())]
    groups = {group for split in splits for group in split.get("groups", [])}
    checksums = {checksum for split in splits for checksum in split.get("marks", "").split()}
    return [sample for sample in samples if sample.group in groups or _get_checksum(dataset, sample) in checksums]


def _get_checksum(dataset: Dataset, sample: Sample) -> str:
    return dataset.digests[sample.path][:_CHECKSUM_BYTES].hex()
