"""Single-phase equipment of about 60 kV. A builder works at the origin, and returns its world-space terminals."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from irinspect.datasets.simulator.parts import PartBuilder
from irinspect.datasets.simulator.solids import UP

Terminals = list[NDArray]
EquipmentBuilder = Callable[[PartBuilder], Terminals]


def build_post(parts: PartBuilder, height: float | None = None) -> float:
    """Build a support insulator of `height`, or of a random one, and return that height."""
    radius = parts.sample_uniform(0.075, 0.125)
    height = height or radius * parts.sample_uniform(5, 11)
    cap = radius * parts.sample_uniform(0.25, 0.6)
    with parts.solids.label_as("insulator"):
        parts.add_lathed_metal(0, cap, radius * parts.sample_uniform(0.55, 0.85))
        shed_options = radius, parts.sample_shed_style(), parts.sample_uniform(0.3, 0.7), parts.sample_uniform(0.85, 1)
        if height > 12 * radius:  # two sections, bolted together
            parts.add_sheds(cap, height / 2 - cap, *shed_options)
            parts.add_flange(height / 2 - cap, height / 2 + cap, radius * 0.85, 0.5)
            parts.add_sheds(height / 2 + cap, height - cap, *shed_options)
        else:
            parts.add_sheds(cap, height - cap, *shed_options)
        parts.add_lathed_metal(height - cap, height, radius * parts.sample_uniform(0.5, 0.75))
    return height


def build_post_insulator(parts: PartBuilder) -> Terminals:
    """Build a support insulator with a clamp on each side."""
    height = build_post(parts)
    return [parts.add_clamp((0, 0, height + 0.04), (side * 0.16, 0, height + 0.05), 0.035) for side in (-1, 1)]


def build_insulator_string(parts: PartBuilder) -> Terminals:
    """Build cap-and-pin discs or a polymer rod, between their links."""
    link, is_polymer = parts.sample_uniform(0.08, 0.35), parts.sample_boolean(0.55)
    radius = parts.sample_uniform(0.04, 0.065) if is_polymer else 0.127
    length = parts.sample_uniform(0.35, 1.1) if is_polymer else 0.146 * round(parts.sample_uniform(2, 8))
    parts.solids.add_rods((0, 0, 0), UP * (length + link + 0.1), 0.014, parts.materials.steel)
    with parts.solids.label_as("insulator"):
        if is_polymer:
            parts.add_sheds(
                link, link + length, radius, parts.sample_choice("thin", "alternating"), parts.sample_uniform(0.4, 1)
            )
        else:
            with parts.solids.transform(UP * (link + length), tilt=180):
                parts.add_sheds(0, length, radius, "disc", 1.15)
    return [parts.add_clamp(UP * (link + length + 0.05), UP * (link + length + parts.sample_uniform(0.2, 0.4)), 0.03)]


def build_bushing(parts: PartBuilder, slenderness: float = 1) -> Terminals:
    """Build a bushing, whose height is proportional to `slenderness`."""
    radius = parts.sample_uniform(0.085, 0.14)
    height, taper = radius * parts.sample_uniform(4.5, 9) * slenderness, parts.sample_uniform(0.65, 1)
    head = radius * (parts.sample_uniform(0.8, 1.8) if parts.sample_boolean(0.55) else 0.3)
    with parts.solids.label_as("insulator"):
        parts.add_flange(0, 0.05, radius * 1.05, 0)
        parts.add_sheds(
            0.05,
            height,
            radius,
            parts.sample_shed_style(),
            parts.sample_uniform(0.35, 0.7) / min(slenderness, 1),
            taper,
        )
        neck = radius * taper * parts.sample_uniform(0.45, 0.8)
        parts.add_lathed_metal(height, height + head, neck, neck, neck, neck * parts.sample_uniform(0.4, 1))
        return [parts.add_clamp(UP * (height + head), UP * (height + head + parts.sample_uniform(0.08, 0.2)), 0.03)]


def build_arrester(parts: PartBuilder) -> Terminals:
    """Build a slender polymer arrester, or a porcelain one between flanges with vents."""
    if parts.sample_boolean(0.45):
        radius = parts.sample_uniform(0.05, 0.08)
        top = radius * parts.sample_uniform(7, 17)
        with parts.solids.label_as("arrester"):
            parts.add_lathed_metal(0, 0.05, radius * 0.8)
            parts.add_sheds(
                0.05, top - 0.04, radius, parts.sample_choice("sloped", "alternating"), parts.sample_uniform(0.25, 0.5)
            )
            parts.add_lathed_metal(top - 0.04, top, radius * 0.8, radius * 0.7)
        return [parts.add_clamp(UP * top, (0.02, 0, top + 0.08), 0.018)]
    radius, style, pitch = parts.sample_uniform(0.11, 0.16), parts.sample_shed_style(), parts.sample_uniform(0.25, 0.45)
    section_count = 1 if parts.sample_boolean(0.55) else 2 + parts.sample_boolean(0.2)
    length, collar, top = (
        radius * parts.sample_uniform(2 * section_count, 6.5),
        radius * parts.sample_uniform(0.5, 0.9),
        0.0,
    )
    plate, has_vent = radius * parts.sample_uniform(0.85, 1.15), parts.sample_boolean(0.7)
    is_domed = section_count == 1 and parts.sample_boolean(0.35)
    with parts.solids.label_as("arrester"):
        for _ in range(section_count):
            parts.add_flange(top, top + collar, plate, 0)
            parts.add_sheds(top + collar, top + collar + length, radius, style, pitch)
            if is_domed:
                parts.add_lathed_metal(
                    top + collar + length, top + 2 * collar + length, radius * 0.85, radius * 0.7, radius * 0.3
                )
            else:
                parts.add_flange(top + collar + length, top + 2 * collar + length, plate, 1)
            for level in (top + collar / 2, top + 1.5 * collar + length)[: has_vent * (2 - is_domed)]:
                parts.solids.add_block(
                    (radius * 0.75, 0, level), (radius * 0.6, radius * 0.8, collar * 0.7), parts.materials.fitting
                )
            top += 2 * collar + length
        parts.add_lathed_metal(top, top + radius * 0.3, radius * (0.3 if is_domed else 0.8), radius * 0.3)
        if section_count > 1 and parts.sample_boolean(0.55):
            parts.add_grading_ring(
                top - radius * parts.sample_uniform(1, 3), radius * parts.sample_uniform(2, 3.2), radius * 0.16, top
            )
    return [parts.add_clamp(UP * top, UP * (top + parts.sample_uniform(0.12, 0.22)), 0.035)]


def build_breaker_pole(parts: PartBuilder) -> Terminals:
    """Build a live-tank pole: an interrupter on a support column, or two of them in a T or Y."""
    radius, style, pitch = parts.sample_uniform(0.13, 0.18), parts.sample_shed_style(), parts.sample_uniform(0.22, 0.4)
    support, chamber = radius * parts.sample_uniform(4, 6.5), radius * parts.sample_uniform(4.5, 7)
    collar, support_ratio = radius * parts.sample_uniform(0.8, 1.5), parts.sample_uniform(0.72, 1)
    middle = 0.1 + support + collar
    with parts.solids.label_as("breaker"):
        parts.add_flange(0, 0.1, radius, 0)
        parts.add_sheds(0.1, 0.1 + support, radius * support_ratio, style, pitch)
        parts.add_flange(0.1 + support, middle, radius * parts.sample_uniform(1, 1.25), 0.5)
        tilt, cap, plate = (
            parts.sample_uniform(50, 100),
            radius * parts.sample_uniform(0.4, 0.9),
            radius * parts.sample_uniform(0.95, 1.2),
        )
        taper, terminals = parts.sample_uniform(0.85, 1), []
        for part_tilt in (-tilt, tilt) if parts.sample_boolean(0.08) else (0,):
            with parts.solids.transform(UP * middle, tilt=part_tilt):
                parts.add_sheds(0, chamber, radius, style, pitch, taper)
                parts.add_flange(chamber, chamber + cap, plate, 0.8)
                terminals.append(parts.solids.to_world(UP * (chamber + cap * 0.7)))
    first, last = (
        parts.solids.to_local(terminals[0]),
        parts.solids.to_local(terminals[1]) if len(terminals) > 1 else UP * (middle - collar / 2),
    )
    outward = np.array([radius + 0.14, 0, 0])
    return [
        parts.add_clamp(first - outward * 0.5, first - outward, 0.035),
        parts.add_clamp(last + outward * 0.5, last + outward, 0.035),
    ]


def build_instrument_transformer(parts: PartBuilder) -> Terminals:
    """Build an insulator between an oil tank and a head, which in a current transformer holds the cores."""
    solids, tank = parts.solids, parts.materials.tank
    radius = parts.sample_uniform(0.12, 0.2)
    is_short = parts.sample_boolean(0.2)
    base, base_radius = radius * parts.sample_uniform(1, 2.6), radius * parts.sample_uniform(1.15, 1.7)
    neck = base + radius * (parts.sample_uniform(1.5, 3) if is_short else parts.sample_uniform(4, 8))
    shape = parts.sample_choice("can", "can", "bulb", "cube", "drum", "cap", "cap")
    head, head_height = radius * parts.sample_uniform(1.1, 2), radius * parts.sample_uniform(2, 4)
    with solids.label_as("transformer"):
        if parts.sample_boolean(0.55):
            solids.add_block(UP * base / 2, (2 * base_radius, 2 * base_radius, base), tank)
        else:
            parts.add_lathed_metal(
                0, base, base_radius, base_radius, base_radius, base_radius * parts.sample_uniform(0.6, 1), surface=tank
            )
        solids.add_block((0, base_radius, base / 2), (base_radius, base_radius * 0.7, base * 0.6), tank)
        parts.add_sheds(
            base,
            neck,
            radius,
            parts.sample_shed_style(),
            parts.sample_uniform(0.22, 0.45),
            parts.sample_uniform(0.75, 1),
        )
        surface = tank if parts.sample_boolean(0.6) else parts.materials.fitting
        if shape == "cap" or is_short:
            head, head_height = radius * parts.sample_uniform(0.75, 1.1), radius * parts.sample_uniform(1.2, 2.4)
            parts.add_lathed_metal(
                neck,
                neck + head_height,
                head * 0.7,
                head,
                head,
                head,
                head,
                head * parts.sample_uniform(0.7, 1),
                surface=surface,
            )
        elif shape == "can":
            parts.add_lathed_metal(
                neck, neck + head_height * 0.6, radius * 0.7, head * 0.9, head * 0.9, head * 0.9, surface=surface
            )
            parts.add_lathed_metal(
                neck + head_height * 0.55, neck + head_height, head, head, head, head * parts.sample_uniform(0.8, 1)
            )
        elif shape == "bulb":
            parts.add_lathed_metal(
                neck,
                neck + head_height,
                radius * 0.7,
                head * 0.85,
                head,
                head,
                head * 0.95,
                head * 0.6,
                surface=surface,
            )
            parts.add_lathed_metal(neck + head_height * 0.45, neck + head_height * 0.55, head * 1.08)
        elif shape == "cube":
            parts.add_lathed_metal(neck, neck + head_height * 0.25, radius * 0.7, head * 0.8, surface=surface)
            solids.add_block(UP * (neck + head_height * 0.6), (head * 1.7, head * 1.5, head_height * 0.8), surface)
        else:
            with solids.transform((-head * 0.8, 0, neck + head * 0.8), tilt=90):
                parts.add_lathed_metal(0, head * 1.6, head * 0.6, head, head, head, head * 0.6, surface=surface)
            parts.add_lathed_metal(neck, neck + head * 1.7 + head_height * 0.3, radius * 0.8, surface=surface)
    if shape == "cap" and parts.sample_boolean(0.6):
        return [parts.add_clamp(UP * (neck + head_height), UP * (neck + head_height + 0.12), 0.03)]
    level = neck + head_height * 0.35
    return [parts.add_clamp((side * head * 0.8, 0, level), (side * (head + 0.2), 0, level), 0.035) for side in (-1, 1)]


def build_disconnector(parts: PartBuilder) -> Terminals:
    """Build a blade across two or three posts."""
    solids, design_seed = parts.solids, int(parts.sample_uniform(0, 2**31))
    half_span, post_count = parts.sample_uniform(0.35, 0.65), 2 + parts.sample_boolean(0.35)
    height = parts.sample_uniform(0.35, 1.7) * half_span + 0.1
    if parts.sample_boolean(0.2):
        half_span, height = 1.7 * half_span, parts.sample_uniform(1.4, 2)
    solids.add_block((0, 0, -0.05), (2 * half_span + 0.3, 0.16, 0.1), parts.materials.steel)
    for x in np.linspace(-half_span, half_span, post_count):
        with solids.transform((x, 0, 0)):
            build_post(PartBuilder(solids, parts.materials, design_seed), height)
            parts.add_lathed_metal(height, height + 0.1, 0.05, surface=parts.materials.conductor)
    level, gap = height + 0.08, 0.03 * parts.sample_boolean(0.5)
    for y in {-gap, gap}:
        solids.add_rods((-half_span, y, level), (half_span, y, level), 0.02, parts.materials.conductor)
    if post_count == 2:
        parts.add_clamp((-0.12, 0, level), (0.08, 0, level), 0.04)
    lift = parts.sample_uniform(0, 0.15)
    return [
        parts.add_clamp((side * half_span, 0, level), (side * (half_span + 0.16), 0, level + lift), 0.035)
        for side in (-1, 1)
    ]


def build_cutout(parts: PartBuilder) -> Terminals:
    """Build a fuse tube beside its insulator."""
    with parts.solids.transform((0.15, 0, -0.25), tilt=parts.sample_uniform(10, 25)):
        with parts.solids.label_as("insulator"):
            parts.add_sheds(0, 0.5, 0.07, parts.sample_shed_style(), parts.sample_uniform(0.5, 0.8))
        parts.solids.add_rods((0.2, 0, -0.04), (0.2, 0, 0.56), 0.02, parts.materials.fitting)
        return [parts.add_clamp((0, 0, z), (0.22, 0, z), 0.028) for z in (-0.03, 0.53)]
