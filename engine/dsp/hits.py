"""Finding the hits in a tap test, and telling the good ones from the bad."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engine.arrays import FloatArray, IntArray

BLOCK_S = 0.002  # The envelope's time step.
LOOK_BACK_BLOCKS = 30  # 60 ms spans half a cycle of the slowest wall, so its own swing is no new hit.
LOOK_AHEAD_BLOCKS = 8  # 16 ms lets a 20 Hz displacement reach its first peak.
JUMP = 2.0  # Beating modes swell by less than this between the two looks.
FAINT = 0.03  # Of the hardest hit. Below it is handling noise, and no reason to end a record.
WEAK = 0.1  # Of the hardest hit. Below it a hit adds more noise than signal.
BOUNCE_S = 0.15  # A hand cannot aim a second blow sooner, so this is the hammer bouncing.
BOUNCE_SHARE = 0.1  # A rebound this strong ripples the force spectrum by nearly 2 dB.
LONGEST_RING_S = 10.0
SHORTEST_RING_S = 0.01
SLOW_PERIOD_S = 0.002
PREDICTOR_ORDERS = (24, 96)  # A short one resolves time, and a long one holds a real structure's many modes.


class Verdict(StrEnum):
    GOOD = "good"
    DOUBLE = "double hit"
    OVERLOAD = "overload"
    WEAK = "too weak"
    SHORT = "cut short"
    NO_DECAY = "no ring-down"

    @property
    def advice(self) -> str:
        return _ADVICE[self]


_ADVICE = {
    Verdict.DOUBLE: "tap lightly and let the hammer spring back",
    Verdict.OVERLOAD: "tap more gently or lower the gain",
    Verdict.WEAK: "tap with even strength",
    Verdict.SHORT: "record until the ringing has died away",
    Verdict.NO_DECAY: "stop the spindle, and check the channel and the sensor's mounting",
}


@dataclass(frozen=True)
class Hit:
    time_s: float
    verdict: Verdict
    response: FloatArray  # From just before the hit to the next hit, a gap or the end.
    force: FloatArray | None  # The hammer's pulse from the same first sample, as a positive one.
    free_from: int  # Where in `response` the contact is over.
    ring_samples: int  # How long the response stands above the noise.


def hammer_column(signals: FloatArray) -> int | None:
    """The column that holds short one-sided pulses, as a hammer's does: it can push and never pull."""
    shares = [_pull_share(column) for column in signals.T]
    best = int(np.argmin(shares))
    return best if shares[best] < 0.05 else None


def find_hits(
    response: FloatArray, force: FloatArray | None = None, *, rate_hz: float, clip_level: float | None = None
) -> list[Hit]:
    """Every hit in a recording, triggered by the hammer's channel where there is one."""
    gaps = ~np.isfinite(response if force is None else response + force)
    if gaps.all():
        return []
    x = _centred(response)
    f = None if force is None else _pushing(force)
    trigger = x if f is None else f
    block = max(round(BLOCK_S * rate_hz), 2)
    onsets = _onsets(trigger, block, rate_hz)
    ends = np.append(np.flatnonzero(gaps), len(x))
    hardest = np.abs(trigger).max()
    hits = []
    for onset, following in zip(onsets, [*onsets[1:], len(x)], strict=False):
        stop = min(following, ends[np.searchsorted(ends, onset)], onset + round(LONGEST_RING_S * rate_hz))
        ring = x[onset:stop]
        if len(ring) < max(SHORTEST_RING_S * rate_hz, 64):
            if onset > block:
                hits.append(Hit(onset / rate_hz, Verdict.SHORT, ring, None, 0, len(ring)))
            continue
        ring_samples = _ring_samples(ring, block)
        decays = _decays(ring[: max(ring_samples, 64)])
        if onset <= block and not (decays and _decays(trigger[onset:stop])):
            continue  # The recording merely starts with noise.
        if f is None:
            period = _short_period(ring[:ring_samples])
            pulse, free_from = None, _contact_end(ring, period, rate_hz)
            free = ring[free_from : max(ring_samples, free_from + 40 * period)]
            double = any(_struck_again(free, period, order) for order in PREDICTOR_ORDERS)
            if period > SLOW_PERIOD_S * rate_hz:
                # A slow mode's first cycles, which a predictor cannot judge, leave time for a bounce. So look back too.
                double = double or _struck_again(free[: 400 * period][::-1], period, PREDICTOR_ORDERS[0])
        else:
            pulse, free_from, double = _pulse(f[onset:stop], rate_hz)
        if any(_clipped(raw[onset:stop], clip_level) for raw in (response, force) if raw is not None):
            verdict = Verdict.OVERLOAD
        elif np.abs(trigger[onset:stop]).max() < WEAK * hardest:
            verdict = Verdict.WEAK
        elif double:
            verdict = Verdict.DOUBLE
        else:
            verdict = Verdict.GOOD if decays else Verdict.NO_DECAY
        hits.append(Hit(onset / rate_hz, verdict, ring, pulse, free_from, ring_samples))
    return hits


