"""The common parts of equipment: sheds, flanges, rings, clamps and wires."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from irinspect.datasets.simulator.solids import UP, Solids, Surface

# The profile of one shed: fractions of the pitch, and of the distance from the core to the rim.
_SHED_PROFILES = {
    "sloped": ((0, 0.12, 0.3, 0.9), (0, 1, 1, 0)),
    "alternating": ((0, 0.06, 0.15, 0.45, 0.5, 0.56, 0.65, 0.95), (0, 1, 1, 0, 0, 0.6, 0.6, 0)),
    "rounded": ((0, 0.15, 0.4, 0.65, 0.85), (0, 0.75, 1, 0.7, 0)),
    "thin": ((0, 0.03, 0.1, 0.4), (0, 1, 1, 0)),
    "disc": ((0, 0.2, 0.22, 0.3, 0.48, 0.9), (0, 0, 1, 1, 0.22, 0.18)),
}


@dataclass(frozen=True)
class Materials:
    """The surfaces of one scene."""

    porcelain: Surface
    fitting: Surface
    conductor: Surface
    steel: Surface
    tank: Surface

    @classmethod
    def sample(cls, rng: np.random.Generator, variation: float) -> Self:
        """Draw random surfaces. A `variation` of 0 gives a calm night, with everything within 2 K of ambient."""

        def sample_rise_k(mean_k: float, deviation_k: float) -> float:
            return mean_k + variation * rng.normal(0, deviation_k)

        sky_reflection_k = variation * rng.exponential(4) * (rng.random() < 0.25)  # bare aluminium reflects the sky
        return cls(
            Surface(sample_rise_k(1, 0.9), rng.uniform(0.3, 1)),
            Surface(sample_rise_k(1.2, 1.2) - sky_reflection_k, rng.uniform(0.1, 1)),
            Surface(sample_rise_k(1.5, 1.2), 0.2, is_live=True),
            Surface(sample_rise_k(0.3, 1.2), rng.uniform(0, 0.4)),
            Surface(sample_rise_k(1.5, 1.5), rng.uniform(0.2, 1)),
        )


class PartBuilder:
    """Adds parts to `solids`, along z. An equal `design_seed` gives equal dimensions, as three phases need."""

    def __init__(self, solids: Solids, materials: Materials, design_seed: int) -> None:
        self.solids, self.materials, self._rng = solids, materials, np.random.default_rng(design_seed)

    def sample_uniform(self, low: float, high: float) -> float:
        """Return a number between `low` and `high`, from the design's generator."""
        return low + (high - low) * self._rng.random()

    def sample_boolean(self, probability: float) -> bool:
        """Return True with `probability`, from the design's generator."""
        return self._rng.random() < probability

    def sample_choice(self, *options: str) -> str:
        """Return one of `options`, each equally likely."""
        return options[int(self._rng.random() * len(options))]

    def sample_shed_style(self) -> str:
        """Return a `style` for `add_sheds`."""
        return self.sample_choice("sloped", "sloped", "alternating", "rounded", "thin")

    def add_sheds(self, bottom: float, top: float, radius: float, style: str, pitch: float, taper: float = 1) -> None:
        """Add an insulator body. `pitch` is a fraction of `radius`, and `taper` the top's radius over the bottom's."""
        steps, extents = map(np.array, _SHED_PROFILES[style])
        count = min(max(round((top - bottom) / (pitch * radius * (1.8 if style == "alternating" else 1))), 2), 36)
        positions = np.append((np.arange(count)[:, None] + steps).ravel() / count, 1)
        extents = np.append(np.tile(extents, count), 0)
        core = {"disc": 0.12, "thin": self.sample_uniform(0.3, 0.65)}.get(style, self.sample_uniform(0.58, 0.82))
        radii = radius * (core + (1 - core) * extents) * (1 + (taper - 1) * positions)
        # Recesses reflect no sky, and so appear warmer.
        recess_k = self.sample_uniform(-0.3, 1.5) * (0.5 - (extents[:-1] + extents[1:]) / 2)
        drift_k = self.sample_uniform(-0.8, 0.8) * positions[1:]
        self.solids.add_lathed_body(
            bottom + positions * (top - bottom), radii, self.materials.porcelain, recess_k + drift_k
        )

    def add_lathed_metal(self, bottom: float, top: float, *radii: float, surface: Surface | None = None) -> None:
        """Add a metal body of revolution, with `radii` spaced evenly from `bottom` to `top`."""
        radii = radii * 2 if len(radii) == 1 else radii
        self.solids.add_lathed_body(np.linspace(bottom, top, len(radii)), radii, surface or self.materials.fitting)

    def add_flange(self, bottom: float, top: float, radius: float, plate_fraction: float) -> None:
        """Add a collar with a bolted plate at `plate_fraction` of its height."""
        self.add_lathed_metal(bottom, top, radius * self.sample_uniform(0.65, 0.85))
        middle, half = (
            bottom + (top - bottom) * (0.12 + 0.76 * plate_fraction),
            (top - bottom) * self.sample_uniform(0.08, 0.16),
        )
        self.add_lathed_metal(middle - half, middle + half, radius)

    def add_grading_ring(self, height: float, radius: float, tube_radius: float, anchor_height: float) -> None:
        """Add a ring at `height`, with four struts to the axis at `anchor_height`."""
        angles = np.linspace(0, 2 * np.pi, 21)
        points = np.column_stack([radius * np.cos(angles), radius * np.sin(angles), np.full(21, height)])
        self.solids.add_polyline(points, tube_radius, self.materials.fitting)
        self.solids.add_rods(points[:20:5], anchor_height * UP, tube_radius / 2, self.materials.fitting)

    def add_clamp(self, start: ArrayLike, end: ArrayLike, radius: float) -> NDArray:
        """Add a clamp, where a fault can be placed, and return its `end` in world coordinates."""
        first, last = np.asarray(start, float), np.asarray(end, float)
        solids, conductor = self.solids, self.materials.conductor
        solids.add_rods(first, last, radius * 0.55, conductor)
        solids.add_rods(first + 0.4 * (last - first), last, radius, conductor)
        solids.clamps.append(np.append(solids.to_world(first + 0.7 * (last - first)), radius * solids.scale))
        return solids.to_world(last)

    def add_wire(self, start: NDArray, end: NDArray, radius: float, sag: ArrayLike) -> None:
        """Add a conductor between the world points `start` and `end`, displaced by the vector `sag`."""
        fractions = np.linspace(0, 1, 15)[:, None]
        points = start + fractions * (end - start) + fractions * (1 - fractions) * (4 - 2 * fractions) * np.asarray(sag)
        self.solids.add_polyline(self.solids.to_local(points), radius / self.solids.scale, self.materials.conductor)
