"""Turns a window of signal into candidate modes, each with the scale-free summary that the diffusion model reads.

Nothing here knows what the tracker believes: a belief that went into a summary would come back as evidence.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from engine.arrays import BoolArray, ComplexArray, FloatArray
from engine.dsp.bands import Band, without_tones
from engine.dsp.flights import Flights, ring_down, tooth_flights
from engine.dsp.floor import Floor
from engine.estimation.flight_evidence import FLIGHT_FEATURES, FlightEvidence
from engine.estimation.load import LOAD_FEATURES, Load
from engine.job import Job, SensorKind

# A model only understands the summary it was trained on. Raise this with any change to the numbers below.
SUMMARY_VERSION = 1

MOST_POLES, MOST_PEAKS = 9, 5
# Above this contrast the flights are clean, and the spectrum has nothing to add.
CLEAN_CONTRAST = 25.0
FEWEST_SAMPLES = 64
TO_VELOCITY = {"displacement": 1, "velocity": 0}  # Powers of the frequency. The other sensors follow acceleration.
NEAR_CELLS, FAR_CELLS, CLOSE_UP, HARMONICS = 12, 12, 11, 6
ALIAS_WIDTHS = np.array([0.008, 0.018])
# The summary's blocks of columns, in order. A block with nothing to say stays zero.
BLOCK_SIZES = {
    "setting": 11,
    "pole": 5,
    "load": LOAD_FEATURES,
    "flights": FLIGHT_FEATURES,
    "spectrum": FAR_CELLS + NEAR_CELLS + CLOSE_UP,
    "harmonics": 3 * HARMONICS - 2 + 3 * len(ALIAS_WIDTHS),
    "order": 4,
}
SUMMARY_SIZE = sum(BLOCK_SIZES.values())
BLOCKS = {
    name: slice(end - size, end)
    for (name, size), end in zip(BLOCK_SIZES.items(), accumulate(BLOCK_SIZES.values()), strict=True)
}


@dataclass(frozen=True)
class Window:
    signals: FloatArray  # (sensors, samples), at the recording's rate.
    kind: SensorKind
    tooth_hz: float | None  # None when nothing cuts: a tap, an exit, a shaker.
    flutes: int = 1
    tones_hz: tuple[float, ...] = ()
    load: Load | None = None
    spindle: bool = True  # False on a test rig, where no rotation adds lines of its own.


@dataclass(frozen=True)
class Summary:
    """One row per candidate."""

    y: FloatArray
    reference: FloatArray  # Frequency in Hz, damping ratio, and the relative scale of the error in each.
    strength: FloatArray  # The velocity that each contact adds to the mode, on any fixed scale; NaN if unknown.

    @staticmethod
    def empty() -> "Summary":
        return Summary(np.zeros((0, SUMMARY_SIZE), np.float32), np.zeros((0, 4)), np.zeros(0))

    @property
    def clean(self) -> bool:
        """Whether the flights were so clean that the spectrum was not consulted."""
        return not self.y[:, BLOCKS["spectrum"]].any()

    def only(self, rows: BoolArray) -> "Summary":
        return Summary(self.y[rows], self.reference[rows], self.strength[rows])


def listening_columns(job: Job, usable: Sequence[bool] = ()) -> list[int]:
    """The sensors to estimate from. A microphone's echo would only spoil what a sensor on the wall gives."""
    columns = [i for i in job.vibration_columns if not usable or usable[i]]
    return [i for i in columns if job.sensor[i].kind != "microphone"] or columns


def summarise(window: Window, band: Band) -> Summary:
    signals = band.decimate(window.signals)
    if signals.shape[1] < FEWEST_SAMPLES or not np.ptp(signals, axis=1).all():
        return Summary.empty()
    signals, unit = _balanced(signals)
    signals = without_tones(signals, _removable_tones(window, band, signals.shape[1]))
    period = band.rate_hz / window.tooth_hz if window.tooth_hz else None
    low, high = band.low_hz / band.rate_hz, band.high_hz / band.rate_hz

    flights = tooth_flights(signals, period=period) if period else ring_down(signals)
    evidence = FlightEvidence(flights, low, high, MOST_POLES) if flights else None
    poles, scale = (evidence.poles, evidence.errors) if evidence else (np.zeros(0, complex), np.zeros(0))
    ringing, floor = len(poles), None
    if not flights or flights.contrast < CLEAN_CONTRAST or window.kind == "microphone":
        floor = Floor(signals, period=period, flutes=window.flutes)
        peaks = 2 * np.pi * _other_peaks(floor, poles, low, high)
        poles = np.concatenate([poles, peaks * (-0.01 + 1j)])
        scale = np.concatenate([scale, np.maximum(0.004 * peaks, 1 / signals.shape[1])])
    if not len(poles):
        return Summary.empty()

    omega = np.abs(poles)
    scale = np.clip(scale, 2e-6 * omega, 0.02 * omega)
    # Noise can make a lightly damped pole unstable; the reference stays positive and near it.
    decay = (np.hypot(poles.real, 2 * scale) - poles.real) / 2 + 1e-5 * omega
    cycles = omega / (2 * np.pi)
    y = np.zeros((len(poles), SUMMARY_SIZE))
    y[:, BLOCKS["setting"]] = _setting(window, band, flights, signals.shape)
    tones = np.array([*window.tones_hz, np.inf]) / band.rate_hz
    on_tone = np.exp(-np.abs(cycles[:, None] - tones).min(axis=1) * signals.shape[1] / 3)
    y[:, BLOCKS["pole"]] = np.c_[np.log([cycles, cycles * signals.shape[1], scale / omega, decay / omega]).T, on_tone]
    if window.load:
        y[:, BLOCKS["load"]] = window.load.features(omega * band.rate_hz, window.tooth_hz)
    strength = np.full(len(poles), np.nan)
    if evidence and ringing:
        y[:ringing, BLOCKS["flights"]] = evidence.features(scale[:ringing])
        to_velocity = (omega[:ringing] * band.rate_hz) ** TO_VELOCITY.get(window.kind, -1)
        strength[:ringing] = evidence.strength * unit * to_velocity
    if floor:
        y[:, BLOCKS["spectrum"]] = _spectrum_features(floor, cycles)
    if floor and period:
        y[:, BLOCKS["harmonics"]] = _harmonic_features(floor, cycles)
    if period:
        y[:, BLOCKS["order"]] = _order_features(cycles * period, window.flutes)
    reference = np.column_stack([cycles * band.rate_hz, decay / omega, scale / omega, np.minimum(scale / decay, 0.5)])
    return Summary(np.nan_to_num(y).clip(-30, 30).astype(np.float32), reference, strength)


