"""The temperature grids of a history, and the stored results of computations on them.

A grid is addressed by its content, so a result never becomes outdated. That makes it cheap to compute the whole history
again, which is how the order of adding surveys is kept from mattering.
"""

import hashlib
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import batched
from typing import Any, NamedTuple, get_type_hints

import cv2
import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Row, select
from threadpoolctl import threadpool_limits

from irinspect.batch.frame_tables import insert_rows
from irinspect.history.schema import computations_table, frames_table, grids_table
from irinspect.history.store import get_type_adapter
from irinspect.inspection.grid_codec import decode_grid, encode_grid
from irinspect.runtime.executors import map_with_prefetch
from irinspect.thermal.registration import MIN_SCORE, Registration, register_frames
from irinspect.thermal.registration_estimation import count_distinctive_matches
from irinspect.thermal.registration_features import (
    GLOBAL_DESCRIPTOR_LENGTH,
    FrameFeatures,
    compute_global_descriptor,
    extract_features,
)

type Grid = NDArray[np.floating]
type GridPair = tuple[str, str]

MIN_RIVAL_SCORE, MIN_WEAK_SCORE = 15.0, 4.0
"""The lowest scores that can cast doubt on a match, and that other evidence can make usable."""
_BATCH_SIZE = 200
_FEATURE_CACHE_SIZE, _GRID_CACHE_SIZE = 256, 8


class Alignment(NamedTuple):
    """A `Registration` without its features.

    Attributes:
        structure_fraction: The lower `FrameFeatures.structure_fraction` of the two frames.
        distinctive_count: The result of `count_distinctive_matches`; 0 if `score` is below `MIN_SCORE`.
    """

    matrix: tuple[float, ...]
    inlier_count: int
    agreement: float
    overlap: float
    structure_fraction: float
    distinctive_count: int

    @property
    def score(self) -> float:
        """As `Registration.score`."""
        return self.inlier_count * self.agreement

    @property
    def zoom(self) -> float:
        """The size of an object in the target relative to that in the source, each as a fraction of its frame."""
        return abs(self.matrix[0] * self.matrix[4] - self.matrix[1] * self.matrix[3]) ** 0.5


