"""Our samplers beside each other and beside sbi's: time for 3 modes x 256 draws, accuracy and coverage.

python -m benchmarks.sampler own [--model FILE]   the distilled, few-step and ancestral samplers of one model
python -m benchmarks.sampler peers [--keep DIR]   against sbi, trained on the same examples (the benchmark extra)

Everything runs on one thread. `own` also times the GPU where there is one. Each method of `peers` trains for about
`--seconds` of CPU time. With `--keep`, a second run reuses the trained methods and their marks, and only times them.
The samplers of one table are marked on the same examples.
"""

import argparse
import contextlib
import copy
import json
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch

import resources
from benchmarks.examples import MARK_COLUMNS, absolute, add_example_options, mark_cells, simulated, thinned
from benchmarks.tables import print_header, print_row
from engine.arrays import FloatArray
from engine.diffusion.fit import fit
from engine.diffusion.model import Model, load_model, save_model
from engine.diffusion.network import Denoiser
from engine.diffusion.sampler import GPU_DRAWS, Sampler
from engine.diffusion.settings import Settings
from engine.diffusion.solvers import FLOW_STEPS, ancestral
from engine.training.dataset import Examples
from engine.training.library import make_folder
from engine.training.progress import training_step_s

MODES, DRAWS, MARK_DRAWS = 3, 256, 99
TIME_COLUMN = f"{MODES} x {DRAWS} draws, ms"
TIMING_S = 2.0
MARKED = {"own": 5000, "peers": 600}  # Fewer for the peers, whose diffusion is slow.
# Of our training time. With validation and the distilled head we then stay under the peers, on a busy machine too.
TRAINING_SHARE = 0.3

Draw = Callable[[FloatArray, int], FloatArray]


def median_ms(work: Callable[[], object]) -> float:
    work()
    times: list[float] = []
    while len(times) < 3 or sum(times) < TIMING_S:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1e3 * float(np.median(times))


def time_cell(draw: Draw, test: Examples) -> str:
    ms = median_ms(lambda: draw(test.y[:MODES], DRAWS))
    return f"{ms:.0f}" if ms >= 100 else f"{ms:.3g}"


def own(model: Model, test: Examples) -> None:
    sampler = Sampler(model, "cpu")
    slowly = partial(sampler.sample_slowly, seed=0)
    samplers: dict[str, Draw] = {
        "Distilled head": partial(sampler.sample, seed=0),
        **{f"Probability flow, {steps} steps": partial(slowly, flow_steps=steps) for steps in (8, FLOW_STEPS)},
        "Ancestral": slowly,
    }
    print_header("Sampler", TIME_COLUMN, *MARK_COLUMNS)
    for name, draw in samplers.items():
        print_row(name, time_cell(draw, test), *mark_cells(draw(test.y, MARK_DRAWS), test))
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


class Ours:
    name = "Wallwatch"

    def train(self, examples: Examples, seconds: float, path: Path) -> None:
        steps = round(TRAINING_SHARE * seconds / training_step_s(Settings()))
        save_model(fit(examples.x0, examples.y, Settings(steps=steps), compute="cpu"), path)

    def load(self, path: Path) -> Draw:
        return partial(Sampler(load_model(path), "cpu").sample, seed=0)


def peers(options: argparse.Namespace, test: Examples) -> None:
    from benchmarks.sbi_peers import PEERS

    training = cache(partial(simulated, options, held_back=False))
    rows = []
    # sbi writes its logs into the working folder.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch), warnings.catch_warnings(action="ignore"):
        folder = make_folder(options.keep or Path(scratch))
        for method in (Ours(), *PEERS):
            stem = f"{method.name} {options.cuts} {options.test_cuts} {options.marked} {options.seconds:g}"
            weights, marks = folder / f"{stem}.safetensors", folder / f"{stem}.json"
            if not marks.exists():
                examples, start = training(), time.process_time()
                method.train(examples, options.seconds, weights)
                spent = f"{time.process_time() - start:.0f}"
                marks.write_text(json.dumps([spent, *mark_cells(method.load(weights)(test.y, MARK_DRAWS), test)]))
            rows.append((method.name, time_cell(method.load(weights), test), *json.loads(marks.read_text())))
    print_header("Method", TIME_COLUMN, "Training, CPU s", *MARK_COLUMNS)
    for row in rows:
        print_row(*row)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", choices=("own", "peers"))
    add_example_options(parser)
    parser.add_argument("--model", type=Path, default=resources.SHIPPED_MODEL)
    parser.add_argument("--marked", type=int, help="test examples to mark: by default 5000 for own and 600 for peers")
    parser.add_argument("--seconds", type=float, default=60, help="CPU time for training each method")
    parser.add_argument("--keep", type=absolute, help="a folder that keeps the trained methods between runs")
    options = parser.parse_args()
    options.marked = options.marked or MARKED[options.table]
    torch.set_num_threads(1)
    test = thinned(simulated(options, held_back=True), options.marked)
    if options.table == "own":
        own(load_model(options.model), test)
    else:
        peers(options, test)


if __name__ == "__main__":
    main()
