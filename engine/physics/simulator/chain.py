"""From the wall's motion to samples: sensors, room, converter filter, noise and quantisation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import soxr
from numba import njit
from scipy import signal

from engine.arrays import BoolArray, FloatArray
from engine.physics.simulator.scenario import Converter, Room, Scenario

# A dynamometer is trusted to about a third of its own resonance.
DYNAMOMETER_RESONANCE = 3.0
DYNAMOMETER_DAMPING = 0.05
DYNAMOMETER_HZ = 1000.0
CONVERTER_NOISE = 0.5  # In steps of the last bit.
TACHOMETER_DUTY = 0.2
RUMBLE_HZ = 200.0
DRIFT_HZ = 0.3
# The level of a cut is that of its quieter stretches, so that chatter does not raise the noise.
QUIET_PERCENTILE = 25
LEVEL_BLOCK_S = 0.05


@dataclass(frozen=True)
class Background:
    """A shop's own recording of its machine running in air."""

    samples: FloatArray  # One channel.
    rate_hz: float


@njit(cache=True, nogil=True, fastmath=True)
def _decimate(samples: np.ndarray, taps: np.ndarray, factor: int) -> np.ndarray:
    out = np.empty((len(samples) - len(taps) + 1) // factor)
    for i in range(len(out)):
        window, total = samples[i * factor : i * factor + len(taps)], 0.0
        for k in range(len(taps)):
            total += taps[k] * window[k]
        out[i] = total
    return out


@lru_cache(maxsize=256)
def _converter_filter(kind: str, order: int, cutoff: float, oversampling: int) -> FloatArray:
    if kind == "fir":
        return signal.firwin(order * oversampling + 1, cutoff, window=("kaiser", 8.0), fs=oversampling)
    return signal.iirfilter(order, cutoff, rp=0.1, rs=80, btype="lowpass", ftype=kind, output="sos", fs=oversampling)


class Recursive:
    """Second-order sections that keep their state between blocks."""

    def __init__(self, sections: FloatArray) -> None:
        self._sections, self._state = sections, np.zeros((len(sections), 2))

    def __call__(self, samples: FloatArray) -> FloatArray:
        filtered, self._state = signal.sosfilt(self._sections, samples, zi=self._state)
        return filtered


class Decimator:
    _past: FloatArray

    def __init__(self, converter: Converter, oversampling: int) -> None:
        design = _converter_filter(converter.filter, converter.order, converter.cutoff, oversampling)
        self._analogue = None if converter.filter == "fir" else Recursive(design)
        self._taps, self._past, self._factor = design, np.zeros(len(design) - 1), oversampling

    def __call__(self, samples: FloatArray) -> FloatArray:
        if self._analogue:
            return self._analogue(samples)[:: self._factor]
        joined = np.concatenate([self._past, samples])
        self._past = joined[len(samples) :]
        return _decimate(joined, self._taps, self._factor)


class Echo:
    def __init__(self, room: Room, rate_hz: float) -> None:
        rng = np.random.default_rng(room.seed)
        time_s = np.arange(math.ceil(max([room.reverberation_s, *(d for d, _ in room.echoes)]) * rate_hz) + 2) / rate_hz
        # The tail builds up as reflections multiply, then decays.
        span_s = max(room.reverberation_s, 1e-6)
        tail = rng.standard_normal(len(time_s)) * 1e-3 ** (time_s / span_s) * np.minimum(time_s / (0.03 * span_s), 1)
        self._response = tail * room.tail_gain / max(float(np.linalg.norm(tail)), 1e-30)
        for delay_s, gain in ((0.0, 1.0), *room.echoes):
            self._response[round(delay_s * rate_hz)] += gain
        self._ringing = np.zeros(len(time_s) - 1)

    def __call__(self, samples: FloatArray) -> FloatArray:
        heard = signal.oaconvolve(samples, self._response)
        heard[: len(self._ringing)] += self._ringing
        self._ringing = heard[len(samples) :]
        return heard[: len(samples)]


class Chain:
    """The linear part of each sensor's path."""

    def __init__(self, scenario: Scenario, oversampling: int, rng: np.random.Generator) -> None:
        self._sensors, self._channels, self._rng = scenario.actual.sensor, scenario.channels, rng
        rate_hz = scenario.rate_hz
        self._decimators = [Decimator(scenario.converter, oversampling) for _ in self._sensors]
        self._force = Decimator(scenario.converter, oversampling) if any(c.room for c in self._channels) else None
        self._echoes = {i: Echo(c.room, rate_hz) for i, c in enumerate(self._channels) if c.room}
        self._cutting_gains: dict[int, FloatArray] = {}
        self._couplings, self._dynamometers = {}, {}
        for i, (sensor, channel) in enumerate(zip(self._sensors, self._channels, strict=True)):
            if channel.coupling_hz:
                pole = math.exp(-math.tau * channel.coupling_hz / rate_hz)
                self._couplings[i] = Recursive(np.array([[(1 + pole) / 2, -(1 + pole) / 2, 0, 1, -pole, 0]]))
            if sensor.kind == "force":
                omega = math.tau * DYNAMOMETER_RESONANCE * (sensor.bandwidth_hz or DYNAMOMETER_HZ)
                analogue = [omega**2], [1, 2 * DYNAMOMETER_DAMPING * omega, omega**2]
                self._dynamometers[i] = Recursive(np.hstack(signal.bilinear(*analogue, rate_hz * oversampling))[None])

    def sample(self, sensed: FloatArray, force: FloatArray, turns: FloatArray) -> FloatArray:
        """Bring steps down to samples. Returns a row for each sensor, then one for the force."""
        rows = []
        for i, sensor in enumerate(self._sensors):
            steps = self._dynamometers[i](force) if sensor.kind == "force" else sensed[i]
            if sensor.kind == "tachometer":
                at_steps = np.interp(
                    np.linspace(0, len(turns) - 1, len(force), endpoint=False), range(len(turns)), turns
                )
                steps = 1.0 * (at_steps * sensor.pulses_per_rev % 1 < TACHOMETER_DUTY)
            rows.append(self._decimators[i](steps))
        return np.array([*rows, self._force(force) if self._force else np.zeros(len(rows[0]))])

    def colour(self, sampled: FloatArray) -> FloatArray:
        """Add what happens between wall and wire: the cut's own sound, the room and the AC coupling."""
        signals, force = sampled[:-1], sampled[-1]
        for i, channel in enumerate(self._channels):
            if channel.room:
                # Part of the cut's sound follows the force, and part is the hiss of the chip, in step with it.
                clicks, hiss = np.diff(force, prepend=0), force * self._rng.standard_normal(len(force))
                if i not in self._cutting_gains:
                    level = channel.room.cutting_noise * signals[i].std() / math.sqrt(2)
                    self._cutting_gains[i] = level / np.maximum([clicks.std(), hiss.std()], 1e-30)
                signals[i] = self._echoes[i](signals[i] + self._cutting_gains[i] @ [clicks, hiss])
            if i in self._couplings:
                signals[i] = self._couplings[i](signals[i])
        return signals


def quiet_level(scenario: Scenario, clean: FloatArray, cutting: BoolArray) -> FloatArray:
    """Each sensor's root mean square in the quieter stretches of the cut. `cutting` is per frame."""
    cutting = np.repeat(cutting, clean.shape[1] // len(cutting))
    block = round(scenario.rate_hz * max(LEVEL_BLOCK_S, 60 / (scenario.actual.cut.spindle_rpm or math.inf)))
    in_cut = clean[:, cutting] if cutting.sum() >= block else clean
    block = min(block, in_cut.shape[1]) if cutting.any() else in_cut.shape[1]
    blocks = in_cut[:, : in_cut.shape[1] // block * block].reshape(len(clean), -1, block)
    return np.percentile(blocks.std(axis=2), QUIET_PERCENTILE, axis=1)


class Noise:
    """What each channel shows when the wall is still, as shares of its level."""

    def __init__(self, scenario: Scenario, rng: np.random.Generator, backgrounds: Sequence[Background]) -> None:
        self._scenario, self._rng, self._samples = scenario, rng, 0
        channels = scenario.channels
        self._phases = [rng.uniform(0, 1, len(c.tones) + len(c.spindle_tones) + 1) for c in channels]
        self._pole = math.exp(-math.tau * RUMBLE_HZ / scenario.rate_hz)
        self._rumble = [np.zeros(1) for _ in channels]
        self._background = backgrounds[int(rng.integers(len(backgrounds)))] if backgrounds else None

    def __call__(self, turns: FloatArray) -> FloatArray:
        rng, rate_hz, count = self._rng, self._scenario.rate_hz, len(turns)
        time_s = (self._samples + np.arange(count)) / rate_hz
        self._samples += count
        noise = np.zeros((len(self._scenario.channels), count))
        for i, channel in enumerate(self._scenario.channels):
            noise[i] = channel.hiss * rng.standard_normal(count, np.float32)
            if channel.rumble:
                scale = channel.rumble * math.sqrt(1 - self._pole**2)
                rumble, self._rumble[i] = signal.lfilter(
                    [scale], [1, -self._pole], rng.standard_normal(count), zi=self._rumble[i]
                )
                noise[i] += rumble
            lines: list[tuple[FloatArray, float]] = [
                (hz * time_s, level) for hz, level in (*channel.tones, (DRIFT_HZ, channel.drift)) if level
            ]
            if turns[-1] > turns[0]:
                lines += [(order * turns, level) for order, level in enumerate(channel.spindle_tones, 1)]
            for (cycles, level), phase in zip(lines, self._phases[i], strict=False):
                within = (cycles + phase - np.floor(cycles)).astype(np.float32)  # Single precision has a fast sine.
                noise[i] += math.sqrt(2) * level * np.sin(np.float32(math.tau) * within)
            if self._background and i in self._scenario.actual.vibration_columns:
                noise[i] += 2 * channel.hiss * self._recorded(self._background, count)
        return noise

    def _recorded(self, background: Background, count: int) -> FloatArray:
        """A random stretch of the background at the cut's rate, with a root mean square of 1."""
        needed = math.ceil((count + 1) * background.rate_hz / self._scenario.rate_hz) + 1
        start = self._rng.integers(max(len(background.samples) - needed, 0) + 1)
        stretch = np.resize(np.nan_to_num(background.samples[start : start + needed]), needed).astype(float)
        stretch = soxr.resample(stretch - stretch.mean(), background.rate_hz, self._scenario.rate_hz)[:count]
        return stretch / max(stretch.std(), 1e-30)


def digitise(analogue: FloatArray, converter: Converter, rng: np.random.Generator) -> tuple[FloatArray, FloatArray]:
    """Samples between -1 and 1 as (samples, sensors), and each sensor's full scale to two digits."""
    peaks = np.maximum(np.abs(analogue).max(axis=1), 1e-30) * converter.headroom
    unit = 10 ** (np.floor(np.log10(peaks)) - 1)
    full_scale = np.array([float(f"{value:.2g}") for value in np.ceil(peaks / unit) * unit])
    codes = 2 ** (converter.bits - 1)
    steps = analogue.T * (codes / full_scale) + CONVERTER_NOISE * rng.standard_normal(analogue.T.shape, np.float32)
    return np.clip(np.rint(steps), -codes, codes - 1) / codes, full_scale
