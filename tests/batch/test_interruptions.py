"""However a run is stopped or distributed, it ends with the outputs of an uninterrupted one."""

import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pytest
import tifffile
from distributed import LocalCluster
from factories import run_cli

import irinspect
from irinspect.datasets.simulator.scene import draw_scene
from irinspect.runtime.executors import LocalExecutor

INTERRUPTING_SCRIPT = """
import os, pkgutil, signal, sys
from irinspect.batch import engine
from irinspect.cli import main

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored

owner_name, function_name, call_number, signal_number, *arguments = sys.argv[1:]
owner = pkgutil.resolve_name(owner_name)
original, call_count = getattr(owner, function_name), 0

def call_and_count(*values):
    global call_count
    result = original(*values)
    if (call_count := call_count + 1) == int(call_number):
        os.kill(os.getpid(), int(signal_number))
    return result

setattr(owner, function_name, call_and_count)
engine._COMMIT_INTERVAL_S, engine._BATCH_SIZE = 0, 4
main(arguments)
"""
SELF_KILLING_PRELOAD = """
import os, signal
from distributed import WorkerPlugin

class KillInFirstTask(WorkerPlugin):
    def transition(self, key, start, finish, **_):
        if finish == "executing":
            os.kill(os.getpid(), signal.SIGKILL)

async def dask_setup(worker):
    await worker.plugin_add(KillInFirstTask())
"""


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    directory = tmp_path_factory.mktemp("card")
    scenes = [draw_scene("insulator", 10 * seed, seed).celsius for seed in range(4)]
    for index in range(24):
        tifffile.imwrite(directory / f"{index}.tiff", np.roll(scenes[index % 4], index, axis=1))
    (directory / "empty.jpg").touch()
    return directory


@pytest.fixture(scope="module")
def uninterrupted_outputs(card, tmp_path_factory):
    return read_outputs(irinspect.inspect(card, tmp_path_factory.mktemp("run")).out)


def read_outputs(run):
    excluded_names = ("run.sqlite", "report.html", ".irinspect-manifest")
    paths = (path for path in run.rglob("*") if path.is_file() and path.name not in excluded_names)
    return {path.relative_to(run): path.read_bytes() for path in paths}


def run_until_signal(breakpoint_, signal_number, *arguments):
    """Run a command, and send it a signal after a call: `breakpoint_` is (owner, function name, call number)."""
    command = [sys.executable, "-c", INTERRUPTING_SCRIPT, *map(str, (*breakpoint_, int(signal_number), *arguments))]
    assert subprocess.run(command).returncode in (-signal.SIGKILL, 130)


def wait_until(condition, timeout_s=90):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("breakpoint_", "signal_number"),
    [
        (("irinspect.batch.engine", "delete_frames", 1), signal.SIGKILL),
        (("irinspect.batch.engine", "insert_frames", 3), signal.SIGKILL),
        (("irinspect.batch.engine", "insert_frames", 3), signal.SIGINT),
        (("irinspect.storage.manifest:Manifest", "set_checksums", 3), signal.SIGKILL),
        (("irinspect.storage.manifest:Manifest", "set_checksums", 6), signal.SIGKILL),
    ],
)
def test_a_stopped_run_resumes_and_never_mixes_in_an_earlier_run(
    card, uninterrupted_outputs, tmp_path, breakpoint_, signal_number
):
    irinspect.detect(card, tmp_path, conf=0.9)
    run_until_signal(breakpoint_, signal_number, "inspect", card, "--out", tmp_path, "--overwrite")
    assert run_cli("inspect", card, "--out", tmp_path, "--overwrite") == 1
    assert read_outputs(tmp_path) == uninterrupted_outputs


def test_interrupted_labels_are_completed_and_a_correction_is_kept(card, tmp_path):
    options = ("detect", card, "--labels", "voc", "--out")
    run_until_signal(("pathlib:Path", "replace", 35), signal.SIGKILL, *options, tmp_path / "a")
    assert 0 < len(list(tmp_path.glob("a/labels/*.xml"))) < 24
    assert run_cli(*options, tmp_path / "b") == 1
    for name in "ab":
        (tmp_path / name / "labels/0.xml").write_text("corrected")
    assert run_cli(*options, tmp_path / "a") == 1
    assert read_outputs(tmp_path / "a") == read_outputs(tmp_path / "b")


def test_a_run_resumes_after_its_disk_was_full(card, uninterrupted_outputs, tmp_path):
    for limit_bytes in (2_000, 300_000):
        process = subprocess.run(
            [sys.executable, "-m", "irinspect", "inspect", card, "--out", tmp_path],
            preexec_fn=lambda limit=limit_bytes: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
            capture_output=True,
            text=True,
        )
        assert process.returncode == 2 and "run.sqlite" in process.stderr and "make room" in process.stderr
    irinspect.inspect(card, tmp_path)
    assert read_outputs(tmp_path) == uninterrupted_outputs


def test_a_cluster_that_loses_a_worker_gives_the_outputs_of_a_local_run(
    card, uninterrupted_outputs, tmp_path, monkeypatch
):
    monkeypatch.setattr("irinspect.batch.engine._BATCH_SIZE", 2)
    options = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    options += ("--no-nanny", "--nthreads", "1")
    with ExitStack() as stack:
        cluster = stack.enter_context(LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0"))

        def start_worker(*arguments):
            command = [sys.executable, "-m", "dask", "worker", cluster.scheduler_address, *options, *arguments]
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path))
            stack.callback(process.kill)
            return process

        surviving_worker, killed_worker = start_worker(), start_worker("--preload", SELF_KILLING_PRELOAD)
        wait_until(lambda: len(cluster.scheduler.running) == 2)
        assert run_cli("inspect", card, "--out", tmp_path / "run", "--scheduler", cluster.scheduler_address) == 1
        assert (surviving_worker.poll(), killed_worker.wait(60)) == (None, -signal.SIGKILL)
    assert read_outputs(tmp_path / "run") == uninterrupted_outputs


def test_a_worker_process_gives_the_same_outputs(card, uninterrupted_outputs, tmp_path, monkeypatch):
    local_frame_counts, detect_batch = [], irinspect.Detector.detect_batch

    class StartedExecutor(LocalExecutor):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            wait_until(lambda: self.submit(os.getpid).result() != os.getpid())

    def detect_and_count(detector, frames):
        local_frame_counts.append(len(frames))
        return detect_batch(detector, frames)

    monkeypatch.setattr(irinspect.Detector, "detect_batch", detect_and_count)
    monkeypatch.setattr("irinspect.batch.workers.LocalExecutor", StartedExecutor)
    monkeypatch.setattr("irinspect.detection.openvino_backend.get_cpu_count", lambda: 2)
    monkeypatch.setattr("irinspect.batch.engine._BATCH_SIZE", 1)
    irinspect.inspect(card, tmp_path, device="cpu")
    assert read_outputs(tmp_path) == uninterrupted_outputs
    assert sum(local_frame_counts) < 24
