"""Frequency responses: the H1 estimate with its coherence, and the noise on a spectrum."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import ComplexArray, FloatArray

# How many times a sensor of each kind differentiates the displacement. A microphone has no such calibration.
DERIVATIVES = {"displacement": 0, "velocity": 1, "accelerometer": 2}
NOISE_BLOCK = 48  # Lines. A sharp peak spoils a few of them, which the median ignores.


@dataclass(frozen=True)
class Response:
    frequency_hz: FloatArray
    values: ComplexArray
    coherence: FloatArray | None = None  # It takes two averages or more.


def h1(frequency_hz: FloatArray, force: ComplexArray, response: ComplexArray) -> Response:
    """H1 = G_fx / G_ff from spectra shaped (averages, lines). Noise on the response averages out of it."""
    tiny = np.finfo(float).tiny
    cross = np.sum(force.conj() * response, axis=0)
    force_power = np.sum(np.abs(force) ** 2, axis=0)
    coherence = np.abs(cross) ** 2 / (force_power * np.sum(np.abs(response) ** 2, axis=0) + tiny)
    return Response(frequency_hz, cross / (force_power + tiny), coherence if len(force) > 1 else None)


def line_noise(spectra: ComplexArray) -> FloatArray:
    """The standard deviation of the noise at each line of spectra shaped (records, lines).

    A structure's response is smooth from line to line and noise is not, so second differences hold only the noise.
    """
    rough = np.abs(np.diff(spectra, 2, axis=1)) ** 2 / 6
    blocks = np.array_split(np.arange(rough.shape[1]), max(rough.shape[1] // NOISE_BLOCK, 1))
    power = np.array([np.median(rough[:, block]) for block in blocks]) / np.log(2)  # An exponential's median.
    return np.sqrt(np.interp(np.arange(spectra.shape[1]), [block.mean() + 1 for block in blocks], power))
