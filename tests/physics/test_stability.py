import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import expm

from engine.physics.cutter import Cutter
from engine.physics.stability import Dynamics, growth_rate

HZ, DAMPING, MASS = 922.0, 0.011, 0.03993
OMEGA = math.tau * HZ


def cutter(immersion, **changes):
    return replace(Cutter(0.01, (math.pi, math.pi), 0.0, 0.01 * immersion, True, 6e8, 2e8), **changes)


def one_mode(*along_feed):
    return Dynamics(*(np.full((1, len(along_feed)), v) for v in (HZ, DAMPING, MASS**-0.5)), along_feed=along_feed)


def multiplier(tool, rpm, depth, axes, steps=120):
    """The dominant Floquet multiplier by semi-discretisation (Insperger and Stepan), with one like mode per axis."""
    n, period = len(axes), 60 / (rpm * tool.flutes)
    entry = math.pi - tool.arc_rad if tool.down else 0
    product = np.eye(2 * n + n * steps)
    for step in range(steps):
        spindle = (step + (np.arange(20) + 0.5) / 20) * math.tau / tool.flutes / steps
        lags = (np.arange(20) + 0.5) / 20 * depth * tool.lag_rad_per_m
        phi = (spindle[:, None, None] - lags[:, None] + np.arange(tool.flutes) * math.tau / tool.flutes) % math.tau
        sin, cos, length = np.sin(phi), np.cos(phi), depth * ((phi > entry) & (phi < entry + tool.arc_rad)) / 400
        push = [-tool.tangential_pa * cos - tool.normal_pa * sin, tool.tangential_pa * sin - tool.normal_pa * cos]
        stiffness = np.array([[np.sum(push[a] * (sin, cos)[b] * length) for b in axes] for a in axes]) / MASS
        speed = rpm / 60 * math.pi * tool.diameter_m
        rubbing = np.diag([np.sum((sin, cos)[a] ** 2 * length) for a in axes]) * tool.process_damping_n_per_m / speed
        one, none = np.eye(n), np.zeros((n, n))
        system = np.block(
            [
                [none, one, none],
                [stiffness - OMEGA**2 * one, -2 * DAMPING * OMEGA * one - rubbing / MASS, -stiffness],
                [none, none, none],
            ]
        )
        delayed = (product[-n:] + product[-2 * n : -n]) / 2
        state = expm(system * period / steps)[: 2 * n] @ np.vstack([product[: 2 * n], delayed])
        product = np.vstack([state, product[:n], product[2 * n : -n]])
    values = np.linalg.eigvals(product)
    return values[np.abs(values).argmax()]


@pytest.mark.parametrize(
    ("tool", "axes"),
    [
        (cutter(1), (0,)),
        (cutter(0.05), (0,)),
        (cutter(0.05), (1,)),
        (cutter(0.2, down=False), (1,)),
        (cutter(0.3), (0, 1)),
        (cutter(0.05, helix_rad=0.7), (1,)),
        (cutter(0.6, helix_rad=0.8, pitch_rad=(math.tau / 4,) * 4), (1,)),
        (cutter(0.1, process_damping_n_per_m=3e5), (1,)),
    ],
)
def test_growth_matches_semi_discretisation(tool, axes):
    for rpm, depth in ((9000, 0.4e-3), (13000, 1.5e-3), (21000, 1e-3)):
        expected = abs(multiplier(tool, rpm, depth, axes))
        rate = growth_rate(tool, one_mode(*(axis == 0 for axis in axes)), rpm, depth).item()
        assert math.exp(rate * 60 / (rpm * tool.flutes)) == pytest.approx(expected, rel=0.03)


def test_finds_the_period_doubling_lobe_of_low_immersion():
    tool, rpm, depth = cutter(0.05), 18200, 2e-3
    expected = multiplier(tool, rpm, depth, (0,))
    assert expected.real < -1 and abs(expected.imag) < 1e-9
    assert growth_rate(tool, one_mode(True), rpm, depth).item() > 0


def test_without_a_cut_vibration_dies_at_the_modes_own_rate():
    rates = growth_rate(cutter(0.05), one_mode(False), [500, 5000, 25000], 1e-9)
    assert rates == pytest.approx(-DAMPING * OMEGA, rel=0.01)


def test_each_wall_and_depth_gets_the_rate_that_it_would_alone():
    rng = np.random.default_rng(0)
    walls = Dynamics(rng.uniform(900, 950, (20, 1)), np.full((20, 1), 0.02), np.full((20, 1), 5.0))
    depths = np.linspace(1e-4, 2e-3, 9)
    together = growth_rate(cutter(0.1), walls, 12000, depths)
    alone = Dynamics(walls.frequency_hz[17:18], walls.damping_ratio[:1], walls.shape[:1])
    assert together[17, 0] == pytest.approx(growth_rate(cutter(0.1), alone, 12000, depths)[0, 0], abs=3)


def test_a_hopeless_cut_is_unstable_rather_than_undefined():
    assert (growth_rate(cutter(1), one_mode(True), [300, 10000], 0.5) > 0).all()
