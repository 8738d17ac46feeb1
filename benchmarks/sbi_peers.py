"""sbi's estimators, trained for a given CPU time and kept as safetensors."""

import contextlib
import io
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from sbi.inference import FMPE, NPE, NPSE
from sbi.neural_nets import posterior_nn
from sbi.neural_nets.embedding_nets import FCEmbedding

from engine.arrays import FloatArray
from engine.estimation.summary import SUMMARY_SIZE
from engine.training.dataset import Examples

# Larger than sbi's defaults, which get through too few passes over this many examples in the time.
BATCH, LEARNING_RATE = 512, 2e-3
ROWS_PER_CALL = 20


@dataclass(frozen=True)
class Peer:
    name: str
    make: Callable[..., Any]

    def train(self, examples: Examples, seconds: float, path: Path) -> None:
        """sbi keeps the weights of the pass with the lowest validation loss."""
        inference = self._start(torch.tensor(examples.x0).float(), torch.tensor(examples.y).float())
        _train(inference, max_num_epochs=1)
        start = time.process_time()
        _train(inference, max_num_epochs=2, resume_training=True)
        passes = math.ceil(seconds / (time.process_time() - start))
        estimator = _train(inference, max_num_epochs=passes, resume_training=True)
        weights = {name: value.contiguous().clone() for name, value in estimator.state_dict().items()}
        safetensors.torch.save_file(weights, path)

    def load(self, path: Path) -> Callable[[FloatArray, int], FloatArray]:
        # sbi builds a network only by training it. The file then replaces its weights and its scaling.
        inference = self._start(torch.randn(100, 2), torch.randn(100, SUMMARY_SIZE))
        estimator = _train(inference, max_num_epochs=1).eval()
        estimator.load_state_dict(safetensors.torch.load_file(path))
        if isinstance(inference, NPE):  # Straight from the flow, which is its fastest way.
            return partial(_draw, estimator.sample)
        posterior = inference.build_posterior(estimator)
        return partial(_draw, partial(posterior.sample_batched, show_progress_bars=False, reject_outside_prior=False))

    def _start(self, x0: torch.Tensor, y: torch.Tensor) -> Any:
        torch.manual_seed(0)
        # Only its support matters, and that is everything.
        prior = torch.distributions.MultivariateNormal(torch.zeros(2), 25 * torch.eye(2))
        return self.make(prior, show_progress_bars=False).append_simulations(x0, y)


def _train(inference: Any, **options: Any) -> Any:
    with contextlib.redirect_stdout(io.StringIO()):
        return inference.train(training_batch_size=BATCH, learning_rate=LEARNING_RATE, **options)


@torch.no_grad()
def _draw(sample: Callable[[torch.Size, torch.Tensor], torch.Tensor], y: FloatArray, count: int) -> FloatArray:
    parts = [sample(torch.Size([count]), rows) for rows in torch.tensor(y).float().split(ROWS_PER_CALL)]
    return torch.cat(parts, dim=1).transpose(0, 1).double().numpy()


def _spline_flow(prior: Any, **options: Any) -> NPE:
    encoder = FCEmbedding(SUMMARY_SIZE, output_dim=32, num_layers=3, num_hiddens=192)
    return NPE(prior, density_estimator=posterior_nn("nsf", embedding_net=encoder), **options)


PEERS = (
    Peer("sbi NPE, default flow", NPE),
    Peer("sbi NPE, spline flow with an encoder", _spline_flow),
    Peer("sbi FMPE", FMPE),
    Peer("sbi NPSE", NPSE),
)
