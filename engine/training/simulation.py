"""Simulating examples on all cores. Each batch of cuts is a file, so that a stopped run loses seconds at most."""

import hashlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError
from threadpoolctl import threadpool_limits

from engine import __version__
from engine.arrays import FloatArray
from engine.atomic import write_atomically
from engine.errors import Cancelled, WallwatchError
from engine.estimation.summary import SUMMARY_VERSION
from engine.formats import open_recording
from engine.physics.ranges import Ranges
from engine.training.dataset import Examples, simulate_examples
from engine.training.recipe import AirCut

BATCH_FORMAT = 1
BATCH_CUTS = 10
POLL_S = 0.2
MIN_AIR_CUT_S = 1.0
# Noise does not get more varied after this, and every simulating process holds a copy.
MAX_AIR_CUT_S = 30.0

Background = tuple[FloatArray, float]


@dataclass(frozen=True)
class Batch:
    """A cut's seed depends only on the recipe's seed, its use and its batch, so the cores do not change the result."""

    path: Path
    seed: int
    cuts: int


class Simulator:
    """Examples from one set of ranges. As a context manager, it keeps its processes between calls."""

    def __init__(self, ranges: Ranges, air_cuts: Sequence[AirCut], folder: Path, *, cores: int) -> None:
        self._ranges, self._folder, self._cores = ranges, folder, cores
        self._backgrounds = tuple(read_air_cut(air_cut) for air_cut in air_cuts)
        digest = hashlib.sha256(f"{BATCH_FORMAT} {__version__} {SUMMARY_VERSION} {ranges.model_dump_json()}".encode())
        for samples, rate_hz in self._backgrounds:
            digest.update(samples.tobytes() + str(rate_hz).encode())
        self.key = digest.hexdigest()[:16]
        """Changes with anything that changes the examples."""
        self._pool = ProcessPoolExecutor(cores, multiprocessing.get_context("spawn"), _start_process)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def examples(
        self, cuts: int, *, seed: int, held_back: bool, report: Callable[[int], None], cancelled: Callable[[], bool]
    ) -> Examples:
        """`report` gets the number of cuts done. No held-back cut is ever a training cut, whatever the seeds."""
        batches = []
        for number, first in enumerate(range(0, cuts, BATCH_CUTS)):
            batch_seed, size = (seed << 32) + 2 * number + held_back, min(BATCH_CUTS, cuts - first)
            batches.append(Batch(self._folder / f"{self.key}-{batch_seed}-{size}.examples", batch_seed, size))
        try:
            self._simulate([batch for batch in batches if not batch.path.exists()], cuts, report, cancelled)
        except BrokenProcessPool as error:
            raise WallwatchError(
                "A simulating process was ended from outside, perhaps for lack of memory. Resume, with fewer cores."
            ) from error
        parts = [read_examples(batch.path) for batch in batches]
        return Examples(*(np.concatenate([getattr(part, name) for part in parts]) for name in (*_ARRAYS, "regime")))

    def _simulate(
        self, missing: list[Batch], cuts: int, report: Callable[[int], None], cancelled: Callable[[], bool]
    ) -> None:
        done = cuts - sum(batch.cuts for batch in missing)
        report(done)
        waiting = iter(missing)
        running: set[Future[int]] = set()
        while done < cuts:
            if cancelled():
                raise Cancelled
            for batch in islice(waiting, self._cores + 1 - len(running)):
                running.add(self._pool.submit(_simulate_batch, self._ranges, self._backgrounds, batch))
            finished, running = wait(running, POLL_S, FIRST_COMPLETED)
            if finished:
                done += sum(future.result() for future in finished)
                report(done)


def read_air_cut(air_cut: AirCut) -> Background:
    """The longest stretch without a gap, near the start."""
    recording = open_recording(air_cut.path, rate_hz=air_cut.rate_hz, channel=air_cut.channel)
    column = 0 if air_cut.channel is None else recording.column(air_cut.channel)
    samples = recording.read(0, round(MAX_AIR_CUT_S * recording.rate_hz))[:, column]
    edges = np.concatenate([[-1], np.flatnonzero(~np.isfinite(samples)), [len(samples)]])
    longest = np.diff(edges).argmax()
    samples = samples[edges[longest] + 1 : edges[longest + 1]]
    if len(samples) < MIN_AIR_CUT_S * recording.rate_hz:
        raise WallwatchError(f"{air_cut.path} is too short for a background. Record {MIN_AIR_CUT_S:g} s or more.")
    if not np.ptp(samples):
        raise WallwatchError(f"{air_cut.path} is silent on this channel. Choose the sensor's channel, or another file.")
    return samples.astype(np.float32), recording.rate_hz


_ARRAYS = ("x0", "y", "reference")


def write_examples(examples: Examples, path: Path) -> None:
    arrays = {name: np.ascontiguousarray(getattr(examples, name)) for name in _ARRAYS}
    arrays["regime"] = np.frombuffer("\n".join(examples.regime).encode(), np.uint8)
    write_atomically(path, safetensors.numpy.save(arrays))


def read_examples(path: Path) -> Examples:
    try:
        arrays = safetensors.numpy.load(path.read_bytes())
        regime = np.array(arrays["regime"].tobytes().decode().splitlines(), dtype=object)
        return Examples(regime=regime, **{name: arrays[name] for name in _ARRAYS})
    except (SafetensorError, KeyError, UnicodeDecodeError) as error:
        raise WallwatchError(f"{path} is damaged. Delete it, and it will be simulated again.") from error


def _simulate_batch(ranges: Ranges, backgrounds: tuple[Background, ...], batch: Batch) -> int:
    with threadpool_limits(1):
        write_examples(simulate_examples(ranges, batch.seed, batch.cuts, background=backgrounds), batch.path)
    return batch.cuts


def _start_process() -> None:
    # Ctrl-C reaches every process of the terminal. The parent decides when to stop.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
