"""The poles that measured spectra hold, with their uncertainty.

Poles are added where a matched filter finds a resonance in what is left over, and refined together. Each distinct
peak is then fitted again in its own band.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import fft
from scipy.sparse.csgraph import connected_components

from engine.arrays import ComplexArray, FloatArray
from engine.estimation.modal_model import (
    MOST_DAMPING,
    Projection,
    Spectra,
    fractions,
    group_lines,
    line_spacing,
    pole_step,
    refined,
    rms,
)

MODEL_ERROR = 0.02  # No real structure is linear and viscous to better than this share of its response.
DETECTION = 22.0  # A matched filter's output power, in noise powers, that noise alone does not reach in 1e6 trials.
VISIBLE = 0.06  # A pole that changes the response by less than this share describes the model's error.
ONE_PEAK = 0.12  # Two overlapping poles are one mode if a single pole gives their peak to within this share.
LEAST_PROMINENCE = 0.6  # A pole with a lower peak than this share of all the rest is a bump on a flank.
POLISH_WIDTHS = 3.0  # Half widths to either side of a peak, which hold 80 % of its energy.
REST_ERROR = 0.1  # How well the flanks of the other modes are known under a peak.
MOST_POLES = 56
IDLE_ROUNDS = 4  # After so many without one more pole, what is left over is no resonance.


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
    counts = [0]
    while len(counts) <= IDLE_ROUNDS or max(counts[-IDLE_ROUNDS:]) > max(counts[:-IDLE_ROUNDS]):
        left_over = data.values - Projection(group_lines(data, poles), poles).evaluate(data.frequency_hz)
        new = _candidates(data, left_over, tried)[: MOST_POLES - len(poles)]
        if not len(new):
            break
        poles = _pruned(data, refined(data, np.append(poles, new), steps=8))
        tried = np.append(tried, new)
        counts.append(len(poles))
    poles = _pruned(data, refined(data, poles, steps=20))
    return _polished(spectra, Projection(group_lines(data, poles), poles))


def refit_once(spectra: Spectra, poles: ComplexArray) -> tuple[ComplexArray, FloatArray, FloatArray]:
    """What one tap says about poles found from all: where a Gauss-Newton step puts them, their errors and sizes."""
    fit = Projection(group_lines(_with_model_error(spectra), poles), poles)
    return poles + pole_step(*fit.normal_equations(), damping=1e-6), np.sqrt(fit.variance()), rms(fit.residues)


def _with_model_error(spectra: Spectra) -> Spectra:
    size = rms(spectra.values)
    noise = np.hypot(spectra.noise, MODEL_ERROR * size) + 1e-9 * size.max()
    return Spectra(spectra.frequency_hz, spectra.values, noise)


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
    np.add.at(rows.T, line, (np.vstack([left_over, np.ones(len(f)), rms(data.values)]) * weight).T)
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
    grouped = group_lines(data, poles)
    while len(poles):
        fit = Projection(grouped, poles)
        level = np.interp(poles.imag, data.frequency_hz, rms(data.values))
        visible = rms(_peaks(poles, fit.residues, line_spacing(data, poles.imag))) > VISIBLE * level
        gains = fit.gains() * visible
        if gains.min() > 0.7 * _threshold(len(data.values)):
            break
        poles = refined(data, np.delete(poles, np.argmin(gains)), steps=2)
    return poles


def _polished(spectra: Spectra, whole: Projection) -> PoleFit:
    """Each distinct peak fitted again in its own band, with equal weights.

    Weights relative to the response find the weak modes, but let a strong mode's flanks decide its damping, and broad
    poles that only describe the model's error can trade places with it.
    """
    f, poles = spectra.frequency_hz, whole.poles
    fitted = whole.evaluate(f)
    width = np.maximum(-poles.real, line_spacing(spectra, poles.imag))
    others = whole.evaluate(poles.imag) - whole.residues / -poles.real
    peaks = rms(_peaks(poles, whole.residues, line_spacing(spectra, poles.imag)))
    distinct = (peaks > LEAST_PROMINENCE * rms(others)) & (poles.imag > f[0]) & (poles.imag < f[-1])
    apart = np.abs(poles.imag[:, None] - poles.imag) / (width[:, None] + width)
    apart[np.abs(np.log(width[:, None] / width)) > np.log(8)] = np.inf  # A spike on a hump is no part of it.
    in_each_others_band = np.abs(poles.imag[:, None] - poles.imag) < POLISH_WIDTHS * np.minimum(width[:, None], width)
    count, label = connected_components(in_each_others_band & np.isfinite(apart) & distinct[:, None] & distinct)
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
        terms = np.hstack([residues.real, residues.imag]) @ fractions(f[band], poles[own], 1).T
        values = spectra.values[:, band] - fitted[:, band] + terms
        noise = np.hypot(spectra.noise[band], MODEL_ERROR * rms(terms).max())
        if np.count_nonzero(band) > 2 * len(members) + 2:
            merged = _merged(Spectra(f[band], values, noise, narrow=True), poles[members])
            parts.append(_described(merged, rest=rms(fitted[:, band] - terms)))
    return PoleFit(
        np.concatenate([part.poles for part in parts]),
        np.hstack([part.residues for part in parts]),
        np.concatenate([part.error for part in parts]),
        poles[~absorbed],
        fitted,
    )


def _merged(data: Spectra, poles: ComplexArray) -> Projection:
    """The fit with one pole for each peak that two share, where one describes it nearly as well.

    A joint that softens with amplitude, or taps that differ a little, make one mode look like two.
    """
    best = Projection(data, refined(data, poles, steps=20))
    for i, j in combinations(range(len(poles)), 2):
        pair = best.poles[[i, j]]
        if abs(pair[0].imag - pair[1].imag) < max(-pair.real.sum(), line_spacing(data, pair.imag)[0]):
            single = np.average(pair, weights=rms(best.residues)[[i, j]] / -pair.real)
            fewer = refined(data, np.append(np.delete(best.poles, [i, j]), single), steps=20)
            before = best.evaluate(data.frequency_hz)
            change = Projection(data, fewer).evaluate(data.frequency_hz) - before
            if rms(change).max() <= ONE_PEAK * rms(before).max():
                return _merged(data, fewer)
    return best


def _described(fit: Projection, *, rest: FloatArray) -> PoleFit:
    """`rest` is the size of the other modes' share, which was taken from each line before this fit."""
    data, poles = fit.data, fit.poles
    f, spacing = data.frequency_hz, line_spacing(data, poles.imag)
    fitted = fit.evaluate(f)
    variance = fit.variance()
    peaks = rms(_peaks(poles, fit.residues, spacing))
    for i, pole in enumerate(poles):
        # What the model misses near a mode does not average out over lines, and the fit has absorbed half of it.
        width = max(-pole.real, spacing[i])
        variance[i] += (REST_ERROR * np.interp(pole.imag, f, rest) / peaks[i] * pole.real) ** 2
        parts = np.array_split(np.flatnonzero(np.abs(f - pole.imag) <= 3 * width), 6)
        if len(parts[-1]):
            misfit = np.mean([np.abs((data.values - fitted)[:, part].mean(axis=1)) ** 2 for part in parts])
            chance = np.mean([np.mean(data.noise[part] ** 2) / len(part) for part in parts])
            variance[i] += max(misfit - chance, 0) * (2 * width / peaks[i]) ** 2
    return PoleFit(poles, fit.residues, np.sqrt(variance), poles[:0], fitted)
