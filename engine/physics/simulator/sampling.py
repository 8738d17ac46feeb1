"""Random scenarios: a job is drawn from the ranges, then the real world that differs from it."""

import math
from collections.abc import Sequence, Set
from dataclasses import replace
from typing import Any

import numpy as np

from engine.errors import WallwatchError
from engine.job import Cut, Job, Sensor, Tool, Wall
from engine.physics.cutter import Cutter
from engine.physics.plate import Build, Plate
from engine.physics.ranges import Ranges, cantilever_hz
from engine.physics.simulator.draws import Draws
from engine.physics.simulator.families import FAMILIES, FINISHING, TROUBLES, USUAL, Trait
from engine.physics.simulator.planning import plan_cut, with_cut
from engine.physics.simulator.scenario import (
    TRUTH_MODES,
    Channel,
    Converter,
    Override,
    Process,
    Scenario,
    Spindle,
    WallMode,
)

USUAL_FIRST_MODE_HZ = 1500.0
USUAL_RPM = 7000.0
CYCLES_PER_TOOTH = (0.8, 120)  # Of the first mode.
SAMPLES_PER_CYCLE = (3.5, 600)
USUAL_SAMPLES_PER_CYCLE = 12
USUAL_RATES_HZ = (2000, 5000, 12800, 25600, 51200, 96000, 192000)
DEEPEST_SHARE = 0.3  # Of the wall's thickness that one side's cut removes.
THICKER_WHEN_LOW = 0.55  # As a power of frequency. It keeps large walls about as stiff as small ones.
LONGEST_S = 60.0
NO_SPINDLE_S = 10.0
NO_SPINDLE = frozenset({Trait.TAPS, Trait.SHAKER})


def random_scenario(rng: np.random.Generator, ranges: Ranges | None = None, *, family: str | None = None) -> Scenario:
    """Any cut within the ranges, or one of a named family, whose own ranges then come first."""
    ranges = ranges or Ranges()
    if family is None:
        odds = USUAL | {trait: share * ranges.trouble for trait, share in TROUBLES.items()}
        traits = {trait for trait, share in odds.items() if rng.random() < share}
        if ranges.job:
            traits = _traits_of(ranges.job, traits)
    elif family in FAMILIES:
        traits, ranges = set(FAMILIES[family].traits), ranges.model_copy(update=FAMILIES[family].ranges)
    else:
        raise WallwatchError(f"There is no family of cuts named {family!r}. Choose one of {', '.join(FAMILIES)}.")
    draws = Draws(rng, ranges, traits)
    scenario = plan_cut(_realise(_draw_job(draws), draws), draws)
    longest_s = LONGEST_S if scenario.path else NO_SPINDLE_S
    return replace(scenario, job=_as_typed(scenario.actual, draws), longest_s=longest_s, family=family or "")


def scenario_for(job: Job, rng: np.random.Generator) -> Scenario:
    """A cut of this very job, on a wall that differs from it as real ones do. What it leaves out is drawn."""
    around = Ranges.around(job)
    ranges = Ranges.model_validate(FINISHING | around.model_dump(exclude_defaults=True, exclude={"job"}) | {"job": job})
    ranges = ranges.model_copy(update={"rates_hz": (_nearest_rate(USUAL_RATES_HZ, ranges.first_mode_hz[1]),)})
    draws = Draws(rng, ranges, _traits_of(job, {Trait.PLAIN_CHAIN}))
    drawn = _draw_job(draws)
    tables: dict[str, Any] = {
        name: getattr(drawn, name).model_copy(update={k: v for k, v in getattr(job, name) if v is not None})
        for name in ("tool", "cut")
    }
    if job.wall and job.cut.axial_depth_mm:
        tables["cut"] = tables["cut"].model_copy(update={"passes": job.cut.passes})
    scenario = _realise(drawn.model_copy(update={**tables, "wall": job.wall or drawn.wall}), draws)
    return replace(
        scenario, job=job, modes=_as_tapped(scenario, job), longest_s=None if scenario.path else NO_SPINDLE_S
    )


