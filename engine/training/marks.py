"""A model's marks on held-back simulations."""

import math

import numpy as np

from engine.diffusion.calibration import LEVELS, Calibration, Group, score
from engine.diffusion.model import Model
from engine.diffusion.sampler import Sampler
from engine.estimation.posterior import decode
from engine.training.dataset import Examples
from engine.training.verdict import QUANTITIES

# With 199 draws, each level and each bin of the rank histogram holds a whole number of ranks.
DRAWS = 199
MAX_EXAMPLES = 30_000
MIN_EXAMPLES = 200
MIN_REGIME_EXAMPLES = 50
# How far coverage may lie from its level: over all examples, either way, and within a regime, below it.
TOLERANCES = {0.5: 0.1, 0.9: 0.05}
REGIME_TOLERANCE = 0.1
# Examples from one cut share their errors, so about this many count as one independent trial.
EXAMPLES_PER_TRIAL = 5


def mark(model: Model, examples: Examples) -> Calibration:
    rows = slice(None, None, max(1, math.ceil(len(examples.y) / MAX_EXAMPLES)))
    x0, y, reference, regime = examples.x0[rows], examples.y[rows], examples.reference[rows], examples.regime[rows]
    sampler = Sampler(model, "cpu")
    draws = decode(sampler.sample(y, DRAWS, seed=0), reference)
    truth = decode(x0[:, None].astype(np.float64), reference)

    def group(name: str, chosen: np.ndarray) -> Group:
        scores = {key: score(draws[i][chosen], truth[i][chosen, 0]) for i, key in enumerate(QUANTITIES)}
        return Group(name=name, examples=int(chosen.sum()), scores=scores)

    overall = group("all", np.ones(len(y), bool))
    names, counts = np.unique(regime, return_counts=True)
    regimes = tuple(group(str(name), regime == name) for name in names[counts >= MIN_REGIME_EXAMPLES])
    unfamiliar = float((sampler.novelty(y) > 1).mean())
    return Calibration(overall=overall, regimes=regimes, unfamiliar=unfamiliar, problems=problems(overall, regimes))


def problems(overall: Group, regimes: tuple[Group, ...]) -> tuple[str, ...]:
    """Coverage that is off by more than its tolerance, and by more than chance explains."""
    if overall.examples < MIN_EXAMPLES:
        return (f"It was checked on only {overall.examples} examples, too few to trust its intervals.",)
    found = []
    for quantity in QUANTITIES:
        for level, tolerance in TOLERANCES.items():
            covered = overall.scores[quantity].coverage[LEVELS.index(level)]
            if abs(covered - level) > max(tolerance, _chance(level, overall)):
                found.append(
                    f"Its {100 * level:.0f} % {quantity} intervals hold the truth {100 * covered:.0f} % of the time."
                )
        for regime in regimes:
            covered = regime.scores[quantity].coverage_90
            if 0.9 - covered > max(REGIME_TOLERANCE, _chance(0.9, regime)):
                found.append(f"For '{regime.name}' cuts its 90 % {quantity} intervals hold only {100 * covered:.0f} %.")
    return tuple(found)


def _chance(level: float, group: Group) -> float:
    """Three standard errors of a coverage."""
    return 3 * math.sqrt(level * (1 - level) * EXAMPLES_PER_TRIAL / group.examples)
