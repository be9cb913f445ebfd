"""Invariants of every command. Each runs in a clean process, since libraries change under pytest and CI."""

import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from factories import hash_directory, read_table, run_cli
from video_factories import draw_work_scene, write_video

import irinspect

AUDITED_SCRIPT = """
import os, shlex, sys

def audit_event(event, arguments):
    if event in ("socket.__new__", "socket.getaddrinfo", "socket.gethostbyname", "pickle.find_class"):
        print("FORBIDDEN", event, flush=True)
        os._exit(99)

sys.addaudithook(audit_event)
from irinspect.cli import main
for command in sys.argv[1:]:
    try:
        main(shlex.split(command))
    except SystemExit as stop:
        assert not stop.code, command
print("IMPORTED", *(name for name in ("numpy", "torch", "ultralytics") if name in sys.modules))
"""


def run_audited(workspace, *commands, script=AUDITED_SCRIPT):
    (home := workspace / "home").mkdir(exist_ok=True)
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "PYTHONPATH": str(Path(irinspect.__file__).parents[1]),
    }
    return subprocess.run(
        [sys.executable, "-c", script, *commands], cwd=workspace, env=environment, capture_output=True, text=True
    )


@pytest.fixture
def workspace(scenes, tmp_path):
    shutil.copytree(scenes.parent, tmp_path / "set")
    checksums = hash_directory(tmp_path / "set")
    yield tmp_path
    assert hash_directory(tmp_path / "set") == checksums, "an input was changed, or something new lies beside it"


def test_the_audit_hook_notices_a_socket(tmp_path):
    assert run_audited(tmp_path, script=AUDITED_SCRIPT + "import socket; socket.socket()").returncode == 99


def test_commands_that_run_a_model_open_no_socket_and_need_no_torch(workspace):
    (workspace / "videos").mkdir()
    write_video(workspace / "videos/gate.mp4", [draw_work_scene([set()], 0)[0]] * 5)
    process = run_audited(
        workspace,
        "demo --device cpu",
        "inspect set/images --out run --device cpu",
        "report run",
        "watch videos --out events --annotate --device cpu",
        "dataset frames videos --out photos",
        "detect set/images --out boxes --labels voc --device cpu",
        "evaluate --data set/data.yaml --out scores --device cpu",
        "export --format openvino --out exported",
        "compare --data set/data.yaml --model equipment --out compared --device cpu",
        "sheet set/images",
        "dataset simulate --count 2 --out simulated",
        "dataset check --data set/data.yaml",
        "dataset convert --data set/data.yaml --to yolo --out converted",
        "dataset split --data set/data.yaml --out split",
    )
    assert process.returncode == 0, process.stdout + process.stderr
    assert process.stdout.endswith("IMPORTED numpy\n")


def test_training_opens_no_socket_and_reads_and_writes_no_pickle(workspace):
    process = run_audited(
        workspace,
        "train --data set/data.yaml --epochs 1 --size 64 --device cpu",
        "tune --data set/data.yaml --model trained --trials 2 --epochs 1 --device cpu",
        "distil --data set/data.yaml --teacher trained --epochs 1 --out distilled --device cpu",
    )
    assert process.returncode == 0, process.stdout + process.stderr
    trained, _, tuned, distilled, _ = process.stdout.splitlines()  # logs belong on stderr
    assert (trained, tuned, distilled) == ("trained/model.irmodel", "tuned/recipe.yaml", "distilled/model.irmodel")
    assert not [path for path in workspace.rglob("*") if path.suffix in (".pt", ".cache", ".npy", ".pkl")]
    assert not (workspace / "home/.config/Ultralytics").exists()


def test_quantising_opens_no_socket(tmp_path):
    process = run_audited(
        tmp_path,
        "dataset simulate --count 36 --val 0.9 --out set",
        "quantise --data set/data.yaml --model equipment --out quantised",
    )
    assert process.returncode == 0, process.stdout + process.stderr
    assert "quantised/model.irmodel\nIMPORTED" in process.stdout


def test_help_imports_nothing_heavy(tmp_path):
    assert run_audited(tmp_path, "--help", "train --help").stdout.endswith("IMPORTED\n")


def test_the_demo_finds_its_planted_faults_and_its_equipment(tmp_path, capsys):
    assert run_cli("demo", "--out", tmp_path) == run_cli("demo", "--out", tmp_path) == 0
    assert capsys.readouterr().out.endswith(f"{tmp_path / 'run/report.html'}\n")
    findings = read_table(tmp_path / "run/findings.csv")
    assert [(row["file"][:11], row["grade"]) for row in findings] == [
        ("synthetic_1", "major"),
        ("synthetic_5", "major"),
        ("synthetic_3", "probable"),
    ]
    statuses = [row["status"] for row in read_table(tmp_path / "history/fault_history.csv")]
    assert statuses == ["worsened", "new", "unchanged", "resolved"]
    boxes = read_table(tmp_path / "run/detections.csv")
    assert all(row["label"] in row["file"] for row in boxes)
    counts = Counter(row["file"] for row in boxes)
    assert len(counts) == 6 and set(counts.values()) <= {3, 4}, "three units a scene; a T-shaped pole may get two boxes"


@pytest.mark.parametrize(
    "option",
    [
        ("--unit", "R"),
        ("--conf", "30"),
        ("--ambient", "nan"),
        ("--device", "tpu"),
        ("--device", "cuda:99"),
        ("--standard", "iso"),
    ],
)
def test_a_bad_option_is_one_line_and_status_2(scenes, tmp_path, capsys, option):
    assert run_cli("inspect", scenes.parent / "images", "--out", tmp_path / "run", *option) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("Error: ") and option[1] in line
    assert not (tmp_path / "run").exists()
