"""How good each spindle speed is for a set of possible walls."""

import math
from typing import NamedTuple

import numpy as np

from engine.arrays import FloatArray
from engine.estimation.estimates import ModalDraws
from engine.estimation.lobes import TELLING_GROWTH_PER_S
from engine.physics.cutter import Cutter
from engine.physics.stability import Dynamics, growth_rate

# A speed that is still stable this much deeper leaves room for the model's errors.
MARGIN_DEPTH = 1.4
MARGIN_WEIGHT = 0.25
# Where every speed chatters, the one at which it grows slowest does least harm.
VIOLENT_PER_S = 150.0
# Forced resonance: the teeth's blows add up to this many times one blow's vibration.
RESONANT_GAIN = 3.0
RESONANCE_WEIGHT = 0.3
NEAR_CHATTER = 0.12  # A mode within this share of the chatter frequency may be its cause.
BYSTANDER_WEIGHT = 0.25
CHATTER_HZ_SPREAD = 0.01
USUAL_DAMPING = 0.02


class SpeedRisk(NamedTuple):
    """Each array has one value per speed."""

    chatter: FloatArray  # The expected share of the cut that chatters.
    anywhere: FloatArray  # The probability that some of it does.
    resonance: FloatArray  # The probability of forced resonance.
    cost: FloatArray  # Chatter and resonance together, with the margin. Less is better.

    def at(self, index: int) -> "SpeedRisk":
        return SpeedRisk(*(values[index] for values in self))


def _resonance(frequency_hz: FloatArray, damping: FloatArray, weight: FloatArray, tooth_s: FloatArray) -> FloatArray:
    poles = math.tau * frequency_hz * (1j - damping)
    gain = (weight / np.abs(1 - np.exp(poles * tooth_s[:, None, None]))).sum(axis=2) / weight.sum(axis=1)
    return (gain > RESONANT_GAIN).mean(axis=1)


def chatters_anywhere(growth: FloatArray, places: int) -> FloatArray:
    """From growth rates as (walls, cases), the share of the possible walls that chatter at one place or more."""
    return (growth.reshape(places, -1, growth.shape[1]).max(axis=0) > TELLING_GROWTH_PER_S).mean(axis=0)


def by_lobes(cutter: Cutter, dynamics: Dynamics, rpm: FloatArray, depth_m: float, *, places: int = 1) -> SpeedRisk:
    """`dynamics` holds the same possible walls at each of the places in turn."""
    growth = growth_rate(cutter, dynamics, rpm, [depth_m, MARGIN_DEPTH * depth_m])
    chatter, deeper = (growth > 0).mean(axis=0).T
    violence = np.tanh(np.maximum(growth[:, :, 0], 0) / VIOLENT_PER_S).mean(axis=0)
    swing = dynamics.shape**2 / dynamics.frequency_hz + 1e-30  # After one blow.
    resonance = _resonance(dynamics.frequency_hz, dynamics.damping_ratio, swing, 60 / (rpm * cutter.flutes))
    cost = chatter + violence + MARGIN_WEIGHT * deeper + RESONANCE_WEIGHT * resonance
    return SpeedRisk(chatter, chatters_anywhere(growth[:, :, 0], places), resonance, cost)


def by_frequencies(
    walls: ModalDraws | None, chatter_hz: float | None, cutter: Cutter | None, tooth_s: FloatArray
) -> SpeedRisk:
    """Without stiffness only the phase is known: regeneration damps a mode or feeds it as sin(2 pi f T) is + or -.

    The sign turns over in up-milling that is deep enough for the tooth to pull the wall in. At least one of `walls` and
    `chatter_hz` must be given.
    """
    hz, damping = (walls.frequency_hz, walls.damping_ratio) if walls else (np.empty((9, 0)), np.empty((9, 0)))
    weight = 1 / (damping * hz**2)  # The peak compliance, for equal modal masses.
    if chatter_hz:
        weight = BYSTANDER_WEIGHT * weight / weight.max(initial=1e-30)
        distance = np.abs(np.median(hz, axis=0) / chatter_hz - 1)
        if distance.min(initial=1) < NEAR_CHATTER:
            weight[:, distance.argmin()] = 1
        else:
            heard = chatter_hz * (1 + CHATTER_HZ_SPREAD * np.linspace(-2, 2, len(hz)))
            hz, damping, weight = (
                np.column_stack([old, np.broadcast_to(new, len(hz))])
                for old, new in ((hz, heard), (damping, USUAL_DAMPING), (weight, 1.0))
            )
    pulls = cutter and not cutter.down and cutter.tangential_pa * math.tan(cutter.arc_rad / 2) > cutter.normal_pa
    feeding = np.sin(math.tau * hz * tooth_s[:, None, None]) * (1 if pulls else -1)
    share = weight / weight.sum(axis=1, keepdims=True)
    chatter, depth = ((share * values).sum(axis=2).mean(axis=1) for values in (feeding > 0, (1 + feeding) / 2))
    resonance = _resonance(hz, damping, weight, tooth_s)
    return SpeedRisk(chatter, chatter, resonance, chatter + MARGIN_WEIGHT * depth + RESONANCE_WEIGHT * resonance)
