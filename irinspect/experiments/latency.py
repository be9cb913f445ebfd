"""Latency, throughput and cold start. The models alternate, so that noise affects all equally."""

import re
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import psutil
from numpy.typing import NDArray

from irinspect.datasets.labels import Sample
from irinspect.detection.detector import Detector
from irinspect.detection.spec import ModelSpec
from irinspect.evaluation.results import Evaluation
from irinspect.runtime.errors import FileError
from irinspect.runtime.progress import track_progress

STAGES = ("reading", "preprocessing", "network", "postprocessing")
_WARM_UP_IMAGE_COUNT = 3
_THROUGHPUT_ROUND_COUNT = 3
_MEMORY_POLL_INTERVAL_S = 0.004
_COLD_START_SCRIPT = "import sys, irinspect; irinspect.Detector.load(*sys.argv[1:3], use_cache=False)(sys.argv[3])"


@dataclass(frozen=True, eq=False)
class TimingResult:
    """The timings and the size of one model in one precision."""

    model: str
    """The name of the row: `base_name`, with the precision in brackets if this is the model's second row."""
    base_name: str
    precision: str
    network: str
    """The architecture and its settings."""
    evaluation: Evaluation | None
    """The accuracy in this precision. None for an untrained model, and if the models share no class."""
    labels: list[str]
    """The class for which each image was selected."""
    stage_ms: NDArray[np.float64]
    """Shaped (image, stage), in the order of `STAGES`."""
    batch_images_per_second: float
    cold_start_s: float
    peak_mb: float
    backend: str
    threads_per_image: int
    input_shape: tuple[int, int]
    """Height and width."""
    parameter_count: int | None
    """None without the `train` extra, as is `flop_count`."""
    flop_count: int | None

    def get_stage_times(self, label: str | None = None) -> NDArray[np.float64]:
        """Return the rows of `stage_ms` for the class `label`, or all rows."""
        return self.stage_ms if label is None else self.stage_ms[np.array(self.labels) == label]

    def compute_quantiles(self, label: str | None = None) -> NDArray[np.float64]:
        """Return the median and the 95th percentile in ms, shaped (2, stage + total), for the class `label` or all."""
        stage_ms = self.get_stage_times(label)
        return np.quantile(np.column_stack([stage_ms, stage_ms.sum(axis=1)]), (0.5, 0.95), axis=0)

    @property
    def median_ms(self) -> float:
        """The median total time of an image."""
        return float(self.compute_quantiles()[0, -1])

    @property
    def fps(self) -> float:
        """Images a second, one at a time, from the median total."""
        return 1000 / self.median_ms


def describe_network(spec: ModelSpec) -> str:
    """Return the architecture of `spec` with its settings, such as `yolov4, width 0.25, depth 0.33`."""
    return ", ".join(f"{key} {value}".lower().removeprefix("name ") for key, value in spec.architecture.items())


def get_precision(detector: Detector) -> str:
    """Return the number format in which the back end of `detector` computes, such as `int8`."""
    return re.findall(r"\b(?:int|b?float)\d+\b", detector.backend.description)[-1]


def select_images_by_class(samples: Sequence[Sample], class_count: int, image_count: int) -> list[tuple[int, Path]]:
    """Return `image_count` (class ID, path) pairs, equally many for each class with boxes; images repeat if needed."""
    pairs_by_class = [
        [(class_id, sample.path) for sample in samples if class_id in sample.classes[~sample.difficult]]
        for class_id in range(class_count)
    ]
    iterators = [cycle(pairs) for pairs in pairs_by_class if pairs]
    return [next(iterator) for iterator in islice(cycle(iterators), image_count)]


def measure_stage_times(detectors: Sequence[Detector], paths: Sequence[Path]) -> NDArray[np.float64]:
    """Detect in one image at a time, after a warm-up, and return milliseconds shaped (detector, image, stage)."""
    for detector in detectors:  # each input shape is compiled on first use
        paths_by_shape = {read_input_shape(path, detector): path for path in paths}
        for path in (*paths[:_WARM_UP_IMAGE_COUNT], *paths_by_shape.values()):
            detector(path)
    stage_ms = np.empty((len(detectors), len(paths), len(STAGES)))
    with track_progress("Timing", len(paths)) as advance:
        for image_index, path in enumerate(paths):
            for detector_index in np.roll(range(len(detectors)), image_index):
                stage_ms[detector_index, image_index] = _time_stages(detectors[detector_index], path)
            advance(1)
    return stage_ms


def _time_stages(detector: Detector, path: Path) -> NDArray[np.float64]:
    start_time = time.perf_counter()
    frames = detector.read_images([path])
    read_time = time.perf_counter()
    inputs = detector.preprocess_frames(frames)
    preprocess_time = time.perf_counter()
    outputs = detector.run_network(inputs)
    network_time = time.perf_counter()
    detector.postprocess_outputs(inputs, outputs)
    return np.diff([start_time, read_time, preprocess_time, network_time, time.perf_counter()]) * 1000


def measure_throughputs(detectors: Sequence[Detector], paths: Sequence[Path]) -> list[float]:
    """Return each detector's images a second on all cores: the median of three rounds, each on a third of `paths`."""
    rates_by_detector: list[list[float]] = [[] for _ in detectors]
    for detector in detectors:
        detector(paths[: detector.backend.thread_count * detector.backend.batch_size])
    for round_index in range(min(_THROUGHPUT_ROUND_COUNT, len(paths))):
        round_paths = paths[round_index::_THROUGHPUT_ROUND_COUNT]
        for rates, detector in zip(rates_by_detector, detectors, strict=True):
            start_time = time.perf_counter()
            detector(round_paths)
            rates.append(len(round_paths) / (time.perf_counter() - start_time))
    return list(map(statistics.median, rates_by_detector))


def read_input_shape(path: Path, detector: Detector) -> tuple[int, int]:
    """Return the height and width of the network input of `detector` for the image at `path`."""
    ((_, batch),) = detector.preprocess_frames(detector.read_images([path])).batches
    return batch.shape[2], batch.shape[3]


def measure_cold_start(model_path: Path, device: str, image_path: Path) -> tuple[float, float]:
    """Run a new process that loads a model without the compile cache and detects in one image.

    Args:
        model_path: The model file.
        device: A device name, as for `Detector.load`.
        image_path: The image.

    Returns:
        The seconds that the process took, and its peak resident memory in MB.
    """
    command = [sys.executable, "-c", _COLD_START_SCRIPT, model_path, device, image_path]
    start_time, peak_bytes = time.perf_counter(), 0
    with psutil.Popen(command, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak_bytes = max(peak_bytes, process.memory_info().rss)
            time.sleep(_MEMORY_POLL_INTERVAL_S)
    if process.returncode:
        raise FileError(model_path, f"the cold start on {image_path.name} exited with status {process.returncode}.")
    return time.perf_counter() - start_time, peak_bytes / 2**20
