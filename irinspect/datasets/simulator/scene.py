"""Rendering a thermogram, its boxes and its fault from a seed."""

from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

import cv2
import numpy as np
import tifffile
from numpy.typing import NDArray

from irinspect.datasets.simulator import sites, structures
from irinspect.datasets.simulator.backdrop import make_fractal_noise, render_outdoor_backdrop
from irinspect.datasets.simulator.camera import SUPERSAMPLING, Camera, apply_sensor_effects
from irinspect.datasets.simulator.parts import Materials, PartBuilder
from irinspect.datasets.simulator.render import render_solids
from irinspect.datasets.simulator.sites import SiteBuilder, Subject
from irinspect.datasets.simulator.solids import CLASS_NAMES, UP, Solids
from irinspect.frames.frame import SYNTHETIC_CAMERA

AMBIENT_C = 20.0
DEFAULT_SIZE = 384, 288
_CAMERA_HEIGHT_M = 1.65
_MIN_SIDES_PX, _MIN_VISIBLE_FRACTION = (4, 13), 0.35
_MIN_CLAMP_RADIUS_PX = 1.5
_MAKE_TAG, _MODEL_TAG = 271, 272


class Fault(NamedTuple):
    """A heated clamp: its centre and radius in pixels, and its rise over a normal clamp before optical blur."""

    x: float
    y: float
    radius: float
    rise_k: float


@dataclass(frozen=True, eq=False)
class Scene:
    """A synthetic thermogram and its ground truth."""

    celsius: NDArray[np.float32]
    boxes: NDArray[np.float64]
    classes: NDArray[np.intp]
    """Indices into `CLASS_NAMES`."""
    difficult: NDArray[np.bool_]
    """Whether each is tiny, or mostly occluded or outside the frame."""
    fault: Fault | None


def draw_scene(class_name: str, fault_k: float, seed: int, size: tuple[int, int] = DEFAULT_SIZE) -> Scene:
    """Render three phases of one class under a clear night sky, sharp and unoccluded.

    Args:
        class_name: One of `CLASS_NAMES`.
        fault_k: The temperature rise of one visible clamp; 0 for none.
        seed: The random seed.
        size: The width and height.
    """
    solids = Solids(rng := np.random.default_rng(seed))
    subject = sites.build_bay(sites.BAY_BUILDERS[class_name], PartBuilder(solids, Materials.sample(rng, 0), seed), 1)
    clamp_centres = np.array(solids.clamps)[:, :3]
    span_m = 1.35 * max(subject.span_m, 0.55 * np.ptp(clamp_centres[:, 1]) + 0.3)
    camera = Camera.from_target(np.array([6, -4.5, _CAMERA_HEIGHT_M]), subject.centre - (0, 0.1, 0), span_m, 0, size)
    return _render_scene(solids, camera, render_outdoor_backdrop(camera, -26, 0, False, rng), -0.8 * UP, fault_k, 0)


def draw_random_scene(
    seed: int, fault_k: float = 0, size: tuple[int, int] = DEFAULT_SIZE, backdrop: NDArray | None = None
) -> Scene:
    """Render random equipment from a random viewpoint, by day or night.

    Args:
        seed: The random seed.
        fault_k: The temperature rise of one clamp, if any is visible; 0 for none.
        size: The width and height.
        backdrop: An image of `size` with values from 0 to 1, which replaces the sky and the ground.
    """
    solids = Solids(rng := np.random.default_rng(seed))
    materials = Materials.sample(rng, 1)
    build_site = _sample_site(sites.YARD_SITE_WEIGHTS | sites.STANDALONE_SITE_WEIGHTS, rng)
    subject = build_site(PartBuilder(solids, materials, int(rng.integers(2**31))))
    bearing = (
        rng.uniform(-35, 35)
        if build_site is sites.build_indoor_switch
        else rng.choice([-1, 1]) * rng.triangular(0, 62, 100)
    )
    camera = _aim_camera(subject, bearing, solids, size)
    if build_site is not sites.build_indoor_switch:
        _add_surroundings(solids, materials, bearing, build_site in sites.YARD_SITE_WEIGHTS)
    zenith_k = -np.exp(rng.uniform(np.log(4), np.log(35)))
    if backdrop is None:
        background_k = render_outdoor_backdrop(
            camera, zenith_k, rng.random() * solids.sample_boolean(0.5), solids.sample_boolean(0.08), rng
        )
    else:
        background_k = ((backdrop - 0.9) * -zenith_k / 2).astype(np.float32)
    sun_k = rng.normal(0, 1, 3) * solids.sample_boolean(0.45) * rng.uniform(0.3, 1.5)
    return _render_scene(solids, camera, background_k, sun_k + UP * zenith_k * rng.uniform(0, 0.08), fault_k, 1)


