"""A scene as cone segments and flat tiles. Lengths are metres, z is up, and temperatures are kelvin above ambient."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

CLASS_NAMES = ("arrester", "breaker", "transformer", "insulator")
UP = np.array([0.0, 0.0, 1.0])
_MAX_PRIMITIVE_SIZE_M = 0.45  # the painter's algorithm sorts correctly only if primitives are small


class Surface(NamedTuple):
    """The thermal appearance of a material."""

    rise_k: float
    reflectivity: float
    """From 0 to 1: the fraction of the sky that it reflects at a grazing angle."""
    is_live: bool = False
    """Whether it carries current, and so conducts a fault's heat."""


@dataclass
class Solids:
    """The primitives of a scene. The `add_` methods take local coordinates, which `transform` sets."""

    rng: np.random.Generator
    cones: list[NDArray] = field(default_factory=list)
    """Rows of both endpoints, both radii, the three values of `Surface` and the equipment id."""
    tiles: list[NDArray] = field(default_factory=list)
    """Rows of a corner, two edges, the temperature at each end of the second edge, and the equipment id."""
    equipment_classes: list[str] = field(default_factory=list)
    clamps: list[NDArray] = field(default_factory=list)
    """Rows of the centre and the radius."""
    _equipment_id: int = -1
    _origin: NDArray = field(default_factory=lambda: np.zeros(3))
    _axes: NDArray = field(default_factory=lambda: np.eye(3))

    def sample_uniform(self, low: float, high: float) -> float:
        """Return a number between `low` and `high`, from the scene's generator."""
        return low + (high - low) * self.rng.random()

    def sample_boolean(self, probability: float) -> bool:
        """Return True with `probability`, from the scene's generator."""
        return self.rng.random() < probability

    @contextmanager
    def transform(self, origin: ArrayLike, yaw: float = 0, tilt: float = 0, scale: float = 1) -> Iterator[None]:
        """Move local coordinates to `origin`, tilted from z towards x and then yawed about z, both in degrees."""
        previous_transform = self._origin, self._axes
        (cos_yaw, cos_tilt), (sin_yaw, sin_tilt) = np.cos(np.radians([yaw, tilt])), np.sin(np.radians([yaw, tilt]))
        yaw_matrix = np.array([[cos_yaw, sin_yaw, 0], [-sin_yaw, cos_yaw, 0], [0, 0, 1]])
        tilt_matrix = np.array([[cos_tilt, 0, -sin_tilt], [0, 1, 0], [sin_tilt, 0, cos_tilt]])
        self._origin, self._axes = self.to_world(origin), scale * tilt_matrix @ yaw_matrix @ self._axes
        yield
        self._origin, self._axes = previous_transform

    @contextmanager
    def label_as(self, class_name: str) -> Iterator[None]:
        """Give the primitives added in the block one box of `class_name`. A nested block belongs to the outer box."""
        if self._equipment_id >= 0:
            yield
            return
        self._equipment_id = len(self.equipment_classes)
        self.equipment_classes.append(class_name)
        yield
        self._equipment_id = -1

    def to_world(self, points: ArrayLike) -> NDArray:
        """Convert `points` from local to world coordinates."""
        return np.asarray(points, float) @ self._axes + self._origin

    def to_local(self, points: ArrayLike) -> NDArray:
        """Convert `points` from world to local coordinates."""
        return (np.asarray(points, float) - self._origin) @ self._axes.T / self.scale**2

    def add_lathed_body(self, heights: ArrayLike, radii: ArrayLike, surface: Surface, offset_k: ArrayLike = 0) -> None:
        """Add a body of revolution about z, with `radii` at `heights`, `offset_k` warmer than `surface`."""
        points, sizes = np.asarray(heights, float)[:, None] * UP, np.asarray(radii, float)
        self._add_cones(points[:-1], points[1:], sizes[:-1], sizes[1:], surface, offset_k)

    def add_rods(self, starts: ArrayLike, ends: ArrayLike, radius: float, surface: Surface) -> None:
        """Add a cylinder of `radius` from each of `starts` to each of `ends`."""
        first, last = np.broadcast_arrays(np.atleast_2d(starts), np.atleast_2d(ends))
        max_length = float(np.abs(last - first).max()) * self.scale
        steps = np.linspace(0, 1, min(int(max_length / _MAX_PRIMITIVE_SIZE_M / 2), 12) + 2)[:, None, None]
        points = first + steps * (last - first)
        offset_k = np.tile(self.rng.normal(0, 0.25, len(first)), len(steps) - 1)
        self._add_cones(points[:-1].reshape(-1, 3), points[1:].reshape(-1, 3), radius, radius, surface, offset_k)

    def add_polyline(self, points: NDArray, radius: float, surface: Surface) -> None:
        """Add a tube of `radius` through `points`."""
        self._add_cones(points[:-1], points[1:], radius, radius, surface, 0)

    def add_block(self, centre: ArrayLike, size: ArrayLike, surface: Surface, gradient_k: float = 0) -> None:
        """Add an upright cuboid, `gradient_k` warmer at the top than at the bottom."""
        sides = np.asarray(size, float)
        edges, low = np.diag(sides), np.asarray(centre) - sides / 2
        counts = np.ceil(sides * self.scale / _MAX_PRIMITIVE_SIZE_M).clip(1, 6).astype(int)
        rows = []
        for (u_axis, v_axis, normal_axis), is_far_face in product(((0, 2, 1), (1, 2, 0), (0, 1, 2)), (0, 1)):
            u, v = edges[u_axis] / counts[u_axis], edges[v_axis] / counts[v_axis]
            i, j = np.divmod(np.arange(counts[u_axis] * counts[v_axis]), counts[v_axis])
            corners = low + is_far_face * edges[normal_axis] + i[:, None] * u + j[:, None] * v
            if is_far_face == (normal_axis == 1):  # so that u x v points outwards
                corners, u = corners + u, -u
            face = np.empty((len(i), 12))
            face[:, :3], face[:, 3:6], face[:, 6:9] = self.to_world(corners), u @ self._axes, v @ self._axes
            face[:, 9] = (
                surface.rise_k + self.rng.normal(0, 0.2) + gradient_k * ((corners[:, 2] - low[2]) / sides[2] - 1)
            )
            face[:, 10], face[:, 11] = face[:, 9] + gradient_k * v[2] / sides[2], self._equipment_id
            rows.append(face)
        self.tiles += rows

    @property
    def scale(self) -> float:
        """The world length of one local unit."""
        return float(self._axes[0] @ self._axes[0]) ** 0.5

    def _add_cones(
        self,
        starts: NDArray,
        ends: NDArray,
        start_radii: ArrayLike,
        end_radii: ArrayLike,
        surface: Surface,
        offset_k: ArrayLike,
    ) -> None:
        rows = np.empty((len(starts), 12))
        rows[:, :3], rows[:, 3:6], rows[:, 6], rows[:, 7] = (
            self.to_world(starts),
            self.to_world(ends),
            start_radii,
            end_radii,
        )
        rows[:, 6:8] *= self.scale
        rows[:, 8:11], rows[:, 11] = surface, self._equipment_id
        rows[:, 8] += np.asarray(offset_k)
        self.cones.append(rows)
