"""The tracker on made-up sightings, whose errors are known."""

import numpy as np
import pytest

from engine.estimation.estimates import Status
from engine.estimation.limits import passed_limit
from engine.estimation.posterior import Sightings, decode, encode
from engine.estimation.tracker import Tracker
from engine.estimation.wall_model import Place
from engine.job import Cut, Job, Limit, Mode, Sensor, Wall
from engine.physics.plate import Build, Plate
from engine.physics.toolpath import ToolPath

WALL = Wall(material="Al 7075", length_mm=100, height_mm=40, thickness_mm=4)
JOB = Job(wall=WALL, cut=Cut(axial_depth_mm=3, radial_depth_mm=0.8), sensor=(Sensor(position=(0, 1)),))
SD = np.array([3e-4, 0.03])


class Feed:
    def __init__(self, job):
        self.tracker, self._rng, self._time_s, self._cut_s = Tracker(job), np.random.default_rng(0), 0.0, 0.0

    def see(self, hz, damping=0.01, *, place=None, cutting=True):
        self._time_s, self._cut_s = self._time_s + 0.1, self._cut_s + 0.1 * cutting
        self.tracker.advance(self._time_s, self._cut_s, place or Place(), pass_s=3.0, located=True, holds=0)
        if len(hz):
            sd, ones = np.tile(SD, (len(hz), 1)), np.ones(len(hz))
            mean = np.log(np.c_[hz, damping * ones]) + sd * self._rng.standard_normal(sd.shape)
            seen = Sightings(mean[:, None], mean, sd, ones, sd, 0 * ones, ones)
            self.tracker.observe(seen, span_hz=(20, 12_000), cut_window_s=1e-3, overlap=1)
        return self.tracker.estimates()

    def keep_seeing(self, hz, updates=20):
        return [self.see(hz) for _ in range(updates)][-1]


def frequencies(modes):
    return [mode.frequency_hz.value for mode in modes]


def real_hz(place, build, wall=WALL):
    patches = ToolPath.of(JOB).patches(place.pass_index, place.progress)
    return Plate(wall, JOB.sensor).modes(patches, build=build, count=4).frequency_hz


def test_encoding_and_decoding_are_inverse():
    rng = np.random.default_rng(0)
    reference = np.exp(rng.uniform([3, -7, -13, -8], [9, -2, -4, -1], (50, 4)))
    true = reference[:, :2] * np.exp(rng.normal(0, 1, (50, 2)))
    assert np.hstack(decode(encode(*true.T, reference)[:, None], reference)) == pytest.approx(true)


def test_modes_are_found_with_no_job_and_strays_are_not():
    feed, rng = Feed(Job()), np.random.default_rng(1)
    for _ in range(40):
        modes = feed.see([900, 2500, rng.uniform(3000, 9000)])
    assert frequencies(modes) == pytest.approx([900, 2500], rel=5e-4)
    assert all(mode.status == Status.TRACKED for mode in modes)


def test_the_first_modes_found_are_numbered_by_frequency_and_later_ones_follow():
    feed = Feed(Job())
    feed.keep_seeing([2500], 6)
    feed.keep_seeing([900, 2500])
    assert frequencies(feed.keep_seeing([400, 900, 2500])) == pytest.approx([900, 2500, 400], rel=1e-3)


def test_intervals_do_not_shrink_without_end():
    low, high = Feed(Job()).keep_seeing([900], 600)[0].damping_ratio[1:]
    assert np.log(high / low) / (2 * 1.645) > SD[1] / 6


def test_nothing_changes_in_air():
    feed = Feed(JOB)
    before = feed.keep_seeing(real_hz(Place(), Build(50)))
    after = [feed.see([], cutting=False) for _ in range(100)][-1]
    assert [(m.frequency_hz, m.damping_ratio) for m in after] == [(m.frequency_hz, m.damping_ratio) for m in before]
    assert {mode.status for mode in after} == {Status.PREDICTED}


def test_crossing_modes_keep_their_numbers():
    feed = Feed(Job())
    for step in range(200):
        modes = feed.see([1000 + 0.2 * step, 1040 - 0.2 * step], np.array([0.004, 0.02]))
    assert sorted((round(m.damping_ratio.value, 2), round(m.frequency_hz.value, -1)) for m in modes) == [
        (0.0, 1040),
        (0.02, 1000),
    ]


def test_a_mode_that_jumps_is_found_again_under_its_number():
    feed = Feed(Job(cut=Cut(spindle_rpm=0), mode=(Mode(frequency_hz=300), Mode(frequency_hz=2000))))
    feed.keep_seeing([300, 2000])
    assert frequencies(feed.keep_seeing([335, 2000], 8)) == pytest.approx([335, 2000], rel=1e-3)


def test_the_plate_carries_a_mode_that_has_gone_quiet():
    feed, build = Feed(JOB), Build(root_stiffness=30, thickness_scale=0.97, depth_scale=1.1)
    first_hz = real_hz(Place(), build)[1]
    for step in range(120):
        place = Place(step // 30, (step % 30 + 1) / 30)
        hz = real_hz(place, build)
        modes = feed.see(hz if step < 45 else hz[[0, 2, 3]], place=place)
    assert modes[1].status == Status.PREDICTED
    assert modes[1].frequency_hz.low < hz[1] < modes[1].frequency_hz.high
    assert abs(modes[1].frequency_hz.value - hz[1]) < 0.15 * abs(first_hz - hz[1])


@pytest.mark.parametrize("change", [{"thickness_mm": 3.3}, {"thickness_mm": 5}, {"height_mm": 48}, {"length_mm": 82}])
def test_a_drawing_that_is_a_fifth_wrong_is_overruled_and_pointed_out(change):
    feed, hz = Feed(JOB), real_hz(Place(), Build(50), WALL.model_copy(update=change))
    assert frequencies(feed.keep_seeing(hz))[:3] == pytest.approx(hz[:3], rel=1e-3)
    assert feed.tracker.drawing_is_wrong


def test_a_drawing_that_the_signal_contradicts_is_not_believed():
    drawn = real_hz(Place(), Build(50))
    first = Feed(JOB).keep_seeing([0.4 * drawn[0]])[0]
    assert first.status == Status.LOST or first.frequency_hz.value == pytest.approx(0.4 * drawn[0], rel=0.01)


def test_the_next_part_starts_from_what_this_one_taught():
    feed, build = Feed(JOB), Build(root_stiffness=20, thickness_scale=0.96)
    for step in range(60):
        place = Place(step // 30, (step % 30 + 1) / 30)
        feed.see(real_hz(place, build), place=place)
    feed.tracker.next_part()
    modes = feed.tracker.estimates()[:4]
    assert frequencies(modes) == pytest.approx(real_hz(Place(), build), rel=4e-3)
    assert [mode.damping_ratio.value for mode in modes] == pytest.approx([0.01] * 4, rel=0.1)


def test_a_limit_is_passed_only_by_a_mode_that_is_beyond_it():
    modes = Feed(Job()).keep_seeing([900])
    assert not passed_limit([Limit(min_frequency_hz=850, max_damping_ratio=0.02), Limit(mode=2)], modes)
    assert "950" in passed_limit([Limit(min_frequency_hz=950)], modes)
