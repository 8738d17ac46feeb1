"""Runs the monitor over a cut and marks its updates against the truth. All marks are in per cent."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.cuts import Cut
from engine.arrays import FloatArray, IntArray
from engine.estimation.estimates import ModeEstimate, Status
from engine.estimation.posterior import Posterior
from engine.estimation.update import UPDATE_INTERVAL_S, Update
from engine.monitor import Monitor

MARKED_MODES = 3
# A tracked mode this far from every true one is a ghost.
GHOST_DISTANCE = 0.05


@dataclass(frozen=True)
class Watched:
    updates: list[Update]
    seconds: FloatArray  # The processor time of each.


def follow(cut: Cut, posterior: Posterior) -> Iterator[tuple[Update, float]]:
    """Each update, with the processor time that it took."""
    monitor = Monitor(cut.job, rate_hz=cut.rate_hz, posterior=posterior, clip_level=1.0)
    size = round(UPDATE_INTERVAL_S * cut.rate_hz)
    for first in range(0, len(cut.signal), size):
        began = time.process_time()
        for update in monitor.feed(cut.signal[first : first + size]):
            yield update, time.process_time() - began


def watch(cut: Cut, posterior: Posterior) -> Watched:
    updates, seconds = zip(*follow(cut, posterior), strict=True)
    return Watched(list(updates), np.array(seconds))


def scored_truth(cut: Cut) -> pd.DataFrame:
    """The instants at which estimates are marked, indexed by the number of their update."""
    truth = cut.truth.set_index((cut.truth.time_s / UPDATE_INTERVAL_S).round().astype(int))
    return truth[(truth.scored == 1) & (truth.time_s * cut.rate_hz <= len(cut.signal))]


def true_values(truth: pd.DataFrame, name: str) -> FloatArray:
    """As (instants, modes)."""
    return truth.filter(like=name).to_numpy(float)


def true_modes(truth: pd.DataFrame) -> FloatArray:
    """The marked modes, as (instants, modes, frequency and damping)."""
    return np.stack([true_values(truth, name)[:, :MARKED_MODES] for name in ("frequency_hz", "damping_ratio")], axis=-1)


def pair(true_hz: FloatArray, found_hz: FloatArray) -> IntArray:
    """For each true mode the index of a found one, or -1. Closest pairs go first, and none is used twice."""
    distance = np.abs(np.asarray(found_hz) / true_hz[:, None] - 1)
    partners = np.full(len(true_hz), -1)
    for _ in range(min(distance.shape)):
        row, column = np.unravel_index(distance.argmin(), distance.shape)
        partners[row] = column
        distance[row] = distance[:, column] = np.inf
    return partners


def errors(true: FloatArray, found: FloatArray) -> FloatArray:
    """Relative, in per cent. What was not found is infinitely wrong."""
    return np.nan_to_num(100 * np.abs(found / true - 1), nan=np.inf, posinf=np.inf)


def percentile(values: FloatArray, share: float) -> float:
    return float(np.quantile(values, share, method="lower")) if np.size(values) else np.nan


def mark_modes(cut: Cut, updates: Sequence[Update]) -> dict[str, float]:
    truth = scored_truth(cut)
    every_hz = true_values(truth, "frequency_hz")
    true = np.moveaxis(true_modes(truth), -1, 0)
    true_shape = true_values(truth, "shape_at_tool")[:, :MARKED_MODES]
    found, shape = np.full((*true.shape, 3), np.nan), np.full(true_shape.shape, np.nan)
    tracked, ghosts = np.zeros(true_shape.shape), []
    for row, index in enumerate(truth.index):
        modes = [mode for mode in updates[index - 1].modes if mode.status != Status.LOST]
        ghosts += _ghosts(modes, every_hz[row])
        for k, partner in enumerate(pair(true[0, row], np.array([mode.frequency_hz.value for mode in modes]))):
            if partner >= 0:
                mode = modes[partner]
                found[:, row, k] = mode.frequency_hz, mode.damping_ratio
                tracked[row, k], shape[row, k] = mode.status == Status.TRACKED, mode.shape_at_tool or np.nan
    value, low, high = np.moveaxis(found, -1, 0)
    error, covered = errors(true, value), (low <= true) & (true <= high)
    width = np.nan_to_num(100 * (high - low) / true, nan=np.inf)
    # A structure that is no plate has more modes than its truth lists.
    plate = np.isfinite(true_shape).any()
    shape_error = np.abs(shape - true_shape) / np.abs(true_shape).max(axis=0, initial=0)
    return {
        "f median": percentile(error[0], 0.5),
        "f p90": percentile(error[0], 0.9),
        "ζ median": percentile(error[1], 0.5),
        "ζ p90": percentile(error[1], 0.9),
        "f cover": _share(covered[0]),
        "ζ cover": _share(covered[1]),
        "f width": percentile(width[0], 0.5),
        "ζ width": percentile(width[1], 0.5),
        "tracked": _share(tracked),
        "ghosts": _share(np.array(ghosts)) if plate else np.nan,
        "shape": _share(np.nan_to_num(shape_error, nan=1)) if plate and np.isfinite(shape).any() else np.nan,
    }


def _ghosts(modes: Sequence[ModeEstimate], true_hz: FloatArray) -> list[bool]:
    found_hz = [mode.frequency_hz.value for mode in modes if mode.status == Status.TRACKED]
    return [np.abs(hz / true_hz - 1).min() > GHOST_DISTANCE for hz in found_hz if hz < true_hz[-1]]


def _share(values: np.ndarray) -> float:
    return 100 * float(np.mean(values)) if values.size else np.nan
