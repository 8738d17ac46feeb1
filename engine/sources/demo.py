"""A simulated machine, whose true modes are known."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from engine.job import Sensor
from engine.physics.simulator import SimulatedCut, Simulation, Truth, demo_scenario
from engine.physics.simulator.cut import calibrated
from engine.sources.pace import Pace
from engine.sources.source import Block, SourceInfo


class DemoSource:
    """Simulates each pass while the one before it plays, so that it starts at once. Importing this loads Numba."""

    def __init__(self, *, speed: float = 1.0) -> None:
        self._scenario = demo_scenario()
        self.job = calibrated(self._scenario.job, np.ones(len(self._scenario.job.sensor)))
        self.truth: Truth | None = None  # Up to the end of the pass being played.
        self.pace = Pace(speed)
        self._simulator = ThreadPoolExecutor(1, "demo")
        self._rest = np.empty((0, len(self.job.sensor)), np.float32)

    def open(self, sensors: Sequence[Sensor]) -> SourceInfo:
        self._simulation = Simulation(self._scenario)
        self._next: Future[SimulatedCut] | None = self._simulator.submit(self._simulation.next_pass)
        channels = tuple((f"Simulated {sensor.kind}", "") for sensor in self.job.sensor)
        return SourceInfo("simulated", self.job.name, self._scenario.rate_hz, channels, tuple(range(len(channels))))

    def read(self) -> Block | None:
        if not len(self._rest):
            if self._next is None:
                return None
            cut = self._next.result()
            self._next = None if self._simulation.finished else self._simulator.submit(self._simulation.next_pass)
            self._rest = cut.signal.astype(np.float32)  # As a run stores it.
            self.truth = Truth.join([self.truth, cut.truth]) if self.truth else cut.truth
        block, self._rest = np.split(self._rest, [self.pace.wait(self._scenario.rate_hz, len(self._rest))])
        return Block(block)

    def close(self) -> None:
        self._simulator.shutdown(cancel_futures=True)
