"""Transmission-level and indoor equipment: long strings, stacked columns, wall bushings and dry-type transformers."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from irinspect.datasets.simulator import apparatus, sites, structures, tanks
from irinspect.datasets.simulator.apparatus import Terminals
from irinspect.datasets.simulator.parts import PartBuilder
from irinspect.datasets.simulator.sites import SiteBuilder, Subject
from irinspect.datasets.simulator.solids import UP, Surface


def build_column(parts: PartBuilder, bottom: float, radius: float, section_count: int) -> float:
    """Stack `section_count` flanged porcelain sections of `radius` from the height `bottom`; return the top."""
    length, collar = radius * parts.sample_uniform(6, 11), radius * parts.sample_uniform(0.4, 0.9)
    style, pitch, plate = (
        parts.sample_shed_style(),
        parts.sample_uniform(0.25, 0.5),
        radius * parts.sample_uniform(0.8, 1.2),
    )
    for _ in range(section_count):
        parts.add_flange(bottom, bottom + collar, plate, 0)
        parts.add_sheds(bottom + collar, bottom + collar + length, radius, style, pitch)
        parts.add_flange(bottom + collar + length, bottom + 2 * collar + length, plate, 1)
        bottom += 2 * collar + length
    return bottom


def build_tall_arrester(parts: PartBuilder) -> Terminals:
    """Build one to three sections under a grading ring that hangs from the top."""
    radius, section_count = parts.sample_uniform(0.09, 0.16), int(parts.sample_uniform(1, 4))
    with parts.solids.label_as("arrester"):
        top = build_column(parts, 0, radius, section_count)
        drop, ring_radius = radius * parts.sample_uniform(1.5, 3 + section_count), radius * parts.sample_uniform(2.2, 4)
        for fraction in (1, 0.45)[: 1 + parts.sample_boolean(0.3)]:
            parts.add_grading_ring(
                top - drop * fraction, ring_radius * (0.5 + fraction / 2), radius * parts.sample_uniform(0.1, 0.25), top
            )
    return [parts.add_clamp(UP * top, UP * (top + 0.2), 0.035)]


def build_tall_post(parts: PartBuilder) -> Terminals:
    """Build a slender post insulator of two or three sections under a bus bar."""
    radius = parts.sample_uniform(0.08, 0.13)
    with parts.solids.label_as("insulator"):
        top = build_column(parts, 0, radius, int(parts.sample_uniform(2, 4)))
    parts.solids.add_rods(
        (-3, 0, top + 0.1), (3, 0, top + 0.1), parts.sample_uniform(0.02, 0.07), parts.materials.conductor
    )
    return [parts.add_clamp(UP * top, (0.2, 0, top + 0.1), 0.04)]


def build_voltage_transformer(parts: PartBuilder) -> Terminals:
    """Build a capacitor voltage transformer: porcelain sections on an oil tank."""
    radius, tank = parts.sample_uniform(0.13, 0.2), parts.materials.tank
    height, width = radius * parts.sample_uniform(2.5, 4), radius * parts.sample_uniform(3, 4.5)
    with parts.solids.label_as("transformer"):
        parts.solids.add_block(
            UP * height / 2, (width, width, height), tank._replace(rise_k=tank.rise_k + parts.sample_uniform(0, 3))
        )
        parts.solids.add_block((0, width * 0.6, height / 2), (width / 2, width / 3, height * 0.6), tank)
        top = build_column(parts, height, radius, int(parts.sample_uniform(1, 3.5)))
        parts.add_lathed_metal(
            top, top + radius * parts.sample_uniform(0.3, 2), radius * parts.sample_uniform(0.8, 1.2)
        )
    return [parts.add_clamp(UP * top, UP * (top + 0.4), 0.035)]


def build_tall_breaker(parts: PartBuilder) -> Terminals:
    """Build a live-tank pole with two interrupters in a T or Y on a support column."""
    radius, tilt, style = parts.sample_uniform(0.12, 0.18), parts.sample_uniform(45, 130), parts.sample_shed_style()
    tilt, length, has_capacitors = min(tilt, 90), radius * parts.sample_uniform(7, 11), parts.sample_boolean(0.4)
    terminals = []
    with parts.solids.label_as("breaker"):
        top = build_column(parts, 0, radius, int(parts.sample_uniform(1, 3.3)))
        parts.add_lathed_metal(top, top + 3 * radius, radius, radius * 1.4, radius * 1.4, radius)
        for side in (-1, 1):
            with parts.solids.transform(UP * (top + 1.8 * radius), tilt=side * tilt):
                parts.add_lathed_metal(0, 2 * radius, radius)
                parts.add_sheds(2 * radius, length, radius * 1.1, style, 0.3)
                parts.add_flange(length, length + radius, radius * 1.15, 0.8)
                if has_capacitors:
                    with parts.solids.transform((-side * 2 * radius, 0, 0)):
                        parts.add_sheds(2 * radius, length, radius * 0.55, style, 0.5)
                terminals.append(parts.add_clamp(UP * (length + radius), UP * (length + 2.2 * radius), 0.04))
    return terminals


def build_long_strings(parts: PartBuilder, origin: NDArray, yaw: float, tilt: float, design_seed: int) -> None:
    """Build one string, or two in parallel, from `origin`, with their yoke and conductor bundle."""
    solids = parts.solids
    porcelain = parts.materials.porcelain
    materials = replace(
        parts.materials, porcelain=porcelain._replace(rise_k=porcelain.rise_k - parts.sample_uniform(-1, 3))
    )
    string_parts = PartBuilder(solids, materials, design_seed)
    is_polymer, length, link = (
        string_parts.sample_boolean(0.5),
        string_parts.sample_uniform(1.1, 4.5),
        string_parts.sample_uniform(0.2, 0.7),
    )
    radius = string_parts.sample_uniform(0.05, 0.095) if is_polymer else string_parts.sample_uniform(0.12, 0.17)
    offsets = (-0.24, 0.24) if string_parts.sample_boolean(0.4) else (0,)
    style, has_ring = (
        string_parts.sample_choice("thin", "alternating") if is_polymer else "disc",
        string_parts.sample_boolean(0.55),
    )
    end = length + 2 * link
    with solids.transform(origin, yaw, tilt):
        for offset in offsets:
            with solids.transform((0, offset, 0)):
                solids.add_rods((0, 0, 0), UP * end, 0.02, materials.steel)
                with solids.label_as("insulator"):
                    PartBuilder(solids, materials, design_seed).add_sheds(
                        link, link + length, radius, style, 0.8 if is_polymer else 1.1
                    )
                if has_ring:
                    parts.add_grading_ring(link + length - 0.1, radius + 0.12, 0.025, link + length + 0.1)
        solids.add_block(UP * end, (0.03, 0.25 * len(offsets) + 0.1, 0.2), materials.fitting)
        terminal = parts.add_clamp(UP * end, UP * (end + 0.45), 0.045)
    for offset in np.arange(int(string_parts.sample_uniform(1, 3.5))) * 0.3:
        start = terminal - UP * offset
        for direction in (-1, 1):
            parts.add_wire(start, start + np.array([direction * 25, 0, -2]), 0.016, -UP * parts.sample_uniform(0.3, 2))


def build_tower(parts: PartBuilder) -> Subject:
    """Build a lattice tower whose cross-arms carry suspension, V or strain strings."""
    height, arm_length, design_seed = (
        parts.sample_uniform(20, 28),
        parts.sample_uniform(3.5, 7),
        int(parts.sample_uniform(0, 2**31)),
    )
    layout, spread = parts.sample_choice("suspension", "v", "strain", "strain"), parts.sample_uniform(30, 50)
    structures.build_lattice(parts, height + 3, parts.sample_uniform(2.5, 4.5), parts.sample_uniform(0.25, 0.5))
    for level in (height, height - 7):
        with parts.solids.transform(UP * level, yaw=90, tilt=90):
            structures.build_lattice(parts, arm_length, parts.sample_uniform(0.9, 1.5), parts.sample_uniform(0.1, 0.6))
        tip = np.array([0, arm_length, level - 0.2])
        poses: dict[str, list[tuple[NDArray, float, float]]] = {
            "suspension": [(tip, 90 * (design_seed % 2), 180)],
            "v": [(tip, -90, 180 - spread), (tip - (0, arm_length - 0.8, 0), 90, 180 - spread)],
            "strain": [(tip, parts.sample_uniform(-20, 20), 100), (tip, parts.sample_uniform(160, 200), 100)],
        }
        for origin, yaw, tilt in poses[layout]:
            build_long_strings(parts, origin, yaw, tilt, design_seed)
    return Subject(np.array([0, arm_length, height - 2]), 7)


def build_wall_bushing(parts: PartBuilder) -> Subject:
    """Build a long bushing that passes through a ribbed wall."""
    solids, wall = parts.solids, Surface(parts.sample_uniform(-4, 4), 0.1)
    solids.add_block((-0.3, 0, 6), (0.1, 16, 12), wall, parts.sample_uniform(-2, 2))
    feet = np.array([(-0.1, y, 0) for y in np.arange(-8, 8, parts.sample_uniform(0.4, 1.5))])
    solids.add_rods(feet, feet + UP * 12, 0.02, wall._replace(rise_k=wall.rise_k + parts.sample_uniform(-1, 1)))
    length, radius = parts.sample_uniform(1.5, 6), parts.sample_uniform(0.12, 0.3)
    with solids.transform(UP * 6, tilt=parts.sample_uniform(55, 92)):
        parts.add_flange(0, 0.4, radius * 1.5, 0)
        with solids.label_as("insulator"):
            parts.add_sheds(0.4, length, radius, parts.sample_shed_style(), 0.2, parts.sample_uniform(0.7, 1))
        for index in range(int(parts.sample_uniform(0, 3))):
            parts.add_grading_ring(length + 0.3 * index, radius * 2.5, radius * 0.15, length + 0.2)
        terminal = parts.add_clamp(UP * length, UP * (length + 0.4), 0.06)
    parts.add_wire(
        terminal, terminal + np.array([2, parts.sample_uniform(-4, 4), parts.sample_uniform(-4, 4)]), 0.03, -UP * 0.5
    )
    return Subject(np.array([length / 2, 0, 6.5]), length)


def build_dry_transformer(parts: PartBuilder) -> Subject:
    """Build three cast-resin windings between the yokes of their core."""
    solids, radius, height = parts.solids, parts.sample_uniform(0.2, 0.3), parts.sample_uniform(0.7, 1.2)
    winding, gap = Surface(parts.sample_uniform(5, 25), 0.4), radius * parts.sample_uniform(2.1, 2.5)
    with solids.label_as("transformer"):
        for level in (0.15, height + 0.5):
            solids.add_block(
                UP * level,
                (0.3, 3 * gap, 0.25),
                winding._replace(rise_k=winding.rise_k * parts.sample_uniform(0.3, 1.3)),
            )
        for y in (-gap, 0, gap):
            with solids.transform((0, y, 0.33)):
                solids.add_lathed_body(
                    np.linspace(0, height, 9), [radius] * 9, winding, np.linspace(-winding.rise_k / 3, 0, 8)
                )
            solids.add_rods(
                (radius + 0.05, y, height), (radius + 0.05, -y / 2 + gap / 2, 0.5), 0.015, parts.materials.conductor
            )
    return Subject(UP * (height / 2 + 0.3), height + 1)


def build_distribution_transformer(parts: PartBuilder) -> Subject:
    """Build a transformer on a platform between poles, with its fuses and loose cables."""
    solids, level, design_seed = parts.solids, parts.sample_uniform(2.5, 5), int(parts.sample_uniform(0, 2**31))
    for y in (-1.1, 1.1)[: 1 + parts.sample_boolean(0.6)]:
        with solids.transform((-0.4, y, 0)):
            structures.build_pole(parts, level + 5)
    solids.add_block(UP * (level - 0.08), (0.7, 2.4, 0.12), parts.materials.steel)
    with solids.transform(UP * level, scale=parts.sample_uniform(0.9, 1.4)):
        terminals = tanks.build_pole_transformer(parts)
    for index, terminal in enumerate(terminals):
        with solids.transform((-0.2, (index - 1) * 0.6, level + 2.8)):
            parts.add_wire(
                apparatus.build_cutout(PartBuilder(solids, parts.materials, design_seed))[0],
                terminal,
                0.01,
                (0.2, 0.1, 0),
            )
        parts.add_wire(
            terminal, terminal + solids.rng.normal((0.6, 0, -1.5), 0.5), 0.018, solids.rng.normal(0.2, 0.3, 3)
        )
    return Subject(UP * (level + 0.7), 2.2)


def build_machinery(parts: PartBuilder) -> Subject:
    """Build warm cabinets, pipes and motors, none of which is power equipment."""
    solids = parts.solids
    solids.add_block((-2, 0, 2), (0.1, 9, 5), Surface(parts.sample_uniform(-3, 3), 0.1), parts.sample_uniform(-2, 3))
    for _ in range(int(parts.sample_uniform(2, 14))):
        surface, size = Surface(solids.rng.exponential(6) - 2, 0.3), np.exp(solids.rng.uniform(-2.5, 0.3, 3))
        with solids.transform(
            solids.rng.normal((0, 0, 1.5), (0.5, 1, 0.6)),
            90 * parts.sample_boolean(0.5),
            90 * parts.sample_boolean(0.5),
        ):
            if parts.sample_boolean(0.45):
                for index in range(1 if parts.sample_boolean(0.6) else int(parts.sample_uniform(2, 9))):
                    solids.add_block((0, index * size[1] * 1.2, 0), size, surface, parts.sample_uniform(-2, 4))
            else:
                parts.add_lathed_metal(-size[0] * 2, size[0] * 2, *[size[1] / 4] * 6, surface=surface)
    return Subject(UP * 1.5, 2.5)


OUTDOOR_SITE_WEIGHTS: dict[SiteBuilder, float] = {
    partial(sites.build_bay, build_tall_arrester): 2.5,
    partial(sites.build_bay, build_tall_post): 0.8,
    partial(sites.build_bay, build_voltage_transformer): 1.5,
    partial(sites.build_bay, build_tall_breaker): 2,
    build_tower: 6,
    build_distribution_transformer: 2,
}
INDOOR_SITE_WEIGHTS: dict[SiteBuilder, float] = {build_wall_bushing: 1, build_dry_transformer: 0.5, build_machinery: 2}
"""Sites that are viewed from the front, with no yard around them."""
