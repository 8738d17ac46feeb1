"""The state of one training run, a step at a time: first the encoder and denoiser, then the distilled head."""

import copy

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from engine.diffusion.devices import has_fast_bfloat16
from engine.diffusion.losses import denoising_loss, variational_bound, whitening_loss
from engine.diffusion.network import Denoiser, Network
from engine.diffusion.optimiser import Optimiser, rate_factor
from engine.diffusion.settings import Settings
from engine.diffusion.solvers import probability_flow

# The encoder costs most, so each example that has been through it is noised more than once.
NOISE_DRAWS = 2
BOUND_TERMS = 16
AVERAGE_EVERY = 4
# The running average of the weights looks back over about this share of the steps so far.
AVERAGE_SPAN = 0.1
# The average does the last of the annealing. Taking the rate itself to zero memorises the examples.
FINAL_RATE_SHARE = 0.3
# The teacher costs most, so each of its answers is shown to the distilled head about this many times.
LESSON_REUSE = 8
LESSON_DRAWS = 8
LESSON_BATCH = 128
DISTIL_RATE = 0.025
# A model that is adapted has seen far more examples than it gets now. At the full rates it would forget them.
ADAPTING_RATE_SHARE = 0.07
ADAPTING_DISTIL_RATE = 0.008
CHUNK = 512


