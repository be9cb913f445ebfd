"""Selection of the pairs of frames that are worth registering, by their global descriptors."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from irinspect.thermal.registration_features import FrameFeatures, compute_global_descriptor

_BLOCK_ROW_COUNT = 1024


def find_nearest_frames(queries: NDArray[np.int8], references: NDArray[np.int8], count: int) -> NDArray[np.int64]:
    """Return, for each row of `queries`, the indices of the `count` most similar rows of `references`, best first.

    The result is exact, and a tie goes to the higher index. Memory does not grow with the product of the lengths.
    """
    results = [np.empty((0, min(count, len(references))), np.int64)]
    for query_start in range(0, len(queries), _BLOCK_ROW_COUNT):
        block = queries[query_start : query_start + _BLOCK_ROW_COUNT].astype(np.float32)
        keys = np.empty((len(block), 0), np.int64)  # the similarity in the high half, the index in the low half
        for start in range(0, len(references), _BLOCK_ROW_COUNT):
            similarities = block @ references[start : start + _BLOCK_ROW_COUNT].astype(np.float32).T
            keys = np.hstack([keys, similarities.astype(np.int64) << 32 | start + np.arange(similarities.shape[1])])
            keys = np.partition(keys, -min(count, keys.shape[1]), axis=1)[:, -count:]
        results.append(np.sort(keys, axis=1)[:, ::-1] & 0xFFFFFFFF)
    return np.vstack(results)


def shortlist_pairs(features: Sequence[FrameFeatures], count: int) -> list[tuple[int, int]]:
    """Return sorted index pairs, the lower index first, that join each of `features` to its `count` most similar."""
    descriptors = np.array([compute_global_descriptor(frame_features) for frame_features in features], np.int8)
    neighbours = find_nearest_frames(descriptors, descriptors, count + 1).tolist()
    return sorted({(min(i, j), max(i, j)) for i, indices in enumerate(neighbours) for j in indices if i != j})