def _balanced(signals: FloatArray) -> tuple[FloatArray, float]:
    """Signals without their means and with like noise, so that a sensor counts by its quality; and the first's unit."""
    signals = signals - signals.mean(axis=1, keepdims=True)
    if len(signals) == 1:
        level = signals.std(axis=1)
    else:
        spectra = np.abs(np.fft.rfft(signals[:, -2048:] * np.hanning(min(signals.shape[1], 2048))))
        level = np.quantile(spectra, 0.2, axis=1) + 1e-5 * spectra.max(axis=1) + 1e-300
    return signals / level[:, None], float(level[0])


def _removable_tones(window: Window, band: Band, samples: int) -> FloatArray:
    """The machine's tones, but for those that a harmonic of the cut may hide under."""
    tones_hz = np.array([hz for hz in window.tones_hz if 2 / samples < hz / band.rate_hz < 0.49])
    if window.tooth_hz and len(tones_hz):
        spindle_hz = window.tooth_hz / window.flutes
        on_harmonic = np.abs(tones_hz - np.round(tones_hz / spindle_hz) * spindle_hz) < 2 * band.rate_hz / samples
        # Far below its modes a wall hardly accelerates, so there a line is the machine's even on a harmonic.
        negligible = (tones_hz < 0.5 * band.low_hz) & (window.kind in ("accelerometer", "microphone"))
        tones_hz = tones_hz[~on_harmonic | negligible]
    return tones_hz / band.rate_hz


def _other_peaks(floor: Floor, poles: ComplexArray, low: float, high: float) -> FloatArray:
    peaks, heights = floor.peaks(low, high)
    apart = np.all(np.abs(2 * np.pi * peaks[:, None] / np.abs(poles) - 1) > 0.004, axis=1)
    return peaks[apart][np.argsort(0.5 * np.log(peaks[apart]) - heights[apart])[:MOST_PEAKS]]


def _setting(window: Window, band: Band, flights: Flights | None, shape: tuple[int, ...]) -> list[float]:
    """What all candidates of a window share."""
    kinds = [float(window.kind == kind) for kind in ("displacement", "velocity", "microphone")]
    gate = [1, np.log(flights.contrast), flights.quiet_share, flights.samples.size / np.prod(shape)] if flights else []
    driven = bool(window.tooth_hz) if window.spindle else -1
    return [*kinds, driven, band.decimation > 1, np.log(shape[0]), np.log(shape[1]), *(gate or [0] * 4)]


def _spectrum_features(floor: Floor, cycles: FloatArray) -> FloatArray:
    far = floor.levels(cycles[:, None] * np.exp(np.linspace(-0.24, 0.24, FAR_CELLS + 1)))
    near = floor.levels(cycles[:, None] * np.exp(np.linspace(-0.048, 0.048, NEAR_CELLS + 1)))
    return np.column_stack([far, near, floor.close_up(cycles, CLOSE_UP)]) - near.mean(axis=1, keepdims=True)


def _harmonic_features(floor: Floor, cycles: FloatArray) -> FloatArray:
    lines = floor.harmonics(cycles, HARMONICS) + 1e-150
    level = floor.levels(cycles[:, None] * np.array([0.95, 1.05]))
    # The steps in phase from line to line, less the common one that only tells where the window began.
    steps = np.exp(1j * np.diff(np.angle(lines)))
    steps *= np.exp(-1j * np.angle(steps.sum(axis=1, keepdims=True)))
    poles, coherence = floor.open_loop_poles(cycles, ALIAS_WIDTHS[:, None] * cycles)
    relative = (poles / cycles - 1).T / 0.004
    return np.column_stack(
        [
            np.log(np.abs(lines)) - level / 2,
            steps.real,
            steps.imag,
            np.arcsinh(relative.real),
            np.arcsinh(relative.imag),
            coherence.T,
        ]
    )


def _order_features(orders: FloatArray, flutes: int) -> FloatArray:
    """Where each candidate lies among the tooth harmonics and the spindle's."""
    angle = 2 * np.pi * orders
    return np.column_stack([np.log(orders), np.cos(angle), np.sin(angle), np.cos(angle * flutes)])