def demo_scenario() -> Scenario:
    """A rib thinned in nine passes. In the third the operator turns the speed up, and the end of it chatters."""
    job = Job(
        name="Demo (simulated)",
        wall=Wall(material="Al 7075", length_mm=100, height_mm=38, thickness_mm=4),
        tool=Tool(diameter_mm=12, flutes=2, helix_deg=30),
        cut=Cut(spindle_rpm=7200, feed_per_tooth_mm=0.12, axial_depth_mm=1.5, radial_depth_mm=0.6, passes=9),
        sensor=(Sensor(position=(0, 1), mass_g=0.5),),
    )
    damping = ((0.018, 0.25), (0.008, -0.2), (0.015, 0.1), (0.012, 0), (0.015, 0))
    return Scenario(
        job=job,
        actual=job,
        rate_hz=25600,
        modes=tuple(WallMode(*values) for values in damping),
        build=Build(root_stiffness=60, thickness_scale=0.99),
        process=Process(runout_m=(1e-6, -1e-6), force_noise=0.04),
        spindle=Spindle(speed_scale=0.997, wander=1e-4, overrides=(Override(2, 0.3, 1.15), Override(3, 0, 1))),
        channels=(Channel(hiss=0.004, tones=((50, 0.004),)),),
        converter=Converter(order=20),
        family="demo",
    )


def _nearest_rate(rates_hz: Sequence[int], first_hz: float) -> int:
    return min(rates_hz, key=lambda rate: abs(math.log(rate / (USUAL_SAMPLES_PER_CYCLE * first_hz))))


def _as_tapped(scenario: Scenario, job: Job) -> tuple[WallMode, ...]:
    """The wall's modes, with the job's typed ones in place of the nearest or, without a wall, of the lowest."""
    modes = list(scenario.modes)
    plate_hz = scenario.plate.modes(build=scenario.build, count=len(modes)).frequency_hz
    for rank, typed in enumerate(sorted(job.mode, key=lambda mode: mode.frequency_hz)[: len(modes)]):
        i = int(np.abs(np.log(plate_hz / typed.frequency_hz)).argmin()) if job.wall else rank
        scale, damping = typed.frequency_hz / plate_hz[i], typed.damping_ratio or modes[i].damping_ratio
        modes[i:] = [replace(mode, frequency_scale=scale) for mode in modes[i:]]
        modes[i] = replace(modes[i], damping_ratio=damping)
    return tuple(modes)


def _traits_of(job: Job, traits: Set[Trait]) -> set[Trait]:
    """The traits less those that the job itself settles."""
    settled = {Trait.POCKET, Trait.VARIABLE_PITCH, Trait.UP_MILLING, Trait.ZIGZAG, Trait.ALTERNATE, Trait.NO_FLIGHT}
    if job.wall:
        settled |= {Trait.NOT_A_PLATE, Trait.NO_GEOMETRY}
    return {*traits} - settled - NO_SPINDLE | {
        *([Trait.TAPS] if job.cut.spindle_rpm == 0 else []),
        *([] if job.wall else [Trait.NO_GEOMETRY]),
    }


def _draw_wall(draws: Draws) -> Wall:
    ranges, like = draws.ranges, draws.ranges.job.wall if draws.ranges.job else None
    first_hz = draws.peaked(ranges.first_mode_hz, USUAL_FIRST_MODE_HZ)
    if like is None:
        thickness_mm = round(
            draws.log(*ranges.thickness_mm) * min(first_hz / USUAL_FIRST_MODE_HZ, 1) ** -THICKER_WHEN_LOW, 1
        )
        like = Wall(material=draws.pick(ranges.materials), length_mm=1, height_mm=1, thickness_mm=thickness_mm)
    if Trait.POCKET in draws.traits:
        like = like.model_copy(update={"left_edge": "clamped", "right_edge": draws.pick(("clamped", "supported"))})
    height_mm = like.height_mm * math.sqrt(cantilever_hz(like) / first_hz)
    # At this shape the third mode along the wall meets the second one up it.
    aspect = draws.log(1.6, 1.75) if Trait.CROSSING in draws.traits else draws.log(*ranges.length_over_height)
    aspect = max(aspect, 2) if Trait.POCKET in draws.traits else aspect
    return like.model_copy(update={"height_mm": round(height_mm, 1), "length_mm": round(aspect * height_mm, 1)})


