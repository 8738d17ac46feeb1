"""Training losses and the variational bound (Ho et al. 2020). x0 is whitened, and (batch, 1, dimensions)."""

import math

import torch
from torch import Tensor

from engine.diffusion.network import Denoiser, Encoded
from engine.diffusion.schedule import Schedule
from engine.diffusion.settings import Loss, Prediction


def whitening_loss(encoded: Encoded, whitened: Tensor) -> Tensor:
    """-log p(x0 | y), less a constant, if the whitened x0 were standard normal. It trains the location and scale."""
    return (whitened.square().sum(-1) / 2 + encoded.log_stretch(whitened)).mean()


def denoising_loss(
    denoiser: Denoiser, x0: Tensor, *, loss: Loss, prediction: Prediction, draws: int, generator: torch.Generator
) -> Tensor:
    """The simple loss is the squared error of whatever is predicted. The others are the bound over the sum of kappa."""
    schedule = denoiser.schedule
    shape = (len(x0), draws)
    if loss == "sampled":
        index = _steps_by_kappa(schedule, torch.rand(shape, generator=generator, device=x0.device))
    else:
        index = torch.randint(len(schedule), shape, generator=generator, device=x0.device)
    error = _noise_error(denoiser, x0, index, generator)
    if loss == "weighted":
        error = error * schedule.kappa[index] / schedule.kappa.mean()
    elif loss == "simple" and prediction == "x0":
        error = error * (schedule.noise[index] / schedule.signal[index]).square()
    return error.mean()


def variational_bound(
    denoiser: Denoiser, x0: Tensor, *, generator: torch.Generator, terms: int | None = None
) -> Tensor:
    """An upper bound on -log p(x0 | y) in nats, per example: the prior term, every step's, and the decoder's.

    With `terms`, the sum over steps is estimated without bias from that many, stratified in proportion to kappa.
    """
    schedule = denoiser.schedule
    dimensions = x0.shape[-1]
    if terms is None:
        index = torch.arange(len(schedule), device=x0.device).expand(len(x0), -1)
        steps = _noise_error(denoiser, x0, index, generator) @ schedule.kappa
    else:
        offset = torch.rand((len(x0), 1), generator=generator, device=x0.device)
        index = _steps_by_kappa(schedule, (torch.arange(terms, device=x0.device) + offset) / terms)
        steps = _noise_error(denoiser, x0, index, generator).mean(1) * schedule.kappa.sum()
    alpha_bar = schedule.signal[-1].square()
    prior = (alpha_bar * (x0.square() - 1) - torch.log1p(-alpha_bar)).sum((1, 2)) / 2
    decoder = dimensions / 2 * torch.log(2 * math.pi * schedule.beta[0])
    return prior + steps + decoder


def _noise_error(denoiser: Denoiser, x0: Tensor, index: Tensor, generator: torch.Generator) -> Tensor:
    eps = torch.randn((*index.shape, x0.shape[-1]), generator=generator, device=x0.device)
    return (eps - denoiser(denoiser.schedule.diffuse(x0, eps, index), index)).square().sum(-1)


def _steps_by_kappa(schedule: Schedule, uniform: Tensor) -> Tensor:
    cumulative = schedule.kappa.cumsum(0)
    return torch.searchsorted(cumulative[:-1], uniform * cumulative[-1])
