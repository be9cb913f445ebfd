"""`Detections`: the result of a detector for one image.

Boxes, here and everywhere in the package, are (x1, y1, x2, y2) on pixel edges of the upright frame at its native
size: the top left pixel is (0, 0, 1, 1).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from irinspect.detection.boxes import compute_iou


@dataclass(frozen=True, eq=False)
class Detections:
    """The detections of one image as parallel arrays, in descending order of score.

    Attributes:
        boxes: (N, 4) boxes.
        scores: (N,) confidences from 0 to 1.
        classes: (N,) indices into `names`.
        names: The model's class names.
    """

    boxes: NDArray[np.float32]
    scores: NDArray[np.float32]
    classes: NDArray[np.intp]
    names: tuple[str, ...]

    def __post_init__(self) -> None:
        detection_count = len(self.scores)
        if self.boxes.shape != (detection_count, 4) or self.classes.shape != (detection_count,):
            raise ValueError(
                f"{detection_count} scores do not match boxes {self.boxes.shape} and classes {self.classes.shape}"
            )

    @classmethod
    def empty(cls, names: tuple[str, ...] = ()) -> Detections:
        """Return no detections, for a model with the classes `names`."""
        return cls(np.empty((0, 4), np.float32), np.empty(0, np.float32), np.empty(0, np.intp), names)

    @property
    def labels(self) -> list[str]:
        """The class name of each detection."""
        return [self.names[index] for index in self.classes]

    def suppress_cross_class_duplicates(self, iou_threshold: float = 0.7) -> Detections:
        """Return the detections without those whose IoU with a higher-scoring one exceeds `iou_threshold`."""
        return self.remove_duplicates(compute_iou(self.boxes, self.boxes) > iou_threshold)

    def remove_duplicates(self, is_duplicate: NDArray[np.bool_]) -> Detections:
        """Return the detections that duplicate no higher-scoring one, according to the (N, N) mask `is_duplicate`."""
        return self[np.flatnonzero(~np.tril(is_duplicate, -1).any(axis=1))]

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, selection: NDArray | slice) -> Detections:
        return Detections(self.boxes[selection], self.scores[selection], self.classes[selection], self.names)

    def __iter__(self) -> Iterator[tuple[str, float, list[float]]]:
        """Yield (label, score, box)."""
        return zip(self.labels, self.scores.tolist(), self.boxes.tolist(), strict=True)
