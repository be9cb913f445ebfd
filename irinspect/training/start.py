"""The initial weights of a training: random, a published backbone's, or another model's."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import safetensors
import torch
from torch import nn

from irinspect.datasets.labels import Sample
from irinspect.detection.model_file import ModelFile
from irinspect.detection.torch_backend import load_network
from irinspect.networks.anchor_free import AnchorFreeHead, AnchorFreeNetwork
from irinspect.networks.anchor_head import ANCHORS_PER_SCALE, AnchorHead
from irinspect.networks.anchored import AnchoredNetwork
from irinspect.networks.dinov2 import Dinov2Backbone
from irinspect.networks.mobilenet import MobileNet
from irinspect.networks.network import Network
from irinspect.runtime.errors import FileError, InputError
from irinspect.runtime.settings import normalise_name
from irinspect.training.anchors import fit_anchors
from irinspect.training.recipe import Recipe

log = logging.getLogger("irinspect")


def build_new_network(
    recipe: Recipe, names: Sequence[str], samples: Sequence[Sample], imagenet: Path | None
) -> Network:
    """Return the network of `recipe`, with anchors fitted to `samples`. `imagenet` holds a backbone's weights."""
    network = recipe.build_network(len(names))
    for anchors in (head.anchors.view(-1, 2) for head in network.modules() if isinstance(head, AnchorHead)):
        anchors.copy_(torch.from_numpy(fit_anchors(samples, recipe.preprocessing.size, len(anchors), recipe.seed)))
    if recipe.pretrained:
        load_pretrained_backbone(network, imagenet)
    return network


def load_pretrained_backbone(network: Network, weights_path: Path | None) -> None:
    """Give a MobileNet or DINOv2 in `network` its published weights, from `weights_path` or else by download."""
    for module in network.modules():
        if isinstance(module, MobileNet | Dinov2Backbone):
            path = weights_path or _download_weights(module.pretrained_repository)
            try:
                module.load_pretrained(path.read_bytes())
            except OSError, KeyError, RuntimeError, safetensors.SafetensorError:
                raise FileError(path, f"is not the model.safetensors file of {module.pretrained_repository}.") from None


def build_fine_tuning_network(recipe: Recipe, names: Sequence[str], start: ModelFile) -> Network:
    """Return the network of `recipe` with the weights of `start`, including the outputs of the `names` that it has."""
    network = recipe.build_network(len(names))
    new_names = [normalise_name(name) for name in names]
    old_names = [normalise_name(name) for name in start.spec.names + start.spec.auxiliary_names]
    if not isinstance(network, AnchoredNetwork | AnchorFreeNetwork) and old_names != new_names:
        raise FileError(start.path, "is a baseline, which can only be fine-tuned on its own classes, in their order.")
    class_pairs = [(index, old_names.index(name)) for index, name in enumerate(new_names) if name in old_names]
    state = load_network(start).state_dict()
    try:
        for prefix, outputs, group_count, leading_row_count in _list_class_outputs(network):
            new_rows, old_rows = (
                [*range(leading_row_count), *(leading_row_count + pair[column] for pair in class_pairs)]
                for column in (0, 1)
            )
            for name, new_output in outputs.state_dict(prefix=prefix).items():
                old_output = state[name].unflatten(0, (group_count, -1))
                new_output.unflatten(0, (group_count, -1))[:, new_rows] = old_output[:, old_rows]
                state[name] = new_output
        network.load_state_dict(state)
    except RuntimeError, KeyError:
        raise FileError(start.path, "has another architecture than the recipe; omit `architecture`.") from None
    return network


def _list_class_outputs(network: Network) -> Iterator[tuple[str, nn.Module, int, int]]:
    """Yield the prefix, layers, group count and leading row count of each head's outputs that depend on the classes.

    With anchors, there is a group of rows for each anchor, which starts with the box and the objectness.
    """
    for name, module in network.named_modules():
        if isinstance(module, AnchorHead):
            yield f"{name}.outputs.", module.outputs, ANCHORS_PER_SCALE, 5
        elif isinstance(module, AnchorFreeHead):
            yield f"{name}.class_outputs.", module.class_outputs, 1, 0


def _download_weights(repository: str) -> Path:
    import huggingface_hub

    if isinstance(cached := huggingface_hub.try_to_load_from_cache(repository, "model.safetensors"), str):
        return Path(cached)
    log.warning("Downloading %s from huggingface.co; --imagenet FILE takes a local copy instead.", repository)
    try:
        return Path(huggingface_hub.hf_hub_download(repository, "model.safetensors"))
    except Exception as error:  # its exception types change with its HTTP library
        cause = f"{repository} could not be downloaded ({error}); give its model.safetensors with --imagenet."
        raise InputError(cause) from error
