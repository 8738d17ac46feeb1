import errno
import queue
import threading
from dataclasses import replace

import numpy as np
import pytest

from engine.diffusion.header import fingerprint
from engine.diffusion.model import load_model, model_tensors, save_model
from engine.dsp.condition import State
from engine.errors import WallwatchError
from engine.estimation.update import Update
from engine.events import Event, EventKind, Gap
from engine.formats import open_recording
from engine.monitor import Monitor
from engine.runs.journal import Journal
from engine.runs.run import open_run
from engine.sources.demo import DemoSource
from engine.sources.source import READ_WAIT_S, Block, SourceInfo
from engine.worker import Phase, Plan, Worker, intake, replay_plan
from engine.worker.stopped import STOPPED
from resources import SHIPPED_MODEL
from tests.rig import wait_until
from tests.short_cut import carry_out, results, saved_cut, short_cut

RATE_HZ = 25600


class HandFed:
    """A device whose blocks the test hands over. Its one column is the third channel, as on an NI device."""

    def __init__(self):
        self.blocks = queue.SimpleQueue()

    def open(self, sensors):
        return SourceInfo("NI-DAQmx", "ni:Dev1", RATE_HZ, (("Dev1/ai2", ""),), (0,), clip_level=1.0)

    def read(self):
        try:
            return self.blocks.get(timeout=READ_WAIT_S)
        except queue.Empty:
            return Block(np.empty((0, 1)))

    def close(self):
        pass


class Live:
    def __init__(self, folder):
        cut = short_cut()
        self.signal = cut.signal.astype(np.float32)
        job = cut.job.model_copy(update={"sensor": (cut.job.sensor[0].model_copy(update={"channel": 3}),)})
        self.source, self.folder, self.sent, self.updates = HandFed(), folder, 0, []
        self.worker = Worker(Plan(self.source, job, folder=folder, seed=5))
        self.worker.subscribe(lambda message: isinstance(message, Update) and self.updates.append(message))
        self.worker.start()

    def send(self, until_s, fault=""):
        block = self.signal[self.sent : round(until_s * RATE_HZ)]
        self.sent += len(block)
        self.source.blocks.put(Block(block * np.nan if fault else block, fault))

    def play(self, until_s, fault=""):
        """In step with the monitor, so that it never falls behind."""
        for index in range(round(self.sent / RATE_HZ * 10) + 1, round(until_s * 10) + 1):
            self.send(index / 10, fault)
            wait_until(lambda index=index: self.updates and self.updates[-1].index == index)

    def end(self):
        self.source.blocks.put(None)
        assert self.worker.join(120)
        return open_run(self.folder)


@pytest.fixture
def live(tmp_path, monkeypatch):
    monkeypatch.setattr("engine.worker.analysis.START_BACKLOG_S", 0)
    live = Live(tmp_path / "live")
    yield live
    live.worker.stop()
    live.worker.join()


def test_replaying_a_live_run_repeats_it_with_its_skips_gaps_actions_and_models(live, tmp_path):
    model = load_model(SHIPPED_MODEL)
    for weights in model.network.parameters():
        weights.data *= 1.001
    digest = fingerprint(model_tensors(model.network, model.novelty), model.info.settings.architecture)
    save_model(model.described(name="Ours", hash=digest), tmp_path / "ours.safetensors")
    live.play(1.0)
    live.send(1.6)  # Too much at once.
    live.play(1.8)
    live.worker.post(EventKind.NOTE, "New insert")
    live.worker.post(EventKind.SUSPEND)
    live.play(2.0)
    live.worker.post(EventKind.RESUME)
    live.play(2.2, fault="Unplugged")
    live.worker.use_model(tmp_path / "ours.safetensors")
    wait_until(lambda: live.worker.status.model_name == "Ours")
    live.play(3.0)
    run = live.end()
    (tmp_path / "ours.safetensors").unlink()

    assert [(event.kind, event.sample / RATE_HZ) for event in run.events] == [
        (EventKind.SKIP, 1.0),
        (EventKind.NOTE, 1.8),
        (EventKind.SUSPEND, 1.8),
        (EventKind.RESUME, 2.0),
        (EventKind.GAP, 2.0),
        (EventKind.MODEL, 2.2),
    ]
    assert run.gaps == (Gap(51200, 56320, "Unplugged"),)
    assert (run.update_at(2.1).state, run.update_at(2.1).cause) == (State.FAULT, "Unplugged")
    assert (run.estimates["status"] == "tracked").any()

    carry_out(replay_plan(run.folder), folder=tmp_path / "again")
    again = open_run(tmp_path / "again")
    assert results(again.folder) == results(run.folder)
    assert (again.events, again.gaps, again.seed) == (run.events, run.gaps, 5)


def test_another_job_gets_the_operators_events_but_not_the_skips(live):
    live.send(1.0)
    live.play(1.1)
    live.worker.post(EventKind.NOTE, "Seen")
    run = live.end()
    assert [event.kind for event in run.events] == [EventKind.SKIP, EventKind.NOTE]
    plan = replay_plan(run.folder, job=run.job.model_copy(update={"wall": None}))
    assert [event.kind for event in plan.events] == [EventKind.NOTE]