def draw_empty_scene(seed: int, backdrop: NDArray) -> Scene:
    """Render `backdrop`, an image with values from 0 to 1, as a thermogram with no equipment."""
    celsius = apply_sensor_effects((AMBIENT_C + 12 * backdrop).astype(np.float32), 1, np.random.default_rng(seed))
    return Scene(celsius, np.empty((0, 4)), np.empty(0, np.intp), np.empty(0, bool), None)


def write_scene(file: Path | BinaryIO, scene: Scene) -> None:
    """Write `scene` to `file` as a float TIFF in °C, whose camera name marks it as synthetic."""
    tags = [(_MAKE_TAG, "s", 0, "irinspect", True), (_MODEL_TAG, "s", 0, SYNTHETIC_CAMERA, True)]
    tifffile.imwrite(file, scene.celsius, extratags=tags)


def _sample_site(weights: dict[SiteBuilder, float], rng: np.random.Generator) -> SiteBuilder:
    values = np.array(list(weights.values()))
    return list(weights)[rng.choice(len(values), p=values / values.sum())]


def _aim_camera(subject: Subject, bearing: float, solids: Solids, size: tuple[int, int]) -> Camera:
    span_m = subject.span_m * np.exp(solids.sample_uniform(-0.35, 0.75))
    distance = max(
        span_m * solids.sample_uniform(2, 4.5),
        (subject.centre[2] - _CAMERA_HEIGHT_M) * solids.sample_uniform(0.8, 2),
        2,
    )
    position = np.array([*subject.centre[:2] + distance * _bearing_to_vector(bearing)[:2], _CAMERA_HEIGHT_M])
    target = subject.centre + solids.rng.normal(0.08 * UP, 0.13) * span_m
    return Camera.from_target(position, target, span_m, solids.rng.normal(0, 2.5), size)


def _add_surroundings(solids: Solids, materials: Materials, bearing: float, is_in_yard: bool) -> None:
    """Add adjacent equipment, and structures behind the subject as seen from `bearing`."""
    rng = solids.rng

    def make_parts() -> PartBuilder:
        return PartBuilder(solids, materials, int(rng.integers(2**31)))

    def sample_background_position(near: float, far: float) -> NDArray:
        distance = solids.sample_uniform(near, far)
        return distance * (
            _bearing_to_vector(bearing + 90) * solids.sample_uniform(-0.45, 0.45) - _bearing_to_vector(bearing)
        )

    density = rng.random() if is_in_yard else 0
    for x in (-solids.sample_uniform(1.8, 3.5), solids.sample_uniform(1.8, 3.5)):
        if solids.sample_boolean(density * 0.7):
            with solids.transform((x, 0, 0)):
                list(sites.YARD_SITE_WEIGHTS)[rng.integers(6)](make_parts())
    if solids.sample_boolean(density * 0.7):
        with solids.transform(sample_background_position(5, 12), 90 * int(rng.integers(4))):
            _sample_site(sites.YARD_SITE_WEIGHTS, rng)(make_parts())
    for _ in range(rng.binomial(3, density * 0.8)):
        with solids.transform(sample_background_position(4, 20), 90 * int(rng.integers(2))):
            structures.build_gantry(make_parts(), solids.sample_uniform(5, 12), solids.sample_uniform(5, 10))
    for build_structure, probability in (
        (structures.build_building, 0.22),
        (structures.build_tree, 0.15),
        (structures.build_lamp, 0.2),
        (structures.build_fence, 0.1),
    ):
        if solids.sample_boolean(probability):
            with solids.transform(sample_background_position(8, 25), solids.sample_uniform(0, 360)):
                build_structure(make_parts())
    for _ in range(rng.binomial(2, 0.3)):
        parts, level = make_parts(), solids.sample_uniform(5, 14)
        with solids.transform(sample_background_position(3, 15) + UP * level, solids.sample_uniform(0, 180)):
            for y in (-1, 0, 1):
                parts.add_wire(solids.to_world((-15, y, 0)), solids.to_world((15, y, 0)), 0.011, -UP)


