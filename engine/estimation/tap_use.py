"""What a tap test's modes are used for: the job's prior, the tool's modes, or a check on the tracking."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np

from engine.estimation.estimates import ModeEstimate
from engine.job import Job, Mode

if TYPE_CHECKING:
    from engine.estimation.tap import TapMode

JOB_MODES = 8

Target = Literal["wall", "tool"]


def main_modes(modes: Sequence[TapMode]) -> list[TapMode]:
    """Those worth putting in a job: the most flexible ones, in order of frequency."""
    strongest = sorted(modes, key=lambda mode: mode.strength / mode.frequency_hz.value)[-JOB_MODES:]
    return [mode for mode in modes if mode in strongest]


def with_modes(job: Job, modes: Sequence[TapMode], target: Target) -> Job:
    """The job with these as its wall's modes before cutting, or as its tool's."""
    typed = tuple(
        Mode(
            frequency_hz=float(f"{mode.frequency_hz.value:.6g}"),
            damping_ratio=float(f"{mode.damping_ratio.value:.3g}"),
            stiffness_n_per_um=mode.stiffness_n_per_m and float(f"{mode.stiffness_n_per_m.value / 1e6:.3g}"),
        )
        for mode in modes
    )
    if target == "wall":
        return job.model_copy(update={"mode": typed})
    return job.model_copy(update={"tool": job.tool.model_copy(update={"mode": typed})})


def match_tracked(modes: Sequence[TapMode], tracked: Sequence[ModeEstimate]) -> list[ModeEstimate | None]:
    """For each tapped mode the tracked one within 10 % of it, nearest pairs first and each used once."""
    pairs = sorted(
        (abs(np.log(estimate.frequency_hz.value / mode.frequency_hz.value)), i, j)
        for i, mode in enumerate(modes)
        for j, estimate in enumerate(tracked)
    )
    chosen: dict[int, int] = {}
    for distance, i, j in pairs:
        if distance < 0.1 and i not in chosen and j not in chosen.values():
            chosen[i] = j
    return [tracked[chosen[i]] if i in chosen else None for i in range(len(modes))]
