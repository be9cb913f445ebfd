"""A cache of compiled OpenVINO graphs in the user's cache directory. Loading one is 3 to 5 times faster than compiling.

OpenVINO's own `CACHE_DIR` is as fast, but has no size limit and no checksum of the weights: it loads a corrupt entry
and returns wrong boxes. Each entry here is a ZIP archive, whose CRC is verified when it is read.
"""

import hashlib
import os
import zipfile
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Any

import openvino as ov
import platformdirs

from irinspect.runtime.errors import FileError
from irinspect.storage.atomic_writes import write_atomically

MAX_CACHE_BYTES = 200 * 2**20
_MAX_CONSTANT_BYTES = 60 * 2**20


def compile_with_cache(core: ov.Core, graph: ov.Model, graph_key: str, settings: dict[str, Any]) -> ov.CompiledModel:
    """Compile `graph` for the CPU, or load it from the cache. A corrupt or read-only cache costs only time.

    Args:
        core: The OpenVINO runtime.
        graph: The graph, with its input shape set.
        graph_key: Identifies the content and the input shape of `graph`.
        settings: OpenVINO's compilation properties.
    """
    cpu_properties = [core.get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    isa_limits = [os.environ.get(name) for name in ("OV_CPU_MAX_ISA", "ONEDNN_MAX_CPU_ISA")]
    cache_key = hashlib.sha256(repr((graph_key, settings, ov.get_version(), cpu_properties, isa_limits)).encode())
    path = platformdirs.user_cache_path("irinspect") / "compiled" / f"{cache_key.hexdigest()[:32]}.zip"
    with suppress(OSError, zipfile.BadZipFile, KeyError, RuntimeError, EOFError), zipfile.ZipFile(path) as archive:
        return core.import_model(archive.read("graph"), "CPU", settings)
    compiled_model = core.compile_model(graph, "CPU", settings)
    if sum(node.get_byte_size() for node in graph.get_ops() if isinstance(node, ov.op.Constant)) < _MAX_CONSTANT_BYTES:
        with suppress(OSError, FileError):
            with write_atomically(path) as temporary_path, zipfile.ZipFile(temporary_path, "w") as archive:
                archive.writestr("graph", compiled_model.export_model().getvalue())
            _evict_oldest_entries(path.parent)
    return compiled_model


def _evict_oldest_entries(directory: Path) -> None:
    paths = sorted(directory.iterdir(), key=lambda path: -path.stat().st_mtime_ns)
    for path, total_bytes in zip(paths, accumulate(path.stat().st_size for path in paths), strict=True):
        if total_bytes > MAX_CACHE_BYTES:
            path.unlink()
