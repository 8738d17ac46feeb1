"""The cutter's geometry and force law, shared by the simulator and the stability lobes.

x is the feed and y the wall's normal. A tooth at angle phi from the y axis cuts a chip of thickness
h = (feed + dx) sin(phi) + dy cos(phi), where dx and dy are the vibration since the tooth before. Per length of edge,

    tangential force = Kt h + Ke min(h / h0, 1)
    normal force     = Kn h + Ke min(h / h0, 1) + C h' / V

with the edge force Ke, the process damping coefficient C and the cutting speed V.
"""

import math
from dataclasses import dataclass

from engine.job import MATERIALS, Job

# h0: a chip thinner than about a third of the edge's radius is rubbed rather than cut.
RUBBING_CHIP_M = 4e-6
# A carbide edge ploughs with about the force that a chip this thick takes to cut.
EDGE_CHIP_M = 8e-6


@dataclass(frozen=True)
class Cutter:
    diameter_m: float
    pitch_rad: tuple[float, ...]  # From each tooth to the one before it.
    helix_rad: float
    radial_depth_m: float
    down: bool
    tangential_pa: float
    normal_pa: float
    feed_m: float = 1e-4
    edge_n_per_m: float = 0.0
    process_damping_n_per_m: float = 0.0

    @staticmethod
    def of(job: Job, pass_index: int = 0) -> "Cutter | None":
        """The job's cutter, or None if it lacks the diameter, the flutes or the radial depth.

        Typed cutting coefficients are the whole law: they get no edge force from the handbook.
        """
        tool, cut = job.tool, job.cut
        if tool.diameter_mm is None or tool.flutes is None or cut.radial_depth_mm is None:
            return None
        material = job.wall.constants if job.wall else MATERIALS["Al 7075"]
        typed = cut.tangential_coefficient_mpa
        tangential_pa = typed * 1e6 if typed else material.tangential_pa
        normal_pa = tangential_pa * material.normal_pa / material.tangential_pa
        if cut.process_damping_n_per_mm is not None:
            process_damping = cut.process_damping_n_per_mm * 1e3
        else:
            process_damping = material.process_damping_n_per_m if job.wall or not typed else 0.0
        pitch = tool.pitch_deg or (1.0,) * tool.flutes
        # Coming back along the same face turns down-milling into up-milling.
        returning = cut.path == "zigzag" and cut.faces == "one" and pass_index % 2 == 1
        return Cutter(
            diameter_m=tool.diameter_mm / 1e3,
            pitch_rad=tuple(math.tau * angle / sum(pitch) for angle in pitch),
            helix_rad=math.radians(tool.helix_deg),
            radial_depth_m=cut.radial_depth_mm / 1e3,
            down=(cut.direction == "down") != returning,
            tangential_pa=tangential_pa,
            normal_pa=cut.normal_coefficient_mpa * 1e6 if cut.normal_coefficient_mpa else normal_pa,
            feed_m=cut.feed_per_tooth_mm / 1e3 if cut.feed_per_tooth_mm else Cutter.feed_m,
            edge_n_per_m=0.0 if typed else tangential_pa * EDGE_CHIP_M,
            process_damping_n_per_m=process_damping,
        )

    @property
    def flutes(self) -> int:
        return len(self.pitch_rad)

    @property
    def arc_rad(self) -> float:
        """The angle over which a point of the edge is in the metal."""
        return math.acos(1 - 2 * min(self.radial_depth_m / self.diameter_m, 1))

    @property
    def lag_rad_per_m(self) -> float:
        """How far the helix makes the edge trail, per height."""
        return 2 * math.tan(self.helix_rad) / self.diameter_m

    def contact_share(self, depth_m: float) -> float:
        """The share of the time in which some tooth cuts. At 1 or more there are no free flights."""
        return (self.arc_rad + self.lag_rad_per_m * depth_m) * self.flutes / math.tau
