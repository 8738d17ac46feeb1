"""A Kirchhoff plate of varying thickness, solved by the Rayleigh-Ritz method in a polynomial basis."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev, chebyshev, legendre
from numpy.typing import ArrayLike
from scipy.linalg import eigh
from scipy.optimize import linear_sum_assignment

from engine.arrays import FloatArray
from engine.job import Sensor, Wall

# A spring this stiff is a clamp to six digits, and still leaves the matrices well conditioned.
RIGID_ROOT = 1e7
# An estimate may wander, but a cut never leaves less than this share of the drawn thickness.
THINNEST = 0.05
EDGE_ORDER = {"free": 0, "supported": 1, "clamped": 2}
GAUSS_POINTS, GAUSS_WEIGHTS = legendre.leggauss(18)


class Patch(NamedTuple):
    """A rectangle of the wall from which metal has been taken. Patches do not overlap."""

    u0: float
    u1: float
    v0: float
    v1: float
    removed_m: float


WHOLE_WALL = Patch(0, 1, 0, 1, 0)


@dataclass(frozen=True)
class Build:
    """How a real wall differs from its drawing."""

    root_stiffness: float = math.inf  # A clamped root's rotational spring per length, times height over rigidity.
    thickness_scale: float = 1.0
    depth_scale: float = 1.0  # The metal really removed, over the programmed radial depth.
    tilt: float = 0.0  # How much thicker than drawn the top is than the root, as a share of the thickness.
    skew: float = 0.0  # The same for the right end over the left.
    length_scale: float = 1.0


AS_DRAWN = Build()


@cache
class Basis:
    """Orthonormal polynomials on [0, 1] that vanish to the given order at each end."""

    def __init__(self, size: int, orders: tuple[int, int]) -> None:
        self.size = size
        self._degree = size - 1 + sum(orders)
        edges = Chebyshev([1, 1]) ** orders[0] * Chebyshev([1, -1]) ** orders[1]
        series = np.zeros((self._degree + 1, size))
        for i in range(size):
            coefficients = (edges * Chebyshev.basis(i)).coef
            series[: len(coefficients), i] = coefficients
        values = chebyshev.chebvander(GAUSS_POINTS, self._degree) @ series
        series = series @ np.linalg.inv(np.linalg.qr(values * np.sqrt(GAUSS_WEIGHTS / 2)[:, None], mode="r"))
        self._series = np.stack([np.pad(chebyshev.chebder(series, m, scl=2), ((0, m), (0, 0))) for m in range(3)])

    def __call__(self, x: ArrayLike) -> FloatArray:
        """Values, slopes and curvatures, as (3, points, size)."""
        angle = np.arccos(np.clip(2 * np.ravel(x) - 1, -1, 1))
        return np.cos(angle[:, None] * np.arange(self._degree + 1)) @ self._series


@dataclass(frozen=True)
class PlateModes:
    """Modes with mass-normalised shapes, signed to be positive at the first sensor."""

    frequency_hz: FloatArray
    vectors: FloatArray  # (basis functions, modes)
    plate: "Plate"

    def at(self, u: ArrayLike, v: ArrayLike) -> FloatArray:
        """Shapes at the points (u, v), in 1/sqrt(kg), as (modes, *points)."""
        u, v = np.broadcast_arrays(u, v)
        return (self.plate.deflections(u, v) @ self.vectors).T.reshape(-1, *u.shape)

    def following(self, before: "PlateModes") -> "PlateModes":
        """The modes most like those before, in their order and with their signs, so that modes can cross."""
        overlap = before.vectors.T @ self.vectors / np.linalg.norm(self.vectors, axis=0)
        rows, order = linear_sum_assignment(-np.abs(overlap))
        signs = np.where(overlap[rows, order] < 0, -1, 1)
        return PlateModes(self.frequency_hz[order], self.vectors[:, order] * signs, self.plate)


class Plate:
    def __init__(self, wall: Wall, sensors: Sequence[Sensor] = ()) -> None:
        self.wall = wall
        self._material = wall.constants
        self._length_m, self._height_m = wall.length_mm / 1e3, wall.height_mm / 1e3
        # A clamped root is a hinge with a spring, so that one basis serves every stiffness.
        root = min(EDGE_ORDER[wall.root_edge], 1)
        along, up = (13, 8) if wall.length_mm > 3.5 * wall.height_mm else (10, 10)
        self._along = Basis(along, (EDGE_ORDER[wall.left_edge], EDGE_ORDER[wall.right_edge]))
        self._up = Basis(up, (root, EDGE_ORDER[wall.top_edge]))
        slope = self._up(0.0)[1, 0]
        spring = self._rigidity(wall.thickness_mm / 1e3) * self._length_m / self._height_m**3
        self._root_spring = spring * np.kron(np.eye(along), np.outer(slope, slope)) * (wall.root_edge == "clamped")
        mounted = [(self.deflections(*s.position)[0], s.mass_g / 1e3) for s in sensors if s.position]
        self._sensor_mass = sum(mass_kg * np.outer(row, row) for row, mass_kg in mounted)
        self._sign_row = mounted[0][0] if mounted else self.deflections(0.0, 1.0)[0]

    def deflections(self, u: ArrayLike, v: ArrayLike) -> FloatArray:
        """Each basis function at each point, as (points, basis functions)."""
        along, up = self._along(u)[0], self._up(v)[0]
        return (along[:, :, None] * up[:, None, :]).reshape(len(along), -1)

    def modes(self, patches: Sequence[Patch] = (), *, build: Build = AS_DRAWN, count: int = 6) -> PlateModes:
        (stiffness,), (mass,) = self._matrices([(patches, build)])
        squared, vectors = eigh(stiffness, mass, subset_by_index=(0, count - 1), check_finite=False)
        signs = np.where(self._sign_row @ vectors < 0, -1, 1)
        return PlateModes(np.sqrt(np.abs(squared)) / (2 * np.pi), vectors * signs, self)

    def nearby_hz(self, modes: PlateModes, walls: Sequence[tuple[Sequence[Patch], Build]]) -> FloatArray:
        """The modes' frequencies on slightly different walls, as (walls, modes), by Rayleigh's quotient."""
        stiffness, mass = (((matrix @ modes.vectors) * modes.vectors).sum(axis=1) for matrix in self._matrices(walls))
        return np.sqrt(stiffness / mass) / (2 * np.pi)

    def _matrices(self, walls: Sequence[tuple[Sequence[Patch], Build]]) -> tuple[FloatArray, FloatArray]:
        """Each wall's stiffness and mass. A patch adds the difference that its missing metal makes to the whole."""
        rectangles = np.zeros((len(walls), 1 + max(len(patches) for patches, _ in walls), 5))
        for rows, (patches, _) in zip(rectangles, walls, strict=True):
            rows[: 1 + len(patches)] = WHOLE_WALL, *patches
        # From here on the axes are walls, patches and Gauss points.
        u0, u1, v0, v1, removed_m = np.moveaxis(rectangles, 2, 0)[..., None]
        builds = np.array([list(vars(build).values()) for _, build in walls])
        root, thickness, depth, tilt, skew, length = builds.T[:, :, None, None]
        length_m, nodes = length * self._length_m, (GAUSS_POINTS + 1) / 2
        u, v = u0 + (u1 - u0) * nodes, v0 + (v1 - v0) * nodes
        du, dv = (u1 - u0) * GAUSS_WEIGHTS / 2 * length_m, (v1 - v0) * GAUSS_WEIGHTS / 2 * self._height_m
        drawn = np.interp(v, (0, 1), (self.wall.thickness_mm, self.wall.top_thickness_mm or self.wall.thickness_mm))
        before = drawn / 1e3 * thickness * (1 + tilt * (v - 0.5))
        after = np.maximum(before - removed_m * depth, THINNEST * before)
        before[:, 0] = 0
        rigidity = (self._rigidity(after) - self._rigidity(before)) * dv
        areal_mass = self._material.density_kg_m3 * (after - before) * dv
        skewed = 1 + skew * (u - 0.5)

        order = np.arange(3)[:, None, None, None, None]
        x = self._along(u).reshape(3, *u.shape, -1) / length_m[..., None] ** order
        y = self._up(v).reshape(3, *v.shape, -1) / self._height_m**order
        # The strain energy density over D: w_xx^2 + w_yy^2 + 2 nu w_xx w_yy + 2 (1 - nu) w_xy^2.
        nu = self._material.poisson_ratio
        factors = np.array([1, 1, nu, nu, 2 * (1 - nu)])[:, None, None, None]
        stiffness = _integral(
            _products(x[[2, 0, 2, 0, 1]], x[[2, 0, 0, 2, 1]], du * skewed**3),
            _products(y[[0, 2, 0, 2, 1]], y[[0, 2, 2, 0, 1]], factors * rigidity),
        )
        mass = _integral(_products(x[:1], x[:1], du * skewed), _products(y[:1], y[:1], areal_mass))
        return stiffness + np.minimum(root, RIGID_ROOT) * length * self._root_spring, mass + self._sensor_mass

    def _rigidity(self, thickness_m: FloatArray | float) -> FloatArray | float:
        return self._material.youngs_modulus_pa * thickness_m**3 / (12 * (1 - self._material.poisson_ratio**2))


def _products(left: FloatArray, right: FloatArray, weights: FloatArray) -> FloatArray:
    """Quadrature of left_i right_j along one side of each patch."""
    return np.swapaxes(left * weights[..., None], -1, -2) @ right


def _integral(along: FloatArray, up: FloatArray) -> FloatArray:
    """For each wall, the Kronecker products of the two sides' integrals, summed over terms and patches."""
    walls, n, m = along.shape[1], along.shape[-1], up.shape[-1]
    total = along.swapaxes(0, 1).reshape(walls, -1, n * n).swapaxes(1, 2) @ up.swapaxes(0, 1).reshape(walls, -1, m * m)
    return total.reshape(walls, n, n, m, m).swapaxes(2, 3).reshape(walls, n * m, n * m)
