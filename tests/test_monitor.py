"""The whole estimator with the shipped model, against simulated truth."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from benchmarks.cuts import Cut
from benchmarks.scoring import mark_modes, watch
from engine.dsp.condition import State
from engine.estimation.estimates import Status
from engine.estimation.posterior import Posterior
from engine.events import Event, EventKind
from engine.job import Job, Sensor
from engine.monitor import Monitor
from engine.physics.simulator import demo_scenario, random_scenario, simulate
from engine.physics.simulator.scenario import Spindle
from tests.short_cut import short_cut


@cache
def shipped():
    return Posterior.load(compute="cpu")


def one_pass(**changes):
    scenario = demo_scenario()
    job = scenario.job.model_copy(update={"cut": scenario.job.cut.model_copy(update={"passes": 1})})
    job = job.model_copy(update={"sensor": changes.pop("sensor", job.sensor)})
    channels = scenario.channels * len(job.sensor)
    return replace(scenario, job=job, actual=job, spindle=Spindle(0.997, 1e-4), channels=channels, **changes)


def marked(scenario, *, wall=True):
    cut = Cut.of("", simulate(scenario))
    cut = cut if wall else cut.without_wall()
    updates = watch(cut, shipped()).updates
    return mark_modes(cut, updates), updates


def fed(blocks, *, seed=0, events=()):
    cut = short_cut()
    monitor, updates = Monitor(cut.job, rate_hz=cut.rate_hz, posterior=shipped(), seed=seed), []
    for block in blocks:
        for event in (event for event in events if event.sample == monitor.samples):
            monitor.apply(event)
        updates += monitor.feed(block)
    return updates


def outcome(updates):
    return [(u.state, u.spindle_rpm, [(m.status, m.frequency_hz, m.damping_ratio) for m in u.modes]) for u in updates]


@pytest.mark.parametrize("wall", [True, False])
def test_a_clean_cut_gives_damping_within_two_per_cent(wall):
    marks, _ = marked(one_pass(), wall=wall)
    assert marks["f median"] < 0.05
    assert marks["ζ median"] < 2
    assert min(marks["f cover"], marks["ζ cover"], marks["tracked"]) > 70
    assert marks["ghosts"] == 0


def test_a_sensor_on_a_node_does_no_harm():
    marks, _ = marked(one_pass(sensor=(Sensor(position=(0.5, 1)), Sensor(channel=2, position=(0, 1)))))
    assert marks["ζ median"] < 2
    assert marks["tracked"] > 90


def test_every_part_in_a_recording_is_counted_and_tracked():
    build = demo_scenario().build
    marks, updates = marked(one_pass(parts=(replace(build, root_stiffness=35), replace(build, thickness_scale=1.01))))
    assert {(u.part, u.pass_number) for u in updates if u.in_cut} == {(1, 1), (2, 1), (3, 1)}
    assert marks["f p90"] < 0.1
    assert marks["ζ median"] < 2


def test_taps_are_tracked_with_no_spindle():
    marks, updates = marked(replace(random_scenario(np.random.default_rng(0), family="taps"), longest_s=5), wall=False)
    assert marks["f median"] < 0.1
    assert {update.state for update in updates} == {State.LISTENING}


def test_the_size_of_the_blocks_changes_nothing():
    signal = short_cut().signal
    edges = np.sort(np.random.default_rng(0).integers(len(signal), size=200))
    assert outcome(fed([signal])) == outcome(fed(np.split(signal, edges)))


def test_an_update_uses_no_later_sample():
    signal = short_cut().signal
    changed = np.r_[signal[:51200], -signal[51200:] / 2]
    assert outcome(fed([signal]))[:20] == outcome(fed([changed]))[:20]


@pytest.mark.parametrize("fault", [np.nan, 0.0])
def test_a_failed_signal_is_a_fault_and_tracks_nothing(fault):
    signal = short_cut().signal.copy()
    signal[46080:] = fault
    updates = fed([signal])
    assert updates[17].modes[0].status == Status.TRACKED
    assert updates[-1].state == State.FAULT
    assert all(mode.status != Status.TRACKED for mode in updates[-1].modes)
    assert updates[-1].modes[0].damping_ratio.value == pytest.approx(updates[17].modes[0].damping_ratio.value, rel=0.05)


def test_suspended_estimates_stand_still():
    updates = fed(np.split(short_cut().signal, [46080]), events=[Event(EventKind.SUSPEND, 46080)])
    assert updates[-1].suspended
    assert updates[-1].modes[0].frequency_hz == updates[17].modes[0].frequency_hz


@pytest.mark.parametrize("rpm", [0, 6000, None])
def test_hum_and_hiss_are_never_a_mode(rpm):
    time_s = np.arange(51200) / 12800
    tones = sum(np.sin(2 * np.pi * hz * time_s) for hz in (50, 150, 1234.5))
    signal = 0.01 * tones + 0.002 * np.random.default_rng(0).standard_normal(len(time_s))
    job = Job.model_validate({"cut": {"spindle_rpm": rpm}})
    updates = Monitor(job, rate_hz=12800, posterior=shipped()).feed(signal[:, None])
    assert not [mode for update in updates for mode in update.modes]


def test_a_siren_is_unfamiliar_and_a_cut_is_not():
    time_s = np.arange(76800) / 25600
    siren = 0.3 * np.sin(2 * np.pi * 2000 * time_s + 40 * np.sin(2 * np.pi * 7 * time_s))
    siren += 0.001 * np.random.default_rng(0).standard_normal(len(time_s))
    job = Job.model_validate({"cut": {"spindle_rpm": 6000}, "tool": {"flutes": 1}})
    assert any(u.unfamiliar for u in Monitor(job, rate_hz=25600, posterior=shipped()).feed(siren[:, None]))
    assert not any(u.unfamiliar for u in fed([short_cut().signal]))
