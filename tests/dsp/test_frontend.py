"""The front end as a whole, on signals whose speed, entry and chatter are known by construction."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import fft

from benchmarks.cuts import Cut
from benchmarks.states import alarm_delays_s, assess, beside_truth, marks
from engine.dsp.condition import State
from engine.job import Job
from engine.physics.simulator import random_scenario, simulate

RATE_HZ = 25_600
MODES = ((1310, 0.02), (2170, 0.015), (4020, 0.01))


def clock(seconds, rate_hz=RATE_HZ):
    return np.arange(round(seconds * rate_hz)) / rate_hz


def hiss(size, level=3e-4):
    return level * np.random.default_rng(0).normal(size=size)


def milling(rpm=6100, loads=(1.03, 1, 0.97), *, pitch=None, cutting=(0.5, 3), chip=1, modes=MODES, rate_hz=RATE_HZ):
    """3 s of a wall's acceleration under half-sine tooth forces. `rpm` and `chip` may vary from sample to sample."""
    fine = 4 if rate_hz < 10_000 else 1  # The forces' own harmonics must not alias.
    time_s = clock(3, rate_hz * fine)
    turns = np.cumsum(np.broadcast_to(rpm, time_s.shape)) / 60 / rate_hz / fine
    angles = np.cumsum(pitch or [360 / len(loads)] * len(loads)) / 360
    contact = 0.2 / len(loads)
    phases = [np.minimum((turns - angle) % 1 / contact, 1) for angle in angles]
    force = sum(load * np.sin(np.pi * phase) for load, phase in zip(loads, phases, strict=True)) * chip
    force = force * ((time_s > cutting[0]) & (time_s < cutting[1]))
    size = 2 * len(force)
    hz = fft.rfftfreq(size, 1 / rate_hz / fine)
    accelerance = sum(-((hz / f) ** 2) / (1 - (hz / f) ** 2 + 2j * damping * hz / f) for f, damping in modes)
    signal = fft.irfft(fft.rfft(force, size) * accelerance * (hz < 0.45 * rate_hz), size)[: len(force) : fine]
    return 0.5 * signal / np.abs(signal).max() + hiss(len(signal), 3e-5)


@cache
def chattering(from_s=1.5, hz=1352):
    """Chatter modulates the chip at its own frequency."""
    time_s = clock(3)
    return milling(chip=1 + 3 * np.clip((time_s - from_s) / 0.05, 0, 1) * np.sin(2 * np.pi * hz * time_s))


def watch(signal, rpm=6000, flutes=3, *, rate_hz=RATE_HZ, kinds=("accelerometer",)):
    sensors = [{"channel": number, "kind": kind} for number, kind in enumerate(kinds, 1)]
    job = Job.model_validate({"cut": {"spindle_rpm": rpm}, "tool": {"flutes": flutes}, "sensor": sensors})
    return assess(signal.reshape(len(signal), -1), job, rate_hz=rate_hz)[0]


def states(conditions):
    return {condition.state for condition in conditions}


def speeds(conditions):
    return [condition.spindle_rpm for condition in conditions]


def test_a_pass_is_told_from_the_air_around_it():
    seen = watch(milling(cutting=(0.73, 2.16)))
    assert states(seen[:7]) == states(seen[24:]) == {State.AIR}
    assert states(seen[9:21]) == {State.STABLE}
    assert seen[-1].entry_sample / RATE_HZ == pytest.approx(0.73, abs=0.01)
    assert seen[-1].exit_sample / RATE_HZ == pytest.approx(2.16, abs=0.05)


@pytest.mark.parametrize(("rpm", "flutes"), [(6100, 3), (4700, 3), (7900, 3), (None, 3), (6100, None), (None, None)])
def test_the_speed_is_measured_whatever_the_job_says(rpm, flutes):
    seen = watch(milling(), rpm, flutes)
    assert speeds(seen[12:]) == pytest.approx([6100] * 18, rel=2e-4)
    assert any("programmed" in notice for notice in seen[-1].notices) == (rpm in (4700, 7900))


def test_a_tooth_rate_alone_is_not_passed_off_as_a_speed():
    last = watch(milling(loads=(1, 1, 1)), None, None)[-1]
    assert (last.state, last.spindle_rpm) == (State.STABLE, None)
    assert last.tooth_hz == pytest.approx(305, rel=2e-4)
    assert "flutes" in last.notices[0]


