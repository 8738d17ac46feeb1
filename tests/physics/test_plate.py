import math

import numpy as np
import pytest
from scipy.optimize import brentq

from engine.job import Cut, Job, Sensor, Wall
from engine.physics.plate import Build, Patch, Plate
from engine.physics.toolpath import ToolPath

MODULUS, DENSITY = 70e9, 2700.0
SUPPORTED = dict.fromkeys(("root_edge", "top_edge", "left_edge", "right_edge"), "supported")


def wall(length_mm=100, height_mm=100, thickness_mm=2, poisson_ratio=0.3, **more):
    sizes = {"length_mm": length_mm, "height_mm": height_mm, "thickness_mm": thickness_mm}
    return Wall(youngs_modulus_gpa=70, density_kg_m3=DENSITY, poisson_ratio=poisson_ratio, **sizes, **more)


def unit_hz(poisson_ratio=0.3):
    """The frequency at which omega a^2 sqrt(rho h / D) is 1, for a = 100 mm and h = 2 mm."""
    return math.sqrt(MODULUS * 0.002**2 / (12 * (1 - poisson_ratio**2) * DENSITY)) / 0.1**2 / math.tau


def test_a_square_cantilever_has_the_published_frequencies():
    found = Plate(wall()).modes(count=5).frequency_hz / unit_hz()
    assert found == pytest.approx([3.471, 8.506, 21.285, 27.199, 30.955], rel=1e-3)


def test_a_fully_clamped_square_has_the_published_frequencies():
    found = Plate(wall(**dict.fromkeys(SUPPORTED, "clamped"))).modes(count=4).frequency_hz / unit_hz()
    assert found == pytest.approx([35.985, 73.394, 73.394, 108.22], rel=1e-3)


@pytest.mark.parametrize("aspect", [0.6, 1.5, 4])
def test_a_simply_supported_plate_has_naviers_frequencies_and_shapes(aspect):
    modes = Plate(wall(length_mm=100 * aspect, **SUPPORTED)).modes(count=5)
    closed_form = sorted(math.pi**2 * ((m / aspect) ** 2 + n**2) for m in range(1, 7) for n in range(1, 7))
    assert modes.frequency_hz / unit_hz() == pytest.approx(closed_form[:5], rel=1e-3)
    mass_kg = DENSITY * 0.1 * aspect * 0.1 * 0.002
    expected = 2 / math.sqrt(mass_kg) * math.sin(0.3 * math.pi) * math.sin(0.6 * math.pi)
    assert abs(modes.at(0.3, 0.6)[0]) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("spring", [2, 30])
def test_a_soft_root_gives_the_frequency_of_a_beam_on_a_spring(spring):
    def determinant(x):
        return 1 + math.cos(x) * math.cosh(x) - x / spring * (math.sin(x) * math.cosh(x) - math.cos(x) * math.sinh(x))

    found = Plate(wall(poisson_ratio=1e-6)).modes(build=Build(root_stiffness=spring)).frequency_hz[0]
    assert found / unit_hz(0) == pytest.approx(brentq(determinant, 0.5, 1.9) ** 2, rel=1e-4)


def test_a_small_sensor_lowers_each_frequency_as_rayleigh_says():
    bare = Plate(wall()).modes(count=3)
    loaded = Plate(wall(), [Sensor(position=(0, 1), mass_g=0.02)]).modes(count=3)
    assert 1 - loaded.frequency_hz / bare.frequency_hz == pytest.approx(2e-5 * bare.at(0, 1) ** 2 / 2, rel=0.02)
    assert np.all(loaded.at(0, 1) > 0)


def test_metal_taken_from_all_over_gives_the_thinner_wall():
    patches = Patch(0, 0.3, 0, 1, 5e-4), Patch(0.3, 1, 0, 0.8, 5e-4), Patch(0.3, 1, 0.8, 1, 5e-4)
    thinner = Plate(wall(thickness_mm=1.5)).modes().frequency_hz
    assert Plate(wall()).modes(patches).frequency_hz == pytest.approx(thinner, rel=1e-5)


def test_a_taper_is_the_limit_of_a_staircase():
    steps = [Patch(0, 1, i / 40, (i + 1) / 40, 1e-3 * (i + 0.5) / 40) for i in range(40)]
    tapered = Plate(wall(top_thickness_mm=1)).modes().frequency_hz
    assert Plate(wall()).modes(steps).frequency_hz == pytest.approx(tapered, rel=2e-3)


def test_thinning_from_the_top_raises_the_first_frequency_and_then_lowers_it():
    plate = Plate(wall())
    start, middle, end = (plate.modes([Patch(0, 1, v, 1, 5e-4)]).frequency_hz[0] for v in (0.999, 0.6, 0))
    assert end < start < middle


def test_modes_keep_their_order_through_a_crossing():
    before, after = (Plate(wall(length_mm=length, **SUPPORTED)).modes(count=3) for length in (97, 103))
    followed = after.following(before)
    assert followed.frequency_hz[1] > followed.frequency_hz[2]
    assert followed.at(0.2, 0.3) == pytest.approx(before.at(0.2, 0.3), rel=0.05)


@pytest.mark.parametrize("faces", ["one", "alternate"])
@pytest.mark.parametrize("way", ["one-way", "zigzag"])
def test_the_metal_removed_is_what_the_tool_has_swept(faces, way):
    path = ToolPath.of(Job(wall=wall(), cut=Cut(axial_depth_mm=10, radial_depth_mm=0.4, faces=faces, path=way)))
    assert path.passes == (20 if faces == "alternate" else 10)
    for index in range(path.passes):
        removed = sum((p.u1 - p.u0) * (p.v1 - p.v0) * p.removed_m for p in path.patches(index, 0.25))
        assert removed == pytest.approx((index + 0.25) * 0.1 * 4e-4)
    assert path.position(0, 0.25) == pytest.approx((0.75, 0.95))
    assert path.position(1, 0.25) == pytest.approx((0.25 if way == "zigzag" else 0.75, 0.85 + 0.1 * (faces != "one")))
