"""The signs of chatter in one spectrum.

A stable cut repeats itself every turn, so forced resonance, runout and uneven pitch all lie on the spindle harmonics.
Chatter puts a line between them. It also changes the chip from tooth to tooth, which copies that line beside every
tooth harmonic, whatever the sensor and the structure do to the spectrum's shape.
"""

import statistics
from dataclasses import dataclass

import numpy as np

from engine.arrays import BoolArray
from engine.dsp.comb import Comb
from engine.dsp.hearing import Heard
from engine.dsp.lines import Lines
from engine.dsp.lock import CERTAIN

# Power in displacement is power in the signal over frequency to this.
DISPLACEMENT_EXPONENT = {"accelerometer": 4, "microphone": 4, "velocity": 2, "displacement": 0, "force": 0}
REACH = 2.5  # Below a line's frequency over this, only tooth harmonics are weighed against it: rumble would rule.
MIN_SIGNAL_SHARE = 0.02  # A line with less of the signal's own power is not what is shaking the wall.
CLEAR_PROMINENCE = 30.0
BESIDE_TOOTH = 0.012  # A tooth harmonic can seem this far off its place when the speed dips or the load swings.
NEIGHBOURHOOD_BINS = 10
RICH_HARMONICS = 8
STEADY_ORDERS = 48  # Above this tooth harmonic, the spindle's wander alone smears lines off their places.
MIN_SIDEBANDS = 10  # A mode that noise drives gives a few by chance.


@dataclass(frozen=True)
class Suspect:
    """The line off the spindle harmonics that moves the wall most."""

    hz: float
    power: float
    share: float  # Of the displacement power.
    modulation: float  # The typical share, around a tooth harmonic, of the lines off the spindle harmonics.
    rich: bool  # Enough harmonics stand above the noise for sidebands to show.

    @property
    def severity(self) -> float:
        # Without the sidebands that should be there, it is as likely a mode that noise drives close to the limit.
        return max(self.share / 2 if self.rich and self.modulation < 0.1 else self.share, self.modulation)


@dataclass(frozen=True)
class Imbalance:
    """How unlike the teeth's loads are. Runout sets this, and so does chatter that repeats every turn."""

    ratio: float  # The typical power of the spindle harmonics between two tooth harmonics, over theirs.
    hz: float  # The one of them that moves the wall most.
    tooth_hz: float


def find_suspect(heard: Heard, comb: Comb) -> Suspect | None:
    lines = heard.lines[heard.lines.prominence > CLEAR_PROMINENCE]
    off = ~comb.holds(lines, comb.spindle_hz)
    if not off.any():
        return None
    teeth = comb.holds(lines, comb.tooth_hz)
    orders = np.rint(lines.hz / comb.tooth_hz).astype(np.intp)
    clear = np.bincount(orders, lines.prominence) > 3 * CLEAR_PROMINENCE
    rich, modulation = clear.sum() >= RICH_HARMONICS, 0.0
    steady = np.flatnonzero(clear if comb.troubled else clear[:STEADY_ORDERS])
    if comb.sidebands >= MIN_SIDEBANDS and len(steady) >= 4:
        shares = np.bincount(orders, lines.power * off)[steady] / np.bincount(orders, lines.power)[steady]
        modulation = statistics.median(shares.tolist())

    signal_share = lines.power / heard.spectrum.band_power(min(comb.tooth_hz, lines.hz[off][0]) / 2)
    beside = np.abs(lines.hz - orders * comb.tooth_hz) < np.minimum(BESIDE_TOOTH * lines.hz, 0.1 * comb.tooth_hz)
    apart = off & (~beside | (np.bincount(orders, teeth) > 0)[orders])
    displacement = lines.power / lines.hz ** DISPLACEMENT_EXPONENT[heard.ear.kind]
    first = np.searchsorted(lines.hz, lines.hz / REACH)
    around = np.cumsum(displacement[::-1])[::-1][first]
    below = np.cumsum(np.append(0, displacement * teeth))[first]
    share = displacement / (around + below) * (apart & (signal_share > MIN_SIGNAL_SHARE))
    if clear.sum() < 4:
        share = np.minimum(share, signal_share)  # Few lines stand above the noise, so they are no measure.
    best = int(np.argmax(share)) if share.max() > modulation / 4 else int(np.argmax(lines.power * off))
    share_of_best = float(share[best]) * _purity(heard, lines, off, best) ** 2
    return Suspect(float(lines.hz[best]), float(lines.power[best]), share_of_best, modulation, bool(rich))


def _purity(heard: Heard, lines: Lines, off: BoolArray, line: int) -> float:
    """Near 1 for a self-excited line, and about a half for the ragged peak of a mode that noise drives."""
    hz, reach = lines.hz[line], NEIGHBOURHOOD_BINS * heard.spectrum.resolution_hz
    harmonics = lines.power[~off & (np.abs(lines.hz - hz) < reach)].sum()
    rest = heard.spectrum.band_power(max(hz - reach, 0), hz + reach) - harmonics
    return float(lines.power[line] / max(rest, lines.power[line]))


def find_imbalance(heard: Heard, comb: Comb) -> Imbalance | None:
    if comb.flutes == 1 or comb.evidence < 2 * CERTAIN:
        return None
    lines = heard.lines[comb.holds(heard.lines, comb.spindle_hz) & (heard.lines.prominence > CLEAR_PROMINENCE)]
    teeth = comb.holds(lines, comb.tooth_hz)
    orders = np.rint(lines.hz[teeth] / comb.tooth_hz)[:16]
    if len(orders) < 3:
        return None
    power = heard.spectrum.at((orders[:, None] + np.arange(comb.flutes + 1) / comb.flutes) * comb.tooth_hz)
    ratio = statistics.median((power[:, 1:-1].sum(axis=1) / np.sqrt(power[:, 0] * power[:, -1])).tolist())
    displacement = lines.power / lines.hz ** DISPLACEMENT_EXPONENT[heard.ear.kind]
    best = int(np.argmax(displacement * ~teeth))
    return Imbalance(ratio, float(lines.hz[best]), comb.tooth_hz)