@pytest.mark.parametrize("rpm", [6000, None])
@pytest.mark.parametrize(("loads", "pitch"), [((1.5, 1, 0.5), None), ((1.02, 1, 0.98, 1), (95, 85, 95, 85))])
def test_runout_and_uneven_pitch_are_neither_chatter_nor_another_speed(loads, pitch, rpm):
    seen = watch(milling(loads=loads, pitch=pitch), rpm, len(loads))[10:]
    assert states(seen) == {State.STABLE}
    assert speeds(seen) == pytest.approx([6100] * 20, rel=2e-4)


def test_forced_resonance_is_not_chatter():
    assert states(watch(milling(rpm=6550, modes=((1310, 0.003),)), 6550)[8:]) == {State.STABLE}


@pytest.mark.parametrize("scale", [0.5, 0.85, 1.2])
def test_an_override_in_the_cut_is_followed_without_an_alarm(scale):
    seen = watch(milling(rpm=6100 * np.interp(clock(3), [1.5, 1.9], [1, scale])), 6100)
    assert State.CHATTER not in states(seen)
    assert not all(condition.steady for condition in seen[15:21])
    assert speeds(seen[25:]) == pytest.approx([6100 * scale] * 5, rel=5e-4)


@pytest.mark.parametrize(("rpm", "flutes"), [(6100, 3), (None, None)])
def test_chatter_is_announced_in_a_quarter_second_with_its_frequency(rpm, flutes):
    seen = watch(chattering(from_s=1.55), rpm, flutes)
    assert State.CHATTER not in states(seen[:15])
    assert states(seen[17:]) == {State.CHATTER}
    assert seen[-1].chatter_hz == pytest.approx(1352, abs=1)
    assert seen[-1].tooth_hz == pytest.approx(305, rel=1e-3)


def test_chatter_outranks_an_overload():
    seen = watch(np.clip(10 * chattering(), -1, 1))
    assert states(seen[19:]) == {State.CHATTER}
    assert seen[-1].usable == (False,)


def test_a_recording_may_begin_in_the_cut():
    assert states(watch(milling()[RATE_HZ:])[2:]) == {State.STABLE}
    assert states(watch(chattering()[2 * RATE_HZ :])[4:]) == {State.CHATTER}


def test_the_unit_of_the_samples_changes_nothing():
    plain, tiny = (watch(scale * chattering()) for scale in (1, 2.0**-40))
    assert [(c.state, c.entry_sample) for c in plain] == [(c.state, c.entry_sample) for c in tiny]


@pytest.mark.parametrize(("rate_hz", "rpm", "modes"), [(2000, 1520, ((240, 0.02),)), (192_000, 6100, MODES)])
def test_the_lowest_and_highest_sample_rates_work(rate_hz, rpm, modes):
    seen = watch(milling(rpm, modes=modes, rate_hz=rate_hz), rpm * 1.05, rate_hz=rate_hz)
    assert states(seen[:3]) == {State.AIR}
    assert states(seen[10:]) == {State.STABLE}
    assert seen[-1].spindle_rpm == pytest.approx(rpm, rel=5e-4)


def tones(hz, orders, slope=-1):
    phases = np.random.default_rng(1).uniform(0, 6, len(orders))
    return sum(k**slope * np.sin(2 * np.pi * hz * k * clock(3) + p) for k, p in zip(orders, phases, strict=True))


NOT_CUTS = {
    "hiss": lambda: hiss(3 * RATE_HZ),
    "rumble": lambda: np.cumsum(hiss(3 * RATE_HZ)),
    "hum": lambda: tones(50.03, [1, 2, 3, 5, 7]),
    "buzz": lambda: tones(59.98, range(1, 80, 2), slope=0.5),
    "one tone": lambda: tones(1220, [1]),
    "idle spindle": lambda: tones(6100 / 60, [1, 2, 3]) + tones(733, [1]),
    "run-up": lambda: np.sin(2 * np.pi * 200 * (clock(3) + clock(3) ** 2)),
}


@pytest.mark.parametrize("rpm", [6100, None])
@pytest.mark.parametrize("name", NOT_CUTS)
def test_what_is_no_cut_is_never_stable_or_chatter(name, rpm):
    signal = NOT_CUTS[name]()
    seen = watch(0.05 * signal / signal.std() + hiss(len(signal))[::-1], rpm)
    assert states(seen) <= {State.AIR, State.LISTENING}


def test_a_machine_tone_heard_in_air_is_not_chatter_in_the_cut():
    seen = watch(milling(cutting=(1.5, 3)) + 0.05 * tones(1352, [1]))
    assert states(seen[18:]) == {State.STABLE}
    assert 1352 in np.round(seen[-1].tones_hz)


