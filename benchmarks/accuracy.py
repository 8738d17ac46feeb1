"""Errors, coverage and time of the whole monitor, a row for each family of cuts.

python -m benchmarks.accuracy [FOLDER] [--families NAME... | all] [--seeds N] [--no-wall] [--each]

A family's row holds the median of its cuts' errors and widths, and the mean of their shares.
"""

import argparse
from itertools import groupby
from pathlib import Path

import pandas as pd

from benchmarks.cuts import Cut, add_cut_options, chosen_cuts
from benchmarks.scoring import mark_modes, percentile, watch
from benchmarks.tables import print_header, print_row
from engine.estimation.posterior import Posterior

SHARES = ["f cover", "ζ cover", "tracked", "ghosts"]


def marks(cut: Cut, posterior: Posterior) -> dict[str, float]:
    watched = watch(cut, posterior)
    times = {"ms mean": 1e3 * watched.seconds.mean(), "ms p95": 1e3 * percentile(watched.seconds, 0.95)}
    return mark_modes(cut, watched.updates) | times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_cut_options(parser)
    parser.add_argument("--no-wall", action="store_true", help="take the wall out of each job")
    parser.add_argument("--each", action="store_true", help="a row for each cut")
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    posterior, rows = Posterior.load(options.model, "cpu"), []
    for name, cuts in groupby(chosen_cuts(options), lambda cut: cut.name if options.each else cut.family):
        table = pd.DataFrame([marks(cut.without_wall() if options.no_wall else cut, posterior) for cut in cuts])
        row = table.quantile(0.5, interpolation="lower" if len(table) % 2 else "higher")
        row[SHARES] = table[SHARES].mean()
        if not rows:
            print_header("Cuts", *row.index)
        print_row(name, *row)
        rows.append(row)
    means = pd.DataFrame(rows).mean()
    print_row("Mean", *(mean if name in SHARES else "" for name, mean in means.items()))


if __name__ == "__main__":
    main()
