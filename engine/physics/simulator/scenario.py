"""Everything that is true of one simulated cut, beside the job that its user would type."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from engine.job import Job
from engine.physics.cutter import Cutter
from engine.physics.plate import AS_DRAWN, Build, Plate
from engine.physics.toolpath import ToolPath

TRUTH_MODES = 5


@dataclass(frozen=True)
class WallMode:
    """What the plate model does not say of one of its modes."""

    damping_ratio: float
    damping_drift: float = 0.0  # The relative change from the job's start to its end.
    frequency_scale: float = 1.0  # The plate theory's own error.
    frequency_drift: float = 0.0  # A relative change over the job, on top of what removal does.
    radiation: float = 1.0  # How much louder a microphone hears it than its shape at the sensor's position says.


@dataclass(frozen=True)
class ExtraMode:
    """A mode that is not the plate's: of the tool, the fixture or a sensor's mount."""

    frequency_hz: float
    damping_ratio: float
    at_tool: float  # Mass-normalised, 1/sqrt(kg).
    at_sensors: tuple[float, ...]
    along_feed: bool = False


@dataclass(frozen=True)
class Process:
    """How the real cut differs from the handbook's."""

    force_scale: float = 1.0
    edge_scale: float = 1.0
    damping_scale: float = 1.0
    runout_m: tuple[float, ...] = ()  # Each tooth's excess radius.
    force_noise: float = 0.0  # The force's random part, as a share of it.
    force_noise_hz: float = 5000.0
    arc_ends: bool = True  # The arc grows and shrinks at the wall's ends. Otherwise the cut starts and stops at once.
    amplitude_damping: float = 0.0  # The relative rise of damping from small to large vibration.


@dataclass(frozen=True)
class Override:
    """The operator turns the speed to `scale` times the programmed one. At progress 0 that is done in the air."""

    pass_index: int
    progress: float
    scale: float


@dataclass(frozen=True)
class Hold:
    pass_index: int
    progress: float
    seconds: float
    spindle_stops: bool = False


@dataclass(frozen=True)
class Spindle:
    speed_scale: float = 1.0  # True over programmed.
    wander: float = 0.0  # Root mean square, as a share of the speed.
    overrides: tuple[Override, ...] = ()
    holds: tuple[Hold, ...] = ()


@dataclass(frozen=True)
class Knocks:
    """Forces that do not come from the cutter: chips and coolant or, with no spindle, a hammer or a shaker."""

    per_s: float = 0.0
    impulse_n_s: float = 0.0
    duration_s: float = 1e-4
    random_n: float = 0.0  # Root mean square in a band of 10 kHz.
    position: tuple[float, float] = (0.9, 0.95)


@dataclass(frozen=True)
class Room:
    """The machine's enclosure, as a microphone hears it."""

    echoes: tuple[tuple[float, float], ...] = ()  # Delay in seconds, and gain.
    reverberation_s: float = 0.0  # The time in which the tail falls by 60 dB.
    tail_gain: float = 0.0  # Its root energy, over the direct sound's.
    cutting_noise: float = 0.0  # The cut's own sound, over the wall's.
    seed: int = 0


@dataclass(frozen=True)
class Channel:
    """One sensor's faults. Levels are root mean squares, as shares of the clean signal's in a quiet cut."""

    hiss: float = 0.0
    rumble: float = 0.0  # Noise that falls with frequency.
    drift: float = 0.0
    tones: tuple[tuple[float, float], ...] = ()  # Frequency and level, of hum and the machine's other lines.
    spindle_tones: tuple[float, ...] = ()  # At one, two, ... times the rotation.
    coupling_hz: float = 0.0  # The corner of the AC coupling.
    room: Room | None = None


@dataclass(frozen=True)
class Converter:
    filter: Literal["fir", "butter", "ellip", "bessel"] = "fir"
    order: int = 32  # For the linear-phase filter, its length in output samples.
    cutoff: float = 0.45  # As a share of the sample rate.
    bits: int = 24
    headroom: float = 1.5  # Full scale over the recording's peak. Under 1 it clips.


@dataclass(frozen=True)
class Scenario:
    job: Job  # As typed: it may be wrong, or leave things out.
    actual: Job  # The real wall, tool, path and sensors. With a spindle it names all that a cut needs.
    rate_hz: int
    modes: tuple[WallMode, ...]  # With none, the first extra modes are the structure.
    build: Build = AS_DRAWN
    extra_modes: tuple[ExtraMode, ...] = ()
    process: Process = Process()
    spindle: Spindle = Spindle()
    knocks: Knocks = Knocks()
    channels: tuple[Channel, ...] = (Channel(),)  # One for each sensor.
    converter: Converter = Converter()
    parts: tuple[Build, ...] = ()  # Further parts, cut after the first in the same recording.
    air_s: float = 1.0  # Before, between and after the passes.
    longest_s: float | None = None  # The recording stops here. With no spindle this is its length.
    family: str = ""

    @cached_property
    def plate(self) -> Plate:
        assert self.actual.wall
        return Plate(self.actual.wall, self.actual.sensor)

    @cached_property
    def path(self) -> ToolPath | None:
        """None with no spindle."""
        return ToolPath.of(self.actual) if self.actual.cut.spindle_rpm else None

    @property
    def passes(self) -> int:
        """In one part."""
        return self.path.passes if self.path else 1

    def cutter(self, pass_index: int) -> Cutter | None:
        """The cutter with its true coefficients, or None with no spindle."""
        cutter, process = Cutter.of(self.actual, pass_index), self.process
        if cutter is None or self.path is None:
            return None
        return replace(
            cutter,
            tangential_pa=cutter.tangential_pa * process.force_scale,
            normal_pa=cutter.normal_pa * process.force_scale,
            edge_n_per_m=cutter.edge_n_per_m * process.edge_scale,
            process_damping_n_per_m=cutter.process_damping_n_per_m * process.damping_scale,
        )
