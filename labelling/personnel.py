"""Completes the personnel training labels with OWL-ViT (Minderer et al., 2022), an open-vocabulary detector.

High-confidence gloves and bare hands are added, model-labelled. Low-confidence ones, and unlabelled helmets and
people, become difficult boxes, so that they stop counting as background. Validation labels stay as published.
"""

import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
import yaml
from numpy.typing import NDArray
from transformers import AutoTokenizer, OwlViTForObjectDetection

from irinspect.datasets.config import DataConfig
from irinspect.datasets.dataset import load_dataset
from irinspect.datasets.labels import Sample
from irinspect.datasets.rewrite import write_dataset
from irinspect.detection.boxes import compute_containment, compute_iou
from irinspect.frames.read import read_as_stored
from irinspect.storage.atomic_writes import require_new, write_text
from irinspect.training import machine

NAMES = ("person", "helmet", "glove", "hand")
PERSON, HELMET, GLOVE, HAND = range(4)
_MODEL = "google/owlvit-base-patch32"
_PROMPTS = ("person", "hard hat", "work glove", "hand", "shoe")
_INPUT_SIZE = 768
_MEAN, _STD = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
_MIN_IGNORE_SCORES = {PERSON: 0.15, HELMET: 0.08, GLOVE: 0.05, HAND: 0.04}
_MIN_GLOVE_SCORE = 0.1
_MIN_HAND_SCORE_OF_GLOVE = 0.012  # ear muffs and masks score as gloves, but not as hands


class OwlVitLabeller:
    def __init__(self) -> None:
        machine.configure_process()
        self._model = OwlViTForObjectDetection.from_pretrained(_MODEL).eval().requires_grad_(False)
        texts = [f"a photo of a {prompt}" for prompt in _PROMPTS]
        tokens = AutoTokenizer.from_pretrained(_MODEL)(texts, padding="max_length", max_length=16, return_tensors="pt")
        self._queries = self._model.owlvit.get_text_features(**tokens).pooler_output[None]

    def __call__(self, sample: Sample) -> tuple[NDArray, NDArray]:
        """Return each candidate's centre and size in fractions, and a score for each prompt."""
        pixels = cv2.resize(
            read_as_stored(sample.path).pixels, (_INPUT_SIZE, _INPUT_SIZE), interpolation=cv2.INTER_CUBIC
        )
        batch = torch.from_numpy((pixels / 255 - _MEAN) / _STD).float().permute(2, 0, 1)[None]
        with torch.autocast("cpu", torch.bfloat16, machine.has_native_bfloat16(batch.device)):
            grid = self._model.image_embedder(batch)[0].float()
        logits = self._model.class_predictor(grid.flatten(1, 2), self._queries)[0]
        return self._model.box_predictor(grid.flatten(1, 2), grid)[0].numpy(), logits[0].sigmoid().numpy()


def complete_labels(sample: Sample, centre_boxes: NDArray, scores: NDArray) -> Sample:
    """Return `sample` with the candidates `centre_boxes` that its labels lack, according to their `scores`."""
    corners = np.hstack(
        [centre_boxes[:, :2] - centre_boxes[:, 2:] / 2, centre_boxes[:, :2] + centre_boxes[:, 2:] / 2]
    ).clip(0, 1)
    corners = corners * ((sample.width, sample.height) * 2)
    class_ids, best_scores = scores.argmax(axis=1), scores.max(axis=1)
    boxes, classes, difficult = sample.boxes, sample.classes, sample.difficult
    for index in np.argsort(-best_scores):
        class_id, score, box = class_ids[index], best_scores[index], corners[index : index + 1]
        if class_id > HAND or score < _MIN_IGNORE_SCORES[class_id] or (box[0, 2:] - box[0, :2]).min() < 6:
            continue
        if class_id == HELMET and HELMET not in sample.classes:  # caps and hats, which must stay background
            continue
        related_boxes = boxes[classes >= GLOVE if class_id >= GLOVE else classes == class_id]
        if (
            max(
                compute_iou(box, related_boxes).max(initial=0) / 0.25,
                compute_containment(box, related_boxes).max(initial=0) / 0.7,
            )
            > 1
        ):
            continue
        is_confident = False
        if class_id >= GLOVE and compute_containment(box, boxes[classes == PERSON]).max(initial=0) > 0.5:
            other_score = scores[index, GLOVE + HAND - class_id]
            is_confident = score > 1.3 * other_score and (
                class_id == HAND or (score > _MIN_GLOVE_SCORE and other_score > _MIN_HAND_SCORE_OF_GLOVE)
            )
        boxes, classes, difficult = (
            np.vstack([boxes, box]),
            np.append(classes, class_id),
            np.append(difficult, not is_confident),
        )
    return replace(sample, boxes=boxes, classes=classes, difficult=difficult, unlabelled=())


def main(output_path: Path) -> None:
    """Write `with_hands.yaml` and `personnel.yaml`, which differ in the class `hand` alone."""
    require_new(output_path)
    config, labeller = DataConfig.read(Path("data_configs/personnel.yaml")), OwlVitLabeller()
    dataset = load_dataset(config.model_copy(update={"names": NAMES}), ("train",))
    samples = [complete_labels(sample, *labeller(sample)) for sample in dataset.require_samples("train")]
    named_samples = [replace(sample, name=sample.path.name) for sample in samples]
    sources = [write_dataset(output_path / "train", dataset, "voc", {"train": named_samples}, {"train": []})]
    for source in config.read_source_configs():
        validation_set = load_dataset(source, ("val",))
        sources.append(
            write_dataset(
                output_path / source.file.stem, validation_set, "voc", validation_set.samples, validation_set.unlabelled
            )
        )
    for name, names in (("with_hands", NAMES), ("personnel", config.names)):
        values = {"names": list(names), "sources": [path.relative_to(output_path).as_posix() for path in sources]}
        write_text(output_path / f"{name}.yaml", yaml.safe_dump(values))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