def _draw_sensors(draws: Draws, wall: Wall) -> tuple[Sensor, ...]:
    if draws.ranges.job:
        return draws.ranges.job.sensor
    rng, traits = draws.rng, draws.traits
    kind, position = draws.pick(draws.ranges.sensors), (0.0, 1.0)
    if wall.left_edge != "free":
        position = (round(rng.uniform(0.2, 0.4), 2), 1.0)
    elif Trait.PLAIN_CHAIN not in traits and draws.chance(0.5):
        position = (round(rng.uniform(0, 1), 2), round(rng.uniform(0.6, 1), 2))
    sensors = [Sensor(kind=kind, position=position, mass_g=0.5 * (kind == "accelerometer"))]
    if Trait.MORE_SENSORS in traits:  # The first of these is on the node of the twisting mode.
        sensors += [Sensor(position=(0.5, 1), mass_g=0.5), Sensor(position=(0.85, 0.7), mass_g=0.5)]
    if Trait.FORCE in traits:
        sensors.append(Sensor(kind="force", bandwidth_hz=1000))
    if Trait.TACHOMETER in traits:
        sensors.append(Sensor(kind="tachometer"))
    return tuple(sensor.model_copy(update={"channel": i}) for i, sensor in enumerate(sensors, 1))


def _draw_job(draws: Draws) -> Job:
    ranges, traits, like = draws.ranges, draws.traits, draws.ranges.job or Job()
    wall = _draw_wall(draws)
    job = like.model_copy(update={"wall": wall, "sensor": _draw_sensors(draws, wall), "mode": ()})
    if NO_SPINDLE & traits:
        return job.model_copy(update={"tool": Tool(), "cut": Cut(spindle_rpm=0)})

    first_hz = cantilever_hz(wall)
    slow_enough = [n for n in ranges.flutes if n * ranges.spindle_rpm[0] / 60 * CYCLES_PER_TOOTH[0] <= first_hz]
    flutes, pitch = draws.pick(slow_enough or [min(ranges.flutes)]), like.tool.pitch_deg
    if Trait.VARIABLE_PITCH in traits and flutes > 1:
        uneven = np.resize([1, -1], flutes) * draws.log(0.02, 0.12)
        pitch = tuple(float(angle) for angle in np.round(360 / flutes * (1 + uneven - uneven.mean()), 3))
    diameter_mm = (
        float(f"{draws.log(*ranges.diameter_mm):.3g}") if ranges.job else round(draws.log(*ranges.diameter_mm))
    )
    tool = {
        "diameter_mm": float(diameter_mm),
        "flutes": flutes,
        "helix_deg": float(round(draws.log(*ranges.helix_deg))),
    }
    slowest, fastest = np.clip(60 * first_hz / flutes / np.array(CYCLES_PER_TOOTH[::-1]), *ranges.spindle_rpm)
    # Hard alloys are cut slowly.
    usual_rpm = USUAL_RPM * (800e6 / wall.constants.tangential_pa) ** 1.5
    radial_mm = draws.log(*ranges.radial_depth_mm)
    cut: dict[str, Any] = {
        "spindle_rpm": float(f"{draws.peaked((slowest, fastest), usual_rpm):.3g}"),
        "feed_per_tooth_mm": round(draws.log(*ranges.feed_per_tooth_mm), 3),
        "axial_depth_mm": round(draws.log(*ranges.axial_depth_mm), 2),
        "radial_depth_mm": round(min(radial_mm, DEEPEST_SHARE * wall.thickness_mm), 2),
        "passes": round(draws.log(*ranges.passes)),
    }
    if ranges.job is None:
        cut["direction"] = "up" if Trait.UP_MILLING in traits else "down"
        cut["path"] = "zigzag" if Trait.ZIGZAG in traits else "one-way"
        cut["faces"] = "alternate" if Trait.ALTERNATE in traits else "one"
    tables = {"tool": like.tool.model_copy(update=tool | {"pitch_deg": pitch}), "cut": like.cut.model_copy(update=cut)}
    job = job.model_copy(update=tables)
    depth_mm = cut["axial_depth_mm"]
    if Trait.NO_FLIGHT in traits and (cutter := Cutter.of(job)):
        depth_mm = 1e3 * (draws.log(1.05, 1.5) * math.tau / flutes - cutter.arc_rad) / cutter.lag_rad_per_m
    return with_cut(job, axial_depth_mm=round(min(max(depth_mm, cut["axial_depth_mm"]), 0.4 * wall.height_mm), 2))


