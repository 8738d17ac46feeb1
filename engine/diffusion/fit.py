"""From examples to a model: training, checkpoints, distillation and the final adjustment of the spread."""

import copy
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError

from engine.arrays import FloatArray
from engine.atomic import write_atomically
from engine.diffusion.devices import CPU, GPU_ERRORS, choose_device, handover_message
from engine.diffusion.header import ModelInfo, fingerprint
from engine.diffusion.model import Model, model_tensors
from engine.diffusion.network import Network
from engine.diffusion.novelty import learn_novelty
from engine.diffusion.sampler import distilled_draws
from engine.diffusion.settings import Settings
from engine.diffusion.trainer import Trainer
from engine.errors import Cancelled, WallwatchError

MIN_EXAMPLES = 100
VALIDATION_SHARE = 0.15
MAX_VALIDATION = 12_000
# Neighbouring examples may come from one simulation, so validation takes this many unbroken stretches of them.
VALIDATION_STRETCHES = 10
VALIDATIONS = 25
REPORT_EVERY_S = 0.5
CHECKPOINT_EVERY_S = 20.0
CHECKPOINT_FORMAT = 1


@dataclass(frozen=True)
class FitProgress:
    """`step` runs through `settings.steps`, then `settings.distil_steps`. `loss` is the mean since the last report."""

    step: int
    loss: float | None = None
    bound: float | None = None
    message: str = ""


def fit(
    x0: FloatArray,
    y: FloatArray,
    settings: Settings,
    *,
    base: Model | None = None,
    compute: str = "auto",
    checkpoint: Path | None = None,
    report: Callable[[FitProgress], None] = lambda progress: None,
    cancelled: Callable[[], bool] = lambda: False,
) -> Model:
    """Learns p(x0 | y) from (examples, dimensions) and (examples, features), from scratch or from `base`.

    If `checkpoint` exists, training resumes from it. If the GPU fails, the CPU goes on from the last checkpoint.
    """
    if len(y) < MIN_EXAMPLES:
        raise WallwatchError(f"Training needs {MIN_EXAMPLES} examples, and has {len(y)}. Simulate more cuts.")
    if not (np.isfinite(x0).all() and np.isfinite(y).all()):
        raise ValueError("The examples must be finite.")
    held = _validation_rows(len(y))
    training, validation = (
        (torch.from_numpy(x0[rows]).float(), torch.from_numpy(y[rows]).float()) for rows in (~held, held)
    )
    start = _starting_network(settings, base, *training)

    def train_on(device: torch.device) -> tuple[Network, float]:
        trainer = Trainer(
            copy.deepcopy(start).to(device),
            settings,
            training=(training[0].to(device), training[1].to(device)),
            validation=(validation[0].to(device), validation[1].to(device)),
            adapting=base is not None,
        )
        _run(trainer, checkpoint, report, cancelled)
        return trainer.best.requires_grad_(False).cpu(), trainer.best_bound

    device = choose_device(compute)
    try:
        network, bound = train_on(device)
    except GPU_ERRORS as error:
        if device == CPU:
            raise
        report(FitProgress(0, message=handover_message(error)))
        network, bound = train_on(CPU)
    _adjust_spread(network, *validation)
    novelty = learn_novelty(training[1].numpy(), validation[1].numpy(), np.random.default_rng(settings.seed))
    info = ModelInfo(
        hash=fingerprint(model_tensors(network, novelty), settings.architecture),
        features=network.features,
        dimensions=network.dimensions,
        settings=settings,
        examples=len(y),
        bound=bound,
    )
    return Model(info, network, novelty)


def check_base(settings: Settings, base: Model | None) -> None:
    if base and base.network.architecture != settings.architecture:
        raise WallwatchError(
            "Training from an existing model keeps its prediction type, schedule and size. "
            "Leave those as they are, or train from scratch."
        )


def _validation_rows(count: int) -> np.ndarray:
    period = count / VALIDATION_STRETCHES
    return np.arange(count) % period < period * min(VALIDATION_SHARE, MAX_VALIDATION / count)


def _starting_network(settings: Settings, base: Model | None, x0: torch.Tensor, y: torch.Tensor) -> Network:
    if base is not None:
        check_base(settings, base)
        network = copy.deepcopy(base.network)
        network.spread.fill_(1)
        return network
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(settings.seed)
        network = Network(settings.architecture, features=y.shape[1], dimensions=x0.shape[1])
    for values, mean, scale in ((y, network.y_mean, network.y_scale), (x0, network.x0_mean, network.x0_scale)):
        deviation = values.std(0)
        mean.copy_(values.mean(0))
        scale.copy_(torch.where(deviation > 1e-6, deviation, 1))
    return network


def _run(
    trainer: Trainer, checkpoint: Path | None, report: Callable[[FitProgress], None], cancelled: Callable[[], bool]
) -> None:
    steps = trainer.settings.steps
    total = steps + trainer.settings.distil_steps
    if checkpoint and checkpoint.exists():
        _restore(trainer, checkpoint)
    losses = []
    reported = saved = time.monotonic()
    while trainer.step < total:
        losses.append(trainer.advance())
        step, now, stop = trainer.step, time.monotonic(), cancelled()
        validating = step <= steps and (steps - step) % max(20, steps // VALIDATIONS) == 0
        if validating or step == total or now - reported > REPORT_EVERY_S:
            loss = float(torch.stack(losses).mean())
            bound = trainer.validate() if validating else None
            if not math.isfinite(loss + (bound or 0)):
                raise WallwatchError(f"Training diverged at step {step}. Start again with a lower learning rate.")
            report(FitProgress(step, loss, bound))
            losses, reported = [], now
        if checkpoint and (stop or step == total or now - saved > CHECKPOINT_EVERY_S):
            state = {name: tensor.cpu() for name, tensor in trainer.state().items()}
            write_atomically(checkpoint, safetensors.torch.save(state | {"format": torch.tensor(CHECKPOINT_FORMAT)}))
            saved = now
        if stop:
            raise Cancelled


def _restore(trainer: Trainer, checkpoint: Path) -> None:
    state = trainer.state()
    problem = f"{checkpoint} is damaged, or from other settings or another version. Delete it to train from the start."
    try:
        saved = safetensors.torch.load(checkpoint.read_bytes())
    except SafetensorError as error:
        raise WallwatchError(problem) from error
    version = int(saved.pop("format", 0))
    if version != CHECKPOINT_FORMAT or {k: v.shape for k, v in saved.items()} != {k: v.shape for k, v in state.items()}:
        raise WallwatchError(problem)
    for name, tensor in state.items():
        tensor.copy_(saved[name])


def _adjust_spread(network: Network, x0: torch.Tensor, y: torch.Tensor) -> None:
    """Scales the draws about the predicted location, so that the 90 % intervals cover 90 % of the validation set."""
    location = network.encode(network.normalise(y)).location[:, 0]
    draws = distilled_draws(network, y, 128, seed=0).numpy()
    low, high = torch.from_numpy(np.quantile(draws, [0.05, 0.95], axis=1, method="hazen")) - location
    factors = torch.logspace(-0.2, 0.6, 161)[:, None, None]
    inside = (x0 - location >= factors * low) & (x0 - location <= factors * high)
    network.spread.copy_(factors.flatten()[(inside.float().mean(1) - 0.9).abs().argmin(0)])
