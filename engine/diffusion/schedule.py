"""Noise schedules. Index i of every array is the step t = i + 1."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from engine.diffusion.settings import ScheduleKind

# Below 1e-3 the last step is indistinguishable from the normal prior.
FINAL_ALPHA_BAR = 5e-4
# Kappa grows as beta / (1 - beta), so larger steps would take nearly all of the weighted loss.
MAX_BETA = 0.35
COSINE_OFFSET = 0.008


@dataclass(frozen=True)
class Schedule:
    beta: Tensor
    signal: Tensor
    """sqrt(alpha_bar)"""
    noise: Tensor
    """sqrt(1 - alpha_bar)"""
    variance: Tensor
    """beta_tilde, the variance of q(x_{t-1} | x_t, x0). It is zero at t = 1."""
    kappa: Tensor
    """The weight of |eps - eps_theta|^2 in the variational bound."""

    def __len__(self) -> int:
        return len(self.beta)

    def diffuse(self, x0: Tensor, eps: Tensor, index: Tensor) -> Tensor:
        return self.signal[index, None] * x0 + self.noise[index, None] * eps


def make_schedule(kind: ScheduleKind, steps: int, device: torch.device | str = "cpu") -> Schedule:
    beta = _betas(kind, steps)
    alpha_bar = np.cumprod(1 - beta)
    before = np.concatenate([[0.0], 1 - alpha_bar[:-1]])
    variance = beta * before / (1 - alpha_bar)
    before[0] = beta[0]  # At t = 1 the Gaussian decoder's variance stands in for 1 - alpha_bar_0.
    kappa = beta / (2 * (1 - beta) * before)
    arrays = beta, np.sqrt(alpha_bar), np.sqrt(1 - alpha_bar), variance, kappa
    return Schedule(*(torch.tensor(array, dtype=torch.float32, device=device) for array in arrays))


def _betas(kind: ScheduleKind, steps: int) -> np.ndarray:
    """The shape of Ho et al. (2020) or Nichol and Dhariwal (2021), capped and scaled to end at FINAL_ALPHA_BAR."""
    if kind == "linear":
        shape = np.linspace(1e-4, 0.02, steps)
    else:
        level = np.cos((np.linspace(0, 1, steps + 1) + COSINE_OFFSET) / (1 + COSINE_OFFSET) * np.pi / 2) ** 2
        shape = 1 - level[1:] / level[:-1]
    low, high = 0.0, 100.0
    for _ in range(50):
        gain = (low + high) / 2
        beta = np.minimum(gain * shape, MAX_BETA)
        low, high = (gain, high) if np.prod(1 - beta) > FINAL_ALPHA_BAR else (low, gain)
    return beta
