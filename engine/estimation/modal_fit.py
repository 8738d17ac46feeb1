"""Poles fitted to measured spectra, with their uncertainty.

Each record is modelled as sum_r [R_r / (s - p_r) + conj(R_r) / (s - conj(p_r))] plus a smooth remainder for what lies
outside the band. The records share the poles. Poles are added where a matched filter finds a resonance in what is left
over, and are refined together by Levenberg-Marquardt with the residues projected out (Golub and Pereyra's variable
projection, with Kaufman's Jacobian). Poles are in hertz throughout: p = -half_width + j damped_frequency.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import fft
from scipy.sparse.csgraph import connected_components

from engine.arrays import ComplexArray, FloatArray

MODEL_ERROR = 0.02  # No real structure is linear and viscous to better than this share of its response.
DETECTION = 22.0  # A matched filter's output power, in noise powers, that noise alone does not reach in 1e6 trials.
VISIBLE = 0.06  # A pole that changes the response by less than this share describes the model's error.
ONE_PEAK = 0.12  # Two overlapping poles are one mode if a single pole gives their peak to within this share.
LEAST_PROMINENCE = 0.6  # A pole with a lower peak than this share of all the rest is a bump on a flank.
POLISH_WIDTHS = 3.0  # Half widths to either side of a peak, which hold 80 % of its energy.
MOST_POLES = 56
MOST_DAMPING = 0.5
REMAINDER_DEGREE = 7
GROUP_WIDTH = 0.1  # Lines are averaged in groups this share of their distance to the nearest pole: an error of 0.1 %.


@dataclass(frozen=True)
class Spectra:
    frequency_hz: FloatArray  # Positive and rising.
    values: ComplexArray  # (records, lines)
    noise: FloatArray  # The standard deviation at each line.
    narrow: bool = False  # The band holds one peak, and the remainder is a constant.


@dataclass(frozen=True)
class PoleFit:
    poles: ComplexArray  # Those that make a distinct peak.
    residues: ComplexArray  # (records, poles)
    error: FloatArray  # The standard error of each pole's real and of its imaginary part, in hertz.
    minor_poles: ComplexArray  # The rest of the fit: bumps on other modes' flanks, and what lies outside the band.
    fitted: ComplexArray  # (records, lines)


def fit_poles(spectra: Spectra) -> PoleFit:
    """As many poles as the spectra support."""
    data = _with_model_error(spectra)
    poles = np.empty(0, dtype=complex)
    tried = np.empty(0, dtype=complex)
    for _ in range(MOST_POLES):
        left_over = data.values - _Projection(_grouped(data, poles), poles).evaluate(data.frequency_hz)
        new = _candidates(data, left_over, tried)[: MOST_POLES - len(poles)]
        if not len(new):
            break
        poles = _pruned(data, _refined(data, np.append(poles, new), steps=8))
        tried = np.append(tried, new)
    poles = _pruned(data, _refined(data, poles, steps=20))
    return _polished(spectra, _Projection(_grouped(data, poles), poles))


def refit_once(spectra: Spectra, poles: ComplexArray) -> tuple[ComplexArray, FloatArray, FloatArray]:
    """What one tap says about poles found from all: where a Gauss-Newton step puts them, their errors and sizes."""
    fit = _Projection(_grouped(_with_model_error(spectra), poles), poles)
    return poles + _step(*fit.normal_equations(), damping=1e-6), np.sqrt(fit.variance()), _size(fit.residues)


def _size(values: ComplexArray) -> FloatArray:
    return np.sqrt(np.mean(np.abs(values) ** 2, axis=0))


def _with_model_error(spectra: Spectra) -> Spectra:
    size = _size(spectra.values)
    noise = np.hypot(spectra.noise, MODEL_ERROR * size) + 1e-9 * size.max()
    return Spectra(spectra.frequency_hz, spectra.values, noise)


def _grouped(data: Spectra, poles: ComplexArray) -> Spectra:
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
    values = np.add.reduceat(weight * data.values, starts, axis=1) / total
    return Spectra(np.add.reduceat(weight * f, starts) / total, values, total**-0.5)


def _fractions(f: FloatArray, poles: ComplexArray, power: int) -> ComplexArray:
    """Columns for the real parts of the residues, then for their imaginary parts."""
    upper, lower = (1 / (1j * f[:, None] - p) ** power for p in (poles, poles.conj()))
    return np.hstack([upper + lower, 1j * (upper - lower)])


class _Projection:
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
            return np.column_stack([_fractions(f, self.poles, 1), np.ones(len(f)), np.full(len(f), 1j)])
        x = f / self.data.frequency_hz[-1]
        smooth = np.polynomial.chebyshev.chebvander(x, REMAINDER_DEGREE) * 1j ** (np.arange(REMAINDER_DEGREE + 1) % 2)
        return np.column_stack([_fractions(f, self.poles, 1), smooth, 1j / x, 1 / x**2])

    def _weighted(self, columns: ComplexArray) -> FloatArray:
        scaled = columns / self.data.noise[:, None]
        return np.vstack([scaled.real, scaled.imag])

    def evaluate(self, f: FloatArray) -> ComplexArray:
        parts = np.array_split(f, len(f) // 4096 + 1)
        return np.vstack([self._basis(part) @ self.coefficients for part in parts]).T

    def normal_equations(self) -> tuple[FloatArray, FloatArray]:
        """J'J and J'r for the poles' real parts, then their imaginary parts."""
        slopes = self._weighted(_fractions(self.data.frequency_hz, self.poles, 2))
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
        pairs = np.arange(count)[:, None] + [0, count]
        solution = (self.coefficients * self.scale[:, None])[pairs]
        blocks = self.inverse[pairs[:, :, None], pairs[:, None, :]]
        return np.sum(solution * (np.linalg.pinv(blocks) @ solution), axis=(1, 2))


