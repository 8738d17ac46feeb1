"""Whether a posterior's intervals mean what they say: simulation-based calibration (Talts et al. 2018)."""

import numpy as np

from engine.arrays import FloatArray
from engine.diffusion.settings import Frozen

LEVELS = (0.5, 0.8, 0.9, 0.95)
RANK_BINS = 10


class Score(Frozen):
    """One quantity over a set of examples. Errors and widths are relative; `coverage` follows LEVELS."""

    median_error: float
    p90_error: float
    median_width: float
    coverage: tuple[float, float, float, float]
    ranks: tuple[float, ...]

    @property
    def coverage_90(self) -> float:
        return self.coverage[LEVELS.index(0.9)]


class Group(Frozen):
    name: str
    examples: int
    scores: dict[str, Score]


class Calibration(Frozen):
    """A model's marks on held-back examples. It is badly calibrated if there are `problems`."""

    overall: Group
    regimes: tuple[Group, ...] = ()
    unfamiliar: float = 0.0
    """The share of the examples that the model flags as unlike its training."""
    problems: tuple[str, ...] = ()

    @property
    def groups(self) -> tuple[Group, ...]:
        return self.overall, *self.regimes

    @property
    def warning(self) -> str:
        return "Badly calibrated. " + " ".join(self.problems[:3]) if self.problems else ""


def ranks(draws: FloatArray, truth: FloatArray) -> FloatArray:
    """The share of each example's draws, along axis 1, that lies below its truth. Uniform if the draws are right."""
    return ((draws < truth[:, None]).sum(axis=1) + 0.5) / (draws.shape[1] + 1)


def coverage(rank: FloatArray, level: float = 0.9) -> FloatArray:
    """How often the truth lies in the central interval of that level."""
    return (np.abs(rank - 0.5) <= level / 2).mean(axis=0)


def score(draws: FloatArray, truth: FloatArray) -> Score:
    """Marks (examples, draws) of a positive quantity against its true values."""
    low, median, high = np.quantile(draws, [0.05, 0.5, 0.95], axis=1)
    error = np.abs(median / truth - 1)
    rank = ranks(draws, truth)
    return Score.model_validate(
        {
            "median_error": np.median(error),
            "p90_error": np.quantile(error, 0.9),
            "median_width": np.median((high - low) / truth),
            "coverage": [float(coverage(rank, level)) for level in LEVELS],
            "ranks": (np.histogram(rank, RANK_BINS, (0, 1))[0] / len(rank)).tolist(),
        }
    )