def _realise(actual: Job, draws: Draws) -> Scenario:
    assert actual.wall
    build, wall, cutter = draws.build(), actual.wall, Cutter.of(actual)
    wall_hz = Plate(wall, actual.sensor).modes(build=build, count=TRUTH_MODES).frequency_hz
    mass_kg = wall.constants.density_kg_m3 * wall.length_mm * wall.height_mm * wall.thickness_mm / 1e9
    # A user chooses a rate that shows the modes, and mostly the first three.
    shown_hz = wall_hz[2] / 1.4 if draws.chance(0.85) else wall_hz[0]
    rates = draws.ranges.rates_hz
    fitting = [r for r in rates if SAMPLES_PER_CYCLE[0] * shown_hz <= r <= SAMPLES_PER_CYCLE[1] * wall_hz[0]]
    rate_hz = draws.pick(fitting or [_nearest_rate(rates, wall_hz[0])])
    depth_m = (actual.cut.axial_depth_mm or 0) / 1e3
    force_n = cutter.tangential_pa * cutter.feed_m * math.sin(cutter.arc_rad) * depth_m / 2 if cutter else 0.0
    others = (replace(build, root_stiffness=build.root_stiffness * draws.log(0.8, 1.25)) for _ in range(2))
    return Scenario(
        job=actual,
        actual=actual,
        rate_hz=rate_hz,
        modes=draws.wall_modes(),
        build=build,
        extra_modes=draws.extra_modes(actual, wall_hz.tolist(), 2 / math.sqrt(mass_kg)),
        process=draws.process(actual),
        spindle=draws.spindle(actual.cut.passes or 1),
        knocks=draws.knocks(wall_hz[0], force_n),
        channels=tuple(draws.channel(sensor, rate_hz) for sensor in actual.sensor),
        converter=draws.converter(),
        parts=tuple(others) if Trait.PARTS in draws.traits else (),
    )


def _as_typed(actual: Job, draws: Draws) -> Job:
    assert actual.wall
    wall: Wall | None = actual.wall
    no_wall = bool({Trait.NO_GEOMETRY, Trait.NOT_A_PLATE} & draws.traits)
    if no_wall:
        wall = None
    elif Trait.WRONG_GEOMETRY in draws.traits:
        name = draws.pick(("length_mm", "height_mm", "thickness_mm"))
        wall = actual.wall.model_copy(update={name: round(getattr(actual.wall, name) * draws.pick((0.8, 1.2)), 1)})
    sensors = tuple(
        sensor.model_copy(update={"position": None, "mass_g": 0.0})
        if no_wall or sensor.kind == "microphone"
        else sensor
        for sensor in actual.sensor
    )
    return actual.model_copy(update={"wall": wall, "sensor": sensors})
