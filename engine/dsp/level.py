"""The level meter, and calibration against a known tone."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import FloatArray
from engine.errors import WallwatchError

FLOOR_DB = -140.0
MIN_TONE_S = 0.2
MIN_TONE_SHARE = 0.9  # With less of the power in the tone, the calibrator is off, loose or drowned.
TONE_TOLERANCE = 0.05  # Calibrators hold their frequency to 1 or 2 %.


@dataclass(frozen=True)
class Level:
    """In dB relative to full scale, or to a sample value of 1 where the input states none."""

    rms_db: float  # Without the constant offset.
    peak_db: float
    clipped: bool


@dataclass(frozen=True)
class Calibration:
    full_scale: float  # SI units at a sample value of 1.
    tone_hz: float


def measure_level(signal: FloatArray, *, clip_level: float | None = None) -> Level:
    """The level of one channel. Missing samples are left out."""
    signal = signal[np.isfinite(signal)] / (clip_level or 1.0)
    if not len(signal):
        return Level(FLOOR_DB, FLOOR_DB, False)
    peak = float(np.abs(signal).max())
    rms_db, peak_db = 20 * np.log10(np.maximum([signal.std(), peak], 10 ** (FLOOR_DB / 20)))
    return Level(float(rms_db), float(peak_db), clip_level is not None and peak >= 0.999)


def calibrate(
    signal: FloatArray, *, rate_hz: float, rms: float, tone_hz: float | None = None, clip_level: float | None = None
) -> Calibration:
    """The scale of a channel that holds a calibrator's tone, whose true RMS value in SI units is `rms`."""
    if len(signal) < MIN_TONE_S * rate_hz or not np.isfinite(signal).all():
        raise WallwatchError("The calibration tone is too short or has gaps. Hold the calibrator on and try again.")
    if measure_level(signal, clip_level=clip_level).clipped:
        raise WallwatchError("The calibration tone clips. Lower the gain and try again.")
    window = np.hanning(len(signal))
    power = np.abs(np.fft.rfft((signal - signal.mean()) * window)) ** 2
    peak = int(power.argmax())
    lobe = np.arange(max(peak - 4, 0), min(peak + 5, len(power)))
    if power[lobe].sum() <= MIN_TONE_SHARE * power.sum():
        raise WallwatchError("No clear tone was found. Switch the calibrator on, seat the sensor and try again.")
    found_hz = float(lobe @ power[lobe] / power[lobe].sum() * rate_hz / len(signal))
    if tone_hz is not None and abs(found_hz / tone_hz - 1) > TONE_TOLERANCE:
        raise WallwatchError(
            f"The tone is at {found_hz:.0f} Hz, not {tone_hz:g} Hz. Check the calibrator and the sample rate."
        )
    mean_square = 2 * power[lobe].sum() / (len(signal) * (window @ window))  # Parseval.
    return Calibration(rms / float(np.sqrt(mean_square)), found_hz)
