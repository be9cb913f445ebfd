"""`evaluate`, `compare`, `weather` and `timing` against the rules of the managed output directory."""

import shutil

import pytest
from factories import hash_directory, run_cli

import irinspect
from irinspect import Detector, InputError
from irinspect.detection.model_file import ModelFile
from irinspect.storage.output_directory import open_output_directory

pytestmark = pytest.mark.usefixtures("skip_rendering")
COMMANDS = ["evaluate", "compare", "weather", "timing"]


@pytest.fixture
def assert_refused(scenes, capsys, monkeypatch):
    """Asserts that a command exits with status 2 and a cause, before it detects anything or changes its directory."""

    def run_and_assert(command, output_path, cause, config_path=scenes, model="equipment"):
        monkeypatch.setattr(Detector, "run_network", lambda *_: pytest.fail("the work started before the refusal"))
        hashes = hash_directory(output_path)
        assert run_cli(command, "--data", config_path, "--model", model, "--out", output_path) == 2
        assert cause in capsys.readouterr().err
        assert hash_directory(output_path) == hashes

    return run_and_assert


@pytest.mark.parametrize(
    ("command", "name"),
    [
        *((command, "report.html") for command in COMMANDS),
        ("evaluate", "metrics.csv"),
        ("evaluate", "confusion.png"),
        ("compare", "metrics.csv"),
        ("compare", "side_by_side.png"),
        ("weather", "pr_hail.png"),
        ("timing", "models.csv"),
        ("evaluate", "false_boxes.png"),
        ("compare", "pr_curves.pdf"),
        ("weather", "map.csv"),
        ("timing", "accuracy_latency.svg"),
    ],
)
def test_a_users_file_is_not_replaced(assert_refused, tmp_path, command, name):
    (tmp_path / name).write_text("the user's")
    assert_refused(command, tmp_path, f"{name}: was not written by irinspect")


def test_an_unchanged_report_is_replaced_and_an_edited_one_is_not(assert_refused, scenes, tmp_path):
    for conf in (0.3, 0.77):
        irinspect.evaluate(scenes, out=tmp_path, conf=conf)
    text = (tmp_path / "metrics.csv").read_text()
    assert ",0.77," in text
    (tmp_path / "metrics.csv").write_text(f"{text}a remark\n")
    assert_refused("evaluate", tmp_path, "metrics.csv: was changed after")


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("subdirectory", [".", "images/val", "labels/val"])
def test_nothing_is_written_beside_the_data(assert_refused, scenes, tmp_path, command, subdirectory):
    shutil.copytree(scenes.parent, tmp_path / "set")
    assert_refused(command, tmp_path / "set" / subdirectory, "holds the inputs", tmp_path / "set/data.yaml")


def test_nothing_is_written_beside_a_model(assert_refused, tmp_path):
    shutil.copy(ModelFile.open("equipment").path, tmp_path / "model.irmodel")
    assert_refused("evaluate", tmp_path, "holds the inputs", model=tmp_path)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_directory_in_use_is_refused(assert_refused, tmp_path, command):
    with open_output_directory(tmp_path):
        assert_refused(command, tmp_path, "another irinspect command")


def test_the_report_of_an_inspection_is_not_replaced(scenes, tmp_path):
    assert run_cli("inspect", scenes.parent / "images/val/10.tiff", "--out", tmp_path) == 0
    with pytest.raises(InputError, match="holds a run"):
        irinspect.evaluate(scenes, out=tmp_path)


def test_images_of_an_earlier_report_are_deleted_but_users_files_stay(scenes, tmp_path):
    (tmp_path / "notes.txt").write_text("the user's")
    irinspect.compare(scenes, "equipment", tmp_path)
    assert (tmp_path / "side_by_side.png").exists()
    irinspect.compare(scenes, "equipment", tmp_path, pictures=False)
    assert not (tmp_path / "side_by_side.png").exists()
    assert (tmp_path / "notes.txt").read_text() == "the user's"
