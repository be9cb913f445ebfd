"""The training loop of a pipeline stage: a fixed number of images, layer-wise rates and feature distillation."""

import copy
import logging
import math
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from irinspect.networks.dinov2 import BLOCK_COUNT, EARLY_LAYER_NAMES
from irinspect.networks.network import Network
from irinspect.networks.targets import Targets
from irinspect.runtime.settings import Settings
from irinspect.storage.atomic_writes import write_atomically
from irinspect.training.machine import has_native_bfloat16

log = logging.getLogger("irinspect")
_EMA_INTERVAL_STEPS = 4
_EMA_FRACTION = 0.12
"""The weight average spans about this fraction of the steps taken so far."""
_CHECKPOINT_INTERVAL_S = 300
_LOG_INTERVAL_STEPS = 500


class OptimisationSettings(Settings):
    image_count: int = Field(ge=1)
    batch_size: int = Field(64, ge=2)
    learning_rate: float = 1e-3
    backbone_learning_rate: float | None = None
    """Of the pretrained layers; for a transformer, of its last block. By default `learning_rate`."""
    layer_decay: float = 0.8
    weight_decay: float = 0.05
    distillation_weight: float = 0
    final_rate_fraction: float = 0.02
    """The rates fall to this fraction on a cosine. At 1 they are constant, and the stage can be extended."""
    freeze_early_layers: bool = False
    """Of DINOv2. It saves a third of the time."""

    @property
    def step_count(self) -> int:
        return math.ceil(self.image_count / self.batch_size)


class Objective(nn.Module):
    """A network's own loss, plus the error with which its pyramid predicts a teacher's."""

    def __init__(self, network: Network, teacher: Network | None, distillation_weight: float) -> None:
        super().__init__()
        self.network, self.distillation_weight = network, distillation_weight
        self._teachers = [teacher] if teacher else []  # in a list, so that it is neither trained nor stored
        self.adapters = nn.ModuleList()
        if teacher:
            images = torch.zeros(1, 1, 64, 64, dtype=torch.uint8)
            pairs = zip(_compute_pyramid(network.eval(), images), _compute_pyramid(teacher, images), strict=True)
            self.adapters.extend(nn.Conv2d(level.shape[1], target.shape[1], 1) for level, target in pairs)

    def forward(self, images: Tensor, targets: Targets) -> dict[str, Tensor]:
        if not self._teachers:
            return self.network.compute_losses(images, targets)
        levels: list[Tensor] = []
        with self.network.get_submodule("neck").register_forward_hook(lambda _, __, output: levels.extend(output)):
            losses = self.network.compute_losses(images, targets)
        with torch.no_grad():
            teacher_levels = _compute_pyramid(self._teachers[0].to(images.device), images)
        errors = [
            functional.mse_loss(adapter(level), target) / target.float().var((0, 2, 3)).mean()
            for adapter, level, target in zip(self.adapters, levels, teacher_levels, strict=True)
        ]
        return losses | {"features": self.distillation_weight * torch.stack(errors).mean()}


