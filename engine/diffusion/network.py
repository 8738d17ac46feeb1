"""The network: a large encoder that runs once per y, and two small heads that run once per draw.

The encoder also predicts where x0 lies and how widely. Diffusion works on x0 whitened by those two and with its
tails drawn in, so one schedule serves posteriors whose widths differ by orders of magnitude.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.diffusion.schedule import Schedule, make_schedule
from engine.diffusion.settings import Architecture

CONTEXT = 32
HEAD_WIDTH = 64
HEAD_LAYERS = 4
STEP_EMBEDDING = 32
# Whitened values and inputs are linear up to about this many scales, and logarithmic beyond.
TAIL_KNEE = 1.5
INPUT_KNEE = 3.0
# The whitened value of an x0 some 20,000 scales away. It keeps sinh finite whatever the heads return.
MAX_WHITENED = 15.0
MAX_LOG_SCALE = 9.0


class Encoded(NamedTuple):
    """What the encoder makes of y. Each is (batch, 1, ...), to broadcast over draws."""

    context: Tensor
    location: Tensor
    scale: Tensor

    def whiten(self, x0: Tensor) -> Tensor:
        return TAIL_KNEE * torch.asinh((x0 - self.location) / (TAIL_KNEE * self.scale))

    def restore(self, whitened: Tensor) -> Tensor:
        bounded = whitened.clamp(-MAX_WHITENED, MAX_WHITENED)
        return self.location + TAIL_KNEE * self.scale * torch.sinh(bounded / TAIL_KNEE)

    def log_stretch(self, whitened: Tensor) -> Tensor:
        """log |d x0 / d whitened|, summed over the dimensions."""
        return (self.scale.log() + torch.cosh(whitened / TAIL_KNEE).log()).sum(-1)


class GatedBlock(nn.Module):
    """A residual SwiGLU block (Shazeer 2020). Its products let the encoder weigh one input by another."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width, elementwise_affine=False)
        self.gate = nn.Linear(width, width)
        self.value = nn.Linear(width, width)
        self.out = nn.Linear(width, width, bias=False)

    def forward(self, hidden: Tensor, keep: Tensor | None) -> Tensor:
        normal = self.norm(hidden)
        gated = functional.silu(self.gate(normal)) * self.value(normal)
        return hidden + self.out(gated if keep is None else gated * keep)


class Head(nn.Module):
    """A residual MLP on (batch, draws, dimensions). The context and the step shift each of its layers."""

    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.condition = nn.Linear(CONTEXT, HEAD_LAYERS * HEAD_WIDTH)
        self.first = nn.Linear(dimensions, HEAD_WIDTH, bias=False)
        self.layers = nn.ModuleList(nn.Linear(HEAD_WIDTH, HEAD_WIDTH, bias=False) for _ in range(HEAD_LAYERS - 1))
        self.last = _zeroed(nn.Linear(HEAD_WIDTH, dimensions))

    def forward(self, x: Tensor, shifts: Tensor) -> Tensor:
        first, *others = shifts.chunk(HEAD_LAYERS, dim=-1)
        hidden = functional.silu(self.first(x) + first)
        for layer, shift in zip(self.layers, others, strict=True):
            hidden = hidden + functional.silu(layer(hidden) + shift)
        return self.last(hidden).float()


