"""Equipment assembled as in a substation or on a line. Conductors run along x, and phases are spaced along y."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irinspect.datasets.simulator import apparatus, structures, tanks
from irinspect.datasets.simulator.apparatus import EquipmentBuilder, Terminals
from irinspect.datasets.simulator.parts import PartBuilder
from irinspect.datasets.simulator.solids import UP


class Subject(NamedTuple):
    """The target of the camera: a point in world coordinates, and the extent around it in metres."""

    centre: NDArray
    span_m: float


SiteBuilder = Callable[[PartBuilder], Subject]


def build_bay(build_equipment: EquipmentBuilder, parts: PartBuilder, scale: float | None = None) -> Subject:
    """Build three phases in a row with `build_equipment`, on pedestals or a frame. `scale` is random by default."""
    solids, scale = parts.solids, scale or parts.sample_uniform(0.7, 1.4)
    height, gap, has_shared_frame = (
        parts.sample_uniform(1.8, 3),
        parts.sample_uniform(0.8, 1.6) * scale,
        parts.sample_boolean(0.5),
    )
    design_seed, support_seed = int(parts.sample_uniform(0, 2**31)), int(parts.sample_uniform(0, 2**31))
    if has_shared_frame or build_equipment is apparatus.build_disconnector:
        structures.build_support_frame(
            parts, height - 0.1 * (build_equipment is apparatus.build_disconnector), 0.4 * scale, 2 * gap + 0.6
        )
    terminals: Terminals = []
    for y in (-gap, 0, gap):
        with solids.transform((0, y, 0)):
            if not has_shared_frame and build_equipment is not apparatus.build_disconnector:
                structures.build_pedestal(PartBuilder(solids, parts.materials, support_seed), height)
            with solids.transform(UP * height, scale=scale):
                terminals += (phase_terminals := build_equipment(PartBuilder(solids, parts.materials, design_seed)))
            _add_leads(PartBuilder(solids, parts.materials, support_seed), phase_terminals)
    top = max(terminal[2] for terminal in terminals)
    return Subject(solids.to_world(UP * (top + height) / 2), max(top - height, gap) + 0.3)


def build_tank_site(build_equipment: EquipmentBuilder, parts: PartBuilder) -> Subject:
    """Build one three-phase tank with `build_equipment`, on the ground or on a frame."""
    solids, is_raised = parts.solids, build_equipment is not tanks.build_power_transformer
    height = parts.sample_uniform(1.4, 2.6) if is_raised else 0.2
    if is_raised:
        structures.build_support_frame(parts, height, 0.6, 1.1)
    with solids.transform(UP * height):
        terminals = build_equipment(parts)
    for terminal in terminals:
        _add_leads(parts, [terminal])
    top = max(terminal[2] for terminal in terminals)
    if is_raised or parts.sample_boolean(0.25):
        return Subject(solids.to_world(UP * (top + height) / 2), (top - height) * 1.2)
    return Subject(terminals[int(parts.sample_uniform(0, len(terminals)))] - UP * 0.4, parts.sample_uniform(1.1, 2.1))


def build_switch_gantry(parts: PartBuilder) -> Subject:
    """Build disconnectors, fuses or arresters beside, under or on a lattice beam."""
    solids, height, gap = parts.solids, parts.sample_uniform(4, 7), parts.sample_uniform(0.7, 1.3)
    for level, x in ((height, 0), (height + parts.sample_uniform(1.2, 2.5), parts.sample_uniform(-1.5, 0))):
        with solids.transform((x, 0, 0)):
            structures.build_gantry(parts, level, 2 * gap + parts.sample_uniform(2, 4))
    design_seed, scale = int(parts.sample_uniform(0, 2**31)), parts.sample_uniform(0.55, 1)
    builders = (apparatus.build_disconnector,) * 4 + (
        apparatus.build_arrester,
        apparatus.build_cutout,
        apparatus.build_post_insulator,
    )
    build_equipment = builders[int(parts.sample_uniform(0, len(builders)))]
    tilt = (
        (0, 90, 90, 135, 180)[int(parts.sample_uniform(0, 5))] if build_equipment is apparatus.build_disconnector else 0
    )
    outward = np.array([np.sin(np.radians(tilt)), 0, np.cos(np.radians(tilt))])
    for y in (-gap, 0, gap):
        with solids.transform(np.array([0.3 * (not tilt), y, height]) + outward * 0.55, tilt=tilt, scale=scale):
            terminals = build_equipment(PartBuilder(solids, parts.materials, design_seed))
        for terminal, rise in zip(terminals, (2.5, -3), strict=False):
            parts.add_wire(
                terminal,
                terminal + np.array([parts.sample_uniform(-0.3, 0.3), 0, rise]),
                0.012,
                solids.to_world((0.3, 0, 0)) - solids.to_world((0, 0, 0)),
            )
        _build_strain_string(
            PartBuilder(solids, parts.materials, design_seed + 1), np.array([0.4, y + 0.3, height + 1.6]), 0
        )
    return Subject(solids.to_world(UP * height + outward * 0.8), 2 * gap + 0.5)


def build_line_support(parts: PartBuilder) -> Subject:
    """Build a pole or tower with its strings, jumpers and pin insulators."""
    solids, height, design_seed = parts.solids, parts.sample_uniform(9, 16), int(parts.sample_uniform(0, 2**31))
    if parts.sample_boolean(0.25):
        structures.build_lattice(parts, height + 0.5, parts.sample_uniform(0.6, 1.4), parts.sample_uniform(0.3, 0.6))
    else:
        structures.build_pole(parts, height + 0.4)
    step, arm_length, bend = (
        parts.sample_uniform(0.9, 1.7),
        parts.sample_uniform(0.6, 1.4),
        parts.sample_uniform(-40, 40),
    )
    layout, fixing = (
        parts.sample_choice("stacked", "arms", "arms", "flat"),
        parts.sample_choice("strain", "strain", "pin", "hung"),
    )
    arm_parts = PartBuilder(solids, parts.materials, design_seed)
    arm_radius = arm_parts.sample_uniform(0.04, 0.1)
    for phase in range(3):
        y, z = {
            "stacked": (0, -phase * step),
            "arms": (arm_length, -phase * step),
            "flat": ((phase - 1) * arm_length, 0),
        }[layout]
        mount = np.array([0, y, height + z])
        if y:
            solids.add_rods((0, -y * 0.3, mount[2]), mount, arm_radius, parts.materials.steel)
        make_phase_parts = partial(PartBuilder, solids, parts.materials, design_seed)
        if fixing == "strain" or layout == "stacked":
            first, second = (_build_strain_string(make_phase_parts(), mount, yaw) for yaw in (0, 180 + bend))
            parts.add_wire(
                first, second, 0.011, (0, 0.15, arm_parts.sample_uniform(-0.9, -0.5) if fixing != "pin" else 0.7)
            )
            continue
        with solids.transform(mount, tilt=180 * (fixing == "hung"), scale=0.85):
            if fixing == "pin":
                top = solids.to_world(
                    UP * apparatus.build_post(make_phase_parts(), make_phase_parts().sample_uniform(0.25, 0.6))
                )
            else:
                (top,) = apparatus.build_insulator_string(make_phase_parts())
        for yaw in (0, 180 + bend):
            with solids.transform(solids.to_local(top), yaw):
                parts.add_wire(top, solids.to_world((25, 0, -0.5)), 0.011, -UP * 0.6)
    if parts.sample_boolean(0.5):
        solids.add_rods(
            UP * (height - step),
            (parts.sample_uniform(-6, 6), parts.sample_uniform(-6, 6), 0),
            0.007,
            parts.materials.steel,
        )
    if parts.sample_boolean(0.6):
        return Subject(solids.to_world(UP * (height - step * (layout != "flat"))), 2 * step + 1)
    return _build_pole_station(parts, height - 2 * step - 2)


def build_indoor_switch(parts: PartBuilder) -> Subject:
    """Build blades on short posts on the back wall of a cell."""
    solids, design_seed, gap = parts.solids, int(parts.sample_uniform(0, 2**31)), parts.sample_uniform(0.25, 0.4)
    solids.add_block((-0.6, 0, 1.8), (0.1, 4, 3.6), parts.materials.steel, parts.sample_uniform(-2, 2))
    for y in (-gap, 0, gap):
        with solids.transform((0, y, 1.8), tilt=90, scale=0.55):
            terminals = apparatus.build_disconnector(PartBuilder(solids, parts.materials, design_seed))
        for terminal, rise in zip(terminals, (1, -1), strict=True):
            parts.add_wire(terminal, terminal + UP * rise, 0.018, 0)
    return Subject(solids.to_world((0.2, 0, 1.8)), 2.2 * gap)


def _build_pole_station(parts: PartBuilder, level: float) -> Subject:
    solids, design_seed = parts.solids, int(parts.sample_uniform(0, 2**31))
    level = max(level, 4)
    solids.add_rods((0.2, -1, level + 1), (0.2, 1, level + 1), 0.05, parts.materials.steel)
    solids.add_block((0.5, 0, level - 1.05), (0.9, 1, 0.1), parts.materials.steel)
    with solids.transform((0.65, 0, level - 1), scale=0.8):
        tank_terminals = (
            tanks.build_pole_transformer if parts.sample_boolean(0.55) else tanks.build_dead_tank_breaker
        )(parts)
    has_arresters = parts.sample_boolean(0.4)
    for phase, terminal in enumerate(tank_terminals[:: len(tank_terminals) // 3]):
        with solids.transform((0.25, (phase - 1) * 0.7, level + 1), scale=0.8):
            fuse_terminals = apparatus.build_cutout(PartBuilder(solids, parts.materials, design_seed))
            with solids.transform((-0.2, 0.3, 0.05), scale=0.5):
                fuse_terminals += (
                    apparatus.build_arrester(PartBuilder(solids, parts.materials, design_seed)) if has_arresters else []
                )
        parts.add_wire(fuse_terminals[0], terminal, 0.008, (0.1, 0.1, 0))
        parts.add_wire(fuse_terminals[-1], fuse_terminals[-1] + UP * 2.5, 0.008, (0.2, 0.1, 0))
    return Subject(solids.to_world((0.5, 0, level)), 2.3)


def _build_strain_string(parts: PartBuilder, mount: NDArray, yaw: float) -> NDArray:
    """Build a string that holds a span, with its dampers, and return its live terminal."""
    solids = parts.solids
    with solids.transform(mount, yaw, tilt=parts.sample_uniform(92, 108)):
        (terminal,) = apparatus.build_insulator_string(parts)
        parts.add_wire(terminal, solids.to_world((-3, 0, 25)), 0.011, -UP * 0.8)
        if parts.sample_boolean(0.4):
            damper = solids.to_local(terminal) + np.array([0.06, 0, 0.7])
            solids.add_rods(
                [damper, damper + UP * 0.25], [damper + UP * 0.12, damper + UP * 0.37], 0.028, parts.materials.steel
            )
    return terminal


def _add_leads(parts: PartBuilder, terminals: Terminals) -> None:
    """Add wires from `terminals` to the adjacent equipment, or up to the bus."""
    solids, radius = parts.solids, parts.sample_uniform(0.009, 0.018)
    for terminal, side in zip(terminals, (-1, 1), strict=False):
        is_rising = parts.sample_boolean(0.8 if len(terminals) == 1 else 0.3)
        x, z = (
            (parts.sample_uniform(-1.5, 1.5), parts.sample_uniform(3, 6))
            if is_rising
            else (side * parts.sample_uniform(4, 8), parts.sample_uniform(-1, 1))
        )
        sag = np.array(
            [side * parts.sample_uniform(0, 0.5) * is_rising, 0, parts.sample_uniform(-0.3, 0.6)]
        ) + solids.rng.normal(0, 0.05, 3)
        origin = solids.to_world((0, 0, 0))
        parts.add_wire(terminal, terminal + solids.to_world((x, 0, z)) - origin, radius, solids.to_world(sag) - origin)


BAY_BUILDERS: dict[str, EquipmentBuilder] = {
    "arrester": apparatus.build_arrester,
    "breaker": apparatus.build_breaker_pole,
    "transformer": apparatus.build_instrument_transformer,
    "insulator": apparatus.build_post_insulator,
}
YARD_SITE_WEIGHTS: dict[SiteBuilder, float] = {
    partial(build_bay, apparatus.build_arrester): 3,
    partial(build_bay, apparatus.build_breaker_pole): 2.5,
    partial(build_bay, apparatus.build_instrument_transformer): 3,
    partial(build_bay, apparatus.build_post_insulator): 0.5,
    partial(build_bay, apparatus.build_disconnector): 2,
    partial(build_tank_site, tanks.build_dead_tank_breaker): 2,
    partial(build_tank_site, tanks.build_power_transformer): 3.5,
    build_switch_gantry: 3,
}
"""The relative frequency of each site type."""
STANDALONE_SITE_WEIGHTS: dict[SiteBuilder, float] = {build_line_support: 4, build_indoor_switch: 0.5}
