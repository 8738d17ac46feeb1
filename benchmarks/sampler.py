"""Our samplers beside each other and beside sbi's: time for 3 modes x 256 draws, accuracy and coverage.

python -m benchmarks.sampler own [--model FILE]     the distilled, few-step and ancestral samplers of one model
python -m benchmarks.sampler peers [--seconds 60]   against sbi, trained on the same examples (the benchmark extra)

Everything runs on one thread. `own` also times the GPU where there is one. Each peer may train for about `--seconds`
of CPU time. The samplers of one table are marked on the same examples.
"""

import argparse
import contextlib
import copy
import io
import math
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

import resources
from benchmarks.examples import MARK_COLUMNS, add_example_options, mark_cells, print_header, print_row, simulated
from engine.arrays import FloatArray
from engine.diffusion.fit import fit
from engine.diffusion.model import Model, load_model
from engine.diffusion.network import Denoiser
from engine.diffusion.sampler import GPU_DRAWS, Sampler
from engine.diffusion.settings import Settings
from engine.diffusion.solvers import FLOW_STEPS, ancestral
from engine.training.dataset import Examples

MODES, DRAWS, MARK_DRAWS = 3, 256, 99
TIMING_S = 2.0

Draw = Callable[[FloatArray, int], FloatArray]


def median_ms(work: Callable[[], object]) -> float:
    work()
    times: list[float] = []
    while len(times) < 3 or sum(times) < TIMING_S:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1e3 * float(np.median(times))


def cells(draw: Draw, test: Examples) -> list[str]:
    return [f"{median_ms(lambda: draw(test.y[:MODES], DRAWS)):.3g}", *mark_cells(draw(test.y, MARK_DRAWS), test)]


def thinned(examples: Examples, count: int) -> Examples:
    rows = np.random.default_rng(0).permutation(len(examples.y))[:count]
    return Examples(*(column[rows] for column in vars(examples).values()))


def own(model: Model, test: Examples) -> None:
    sampler = Sampler(model, "cpu")
    print_header("Sampler", f"{MODES} x {DRAWS} draws, ms", *MARK_COLUMNS)
    print_row("Distilled head", *cells(partial(sampler.sample, seed=0), test))
    for steps in (8, FLOW_STEPS):
        print_row(
            f"Probability flow, {steps} steps", *cells(partial(sampler.sample_slowly, seed=0, flow_steps=steps), test)
        )
    print_row("Ancestral", *cells(partial(sampler.sample_slowly, seed=0), test))
    if torch.cuda.is_available():
        on_gpu(model, test.y[:MODES])
    else:
        print("\nThere is no CUDA device, so there are no GPU figures.")


def on_gpu(model: Model, y: FloatArray) -> None:
    sampler = Sampler(model, "cuda")
    fast_ms = median_ms(lambda: sampler.sample(y, GPU_DRAWS, 0))
    network, generator = copy.deepcopy(model.network).cuda(), torch.Generator("cuda")
    schedule = network.schedule()

    def plain_loop() -> torch.Tensor:
        encoded = network.encode(network.normalise(torch.tensor(y, device="cuda")))
        noise = torch.randn((len(y), GPU_DRAWS, network.dimensions), generator=generator, device="cuda")
        return encoded.restore(ancestral(Denoiser(network, schedule, encoded.context), noise, generator)).cpu()

    print(f"\n{torch.cuda.get_device_name()}, {MODES} x {GPU_DRAWS} draws, from host to host:")
    print(sampler.message or f"CUDA graph {fast_ms:.3g} ms, plain ancestral loop {median_ms(plain_loop):.3g} ms")


def peers(training: Examples, test: Examples, *, seconds: float, steps: int) -> None:
    print_header("Method", "Training, CPU s", f"{MODES} x {DRAWS} draws, ms", *MARK_COLUMNS)
    start = time.process_time()
    sampler = Sampler(fit(training.x0, training.y, Settings(steps=steps), compute="cpu"), "cpu")
    print_row("Wallwatch", f"{time.process_time() - start:.0f}", *cells(partial(sampler.sample, seed=0), test))
    # sbi writes its logs into the working folder.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), warnings.catch_warnings(action="ignore"):
        for name, inference in sbi_methods():
            start = time.process_time()
            draw = train_peer(inference, training, seconds)
            print_row(name, f"{time.process_time() - start:.0f}", *cells(draw, test))


def sbi_methods() -> Iterator[tuple[str, Any]]:
    from sbi.inference import FMPE, NPE, NPSE
    from sbi.neural_nets import posterior_nn
    from sbi.neural_nets.embedding_nets import FCEmbedding

    from engine.estimation.summary import SUMMARY_SIZE

    torch.manual_seed(0)
    # Only its support matters, and that is everything.
    prior = torch.distributions.MultivariateNormal(torch.zeros(2), 25 * torch.eye(2))
    encoder = FCEmbedding(SUMMARY_SIZE, output_dim=32, num_layers=3, num_hiddens=192)
    spline = posterior_nn("nsf", embedding_net=encoder)
    yield "sbi NPE, default flow", NPE(prior, show_progress_bars=False)
    yield "sbi NPE, spline flow with an encoder", NPE(prior, density_estimator=spline, show_progress_bars=False)
    yield "sbi FMPE", FMPE(prior, show_progress_bars=False)
    yield "sbi NPSE", NPSE(prior, show_progress_bars=False)


def train_peer(inference: Any, training: Examples, seconds: float) -> Draw:
    from sbi.inference import NPE

    inference.append_simulations(torch.tensor(training.x0).float(), torch.tensor(training.y))
    train = partial(inference.train, training_batch_size=512, learning_rate=2e-3)
    with contextlib.redirect_stdout(io.StringIO()):
        train(max_num_epochs=1)
        start = time.process_time()
        train(max_num_epochs=2, resume_training=True)
        estimator = train(max_num_epochs=math.ceil(seconds / (time.process_time() - start)), resume_training=True)
    posterior = inference.build_posterior(estimator.eval())

    @torch.no_grad()
    def draw(y: FloatArray, count: int) -> FloatArray:
        parts = []
        for rows in torch.tensor(y).split(30):
            if isinstance(inference, NPE):  # Straight from the flow, which is its fastest way.
                parts.append(estimator.sample(torch.Size([count]), condition=rows))
            else:
                parts.append(
                    posterior.sample_batched((count,), x=rows, show_progress_bars=False, reject_outside_prior=False)
                )
        return torch.cat(parts, dim=1).transpose(0, 1).double().numpy()

    return draw


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", choices=("own", "peers"))
    add_example_options(parser)
    parser.add_argument("--model", type=Path, default=resources.SHIPPED_MODEL)
    parser.add_argument("--marked", type=int, default=1500, help="test examples to mark")
    parser.add_argument("--seconds", type=float, default=60, help="CPU time for training each peer")
    parser.add_argument("--steps", type=int, default=2000, help="our training steps beside the peers")
    options = parser.parse_args()
    torch.set_num_threads(1)
    test = thinned(simulated(options, held_back=True), options.marked)
    if options.table == "own":
        own(load_model(options.model), test)
    else:
        peers(simulated(options, held_back=False), test, seconds=options.seconds, steps=options.steps)


if __name__ == "__main__":
    main()
