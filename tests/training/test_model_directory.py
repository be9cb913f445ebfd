import shutil
import subprocess
import sys

import pytest
from factories import hash_directory, run_cli

import irinspect
from irinspect import InputError
from irinspect.detection.model_file import ModelFile
from irinspect.training.distil import distil
from irinspect.training.trainer import Trainer

OPTIONS = {"recipe": {"architecture": {"width": 0.125}}, "size": 64, "epochs": 2, "device": "cpu"}


@pytest.mark.parametrize("name", ["model.irmodel", "history.csv", "curves.png", "checkpoint.safetensors"])
def test_a_users_file_is_never_replaced(scenes, tmp_path, name):
    (tmp_path / name).write_text("the user's")
    before = hash_directory(tmp_path)
    with pytest.raises(InputError, match=name):
        irinspect.train(scenes, tmp_path, **OPTIONS)
    with pytest.raises(InputError, match=name):
        distil(scenes, "equipment", tmp_path, device="cpu")
    assert hash_directory(tmp_path) == before


def test_nothing_is_written_beside_the_images(scenes, tmp_path):
    shutil.copytree(scenes.parent, tmp_path, dirs_exist_ok=True)
    before = hash_directory(tmp_path)
    with pytest.raises(InputError, match="holds the inputs"):
        irinspect.train(tmp_path / "data.yaml", tmp_path / "images/train", **OPTIONS)
    assert hash_directory(tmp_path) == before


def test_an_edited_history_is_kept(scenes, tmp_path, monkeypatch):
    def save_and_interrupt(trainer, save=Trainer.save_model):
        save(trainer)
        raise InterruptedError

    monkeypatch.setattr(Trainer, "save_model", save_and_interrupt)
    with pytest.raises(InterruptedError):
        irinspect.train(scenes, tmp_path, **OPTIONS)
    (tmp_path / "history.csv").write_text("edited")
    with pytest.raises(InputError, match=r"history\.csv: was changed"):
        irinspect.train(scenes, tmp_path, **OPTIONS)
    assert (tmp_path / "history.csv").read_text() == "edited"


def test_a_second_training_into_the_directory_is_refused(scenes, tmp_path, monkeypatch):
    command = [sys.executable, "-m", "irinspect", "train", "--data", scenes, "--out", tmp_path, "--seed", "7"]
    results = []

    def train_after_second_process(trainer, train=Trainer.train):
        results.append(subprocess.run(command, capture_output=True, text=True, timeout=120))
        train(trainer)

    monkeypatch.setattr(Trainer, "train", train_after_second_process)
    assert ModelFile.open(irinspect.train(scenes, tmp_path, **OPTIONS)).spec.provenance["seed"] == 0
    (second,) = results
    assert second.returncode == 2 and "another irinspect command" in second.stderr
    assert run_cli("quantise", "--data", scenes, "--model", "equipment", "--out", tmp_path) == 2


WITHOUT_EXTRA_SCRIPT = """
import sys
sys.modules.update(dict.fromkeys(["torch", "torchvision", "ultralytics", "timm", "optuna", "onnx", "nncf"]))
from irinspect.cli import main
main(sys.argv[1:])
"""


@pytest.mark.parametrize("command", ["train", "distil --teacher equipment", "quantise --model equipment"])
def test_a_command_without_the_train_extra_says_how_to_install_it(scenes, tmp_path, command):
    arguments = [sys.executable, "-c", WITHOUT_EXTRA_SCRIPT, *command.split(), "--data", scenes, "--out", tmp_path]
    result = subprocess.run(arguments, capture_output=True, text=True, timeout=120)
    assert result.returncode == 2 and "--extra train" in result.stderr
    assert not list(tmp_path.iterdir())
