"""Noise against x0 prediction, and the three losses, trained alike on the same simulated cuts.

python -m benchmarks.losses [--cuts 5000] [--steps 1200] [--seeds 2]

The bound is the mean over the seeds, with half their range. The other marks are of all seeds' draws together.
"""

import argparse
import itertools
from typing import get_args

import numpy as np

from benchmarks.examples import MARK_COLUMNS, add_example_options, mark_cells, simulated
from benchmarks.tables import print_header, print_row
from engine.diffusion.fit import fit
from engine.diffusion.sampler import Sampler
from engine.diffusion.settings import Architecture, Loss, Prediction, Settings
from engine.training.dataset import Examples
from engine.training.marks import DRAWS

# Smaller than the shipped model, so that twelve of them train in minutes.
SETTINGS = Settings(batch=512, distil_steps=300)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_example_options(parser)
    parser.add_argument("--steps", type=int, default=1200)
    parser.add_argument("--seeds", type=int, default=2)
    options = parser.parse_args()
    training, test = (simulated(options, held_back=held_back) for held_back in (False, True))
    repeated = Examples(*(np.concatenate([column] * options.seeds) for column in vars(test).values()))
    print_header("Prediction", "Loss", "Validation bound, nats", *MARK_COLUMNS)
    for prediction, loss in itertools.product(get_args(Prediction), get_args(Loss)):
        architecture = Architecture(prediction=prediction, width=96, depth=4)
        bounds, draws = [], []
        for seed in range(options.seeds):
            settings = SETTINGS.model_copy(
                update={"architecture": architecture, "loss": loss, "steps": options.steps, "seed": seed}
            )
            model = fit(training.x0, training.y, settings)
            bounds.append(model.info.bound)
            draws.append(Sampler(model).sample(test.y, DRAWS, seed))
        bound = f"{np.mean(bounds):.3f} ± {np.ptp(bounds) / 2:.3f}"
        print_row(prediction, loss, bound, *mark_cells(np.concatenate(draws), repeated))


if __name__ == "__main__":
    main()
