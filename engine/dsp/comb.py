"""How well a spindle speed explains the lines of a spectrum.

A stable cut has lines on the tooth harmonics and, through runout, on the other spindle harmonics. Chatter adds a line
off them, its overtone, and their sidebands at the same spacings. Each line is put in its likeliest family, and a speed
is scored by the log likelihood ratio against lines strewn at random. A finer comb catches more lines by chance and
earns less for each, so a fraction of the true speed does not win.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from engine.arrays import BoolArray, FloatArray
from engine.dsp.lines import Lines

MAX_LINES = 48
FEW_LINES = (
    12  # In a noisy shop the lines after the clearest few are mostly chance, and must not count against a speed.
)
ANCHORS = 6  # Speeds are proposed by this many of the clearest lines; one of them is nearly always a harmonic.
SHORTLIST = 10
FAMILY_COST = 1.5  # Log likelihood that each further family of lines must earn.
CHATTER_COST = 3.0  # And what calling a line chatter must earn.
LOUDEST_COST = 10.0  # In a stable cut the loudest line is nearly always a tooth harmonic.
MIRROR_GAIN = 6.0  # Sidebands at the same distance on both sides of a line are the mark of chatter.
TOOTH_SIDEBAND_GAIN = 5.0  # And so is the loudest line's copy one tooth harmonic away, if the speed is as expected.
EXPECTED_COST = 1.0  # The prior's cost for such a speed, at most.
MIN_SPACING_BINS = 2.5  # A Hann window does not resolve a finer comb.
ON_COMB_ERRORS = 4.0
MAX_OVERTONE = 6
MIN_TOOTH_SHARE = 0.3  # However large the runout, a cut shows its tooth harmonics.
OVERTONE, STRAY = 6, 7  # The families after those about 0, the nearest, +-1 and +-2 times the chatter line.


@dataclass(frozen=True)
class Comb:
    spindle_hz: float
    flutes: int
    evidence: float  # Log likelihood ratio against random lines, less the cost of the speed under the prior.
    matched: int  # Lines in any family.
    sidebands: int  # Those of them that belong to a line off the harmonics.
    error: float  # Relative, of the speed.

    @property
    def tooth_hz(self) -> float:
        return self.spindle_hz * self.flutes

    @property
    def troubled(self) -> bool:
        """Most of its lines are those of chatter."""
        return self.sidebands > self.matched / 2

    def holds(self, lines: Lines, spacing_hz: float) -> BoolArray:
        """Which lines are multiples of the spacing, within their error and the speed's."""
        offset = np.abs(lines.hz - np.maximum(np.rint(lines.hz / spacing_hz), 1) * spacing_hz)
        return offset < ON_COMB_ERRORS * lines.error_hz + 2 * self.error * lines.hz


def fit_comb(lines: Lines, *, flutes: int, prior: FloatArray, resolution_hz: float) -> Comb | None:
    """The likeliest speed. Each row of `prior` allows a range at a cost: lowest Hz, highest Hz, log likelihood."""
    lines = lines[np.argsort(-lines.prominence)[:MAX_LINES]]
    if not len(lines):
        return None
    # A line that stands 40 dB clear is surely real; one at the threshold is as likely noise.
    weight = np.clip(np.log10(lines.prominence) / 2, 0.4, 2.0) ** 0.8
    table = np.array([lines.hz, lines.error_hz + 2e-5 * lines.hz, weight, lines.power])
    speed, evidence, matched, sidebands, error = _search(table, flutes, prior, resolution_hz)
    return Comb(speed, flutes, evidence, int(matched), int(sidebands), error) if matched else None


@njit(cache=True, nogil=True)
def _cost(speed: float, prior: FloatArray) -> float:
    cost = np.inf
    for row in prior:
        if row[0] <= speed <= row[1]:
            cost = min(cost, row[2])
    return cost


