"""Poles shared by many free decays: a start by ESPRIT, then maximum likelihood by variable projection.

A pole is s = -decay + i omega, per sample. Each decay has amplitudes of its own.
"""

import cmath
from dataclasses import dataclass

import numpy as np
from numba import njit

from engine.arrays import ComplexArray, FloatArray
from engine.dsp.delays import delay_gram, lagged_products, solve_positive

LONGEST_VECTOR = 96
HIGHEST_ORDER = 56
# A term that changes by more than e^30 within a decay describes a few samples at one end, and no more is needed.
STEEPEST = 30.0


@dataclass(frozen=True)
class Subspace:
    """The principal directions of all delay vectors that lie inside the decays, strongest first."""

    directions: FloatArray
    order: int  # How many of them stand clear of the noise.
    noise: float  # The variance per sample along the others.

    @staticmethod
    def of(decays: FloatArray) -> "Subspace":
        count, samples = decays.shape
        size = min(samples * 2 // 3 if count > 3 else samples // 2, LONGEST_VECTOR)
        shifts = samples - size + 1
        gram = delay_gram(lagged_products(decays, size), np.full(shifts, 1 / (count * shifts)))
        powers, directions = np.linalg.eigh(gram)
        powers = np.maximum(powers[::-1], 1e-13 * powers[-1] + 1e-300)
        # Converters leave the band next to Nyquist empty, so the very weakest directions understate the noise.
        noise = powers[int(0.7 * size)]
        edge = 1.5 * (1 + np.sqrt(size / (count * shifts))) ** 3
        order = int(np.clip(np.count_nonzero(powers > edge * noise), 2, min(HIGHEST_ORDER, 0.62 * size)))
        return Subspace(directions[:, ::-1], order, float(noise))

    def poles(self, order: int) -> ComplexArray:
        """ESPRIT (Roy and Kailath, 1989): one of each conjugate pair, and the real ones."""
        basis = self.directions[:, : min(order, len(self.directions) * 3 // 4)]
        last, overlap = basis[-1], basis[:-1].T @ basis[1:]
        shift = overlap + np.outer(last, last @ overlap) / max(1 - last @ last, 1e-9)
        roots = np.linalg.eigvals(shift).astype(complex)
        return np.log(roots[roots.imag >= 0] + 1e-12)


class Fit:
    """The least-squares amplitudes for given poles, and the Gauss-Newton step that would improve those poles.

    The Jacobian is Kaufman's (1975) form of variable projection.
    """

    def __init__(self, decays: FloatArray, poles: ComplexArray) -> None:
        count, samples = decays.shape
        steepest = STEEPEST / samples
        self.poles = np.clip(poles.real, -steepest, steepest) + 1j * np.abs(poles.imag)
        self.decays = decays
        basis, self._slopes = _waves(self.poles, samples)
        gram, cross = basis @ basis.T, basis @ self._slopes.T
        gram.flat[:: len(gram) + 1] += 1e-9
        solved = solve_positive(gram, np.concatenate([basis @ decays.T, cross], axis=1))
        self.amplitudes = solved[:, :count]
        self.residual = decays - self.amplitudes.T @ basis
        self._curvature = self._slopes @ self._slopes.T - cross.T @ solved[:, count:]
        self.noise = float(np.vdot(self.residual, self.residual)) / (count * max(samples - len(gram), 1)) + 1e-300

    @property
    def power(self) -> FloatArray:
        """Each pole's mean square over the decays."""
        return np.mean(self.amplitudes**2, axis=1).reshape(-1, 2).sum(axis=1) / self.decays.shape[1]

    def step(self, chosen: slice = slice(None), *, caution: float = 0.0) -> tuple[ComplexArray, FloatArray]:
        """Better poles by the chosen decays, and their standard errors if the residual is white noise."""
        count = len(self.poles)
        amplitudes = self.amplitudes[:, chosen]
        pull = amplitudes @ (self.residual[chosen] @ self._slopes.T)
        information, gradient = _normal_equations(amplitudes @ amplitudes.T, pull, self._curvature)
        # No pole is expected to move by more than a resolution cell, which keeps weak ones from running away.
        prior = self.noise * (self.decays.shape[1] / 2) ** 2
        information.flat[:: 2 * count + 1] = np.abs(information.diagonal()) * (1 + caution + 1e-9) + prior
        covariance = solve_positive(information, np.eye(2 * count))
        change = covariance @ gradient
        variance = np.abs(covariance.diagonal()) * (self.noise / 2)
        return self.poles + change[:count] + 1j * change[count:], np.sqrt(variance[:count] + variance[count:])


def refine(decays: FloatArray, poles: ComplexArray, *, steps: int = 3) -> Fit:
    """Levenberg-Marquardt from the given poles."""
    fit, caution = Fit(decays, poles), 0.0
    for _ in range(steps):
        trial = Fit(decays, fit.step(caution=caution)[0])
        if trial.noise >= fit.noise:
            caution = max(30 * caution, 0.01)
            continue
        settled = (1 - trial.noise / fit.noise) * decays.size < len(poles)
        fit, caution = trial, caution / 10
        if settled:
            break
    return fit


@njit(cache=True, nogil=True, fastmath=True)
def _waves(poles: ComplexArray, samples: int) -> tuple[FloatArray, FloatArray]:
    """Each pole's cosine and sine in two rows of mean length 1, and the same times the time from the middle."""
    basis, slopes = np.empty((2 * len(poles), samples)), np.empty((2 * len(poles), samples))
    for k, pole in enumerate(poles):
        middle = (samples - 1) / 2
        wave, turn, energy = cmath.exp(-pole * middle), cmath.exp(pole), 0.0
        for i in range(samples):
            basis[2 * k, i], basis[2 * k + 1, i] = wave.real, wave.imag
            energy += wave.real**2 + wave.imag**2
            wave *= turn
        for row in range(2 * k, 2 * k + 2):
            for i in range(samples):
                basis[row, i] *= (2 / energy) ** 0.5
                slopes[row, i] = basis[row, i] * (i - middle)
    return basis, slopes


@njit(cache=True, nogil=True, fastmath=True)
def _normal_equations(outer: FloatArray, pull: FloatArray, curvature: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The information and gradient of the decay rates, then the frequencies.

    A change of decay rate moves each wave along its own slope. A change of frequency moves the cosine along minus the
    sine's, and the sine along the cosine's. `outer` and `pull` are the amplitudes times themselves and times the
    residual's share of each slope.
    """
    count = len(outer) // 2
    information, gradient = np.zeros((2 * count, 2 * count)), np.zeros(2 * count)
    for i in range(2 * count):
        k, sign = i // 2, 1 - 2 * (i % 2)
        gradient[k] += pull[i, i]
        gradient[count + k] += sign * pull[i ^ 1, i]
        for j in range(2 * count):
            m, other = j // 2, 1 - 2 * (j % 2)
            information[k, m] += outer[i, j] * curvature[i, j]
            information[k, count + m] += other * outer[i, j ^ 1] * curvature[i, j]
            information[count + k, m] += sign * outer[i ^ 1, j] * curvature[i, j]
            information[count + k, count + m] += sign * other * outer[i ^ 1, j ^ 1] * curvature[i, j]
    return information, gradient
