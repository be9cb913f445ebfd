"""Running one stage of a pipeline, for one fold or on all data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
import safetensors.torch
import torch

from irinspect.networks.anchored import AnchoredNetwork
from irinspect.networks.network import Network
from irinspect.runtime.executors import get_cpu_count
from irinspect.storage.atomic_writes import write_atomically
from irinspect.training.start import load_pretrained_backbone
from model_pipelines.batches import BatchStream
from model_pipelines.cross_validation import write_held_out_detections
from model_pipelines.equipment.appearance import vary_appearance
from model_pipelines.equipment.sources import FOLD_COUNT
from model_pipelines.fitting import Objective, fit_network
from model_pipelines.partner import attach_partner
from model_pipelines.pipeline_file import Pipeline
from model_pipelines.records import Record


@dataclass(frozen=True)
class StageRun:
    """A stage of `pipeline` that leaves out `fold`, or no fold if that is None. Its files are under `directory`."""

    pipeline: Pipeline
    stage_name: str
    fold: int | None
    directory: Path
    teacher: Pipeline | None = None

    def get_path(self, suffix: str) -> Path:
        """Return the path of this run's file that ends in `suffix`."""
        is_for_fold = self.fold is not None and self.pipeline.stages[self.stage_name].cross_validate
        stem = f"{self.stage_name}-fold{self.fold}" if is_for_fold else self.stage_name
        return self.directory / self.pipeline.name / f"{stem}{suffix}"

    def load_network(self) -> Network:
        """Return the network that this run trained."""
        network = self._build_network()
        network.load_state_dict(safetensors.torch.load_file(self.get_path(".safetensors")))
        return network.eval()

    def read_held_out_detections(self) -> pd.DataFrame:
        """Return the detections that this stage's runs for all folds wrote."""
        paths = sorted({replace(self, fold=fold).get_path(".csv") for fold in range(FOLD_COUNT)})
        return pd.concat(pd.read_csv(path, dtype={"name": str}) for path in paths)

    def train_network(self, records: Sequence[Record], device: str, worker_count: int | None = None) -> None:
        """Train on `records` on `device`, with `worker_count` loader processes, or resume; write the weights.

        A run for a fold also writes its detections on that fold.
        """
        stage, class_count = (
            self.pipeline.stages[self.stage_name],
            len(self.pipeline.names + self.pipeline.auxiliary_names),
        )
        torch.manual_seed(self.pipeline.seed)
        training_records = [
            replace(record, targets=record.targets[record.targets[:, 4] < class_count])
            for record in records
            if record.fold != self.fold
        ]
        stream = BatchStream(
            training_records,
            stage.source_weights,
            stage.optimisation.batch_size,
            stage.geometry,
            vary_appearance,
        )
        if worker_count is None:
            worker_count = get_cpu_count() - 1 if device == "cuda" else 0
        # Forked workers share the records, which a spawned one would receive as a copy.
        loader = torch.utils.data.DataLoader(
            stream,
            None,
            num_workers=worker_count,
            collate_fn=tuple,
            multiprocessing_context="fork" if worker_count else None,
            pin_memory=device == "cuda",
        )
        teacher = replace(self, pipeline=self.teacher, teacher=None).load_network() if self.teacher else None
        objective = Objective(self._load_initial_network(), teacher, stage.optimisation.distillation_weight)
        checkpoint_path = self.get_path(".checkpoint")
        network = fit_network(objective, loader, stage.optimisation, device, checkpoint_path)
        if self.fold is not None:
            held_out_records = [record for record in records if record.fold == self.fold]
            ensemble = attach_partner(network, self.pipeline)
            write_held_out_detections(self.get_path(".csv"), ensemble, self.pipeline, held_out_records)
        with write_atomically(self.get_path(".safetensors")) as path:
            safetensors.torch.save_file(
                {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}, path
            )
        checkpoint_path.unlink(missing_ok=True)

    def _build_network(self) -> Network:
        return self.pipeline.architecture.build_network(len(self.pipeline.names + self.pipeline.auxiliary_names), 1)

    def _load_initial_network(self) -> Network:
        stage_names = list(self.pipeline.stages)
        if index := stage_names.index(self.stage_name):
            return replace(self, stage_name=stage_names[index - 1]).load_network()
        network = self._build_network()
        if isinstance(network, AnchoredNetwork):
            network.head.anchors.view(-1, 2).copy_(torch.tensor(self.pipeline.anchors))
        load_pretrained_backbone(network, None)
        return network
