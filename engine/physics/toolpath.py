"""Where the tool is, and what it has removed, at each point of a job.

Passes count from 0. Progress runs from 0 to 1 as the finished surface grows from one end of the wall to the other.
"""

import math
from dataclasses import dataclass

from engine.job import Job
from engine.physics.plate import Patch


@dataclass(frozen=True)
class ToolPath:
    length_m: float
    level_height: float  # The axial depth, as a share of the wall's height.
    radial_depth_m: float
    passes: int
    passes_per_level: int
    zigzag: bool
    starts_right: bool

    @staticmethod
    def of(job: Job) -> "ToolPath | None":
        """The job's path, or None if it lacks the wall or a depth. Without `passes` it goes down to the root."""
        wall, cut = job.wall, job.cut
        if wall is None or cut.axial_depth_mm is None or cut.radial_depth_mm is None:
            return None
        level_height = cut.axial_depth_mm / wall.height_mm
        per_level = 2 if cut.faces == "alternate" else 1
        return ToolPath(
            length_m=wall.length_mm / 1e3,
            level_height=level_height,
            radial_depth_m=cut.radial_depth_mm / 1e3,
            passes=cut.passes or per_level * math.ceil(1 / level_height - 1e-9),
            passes_per_level=per_level,
            zigzag=cut.path == "zigzag",
            starts_right=cut.start == "right",
        )

    def leftward(self, pass_index: int) -> bool:
        return self.starts_right != (self.zigzag and pass_index % 2 == 1)

    def band(self, pass_index: int) -> tuple[float, float]:
        """The bottom and top v of the strip that a pass cuts."""
        top = max(1 - pass_index // self.passes_per_level * self.level_height, 0)
        return max(top - self.level_height, 0), top

    def position(self, pass_index: int, progress: float) -> tuple[float, float]:
        """The middle of the cut, as (u, v)."""
        progress = min(max(progress, 0), 1)
        return 1 - progress if self.leftward(pass_index) else progress, sum(self.band(pass_index)) / 2

    def patches(self, pass_index: int, progress: float) -> tuple[Patch, ...]:
        """All the metal removed so far."""
        bottom, top = self.band(pass_index)
        u, _ = self.position(pass_index, progress)
        ahead, behind = ((0.0, u), (u, 1.0)) if self.leftward(pass_index) else ((u, 1.0), (0.0, u))
        faces_done = pass_index % self.passes_per_level
        patches = (
            Patch(0, 1, top, 1, self.passes_per_level * self.radial_depth_m),
            Patch(*behind, bottom, top, (faces_done + 1) * self.radial_depth_m),
            Patch(*ahead, bottom, top, faces_done * self.radial_depth_m),
        )
        return tuple(p for p in patches if p.u1 > p.u0 and p.v1 > p.v0 and p.removed_m > 0)
