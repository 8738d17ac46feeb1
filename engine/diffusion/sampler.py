"""Posterior draws from a trained model, NumPy in and out, on the CPU or a GPU."""

import copy
import logging
import threading

import numpy as np
import torch
from torch import Tensor

from engine.arrays import FloatArray
from engine.diffusion.devices import CPU, GPU_ERRORS, choose_device, handover_message
from engine.diffusion.model import Model
from engine.diffusion.network import Denoiser, Network
from engine.diffusion.solvers import ancestral, probability_flow

log = logging.getLogger(__name__)

CPU_DRAWS = 256
GPU_DRAWS = 4096
# One captured graph serves any batch up to this size.
GRAPH_ROWS = 8
# Draws per pass of a head. More than this fall out of a core's cache.
CHUNK_DRAWS = 2048

# Torch allows one capture at a time in a process, and two models may be loading at once.
_capturing = threading.Lock()


class Sampler:
    """One thread at a time may use a sampler. The same y, count and seed give the same draws on one device."""

    def __init__(self, model: Model, compute: str = "auto") -> None:
        # The matrices are too small to share out, and idle torch threads spin on cores that acquisition needs.
        torch.set_num_threads(1)
        self.model = model
        self.message = ""
        """Why the GPU was given up, once it has been."""
        self._gpu: GraphSampler | None = None
        device = choose_device(compute)
        if device != CPU:
            try:
                self._gpu = GraphSampler(model.network, device)
            except GPU_ERRORS as error:
                self._hand_over(error)

    @property
    def device(self) -> str:
        return "cuda" if self._gpu else "cpu"

    @property
    def draws(self) -> int:
        """How many draws per mode this device affords in a live update."""
        return GPU_DRAWS if self._gpu else CPU_DRAWS

    def sample(self, y: FloatArray, count: int, seed: int) -> FloatArray:
        """(batch, count, dimensions) draws for (batch, features) inputs, from the distilled head."""
        if not len(y):
            return np.empty((0, count, self.model.info.dimensions))
        inputs = self._inputs(y)
        if self._gpu:
            try:
                return self._gpu.sample(inputs, count, seed).numpy().astype(np.float64)
            except GPU_ERRORS as error:
                self._hand_over(error)
        return distilled_draws(self.model.network, inputs, count, seed).numpy().astype(np.float64)

    def sample_slowly(self, y: FloatArray, count: int, seed: int, *, flow_steps: int | None = None) -> FloatArray:
        """The same from the denoiser, on the CPU: ancestral sampling, or the probability flow in `flow_steps`."""
        network = self.model.network
        generator = torch.Generator().manual_seed(seed)
        schedule = network.schedule()
        parts = []
        for rows in self._inputs(y).split(max(1, CHUNK_DRAWS // count)):
            encoded = network.encode(network.normalise(rows))
            denoiser = Denoiser(network, schedule, encoded.context)
            noise = torch.randn((len(rows), count, network.dimensions), generator=generator)
            x0 = probability_flow(denoiser, noise, flow_steps) if flow_steps else ancestral(denoiser, noise, generator)
            parts.append(encoded.restore(x0))
        return torch.cat(parts).numpy().astype(np.float64)

    def novelty(self, y: FloatArray) -> FloatArray:
        """Above 1 where an input is unlike the training data, and infinite where it is not finite."""
        return self.model.novelty(y)

    def _inputs(self, y: FloatArray) -> Tensor:
        inputs = torch.tensor(np.ascontiguousarray(y, dtype=np.float32))
        return torch.where(inputs.isfinite(), inputs, self.model.network.y_mean)

    def _hand_over(self, error: Exception) -> None:
        self._gpu = None
        self.message = handover_message(error)
        log.warning(self.message)


class GraphSampler:
    """The encoder and the distilled head as one CUDA graph: one copy in, one launch and one copy out per call."""

    def __init__(self, network: Network, device: torch.device) -> None:
        self._network = copy.deepcopy(network).to(device)
        self._generator = torch.Generator(device)
        self._y = torch.zeros((GRAPH_ROWS, network.features), device=device)
        self._capture(GPU_DRAWS)

    def sample(self, y: Tensor, count: int, seed: int) -> Tensor:
        if (captured := max(count, GPU_DRAWS)) != self._noise.shape[1]:
            self._capture(captured)
        self._generator.manual_seed(seed)
        parts = []
        for rows in y.split(GRAPH_ROWS):
            self._y[: len(rows)].copy_(rows)
            self._noise.normal_(generator=self._generator)
            self._graph.replay()
            parts.append(self._draws[: len(rows), :count].cpu())
        return torch.cat(parts)

    def _capture(self, count: int) -> None:
        self._noise = self._y.new_zeros((GRAPH_ROWS, count, self._network.dimensions))
        # Capture needs the libraries' workspaces to exist. They belong to a stream, so it is warmed up on its own.
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        self._graph = torch.cuda.CUDAGraph()
        with _capturing, torch.cuda.stream(stream):
            for _ in range(3):
                _transport(self._network, self._y, self._noise)
            # Another thread may be sampling with the current model while its successor is loaded.
            with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
                self._draws = _transport(self._network, self._y, self._noise)
        torch.cuda.current_stream().wait_stream(stream)


@torch.inference_mode()
def distilled_draws(network: Network, y: Tensor, count: int, seed: int) -> Tensor:
    """Draws on the CPU. The noise is a Latin hypercube, which steadies the quantiles of a few hundred draws."""
    rng = np.random.default_rng(seed)
    parts = []
    for rows in y.split(max(1, CHUNK_DRAWS // count)):
        shape = (len(rows), count, network.dimensions)
        strata = rng.permuted(np.broadcast_to(np.arange(count)[:, None], shape), axis=1)
        noise = torch.special.ndtri(torch.from_numpy((strata + rng.uniform(1e-6, 1 - 1e-6, shape)) / count))
        parts.append(_transport(network, rows, noise.float().contiguous()))
    return torch.cat(parts)


def _transport(network: Network, y: Tensor, noise: Tensor) -> Tensor:
    encoded = network.encode(network.normalise(y))
    return encoded.restore(network.distilled(noise, encoded.context))
