"""The torch back end: half precision and CUDA graphs on a GPU, and the float32 reference on a CPU."""

import threading
import warnings
from dataclasses import dataclass
from functools import cache

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray

from irinspect.detection.model_file import ModelFile
from irinspect.networks.architectures import parse_architecture
from irinspect.networks.network import Network
from irinspect.networks.weight_compression import decompress_state
from irinspect.runtime.errors import FileError
from irinspect.runtime.executors import get_cpu_count

_CUDA_BATCH_SIZE, _CPU_BATCH_SIZE = 16, 4
_MAX_CUDA_THREADS = 8
_WARM_UP_COUNT = 3
# CUDA allows one graph capture at a time in a process, and no other model's work during it.
_DEVICE_LOCK = threading.Lock()


@cache
def probe_gpu(index: int) -> str | None:
    """Run a convolution on GPU `index`, and return the cause of a failure, or None.

    torch also counts GPUs for which its build has no kernels, or whose driver is too old.
    """
    try:
        with _DEVICE_LOCK, warnings.catch_warnings(action="ignore"):
            ones = torch.ones(1, 1, 3, 3, dtype=torch.float16, device=f"cuda:{index}")
            torch.nn.functional.conv2d(ones, ones).item()
    except (RuntimeError, AssertionError) as error:  # a CPU-only build raises AssertionError
        first_line = str(error).strip().partition("\n")[0].rstrip(".")
        return f"torch {torch.__version__} cannot run on GPU {index} ({first_line})"
    return None


def load_network(model: ModelFile) -> Network:
    """Return the network of `model` with its weights, on the CPU in evaluation mode."""
    model.require_weights()
    architecture = parse_architecture(model.spec.architecture, model.path)
    class_count = len(model.spec.names + model.spec.auxiliary_names)
    network = architecture.build_network(class_count, model.spec.preprocessing.channel_count)
    try:
        network.load_state_dict(decompress_state(safetensors.torch.load(model.read_weights())))
    except (RuntimeError, KeyError, safetensors.SafetensorError) as error:
        raise FileError(model.path, "its weights do not match its architecture; copy the file again.") from error
    return network.eval()


def measure_network_cost(model: ModelFile, shape: tuple[int, int]) -> tuple[int, int]:
    """Return the parameter count of `model`, and its FLOPs (two per multiply-add) for one input of `shape`."""
    if model.spec.imported:
        from irinspect.detection.importing.graph import measure_graph_cost

        return measure_graph_cost(model, shape)
    from torch.utils.flop_counter import FlopCounterMode

    network = load_network(model).requires_grad_(False)
    with FlopCounterMode(display=False) as counter:
        network(torch.zeros(1, model.spec.preprocessing.channel_count, *shape, dtype=torch.uint8))
    return sum(parameter.numel() for parameter in network.parameters()), counter.get_total_flops()


@dataclass(frozen=True)
class CapturedGraph:
    """A CUDA graph with its static input and outputs."""

    graph: torch.cuda.CUDAGraph
    images: torch.Tensor
    outputs: tuple[torch.Tensor, torch.Tensor]


class TorchBackend:
    """Runs `network` unchanged, on the device that holds it; with `cuda_graphs`, by replaying captured graphs."""

    def __init__(self, network: Network, cuda_graphs: bool = False) -> None:
        self._network = network
        self._use_cuda_graphs = cuda_graphs
        self.captured_graphs: dict[tuple[int, ...], CapturedGraph] = {}
        weight = next(network.parameters())
        self._device = weight.device
        self.batch_size = _CUDA_BATCH_SIZE if weight.is_cuda else _CPU_BATCH_SIZE
        self.thread_count = min(get_cpu_count(), _MAX_CUDA_THREADS) if weight.is_cuda else 1
        self.threads_per_image = torch.get_num_threads()
        self.description = f"torch on {self._device}, {str(weight.dtype).removeprefix('torch.')}"

    @classmethod
    def for_inference(cls, network: Network, device: str) -> TorchBackend:
        """Return a back end for an optimised copy of `network` on the torch device `device`."""
        with _DEVICE_LOCK:
            network = network.fuse_for_inference().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
            if device == "cpu":
                return cls(network)
            return cls(network.convert_to_half_precision(), cuda_graphs=network.is_capturable)

    def __call__(self, images: NDArray[np.uint8]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        batch = torch.from_numpy(images)
        with _DEVICE_LOCK, torch.inference_mode():
            outputs = self._replay_graph(batch) if self._use_cuda_graphs else self._network(batch.to(self._device))
            boxes, scores = (output[: len(images)].cpu().numpy() for output in outputs)
        return boxes, scores

    def extract_features(self, images: NDArray[np.uint8]) -> list[NDArray[np.float32]]:
        """Return the backbone's feature maps for `images`, finest first."""
        with _DEVICE_LOCK, torch.inference_mode():
            *_, features = self._network.forward_with_features(torch.from_numpy(images).to(self._device))
            return [feature_map.float().cpu().numpy() for feature_map in features]

    def _replay_graph(self, batch: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        # Batches are padded to a power of two, which limits the number of captured graphs.
        shape = (1 << (len(batch) - 1).bit_length(), *batch.shape[1:])
        with torch.cuda.device(self._device):
            if shape not in self.captured_graphs:
                self.captured_graphs[shape] = self._capture_graph(shape)
            captured = self.captured_graphs[shape]
            captured.images[: len(batch)].copy_(batch)
            captured.graph.replay()
        return captured.outputs

    def _capture_graph(self, shape: tuple[int, ...]) -> CapturedGraph:
        images = torch.zeros(shape, dtype=torch.uint8, device=self._device)
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):  # cuDNN allocates on its first calls, which a capture does not allow
            for _ in range(_WARM_UP_COUNT):
                self._network(images)
        torch.cuda.current_stream().wait_stream(stream)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            outputs = self._network(images)
        return CapturedGraph(graph, images, outputs)
