import numpy as np
import openvino as ov
import pytest

from irinspect import Detector
from irinspect.datasets.simulator.scene import draw_scene
from irinspect.detection import compile_cache

SCENE = draw_scene("insulator", 0, 0).celsius


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    return tmp_path / "cache/compiled"


def load_and_detect(image=SCENE, **options):
    return list(Detector.load("equipment", "cpu", 0.05, **options)(image))


def test_a_cached_graph_is_not_compiled_again_and_gives_the_same_boxes(cache_directory, monkeypatch):
    expected = load_and_detect()
    monkeypatch.setattr(ov.Core, "compile_model", None)
    assert expected and load_and_detect() == expected


def test_the_cache_can_be_bypassed(cache_directory):
    assert load_and_detect(use_cache=False) and not cache_directory.exists()


def test_a_corrupt_or_unwritable_cache_changes_no_result(cache_directory):
    expected, (entry_path,) = load_and_detect(), cache_directory.iterdir()
    content = bytearray(entry_path.read_bytes())
    content[-500_000:-400_000] = bytes(100_000)
    entry_path.write_bytes(content)
    assert load_and_detect() == expected and entry_path.read_bytes() != content
    cache_directory.rename(cache_directory.with_name("moved"))
    cache_directory.touch()
    assert load_and_detect() == expected


def test_the_oldest_entry_is_evicted(cache_directory, monkeypatch):
    load_and_detect()
    (first_path,) = cache_directory.iterdir()
    monkeypatch.setattr(compile_cache, "MAX_CACHE_BYTES", 1.5 * first_path.stat().st_size)
    load_and_detect(np.zeros((64, 64), np.float32))
    (second_path,) = cache_directory.iterdir()
    assert second_path != first_path
