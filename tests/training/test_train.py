import random
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import timm
import torch
from factories import read_table, run_cli
from ultralytics.utils.instance import Instances

import irinspect
from irinspect import InputError
from irinspect.datasets.dataset import load_dataset
from irinspect.detection.model_file import ModelFile
from irinspect.detection.preprocess import preprocess_image
from irinspect.networks.anchored import AnchoredNetwork
from irinspect.networks.targets import IGNORED, OBJECT
from irinspect.training.distil import distil
from irinspect.training.images import PreprocessedImages, RandomWarp, TrainingImages
from irinspect.training.plan import TrainingPlan, resolve_recipe
from irinspect.training.recipe import Augmentation, Recipe
from irinspect.training.start import build_fine_tuning_network
from irinspect.training.trainer import Trainer

TINY_RECIPE = {"architecture": {"width": 0.125}, "preprocessing": {"size": 128}, "batch": 4, "epochs": 2}


def make_tiny_recipe(**changes):
    return Recipe.load(None, TINY_RECIPE, changes)


def read_weights(path):
    return safetensors.torch.load(ModelFile.open(path).read_weights())


def test_a_model_learns_from_scratch(scenes, tmp_path):
    recipe = make_tiny_recipe(epochs=120, learning_rate=0.01, augmentation={"mosaic": 0, "scale": 0.1, "degrees": 0})
    model = irinspect.train(scenes, tmp_path, recipe=recipe, device="cpu")
    (result,) = irinspect.evaluate(scenes, model, device="cpu")
    assert result.map50 > 0.8
    spec = ModelFile.open(model).spec
    assert spec.provenance["validation"]["all"]["ap50"] == pytest.approx(result.map50, abs=0.02)
    assert (spec.provenance["recipe"]["epochs"], spec.provenance["data"]["train"]["images"]) == (120, 8)
    assert {path.name for path in tmp_path.glob("[!.]*")} == {"model.irmodel", "history.csv", "curves.png"}
    with pytest.raises(InputError, match="already exists"):
        irinspect.train(scenes, tmp_path, recipe=recipe)


def test_a_killed_training_resumes_to_the_same_weights(scenes, tmp_path):
    (recipe := tmp_path / "recipe.yaml").write_text(str(TINY_RECIPE | {"epochs": 12}))
    arguments = ["train", "--data", scenes, "--recipe", recipe, "--device", "cpu", "--out"]
    process = subprocess.Popen([sys.executable, "-m", "irinspect", *arguments, tmp_path / "killed"])
    while process.poll() is None and not (tmp_path / "killed/history.csv").exists():
        time.sleep(0.01)
    process.kill()
    process.wait()
    first_epoch, *rest = read_table(tmp_path / "killed/history.csv")
    assert len(rest) < 11
    assert run_cli(*arguments, tmp_path / "killed", "--seed", 1) == 2, "another recipe must not resume it"
    assert run_cli(*arguments, tmp_path / "killed") == run_cli(*arguments, tmp_path / "uninterrupted") == 0
    assert read_table(tmp_path / "killed/history.csv")[0] == first_epoch
    resumed, uninterrupted = read_weights(tmp_path / "killed"), read_weights(tmp_path / "uninterrupted")
    assert all(torch.equal(resumed[name], uninterrupted[name]) for name in uninterrupted)


def test_the_recipe_is_what_the_optimiser_uses(scenes, tmp_path, monkeypatch):
    steps, step = [], Trainer.optimizer_step

    def record_call(trainer):
        groups = trainer.optimizer.param_groups
        steps.append(
            (max(g["lr"] for g in groups), max(g["weight_decay"] for g in groups), trainer.job.images._mosaic.p)
        )
        step(trainer)

    monkeypatch.setattr(Trainer, "optimizer_step", record_call)
    irinspect.train(
        scenes, tmp_path, recipe=make_tiny_recipe(epochs=10, learning_rate=0.0123, weight_decay=0.07), device="cpu"
    )
    rates, decays, mosaics = zip(*steps, strict=True)
    assert len(steps) == 20, "one step a batch, not one for every 64 images"
    assert max(rates) == rates[1] == pytest.approx(0.0123) and rates[-1] < 0.001
    assert set(decays) == {0.07}
    assert mosaics == (1,) * 18 + (0,) * 2


def test_fine_tuning_keeps_shared_classes_and_adds_new_ones():
    start = ModelFile.open("equipment")
    recipe = Recipe.load(None, start.spec.model_dump(include={"architecture"}), {})
    images = torch.randint(256, (1, 1, 64, 64), dtype=torch.uint8)
    old, new = (
        build_fine_tuning_network(recipe, names, start).eval()(images)
        for names in (start.spec.names, ["Insulator", "pole", "breaker"])
    )
    assert torch.allclose(old[0], new[0], atol=1e-3) and torch.allclose(
        old[1][..., [3, 1]], new[1][..., [0, 2]], atol=1e-5
    )


