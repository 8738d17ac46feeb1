"""Poles shared by many free decays: a start by ESPRIT, then maximum likelihood by variable projection.

A pole is s = -decay + i omega, per sample. Each decay has amplitudes of its own.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import as_strided
from scipy.linalg import lapack

from engine.arrays import ComplexArray, FloatArray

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
        powers, directions = np.linalg.eigh(_delay_gram(decays, size) / (count * shifts))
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


def _delay_gram(decays: FloatArray, size: int) -> FloatArray:
    """The sum of v v' over all delay vectors, from running sums along the diagonals of the decays' own products."""
    samples = decays.shape[1]
    products = np.zeros((samples, samples + size))
    products[:, :samples] = decays.T @ decays
    row, column = products.strides
    sums = np.zeros((samples + 1, size))
    np.cumsum(as_strided(products, (samples, size), (row + column, column)), axis=0, out=sums[1:])
    by_lag = sums[samples - size + 1 :] - sums[:size]
    index = np.arange(size)
    return by_lag[np.minimum.outer(index, index), np.abs(np.subtract.outer(index, index))]


class Fit:
    """The least-squares amplitudes for given poles, and the Gauss-Newton step that would improve those poles.

    The Jacobian is Kaufman's (1975) form of variable projection.
    """

    def __init__(self, decays: FloatArray, poles: ComplexArray) -> None:
        count, samples = decays.shape
        steepest = STEEPEST / samples
        self.poles = np.clip(poles.real, -steepest, steepest) + 1j * np.abs(poles.imag)
        self.decays = decays
        time = np.arange(samples) - (samples - 1) / 2
        waves = np.empty((samples, len(poles)), complex)
        waves[0], waves[1:] = np.exp(self.poles * time[0]), np.exp(self.poles)
        basis = np.cumprod(waves, axis=0).view(float)  # The cosine and sine of each pole, side by side.
        basis /= np.sqrt(np.einsum("ij,ij->j", basis, basis).reshape(-1, 2).sum(axis=1) / 2).repeat(2)
        self._slopes = basis * time[:, None]
        gram = basis.T @ basis + 1e-9 * np.eye(basis.shape[1])
        cross = basis.T @ self._slopes
        solved = _solve(gram, np.hstack([basis.T @ decays.T, cross]))
        self.amplitudes = solved[:, :count]
        self.residual = decays - self.amplitudes.T @ basis.T
        self._curvature = self._slopes.T @ self._slopes - cross.T @ solved[:, count:]
        self.noise = float(np.vdot(self.residual, self.residual)) / (count * max(samples - len(gram), 1)) + 1e-300

    @property
    def power(self) -> FloatArray:
        """Each pole's mean square over the decays."""
        return np.mean(self.amplitudes**2, axis=1).reshape(-1, 2).sum(axis=1) / self.decays.shape[1]

    def step(self, chosen: slice = slice(None), *, caution: float = 0.0) -> tuple[ComplexArray, FloatArray]:
        """Better poles by the chosen decays, and their standard errors if the residual is white noise."""
        count = len(self.poles)
        by_decay = self.amplitudes[:, chosen]
        by_omega = (by_decay.reshape(count, 2, -1)[:, ::-1] * [[1], [-1]]).reshape(by_decay.shape)
        both = np.vstack([by_decay, by_omega])
        terms = (both @ both.T).reshape(2, 2 * count, 2, 2 * count) * self._curvature[:, None, :]
        terms = terms.reshape(4 * count, 4 * count)
        terms = terms[::2] + terms[1::2]
        information = terms[:, ::2] + terms[:, 1::2]
        pull = self._slopes.T @ self.residual[chosen].T
        gradient = np.einsum("kis,is->ki", both.reshape(2, 2 * count, -1), pull).reshape(-1, 2).sum(axis=1)
        # No pole is expected to move by more than a resolution cell, which keeps weak ones from running away.
        prior = self.noise * (self.decays.shape[1] / 2) ** 2
        information[np.diag_indices(2 * count)] = np.abs(information.diagonal()) * (1 + caution + 1e-9) + prior
        covariance = _solve(information, np.eye(2 * count))
        change = covariance @ gradient
        variance = np.abs(covariance.diagonal()).reshape(2, count).mean(axis=0) * self.noise
        return self.poles + change[:count] + 1j * change[count:], np.sqrt(variance)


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


def _solve(matrix: FloatArray, right: FloatArray) -> FloatArray:
    """LAPACK's Cholesky solver, directly: at these sizes the wrappers cost more than the work."""
    _, solution, failed = lapack.dposv(matrix, right)
    return np.linalg.lstsq(matrix, right)[0] if failed else solution