def _centred(signal: FloatArray) -> FloatArray:
    finite = np.isfinite(signal)
    return np.where(finite, signal - np.median(signal[finite]), 0.0) if finite.any() else np.zeros(len(signal))


def _pushing(force: FloatArray) -> FloatArray:
    """A hammer wired either way round gives positive pulses."""
    f = _centred(force)
    return f if f.max() >= -f.min() else -f


def _pull_share(signal: FloatArray) -> float:
    """The energy of the wrong sign above the noise, over that of the right sign. 1 unless the pulses are sparse."""
    f = _pushing(signal)
    loud = f[np.abs(f) > np.maximum(0.01 * f.max(), 8 * np.median(np.abs(f)))]
    if not 0 < len(loud) < 0.1 * len(f):
        return 1.0
    return float(np.sum(loud[loud < 0] ** 2) / np.sum(loud[loud > 0] ** 2))


def _envelope(signal: FloatArray, block: int) -> FloatArray:
    return np.maximum.reduceat(np.abs(signal), np.arange(0, len(signal), block))


def _onsets(trigger: FloatArray, block: int, rate_hz: float) -> list[int]:
    """A little before each sudden rise, so that the whole pulse is kept."""
    envelope = _envelope(trigger, block)
    behind = sliding_window_view(np.pad(envelope, (LOOK_BACK_BLOCKS, 0)), LOOK_BACK_BLOCKS)[:-1].max(axis=1)
    ahead = sliding_window_view(np.pad(envelope, (0, LOOK_AHEAD_BLOCKS - 1)), LOOK_AHEAD_BLOCKS).max(axis=1)
    rises = (ahead > JUMP * behind) & (envelope > 0.3 * ahead) & (ahead > FAINT * envelope.max())
    onsets: list[int] = []
    taken = 0.0
    for index in np.flatnonzero(rises).tolist():
        start = max(index - 1, 0) * block
        stretch = np.abs(trigger[start : (index + LOOK_AHEAD_BLOCKS) * block])
        onset = start + max(int(np.argmax(stretch > 0.3 * ahead[index])) - block, 0)
        if not onsets or onset - onsets[-1] > BOUNCE_S * rate_hz:
            onsets.append(onset)
            taken = ahead[index]
        elif len(onsets) == 1 and onsets[0] < block and ahead[index] > JUMP * taken:
            onsets[0], taken = onset, ahead[index]  # What came first was the noise before the first hit.
    return onsets


