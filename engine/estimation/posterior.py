"""The diffusion posterior of each candidate's frequency and damping."""

from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np

import resources
from engine.arrays import FloatArray
from engine.errors import WallwatchError
from engine.estimation.summary import SUMMARY_SIZE, SUMMARY_VERSION, Summary

# Half of a normal distribution lies within this many deviations, and nearly all of it within the second number.
HALF_WIDTH, CORE_WIDTH = 1.349, 4.0
WIDEST_NOVELTY = 3.0
VAGUEST_SD = 0.03
MIDDLING = 0.3
# More candidates than this get half the draws each, which bounds the time of an update.
FEW_CANDIDATES = 4


def encode(frequency_hz: FloatArray, damping_ratio: FloatArray, reference: FloatArray) -> FloatArray:
    """x0: linear near the reference and logarithmic far from it, so that one model covers errors of any size."""
    return np.arcsinh(np.log(np.column_stack([frequency_hz, damping_ratio]) / reference[:, :2]) / reference[:, 2:])


def decode(draws: FloatArray, reference: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Frequencies and damping ratios, each (candidates, draws)."""
    values = np.exp(_logarithms(draws, reference))
    return values[..., 0], values[..., 1]


def _logarithms(draws: FloatArray, reference: FloatArray) -> FloatArray:
    errors = np.sinh(draws.clip(-20, 20)) * reference[:, None, 2:]
    return np.log(reference[:, None, :2]) + errors.clip(-7, 7)


@dataclass(frozen=True)
class Sightings:
    """What one window says, a row per candidate, in the logarithms of frequency and damping.

    A candidate may be no mode at all, and then its draws scatter widely. `mean` and `sd` describe the dense core of
    the draws, which holds `core_share` of them.
    """

    draws: FloatArray  # (candidates, draws, 2)
    mean: FloatArray  # (candidates, 2)
    sd: FloatArray
    core_share: FloatArray
    noise_sd: FloatArray  # The part of `sd` that white noise explains, and that more windows would average away.
    novelty: FloatArray
    strength: FloatArray

    @staticmethod
    def of(draws: FloatArray, summary: Summary, novelty: FloatArray) -> "Sightings":
        ordered = np.sort(draws[..., 0], axis=1)
        half = ordered.shape[1] // 2
        widths = ordered[:, half : 2 * half] - ordered[:, :half]
        rows, densest = np.arange(len(draws)), widths.argmin(axis=1)
        width = widths[rows, densest][:, None]
        core = np.abs(draws[..., 0] - ordered[rows, densest][:, None] - width / 2) <= CORE_WIDTH * width / HALF_WIDTH
        weights = (core / core.sum(axis=1, keepdims=True))[:, None, :]
        mean = weights @ draws
        sd = np.sqrt(weights @ (draws - mean) ** 2)[:, 0] + 1e-7
        widening = np.clip(novelty, 1, WIDEST_NOVELTY)[:, None] ** 2
        return Sightings(
            draws=mean + (draws - mean) * widening[:, None],
            mean=mean[:, 0],
            sd=sd * widening,
            core_share=core.mean(axis=1),
            noise_sd=np.where(np.isnan(summary.strength)[:, None], 0, summary.reference[:, 2:]),
            novelty=novelty,
            strength=summary.strength,
        )

    @cached_property
    def relative_strength(self) -> FloatArray:
        """Each candidate's kick over the window's hardest. One found only in the spectrum is taken to be middling."""
        known = np.sort(self.strength[self.strength > 0])
        if not len(known):
            return np.full(len(self.strength), MIDDLING)
        return np.nan_to_num(self.strength / known[-1], nan=min(known[len(known) // 2] / known[-1], MIDDLING)) + 1e-3

    def sharp(self) -> "Sightings":
        """Those that say more than a drawing does. The others are nearly all strays."""
        rows = self.sd[:, 0] < VAGUEST_SD
        return Sightings(*(getattr(self, field.name)[rows] for field in fields(self)))


class Posterior:
    """A model on a compute device. One thread at a time may use it."""

    def __init__(self, path: Path, compute: str) -> None:
        # torch takes a second or two to load, and only sampling needs it.
        from engine.diffusion.model import load_model
        from engine.diffusion.sampler import Sampler

        model = load_model(path, summary_version=SUMMARY_VERSION)
        if (model.info.features, model.info.dimensions) != (SUMMARY_SIZE, 2):
            raise WallwatchError(f"{path} is not a model of a wall's modes. Train one, or use the shipped model.")
        self.name, self.hash, self.warning = model.info.name, model.hash, model.info.warning
        self._sampler = Sampler(model, compute)

    @staticmethod
    def load(path: Path | None = None, compute: str = "auto") -> "Posterior":
        """The model in the file, or the shipped one."""
        return Posterior(path or resources.SHIPPED_MODEL, compute)

    @property
    def device(self) -> str:
        return self._sampler.device

    @property
    def message(self) -> str:
        """Why the GPU was given up, once it has been."""
        return self._sampler.message

    def sight(self, summary: Summary, seed: int) -> Sightings:
        draws = self._sampler.sample(summary.y, self._sampler.draws // (1 + (len(summary.y) > FEW_CANDIDATES)), seed)
        return Sightings.of(_logarithms(draws, summary.reference), summary, self._sampler.novelty(summary.y))
