import json
import random
import zipfile

import numpy as np
import pytest
import safetensors.numpy

from irinspect import Detector, InputError
from irinspect.datasets.simulator.scene import draw_scene
from irinspect.detection.model_file import ModelFile
from irinspect.detection.shared_tensors import insert_tensors, remove_tensors
from irinspect.training.saving import upgrade_model_file


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    upgrade_model_file("equipment", path := tmp_path_factory.mktemp("upgraded") / "equipment.irmodel")
    return ModelFile.open(path)


def test_an_upgrade_keeps_the_weights_provenance_and_int8_results(upgraded):
    source, frame = ModelFile.open("equipment"), draw_scene("insulator", 0, 0).celsius
    assert (upgraded.format_version, upgraded.spec, upgraded.origin_digest) == (3, source.spec, source.origin_digest)
    assert upgraded.read_provenance() == source.read_provenance()
    np.testing.assert_equal(*(safetensors.numpy.load(model.read_weights()) for model in (upgraded, source)))
    actual, expected = (Detector.load(model, "cpu")(frame) for model in (upgraded, source))
    assert len(expected) and actual.labels == expected.labels
    assert np.allclose(actual.boxes, expected.boxes, atol=0.5)


def test_the_weights_are_stored_once_and_the_header_is_small(upgraded):
    sizes = {member.filename: member.file_size for member in zipfile.ZipFile(upgraded.path).infolist()}
    assert sizes["graph.onnx"] < 0.1 * sizes["weights.safetensors"] < 0.2 * len(upgraded.read_graph())
    assert sizes["model.json"] < 50_000 < sizes["provenance.json"]


def copy_with_members(source, path, replacements):
    with zipfile.ZipFile(source.path) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, replacements.get(name) or old.read(name))
    return path


def test_inference_does_not_read_the_provenance_member(upgraded, tmp_path):
    path = copy_with_members(upgraded, tmp_path / "model.irmodel", {"provenance.json": "corrupt"})
    assert len(Detector.load(path, "cpu")(draw_scene("insulator", 0, 0).celsius))
    with pytest.raises(InputError, match=r"provenance\.json is corrupt"):
        ModelFile.open(path).read_provenance()


@pytest.mark.parametrize("references", [[[0, "missing"]], [[0, "head.anchors"]] * 2, [[-5, "head.anchors"]], 7])
def test_invalid_references_are_refused(upgraded, tmp_path, references):
    replacements = {"references.json": json.dumps({"graph.onnx": references})}
    with pytest.raises(InputError, match="does not match its weights"):
        Detector.load(copy_with_members(upgraded, tmp_path / "model.irmodel", replacements), "cpu-float32")


@pytest.mark.parametrize("seed", range(20))
def test_removing_and_inserting_tensors_restores_the_content(seed):
    generator = random.Random(seed)
    content = b"".join(generator.choice([bytes(700), generator.randbytes(700)]) for _ in range(10))
    offsets = [generator.randrange(6000) for _ in range(6)]
    tensors = {str(offset): content[offset : offset + 900] for offset in offsets} | {"absent": b"x" * 900}
    remainder, references = remove_tensors(content, tensors)
    assert len(remainder) <= len(content) - 900
    assert insert_tensors(remainder, references, tensors) == content
