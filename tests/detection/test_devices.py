"""Device selection, with a simulated NVIDIA driver."""

import subprocess
import sys

import pytest
import torch

from irinspect import InputError
from irinspect.detection import backend, torch_backend
from irinspect.runtime import extras


@pytest.fixture(autouse=True)
def two_gpus(monkeypatch):
    monkeypatch.setattr(backend, "count_gpus", lambda: 2)
    monkeypatch.setattr(torch_backend, "probe_gpu", torch_backend.probe_gpu.__wrapped__)
    monkeypatch.setattr(backend, "select_auto_device", backend.cache(backend.select_auto_device.__wrapped__))


def simulate_kernels(monkeypatch, usable_devices):
    def create_ones(*shape, dtype, device, create=torch.ones):
        if device not in usable_devices:
            raise RuntimeError("CUDA error: no kernel image is available\nFor debugging, pass CUDA_LAUNCH_BLOCKING=1")
        return create(*shape)

    monkeypatch.setattr(torch, "ones", create_ones)


def test_auto_selects_the_first_gpu_that_runs_a_kernel(monkeypatch, caplog):
    simulate_kernels(monkeypatch, ["cuda:1"])
    assert backend.resolve_device("auto") == "cuda:1" and not caplog.messages


def test_without_a_usable_gpu_auto_selects_the_cpu_and_logs_one_line(monkeypatch, caplog):
    simulate_kernels(monkeypatch, [])
    assert backend.resolve_device("auto") == backend.resolve_device("auto") == "cpu"
    (message,) = caplog.messages
    assert message.startswith("Using the CPU") and message.endswith("no kernel image is available).")
    with pytest.raises(InputError, match="no kernel image"):
        backend.resolve_device("cuda")
    with pytest.raises(InputError, match="reports 2 GPUs"):
        backend.resolve_device("cuda:2")


def test_without_the_train_extra_auto_selects_the_cpu_and_torch_devices_are_refused(monkeypatch, caplog):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    assert backend.resolve_device("auto") == "cpu"
    (message,) = caplog.messages
    assert "--extra train" in message
    for device in ("cuda", "torch-cpu"):
        with pytest.raises(InputError, match=f"--device {device} needs the `train` extra"):
            backend.resolve_device(device)


def test_the_torch_back_end_does_not_need_openvino():
    script = "import sys; sys.modules['openvino'] = None; import irinspect, numpy\n"
    script += "assert not irinspect.Detector.load('equipment', 'torch-cpu')(numpy.zeros((48, 64)))"
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)