def test_samples_are_recorded_while_the_model_loads(tmp_path, monkeypatch):
    loaded, build = threading.Event(), Monitor.__init__
    monkeypatch.setattr(
        Monitor, "__init__", lambda *args, **kwargs: (loaded.wait(60) and build(*args, **kwargs)) or None
    )
    live = Live(tmp_path / "live")
    live.send(1.0)
    wait_until(lambda: live.worker.status.disk_hours_left)
    assert live.worker.status.phase == Phase.LOADING
    assert np.array_equal(open_recording(live.folder).read(), live.signal[:RATE_HZ])
    loaded.set()
    run = live.end()
    assert (run.duration_s, run.events) == (1.0, ())  # None of it is skipped.


def test_a_monitor_that_cannot_keep_up_shows_a_fault_and_loses_no_sample(tmp_path, monkeypatch):
    monkeypatch.setattr(intake, "MAX_BACKLOG_S", -1)
    live = Live(tmp_path / "live")
    live.play(0.3)
    run = live.end()
    assert set(run.states["cause"]) == {intake.OVERLOAD}
    assert np.array_equal(open_recording(run.folder).read(), live.signal[: live.sent])


def test_recording_goes_on_under_a_fault_when_the_monitor_fails(live, monkeypatch):
    live.play(0.3)
    monkeypatch.setattr(Monitor, "feed", lambda *_: 1 / 0)
    live.send(0.4)
    live.play(0.8)
    assert live.worker.status.alarm.cause == STOPPED
    run = live.end()
    assert live.worker.status.phase == Phase.FAILED
    assert list(run.states["cause"][3:]) == [STOPPED] * 5
    assert open_recording(run.folder).samples == live.sent


def test_a_refused_model_leaves_the_present_one(live, tmp_path):
    (tmp_path / "bad.safetensors").write_text("not a model")
    live.play(0.1)
    name = live.worker.status.model_name
    live.worker.use_model(tmp_path / "bad.safetensors")
    assert "bad.safetensors" in wait_until(lambda: live.worker.status.model_problem)
    live.play(0.2)
    assert live.worker.status.model_name == name


def test_an_alarm_stays_until_it_is_acknowledged(live):
    live.play(0.2, fault="Unplugged")
    live.play(1.5)
    assert live.updates[-1].state != State.FAULT
    assert live.worker.status.alarm.cause == "Unplugged"
    live.worker.post(EventKind.ACKNOWLEDGE)
    wait_until(lambda: live.worker.status.alarm is None)
    assert live.end().events[-1] == Event(EventKind.ACKNOWLEDGE, live.sent)


def no_room(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_live_run_outlasts_a_disk_that_takes_nothing(live, monkeypatch):
    monkeypatch.setattr("engine.worker.recorder.SYNC_INTERVAL_S", 0)
    live.play(0.5)
    wait_until(lambda: live.worker.status.disk_hours_left and open_recording(live.folder).samples == live.sent)
    wait_until(lambda: open_run(live.folder).duration_s == 0.5)
    with monkeypatch.context() as patch:
        patch.setattr(Journal, "append", no_room)
        live.play(1.0)
        assert "No space left" in wait_until(lambda: live.worker.status.storage_problem)
    live.play(1.5)
    run = live.end()
    assert run.finished and run.duration_s == 1.5
    assert run.gaps[0].start == RATE_HZ / 2
    assert np.array_equal(open_recording(run.folder).read(0, RATE_HZ // 2), live.signal[: RATE_HZ // 2])


def test_a_replay_that_cannot_be_saved_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(Journal, "append", no_room)
    with pytest.raises(WallwatchError, match="No space left"):
        carry_out(replay_plan(saved_cut(tmp_path)), folder=tmp_path / "run")


def test_pacing_does_not_change_the_results(tmp_path):
    path, job = saved_cut(tmp_path), short_cut().job
    carry_out(replay_plan(path, job=job), folder=tmp_path / "flat")
    carry_out(replay_plan(path, job=job, speed=7.3), folder=tmp_path / "paced")
    assert results(tmp_path / "flat") == results(tmp_path / "paced")


def test_a_replay_that_is_stopped_is_not_marked_finished(tmp_path):
    worker = Worker(replace(replay_plan(saved_cut(tmp_path), speed=0), folder=tmp_path / "run"))
    worker.start()
    wait_until(lambda: worker.status.phase == Phase.RUNNING)
    worker.stop()
    assert worker.join(60) and worker.status.phase == Phase.FINISHED
    assert not open_run(tmp_path / "run").finished


def test_the_demo_is_labelled_and_knows_its_truth(tmp_path):
    source = DemoSource(speed=float("inf"))
    carry_out(Plan(source, source.job, folder=tmp_path, seconds=3.5))
    run = open_run(tmp_path)
    assert run.simulated and run.recording_path == tmp_path
    true_hz = source.truth.frequency_hz[np.searchsorted(source.truth.time_s, 3.5), 0]
    assert run.update_at(3.5).modes[0].frequency_hz.value == pytest.approx(true_hz, rel=0.02)