@njit(cache=True, nogil=True)
def _search(
    table: FloatArray, flutes: int, prior: FloatArray, resolution_hz: float
) -> tuple[float, float, float, float, float]:
    """The table has a column for each line, clearest first: frequency, error, weight and power."""
    hz, anchors = table[0], np.arange(min(ANCHORS, table.shape[1]))
    low, high = max(prior[:, 0].min(), MIN_SPACING_BINS * resolution_hz / flutes), prior[:, 1].max()
    log_width = np.log(2 * table[1])

    # Every speed that puts an anchor on a harmonic, scored quickly.
    speeds, scores = np.zeros(SHORTLIST), np.full(SHORTLIST, -1e9)
    cheapest, cheapest_score = np.zeros(len(prior)), np.full(len(prior), -1e9)
    for anchor in anchors:
        for order in range(max(int(hz[anchor] / high), 1), int(hz[anchor] / low) + 1):
            speed = hz[anchor] / order
            if order % flutes and speed < 2 * MIN_SPACING_BINS * resolution_hz:
                continue
            cost = _cost(speed, prior)
            if cost == np.inf:
                continue
            score = _quick_score(table, log_width, speed, flutes) - cost
            for row in range(len(prior)):
                if prior[row, 0] <= speed <= prior[row, 1] and score > cheapest_score[row]:
                    cheapest[row], cheapest_score[row] = speed, score
            slot = int(np.argmin(scores))
            for other in range(SHORTLIST):
                if abs(speeds[other] - speed) < 0.2 * speed / order:
                    slot = other
            if score > scores[slot]:
                speeds[slot], scores[slot] = speed, score

    # In chatter the harmonics may be hidden, but the strongest line's sidebands still give the spacing.
    tries = [speed for speed in np.concatenate((speeds, cheapest)) if speed > 0]
    strongest = np.argmax(table[3, :ANCHORS])
    for row in prior[prior[:, 1] < 1.05 * prior[:, 0]]:
        tries.append((row[0] + row[1]) / 2)
    for anchor in anchors:
        for order in (1, flutes):
            speed = abs(hz[anchor] - hz[strongest]) / order
            if speed >= low and _cost(speed, prior) < np.inf:
                tries.append(speed)

    best = (0.0, -np.inf, 0.0, 0.0, 0.0)
    for start in tries:
        for chatter in (False, True):
            speed, expected = start, _cost(start, prior) <= EXPECTED_COST
            for _ in range(2):
                speed = _explain(table, log_width, speed, flutes, chatter, expected)[0]
            _, score, matched, sidebands, error = _explain(table, log_width, speed, flutes, chatter, expected)
            score -= _cost(speed, prior)
            if score > best[1]:
                best = (speed, score, matched, sidebands, error)
    return best


@njit(cache=True, nogil=True, fastmath=True)
def _quick_score(table: FloatArray, log_width: FloatArray, speed: float, flutes: int) -> float:
    hz, error, weight = table[0], table[1], table[2]
    tooth = speed * flutes
    log_speed, log_tooth = np.log(speed) - 0.7, np.log(tooth)
    score = 0.0
    for i in range(len(hz)):
        on_spindle = log_speed - abs(hz[i] - np.rint(hz[i] / speed) * speed) / error[i]
        on_tooth = log_tooth - abs(hz[i] - np.rint(hz[i] / tooth) * tooth) / error[i]
        score += weight[i] * max(max(on_spindle, on_tooth) - log_width[i], -0.5)
    return score


