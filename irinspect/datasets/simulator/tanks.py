"""Three-phase equipment in one tank. Each is built at the origin, and returns its terminals in world coordinates."""

from itertools import product

import numpy as np

from irinspect.datasets.simulator.apparatus import Terminals, build_arrester, build_bushing
from irinspect.datasets.simulator.parts import PartBuilder
from irinspect.datasets.simulator.solids import UP, Surface


def build_dead_tank_breaker(parts: PartBuilder) -> Terminals:
    """Build a dead-tank breaker or recloser. Its bushings are inside its box, and have none themselves."""
    solids, tank, design_seed = parts.solids, parts.materials.tank, int(parts.sample_uniform(0, 2**31))
    shape, gap = parts.sample_choice("box", "box", "drum", "tubes", "poles"), parts.sample_uniform(0.28, 0.45)
    height, tilt, scale = parts.sample_uniform(0.4, 0.9), parts.sample_uniform(8, 32), parts.sample_uniform(0.55, 0.95)
    terminals = []
    with solids.label_as("breaker"):
        if shape == "drum":
            parts.add_lathed_metal(0, height, gap * 1.45, surface=tank)
            parts.add_lathed_metal(height - 0.05, height + 0.12, gap * 1.55, gap * 1.5, gap * 0.9, surface=tank)
        elif shape == "tubes":
            for y in (-gap, 0, gap):
                with solids.transform((-0.5, y, height - 0.16), tilt=90):
                    parts.add_lathed_metal(0, 1, gap * 0.3, *[gap * 0.46] * 6, gap * 0.3, surface=tank)
            solids.add_block(UP * (height - 0.4), (0.7, 3 * gap, 0.14), parts.materials.steel)
        else:
            depth = 0.35 if shape == "poles" else parts.sample_uniform(0.55, 0.9)
            solids.add_block(UP * height / 2, (depth, 3 * gap, height), tank)
            solids.add_block(UP * height, (depth + 0.06, 3 * gap + 0.06, 0.04), tank)
            solids.add_block((depth / 2, 0, height / 2), (0.12, gap, height / 2), parts.materials.fitting)
        if shape in ("box", "poles"):
            _add_fittings(parts, (depth, 3 * gap, height), 8)
        for phase, side in product((-1, 0, 1), (-1, 1)):
            origin, part_tilt = (
                np.array([side * 0.17, phase * gap * (0.8 if shape == "drum" else 1), height]),
                side * tilt,
            )
            if shape == "poles":
                origin, part_tilt = origin * (0, 1, 1) + UP * 0.25 * (side > 0), 90 * (side > 0)
            splay = phase * side * (35 if shape == "drum" else 12 * (shape != "poles"))
            with solids.transform(origin, yaw=splay, tilt=part_tilt, scale=scale * 0.8):
                terminals += build_bushing(PartBuilder(solids, parts.materials, design_seed))
    return terminals


def build_power_transformer(parts: PartBuilder) -> Terminals:
    """Build a transformer up to four metres long. Its bushings and arresters have separate boxes."""
    solids = parts.solids
    length, depth, height = parts.sample_uniform(2.4, 4), parts.sample_uniform(1.2, 1.8), parts.sample_uniform(1.7, 2.8)
    oil_k = parts.sample_uniform(1, 9)
    oil_surface = Surface(parts.materials.tank.rise_k + oil_k, parts.materials.tank.reflectivity)
    with solids.label_as("transformer"):
        solids.add_block(UP * height / 2, (depth, length, height), oil_surface, oil_k * parts.sample_uniform(0.2, 0.8))
        solids.add_block(UP * height, (depth + 0.14, length + 0.14, 0.07), oil_surface)
        _add_fittings(parts, (depth, length, height), 30)
        for side in (-1, 1):
            _add_tank_side(parts, side * depth / 2, length, height, oil_surface, oil_k)
        if parts.sample_boolean(0.75):
            radius, y = parts.sample_uniform(0.28, 0.5), length / 2 + parts.sample_uniform(-0.3, 0.3)
            with solids.transform((-depth / 2, y, height + radius + parts.sample_uniform(0.2, 0.7)), tilt=90):
                parts.add_lathed_metal(
                    0, depth, radius * 0.8, *[radius] * 8, radius * 0.8, surface=parts.materials.tank
                )
                parts.add_lathed_metal(-0.03, depth + 0.03, radius * 0.25)
            legs = np.array([(x, y, height) for x in (-depth / 3, depth / 3)])
            solids.add_rods(legs - (0, 0.3, 0.1), legs + UP * 0.7, 0.04, parts.materials.steel)
        solids.add_block((0, -length / 2 - 0.2, height * 0.5), (depth * 0.6, 0.4, height * 0.45), parts.materials.tank)
        for _ in range(int(parts.sample_uniform(3, 9))):
            with solids.transform(
                (parts.sample_uniform(-0.45, 0.45) * depth, parts.sample_uniform(-0.45, 0.45) * length, height)
            ):
                parts.add_flange(0, parts.sample_uniform(0.08, 0.3), parts.sample_uniform(0.04, 0.2), 1)
    terminals = []
    for row, (x, scale, slenderness) in enumerate(
        ((-0.25, 1, 1), (0.3, parts.sample_uniform(0.5, 0.9), parts.sample_uniform(0.45, 0.8)))
    ):
        design_seed, arrester_seed = (
            int(parts.sample_uniform(0, 2**31)),
            int(parts.sample_uniform(0, 2**31)) * parts.sample_boolean(0.55 - 0.25 * row),
        )
        gap, turret, tilt = (
            length * parts.sample_uniform(0.2, 0.3) * scale,
            parts.sample_uniform(0.03, 0.4) * scale,
            parts.sample_uniform(-12, 0),
        )
        for y in (-gap - 0.2, -0.2, gap - 0.2):
            with solids.transform((x * depth, y, height), tilt=tilt * (not row), scale=scale):
                parts.add_flange(0, turret, 0.19, 1)
                with solids.transform(UP * turret):
                    terminals += build_bushing(PartBuilder(solids, parts.materials, design_seed), slenderness)
            if arrester_seed:
                mount = np.array([np.sign(x) * (depth / 2 + 0.45), y + 0.15, height + 0.3])
                solids.add_rods(mount, (np.sign(x) * depth / 2, y + 0.15, height - 0.3), 0.05, parts.materials.steel)
                with solids.transform(mount, scale=scale * 0.85):
                    parts.add_lathed_metal(-0.04, 0, 0.16, surface=parts.materials.steel)
                    terminals += build_arrester(PartBuilder(solids, parts.materials, arrester_seed))
    return terminals


