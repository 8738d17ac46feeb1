"""Spectra as a sum of poles, and the least-squares refinement of given poles.

Each record is modelled as sum_r [R_r / (s - p_r) + conj(R_r) / (s - conj(p_r))] plus a smooth remainder for what lies
outside the band. The records share the poles, which are refined by Levenberg-Marquardt with the residues projected out
(Golub and Pereyra's variable projection, with Kaufman's Jacobian). Poles are in hertz: -half_width + j frequency.
"""

from dataclasses import dataclass

import numpy as np

from engine.arrays import ComplexArray, FloatArray

MOST_DAMPING = 0.5
REMAINDER_DEGREE = 7
GROUP_WIDTH = 0.1  # Lines are averaged in groups this share of their distance to the nearest pole: an error of 0.1 %.


@dataclass(frozen=True)
class Spectra:
    frequency_hz: FloatArray  # Positive and rising.
    values: ComplexArray  # (records, lines)
    noise: FloatArray  # The standard deviation at each line.
    narrow: bool = False  # The band holds one peak, and the remainder is a constant.


def rms(values: ComplexArray) -> FloatArray:
    """Over the records."""
    return np.sqrt(np.mean(np.abs(values) ** 2, axis=0))


def group_lines(data: Spectra, poles: ComplexArray) -> Spectra:
    """The same information in fewer lines, so that the cost of a fit does not grow with the record's length."""
    if data.narrow:
        return data
    f = data.frequency_hz
    distance = np.minimum(f, f[-1] / 20)
    for pole in poles:
        distance = np.minimum(distance, np.hypot(f - pole.imag, pole.real))
    group = np.floor(np.cumsum(np.minimum(np.gradient(f) / (GROUP_WIDTH * distance), 1.0)))
    starts = np.flatnonzero(np.diff(group, prepend=-1))
    weight = data.noise**-2
    total = np.add.reduceat(weight, starts)
    values = np.asarray(np.add.reduceat(weight * data.values, starts, axis=1) / total, dtype=complex)
    return Spectra(np.add.reduceat(weight * f, starts) / total, values, total**-0.5)


def fractions(f: FloatArray, poles: ComplexArray, power: int) -> ComplexArray:
    """Columns for the real parts of the residues, then for their imaginary parts."""
    upper, lower = (1 / (1j * f[:, None] - p) ** power for p in (poles, poles.conj()))
    return np.hstack([upper + lower, 1j * (upper - lower)])


class Projection:
    """The best residues and remainder for given poles."""

    def __init__(self, data: Spectra, poles: ComplexArray) -> None:
        self.data, self.poles = data, poles
        basis = self._weighted(self._basis(data.frequency_hz))
        self.scale = np.linalg.norm(basis, axis=0)
        self.basis = basis / self.scale
        self.inverse = np.linalg.inv(self.basis.T @ self.basis + 1e-11 * np.eye(len(self.scale)))
        target = self._weighted(data.values.T)
        solution = self.inverse @ (self.basis.T @ target)
        self.residual = target - self.basis @ solution
        self.cost = float(np.sum(self.residual**2))
        self.coefficients = solution / self.scale[:, None]
        count = len(poles)
        self.residues = (self.coefficients[:count] + 1j * self.coefficients[count : 2 * count]).T

    def _basis(self, f: FloatArray) -> ComplexArray:
        if self.data.narrow:
            return np.column_stack([fractions(f, self.poles, 1), np.ones(len(f)), np.full(len(f), 1j)])
        x = f / self.data.frequency_hz[-1]
        smooth = np.polynomial.chebyshev.chebvander(x, REMAINDER_DEGREE) * 1j ** (np.arange(REMAINDER_DEGREE + 1) % 2)
        return np.column_stack([fractions(f, self.poles, 1), smooth, 1j / x, 1 / x**2])

    def _weighted(self, columns: ComplexArray) -> FloatArray:
        scaled = columns / self.data.noise[:, None]
        return np.vstack([scaled.real, scaled.imag])

    def evaluate(self, f: FloatArray) -> ComplexArray:
        parts = np.array_split(f, len(f) // 4096 + 1)
        return np.vstack([self._basis(part) @ self.coefficients for part in parts]).T

    def normal_equations(self) -> tuple[FloatArray, FloatArray]:
        """J'J and J'r for the poles' real parts, then their imaginary parts."""
        slopes = self._weighted(fractions(self.data.frequency_hz, self.poles, 2))
        slopes -= self.basis @ (self.inverse @ (self.basis.T @ slopes))
        gram, pulls = slopes.T @ slopes, slopes.T @ self.residual
        matrix, gradient = np.zeros_like(gram), np.zeros(len(gram))
        for residues, pull in zip(self.residues, pulls.T, strict=True):
            real, imag = np.diag(residues.real), np.diag(residues.imag)
            product = np.block([[real, -imag], [imag, real]])  # Multiplies a pole's step by its residue.
            matrix += product.T @ gram @ product
            gradient += product.T @ pull
        return matrix, gradient

    def variance(self) -> FloatArray:
        """Of each pole's real or imaginary part. Each weighted real equation has a variance of one half."""
        return np.diag(_damped_inverse(self.normal_equations()[0], 1e-12)).reshape(2, -1).mean(axis=0) / 2

    def gains(self) -> FloatArray:
        """By how much the cost would rise without each pole."""
        count = len(self.poles)
        pairs = np.arange(2 * count).reshape(2, count).T
        solution = (self.coefficients * self.scale[:, None])[pairs]
        blocks = self.inverse[pairs[:, :, None], pairs[:, None, :]]
        return np.sum(solution * (np.linalg.pinv(blocks) @ solution), axis=(1, 2))


def _damped_inverse(matrix: FloatArray, damping: float) -> FloatArray:
    scale = np.sqrt(np.diag(matrix)) + 1e-150
    return np.linalg.inv(matrix / np.outer(scale, scale) + damping * np.eye(len(scale))) / np.outer(scale, scale)


def pole_step(matrix: FloatArray, gradient: FloatArray, *, damping: float) -> ComplexArray:
    real, imag = np.split(_damped_inverse(matrix, damping) @ gradient, 2)
    return real + 1j * imag


def line_spacing(data: Spectra, at_hz: FloatArray) -> FloatArray:
    return np.interp(at_hz, data.frequency_hz, np.gradient(data.frequency_hz))


def refined(data: Spectra, poles: ComplexArray, *, steps: int) -> ComplexArray:
    if not len(poles):
        return poles
    f, spacing = data.frequency_hz, line_spacing(data, poles.imag)
    grouped = group_lines(data, poles)
    best, damping = Projection(grouped, poles), 1e-3
    for _ in range(steps):
        equations = best.normal_equations()
        while damping < 1e3:
            step = pole_step(*equations, damping=damping)
            reach = 0.7 * np.maximum(-best.poles.real, spacing)  # A resonance is linear in its pole only this far.
            moved = best.poles + step * np.minimum(1, reach / (np.abs(step) + 1e-300))
            centre = np.clip(moved.imag, f[0] / 2, 1.2 * f[-1])
            width = np.clip(-moved.real, 1e-3 * spacing, MOST_DAMPING * centre)
            trial = Projection(grouped, -width + 1j * centre)
            if trial.cost < best.cost:
                break
            damping *= 10
        else:
            break
        gain, best, damping = best.cost - trial.cost, trial, damping / 10
        if gain < 0.05 + 1e-4 * best.cost:
            break
    return best.poles