def _bearing_to_vector(bearing: float) -> NDArray:
    return np.array([np.cos(np.radians(bearing)), np.sin(np.radians(bearing)), 0])


def _render_scene(
    solids: Solids, camera: Camera, background_k: NDArray, light_k: NDArray, fault_k: float, degradation: float
) -> Scene:
    rng, size = solids.rng, background_k.shape[::-1]
    cones, tiles = np.concatenate(solids.cones), np.concatenate([np.empty((0, 12)), *solids.tiles])
    rim_cooling_k = -float(background_k.min()) * (0.1 + degradation * rng.uniform(-0.07, 0.2))
    rendering = render_solids(cones, tiles, camera, light_k, rim_cooling_k)
    rise_k, fault = rendering.rise_k, None
    if fault_k and (clamp := _select_visible_clamp(solids, cones, camera, rendering.primitive_ids)) is not None:
        distances = np.linalg.norm((cones[:, :3] + cones[:, 3:6]) / 2 - clamp[:3], axis=1) / clamp[3]
        heat = np.exp(-(distances - 1.5).clip(min=0) / 2) * cones[:, 10]
        rise_k = (
            rise_k
            + fault_k * np.concatenate([heat, np.zeros(len(tiles) + 1)], dtype=np.float32)[rendering.primitive_ids]
        )
        centre, depth = camera.project_points(clamp[:3])
        x, y = (centre / SUPERSAMPLING).tolist()
        fault = Fault(x, y, float(clamp[3] * camera.focal_length_px / depth / SUPERSAMPLING), fault_k)
    coverage = cv2.resize((rendering.primitive_ids >= 0).astype(np.float32), size, interpolation=cv2.INTER_AREA)
    texture_k = (0.12 + degradation * rng.uniform(0, 0.35)) * make_fractal_noise(rng, size, 6, 5)
    image = (
        cv2.resize(rise_k, size, interpolation=cv2.INTER_AREA) + coverage * texture_k + (1 - coverage) * background_k
    )
    ambient_c = AMBIENT_C + degradation * rng.uniform(-12, 12)

    boxes = np.array([box for box, _ in rendering.boxes.values()]).reshape(-1, 4)
    sides = np.sort(boxes[:, 2:] - boxes[:, :2], axis=1)
    is_occluded = np.array([fraction < _MIN_VISIBLE_FRACTION for _, fraction in rendering.boxes.values()], bool)
    classes = np.array(
        [CLASS_NAMES.index(solids.equipment_classes[equipment_id]) for equipment_id in rendering.boxes], np.intp
    )
    # A tank that fills the frame is not difficult, however small its visible fraction.
    difficult = (sides < _MIN_SIDES_PX).any(axis=1) | (is_occluded & (sides.prod(axis=1) < 0.15 * background_k.size))
    selected_mask = sides[:, 0] >= 2
    return Scene(
        apply_sensor_effects(image + np.float32(ambient_c), degradation, rng),
        boxes[selected_mask],
        classes[selected_mask],
        difficult[selected_mask],
        fault,
    )


def _select_visible_clamp(solids: Solids, cones: NDArray, camera: Camera, primitive_ids: NDArray) -> NDArray | None:
    for clamp in solids.rng.permutation(np.array(solids.clamps)):
        (x, y), depth = camera.project_points(clamp[:3])
        margin = 8 * SUPERSAMPLING
        if not (margin < x < camera.size[0] - margin and margin < y < camera.size[1] - margin and depth > 1):
            continue
        primitive_id = primitive_ids[int(y), int(x)]
        if not (0 <= primitive_id < len(cones) and cones[primitive_id, 10]):
            continue
        is_clamp_primitive = (
            np.linalg.norm((cones[primitive_id, :3] + cones[primitive_id, 3:6]) / 2 - clamp[:3]) < 1.5 * clamp[3]
        )
        if is_clamp_primitive and clamp[3] * camera.focal_length_px / depth > _MIN_CLAMP_RADIUS_PX * SUPERSAMPLING:
            return clamp
    return None
