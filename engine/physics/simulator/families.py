"""Named kinds of cut: narrower ranges, and the conditions that set each apart."""

from dataclasses import dataclass, field
from enum import Enum, auto


class Trait(Enum):
    STABLE = auto()  # Speed and depth are set, as a planner would, so that the cut should not chatter.
    CHATTER = auto()
    NO_FLIGHT = auto()
    CLUTTER = auto()
    NOT_A_PLATE = auto()
    NO_GEOMETRY = auto()
    WRONG_GEOMETRY = auto()
    POCKET = auto()
    OVERRIDE = auto()
    VARIABLE_PITCH = auto()
    RUNOUT = auto()
    UP_MILLING = auto()
    ZIGZAG = auto()
    ALTERNATE = auto()
    FEED_HOLD = auto()
    SPINDLE_STOP = auto()
    CHIPS = auto()
    COOLANT = auto()
    AMPLITUDE_DAMPING = auto()
    CROSSING = auto()
    TAPS = auto()
    SHAKER = auto()
    MORE_SENSORS = auto()
    FORCE = auto()
    TACHOMETER = auto()
    PARTS = auto()
    PLAIN_CHAIN = auto()  # A laboratory's: a linear-phase converter, a little hum, and nothing else.


# How often a cut of no named family has each trait.
USUAL = {Trait.STABLE: 0.9, Trait.CLUTTER: 0.55, Trait.PLAIN_CHAIN: 0.25}
TROUBLES = {
    Trait.NO_FLIGHT: 0.08,
    Trait.NOT_A_PLATE: 0.12,
    Trait.NO_GEOMETRY: 0.2,
    Trait.WRONG_GEOMETRY: 0.08,
    Trait.POCKET: 0.08,
    Trait.OVERRIDE: 0.1,
    Trait.VARIABLE_PITCH: 0.08,
    Trait.RUNOUT: 0.1,
    Trait.UP_MILLING: 0.15,
    Trait.ZIGZAG: 0.05,
    Trait.ALTERNATE: 0.1,
    Trait.FEED_HOLD: 0.05,
    Trait.SPINDLE_STOP: 0.03,
    Trait.CHIPS: 0.1,
    Trait.COOLANT: 0.1,
    Trait.AMPLITUDE_DAMPING: 0.06,
    Trait.TAPS: 0.05,
    Trait.SHAKER: 0.03,
}

FINISHING = {
    "first_mode_hz": (1200, 2700),
    "thickness_mm": (3.3, 4.6),
    "length_over_height": (2.1, 3),
    "materials": ("Al 7075",),
    "damping_ratio": (0.004, 0.025),
    "diameter_mm": (10, 12),
    "flutes": (3,),
    "helix_deg": (30, 40),
    "spindle_rpm": (5000, 6500),
    "feed_per_tooth_mm": (0.07, 0.09),
    "axial_depth_mm": (0.9, 1.6),
    "radial_depth_mm": (0.3, 0.5),
    "passes": (2, 2),
    "sensors": ("accelerometer",),
    "rates_hz": (25600, 44100, 48000),
    "snr_db": (40, 60),
}
SLOW = {"spindle_rpm": (1100, 1400), "feed_per_tooth_mm": (0.11, 0.13), "axial_depth_mm": (0.4, 0.8), "passes": (1, 1)}
FAST = {"first_mode_hz": (1000, 1400), "spindle_rpm": (11000, 14000), "passes": (3, 3), "rates_hz": (44100, 48000)}
DEEP = {"diameter_mm": (14, 16), "flutes": (2,), "helix_deg": (20, 25), "feed_per_tooth_mm": (0.18, 0.22)}


@dataclass(frozen=True)
class Family:
    traits: frozenset[Trait]
    ranges: dict[str, object] = field(default_factory=dict)


def _family(*traits: Trait, **ranges: object) -> Family:
    usual = {Trait.PLAIN_CHAIN} if Trait.CHATTER in traits else {Trait.PLAIN_CHAIN, Trait.STABLE}
    return Family(frozenset({*usual, *traits}), FINISHING | ranges)