def test_fine_tuning_a_packaged_model_keeps_its_provenance(scenes, tmp_path):
    assert (
        run_cli("train", "--data", scenes, "--model", "equipment", "--epochs", 1, "--size", 128, "--out", tmp_path) == 0
    )
    spec = ModelFile.open(tmp_path).spec
    assert spec.names == ("breaker", "insulator")
    start = ModelFile.open("equipment")
    assert ModelFile.open(tmp_path).read_provenance()["started_from"] == start.read_provenance()
    assert spec.provenance["start_sha256"] == start.origin_digest


def test_a_frozen_stage_does_not_change_the_backbone(scenes, tmp_path, monkeypatch):
    observed, save = [], Trainer.save_model

    def record_call(trainer):
        observed.append(
            [
                torch.cat([t.flatten().float() for t in part.state_dict().values()])
                for part in (trainer.job.network.backbone, trainer.job.network.neck)
            ]
        )
        return save(trainer)

    monkeypatch.setattr(Trainer, "save_model", record_call)
    irinspect.train(
        scenes,
        tmp_path,
        recipe=Recipe.load(None, TINY_RECIPE | {"frozen_stage": {"epochs": 2, "batch": 8, "learning_rate": 0.01}}, {}),
        device="cpu",
    )
    changed = [[not torch.equal(a, b) for a, b in zip(observed[i], observed[i + 1], strict=True)] for i in range(3)]
    assert changed == [[False, True], [True, True], [True, True]]
    assert [row["epoch"] for row in read_table(tmp_path / "history.csv")] == ["1", "2", "3", "4"]


@pytest.mark.parametrize(
    ("recipe", "stem", "epochs"),
    [("teacher", "mobilenet.early", 1), ("personnel", "early", 1), ("personnel_paper", "early", 2)],
)
def test_packaged_recipes_start_from_a_local_imagenet_file(scenes, tmp_path, recipe, stem, epochs):
    state = timm.create_model("mobilenetv3_large_100").state_dict()
    state["conv_stem.weight"].fill_(0.25)
    safetensors.torch.save_file(state, imagenet := tmp_path / "imagenet.safetensors")
    model = irinspect.train(scenes, tmp_path / "run", recipe=recipe, epochs=1, size=64, imagenet=imagenet, device="cpu")
    kernel = read_weights(model)[f"backbone.{stem}.0.weight"].float()
    assert torch.allclose(kernel.sum(1), torch.tensor(0.75), atol=0.02)
    assert len(read_table(tmp_path / "run/history.csv")) == epochs


def test_distillation_reduces_the_feature_loss_and_keeps_the_teachers_head(scenes, tmp_path):
    recipe = Recipe.load(None, {}, {"architecture": {"sknet": False}, "preprocessing": {"size": 128}, "epochs": 6})
    student = read_weights(distil(scenes, "equipment", tmp_path, recipe=recipe, device="cpu"))
    losses = [float(row["stride_8_loss"]) for row in read_table(tmp_path / "history.csv")]
    assert losses[-1] < 0.9 * losses[0]
    assert all(
        torch.equal(student[name], value) for name, value in read_weights("equipment").items() if "backbone" not in name
    )


def test_training_preprocesses_as_inference_does_and_ignores_npy_files(scenes, tmp_path):
    shutil.copytree(scenes.parent, tmp_path / "set")
    sample = load_dataset(tmp_path / "set/data.yaml").require_samples("train")[1]
    np.save(sample.path.with_suffix(".npy"), np.zeros((288, 384, 3), np.uint8))
    unaugmented = make_tiny_recipe(
        augmentation=dict.fromkeys(("mosaic", "scale", "translate", "degrees", "flip", "contrast"), 0)
    )
    image, _, boxes = TrainingImages(PreprocessedImages([sample], unaugmented.preprocessing), unaugmented)[0]
    assert np.array_equal(image, preprocess_image(irinspect.read_frame(sample.path).pixels, unaugmented.preprocessing))
    assert np.allclose(boxes, sample.boxes / 3, atol=0.01)


def test_an_unlabelled_class_is_ignored_in_every_tile_of_a_mosaic(scenes):
    samples = [replace(sample, unlabelled=(1,)) for sample in load_dataset(scenes).require_samples("train")]
    images = TrainingImages(PreprocessedImages(samples, make_tiny_recipe().preprocessing), make_tiny_recipe())
    for index in range(60):
        _, labels, boxes = images[index % 8]
        regions = boxes[labels[:, 1] == IGNORED]
        for centre in (boxes[labels[:, 1] == OBJECT].reshape(-1, 2, 2)).mean(axis=1):
            assert ((regions[:, :2] <= centre) & (centre <= regions[:, 2:])).all(axis=1).any()


def test_a_diverging_training_raises_and_writes_no_model(scenes, tmp_path, monkeypatch):
    monkeypatch.setattr("irinspect.networks.anchor_loss._BOX_WEIGHT", float("nan"))
    with pytest.raises(InputError, match="learning_rate"):
        irinspect.train(scenes, tmp_path, recipe=make_tiny_recipe(), device="cpu")
    assert not (tmp_path / "model.irmodel").exists()


