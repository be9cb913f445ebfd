"""Accuracy on the test frames as other cameras would save them, and false positives on frames without equipment.

Usage: python -m benchmarks.other_cameras [MODEL]
"""

import random
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import cv2
import imagecodecs
import numpy as np
from numpy.typing import NDArray

from benchmarks.harness import get_data_path, publish_table
from irinspect import Detector, read_frame
from irinspect.datasets.dataset import load_dataset
from irinspect.datasets.overlay import draw_overlay
from irinspect.detection.boxes import compute_iou
from irinspect.detection.detections import Detections
from irinspect.detection.palettes import build_palette
from irinspect.evaluation.evaluate import Evaluator

_PALETTES = {"iron": build_palette("iron"), "rainbow": build_palette("rainbow"), "white-hot": build_palette("grey")}
_PALETTES["black-hot"] = _PALETTES["white-hot"][::-1]
_SIZES = ((160, 120), (640, 480), (1280, 1024))
_NO_EQUIPMENT_PATTERNS = ("flir/*", "flir_seq/*", "infiray/*", "fluke/compressor*.txt", "fluke/panel*.txt", "testo/*")


def resize_grid(size: tuple[int, int], celsius: NDArray) -> NDArray:
    """Resample `celsius` to `size`, which is (width, height)."""
    return cv2.resize(celsius, size, interpolation=cv2.INTER_AREA if size[0] < celsius.shape[1] else cv2.INTER_CUBIC)


def render_grid(palette: NDArray, has_overlay: bool, celsius: NDArray) -> NDArray:
    """Render `celsius` in `palette`, with a colour bar and text if `has_overlay`, and with JPEG artefacts."""
    image = palette[np.interp(celsius, np.quantile(celsius, (0.01, 0.999)), (0, 255)).astype(np.uint8)]
    if has_overlay:
        image = draw_overlay(image, palette, random.Random(float(celsius.sum())))
    return imagecodecs.jpeg8_decode(imagecodecs.jpeg8_encode(image, 90))


def count_shared_boxes(first: Detections, second: Detections) -> int:
    """Count the boxes of `first` that overlap one of the same class in `second` by an IoU over 0.5."""
    is_match = (compute_iou(first.boxes, second.boxes) > 0.5) & (first.classes[:, None] == second.classes)
    return int(is_match.any(axis=1).sum())


def main(model: str = "equipment") -> None:
    dataset, detector = load_dataset("data_configs/substation.yaml", ("test",)), Detector.load(model)
    samples, evaluator = dataset.require_samples("test"), Evaluator(model, detector, dataset)
    grids = [read_frame(sample.path, "C").pixels for sample in samples]
    transforms: dict[str, Callable[[NDArray], NDArray]] = {"temperatures": np.asarray}
    transforms |= {f"temperatures, {width}x{height}": partial(resize_grid, (width, height)) for width, height in _SIZES}
    for has_overlay, suffix in ((False, ""), (True, ", with overlay")):
        transforms |= {name + suffix: partial(render_grid, palette, has_overlay) for name, palette in _PALETTES.items()}
    rows, reference_detections = [], list[Detections]()
    for name, transform in transforms.items():
        images = list(map(transform, grids))
        scale = np.tile(np.divide(grids[0].shape[1::-1], images[0].shape[1::-1]), 2).astype(np.float32)
        detections_by_image = [
            replace(detections, boxes=detections.boxes * scale) for detections in evaluator.detect_images(images)
        ]
        confident_detections = list(map(evaluator.apply_thresholds, detections_by_image))
        reference_detections = reference_detections or confident_detections
        shared_count = sum(map(count_shared_boxes, reference_detections, confident_detections, strict=True))
        total_count = sum(map(len, reference_detections + confident_detections))
        map50 = evaluator.score_detections(samples, detections_by_image, "test", resample_count=1).map50
        rows.append([name, round(map50, 3), round(2 * shared_count / total_count, 2)])
    publish_table("equipment/other_cameras", ("form", "map50", "boxes_shared_with_temperatures"), rows, timed=False)

    paths = [path for pattern in _NO_EQUIPMENT_PATTERNS for path in sorted(get_data_path("cameras").glob(pattern))]
    box_counts = [len(detections.suppress_cross_class_duplicates()) for detections in detector(paths)]
    row = [len(paths), sum(map(bool, box_counts)), sum(box_counts)]
    publish_table("equipment/no_equipment", ("frames", "frames_with_a_box", "boxes"), [row], timed=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
