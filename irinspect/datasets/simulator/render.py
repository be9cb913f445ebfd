"""Rasterising solids from far to near (the painter's algorithm)."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from irinspect.datasets.simulator.camera import SUPERSAMPLING, Camera

_ANGLES = np.radians([0, 28, 56, 83, 97, 124, 152, 180, 208, 236, 263, 277, 304, 332])
_COS, _SIN = np.cos(_ANGLES), np.sin(_ANGLES)
_QUAD_INDICES = np.array([0, 1, 2] + [3] * (len(_ANGLES) - 3))
_NEAR_PLANE_M = 0.4
_SUBPIXEL_BITS = 3


@dataclass(frozen=True, eq=False)
class _Primitives:
    outlines: NDArray
    """Convex polygons, shaped (primitive, corner, 2)."""
    distances: NDArray
    shading: NDArray
    """p, q, r, A, B, C, D: with u = p x + q y + r and c = sqrt(1 - u²), a pixel is A + B u + C c + D (1 - c)²."""
    equipment_ids: NDArray


@dataclass(frozen=True, eq=False)
class Rendering:
    """A rasterised scene, at the supersampled size."""

    rise_k: NDArray[np.float32]
    primitive_ids: NDArray[np.int32]
    """The index of the primitive at each pixel, cones first, and -1 for the backdrop."""
    boxes: dict[int, tuple[list[float], float]]
    """By equipment id, the box of its visible part in the frame's pixels, and its visible fraction."""


def render_solids(cones: NDArray, tiles: NDArray, camera: Camera, light_k: NDArray, rim_cooling_k: float) -> Rendering:
    """Rasterise the primitives of a scene.

    Args:
        cones: The rows of `Solids.cones`.
        tiles: The rows of `Solids.tiles`.
        camera: The viewpoint.
        light_k: A vector, whose dot product with a normal is added to the temperature.
        rim_cooling_k: How much colder a fully reflective surface appears at a grazing angle.
    """
    batches = _project_cones(cones, camera, light_k, rim_cooling_k), _project_tiles(tiles, camera, light_k)
    outlines, distances, shading, equipment_ids = (
        np.concatenate(arrays) for arrays in zip(*(vars(batch).values() for batch in batches), strict=True)
    )
    low, high = outlines.min(axis=1), outlines.max(axis=1)
    draw_order = np.flatnonzero((distances > 0) & (high > 0).all(axis=1) & (low < camera.size).all(axis=1))
    draw_order = draw_order[np.argsort(-distances[draw_order])]
    primitive_ids = np.full(camera.size[::-1], -1, np.int32)
    corners = ((outlines[draw_order].clip(-2e4, 2e4) - 0.5) * 2**_SUBPIXEL_BITS).round().astype(np.int32)
    for primitive_id, outline in zip(draw_order.tolist(), corners, strict=True):
        cv2.fillConvexPoly(primitive_ids, outline, (primitive_id,), cv2.LINE_8, _SUBPIXEL_BITS)

    solid_mask = primitive_ids >= 0
    y, x = (axis.astype(np.float32) for axis in np.nonzero(solid_mask))
    pixel_ids = primitive_ids[solid_mask]
    p, q, r, a, b, c, d = (column.take(pixel_ids) for column in shading.T.astype(np.float32))
    sine = (p * x + q * y + r).clip(-1, 1)
    cosine = np.sqrt(1 - sine * sine)
    rise_k = np.zeros(primitive_ids.shape, np.float32)
    rise_k[solid_mask] = a + b * sine + c * cosine + d * (1 - cosine) ** 2

    equipment_map = np.append(equipment_ids + 1, 0).astype(np.int32).take(primitive_ids)
    column, row = ((low + high) / 2).clip(-1, camera.size).astype(int).T
    is_visible = np.pad(equipment_map, 1)[row + 1, column + 1] == equipment_ids + 1
    areas = (high - low).prod(axis=1) * (distances > 0)
    visible_fractions = np.bincount(equipment_ids + 1, areas * is_visible) / np.bincount(equipment_ids + 1, areas).clip(
        min=1e-9
    )
    boxes = {
        equipment_id: (
            [edge / SUPERSAMPLING for edge in (slices[1].start, slices[0].start, slices[1].stop, slices[0].stop)],
            visible_fractions[equipment_id + 1],
        )
        for equipment_id, slices in enumerate(ndimage.find_objects(equipment_map))
        if slices
    }
    return Rendering(rise_k, primitive_ids, boxes)