def test_a_mistyped_recipe_is_refused(scenes, tmp_path):
    (tmp_path / "recipe.yaml").write_text("augmentation: {mosiac: 0}")
    with pytest.raises(InputError, match=r"recipe\.yaml: augmentation\.mosiac: unknown key"):
        irinspect.train(scenes, tmp_path, recipe=tmp_path / "recipe.yaml")


def test_a_mostly_truncated_object_becomes_an_ignore_region_by_default():
    image, boxes = np.zeros((64, 128, 1), np.uint8), np.array([[40, 10, 60, 50], [10, 10, 37, 50]], np.float32)
    image[10:50, 40:60] = 255
    settings = Augmentation(scale=0, translate=0, degrees=0, stretch=0.1)
    for seed in range(5):
        random.seed(seed)
        instances = Instances(boxes.copy(), np.zeros((0, 1000, 2), np.float32), bbox_format="xyxy", normalized=False)
        item = RandomWarp(settings, (64, 64))({"img": image, "cls": np.zeros((2, 2), np.int64), "instances": instances})
        rows, columns, _ = np.nonzero(item["img"] > 127)
        drawn = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        assert item["instances"].bboxes[0] == pytest.approx(drawn, abs=1)
        assert item["cls"][:, 1].tolist() == [OBJECT, IGNORED]


def test_the_weight_average_and_batch_norm_statistics_span_many_steps(scenes, monkeypatch):
    trainers = []

    def stop_after_setup(trainer, event):
        if event == "on_train_start":
            trainers.append(trainer)
            raise InterruptedError

    monkeypatch.setattr(Trainer, "run_callbacks", stop_after_setup)
    with pytest.raises(InterruptedError):
        TrainingPlan.create(scenes, TINY_RECIPE, None, {"epochs": 200}, "cpu", None).fit_network()
    (trainer,) = trainers
    assert 15 < 1 / (1 - trainer.ema.decay(400)) < 100, "the time constant, in steps, at the end of the 400 steps"
    assert {module.momentum for module in trainer.model.modules() if isinstance(module, torch.nn.BatchNorm2d)} == {0.03}


def test_the_batch_that_fits_in_memory_is_recorded(scenes, tmp_path, monkeypatch):
    compute_losses, warnings = AnchoredNetwork.compute_losses, []
    monkeypatch.setattr("irinspect.training.trainer.log.warning", lambda text, *values: warnings.append(text % values))

    def fail_above_two_images(network, images, *arguments):
        if len(images) > 2:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return compute_losses(network, images, *arguments)

    monkeypatch.setattr(AnchoredNetwork, "compute_losses", fail_above_two_images)
    provenance = ModelFile.open(irinspect.train(scenes, tmp_path, recipe=TINY_RECIPE, device="cpu")).spec.provenance
    assert (provenance["recipe"]["batch"], provenance["batch"]) == (4, 2)
    assert [row["batch"] for row in read_table(tmp_path / "history.csv")] == ["2", "2"]
    assert "Out of memory with batch 4; using batch 2." in warnings


UNGUARDED_SCRIPT = """
import os, sys, irinspect
from irinspect.training import machine
print("started", flush=True)
machine.count_loader_workers = lambda device: 2
os.register_at_fork(after_in_parent=lambda: print("forked", flush=True))
irinspect.train(*sys.argv[1:], epochs=2, size=64, device="cpu")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="loader workers are used on Linux only")
def test_loader_workers_start_once_per_epoch_and_need_no_main_guard(scenes, tmp_path):
    (script := tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    output = subprocess.check_output([sys.executable, script, scenes, tmp_path / "trained"], text=True, timeout=170)
    assert output.split() == ["started", *["forked"] * 4]
    assert (tmp_path / "trained/model.irmodel").is_file()


STAGE_RECIPE_PATHS = sorted(Path("model_pipelines").glob("*/*.yaml"))


@pytest.mark.parametrize("path", STAGE_RECIPE_PATHS, ids=str)
def test_each_stage_of_a_packaged_model_is_valid_and_on_its_card(path):
    recipe, start = resolve_recipe(path, path.parent.name, {})
    assert recipe.task == start.spec.task
    assert f"/{path.name} " in start.path.with_suffix(".md").read_text()


def test_no_sliver_at_the_edge_of_a_mosaic_is_an_object(scenes):
    box = np.array([(0, 0, 192, 144)], np.float32)
    labels = {"boxes": box, "classes": np.array([0]), "difficult": np.array([False])}
    samples = [replace(sample, **labels) for sample in load_dataset(scenes).require_samples("train")]
    recipe = make_tiny_recipe()
    images, fractions = TrainingImages(PreprocessedImages(samples, recipe.preprocessing), recipe), ([], [])
    random.seed(0)
    for index in range(200):
        mosaic = images._mosaic(images.get_image_and_label(index % 8))
        for role, area in zip(mosaic["cls"][:, 1], mosaic["instances"].bbox_areas, strict=True):
            fractions[role].append(area / (64 * 48))
    assert min(fractions[OBJECT]) >= 0.3 > max(fractions[IGNORED])
