"""Finds the stretches in which the wall rings freely: between tooth contacts, and after a tap or an exit."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engine.arrays import BoolArray, FloatArray, IntArray
from engine.dsp.delays import delay_gram, gram_traces, lagged_products, solve_positive

# Delay vectors must outnumber twice the strong modes to tell ringing from contact, and still fit into a flight.
PROBE_SAMPLES = (8, 24)
REWEIGHTINGS = 5
# A flight shorter than this holds too few samples to fit several modes.
SHORTEST_FLIGHT = 20
# Longer ringing is cut into pieces of this length, which bounds the work without losing much.
LONGEST_FLIGHT = 480
# A helical edge enters gently, so a contact shows a little after it begins.
ENTRY_GUARD = 0.05
# Free ringing only fades. A rise in power by this factor from one block to the next is a new blow.
BLOW_RISE = 6.0


@dataclass(frozen=True)
class Flights:
    """Equally long free decays, in order of time, with the sensors of each side by side."""

    samples: FloatArray  # (flights * sensors, samples in each)
    starts: IntArray  # (flights,)
    contrast: float  # How much less predictable the contacts are than the flights, as a power ratio.
    quiet_share: float  # The share of time as predictable as the flights; small if the wall is never left alone.


def tooth_flights(signals: FloatArray, *, period: float) -> Flights | None:
    """The part of every tooth period, given in samples, that is most nearly a sum of a few decaying waves."""
    phases = round(period)
    probe = int(np.clip(period / 4, *PROBE_SAMPLES))
    teeth = int((signals.shape[1] - phases - 2 * probe) / period) + 1
    if phases < 1.3 * SHORTEST_FLIGHT or teeth < 3:
        return None
    starts = np.round(np.arange(teeth) * period).astype(int)
    surprise = _surprise_by_phase(_cut(signals, starts, phases + 2 * probe - 2), probe)

    floor, peak = np.sort(surprise)[phases // 12], surprise.max()
    scatter = 4 * np.sqrt(2 / (probe * teeth))
    first, count = _longest_circular_run(surprise < floor * (1.25 + scatter) * (peak / floor) ** 0.04)
    length = min(round((count + probe - 1) * (1 - ENTRY_GUARD)) - 1, phases)
    wanted = max(SHORTEST_FLIGHT, round(0.3 * phases))
    if length < wanted:
        totals = np.convolve(np.tile(surprise, 2), np.ones(wanted - probe + 1), "valid")[:phases]
        first, length = int(totals.argmin()), wanted
    return _in_pieces(signals, starts + first, length, float(peak / floor), count / phases)


def ring_down(signals: FloatArray) -> Flights | None:
    """What follows the strongest blow, up to the next one; all of the signal if there is no blow."""
    power = np.einsum("ij,ij->j", signals, signals)
    block = max(len(power) // 48, 8)
    levels = power[: len(power) // block * block].reshape(-1, block).mean(axis=1) + 1e-300
    if len(levels) < 4:
        return None
    # Against the louder of the two blocks before, since close modes beat.
    rises = np.r_[0, 0, levels[2:] / np.maximum(levels[1:-1], levels[:-2])]
    blows = np.flatnonzero(rises > BLOW_RISE)
    first, stop = 0, len(power)
    if len(blows):
        strongest = blows[levels[blows].argmax()]
        peak = strongest * block + int(power[strongest * block : (strongest + 2) * block].argmax())
        first = peak + max(block // 4, 8)
        later = blows[(blows - 1) * block > first]
        stop = (later[0] - 1) * block if len(later) else stop
    if stop - first < 3 * SHORTEST_FLIGHT:
        return None
    return _in_pieces(signals, np.array([first]), stop - first, max(rises.max(), 1), (stop - first) / len(power), 3)


def just_struck(signals: FloatArray, fresh: int) -> bool:
    """Whether the newest `fresh` samples hold a blow, judged against as many before them."""
    if signals.shape[1] < 2 * fresh:
        return False
    before, now = signals[:, -2 * fresh :].reshape(len(signals), 2, fresh).var(axis=2).T
    return bool(np.any(now > BLOW_RISE * before))


def _in_pieces(
    signals: FloatArray, starts: IntArray, length: int, contrast: float, quiet_share: float, fewest: int = 1
) -> Flights:
    pieces = max(-(-length // LONGEST_FLIGHT), fewest)
    size = length // pieces
    starts = (starts[:, None] + size * np.arange(pieces)).ravel()
    starts = starts[starts + size <= signals.shape[1]]
    return Flights(_cut(signals, starts, size), starts, contrast, quiet_share)


def _cut(signals: FloatArray, starts: IntArray, size: int) -> FloatArray:
    return sliding_window_view(signals, size, axis=1).swapaxes(0, 1)[starts].reshape(-1, size)


def _surprise_by_phase(periods: FloatArray, probe: int) -> FloatArray:
    """The mean squared Mahalanobis length of the delay vectors at each phase, measured against the quiet phases.

    Every phase's Gram matrix is a block of the lagged products, so the vectors themselves are never formed.
    """
    products, identity = lagged_products(periods, probe)[:, : periods.shape[1] - probe + 1].copy(), np.eye(probe)
    weights = 1 / (np.convolve(products[0], np.ones(probe), "valid") + 1e-300)
    for _ in range(REWEIGHTINGS):
        gram = delay_gram(products, weights / weights.sum())
        inverse = solve_positive(gram + (1e-11 * gram[0, 0] + 1e-150) * identity, identity)
        surprise = np.maximum(gram_traces(products, inverse), 1e-9)
        weights = (surprise.min() / surprise) ** 3
    return surprise


def _longest_circular_run(flags: BoolArray) -> tuple[int, int]:
    breaks = np.flatnonzero(~flags)
    if not len(breaks):
        return 0, len(flags)
    gaps = np.diff(breaks, append=breaks[0] + len(flags)) - 1
    return int(breaks[gaps.argmax()] + 1) % len(flags), int(gaps.max())
