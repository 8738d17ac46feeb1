"""Ways from standard normal noise, (batch, draws, dimensions), to whitened x0. None reads a value back to the host."""

import torch
from torch import Tensor

from engine.diffusion.network import Denoiser

FLOW_STEPS = 20


def ancestral(denoiser: Denoiser, noise: Tensor, generator: torch.Generator) -> Tensor:
    """The reference sampler: every reverse step, with variance beta_tilde (Ho et al. 2020, algorithm 2)."""
    schedule, x = denoiser.schedule, noise
    for index in torch.arange(len(schedule), device=x.device).flip(0)[:, None]:
        beta = schedule.beta[index]
        mean = (x - beta * denoiser(x, index) / schedule.noise[index]) / (1 - beta).sqrt()
        x = mean + schedule.variance[index].sqrt() * torch.randn(x.shape, generator=generator, device=x.device)
    return x


def probability_flow(denoiser: Denoiser, noise: Tensor, steps: int = FLOW_STEPS) -> Tensor:
    """The deterministic few-step sampler, and the distilled head's teacher: second-order Adams-Bashforth.

    It integrates over the angle atan(noise / signal) (Salimans and Ho 2022). In that variable a standard normal does
    not move at all, so few steps do not shrink the intervals as DDIM's do.
    """
    schedule, x = denoiser.schedule, noise
    angle = torch.atan2(schedule.noise, schedule.signal)
    # The steps shorten towards the end, where narrow peaks form.
    indices = ((len(schedule) - 1) * torch.linspace(1, 0, steps, device=x.device) ** 1.3).round().long()
    strides = torch.diff(angle[indices], append=angle.new_zeros(1))
    earlier = None
    for index, stride in zip(indices[:, None], strides, strict=True):
        velocity = (denoiser(x, index) - schedule.noise[index] * x) / schedule.signal[index]
        slope = velocity if earlier is None else velocity + (velocity - earlier[0]) * stride / (2 * earlier[1])
        x = x + stride * slope
        earlier = velocity, stride
    return x
