"""Files of the first release, made by fixtures/make_release_fixture.py."""

import tarfile
from pathlib import Path

import numpy as np
import pytest
from factories import hash_directory, read_table

import irinspect
from irinspect import Detector, InputError
from irinspect.detection.export import export
from irinspect.detection.model_file import ModelFile
from irinspect.training.saving import upgrade_model_file


@pytest.fixture
def release(tmp_path):
    with tarfile.open(Path(__file__).parent / "fixtures/release_0_1.tar.xz") as archive:
        archive.extractall(tmp_path)
    return tmp_path


def test_a_version_2_model_gives_its_outputs_before_and_after_an_upgrade(release):
    expected = np.load(release / "outputs.npz")
    upgrade_model_file(release / "finished", release / "upgraded.irmodel")
    for name in ("finished", "upgraded.irmodel"):
        for device in ("cpu", "torch-cpu"):
            boxes, scores = Detector.load(release / name, device).backend(expected["images"])
            np.testing.assert_allclose(boxes, expected["boxes"], atol=0.05)
            np.testing.assert_allclose(scores, expected["scores"], rtol=1e-3)
    with pytest.raises(InputError, match="format version 2"):
        Detector.load(release / "finished", "cpu").extract_features(release / "images/0.png")


def test_a_version_2_model_is_exported_and_fine_tuned(release):
    start = ModelFile.open(release / "finished")
    assert export(start.path, release / "exported").read_bytes() == start.read_graph()
    path = irinspect.train(release / "data.yaml", release / "tuned", model=start.path, epochs=1, device="cpu")
    assert len(ModelFile.open(path).read_provenance()["started_from"]["data"]["train"]["marks"].split()) == 4


def test_a_checkpoint_without_a_manifest_resumes_with_its_own_defaults(release):
    arguments, directory = (release / "data.yaml", release / "interrupted"), release / "interrupted"
    (first_epoch,), before = read_table(directory / "history.csv"), hash_directory(directory)
    (changed_recipe := release / "changed.yaml").write_text(
        (release / "recipe.yaml").read_text() + "augmentation: {least_visible: 0.3}\n"
    )
    with pytest.raises(InputError, match="another recipe"):
        irinspect.train(*arguments, recipe=changed_recipe, device="cpu")
    assert hash_directory(directory) == before
    model = ModelFile.open(irinspect.train(*arguments, recipe=release / "recipe.yaml", device="cpu"))
    history = read_table(directory / "history.csv")
    assert len(history) == 2 and first_epoch.items() <= history[0].items()
    assert model.spec.provenance["recipe"]["augmentation"]["least_visible"] == 0
    assert not (directory / "checkpoint.safetensors").exists()
