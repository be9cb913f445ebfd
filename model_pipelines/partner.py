"""Combining a pipeline's trained network with its partner, a packaged model."""

from irinspect.detection.model_file import ModelFile
from irinspect.networks.architectures import parse_architecture
from irinspect.networks.network import Network
from irinspect.training.recipe import INHERITED_KEYS, Recipe
from irinspect.training.start import build_fine_tuning_network
from model_pipelines.pipeline_file import Pipeline

_ABSENT_CLASS_LOGIT = -20.0


def attach_partner(network: Network, pipeline: Pipeline) -> Network:
    """Return the ensemble of `network` and the partner of `pipeline`, or `network` if there is no partner.

    The partner scores 0 for the auxiliary classes, so the ensemble gives them half of the score of `network`.
    """
    if not pipeline.partner:
        return network
    model, names = ModelFile.open(pipeline.partner), pipeline.names + pipeline.auxiliary_names
    recipe = Recipe.from_values(model.spec.model_dump(include=INHERITED_KEYS), model.path)
    partner_state = build_fine_tuning_network(recipe, names, model).state_dict(prefix="partner.")
    for name, tensor in partner_state.items():
        if name.startswith("partner.head.outputs."):
            auxiliary_rows = tensor.unflatten(0, (-1, 5 + len(names)))[:, 5 + len(pipeline.names) :]
            auxiliary_rows.fill_(_ABSENT_CLASS_LOGIT if name.endswith("bias") else 0)
    ensemble = parse_architecture(pipeline.build_spec(0).architecture, model.path).build_network(len(names), 1)
    ensemble.load_state_dict(network.state_dict() | partner_state)
    return ensemble.to(next(network.parameters()).device).eval()