def _ring_samples(ring: FloatArray, block: int) -> int:
    envelope = _envelope(ring, block)
    floor = max(2 * np.median(envelope[-max(len(envelope) // 10, 1) :]), 1e-4 * envelope.max())
    if floor >= 0.5 * np.sort(envelope)[-4:][0]:  # It still rings at the end. The blow itself is no measure.
        return len(ring)
    return min(int(np.flatnonzero(envelope > floor)[-1] + 1) * block, len(ring))


def _decays(ring: FloatArray) -> bool:
    first, second, _, last = (np.mean(part**2) for part in np.array_split(ring, 4))
    return bool(first > 1.5 * last and first > 1.1 * second)


def _clipped(signal: FloatArray, clip_level: float | None) -> bool:
    """Samples pile up at a limit, where a free vibration would thin out towards its peak."""
    if clip_level is not None and np.count_nonzero(np.abs(signal) >= 0.999 * clip_level) > 1:
        return True
    centred = signal - np.median(signal)
    for side in (centred, -centred):
        peak = side.max()
        if peak <= 0.5 * np.abs(centred).max():
            continue
        upper = side[side > 0.7 * peak]
        top = upper >= 0.999 * peak
        step = peak - upper[~top].max(initial=0.7 * peak)  # A coarse converter repeats values too.
        least = 3 if np.ptp(upper[top]) == 0 else 5
        near = int(np.count_nonzero(upper[~top] >= peak - max(0.02 * peak, step)))
        if np.count_nonzero(top) >= max(least, 2 * near):
            return True
    return False


def _pulse(force: FloatArray, rate_hz: float) -> tuple[FloatArray, int, bool]:
    """The pulse without the noise after it, the end of the contact, and whether the hammer struck twice."""
    peak = force.max()
    rise = int(np.argmax(force > 0.3 * peak))
    end = rise + int(np.argmax(np.append(force[rise:], 0.0) < 0.02 * peak))
    settled = end + 4  # The converter's filter rings for a few samples.
    noise = 9 * np.median(np.abs(force))
    double = force[settled:].max(initial=0.0) > max(BOUNCE_SHARE * peak, noise)
    last = np.flatnonzero(force > max(0.01 * peak, noise)).max(initial=end)  # A slight rebound is force all the same.
    return force[: last + 2 * (end - rise) + round(BLOCK_S * rate_hz)], end, bool(double)


def _short_period(ring: FloatArray) -> int:
    """The period in samples of the fastest vibration that matters. A blow that excites it lasts about as long."""
    power = np.cumsum(np.abs(np.fft.rfft(ring * np.linspace(1, 0, len(ring)))) ** 2)
    return len(ring) // max(int(np.searchsorted(power, 0.95 * power[-1])), 1)


def _contact_end(ring: FloatArray, period: int, rate_hz: float) -> int:
    """Without a hammer channel: a period, and at least a millisecond, after the response is first near its height."""
    early = np.abs(ring[: round((LOOK_AHEAD_BLOCKS + 1) * BLOCK_S * rate_hz)])
    return min(int(np.argmax(early > 0.6 * early.max())) + max(round(0.001 * rate_hz), period), len(ring) // 4)


def _struck_again(ring: FloatArray, period: int, order: int) -> bool:
    """A free vibration follows from its own past. A second blow does not, and shows in the prediction error."""
    stride = max(period // 6, 1)
    x = ring[: len(ring) // stride * stride].reshape(-1, stride).mean(axis=1)[:8000]
    order = min(order, len(x) // 8)
    if order < 4:
        return False
    rows = sliding_window_view(x, order + 1)
    kept: IntArray = np.arange(len(rows))
    for _ in range(3):  # Refit without the rows that the blow itself spoils.
        past = rows[kept, :-1]
        weights = np.linalg.lstsq(past.T @ past, past.T @ rows[kept, -1], rcond=1e-10)[0]
        error = np.abs(rows[:, -1] - rows[:, :-1] @ weights)
        kept = np.flatnonzero(error <= 5 * np.median(error))
    # The error of a ring with more modes than the predictor holds decays with it. A blow's comes and goes at once.
    envelope = _envelope(error, order)
    level = np.maximum(envelope, np.median(envelope))
    sudden = envelope > 4 * np.append([np.inf, level[0]], np.minimum(level[:-2], level[1:-1]))
    sudden[0] = envelope[0] > 10 * level[2:].max()
    return bool(np.any(sudden & (envelope > FAINT / 2 * np.abs(x).max())))
