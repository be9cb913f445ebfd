"""The settings of a training that depend on the machine: threads, memory allocation, precision and loader workers."""

import ctypes
import platform
import sys
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils.data import DataLoader

from irinspect.networks import REQUESTED_THREAD_COUNT
from irinspect.runtime.executors import get_cpu_count

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
_MAX_THREADS, _MAX_LOADER_WORKERS = 16, 8


def configure_process() -> None:
    """Undo ultralytics' thread limit, and stop glibc from returning activations to the kernel after every batch."""
    is_requested = REQUESTED_THREAD_COUNT.isdigit()
    torch.set_num_threads(int(REQUESTED_THREAD_COUNT) if is_requested else min(get_cpu_count(), _MAX_THREADS))
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def has_native_bfloat16(device: torch.device) -> bool:
    """Return whether `device` has bfloat16 instructions. Emulated bfloat16 is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def count_loader_workers(device: torch.device) -> int:
    """Return the number of augmentation processes for a training on `device`.

    On a CPU they would only compete with the network. They need `fork`, which is safe only on Linux.
    """
    return min(get_cpu_count() - 1, _MAX_LOADER_WORKERS) if device.type == "cuda" and sys.platform == "linux" else 0


class TrainingLoader(DataLoader):
    """A shuffling loader whose workers are forked, once per epoch.

    With Python's default start method, each worker would import torch and the user's script again, and receive a
    pickled copy of all cached images. Forking in every epoch passes on that epoch's augmentation settings.
    """

    def __init__(self, images: Any, batch_size: int, collate_items: Callable[[Any], Any], worker_count: int) -> None:
        super().__init__(
            images,
            batch_size,
            shuffle=True,
            num_workers=worker_count,
            collate_fn=collate_items,
            multiprocessing_context="fork" if worker_count else None,
        )

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        """Start the workers on the first `next`: ultralytics creates two iterators per epoch and discards one."""
        yield from super().__iter__()