def _damped_inverse(matrix: FloatArray, damping: float) -> FloatArray:
    scale = np.sqrt(np.diag(matrix)) + 1e-150
    return np.linalg.inv(matrix / np.outer(scale, scale) + damping * np.eye(len(scale))) / np.outer(scale, scale)


def _step(matrix: FloatArray, gradient: FloatArray, *, damping: float) -> ComplexArray:
    real, imag = np.split(_damped_inverse(matrix, damping) @ gradient, 2)
    return real + 1j * imag


def _spacing(data: Spectra, at_hz: FloatArray) -> FloatArray:
    return np.interp(at_hz, data.frequency_hz, np.gradient(data.frequency_hz))


def _refined(data: Spectra, poles: ComplexArray, *, steps: int) -> ComplexArray:
    if not len(poles):
        return poles
    f, spacing = data.frequency_hz, _spacing(data, poles.imag)
    grouped = _grouped(data, poles)
    best, damping = _Projection(grouped, poles), 1e-3
    for _ in range(steps):
        equations = best.normal_equations()
        while damping < 1e3:
            step = _step(*equations, damping=damping)
            reach = 0.7 * np.maximum(-best.poles.real, spacing)  # A resonance is linear in its pole only this far.
            moved = best.poles + step * np.minimum(1, reach / (np.abs(step) + 1e-300))
            centre = np.clip(moved.imag, f[0] / 2, 1.2 * f[-1])
            width = np.clip(-moved.real, 1e-3 * spacing, MOST_DAMPING * centre)
            trial = _Projection(grouped, -width + 1j * centre)
            if trial.cost < best.cost:
                break
            damping *= 10
        else:
            break
        gain, best, damping = best.cost - trial.cost, trial, damping / 10
        if gain < 0.05 + 1e-4 * best.cost:
            break
    return best.poles


def _threshold(records: int) -> float:
    return DETECTION + 2.5 * (records - 1)


