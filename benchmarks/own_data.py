"""The accuracy that a few labelled frames give a model that was trained only on simulated frames.

Usage: python -m benchmarks.own_data SIMULATED_MODEL
"""

import sys
import time

from benchmarks.harness import publish_table
from irinspect.datasets.dataset import load_dataset
from irinspect.detection.detector import Detector
from irinspect.detection.torch_backend import TorchBackend
from irinspect.evaluation.evaluate import evaluate_detector
from irinspect.training.plan import TrainingPlan

_DATA_CONFIG = "data_configs/substation.yaml"
_FRAME_COUNTS = (0, 25, 100)


def main(start_model: str) -> None:
    dataset, rows = load_dataset(_DATA_CONFIG, ("test",)), []
    for frame_count in _FRAME_COUNTS:
        detector, start_time = Detector.load(start_model), time.perf_counter()
        if frame_count:
            changes = {"train_images": frame_count}
            plan = TrainingPlan.create(_DATA_CONFIG, "equipment", start_model, changes, "cpu", None)
            detector = Detector(plan.spec, TorchBackend.for_inference(plan.fit_network(), "cpu"))
        seconds = round(time.perf_counter() - start_time)
        *class_scores, mean = evaluate_detector(start_model, detector, dataset, "test").rows
        values = (*(score.ap50 for score in class_scores), mean.ap50, *mean.intervals["ap50"])
        rows.append([frame_count, seconds, *(round(value, 3) for value in values)])
    columns = ("frames", "seconds", *(score.label for score in class_scores), "map50", "map50_low", "map50_high")
    publish_table("equipment/own_data", columns, rows)


if __name__ == "__main__":
    main(sys.argv[1])