@njit(cache=True, nogil=True, fastmath=True)
def _explain(
    table: FloatArray, log_width: FloatArray, speed: float, flutes: int, chatter: bool, expected: bool
) -> tuple[float, float, float, float, float]:
    """The least-squares speed, the score, the lines matched, the sidebands among them and the speed's error."""
    hz, error, weight, power = table[0], table[1], table[2], table[3]
    carrier = -1
    if chatter:
        for i in range(len(hz)):
            off = abs(hz[i] - np.rint(hz[i] / speed) * speed) > 3 * error[i]
            if off and (carrier < 0 or power[i] * weight[i] ** 4 > power[carrier] * weight[carrier] ** 4):
                carrier = i
        if carrier < 0:
            return speed, -1e9, 0.0, 0.0, 1.0

    shares = np.zeros(STRAY + 1)
    on_tooth = np.zeros((2, 2))  # Weight of harmonics and of sidebands, at spindle and at tooth spacing.
    log_speed, log_flutes = np.log(speed), np.log(flutes)
    loudest = np.argmax(power * weight**4)
    dominance = power[loudest] / power.sum()
    left = right = 0  # Bit k: a clear sideband k spindle harmonics from the chatter line.
    score = moment = information = matched = sidebands = 0.0
    score_of_few, copied = -1e9, False
    for i in range(len(hz)):
        if i == FEW_LINES and matched:
            score_of_few = score + _mixing(shares, on_tooth, flutes) - 1
        if i == carrier:
            continue
        nearest = int(min(max(np.rint(hz[i] / hz[carrier]), 1), MAX_OVERTONE))
        best, family, gain, order, offset, width = 0.0, STRAY, 0.0, 0.0, 0.0, 1.0
        for slot, multiple in enumerate((0, nearest, 1, -1, 2, -2)):
            if slot and not chatter:
                break
            rest = hz[i] - multiple * hz[carrier]
            k = np.rint(rest / speed)
            scale = error[i] + 0.5 * abs(multiple) * error[carrier]
            miss = rest - k * speed
            if abs(miss) > 10 * scale or (k == 0 and multiple < 2):
                continue
            fit = -log_width[i] - abs(miss) / scale - (scale / error[i] - 1) / 2
            fit += log_speed + (int(k) % flutes == 0) * log_flutes if k else np.log(hz[carrier])
            if fit - 0.5 * slot > best:
                best, family, gain, order, offset, width = (
                    fit - 0.5 * slot,
                    slot if k else OVERTONE,
                    fit,
                    k,
                    miss,
                    scale,
                )
        shares[family] += weight[i]
        score += weight[i] * gain
        if order:
            tooth = int(order) % flutes == 0
            on_tooth[int(family > 0), int(tooth)] += weight[i]
            trust = 1 / (width**2 + offset**2)
            moment += trust * order * offset
            information += trust * order**2
            matched += 1
            sidebands += family > 0
            copied |= family == 1 and nearest == 1 and abs(order) == flutes and i < ANCHORS
            if family == 1 and nearest == 1 and weight[i] > 0.75 and abs(order) < 32:
                left, right = left | (order < 0) << int(abs(order)), right | (order > 0) << int(abs(order))
        if i == loudest and (order == 0 or int(order) % flutes):
            score -= 0.0 if chatter else LOUDEST_COST * dominance
    if information == 0:
        return speed, -1e9, 0.0, 0.0, 1.0

    score = max(score + _mixing(shares, on_tooth, flutes), score_of_few)
    score += MIRROR_GAIN * ((left & right) != 0) - CHATTER_COST * chatter
    score += TOOTH_SIDEBAND_GAIN * dominance * (expected and copied and carrier == loudest)
    return speed + moment / information, score, matched, sidebands, 1 / (np.sqrt(information) * speed)


@njit(cache=True, nogil=True, fastmath=True)
def _mixing(shares: FloatArray, on_tooth: FloatArray, flutes: int) -> float:
    """The log likelihood of the lines' falling into the families as they did."""
    score = -FAMILY_COST * max(int(np.count_nonzero(shares[:STRAY])) - 1, 0)
    for family in range(STRAY + 1):
        if shares[family] > 0:
            score += shares[family] * np.log(shares[family] / shares.sum())
    for others, teeth in on_tooth:
        if others > 0:
            share = max(float(teeth / (teeth + others)), 1 / flutes, MIN_TOOTH_SHARE)
            score += teeth * np.log(share) + others * np.log((1 - share) * flutes / (flutes - 1)) - FAMILY_COST / 2
    return score
