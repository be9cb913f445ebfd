"""One grid gives the same frame and the same findings in every container and unit."""

import numpy as np
import pytest
from factories import (
    encode_image,
    encode_tiff,
    encode_workbook,
    format_matrix,
    make_flir_jpeg,
    make_state_grid_jpeg,
    read_content,
)
from maker_factories import make_testo_bmt

from irinspect import Detections, Frame, read_frame
from irinspect.datasets.simulator.scene import draw_scene
from irinspect.thermal.analysis import analyse_frame
from irinspect.thermal.grading import PACKS_DIRECTORY, RulePack

NETA = RulePack.read(PACKS_DIRECTORY / "neta.yaml")


def to_counts(celsius):
    return np.nan_to_num((celsius + 273.15) * 100).round().astype(np.uint16)


CONTAINERS = {
    "tiff": (encode_tiff, {}),
    "tiff in °F": (lambda grid: encode_tiff(grid.astype(float) * 1.8 + 32), {"unit": "F"}),
    "tiff in kelvin": (lambda grid: encode_tiff(grid + 273.15, bigtiff=True), {"file_unit": "K"}),
    "16-bit tiff": (lambda grid: encode_tiff(to_counts(grid)), {"scale": 0.01}),
    "16-bit png": (lambda grid: encode_image(to_counts(grid), "PNG"), {"file_scale": 0.01}),
    "csv": (format_matrix, {}),
    "smartview": (lambda grid: ("°F\n" + format_matrix(grid * 1.8 + 32, "\t", ",")).encode("utf-16"), {}),
    "csv in kelvin": (lambda grid: "[K]\n" + format_matrix(grid + 273.15, ";"), {}),
    "workbook": (lambda grid: encode_workbook(*grid.tolist()), {}),
    "state grid": (make_state_grid_jpeg, {}),
    "flir": (make_flir_jpeg, {}),
    "testo": (make_testo_bmt, {}),
}


@pytest.fixture(scope="module", params=["simulated", "damaged", "real"])
def grid(request):
    if request.param == "real":
        path = request.getfixturevalue("data") / "substation-thermal/test/celsius/S148.tiff"
        return read_frame(path).celsius[::2, ::2].copy()
    celsius = draw_scene("breaker", 45, seed=3, size=(160, 120)).celsius.round(1)
    if request.param == "damaged":
        celsius = np.pad(celsius.clip(max=celsius.max() - 15), 4, constant_values=-35)
        celsius[10:12, 10:12] = 120
    return celsius


def list_findings(frame):
    return analyse_frame(frame, Detections.empty(), NETA).findings


@pytest.mark.parametrize("name", CONTAINERS)
def test_every_container_gives_the_same_frame_and_findings(tmp_path, grid, name):
    encode, options = CONTAINERS[name]
    actual, expected = read_content(tmp_path, encode(grid), **options), Frame(grid, has_temperatures=True)
    assert np.allclose(actual.celsius, expected.celsius, atol=0.02, equal_nan=True)
    assert np.array_equal(actual.clipped_mask, expected.clipped_mask)
    expected_findings = list_findings(expected)
    assert expected_findings
    for finding, expected_finding in zip(list_findings(actual), expected_findings, strict=True):
        assert (finding.x, finding.y, finding.grade) == (expected_finding.x, expected_finding.y, expected_finding.grade)
        assert finding.delta_k == pytest.approx(expected_finding.delta_k, abs=0.11)