FAMILIES = {
    "finishing": _family(),
    "slow-wall": _family(**SLOW, damping_ratio=(0.0008, 0.02), radial_depth_mm=(0.5, 0.7), rates_hz=(25600,)),
    "titanium": _family(
        materials=("Ti-6Al-4V",),
        first_mode_hz=(1000, 1500),
        length_over_height=(1.2, 1.6),
        damping_ratio=(0.003, 0.012),
        flutes=(4,),
        spindle_rpm=(1600, 2200),
        feed_per_tooth_mm=(0.05, 0.07),
        axial_depth_mm=(0.3, 0.6),
        radial_depth_mm=(0.25, 0.35),
        rates_hz=(51200,),
    ),
    "override": _family(Trait.OVERRIDE),
    "fast-rib": _family(**FAST, flutes=(2,)),
    "thinning": _family(
        **DEEP,
        first_mode_hz=(2100, 2700),
        damping_ratio=(0.015, 0.03),
        axial_depth_mm=(1.8, 2.2),
        radial_depth_mm=(0.9, 1),
        passes=(17, 17),
    ),
    "chatter-prone": _family(
        Trait.CHATTER,
        first_mode_hz=(1400, 3000),
        length_over_height=(1.4, 2.2),
        damping_ratio=(0.006, 0.03),
        diameter_mm=(10, 16),
        flutes=(2, 3),
        spindle_rpm=(6000, 14000),
        feed_per_tooth_mm=(0.08, 0.14),
        axial_depth_mm=(2, 3),
        radial_depth_mm=(0.5, 1),
        passes=(40, 40),  # Down to the root.
        rates_hz=(25600,),
    ),
    "noisy": _family(snr_db=(20, 20)),
    "chatter": _family(Trait.CHATTER, **FAST, axial_depth_mm=(1.5, 2.2)),
    "measured-structure": _family(
        Trait.NOT_A_PLATE, Trait.CLUTTER, **SLOW, first_mode_hz=(600, 1300), damping_ratio=(0.0007, 0.004)
    ),
    "microphone": _family(sensors=("microphone",), snr_db=(25, 45), reverberation_s=(0.01, 0.1)),
    "no-flight": _family(
        Trait.NO_FLIGHT,
        thickness_mm=(4.5, 5.2),
        damping_ratio=(0.012, 0.03),
        flutes=(4,),
        helix_deg=(42, 48),
        spindle_rpm=(1900, 2400),
        passes=(1, 1),
    ),
    "cluttered": _family(Trait.CLUTTER),
    "pocket": _family(Trait.POCKET),
    "variable-pitch": _family(Trait.VARIABLE_PITCH, flutes=(3, 4)),
    "runout": _family(Trait.RUNOUT),
    "up-milling": _family(Trait.UP_MILLING),
    "zigzag": _family(Trait.ZIGZAG, passes=(4, 4)),
    "alternate": _family(Trait.ALTERNATE, passes=(4, 4)),
    "feed-hold": _family(Trait.FEED_HOLD),
    "spindle-stop": _family(Trait.SPINDLE_STOP),
    "chips": _family(Trait.CHIPS),
    "coolant": _family(Trait.COOLANT),
    "amplitude-damping": _family(Trait.AMPLITUDE_DAMPING),
    "crossing": _family(
        Trait.CROSSING,
        **DEEP,
        damping_ratio=(0.015, 0.03),
        axial_depth_mm=(1.8, 2.2),
        radial_depth_mm=(0.9, 1),
        passes=(12, 12),
    ),
    "low-modes": _family(
        first_mode_hz=(20, 120),
        length_over_height=(0.5, 1),
        damping_ratio=(0.008, 0.04),
        flutes=(1, 2),
        spindle_rpm=(300, 1500),
        passes=(1, 1),
        rates_hz=(2000, 5000),
    ),
    "high-modes": _family(first_mode_hz=(5000, 9000), thickness_mm=(4, 5), passes=(6, 6), rates_hz=(96000, 192000)),
    "displacement": _family(sensors=("displacement",)),
    "low-rate": _family(first_mode_hz=(150, 300), spindle_rpm=(1000, 1800), passes=(1, 1), rates_hz=(2000,)),
    "high-rate": _family(rates_hz=(192000,)),
    "wrong-geometry": _family(Trait.WRONG_GEOMETRY),
    "no-geometry": _family(Trait.NO_GEOMETRY),
    "taps": _family(Trait.TAPS, damping_ratio=(0.001, 0.02)),
    "beam": Family(
        frozenset({Trait.TAPS, Trait.NO_GEOMETRY}),
        FINISHING
        | {
            "first_mode_hz": (20, 200),
            "length_over_height": (0.15, 1),
            "damping_ratio": (0.0004, 0.02),
            "sensors": ("accelerometer", "accelerometer", "displacement", "velocity"),
            "rates_hz": (2000, 5000, 12800, 25600),
            "snr_db": (15, 55),
        },
    ),
    "shaker": _family(Trait.SHAKER),
    "multi-sensor": _family(Trait.MORE_SENSORS),
    "force": _family(Trait.FORCE, **SLOW, rates_hz=(25600,)),
    "tachometer": _family(Trait.TACHOMETER),
    "parts": _family(Trait.PARTS),
}
