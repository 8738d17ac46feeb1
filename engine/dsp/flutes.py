"""Tells tooth harmonics from the other spindle harmonics by their heights.

With much runout or uneven pitch every spindle harmonic shows, so the lines' places fit a speed and its fractions alike.
But at low orders the teeth's forces add up only at the tooth harmonics, which therefore top their neighbours.
"""

import math
from dataclasses import replace

import numpy as np

from engine.dsp.comb import Comb
from engine.dsp.hearing import Heard

FLUTE_COUNTS = (1, 2, 3, 4, 5, 6, 7, 8)
LOW_ORDERS = 5
# Logs of a power ratio. Resonances and echoes make a lone harmonic top its neighbours, but seldom most of five.
EVEN, ACCENTED, STRONGLY_ACCENTED = 0.5, 1.4, 2.0
USUAL_HZ = 5000 / 60
MIN_BETWEEN = 4


def accent(heard: Heard, spacing_hz: float, period: int) -> float:
    """The typical log power of every `period`-th harmonic over its neighbours'. NaN if too few can be heard."""
    top_hz = heard.lines.hz.max(initial=0) + spacing_hz / 2
    orders = period * np.arange(1, min(int(top_hz / (period * spacing_hz)), LOW_ORDERS) + 1)
    if len(orders) < 2:
        return math.nan
    below, at, above = np.log(heard.spectrum.at(spacing_hz * (orders + np.array([[-1], [0], [1]]))))
    # Where there is no line, the heights are those of noise.
    found = np.abs(heard.lines.hz[:, None] / spacing_hz - orders).min(axis=0) < 0.2
    excess = (at - (below + above) / 2) * found
    typical = np.sort(excess)[[(len(excess) - 1) // 2, (len(excess) - 2) // 2]].mean()
    return float(max(typical, excess[:2].min() - 1))  # Uneven pitch leaves only the first two standing out.


def with_flutes(comb: Comb, heard: Heard) -> Comb:
    """For a tool that the job does not describe: what seemed the teeth's harmonics may be the spindle's."""
    if comb.flutes > 1:
        return comb
    mark, flutes = max((np.nan_to_num(accent(heard, comb.tooth_hz, n)), n) for n in FLUTE_COUNTS[1:])
    return replace(comb, flutes=flutes) if mark > STRONGLY_ACCENTED else comb


def with_teeth_placed(comb: Comb, heard: Heard, programmed_hz: float | None) -> Comb:
    """The multiple or fraction of the comb's speed that puts the teeth on the lines that top the others."""

    def oddness(hz: float) -> float:
        return abs(math.log(hz / programmed_hz)) / 2 if programmed_hz else math.log(hz / USUAL_HZ) ** 2 / 4

    # Twice the flutes, for a cut that repeats every other turn, is the rarer case.
    steps = {step: 0.0 for step in range(2, comb.flutes + 1) if comb.flutes % step == 0} | {2 * comb.flutes: 1.0}
    slower_hz = comb.spindle_hz / comb.flutes
    mark = accent(heard, comb.spindle_hz, comb.flutes) + oddness(slower_hz) - oddness(comb.spindle_hz)
    if mark < ACCENTED / 2 and _runout_shows(comb, heard):
        comb = replace(comb, spindle_hz=slower_hz)
    for _ in range(2):  # Teeth pitched in pairs stand out in two stages.
        hz = comb.spindle_hz
        marks = {n: accent(heard, comb.tooth_hz, n) - oddness(n * hz) - cost for n, cost in steps.items()}
        mark, step = max((np.nan_to_num(mark + oddness(hz)), n) for n, mark in marks.items())
        if mark < ACCENTED or (programmed_hz and oddness(step * hz) > oddness(hz)):
            break
        comb = replace(comb, spindle_hz=step * hz)
    return comb


def is_slowed(slower: Comb, faster: Comb, heard: Heard) -> bool:
    """One comb has a whole fraction of the other's speed, and the tooth lines that it adds are as high as the rest."""
    ratio = faster.tooth_hz / slower.tooth_hz
    fraction = ratio > 1.5 and abs(ratio / round(ratio) - 1) < 0.02 and not slower.troubled
    return fraction and accent(heard, slower.tooth_hz, round(ratio)) < EVEN


def shows_flutes(comb: Comb, heard: Heard) -> bool:
    """Both the spindle's harmonics and the teeth's are plain, so that the signal alone gives the number of flutes."""
    return _runout_shows(comb, heard) and accent(heard, comb.spindle_hz, comb.flutes) > STRONGLY_ACCENTED


def _runout_shows(comb: Comb, heard: Heard) -> bool:
    between = comb.holds(heard.lines, comb.spindle_hz) & ~comb.holds(heard.lines, comb.tooth_hz)
    return bool(np.count_nonzero(between & (heard.lines.prominence > 30)) >= MIN_BETWEEN)
