"""ultralytics' training loop, optimiser, schedule and weight averaging, with its file handling replaced."""

import copy
import logging
import math
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from ultralytics.engine.trainer import BaseTrainer
from ultralytics.utils.torch_utils import init_seeds

from irinspect.networks.dinov2 import EARLY_LAYER_NAMES
from irinspect.networks.network import Network
from irinspect.runtime.errors import InputError
from irinspect.runtime.progress import track_progress
from irinspect.storage.output_directory import OutputDirectory
from irinspect.training import machine
from irinspect.training.checkpoint import Checkpoint
from irinspect.training.history import write_curves, write_history
from irinspect.training.recipe import Recipe

log = logging.getLogger("irinspect")
_VALIDATION_COUNT = 20
_MIN_BATCH_NORM_MOMENTUM, _MAX_BATCH_NORM_MOMENTUM = 0.03, 0.1
type Batch = dict[str, Tensor]
type LossFunction = Callable[[Network, Batch], dict[str, Tensor]]
type ProgressCallback = Callable[[float, Network], None]
"""Takes the number of epochs so far, with its fraction, and the averaged network. It can raise to stop the training."""
type History = list[dict[str, float]]


class DivergenceError(InputError):
    """The loss became infinite or NaN."""


class TrainingDataset(Protocol):
    """The augmented items of a training."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: int) -> Any: ...
    def start_epoch(self, epoch: int, epoch_count: int) -> None: ...
    def collate_items(self, items: Any) -> Batch: ...


@dataclass(frozen=True)
class TrainingJob:
    """Everything that the training loop needs."""

    network: Network
    images: TrainingDataset
    compute_losses: LossFunction
    score_network: Callable[[Network], dict[str, float]] | None
    """Returns scores whose sum is to be maximised."""
    recipe: Recipe
    identity: dict[str, Any]
    directory: OutputDirectory | None
    """None for a run that writes nothing, and so cannot resume."""
    device: str
    on_batch_end: ProgressCallback | None = None


def run_job(job: TrainingJob) -> History:
    """Train or resume, leave the selected weights in `job.network` on the CPU, and return the history."""
    checkpoint = Checkpoint.load(job.directory, job.identity)
    stages = job.recipe.list_stages()
    if checkpoint.history:
        log.info("Resuming after epoch %d of %d", len(checkpoint.history), sum(stage.epochs for stage in stages))
    total_image_count = len(job.images) * sum(stage.epochs for stage in stages)
    with (
        tempfile.TemporaryDirectory() as temporary_directory,  # for the files that ultralytics always writes
        track_progress("Training", total_image_count, len(job.images) * len(checkpoint.history)) as advance,
    ):
        previous_epoch_count = 0
        for stage in stages:
            if len(checkpoint.history) < previous_epoch_count + stage.epochs:
                stage_job = replace(job, recipe=stage)
                Trainer(stage_job, checkpoint, previous_epoch_count, temporary_directory, advance).train()
            previous_epoch_count += stage.epochs
    if job.directory:
        write_history(job.directory, checkpoint.history)
        write_curves(job.directory, checkpoint.history)
    job.network.cpu().eval().load_state_dict(checkpoint.state_dicts.get("best") or checkpoint.state_dicts["average"])
    return checkpoint.history


class _Objective(nn.Module):
    """Computes the loss of each batch. It applies autocast itself, as ultralytics allows none on a CPU."""

    criterion = None

    def __init__(self, network: Network, compute_losses: LossFunction, use_bfloat16: bool) -> None:
        super().__init__()
        self.model, self.compute_losses, self.use_bfloat16 = network, compute_losses, use_bfloat16

    def forward(self, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        with torch.autocast(batch["img"].device.type, torch.bfloat16, enabled=self.use_bfloat16):
            losses = self.compute_losses(self.model, batch)
        return torch.stack(list(losses.values())), {name: value.detach() for name, value in losses.items()}


class _NullValidator:
    """Replaces ultralytics' validator, whose AP is not COCO's."""

    class metrics:
        keys: list[str] = []  # noqa: RUF012


class Trainer(BaseTrainer):
    """Runs one stage of a recipe. The method names are those of `BaseTrainer`."""

    def __init__(
        self,
        job: TrainingJob,
        checkpoint: Checkpoint,
        previous_epoch_count: int,
        temporary_directory: str,
        advance: Callable[[int], None],
    ) -> None:
        self.job, self.checkpoint, self.advance = job, checkpoint, advance
        self.previous_epoch_count, recipe = previous_epoch_count, job.recipe
        super().__init__(
            overrides={
                "model": "irinspect",
                "save_dir": temporary_directory,
                "device": job.device,
                "epochs": recipe.epochs,
                "imgsz": recipe.preprocessing.size,
                "batch": recipe.batch,
                "nbs": recipe.batch,  # otherwise a batch of 8 acts as one of 64
                "optimizer": "AdamW",  # "auto" ignores the learning rate
                "momentum": 0.9,
                "lr0": recipe.learning_rate,
                "lrf": min(recipe.final_learning_rate / recipe.learning_rate, 1.0),
                "cos_lr": True,
                "weight_decay": recipe.weight_decay,
                "warmup_epochs": recipe.warmup * recipe.epochs,
                "warmup_bias_lr": 0.0,
                "close_mosaic": 0,
                "patience": 0,
                "amp": False,  # its check downloads a model
                "plots": False,  # they download a font
                "deterministic": False,
                "seed": recipe.seed,
            }
        )
        frozen_prefixes = {
            "nothing": [],
            "early": [
                "backbone.early",
                "backbone.mobilenet.early",
                *(f"backbone.{name}" for name in EARLY_LAYER_NAMES),
            ],
            "backbone": ["backbone"],
        }
        self.args.freeze = frozen_prefixes[recipe.freeze]
        machine.configure_process()

    def run_callbacks(self, event: str) -> None:
        """ultralytics' own callbacks report to online services, and are never run."""
        if event == "on_train_epoch_start":
            # Seeding every epoch makes a resumed training equal to an uninterrupted one.
            init_seeds((self.job.recipe.seed * 100_003 + len(self.checkpoint.history)) % 2**32)
            self.job.images.start_epoch(self.epoch, self.epochs)
            self.job.network.start_epoch(self.epoch, self.epochs)
            self.epoch_start_time, self.finished_batch_count = time.perf_counter(), 0
        elif event == "on_train_batch_end" and self.job.on_batch_end:
            self.finished_batch_count += 1
            epoch_count = self.previous_epoch_count + self.epoch + self.finished_batch_count / len(self.train_loader)
            self.job.on_batch_end(epoch_count, self.ema.ema.model)
        elif event == "on_train_epoch_end":
            self.epoch_seconds = time.perf_counter() - self.epoch_start_time

    def get_dataset(self) -> dict[str, Any]:
        return {"train": None, "val": None, "names": {}}

    def setup_model(self) -> None:
        network = self.job.network.requires_grad_(True).to(memory_format=torch.channels_last)
        # torch's momentum of 0.1 averages only ten batches, which is noisy at batch 8. A short training needs more than
        # the minimum to forget the initial statistics.
        step_count = self.epochs * math.ceil(len(self.job.images) / self.batch_size)
        for module in network.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.momentum = min(max(10 / step_count, _MIN_BATCH_NORM_MOMENTUM), _MAX_BATCH_NORM_MOMENTUM)
        self.model = _Objective(network, self.job.compute_losses, machine.has_native_bfloat16(self.device))

    def get_dataloader(self, dataset_path: None, batch_size: int, rank: int, mode: str) -> machine.TrainingLoader:
        if mode == "train" and batch_size < self.job.recipe.batch:
            log.warning("Out of memory with batch %d; using batch %d.", self.job.recipe.batch, batch_size)
        images = self.job.images
        return machine.TrainingLoader(
            images, batch_size, images.collate_items, machine.count_loader_workers(self.device)
        )

    def get_validator(self) -> _NullValidator:
        return _NullValidator()

    def build_optimizer(self, *args: Any, **kwargs: Any) -> torch.optim.Optimizer:
        optimizer = super().build_optimizer(*args, **kwargs)
        backbone = set(self.job.network.backbone.parameters())
        for group in list(optimizer.param_groups):
            backbone_group = [parameter for parameter in group["params"] if parameter in backbone]
            group.update(fused=True, params=[parameter for parameter in group["params"] if parameter not in backbone])
            optimizer.add_param_group(
                group | {"params": backbone_group, "lr": group["lr"] * self.job.recipe.backbone_rate}
            )
        return optimizer

    def preprocess_batch(self, batch: Batch) -> Batch:
        self.advance(len(batch["img"]))
        return {name: tensor.to(self.device, non_blocking=True) for name, tensor in batch.items()}

    def validate(self) -> tuple[dict[str, float], float | None]:
        remaining_epoch_count = self.epochs - 1 - self.epoch
        if self.job.score_network is None or remaining_epoch_count % max(self.epochs // _VALIDATION_COUNT, 1):
            return {}, None
        scores = self.job.score_network(self.ema.ema.model)
        fitness = sum(scores.values())
        previous_fitnesses = (sum(row.get(name, 0) for name in scores) for row in self.checkpoint.history)
        if self.job.recipe.keep == "best" and fitness >= max(previous_fitnesses, default=0):
            self.checkpoint.state_dicts["best"] = copy.deepcopy(self.ema.ema.model.state_dict())
        summary = ", ".join(f"{name} {value:.3f}" for name, value in scores.items())
        log.info("Epoch %d of %d: %s", self.epoch + 1, self.epochs, summary)
        return scores, fitness

    def _handle_nan_recovery(self, epoch: int) -> bool:
        if not all(loss.isfinite() for loss in self.tloss.values()):
            raise DivergenceError(f"the loss is not finite in epoch {epoch + 1}; lower the recipe's learning_rate.")
        return False

    def save_metrics(self, metrics: dict[str, float]) -> None:
        row = {"epoch": self.previous_epoch_count + self.epoch + 1, "seconds": round(self.epoch_seconds, 2)}
        row["learning_rate"] = self.optimizer.param_groups[0]["lr"]
        row["batch"] = self.batch_size  # ultralytics halves it when memory runs out
        row |= {f"{name}_loss": round(float(loss), 5) for name, loss in self.tloss.items()}
        self.checkpoint.history.append(row | self.metrics)

    def save_model(self) -> bool:
        moments = self.optimizer.state_dict()["state"]
        self.checkpoint.state_dicts |= {
            "network": self.job.network.state_dict(),
            "average": self.ema.ema.model.state_dict(),
            "optimizer": {
                f"{index}/{name}": value for index, state in moments.items() for name, value in state.items()
            },
            "counters": {"updates": torch.tensor(self.ema.updates)},
        }
        if self.job.directory:
            self.checkpoint.save(self.job.directory)
            write_history(self.job.directory, self.checkpoint.history)
        return True

    def resume_training(self, ckpt: None) -> None:
        if not (state_dicts := self.checkpoint.state_dicts):
            return
        self.start_epoch = len(self.checkpoint.history) - self.previous_epoch_count
        self.job.network.load_state_dict(state_dicts["network"])
        self.ema.ema.model.load_state_dict(state_dicts["average"])
        self.ema.updates = int(state_dicts["counters"]["updates"])
        if not self.start_epoch:  # a new stage starts with a new optimiser
            return
        parameters = [parameter for group in self.optimizer.param_groups for parameter in group["params"]]
        for key, value in state_dicts["optimizer"].items():
            index, name = key.split("/")
            parameter = parameters[int(index)]
            # The fused optimiser pairs elements by position in memory, so moments need their parameter's layout.
            moment = value.to(self.device) if name == "step" else torch.empty_like(parameter).copy_(value)
            self.optimizer.state[parameter][name] = moment

    def final_eval(self) -> None:
        """The caller scores the finished model."""
