"""Frequencies at which the signal keeps showing a mode. They owe nothing to the belief, so they can correct it."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import FloatArray
from engine.estimation.posterior import Sightings

# A sighting counts half at this relative deviation of its frequency, and not at all past the second figure.
SHARP, VAGUEST = 0.006, 0.02
# The most that a mode moves from one window to the next.
STEP = 0.004
MEMORY = 0.85
CONFIRMED = 2.2
FORGOTTEN = 0.15


@dataclass
class Prospect:
    log_frequency: float
    sd: float
    log_damping: float
    strength: float
    score: float = 0.0
    claimed: float = 0.0  # The recent share of its sightings that a tracked mode has taken.
    fresh: bool = True  # It was in the last window that covered it.

    @property
    def unclaimed(self) -> bool:
        return self.fresh and self.claimed < 0.3


class Prospects:
    def __init__(self) -> None:
        self._all: list[Prospect] = []

    def confirmed(self) -> list[Prospect]:
        return sorted((p for p in self._all if p.score > CONFIRMED), key=lambda p: p.log_frequency)

    def hear(self, sightings: Sightings, claimed: FloatArray, span: tuple[float, float], weight: float) -> None:
        """`span` is the range of log frequencies that the window covered, and `weight` what one window counts for."""
        strength = sightings.relative_strength
        waiting = [p for p in self._all if span[0] < p.log_frequency < span[1]]
        for prospect in waiting:
            prospect.score *= MEMORY
            prospect.fresh = False
        for row in np.argsort(sightings.sd[:, 0]):
            (log_frequency, log_damping), sd = sightings.mean[row], sightings.sd[row, 0]
            if sd > VAGUEST:
                break
            near = [p for p in self._all if abs(p.log_frequency - log_frequency) < STEP + 2 * np.hypot(p.sd, sd)]
            if near and all(p.fresh for p in near) and min(p.sd for p in near) + sd > STEP / 4:
                continue
            if free := [p for p in near if not p.fresh]:
                prospect = min(free, key=lambda p: abs(p.log_frequency - log_frequency))
            else:
                prospect = Prospect(log_frequency, sd, log_damping, strength[row], claimed=claimed[row])
                self._all.append(prospect)
            share = max(0.3, 1 / (1 + (sd / STEP) ** 2))
            prospect.log_frequency += share * (log_frequency - prospect.log_frequency)
            prospect.sd += share * (sd - prospect.sd)
            prospect.log_damping += 0.5 * (log_damping - prospect.log_damping)
            prospect.strength += 0.3 * (strength[row] - prospect.strength)
            prospect.claimed += 0.5 * (claimed[row] - prospect.claimed)
            prospect.score += weight * sightings.core_share[row] ** 2 / (1 + (sd / SHARP) ** 2)
            prospect.fresh = True
        self._all = [p for p in self._all if p.score > FORGOTTEN]