class GridStore:
    """The grids in one open history database. The `load_` methods may be called from several threads."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._lock = connection, threading.Lock()
        self.load_features = lru_cache(_FEATURE_CACHE_SIZE)(self._load_features)
        self.load_grid = lru_cache(_GRID_CACHE_SIZE)(self._load_grid)

    def save_grids(self, grids: Iterable[Grid]) -> Iterator[int]:
        """Store and commit `grids` with their features, and yield the number of each committed batch."""
        for rows in batched(map_with_prefetch(_build_grid_row, grids), _BATCH_SIZE // 10):
            insert_rows(self._connection, grids_table, rows, replace=True)
            self._connection.commit()
            yield len(rows)

    def list_grid_ids(self) -> set[str]:
        """Return the IDs of the stored grids."""
        return set(self._connection.scalars(select(grids_table.c.grid_id)))

    def delete_unused_grids(self) -> None:
        """Delete the grids that no frame refers to."""
        used_ids = select(frames_table.c.grid_id).where(frames_table.c.grid_id.is_not(None))
        unused_ids = select(grids_table.c.grid_id).where(grids_table.c.grid_id.not_in(used_ids))
        self._connection.execute(grids_table.delete().where(grids_table.c.grid_id.in_(unused_ids)))

    def load_descriptors(self, grid_ids: Sequence[str]) -> NDArray[np.int8]:
        """Return the global descriptors of `grid_ids`, one in each row."""
        descriptors = np.empty((len(grid_ids), GLOBAL_DESCRIPTOR_LENGTH), np.int8)
        for index, grid_id in enumerate(grid_ids):
            descriptors[index] = np.frombuffer(self._load_row(grid_id, "global_descriptor")[0], np.int8)
        return descriptors

    def load_registration(self, source_id: str, target_id: str, alignment: Alignment) -> Registration:
        """Return the registration for which `align_pairs` gave `alignment`."""
        source, target = self.load_features(source_id), self.load_features(target_id)
        matrix = np.array(alignment.matrix).reshape(2, 3)
        return Registration(source, target, matrix, alignment.inlier_count, alignment.agreement, alignment.overlap)

    def align_pairs(self, pairs: Sequence[GridPair], min_score: float = MIN_RIVAL_SCORE) -> list[Alignment | None]:
        """Register the first grid of each of `pairs` with the second. A higher `min_score` saves time."""
        return self.compute_results(_align_grids, [(*pair, min_score) for pair in pairs])

    def compute_results[Result](
        self, function: Callable[..., Result], calls: Sequence[tuple[Any, ...]]
    ) -> list[Result]:
        """Return `function(self, *arguments)` for each of `calls`. New results are computed in threads and committed.

        Args:
            function: Depends only on its arguments and on grids. Its name and its return type are part of the format.
            calls: Tuples of arguments, each with a `repr` that identifies its value.
        """
        adapter, results = get_type_adapter(get_type_hints(function)["return"]), []
        for batch in batched(calls, _BATCH_SIZE):
            keys = [compute_digest(repr((function.__name__, arguments)).encode()) for arguments in batch]
            query = select(computations_table).where(computations_table.c.key.in_(keys))
            texts = {row.key: row.result for row in self._connection.execute(query)}
            if new_calls := {key: arguments for key, arguments in zip(keys, batch, strict=True) if key not in texts}:
                values = map_with_prefetch(lambda arguments: function(self, *arguments), new_calls.values())
                texts |= {key: adapter.dump_json(value).decode() for key, value in zip(new_calls, values, strict=True)}
                insert_rows(self._connection, computations_table, [{"key": k, "result": texts[k]} for k in new_calls])
                self._connection.commit()
            results += [adapter.validate_json(texts[key]) for key in keys]
        return results

    def _load_features(self, grid_id: str) -> FrameFeatures:
        return FrameFeatures.from_bytes(self._load_row(grid_id, "features")[0])

    def _load_grid(self, grid_id: str) -> NDArray[np.float32]:
        return decode_grid(*self._load_row(grid_id, "encoded_grid", "width", "height")).astype(np.float32)

    def _load_row(self, grid_id: str, *column_names: str) -> Row:
        query = select(*grids_table.c[column_names]).where(grids_table.c.grid_id == grid_id)
        with self._lock:
            return self._connection.execute(query).one()


@contextmanager
def limit_library_threads() -> Iterator[None]:
    """Keep OpenCV and BLAS to one thread. Each core has its own frame, so their pools would only spin."""
    thread_count = cv2.getNumThreads()
    cv2.setNumThreads(0)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        cv2.setNumThreads(thread_count)


def compute_digest(content: bytes, length: int = 24) -> str:
    """Return the first `length` hexadecimal digits of the SHA-256 of `content`."""
    return hashlib.sha256(content).hexdigest()[:length]


def compute_grid_id(celsius: Grid) -> str:
    """Return the address of the grid `celsius`, whose values are multiples of 0.1."""
    return compute_digest(repr(celsius.shape).encode() + celsius.astype("<f4").tobytes())


def _build_grid_row(celsius: Grid) -> dict[str, Any]:
    features = extract_features(celsius)
    return {
        "grid_id": compute_grid_id(celsius),
        "width": features.width,
        "height": features.height,
        "global_descriptor": compute_global_descriptor(features).tobytes(),
        "features": features.to_bytes(),
        "encoded_grid": encode_grid(celsius.astype(np.float32)),
    }


def _align_grids(store: GridStore, source_id: str, target_id: str, min_score: float) -> Alignment | None:
    source, target = store.load_features(source_id), store.load_features(target_id)
    if (registration := register_frames(source, target, min_score)) is None:
        return None
    return Alignment(
        tuple(registration.matrix.ravel().round(5).tolist()),
        registration.inlier_count,
        round(registration.agreement, 4),
        round(registration.overlap, 4),
        round(min(source.structure_fraction, target.structure_fraction), 4),
        count_distinctive_matches(source, target, registration.matrix) if registration.score >= MIN_SCORE else 0,
    )
