"""Training examples: the candidates that simulated windows yield, each labelled with the true mode behind it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from engine.arrays import FloatArray
from engine.dsp.bands import Band, plan_bands
from engine.estimation.load import Load
from engine.estimation.posterior import encode
from engine.estimation.summary import Summary, Window, listening_columns, summarise
from engine.physics.simulator import FAMILIES, Background, Excerpt, Ranges, Scenario, excerpt, random_scenario

WINDOWS_PER_CUT = 2
# Cuts of the named families, which are the usual finishing work, among those drawn from the general ranges.
FAMILY_SHARE = 0.4
EXTRA_WEIGHTS = {"microphone": 8, "beam": 7, "no-flight": 5, "chatter": 2, "measured-structure": 2, "fast-rib": 2}
RING_DOWN_SHARE = 0.05
SLOW_BAND_SHARE = 0.12
TONES_KNOWN_SHARE = 0.75
LOAD_KNOWN_SHARE = 0.8
TONE_ERROR_HZ = 0.15
TOOTH_RATE_ERRORS = (1e-5, 1e-3)


@dataclass(frozen=True)
class Examples:
    """A row per candidate. Rows of one cut are adjacent."""

    x0: FloatArray
    y: FloatArray
    reference: FloatArray
    regime: np.ndarray


def simulate_examples(
    ranges: Ranges, seed: int, cuts: int, *, background: Sequence[tuple[FloatArray, float]] = ()
) -> Examples:
    """`background` holds a shop's own air recordings, as samples and rate."""
    rng = np.random.default_rng(seed)
    backgrounds = [Background(*recording) for recording in background]
    families = [name for name in FAMILIES for _ in range(1 + EXTRA_WEIGHTS.get(name, 0))]
    nothing = Summary.empty()
    parts: list[tuple[np.ndarray, ...]] = [(np.zeros((0, 2)), nothing.y, nothing.reference, np.zeros(0, str))]
    for _ in range(cuts):
        named = ranges == Ranges() and rng.random() < FAMILY_SHARE
        scenario = random_scenario(rng, ranges, family=families[rng.integers(len(families))] if named else None)
        for window, band, truth in _windows(scenario, rng, backgrounds):
            summary = summarise(window, band)
            modes = _modes_behind(summary.reference[:, 0], truth, listening_columns(scenario.actual)[0])
            x0 = encode(truth.frequency_hz[modes], truth.damping_ratio[modes], summary.reference)
            parts.append((x0, summary.y, summary.reference, np.full(len(x0), _regime(window, truth))))
    return Examples(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def _windows(
    scenario: Scenario, rng: np.random.Generator, backgrounds: Sequence[Background]
) -> Iterator[tuple[Window, Band, Excerpt]]:
    """Windows as the monitor would cut them, with the errors that its front end makes."""
    job, columns = scenario.actual, listening_columns(scenario.actual)
    flutes, kind = job.tool.flutes or 1, job.sensor[columns[0]].kind
    known = scenario.plate.modes(count=4).frequency_hz if scenario.job.wall else ()
    bands = plan_bands(scenario.rate_hz, list(known))
    for _ in range(WINDOWS_PER_CUT):
        slow = len(bands) > 1 and (len(known) or scenario.path is None or rng.random() < 3 * SLOW_BAND_SHARE)
        band = bands[rng.integers(len(bands))] if slow else bands[0]
        seconds = band.window_s((job.cut.spindle_rpm or 0) / 60 * flutes, echoing=kind == "microphone")
        rings = scenario.path is not None and rng.random() < RING_DOWN_SHARE
        seconds *= rng.uniform(0.5, 1) if rings else 1
        ring_down_s = seconds + rng.uniform(-0.02, 0.03) if rings else 0.0
        truth = excerpt(scenario, rng, seconds, ring_down_s=ring_down_s, backgrounds=backgrounds)
        error = rng.normal() * np.exp(rng.uniform(*np.log(TOOTH_RATE_ERRORS)))
        tones_hz = [hz + rng.normal(0, TONE_ERROR_HZ) for hz, _ in scenario.channels[columns[0]].tones]
        window = Window(
            signals=truth.signal[:, columns].T.astype(float),
            kind=kind,
            tooth_hz=truth.tooth_hz * (1 + error) if truth.tooth_hz and not rings else None,
            flutes=flutes,
            tones_hz=tuple(tones_hz) if scenario.path is None or rng.random() < TONES_KNOWN_SHARE else (),
            load=Load.of(scenario.job, truth.pass_index) if rng.random() < LOAD_KNOWN_SHARE else None,
            spindle=scenario.path is not None,
        )
        yield window, band, truth


def _modes_behind(candidates_hz: FloatArray, truth: Excerpt, column: int) -> np.ndarray:
    """The nearest true mode to each candidate, where a faint one must be that much nearer to count."""
    strength = np.abs(truth.shape_at_sensors[column]) * (np.abs(truth.shape_at_tool) + 1e-3 * truth.shape_at_tool.std())
    distance = np.abs(np.log(candidates_hz[:, None] / truth.frequency_hz)) + 0.1 * truth.damping_ratio
    return np.argmin(distance / (strength + 1e-30) ** 0.3, axis=1)


def _regime(window: Window, truth: Excerpt) -> str:
    if window.tooth_hz is None:
        return "no cut"
    return "chatter" if truth.chatter else window.kind