SPOILT = {
    "clips": lambda x: np.clip(20 * x, -1, 1),
    "silent": np.zeros_like,
    "frozen": lambda x: np.resize(x[:1024], len(x)),
    "missing": lambda x: np.where(np.arange(len(x)) % 2000, x, np.nan),
    "infinite": lambda x: np.where(np.arange(len(x)) % 2000, x, np.inf),
    "dropped": lambda x: np.where(np.arange(len(x)) % 2000 > 100, x, 0),
}


@pytest.mark.parametrize("cause", SPOILT)
def test_a_spoilt_signal_is_a_fault_that_names_its_cause_and_clears(cause):
    signal, stretch = milling(), slice(round(1.2 * RATE_HZ), 2 * RATE_HZ)
    signal[stretch] = SPOILT[cause](signal[stretch])
    seen = watch(signal)
    assert all(c.state is State.FAULT and cause in c.cause and c.usable == (False,) for c in seen[13:20])
    assert states(seen[25:]) == {State.STABLE}


def test_a_dead_sensor_beside_a_good_one_is_only_a_notice():
    last = watch(np.column_stack([np.zeros(3 * RATE_HZ), milling()]), kinds=["accelerometer"] * 2)[-1]
    assert (last.state, last.usable) == (State.STABLE, (False, True))
    assert "Sensor 1" in last.notices[0]


def test_a_tachometer_gives_the_speed_in_air_and_the_vibration_takes_over_when_it_stops():
    pulses = (clock(3) * 6100 / 60 % 1 < 0.1) * (clock(3) < 1.5)
    seen = watch(np.column_stack([milling(), 0.5 * pulses]), None, kinds=("accelerometer", "tachometer"))
    assert speeds(seen[1:]) == pytest.approx([6100] * 29, rel=1e-3)
    assert "tachometer" in seen[-1].notices[0]


def test_with_no_spindle_it_only_listens():
    assert states(watch(chattering(), 0)) == {State.LISTENING}


@pytest.mark.parametrize(("family", "seed"), [("chatter", 1), ("microphone", 0), ("feed-hold", 0), ("noisy", 0)])
def test_simulated_cuts_get_their_true_states_and_speed(family, seed):
    scenario = replace(random_scenario(np.random.default_rng(seed), family=family), longest_s=7)
    cut = Cut.of(family, simulate(scenario, seed))
    table = beside_truth(cut, assess(cut.signal, cut.job, rate_hz=cut.rate_hz)[0])
    found = marks(table)
    assert found["rpm p90"] < 0.1
    assert found["false alarm"] == 0
    assert found["air"] >= 95
    assert found["chatter" if family == "chatter" else "stable"] >= 95
    assert max(alarm_delays_s(table), default=0) < 0.4


PIECES = {
    **SPOILT,
    "cut": lambda x: x,
    "noise": lambda x: hiss(len(x), 0.1),
    "huge": lambda x: 1e29 * x,
    "tiny": lambda x: 1e-300 * x,
    "offset": lambda x: 1e-6 * x + 0.5,
    "tone": lambda x: np.sin(0.9 * np.arange(len(x))) / 2,
    "click": lambda x: 1e-6 * x + (np.arange(len(x)) == 7) / 2,
}


@pytest.mark.filterwarnings("error")
@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    pieces=st.lists(st.tuples(st.sampled_from(list(PIECES)), st.floats(0.01, 0.8)), min_size=2, max_size=7),
    rate_hz=st.sampled_from([100, 500, 2000, 8000, 25_600]),
    rpm=st.sampled_from([None, 1, 300, 6100, 60_000, 1e7]),
    flutes=st.sampled_from([None, 1, 3, 64]),
    kinds=st.lists(st.sampled_from(["accelerometer", "force", "tachometer"]), min_size=1, max_size=2),
    start=st.integers(0, 2 * RATE_HZ),
)
def test_no_signal_and_no_job_breaks_it(pieces, rate_hz, rpm, flutes, kinds, start):
    cut = chattering()[start:]
    signal = np.concatenate([PIECES[name](cut[: 1 + round(seconds * rate_hz)]) for name, seconds in pieces])
    signals = np.column_stack([signal, signal[::-1]])[:, : len(kinds)]
    for condition in watch(signals, rpm, flutes, rate_hz=rate_hz, kinds=kinds) if len(signal) else ():
        assert condition.state is not State.STABLE or any(condition.usable)
        assert condition.state is not State.FAULT or condition.cause
        assert condition.spindle_rpm is None or 0 < condition.spindle_rpm < np.inf
