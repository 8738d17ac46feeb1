"""What each stage adds: bare poles, their diffusion posterior, the tracker, and the plate.

python -m benchmarks.ablation [FOLDER] [--families NAME...] [--seeds N]

A single window does not know which of its candidates is which mode, so the first two stages are told the nearest.
"""

import argparse

import numpy as np

import resources
from benchmarks.cuts import MAIN_FAMILIES, Cut, add_cut_options, chosen_cuts
from benchmarks.scoring import (
    errors,
    follow,
    mark_modes,
    pair,
    percentile,
    scored_truth,
    true_modes,
    watch,
)
from benchmarks.tables import print_header, print_row
from engine.arrays import FloatArray
from engine.estimation.posterior import Posterior, Sightings
from engine.estimation.summary import Summary

STAGES = ("Bare poles", "+ diffusion posterior", "+ tracker", "+ plate")
MARKS = ("f median", "f p90", "ζ median", "ζ p90")


class Witness(Posterior):
    """Keeps each candidate's pole and posterior median, as rows of (stages, frequency and damping)."""

    def __init__(self) -> None:
        super().__init__(resources.SHIPPED_MODEL, "cpu")
        self.seen: list[FloatArray] = []

    def sight(self, summary: Summary, seed: int) -> Sightings:
        sightings = super().sight(summary, seed)
        self.seen += list(np.stack([summary.reference[:, :2], np.exp(np.median(sightings.draws, axis=1))], axis=1))
        return sightings


def stages(cut: Cut) -> FloatArray:
    """As (stages, marks)."""
    witness, updates, candidates = Witness(), [], []
    for update, _ in follow(cut, witness):
        updates.append(update)
        candidates.append(np.reshape(witness.seen, (-1, 2, 2)))
        witness.seen = []
    truth = scored_truth(cut)
    true = true_modes(truth)
    found = np.full((*true.shape[:2], 2, 2), np.nan)
    for row, index in enumerate(truth.index):
        partners = pair(true[row, :, 0], candidates[index - 1][:, 0, 0])
        found[row, partners >= 0] = candidates[index - 1][partners[partners >= 0]]
    error = errors(true[:, :, None], found)
    rows = [[percentile(error[:, :, stage, i], share) for i in (0, 1) for share in (0.5, 0.9)] for stage in (0, 1)]
    for marks in (mark_modes(cut, watch(cut.without_wall(), witness).updates), mark_modes(cut, updates)):
        rows.append([marks[name] for name in MARKS])
    return np.array(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_cut_options(parser, MAIN_FAMILIES[:7])
    table = np.median([stages(cut) for cut in chosen_cuts(parser.parse_args())], axis=0)
    print_header("Median over the cuts, %", *MARKS)
    for stage, row in zip(STAGES, table, strict=True):
        print_row(stage, *row)


if __name__ == "__main__":
    main()
