"""An endless stream of augmented batches, in which each source has a fixed fraction."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from irinspect.networks.targets import OBJECT
from model_pipelines.geometry import GeometrySettings, compose_image
from model_pipelines.records import Record

VaryAppearance = Callable[[NDArray, NDArray], NDArray]


class BatchStream(torch.utils.data.IterableDataset):
    """Yields images (B, H, W, C) and target rows: those of `Record.targets`, followed by the image's index."""

    def __init__(
        self,
        records: Sequence[Record],
        source_weights: Mapping[str, float],
        batch_size: int,
        geometry: GeometrySettings,
        vary_appearance: VaryAppearance,
    ) -> None:
        self.batch_size, self.geometry, self.vary_appearance = batch_size, geometry, vary_appearance
        self.records: list[Record] = []
        weights: list[float] = []
        for source, source_weight in source_weights.items():
            source_records = [record for record in records if record.source == source]
            repeat_factors = np.array([self._get_repeat_factor(record) for record in source_records])
            self.records += source_records
            weights += (source_weight * repeat_factors / repeat_factors.sum()).tolist()
        self.cumulative_weights = list(accumulate(weights))

    def __iter__(self) -> Iterator[tuple[NDArray, NDArray]]:
        cv2.setNumThreads(0)
        while True:
            shape, images, rows = random.choice(self.geometry.batch_shapes), [], []
            for index in range(self.batch_size):
                record_count = 4 if random.random() < self.geometry.mosaic_probability else 1
                records = random.choices(self.records, cum_weights=self.cumulative_weights, k=record_count)
                image, targets = compose_image(records, shape, self.geometry)
                images.append(np.atleast_3d(self.vary_appearance(image, targets)))
                rows.append(np.column_stack([targets, np.full(len(targets), index, np.float32)]))
            yield np.stack(images), np.vstack(rows)

    def _get_repeat_factor(self, record: Record) -> float:
        class_indices = record.targets[record.targets[:, 5] == OBJECT, 4].astype(int)
        return max((self.geometry.focus_weights[index] for index in class_indices), default=0.6)