def fit_network(
    objective: Objective,
    batches: Iterable[tuple[NDArray, NDArray]],
    settings: OptimisationSettings,
    device: str,
    checkpoint_path: Path,
) -> Network:
    """Train, or resume, and return the exponential moving average of the network.

    Args:
        objective: The network and its losses.
        batches: An endless stream of images and target rows, as `BatchStream` yields them.
        settings: The length and the rates.
        device: `cpu` or `cuda`.
        checkpoint_path: The file that the state is saved to every few minutes, and resumed from.
    """
    objective.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    for name in EARLY_LAYER_NAMES if settings.freeze_early_layers else ():
        objective.network.backbone.get_submodule(name).requires_grad_(False)
    averaged_network, optimizer = copy.deepcopy(objective.network).eval(), _build_optimizer(objective, settings)
    tensors, averaged_tensors = (
        [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]
        for network in (objective.network, averaged_network)
    )
    parts: dict[str, nn.Module | torch.optim.Optimizer] = {
        "objective": objective,
        "average": averaged_network,
        "optimizer": optimizer,
    }
    first_step = _load_checkpoint(checkpoint_path, parts)
    torch.manual_seed(torch.initial_seed() + first_step)  # so that a resumed run does not repeat its batches
    warmup_steps, save_time = min(200, 0.1 * settings.step_count), time.monotonic()
    for step, batch in zip(range(first_step, settings.step_count), batches, strict=False):
        cosine = 1 - (1 - settings.final_rate_fraction) * math.sin(math.pi / 2 * step / settings.step_count) ** 2
        for group in optimizer.param_groups:
            group["lr"] = group["peak_lr"] * min(1, (step + 1) / warmup_steps) * cosine
        images, targets = _move_batch(*batch, device)
        with torch.autocast(device, torch.bfloat16, enabled=has_native_bfloat16(images.device)):
            losses = objective(images, targets)
        torch.stack(list(losses.values())).sum().backward()
        nn.utils.clip_grad_norm_(objective.parameters(), 5)
        optimizer.step()
        optimizer.zero_grad()
        if step % _EMA_INTERVAL_STEPS == 0:
            torch._foreach_lerp_(averaged_tensors, tensors, 1 / (1 + _EMA_FRACTION * step / _EMA_INTERVAL_STEPS))
        if time.monotonic() - save_time > _CHECKPOINT_INTERVAL_S:
            with write_atomically(checkpoint_path) as path:
                torch.save({name: part.state_dict() for name, part in parts.items()} | {"step": step + 1}, path)
            save_time = time.monotonic()
        if step % _LOG_INTERVAL_STEPS == 0 or step == settings.step_count - 1:
            values = ", ".join(f"{name} {value.item():.2f}" for name, value in losses.items())
            log.info("%s: step %d of %d: %s", checkpoint_path.stem, step + 1, settings.step_count, values)
    return averaged_network


def _load_checkpoint(path: Path, parts: Mapping[str, nn.Module | torch.optim.Optimizer]) -> int:
    """Restore `parts` from `path`, if it exists, and return the next step."""
    if not path.exists():
        return 0
    state = torch.load(path, "cpu", weights_only=True)
    for name, part in parts.items():
        part.load_state_dict(state[name])
    return state["step"]


def _compute_pyramid(network: Network, images: Tensor) -> list[Tensor]:
    return network.get_submodule("neck")(network.backbone(network.scale_images(images)))


def _move_batch(image_array: NDArray, row_array: NDArray, device: str) -> tuple[Tensor, Targets]:
    """Return the batch on `device`, with sensor noise of a random strength added to each image."""
    tensors = [torch.from_numpy(array) for array in (image_array, row_array)]
    images, rows = (tensor.pin_memory().cuda(non_blocking=True) if device == "cuda" else tensor for tensor in tensors)
    images = images.permute(0, 3, 1, 2).float()
    images += torch.randn_like(images) * 12 * torch.rand(len(images), 1, 1, 1, device=device) ** 3
    return images.clamp(0, 255), Targets(rows[:, 6].long(), rows[:, 4].long(), rows[:, :4], rows[:, 5].long())


def _build_optimizer(objective: Objective, settings: OptimisationSettings) -> torch.optim.Optimizer:
    groups = defaultdict(list)
    for name, parameter in objective.named_parameters():
        rate, (_, part, layer, *indices) = settings.learning_rate, name.split(".")
        if settings.backbone_learning_rate and part == "backbone" and layer != "stem":
            depth = int(indices[0]) + 1 if layer == "blocks" else 0 if layer.endswith("embedding") else BLOCK_COUNT
            rate = settings.backbone_learning_rate * settings.layer_decay ** (BLOCK_COUNT - depth)
        groups[rate, settings.weight_decay * (parameter.ndim > 1)].append(parameter)
    return torch.optim.AdamW(
        [{"params": group, "peak_lr": rate, "weight_decay": decay} for (rate, decay), group in groups.items()],
        fused=True,
    )
