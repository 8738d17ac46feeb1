"""How hard the job says the cut bears on the wall. Where there are no clean flights, this is what shifts the poles."""

import math
from dataclasses import dataclass

import numpy as np

from engine.arrays import FloatArray
from engine.job import Job
from engine.physics.cutter import Cutter

LOAD_FEATURES = 7


@dataclass(frozen=True)
class Load:
    contact_share: float
    down: bool
    # Both over the modal mass, averaged over a turn; None without a wall. The damping is that at one tooth a second.
    stiffness_per_s2: float | None
    damping_per_s2: float | None

    @staticmethod
    def of(job: Job, pass_index: int) -> "Load | None":
        cutter, wall = Cutter.of(job, pass_index), job.wall
        if cutter is None or job.cut.axial_depth_mm is None:
            return None
        depth_m = job.cut.axial_depth_mm / 1e3
        if wall is None:
            return Load(cutter.contact_share(depth_m), cutter.down, None, None)
        # A quarter of a cantilever's mass moves with its tip, and the tool works further from the tip at every level.
        mass_kg = wall.constants.density_kg_m3 * wall.length_mm * wall.height_mm * wall.thickness_mm / 4e9
        level = pass_index // (1 + (job.cut.faces == "alternate")) + 0.5
        lever = max(1 - level * job.cut.axial_depth_mm / wall.height_mm, 0.05) ** 3
        edge = lever * depth_m * cutter.contact_share(0) / mass_kg
        damping = edge * cutter.process_damping_n_per_m * cutter.flutes / (math.pi * cutter.diameter_m)
        return Load(cutter.contact_share(depth_m), cutter.down, edge * cutter.tangential_pa, damping)

    def features(self, omega: FloatArray, tooth_hz: float | None) -> FloatArray:
        """A row for each angular frequency."""
        rows = np.zeros((len(omega), LOAD_FEATURES))
        if tooth_hz is None:
            return rows
        rows[:, :3] = 1, math.log(self.contact_share), 2 * self.down - 1
        if self.stiffness_per_s2 and self.damping_per_s2 is not None:
            rows[:, 3] = 1
            rows[:, 4] = np.log(self.stiffness_per_s2 / omega**2) + 4
            rows[:, 5] = np.log(self.stiffness_per_s2 / (omega * tooth_hz))
            rows[:, 6] = np.log(self.damping_per_s2 / (omega * tooth_hz) + 1e-5) + 5
        return rows