def _candidates(data: Spectra, left_over: ComplexArray, tried: ComplexArray) -> ComplexArray:
    """The strongest resonances in `left_over`, clear of each other and unlike those already tried."""
    # The matched filter is a convolution on evenly spaced lines, which an imported response may not have.
    f = data.frequency_hz
    grid = np.linspace(f[0], f[-1], min(round((f[-1] - f[0]) / np.median(np.diff(f))) + 1, 4 * len(f)))
    spacing = grid[1] - grid[0]
    line = np.round((f - f[0]) / spacing).astype(int)
    size = fft.next_fast_len(2 * len(grid))
    weight = data.noise**-2
    rows = np.zeros((len(left_over) + 2, size), dtype=complex)
    np.add.at(rows.T, line, (np.vstack([left_over, np.ones(len(f)), _size(data.values)]) * weight).T)
    transform = fft.fft(rows)
    offset = fft.fftfreq(size, 1 / size)
    score, width = np.zeros(len(grid)), np.zeros(len(grid))
    for half_width in 0.4 * 2.5 ** np.arange(np.log(len(grid) / 4) / np.log(2.5)):
        # A resonance's tails are left out: they would gather the misfit of distant modes.
        kernel = np.exp(-((offset / (8 * half_width + 4)) ** 2)) / (1 + 1j * offset / half_width)
        match = np.sum(np.abs(fft.ifft(transform[:-2] * fft.fft(kernel))[:, : len(grid)]) ** 2, axis=0)
        norm, level = fft.ifft(transform[-2:] * fft.fft(np.abs(kernel) ** 2))[:, : len(grid)].real
        power = match / np.maximum(norm, 1e-12 * norm.max())
        better = (power > score) & (match > len(left_over) * (VISIBLE * level) ** 2)
        better &= half_width * spacing < MOST_DAMPING * grid
        for pole in tried[np.abs(np.log(-tried.real / (half_width * spacing))) < 1]:
            better &= np.abs(grid - pole.imag) > -pole.real + spacing
        score[better], width[better] = power[better], half_width * spacing
    found: list[complex] = []
    enough = max(_threshold(len(left_over)), 0.1 * score.max())
    while len(found) < 6 and score.max() > enough:
        best = int(np.argmax(score))
        found.append(complex(-width[best], grid[best]))
        score[np.abs(grid - grid[best]) < 8 * (np.maximum(width, width[best]) + spacing)] = 0
    return np.array(found, dtype=complex)


def _peaks(poles: ComplexArray, residues: ComplexArray, spacing: FloatArray) -> ComplexArray:
    """Each pole's own term at its frequency, or as near to it as the lines are sure to come."""
    return residues / (-poles.real + 0.5j * spacing)


def _pruned(data: Spectra, poles: ComplexArray) -> ComplexArray:
    """Without the poles that the others make needless."""
    grouped = _grouped(data, poles)
    while len(poles):
        fit = _Projection(grouped, poles)
        level = np.interp(poles.imag, data.frequency_hz, _size(data.values))
        visible = _size(_peaks(poles, fit.residues, _spacing(data, poles.imag))) > VISIBLE * level
        gains = fit.gains() * visible
        if gains.min() > 0.7 * _threshold(len(data.values)):
            break
        poles = _refined(data, np.delete(poles, np.argmin(gains)), steps=2)
    return poles


