"""The back end interface, and the selection of a back end from a device name."""

import ctypes
import logging
import re
import sys
from collections.abc import Iterable
from functools import cache
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from irinspect.detection.model_file import ModelFile
from irinspect.runtime.errors import FileError, InputError
from irinspect.runtime.extras import has_extra, require_extra

log = logging.getLogger("irinspect")
_IMPORTED_CAUSE = "an imported model is an ONNX graph, which OpenVINO runs on the CPU and torch cannot run"


class Backend(Protocol):
    """Runs a network on uint8 images shaped (B, C, H, W). Thread-safe."""

    description: str
    batch_size: int
    """The maximum number of images in one call."""
    thread_count: int
    """The number of concurrent callers that saturates the device."""
    threads_per_image: int

    def __call__(self, images: NDArray[np.uint8]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return boxes (B, N, 4) in input pixels and scores (B, N, classes) for `images`."""

    def extract_features(self, images: NDArray[np.uint8]) -> list[NDArray[np.float32]]:
        """Return the backbone's feature maps (B, channels, rows, columns) for `images`, finest first."""


def resolve_device(device: str, models: Iterable[ModelFile] = ()) -> str:
    """Validate a device name. torch is imported only if an NVIDIA driver is installed.

    Args:
        device: `auto`, `cpu`, `cpu-float32`, `cuda`, `cuda:N` or `torch-cpu`.
        models: The models that must all run on the device. An imported model runs only on the CPU, in OpenVINO.

    Returns:
        `cpu`, `cpu-float32`, `torch-cpu` or `cuda:N`.

    Raises:
        InputError: The name is unknown, or the device cannot be used.
    """
    name = device.strip().lower()
    match = re.fullmatch(r"cuda|(?:cuda:)?(\d{1,4})", name)
    if imported_path := next((model.path for model in models if model.spec.imported), None):
        if name == "auto":
            return _select_cpu_for_imported_model()
        if match or name == "torch-cpu":
            raise FileError(imported_path, f"cannot run on --device {device}: {_IMPORTED_CAUSE}; use --device cpu.")
    if name == "torch-cpu":
        require_extra("train", f"--device {device}")
    if name in ("cpu", "cpu-float32", "torch-cpu"):
        return name
    if name == "auto":
        return select_auto_device()
    if not match:
        raise InputError(f"unknown device {device!r}; use auto, cpu, cpu-float32, cuda, cuda:N or torch-cpu.")
    require_extra("train", f"--device {device}")
    index, gpu_count = int(match[1] or 0), count_gpus()
    if cause := _probe_gpu(index) if index < gpu_count else f"the NVIDIA driver reports {gpu_count} GPUs":
        raise InputError(f"device {device!r} is not available: {cause}; use --device cpu.")
    return f"cuda:{index}"


def resolve_torch_device(device: str) -> str:
    """Return the torch device, `cpu` or `cuda:N`, for the device name `device`."""
    return name if (name := resolve_device(device)).startswith("cuda") else "cpu"


def open_backend(model: ModelFile, device: str, *, use_cache: bool = True) -> Backend:
    """Return the back end that runs `model` on `device`. `use_cache` enables OpenVINO's cache of compiled graphs."""
    device = resolve_device(device, [model])
    if model.spec.imported:
        from irinspect.detection.importing.backend import ImportedBackend

        return ImportedBackend(model, model.spec.imported, use_cache=use_cache)
    if device.startswith("cpu"):
        from irinspect.detection.openvino_backend import OpenVinoBackend

        return OpenVinoBackend(model, None if device == "cpu" else "float32", use_cache=use_cache)
    from irinspect.detection.torch_backend import TorchBackend, load_network

    return TorchBackend.for_inference(load_network(model), device.removeprefix("torch-"))


@cache
def select_auto_device() -> str:
    """Return the first GPU that runs torch's kernels, or else `cpu`. An unusable GPU is logged once per process."""
    if not (gpu_count := count_gpus()):
        return "cpu"
    if not has_extra("train"):
        log.warning("Using the CPU: the GPU needs the `train` extra (`uv sync --extra train`).")
        return "cpu"
    for index in range(gpu_count):
        if not (cause := _probe_gpu(index)):
            return f"cuda:{index}"
    log.warning("Using the CPU: %s.", cause)
    return "cpu"


@cache
def _select_cpu_for_imported_model() -> str:
    if count_gpus():
        log.warning("Using the CPU: %s.", _IMPORTED_CAUSE)
    return "cpu"


def count_gpus() -> int:
    """Return the number of GPUs that the NVIDIA driver reports, without importing torch."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return 0
    gpu_count = ctypes.c_int()
    return 0 if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(gpu_count)) else gpu_count.value


def _probe_gpu(index: int) -> str | None:
    from irinspect.detection.torch_backend import probe_gpu

    return probe_gpu(index)
