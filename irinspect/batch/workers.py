"""Running a detector and a job's step on an executor: this machine's cores, or a Dask cluster."""

import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import lru_cache, partial
from importlib.metadata import version
from typing import Any

import cv2

from irinspect.detection.backend import resolve_device
from irinspect.detection.detector import Detector
from irinspect.detection.model_file import PACKAGED_MODELS_DIRECTORY, ModelFile
from irinspect.runtime.cluster import connect_to_cluster
from irinspect.runtime.errors import FileError, InputError
from irinspect.runtime.executors import LocalExecutor, submit_with_prefetch

_LOAD_LOCK = threading.Lock()
_MIN_BATCHES_PER_PROCESS = 25  # fewer do not repay the start of a process
_MAX_PROCESS_COUNT = 3  # each takes about 200 MB


@dataclass(frozen=True)
class _DetectorHandle:
    """A picklable reference to a detector, which each other process loads once."""

    model: str
    digest: str
    software_version: str
    device: str
    conf: float | None
    local_detector: Detector | None = field(default=None, compare=False)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"local_detector": None}

    def call_with_detector[Result](self, function: Callable[..., Result], *arguments: Any) -> Result:
        with _LOAD_LOCK:
            detector = self.local_detector or _load_detector(self)
        return function(detector, *arguments)


@dataclass(frozen=True)
class Workers:
    """A detector and the executor that it runs on.

    Attributes:
        detector_key: Everything about the loaded detector that its results depend on.
    """

    detector_key: str
    _handle: _DetectorHandle
    _open_executor: Callable[[int], AbstractContextManager[Executor]]
    _prefetch_count: int

    def map_batches[Batch, Result](
        self, function: Callable[[Detector, Batch], Result], batches: Sequence[Batch]
    ) -> Generator[Result]:
        """Yield `function(detector, batch)` for each of `batches`, in order. `function` must be picklable."""
        with self._open_executor(len(batches)) as executor:
            call = partial(self._handle.call_with_detector, function)
            yield from submit_with_prefetch(executor, call, batches, self._prefetch_count)


def locate_model(model: ModelFile) -> str:
    """Return the argument of `ModelFile.open` that finds `model` from any working directory."""
    return model.path.stem if model.path.parent == PACKAGED_MODELS_DIRECTORY else str(model.path.absolute())


@contextmanager
def open_workers(
    model: ModelFile, device: str, conf: float | None, scheduler: str | None, use_processes: bool = False
) -> Iterator[Workers]:
    """Load the detector where it will run.

    Args:
        model: The model file.
        device: The device name, which applies on the workers.
        conf: A confidence threshold in place of the model's.
        scheduler: The address of a Dask scheduler, or None for this machine.
        use_processes: Add worker processes to a long local run. They help only work that holds the GIL.

    Raises:
        InputError: The device or the cluster cannot be used.
    """
    create_handle = partial(_DetectorHandle, locate_model(model), model.digest, version("irinspect"), device, conf)
    if scheduler:
        with connect_to_cluster(scheduler) as cluster:
            handle = create_handle()
            # Results from another back end or precision differ slightly, and are never mixed in one run.
            keys = sorted(set(cluster.call_on_workers(partial(handle.call_with_detector, _describe_detector))))
            if len(keys) > 1:
                raise InputError(f"the workers differ ({'; '.join(keys)}); give --device cpu-float32.")
            yield Workers(keys[0], handle, lambda _: nullcontext(cluster.executor), 4 * cluster.thread_count)
        return
    detector = Detector.load(model, device, conf)
    handle, thread_count = create_handle(detector), detector.backend.thread_count
    max_process_count = _MAX_PROCESS_COUNT if use_processes and resolve_device(device).startswith("cpu") else 0
    open_executor = partial(_open_local_executor, handle, thread_count, max_process_count)
    yield Workers(_describe_detector(detector), handle, open_executor, 2 * thread_count)


@contextmanager
def _open_local_executor(
    handle: _DetectorHandle, thread_count: int, max_process_count: int, batch_count: int
) -> Iterator[Executor]:
    process_count = min(thread_count - 1, max_process_count, batch_count // _MIN_BATCHES_PER_PROCESS)
    with ExitStack() as stack:
        stack.callback(cv2.setNumThreads, cv2.getNumThreads())
        cv2.setNumThreads(0)  # each core already has its own frame
        warm_up = partial(handle.call_with_detector, _describe_detector)
        yield stack.enter_context(LocalExecutor(thread_count, process_count, warm_up))


@lru_cache(maxsize=2)
def _load_detector(handle: _DetectorHandle) -> Detector:
    if (worker_version := version("irinspect")) != handle.software_version:
        raise InputError(
            f"a worker has irinspect {worker_version}, and this machine {handle.software_version}; "
            "install the same version on all."
        )
    if (model := ModelFile.open(handle.model)).digest != handle.digest:
        raise FileError(handle.model, "is a different model on a worker than on this machine; copy it there.")
    cv2.setNumThreads(0)
    return Detector.load(model, handle.device, handle.conf)


def _describe_detector(detector: Detector) -> str:
    return f"{detector.backend.description}, thresholds {detector.thresholds.astype(float).round(4).tolist()}"
