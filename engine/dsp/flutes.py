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
EVEN, ACCENTED, STRONGLY_ACCENTED = 0.5, 1.4, 2.3
USUAL_HZ = 5000 / 60
MIN_BETWEEN = 4


def accent(heard: Heard, spacing_hz: float, period: int) -> float:
    """The typical log power of every `period`-th harmonic over its neighbours'. Zero if too few can be heard."""
    top_hz = heard.lines.hz.max(initial=0) + spacing_hz / 2
    orders = period * np.arange(1, min(int(top_hz / (period * spacing_hz)), LOW_ORDERS) + 1)
    if len(orders) < 2:
        return 0.0
    below, at, above = np.log(heard.spectrum.at(spacing_hz * (orders + np.array([[-1], [0], [1]]))))
    return float(np.median(at - (below + above) / 2))


def with_flutes(comb: Comb, heard: Heard) -> Comb:
    """For a tool that the job does not describe: what seemed the teeth's harmonics may be the spindle's."""
    if comb.flutes > 1:
        return comb
    mark, flutes = max((accent(heard, comb.tooth_hz, flutes), flutes) for flutes in FLUTE_COUNTS[1:])
    return replace(comb, flutes=flutes) if mark > STRONGLY_ACCENTED else comb


def with_teeth_placed(comb: Comb, heard: Heard, programmed_hz: float | None) -> Comb:
    """The multiple of the comb's speed, if any, that puts the teeth on the highest lines."""

    def oddness(hz: float) -> float:
        return abs(math.log(hz / programmed_hz)) / 2 if programmed_hz else math.log(hz / USUAL_HZ) ** 2 / 4

    steps = [step for step in range(2, 2 * comb.flutes + 1) if 2 * comb.flutes % step == 0]
    for _ in range(2):  # Teeth pitched in pairs stand out in two stages.
        hz = comb.spindle_hz
        mark, step = max((accent(heard, comb.tooth_hz, n) - oddness(n * hz) + oddness(hz), n) for n in steps)
        if mark < ACCENTED or (programmed_hz and oddness(step * hz) > oddness(hz)):
            break
        comb = replace(comb, spindle_hz=step * hz)
    return comb


def is_slowed(slower: Comb, faster: Comb, heard: Heard) -> bool:
    """One comb has half the other's speed, and the tooth lines that it adds are as high as the rest."""
    halved = abs(slower.tooth_hz / faster.tooth_hz - 0.5) < 0.01 and not slower.troubled
    return halved and abs(accent(heard, slower.tooth_hz, 2)) < EVEN


def shows_flutes(comb: Comb, heard: Heard) -> bool:
    """Both the spindle's harmonics and the teeth's are plain, so that the signal alone gives the number of flutes."""
    between = comb.holds(heard.lines, comb.spindle_hz) & ~comb.holds(heard.lines, comb.tooth_hz)
    clear = np.count_nonzero(between & (heard.lines.prominence > 30))
    return bool(clear >= MIN_BETWEEN) and accent(heard, comb.spindle_hz, comb.flutes) > STRONGLY_ACCENTED