def _project_cones(cones: NDArray, camera: Camera, light_k: NDArray, rim_cooling_k: float) -> _Primitives:
    endpoints = cones[:, :6].reshape(-1, 2, 3)
    pixels, depth = camera.project_points(endpoints)
    radii = (cones[:, 6:8] * camera.focal_length_px / depth.clip(min=_NEAR_PLANE_M) - 0.3).clip(
        min=0.01
    )  # filling adds a rim
    axis, length = _normalise_vectors(endpoints[:, 1] - endpoints[:, 0])
    view_direction, distances = _normalise_vectors(endpoints.mean(axis=1) - camera.position)
    image_axis, image_length = _normalise_vectors(pixels[:, 1] - pixels[:, 0] + 1e-6)
    image_normal, foreshortening = image_axis[:, ::-1] * (1, -1), np.abs((axis * view_direction).sum(axis=1))[:, None]
    # The outline is the hull of both ends' ellipses: in each direction, the one that extends further.
    end = (image_length[:, None] * _COS + foreshortening * (radii[:, 1:] - radii[:, :1]) > 0).astype(int)
    rim = (foreshortening * _COS)[..., None] * image_axis[:, None] + _SIN[:, None] * image_normal[:, None]
    rows = np.arange(len(cones))[:, None]
    outlines = pixels[rows, end] + radii[rows, end][..., None] * rim

    slope = np.arctan2(cones[:, 6] - cones[:, 7], length)
    side = image_normal @ camera.axes[:2]
    front = _normalise_vectors((axis * view_direction).sum(axis=1, keepdims=True) * axis - view_direction)[0]
    scaled = image_normal / (radii.max(axis=1, keepdims=True) + 0.5)
    shading = (
        *scaled.T,
        -(scaled * (pixels.mean(axis=1) - 0.5)).sum(axis=1),
        cones[:, 8] + np.sin(slope) * (axis @ light_k),
        np.cos(slope) * (side @ light_k),
        np.cos(slope) * (front @ light_k),
        -rim_cooling_k * cones[:, 9],
    )
    is_in_front = depth.min(axis=1) > _NEAR_PLANE_M
    return _Primitives(outlines, distances * is_in_front, np.column_stack(shading), cones[:, 11].astype(int))


def _project_tiles(tiles: NDArray, camera: Camera, light_k: NDArray) -> _Primitives:
    corner, u, v = tiles[:, :3], tiles[:, 3:6], tiles[:, 6:9]
    pixels, depth = camera.project_points(np.stack([corner, corner + u, corner + u + v, corner + v], axis=1))
    normal = _normalise_vectors(np.cross(u, v))[0]
    view_direction, distances = _normalise_vectors(corner + (u + v) / 2 - camera.position)
    edge = pixels[:, 1] - pixels[:, 0]
    up = _normalise_vectors(edge[:, ::-1] * (1, -1) + 1e-6)[0]
    height = (up * (pixels[:, 3] - pixels[:, 0])).sum(axis=1, keepdims=True)
    scaled = up * 2 / np.where(np.abs(height) < 1, 1e9, height)
    shading = (
        *scaled.T,
        -(scaled * pixels.mean(axis=1)).sum(axis=1),
        tiles[:, 9:11].mean(axis=1) + normal @ light_k,
        (tiles[:, 10] - tiles[:, 9]) / 2,
        *np.zeros((2, len(tiles))),
    )
    is_front_facing = (depth.min(axis=1) > _NEAR_PLANE_M) & ((normal * view_direction).sum(axis=1) < 0)
    # The depth bias draws fittings over the face that they are mounted on.
    return _Primitives(
        pixels[:, _QUAD_INDICES],
        (distances + 0.12) * is_front_facing,
        np.column_stack(shading),
        tiles[:, 11].astype(int),
    )


def _normalise_vectors(vectors: NDArray) -> tuple[NDArray, NDArray]:
    lengths = np.linalg.norm(vectors, axis=1)
    return vectors / lengths[:, None].clip(min=1e-12), lengths
