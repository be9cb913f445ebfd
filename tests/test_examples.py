import doctest
import importlib

import pytest


@pytest.mark.parametrize("module_name", ["frames.frame", "frames.read", "detection.detector"])
def test_the_docstring_examples_of_frames_and_detectors_run(module_name):
    results = doctest.testmod(importlib.import_module(f"irinspect.{module_name}"))
    assert results.attempted > 0 and results.failed == 0