def _polished(spectra: Spectra, whole: _Projection) -> PoleFit:
    """Each distinct peak fitted again in its own band, with equal weights.

    Weights relative to the response find the weak modes, but let a strong mode's flanks decide its damping, and broad
    poles that only describe the model's error can trade places with it.
    """
    f, poles = spectra.frequency_hz, whole.poles
    fitted = whole.evaluate(f)
    width = np.maximum(-poles.real, _spacing(spectra, poles.imag))
    others = whole.evaluate(poles.imag) - whole.residues / -poles.real
    peaks = _size(_peaks(poles, whole.residues, _spacing(spectra, poles.imag)))
    distinct = (peaks > LEAST_PROMINENCE * _size(others)) & (poles.imag > f[0]) & (poles.imag < f[-1])
    apart = np.abs(poles.imag[:, None] - poles.imag) / (width[:, None] + width)
    apart[np.abs(np.log(width[:, None] / width)) > np.log(8)] = np.inf  # A spike on a hump is no part of it.
    count, label = connected_components((apart < 1.5) & distinct[:, None] & distinct)
    parts = [PoleFit(poles[:0], whole.residues[:, :0], width[:0], poles[:0], fitted)]
    # A bump on a peak's flank is left in that peak's data.
    reach = np.where(distinct, apart, np.inf)
    absorbed = reach.min(axis=1, initial=np.inf) < 2
    for members in (np.flatnonzero(distinct & (label == i)) for i in range(count)):
        if not len(members):
            continue
        own = absorbed & np.isin(reach.argmin(axis=1), members)
        band = (np.abs(f[:, None] - poles.imag[members]) <= POLISH_WIDTHS * width[members]).any(axis=1)
        residues = whole.residues[:, own]
        terms = np.hstack([residues.real, residues.imag]) @ _fractions(f[band], poles[own], 1).T
        values = spectra.values[:, band] - fitted[:, band] + terms
        noise = np.hypot(spectra.noise[band], MODEL_ERROR * _size(terms).max())
        if np.count_nonzero(band) > 2 * len(members) + 2:
            parts.append(_described(_merged(Spectra(f[band], values, noise, narrow=True), poles[members])))
    return PoleFit(
        np.concatenate([part.poles for part in parts]),
        np.hstack([part.residues for part in parts]),
        np.concatenate([part.error for part in parts]),
        poles[~absorbed],
        fitted,
    )


def _merged(data: Spectra, poles: ComplexArray) -> _Projection:
    """The fit with one pole for each peak that two share, where one describes it nearly as well.

    A joint that softens with amplitude, or taps that differ a little, make one mode look like two.
    """
    best = _Projection(data, _refined(data, poles, steps=20))
    for i, j in combinations(range(len(poles)), 2):
        pair = best.poles[[i, j]]
        if abs(pair[0].imag - pair[1].imag) < max(-pair.real.sum(), _spacing(data, pair.imag)[0]):
            single = np.average(pair, weights=_size(best.residues)[[i, j]] / -pair.real)
            fewer = _refined(data, np.append(np.delete(best.poles, [i, j]), single), steps=20)
            before = best.evaluate(data.frequency_hz)
            change = _Projection(data, fewer).evaluate(data.frequency_hz) - before
            if _size(change).max() <= ONE_PEAK * _size(before).max():
                return _merged(data, fewer)
    return best


def _described(fit: _Projection) -> PoleFit:
    data, poles = fit.data, fit.poles
    f, spacing = data.frequency_hz, _spacing(data, poles.imag)
    fitted = fit.evaluate(f)
    variance = fit.variance()
    peaks = _size(_peaks(poles, fit.residues, spacing))
    for i, pole in enumerate(poles):
        # What the model misses near a mode does not average out over lines, and the fit has absorbed half of it.
        width = max(-pole.real, spacing[i])
        parts = np.array_split(np.flatnonzero(np.abs(f - pole.imag) <= 3 * width), 6)
        if len(parts[-1]):
            misfit = np.mean([np.abs((data.values - fitted)[:, part].mean(axis=1)) ** 2 for part in parts])
            chance = np.mean([np.mean(data.noise[part] ** 2) / len(part) for part in parts])
            variance[i] += max(misfit - chance, 0) * (2 * width / peaks[i]) ** 2
    return PoleFit(poles, fit.residues, np.sqrt(variance), poles[:0], fitted)
