"""Scenes that one utility's ground surveys lack: transmission equipment, drone views, close-ups and a rolled camera."""

import numpy as np
from numpy.typing import NDArray

from irinspect.datasets.simulator import high_voltage, sites, structures
from irinspect.datasets.simulator.backdrop import render_outdoor_backdrop
from irinspect.datasets.simulator.camera import Camera
from irinspect.datasets.simulator.parts import Materials, PartBuilder
from irinspect.datasets.simulator.scene import (
    _CAMERA_HEIGHT_M,
    DEFAULT_SIZE,
    Scene,
    _add_surroundings,
    _bearing_to_vector,
    _render_scene,
    _sample_site,
)
from irinspect.datasets.simulator.sites import Subject
from irinspect.datasets.simulator.solids import UP, Solids

_SITE_WEIGHTS = (
    high_voltage.OUTDOOR_SITE_WEIGHTS
    | high_voltage.INDOOR_SITE_WEIGHTS
    | {site: weight / 2 for site, weight in (sites.YARD_SITE_WEIGHTS | sites.STANDALONE_SITE_WEIGHTS).items()}
)
_LINE_SITES = high_voltage.build_tower, sites.build_line_support, high_voltage.build_wall_bushing


def draw_varied_scene(seed: int, fault_k: float = 0, size: tuple[int, int] = DEFAULT_SIZE) -> Scene:
    """Render equipment of any voltage level from any direction, often with one unit filling the frame.

    Args:
        seed: The random seed.
        fault_k: The temperature rise of one clamp, if any is visible; 0 for none.
        size: The width and height.
    """
    solids = Solids(rng := np.random.default_rng(seed))
    materials, build_site = Materials.sample(rng, 1.3), _sample_site(_SITE_WEIGHTS, rng)
    subject = build_site(PartBuilder(solids, materials, int(rng.integers(2**31))))
    is_indoor = build_site in high_voltage.INDOOR_SITE_WEIGHTS or build_site is sites.build_indoor_switch
    bearing = rng.uniform(-65, 65) if is_indoor else rng.uniform(-180, 180)
    target, span_m = _select_target(solids, subject)
    slope = rng.uniform(-0.5, 0.9) if build_site is high_voltage.build_tower else rng.uniform(-0.05, 0.6)
    position = target + max(span_m * rng.uniform(2, 5), 3) * (_bearing_to_vector(bearing) - UP * slope)
    position[2] = max(position[2], _CAMERA_HEIGHT_M)
    roll = rng.uniform(-90, 90) if rng.random() < (0.4 if build_site in _LINE_SITES else 0.08) else rng.normal(0, 4)
    camera = Camera.from_target(position, target + rng.normal(0, 0.12, 3) * span_m, span_m, roll, size)
    if not is_indoor:
        is_in_yard = build_site not in (*_LINE_SITES, high_voltage.build_distribution_transformer)
        _add_surroundings(solids, materials, bearing, is_in_yard)
    if not solids.cones:
        structures.build_pole(PartBuilder(solids, materials, seed), 3)
    zenith_k = -np.exp(rng.uniform(np.log(2), np.log(35)))
    cloud_fraction = rng.random() * solids.sample_boolean(0.5)
    background_k = render_outdoor_backdrop(camera, zenith_k, cloud_fraction, solids.sample_boolean(0.08), rng)
    sun_k = rng.normal(0, 1, 3) * solids.sample_boolean(0.45) * rng.uniform(0.3, 2)
    light_k = sun_k + UP * zenith_k * rng.uniform(0, 0.08)
    return _render_scene(solids, camera, background_k, light_k, fault_k if solids.clamps else 0, 1)


def _select_target(solids: Solids, subject: Subject) -> tuple[NDArray, float]:
    """Return the point to aim at and the frame's height there in metres: for the whole site, or for one unit."""
    if not solids.equipment_classes or solids.sample_boolean(0.4):
        return subject.centre, subject.span_m * np.exp(solids.sample_uniform(-0.1, 0.8))
    primitives = np.concatenate([*solids.cones, *solids.tiles])
    points = primitives[primitives[:, 11] == solids.rng.integers(len(solids.equipment_classes)), :3]
    extent_m = max(float(np.linalg.norm(np.ptp(points, axis=0))), 0.6)
    return (points.min(0) + points.max(0)) / 2, extent_m * np.exp(solids.sample_uniform(-0.2, 0.9))
