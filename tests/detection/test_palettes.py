import random

import imagecodecs
import matplotlib
import numpy as np
import pytest

from irinspect.datasets.overlay import draw_overlay
from irinspect.datasets.simulator.scene import draw_scene
from irinspect.datasets.simulator.solids import CLASS_NAMES
from irinspect.detection.palettes import PALETTES, build_palette, identify_palette, invert_palette

MATPLOTLIB_NAMES = ("gray", "gray_r", "inferno", "hot", "jet", "turbo", "rainbow", "coolwarm", "viridis")
COLOURS = {name: build_palette(name) for name in PALETTES}
COLOURS |= {
    f"matplotlib {name}": matplotlib.colormaps[name](np.arange(256), bytes=True)[:, :3] for name in MATPLOTLIB_NAMES
}


@pytest.mark.parametrize("name", COLOURS)
def test_a_compressed_image_with_an_overlay_inverts_to_its_levels(name):
    for seed, equipment_type in enumerate(CLASS_NAMES):
        celsius = draw_scene(equipment_type, 0, seed).celsius
        levels = np.interp(celsius, np.quantile(celsius, (0, 1)), (0, 255)).astype(np.uint8)
        rendered = COLOURS[name][levels]
        with_text = draw_overlay(rendered, COLOURS[name], random.Random(seed))
        is_unobscured = (with_text == rendered).all(axis=2)
        recovered = invert_palette(imagecodecs.jpeg8_decode(imagecodecs.jpeg8_encode(with_text, 88)))
        assert np.corrcoef(recovered[is_unobscured], levels[is_unobscured])[0, 1] > 0.95


def test_an_unknown_palette_inverts_to_luminance():
    image = np.zeros((8, 8, 3), np.uint8) + np.uint8([255, 0, 255])
    image[4:] = 255, 100, 255
    assert identify_palette(image) is None
    assert invert_palette(image)[[0, 7], 0].tolist() == [105, 164]
