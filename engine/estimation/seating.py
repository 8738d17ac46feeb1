"""Decides which observed frequency is which of the plate's modes, by the pattern of all of them together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import FloatArray
from engine.estimation.prospects import Prospect
from engine.estimation.wall_model import UNKNOWNS, USUAL_SD, WRONG_DRAWING_SD, Solution
from engine.job import Mode

BEAM = 6
# Nine in ten clamped metal walls have a damping ratio between 0.15 and 6 %.
UNKNOWN_DAMPING = (math.log(0.0095), 1.12)
# A tap or a typed value may be from another clamping or sensor: the deviations of its frequency and damping.
TYPED_SD = (0.012, 0.35)
# How many other things one expects to see per unit of log frequency.
STRAY_DENSITY = 1.0
# Log odds: that the drawing is far wrong, and that each of the first modes goes unseen. Later ones often do.
WRONG_DRAWING = -3.5
ABSENCE = np.array([-2.5, -1.2, -0.7, 0, 0, 0, 0, 0])


@dataclass(frozen=True)
class Known:
    """A mode from a tap test, the job or an earlier part."""

    number: int
    log_frequency: tuple[float, float]  # Mean and deviation.
    log_damping: tuple[float, float]

    @staticmethod
    def typed(mode: Mode, number: int) -> "Known":
        damping = (math.log(mode.damping_ratio), TYPED_SD[1]) if mode.damping_ratio else UNKNOWN_DAMPING
        return Known(number, (math.log(mode.frequency_hz), TYPED_SD[0]), damping)


@dataclass(frozen=True)
class Seating:
    evidence: float  # A log likelihood ratio against seeing only strays.
    seats: tuple[int | None, ...]  # For each mode, its observation.
    mean: FloatArray  # Of the plate's unknowns, then the log frequencies.
    covariance: FloatArray


def seat_known(solution: Solution, usual: FloatArray, sd: FloatArray, known: Sequence[Known]) -> Seating:
    observed = np.array([(*mode.log_frequency, 1.0) for mode in known]).reshape(-1, 3)
    return _either_drawing(solution, usual, sd, observed)


def seat_prospects(solution: Solution, usual: FloatArray, prospects: Sequence[Prospect], held: FloatArray) -> Seating:
    """`held` are modes that cannot be seen just now, with their log frequencies and deviations."""
    rows = [(p.log_frequency, p.sd + 0.001, np.clip(1.3 + 0.5 * np.log(p.strength), -1.5, 1)) for p in prospects]
    return _either_drawing(solution, usual, USUAL_SD, np.array(rows + [(*mode, 0.0) for mode in held]))


def _either_drawing(solution: Solution, usual: FloatArray, sd: FloatArray, observed: FloatArray) -> Seating:
    right, wrong = (_search(*solution.prior(usual, spread), *observed.T) for spread in (sd, WRONG_DRAWING_SD))
    evidence = wrong.evidence + WRONG_DRAWING
    if evidence < right.evidence:
        return right
    # The modes are somewhere: if the drawing's are not to be seen, that speaks for three others in their pattern.
    patterned = sum(seat is not None for seat in wrong.seats) >= 3
    return replace(wrong, evidence=evidence - min(right.evidence, 0) * patterned)


def _search(
    mean: FloatArray, covariance: FloatArray, observed: FloatArray, sd: FloatArray, credit: FloatArray
) -> Seating:
    """The likeliest seating, by beam search. `credit` is the log odds that each observation is one of the modes."""
    beam = [Seating(0.0, (), mean, covariance)]
    for absence, mode in zip(ABSENCE, range(UNKNOWNS, len(mean)), strict=False):
        grown = []
        for old in beam:
            grown.append(Seating(old.evidence + absence, (*old.seats, None), old.mean, old.covariance))
            variance = old.covariance[mode, mode] + sd**2
            error = observed - old.mean[mode]
            gains = credit - error**2 / (2 * variance) - np.log(np.sqrt(2 * np.pi * variance) * STRAY_DENSITY)
            for row in np.flatnonzero(gains > absence - 3):
                if row not in old.seats:
                    link = old.covariance[mode] / variance[row]
                    narrowed = old.covariance - np.outer(link, old.covariance[mode])
                    seats = (*old.seats, int(row))
                    grown.append(Seating(old.evidence + gains[row], seats, old.mean + link * error[row], narrowed))
        beam = sorted(grown, key=lambda seating: -seating.evidence)[:BEAM]
    return beam[0]
