"""The storage of a state dict in a model file: large weights in float16, or in INT8 with a scale per channel."""

import torch
from torch import Tensor

SCALE_SUFFIX = "/scale"
"""Appended to the name of an INT8 tensor, it names the float32 scales that the tensor is multiplied by."""
_INT8_MAX = 63
"""Without VNNI instructions, sums of 8-bit products saturate, so weights use 7 bits."""
_MIN_INT8_ELEMENTS = 2**14


def compress_state(state: dict[str, Tensor], dtype: torch.dtype) -> dict[str, Tensor]:
    """Return a state dict as it is stored. Compressing the result of `decompress_state` loses nothing further.

    Args:
        state: float32 parameters and buffers.
        dtype: With `torch.float16`, convolution kernels are stored in float16. With `torch.int8`, large tensors of
            two or more dimensions are also quantised symmetrically, per output channel or per embedding vector.
    """
    stored = {}
    for name, tensor in state.items():
        if not tensor.is_floating_point():
            stored[name] = tensor
        elif dtype == torch.int8 and tensor.ndim >= 2 and tensor.numel() >= _MIN_INT8_ELEMENTS:
            dimensions = tuple(range(1, tensor.ndim)) if name.endswith("weight") else (-1,)
            scale = tensor.abs().amax(dimensions, keepdim=True).clamp(min=1e-12) / _INT8_MAX
            stored |= {name: (tensor / scale).round().to(torch.int8), name + SCALE_SUFFIX: scale}
        else:
            stored[name] = tensor.half() if tensor.ndim == 4 else tensor
    return {name: tensor.contiguous() for name, tensor in stored.items()}


def decompress_state(stored: dict[str, Tensor]) -> dict[str, Tensor]:
    """Return the state dict, for `load_state_dict`, that the result `stored` of `compress_state` represents."""
    return {
        name: tensor * stored[name + SCALE_SUFFIX] if tensor.dtype == torch.int8 else tensor
        for name, tensor in stored.items()
        if not name.endswith(SCALE_SUFFIX)
    }