class Network(nn.Module):
    y_mean: Tensor
    y_scale: Tensor
    x0_mean: Tensor
    x0_scale: Tensor
    spread: Tensor

    def __init__(self, architecture: Architecture, *, features: int, dimensions: int) -> None:
        super().__init__()
        self.architecture = architecture
        self.features, self.dimensions = features, dimensions
        self.register_buffer("y_mean", torch.zeros(features))
        self.register_buffer("y_scale", torch.ones(features))
        self.register_buffer("x0_mean", torch.zeros(dimensions))
        self.register_buffer("x0_scale", torch.ones(dimensions))
        # Set after training, so that the 90 % intervals cover 90 % of examples that the weights have not seen.
        self.register_buffer("spread", torch.ones(dimensions))
        width = architecture.width
        self.stem = nn.Linear(features, width)
        self.blocks = nn.ModuleList(GatedBlock(width) for _ in range(architecture.depth))
        self.context = nn.Linear(width, CONTEXT)
        self.whitening = _zeroed(nn.Linear(width, 2 * dimensions))
        self.step = nn.Sequential(
            nn.Linear(STEP_EMBEDDING, HEAD_WIDTH), nn.SiLU(), nn.Linear(HEAD_WIDTH, HEAD_LAYERS * HEAD_WIDTH)
        )
        self.denoiser = Head(dimensions)
        self.student = Head(dimensions)

    @property
    def device(self) -> torch.device:
        return self.spread.device

    def schedule(self) -> Schedule:
        return make_schedule(self.architecture.schedule, self.architecture.diffusion_steps, self.device)

    def normalise(self, y: Tensor) -> Tensor:
        return INPUT_KNEE * torch.asinh((y - self.y_mean) / (INPUT_KNEE * self.y_scale))

    def encode(self, normalised: Tensor, keep: Tensor | None = None) -> Encoded:
        """`keep` is a dropout mask of (batch + depth, width). Each block reads it one row further down."""
        hidden = self.stem(normalised)
        for number, block in enumerate(self.blocks):
            hidden = block(hidden, None if keep is None else keep[number : number + len(hidden)])
        hidden = hidden[:, None]
        context = functional.layer_norm(self.context(hidden), (CONTEXT,))
        # A narrow posterior needs its location to more digits than bfloat16 has.
        with torch.autocast(hidden.device.type, enabled=False):
            location, log_scale = self.whitening(hidden.float()).chunk(2, dim=-1)
        scale = (MAX_LOG_SCALE * torch.tanh(log_scale / MAX_LOG_SCALE)).exp()
        return Encoded(context, self.x0_mean + self.x0_scale * location, self.x0_scale * self.spread * scale)

    def step_shifts(self) -> Tensor:
        """What each step adds to the denoiser's layers, as (steps, shifts)."""
        return self.step(sinusoidal_embedding(self.architecture.diffusion_steps, self.device))

    def distilled(self, noise: Tensor, context: Tensor) -> Tensor:
        """Where the probability flow carries standard normal `noise`, in one evaluation."""
        return noise + self.student(noise, self.student.condition(context))


class Denoiser:
    """eps_theta(x_t, y, t) for one batch of y, with everything that does not depend on x_t worked out once."""

    def __init__(self, network: Network, schedule: Schedule, context: Tensor) -> None:
        self.schedule = schedule
        self._head = network.denoiser
        self._predicts_noise = network.architecture.prediction == "noise"
        self._context_shifts = network.denoiser.condition(context)
        self._step_shifts = network.step_shifts()

    def __call__(self, x: Tensor, index: Tensor) -> Tensor:
        """`index` is t - 1: one for all draws, or one each. The head corrects the answer for a standard normal x0."""
        correction = self._head(x, self._context_shifts + functional.embedding(index, self._step_shifts))
        signal, noise = self.schedule.signal[index, None], self.schedule.noise[index, None]
        if self._predicts_noise:
            return noise * x + correction
        x0 = signal * x + correction
        return (x - signal * x0) / noise


def sinusoidal_embedding(steps: int, device: torch.device) -> Tensor:
    """Sines and cosines of t = 1..steps (Vaswani et al. 2017), from half a radian to 100 radians over the schedule."""
    rates = torch.logspace(math.log10(0.5), 2, STEP_EMBEDDING // 2, device=device) / steps
    angles = torch.arange(1, steps + 1, device=device)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], dim=1)


def _zeroed(layer: nn.Linear) -> nn.Linear:
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer
