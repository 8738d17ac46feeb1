"""The tap test: from hits or a measured frequency response to modes with intervals."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import FloatArray
from engine.dsp.frf import DERIVATIVES, Response, h1, line_noise
from engine.dsp.hits import Hit, Verdict
from engine.errors import WallwatchError
from engine.estimation.estimates import Interval
from engine.estimation.intervals import interval_around
from engine.estimation.modal_fit import PoleFit, fit_poles, refit_once
from engine.estimation.modal_model import Spectra

BAND_HZ = (8.0, 12_000.0)  # Modes from 20 Hz to 10 kHz, with room for their flanks.
LEAST_LINES = 24
USABLE_FORCE = 0.02  # Of the force spectrum's peak. Below it a hammer excites too little to trust.
FORCE_ERROR = 0.002  # Of the same peak: what its window and its own resonance add to a hammer's spectrum.
MOST_DAMPING = 0.2
FAINT = 0.005  # Of the strongest mode, in both peak and first amplitude. Below it a line may be a sensor's distortion.
RUNG_OUT = 0.02  # The level at the end of a record, as a share of that at its start.
LEAST_DECAY = 0.25  # Nepers over the record. What fades less is a steady tone, such as mains hum.
SYSTEMATIC = 0.01  # Of a mode's half width: damping is never viscous to better than this.
CALIBRATION_ERROR = 0.03  # The standard error of a hammer's and a sensor's sensitivities together.
MOST_RECORDS = 4  # Ring-downs are condensed into this many, which hold all that is independent in them.
MOST_COMPARED = 12


@dataclass(frozen=True)
class Calibration:
    """What turns a response per force, as recorded, into SI units."""

    kind: str  # A key of `DERIVATIVES`.
    scale: float

    @staticmethod
    def of(kind: str | None, response_scale: float | None, force_scale: float | None) -> "Calibration | None":
        """From the SI units at a value of 1 on each channel, if all is known."""
        if kind in DERIVATIVES and response_scale and force_scale:
            return Calibration(kind, response_scale / force_scale)
        return None


@dataclass(frozen=True)
class TapMode:
    frequency_hz: Interval
    damping_ratio: Interval
    stiffness_n_per_m: Interval | None  # Between the tapped point and the sensor.
    strength: float  # Its peak, as a share of the highest one's.


@dataclass(frozen=True)
class TapResult:
    modes: tuple[TapMode, ...]
    response: Response  # H1 with a hammer, else the ring-downs' mean amplitude spectrum.
    fitted: FloatArray  # The fitted magnitude at the same lines.
    averages: int
    per_force: bool
    notes: tuple[str, ...] = ()


def fit_hits(hits: Sequence[Hit], *, rate_hz: float, calibration: Calibration | None = None) -> TapResult:
    """The modes in the good hits. A stiffness takes a hammer channel and a calibration."""
    good = [hit for hit in hits if hit.verdict == Verdict.GOOD]
    if not good:
        raise WallwatchError(_why_none(hits))
    # All records need one length. Noise after the ringing only lowers the coherence, but a slow mode may hide in it.
    wanted = min(max(4 * max(hit.ring_samples for hit in good), 0.5 * rate_hz), max(len(hit.response) for hit in good))
    typical = min(wanted, np.median([len(hit.response) for hit in good]))
    used = [hit for hit in good if len(hit.response) >= 0.6 * typical]
    samples = int(min(wanted, *(len(hit.response) for hit in used)))
    if used[0].force is None:
        result = _fit_ring_downs(used, samples, rate_hz)
    else:
        result = _fit_impacts(used, samples, rate_hz, calibration)
    rejected = Counter(hit.verdict for hit in hits if hit.verdict != Verdict.GOOD)
    rejected.update([Verdict.SHORT] * (len(good) - len(used)))
    notes = [f"Left out {count} of {len(hits)} taps, {why}: {why.advice}." for why, count in rejected.items()]
    return replace(result, notes=(*notes, *result.notes))


def fit_response(responses: Sequence[Response], *, calibration: Calibration | None = None) -> TapResult:
    """The modes in the mean of frequency responses measured elsewhere, all on the same lines."""
    f = responses[0].frequency_hz
    if any(not np.array_equal(response.frequency_hz, f) for response in responses):
        raise WallwatchError("The responses have different frequency lines. Fit them one at a time.")
    values = np.array([response.values for response in responses])
    f, first = np.unique(f, return_index=True)
    values = values[:, first]
    lines = _band(f, np.isfinite(values).all(axis=0) & (values != 0).any(axis=0))
    f, values = f[lines], values[:, lines]
    mean = values.mean(axis=0, keepdims=True)
    # Some analysers take time as exp(-j w t), which turns the phase the other way through every resonance.
    turns = mean[:, 1:] * mean[:, :-1].conj()
    if np.sum(np.sin(np.angle(turns)) * np.abs(turns) / (line_noise(mean)[1:] ** 2 + 0.01 * np.abs(turns))) > 0:
        mean, values = mean.conj(), values.conj()
    fit = fit_poles(Spectra(f, mean, line_noise(mean)))
    singles = [Spectra(f, row[None], line_noise(row[None])) for row in values]
    modes = _modes(fit, singles, f, calibration=calibration)
    note = "An exponential window applied by the analyser would add to the damping found here."
    stated = responses[0].coherence if len(responses) == 1 else None
    coherence = None if stated is None else stated[first][lines]
    return TapResult(modes, Response(f, mean[0], coherence), np.abs(fit.fitted[0]), len(values), True, (note,))


def _why_none(hits: Sequence[Hit]) -> str:
    if not hits:
        return "No tap was found. Check the channel, and record a sharp tap and the ringing after it."
    counts = Counter(hit.verdict for hit in hits)
    reasons = "; ".join(f"{count} {verdict} ({verdict.advice})" for verdict, count in counts.items())
    return f"No tap can be used: {reasons}."


def _band(f: FloatArray, usable: np.ndarray) -> np.ndarray:
    lines = usable & (f >= BAND_HZ[0]) & (f <= BAND_HZ[1])
    if np.count_nonzero(lines) < LEAST_LINES:
        raise WallwatchError(
            f"There are too few lines between {BAND_HZ[0]:g} and {BAND_HZ[1]:g} Hz to fit modes. "
            "Check the sample rate, record for longer, or use a harder hammer tip."
        )
    return lines


def _fit_ring_downs(hits: Sequence[Hit], samples: int, rate_hz: float) -> TapResult:
    samples = min(samples, *(len(hit.response) - hit.free_from for hit in hits))
    f = np.fft.rfftfreq(samples, 1 / rate_hz)
    lines = _band(f, f < 0.48 * rate_hz)
    f = f[lines]
    spectra = np.array([np.fft.rfft(hit.response[hit.free_from :][:samples])[lines] for hit in hits]) / rate_hz
    # Real, orthogonal mixtures of ring-downs are ring-downs of the same modes with the same noise.
    noise = line_noise(spectra)
    whitened = spectra / (noise + 1e-3 * np.abs(spectra).max())
    mixtures = np.linalg.eigh((whitened @ whitened.conj().T).real)[1][:, -MOST_RECORDS:]
    fit = fit_poles(Spectra(f, mixtures.T @ spectra, noise))
    modes = _modes(fit, [Spectra(f, row[None], noise) for row in spectra], f, duration_s=samples / rate_hz)
    measured, fitted = (np.linalg.norm(rows, axis=0) / np.sqrt(len(hits)) for rows in (spectra, fit.fitted))
    return TapResult(modes, Response(f, measured.astype(complex)), fitted, len(hits), False)


def _fit_impacts(hits: Sequence[Hit], samples: int, rate_hz: float, calibration: Calibration | None) -> TapResult:
    f = np.fft.rfftfreq(samples, 1 / rate_hz)
    records = np.array([hit.response[:samples] for hit in hits])
    # A record that ends while the wall rings leaks. An exponential window on both signals moves every pole by a known
    # amount, and changes nothing else.
    share = max(samples // 20, 1)
    nepers = np.log(max(records[:, -share:].std() / records[:, :share].std() / RUNG_OUT, 1))
    window = np.exp(-nepers * np.arange(samples) / samples)
    pulses = [hit.force[:samples] for hit in hits if hit.force is not None]
    force = np.array([np.fft.rfft(pulse * window[: len(pulse)], samples) for pulse in pulses])
    level = np.linalg.norm(force, axis=0) / np.linalg.norm(force, axis=0).max()
    lines = _band(f, (f < 0.48 * rate_hz) & (f <= f[level > USABLE_FORCE / 2][-1]))
    f, force, level = f[lines], force[:, lines], level[lines]
    motion = np.fft.rfft(records * window)[:, lines]
    noise = line_noise(np.fft.rfft(records)[:, lines])  # The window would make noise look smooth.

    def spectra(rows: slice) -> Spectra:
        values = h1(f, force[rows], motion[rows]).values
        size = np.linalg.norm(force[rows], axis=0) + 1e-300
        foreseen = np.hypot(noise, FORCE_ERROR * size.max() * np.abs(values)) / size
        return Spectra(f, values[None], np.maximum(foreseen, line_noise(values[None])))

    fit = fit_poles(spectra(slice(None)))
    singles = [spectra(slice(i, i + 1)) for i in range(len(hits))]
    modes = _modes(
        fit, singles, f, duration_s=samples / rate_hz, window_nepers=nepers, calibration=calibration, force_level=level
    )
    note = f"The hammer excites up to {f[level > USABLE_FORCE][-1]:.0f} Hz. A harder tip reaches higher."
    notes = (note,) if f[-1] < min(5000, 0.4 * rate_hz) else ()
    return TapResult(modes, h1(f, force, motion), np.abs(fit.fitted[0]), len(hits), True, notes)


def _scatter(fit: PoleFit, singles: Sequence[Spectra]) -> tuple[FloatArray, FloatArray]:
    """The standard errors that differences between taps add: to the poles in hertz, and to the residues as a share."""
    if len(singles) < 2 or not len(fit.poles):
        return np.zeros(len(fit.poles)), np.zeros(len(fit.poles))
    fits = [refit_once(single, np.append(fit.poles, fit.minor_poles)) for single in singles[:MOST_COMPARED]]
    poles, errors, sizes = (np.array(rows)[:, : len(fit.poles)] for rows in zip(*fits, strict=True))
    weight = errors**-2
    total = weight.sum(axis=0)
    spread = np.sum(weight * np.abs(poles - np.sum(weight * poles, axis=0) / total) ** 2, axis=0) / (len(fits) - 1) / 2
    return np.sqrt(np.maximum(spread - 1, 0) / total), sizes.std(axis=0, ddof=1) / sizes.mean(axis=0) / len(fits) ** 0.5


def _modes(
    fit: PoleFit,
    singles: Sequence[Spectra],
    f: FloatArray,
    *,
    duration_s: float = np.inf,
    window_nepers: float = 0.0,
    calibration: Calibration | None = None,
    force_level: FloatArray | None = None,
) -> tuple[TapMode, ...]:
    """The poles that are resonances of the structure: distinct, decaying, well determined and inside the band."""
    poles = fit.poles + window_nepers / (2 * np.pi * duration_s)
    natural_hz, width = np.abs(poles), -poles.real
    pole_scatter, residue_scatter = _scatter(fit, singles)
    error = np.sqrt(fit.error**2 + pole_scatter**2 + (SYSTEMATIC * fit.poles.real) ** 2)
    decay = 2 * np.pi * width * duration_s
    real = (width < MOST_DAMPING * natural_hz) & (error < 0.35 * width)
    real &= (decay > LEAST_DECAY) & (natural_hz - width > f[1]) & (natural_hz + width < f[-2])
    if force_level is not None:
        real &= np.interp(natural_hz, f, force_level) > USABLE_FORCE
    if not real.any():
        raise WallwatchError("No mode stands out of the noise. Check the channel, tap harder or move the sensor.")
    # A record that ends while a mode still rings holds only part of its peak.
    ending = np.exp(2 * np.pi * fit.poles * duration_s) if np.isfinite(duration_s) else 0
    residue = np.linalg.norm(fit.residues, axis=0) / np.abs(1 - ending)
    peak = residue / np.abs(width)
    real &= (peak > FAINT * peak[real].max()) | (residue > FAINT * residue[real].max())
    modes = []
    for i in np.flatnonzero(real):
        stiffness = None
        if calibration:
            # In hertz, a receptance's residue is f_n^2 / (2 j k f_d).
            receptance = residue[i] * calibration.scale / (2 * np.pi * natural_hz[i]) ** DERIVATIVES[calibration.kind]
            stiffness = interval_around(
                natural_hz[i] ** 2 / (2 * fit.poles[i].imag * receptance),
                float(np.linalg.norm([error[i] / width[i], residue_scatter[i], CALIBRATION_ERROR])),
            )
        frequency = interval_around(natural_hz[i], error[i] / natural_hz[i])
        damping = interval_around(width[i] / natural_hz[i], error[i] / width[i])
        modes.append(TapMode(frequency, damping, stiffness, float(peak[i] / peak[real].max())))
    return tuple(sorted(modes, key=lambda mode: mode.frequency_hz.value))