def build_pole_transformer(parts: PartBuilder) -> Terminals:
    """Build a distribution transformer with three bushings."""
    solids, design_seed = parts.solids, int(parts.sample_uniform(0, 2**31))
    oil_k, height, width = parts.sample_uniform(1, 8), parts.sample_uniform(0.6, 1), parts.sample_uniform(0.6, 1)
    oil_surface = Surface(parts.materials.tank.rise_k + oil_k, 0.5)
    with solids.label_as("transformer"):
        if parts.sample_boolean(0.3):
            parts.add_lathed_metal(0, height, *[width * 0.4] * 8, width * 0.3, surface=oil_surface)
        else:
            solids.add_block(UP * height / 2, (0.45, width, height), oil_surface, oil_k * 0.6)
            fins = np.array([(x, y, 0.1) for x in (-0.3, 0.3) for y in np.arange(-0.45, 0.46, 0.09) * width])
            solids.add_rods(fins, fins + UP * height * 0.7, 0.022, oil_surface)
    terminals = []
    for y in (-0.3, 0, 0.3):
        with solids.transform((0, y * width, height), scale=0.55):
            terminals += build_bushing(PartBuilder(solids, parts.materials, design_seed), 0.7)
    return terminals


def _add_fittings(parts: PartBuilder, size: tuple[float, float, float], count: int) -> None:
    """Add `count` plates, lugs, gauges and conduits to the four walls of a tank of `size`."""
    rng = parts.solids.rng
    for _ in range(count):
        position, wall = rng.uniform((-0.48, -0.48, 0.1), (0.48, 0.48, 1.02)), int(rng.integers(2))
        position[wall] = rng.choice([-0.53, 0.53])
        surface = Surface(parts.materials.tank.rise_k + rng.normal(0, 1.5), 0.5)
        if rng.random() < 0.5:
            parts.solids.add_block(position * size, np.exp(rng.uniform(-3, -1.7, 3)) * size[2], surface)
        else:
            offset = np.eye(3)[rng.choice([1 - wall, 2])] * rng.uniform(0.1, 0.45)
            parts.solids.add_rods(
                position * size, (position - offset * np.sign(position)) * size, rng.uniform(0.01, 0.035), surface
            )


def _add_tank_side(
    parts: PartBuilder, x: float, length: float, height: float, oil_surface: Surface, oil_k: float
) -> None:
    """Add radiators and fans, or stiffeners, a cabinet and pipes, to the wall at `x`."""
    solids, outward = parts.solids, np.sign(x)
    if parts.sample_boolean(0.6):
        bank_count, width = int(parts.sample_uniform(2, 6)), parts.sample_uniform(0.6, 0.9)
        for y in (np.arange(bank_count) + 0.5) / bank_count * length - length / 2:
            for distance in np.linspace(0.15, 0.75, 5):
                size = (0.04, length / bank_count * width, height * 0.75)
                solids.add_block((x + outward * distance, y, height * 0.55), size, oil_surface, oil_k * 0.9)
            if parts.sample_boolean(0.35):
                with solids.transform((x + outward * 0.85, y, height * 0.5), tilt=90 * outward):
                    parts.add_lathed_metal(0, 0.12, 0.3, surface=Surface(-1, 0.3))
                    parts.add_lathed_metal(0.12, 0.3, 0.08, surface=Surface(oil_surface.rise_k + 3, 0.3))
        return
    for y in np.linspace(-0.4, 0.4, int(parts.sample_uniform(3, 7))) * length:
        solids.add_block(
            (x + outward * 0.05, y, height / 2), (0.1, 0.1, height), Surface(oil_surface.rise_k - 1.5, 0.3), oil_k * 0.5
        )
    solids.add_block(
        (x + outward * 0.3, parts.sample_uniform(-0.3, 0.3) * length, height * 0.45),
        (0.35, 0.7, 0.9),
        parts.materials.tank,
    )
    for _ in range(3):
        y, z = parts.sample_uniform(-0.5, 0.5) * length, parts.sample_uniform(0.2, 0.7) * height
        bends = np.array([(x + outward * 0.25, y, height), (x + outward * 0.25, y, z), (x + outward * 0.25, -y, z)])
        solids.add_rods(bends[:-1], bends[1:], parts.sample_uniform(0.015, 0.04), parts.materials.steel)