class Trainer:
    """Every step is seeded from its number, so a run that is resumed ends with the same weights."""

    def __init__(
        self,
        network: Network,
        settings: Settings,
        *,
        training: tuple[Tensor, Tensor],
        validation: tuple[Tensor, Tensor],
        adapting: bool,
    ) -> None:
        """Both data sets are (x0, y), on the network's device. When `adapting`, weights decay to where they began."""
        self.settings = settings
        self._network = network.requires_grad_(True)
        self._average = copy.deepcopy(network).requires_grad_(False)
        self.best = copy.deepcopy(self._average)
        """The averaged weights at their lowest validation bound. The head is distilled into this network."""
        self._x0, self._y = training[0][:, None], network.normalise(training[1])
        self._validation = validation[0][:, None], network.normalise(validation[1])
        self._rate = settings.learning_rate * (ADAPTING_RATE_SHARE if adapting else 1)
        self._distil_rate = ADAPTING_DISTIL_RATE if adapting else DISTIL_RATE
        self._schedule = network.schedule()
        self._generator = torch.Generator(network.device)
        self._bfloat16 = has_fast_bfloat16(network.device)
        teacher = {name: value for name, value in network.named_parameters() if not name.startswith("student.")}
        self._optimiser = Optimiser(
            teacher, weight_decay=settings.weight_decay, anchored=adapting, bfloat16=self._bfloat16
        )
        student = dict(self.best.student.requires_grad_(True).named_parameters())
        self._student_optimiser = Optimiser(student, bfloat16=self._bfloat16)
        self._lessons: list[Tensor] = []
        self._order = (-1, torch.empty(0))
        self._step = torch.zeros((), dtype=torch.int64)
        self._best_bound = torch.tensor(torch.inf)
        if adapting:  # If no step improves on the model that it began with, that one is kept.
            self.validate()

    @property
    def step(self) -> int:
        return int(self._step)

    @property
    def best_bound(self) -> float:
        return float(self._best_bound)

    def state(self) -> dict[str, Tensor]:
        """The live tensors that a checkpoint holds. Copying into them restores it."""
        parts = {
            "network": self._network.state_dict(),
            "average": self._average.state_dict(),
            "best": self.best.state_dict(),
            "optimiser": self._optimiser.state,
            "student": self._student_optimiser.state,
            "run": {"step": self._step, "best_bound": self._best_bound},
        }
        return {f"{part}.{name}": tensor for part, tensors in parts.items() for name, tensor in tensors.items()}

    def advance(self) -> Tensor:
        """Takes the next step, and returns its loss."""
        loss = self._train() if self.step < self.settings.steps else self._distil()
        self._step += 1
        return loss.detach()

    @torch.no_grad()
    def validate(self) -> float:
        """The averaged weights' bound on -log p(x0 | y), with the same noise each time. Keeps the best weights."""
        self._seed("validate", 0)
        bounds = []
        for x0, y in zip(*(part.split(CHUNK) for part in self._validation), strict=True):
            with self._autocast():
                encoded = self._average.encode(y)
                whitened = encoded.whiten(x0)
            denoiser = Denoiser(self._average, self._schedule, encoded.context.float())
            bound = variational_bound(denoiser, whitened, generator=self._generator, terms=BOUND_TERMS)
            bounds.append(bound + encoded.log_stretch(whitened)[:, 0])
        mean = float(torch.cat(bounds).mean())
        if mean < self.best_bound:
            self._best_bound.fill_(mean)
            self.best.load_state_dict(self._average.state_dict())
        return mean

    def _train(self) -> Tensor:
        settings, step = self.settings, self.step
        rows = self._batch(step)
        self._seed("train", step)
        with self._autocast():
            encoded = self._network.encode(self._y.index_select(0, rows), self._dropout_mask(len(rows)))
            whitened = encoded.whiten(self._x0[rows])
            # Detached, or the encoder would make denoising easy by whitening everything to one point.
            loss = whitening_loss(encoded, whitened) + denoising_loss(
                Denoiser(self._network, self._schedule, encoded.context),
                whitened.detach(),
                loss=settings.loss,
                prediction=settings.architecture.prediction,
                draws=NOISE_DRAWS,
                generator=self._generator,
            )
        self._optimiser.descend(loss, rate=self._rate * rate_factor(step, settings.steps, FINAL_RATE_SHARE), step=step)
        if step % AVERAGE_EVERY == 0:
            weight = min(1.0, AVERAGE_EVERY / (AVERAGE_SPAN * (step + 1)))
            for average, current in zip(self._average.parameters(), self._network.parameters(), strict=True):
                average.lerp_(current.detach(), weight)
        return loss

    def _distil(self) -> Tensor:
        """Teaches the head the end points of the probability flow (Luhman and Luhman 2021)."""
        step = self.step - self.settings.steps
        self._lessons = self._lessons or self._prepare_lessons()
        self._seed("distil", step)
        rows = self._random_rows(len(self._lessons[0]), LESSON_BATCH)
        context, noise, target = (part[rows] for part in self._lessons)
        with self._autocast():
            # An absolute error picks one of two peaks, where a squared error would land between them.
            loss = functional.smooth_l1_loss(self.best.distilled(noise, context), target, beta=0.05)
        self._student_optimiser.descend(
            loss, rate=self._distil_rate * rate_factor(step, self.settings.distil_steps), step=step
        )
        return loss

    @torch.no_grad()
    def _prepare_lessons(self) -> list[Tensor]:
        self._seed("lessons", 0)
        lessons = []
        for rows in self._random_rows(len(self._y), self.settings.distil_steps * LESSON_BATCH // LESSON_REUSE).split(
            CHUNK
        ):
            context = self.best.encode(self._y[rows]).context
            shape = (len(rows), LESSON_DRAWS, self.best.dimensions)
            noise = torch.randn(shape, generator=self._generator, device=rows.device)
            with self._autocast():
                lessons.append((context, noise, probability_flow(Denoiser(self.best, self._schedule, context), noise)))
        return [torch.cat(part) for part in zip(*lessons, strict=True)]

    def _batch(self, step: int) -> Tensor:
        size = min(self.settings.batch, len(self._y))
        epoch, position = divmod(step, len(self._y) // size)
        if self._order[0] != epoch:
            self._seed("shuffle", epoch)
            self._order = epoch, torch.randperm(len(self._y), generator=self._generator, device=self._y.device)
        return self._order[1][position * size : (position + 1) * size]

    def _dropout_mask(self, rows: int) -> Tensor:
        shape, dropout = self.settings.architecture, self.settings.dropout
        uniform = torch.rand((rows + shape.depth, shape.width), generator=self._generator, device=self._y.device)
        return (uniform >= dropout).to(torch.bfloat16 if self._bfloat16 else torch.float32) / (1 - dropout)

    def _random_rows(self, available: int, count: int) -> Tensor:
        return torch.randint(available, (count,), generator=self._generator, device=self._y.device)

    def _seed(self, purpose: str, number: int) -> None:
        sequence = np.random.SeedSequence([self.settings.seed, number, *purpose.encode()])
        self._generator.manual_seed(int(sequence.generate_state(1)[0]))

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self._y.device.type, torch.bfloat16, enabled=self._bfloat16)
