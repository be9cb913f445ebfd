"""Supports and background objects, which have no boxes."""

from itertools import product

import numpy as np

from irinspect.datasets.simulator.parts import PartBuilder
from irinspect.datasets.simulator.solids import UP, Surface

_CORNERS = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) / 2


def build_lattice(parts: PartBuilder, length: float, width: float, taper: float = 1) -> None:
    """Build a braced column along z. `taper` is the top's width over the bottom's."""
    fractions = np.linspace(0, 1, max(round(length / width / parts.sample_uniform(0.7, 1.2)), 1) + 1)[:, None, None]
    nodes = _CORNERS * width * (1 + (taper - 1) * fractions) + UP * length * fractions
    adjacent_nodes, steel, bar_radius = (
        np.roll(nodes, 1, axis=1),
        parts.materials.steel,
        parts.sample_uniform(0.014, 0.026),
    )
    braces = (
        [(nodes[:-1], adjacent_nodes[1:])]
        + [(adjacent_nodes[:-1], nodes[1:])] * parts.sample_boolean(0.6)
        + [(nodes, adjacent_nodes)] * parts.sample_boolean(0.5)
    )
    parts.solids.add_rods(nodes[:-1].reshape(-1, 3), nodes[1:].reshape(-1, 3), bar_radius * 1.7, steel)
    for starts, ends in braces:
        parts.solids.add_rods(starts.reshape(-1, 3), ends.reshape(-1, 3), bar_radius, steel)


def build_pole(parts: PartBuilder, height: float) -> None:
    """Build a tapered pole of `height`."""
    radii = np.linspace(parts.sample_uniform(0.14, 0.24), parts.sample_uniform(0.07, 0.12), 24)
    parts.add_lathed_metal(
        0, height, *radii, surface=Surface(parts.materials.steel.rise_k + parts.sample_uniform(0, 2), 0.2)
    )


def build_pedestal(parts: PartBuilder, height: float) -> None:
    """Build a column of `height` with a mounting plate."""
    if parts.sample_boolean(0.45):
        build_lattice(parts, height, parts.sample_uniform(0.35, 0.55))
    else:
        parts.add_lathed_metal(0, height, *[parts.sample_uniform(0.09, 0.17)] * 6, surface=parts.materials.steel)
    parts.solids.add_block(UP * (height - 0.03), (*[parts.sample_uniform(0.35, 0.6)] * 2, 0.06), parts.materials.steel)


def build_support_frame(parts: PartBuilder, height: float, depth: float, length: float) -> None:
    """Build a frame on four legs, sometimes with a cabinet."""
    solids, steel, beam = parts.solids, parts.materials.steel, parts.sample_uniform(0.1, 0.25)
    for x in (-depth / 2, depth / 2):
        solids.add_block((x, 0, height - beam / 2), (0.1, length, beam), steel)
    feet = _CORNERS * (depth, length * parts.sample_uniform(0.5, 0.95), 0)
    solids.add_rods(feet, feet + UP * (height - beam), parts.sample_uniform(0.035, 0.08), steel)
    if parts.sample_boolean(0.6):
        solids.add_rods(feet + UP * height * 0.3, np.roll(feet, 1, axis=0) + UP * (height - beam), 0.022, steel)
    if parts.sample_boolean(0.5):
        solids.add_block(UP * (height - beam - 0.45), (0.5, 0.65, 0.8), parts.materials.tank)


def build_gantry(parts: PartBuilder, height: float, span: float) -> None:
    """Build a lattice beam of length `span` along y, at `height`, on two columns."""
    width, peak, taper = parts.sample_uniform(0.5, 1), parts.sample_uniform(0, 2.5), parts.sample_uniform(0.6, 1)
    for y in (-span / 2, span / 2):
        with parts.solids.transform((0, y, 0)):
            build_lattice(parts, height + peak, width * 1.2, taper)
    with parts.solids.transform((0, -span / 2, height), yaw=90, tilt=90):
        build_lattice(parts, span, width)


def build_building(parts: PartBuilder) -> None:
    """Build a flat-roofed building with windows."""
    size = np.array([parts.sample_uniform(3, 8), parts.sample_uniform(5, 16), parts.sample_uniform(2.5, 8)])
    wall = Surface(parts.sample_uniform(-2, 5), 0)
    parts.solids.add_block(UP * size[2] / 2, size, wall, parts.sample_uniform(-1.5, 1.5))
    parts.solids.add_block(UP * size[2], (*size[:2] + 0.5, 0.2), parts.materials.steel)
    pane = Surface(wall.rise_k + parts.sample_uniform(-4, 3), 0)
    for side, y in product((-1, 1), np.arange(1, size[1] - 1, parts.sample_uniform(1.5, 4)) - size[1] / 2):
        parts.solids.add_block((side * (size[0] / 2 + 0.3), y, size[2] * 0.65), (0.1, 0.9, 0.9), pane)


def build_fence(parts: PartBuilder) -> None:
    """Build a fence of mesh or bars along y."""
    height, is_mesh = parts.sample_uniform(2, 3.5), parts.sample_boolean(0.5)
    feet = np.arange(-6, 6, 0.14)[:, None] * (0, 1, 0)
    for slant in (-height, height) if is_mesh else (0,):
        parts.solids.add_rods(
            feet, feet + np.array([0, slant, height]), 0.005 if is_mesh else 0.02, parts.materials.steel
        )
    parts.solids.add_rods(feet[::17], feet[::17] + UP * (height + 0.3), 0.035, parts.materials.steel)


def build_lamp(parts: PartBuilder) -> None:
    """Build a lamp post."""
    build_pole(parts, height := parts.sample_uniform(4, 9))
    parts.solids.add_rods(UP * height, (1, 0, height + 0.3), 0.025, parts.materials.steel)
    parts.solids.add_block((1.2, 0, height + 0.3), (0.55, 0.25, 0.14), parts.materials.tank)


def build_tree(parts: PartBuilder) -> None:
    """Build a tree."""
    rng, height = parts.solids.rng, parts.sample_uniform(3, 9)
    twigs = UP * height + rng.normal(0, height / 6, (14, 3))
    leaves = np.repeat(twigs, 28, axis=0) + rng.normal(0, height / 16, (14 * 28, 3))
    foliage = Surface(parts.sample_uniform(-1.5, 1), 0.3)
    parts.solids.add_rods(leaves, leaves + rng.normal(0, 0.1, leaves.shape), height / 90, foliage)
    parts.solids.add_rods(UP * height / 2, twigs, 0.03, foliage)
    parts.add_lathed_metal(0, height * 0.6, 0.2, 0.15, 0.1, surface=foliage)
