"""Confident detections of the equipment model that the labels lack or give another class, on held-out frames."""

from benchmarks.harness import publish_table
from irinspect.datasets.dataset import load_dataset
from irinspect.detection.boxes import compute_containment, compute_iou
from irinspect.detection.detector import Detector

_MIN_SCORE = 0.5
_MIN_IOU = 0.3
_COLUMNS = ("split", "frame", "x1", "y1", "x2", "y2", "labelled", "detected", "score")


def main() -> None:
    detector, rows = Detector.load("equipment", conf=_MIN_SCORE), []
    dataset = load_dataset("data_configs/substation.yaml", ("val", "test"))
    for split, samples in dataset.samples.items():
        for sample, detections in zip(samples, detector.stream(sample.path for sample in samples), strict=True):
            detections = detections.suppress_cross_class_duplicates()
            containment = compute_containment(detections.boxes, sample.boxes[sample.difficult])
            detections = detections[containment.max(axis=1, initial=0) <= 0.5]
            for (label, score, box), ious in zip(detections, compute_iou(detections.boxes, sample.boxes), strict=True):
                names = [dataset.names[class_id] for class_id in sample.classes[ious > _MIN_IOU]]
                if label not in names:
                    rows.append([split, sample.path.stem, *map(round, box), " ".join(names), label, round(score, 2)])
    publish_table("equipment/label_disagreements", _COLUMNS, rows, timed=False)


if __name__ == "__main__":
    main()
