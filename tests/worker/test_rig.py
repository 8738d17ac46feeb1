"""A sound card through the real PortAudio, ALSA and PulseAudio."""

import os
import shlex
import signal
import subprocess

import numpy as np
import psutil
import pytest
import soundfile

from engine.dsp.condition import State
from engine.errors import WallwatchError
from engine.estimation.update import Update
from engine.formats import open_recording
from engine.job import Sensor
from engine.runs.run import is_run, open_run
from engine.sources.capture import Capture
from engine.sources.devices import device_source, list_devices
from engine.worker import Plan, Worker, replay_plan
from tests import rig as audio
from tests.rig import DEVICE, Rig, wait_until
from tests.short_cut import WALLWATCH, carry_out, results, short_cut

pytestmark = pytest.mark.skipif(not audio.AVAILABLE, reason="PulseAudio is not installed")
RATE_HZ = 48000


@pytest.fixture
def rig(monkeypatch):
    rig = Rig(RATE_HZ)
    for name, value in rig.environment.items():
        monkeypatch.setenv(name, value)
    yield rig
    rig.close()


@pytest.fixture
def noise(tmp_path):
    soundfile.write(tmp_path / "noise.wav", np.random.default_rng(0).normal(0, 0.01, (60 * RATE_HZ, 2)), RATE_HZ)
    return tmp_path / "noise.wav"


@pytest.fixture
def live(rig, tmp_path):
    """A worker on the rig that has caught up, and its updates."""
    worker, updates = Worker(Plan(device_source(DEVICE), short_cut(RATE_HZ).job, folder=tmp_path / "live")), []
    worker.subscribe(lambda message: isinstance(message, Update) and updates.append(message))
    worker.start()
    wait_until(lambda: worker.status.done or (updates and worker.behind_s < 0.2), 300)
    assert not worker.status.error
    yield worker, updates
    worker.stop()
    assert worker.join(60)


@pytest.fixture
def spawn():
    processes = []

    def start(command):
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True))
        return processes[-1]

    yield start
    for process in processes:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


def finish(worker):
    worker.stop()
    assert worker.join(60) and not worker.status.error
    return open_run(worker.plan.folder)


def test_the_rig_is_listed_and_a_wrong_name_or_channel_is_refused(rig):
    assert [(device.kind, device.rate_hz) for device in list_devices().devices if device.name == DEVICE] == [
        ("sound card", RATE_HZ)
    ]
    for name, channel, message in (("absent", 1, f"Give one of: .*{DEVICE}"), (DEVICE, 99, 'no channel "99"')):
        source = device_source(name)
        with pytest.raises(WallwatchError, match=message):
            source.open([Sensor(channel=channel)])
        source.close()


def test_each_channel_is_its_own(rig, tmp_path):
    soundfile.write(tmp_path / "levels.wav", np.tile([0.25, -0.5], (30 * RATE_HZ, 1)), RATE_HZ)
    rig.play(tmp_path / "levels.wav")
    for channels, levels in (([1], [0.25]), ([2, 1], [-0.5, 0.25])):
        capture = Capture(device_source(DEVICE), [Sensor(channel=channel) for channel in channels])
        heard = wait_until(lambda capture=capture: [row for row in capture.take()[-1:].tolist() if row[0]])
        capture.stop()
        capture.join()
        assert heard == [levels]


def test_a_cut_is_recorded_bit_exact_and_its_replay_gives_the_live_estimates(rig, live, tmp_path):
    worker, updates = live
    cut = short_cut(RATE_HZ).signal[:, 0].astype(np.float32)
    soundfile.write(tmp_path / "cut.wav", np.column_stack([cut, -cut]), RATE_HZ, "FLOAT")
    assert rig.play(tmp_path / "cut.wav").wait(60) == 0
    wait_until(lambda: not updates[-1].samples.any())
    run = finish(worker)

    assert run.gaps == ()
    assert np.array_equal(np.trim_zeros(open_recording(run.folder).read()[:, 0]), np.trim_zeros(cut))
    assert (run.states["state"] == State.STABLE).any()
    assert run.states["state"].iloc[0] in (State.FAULT, State.LISTENING)  # Silence is never green.
    carry_out(replay_plan(run.folder), folder=tmp_path / "again")
    assert results(tmp_path / "again") == results(run.folder)


@pytest.mark.parametrize(
    ("fail", "recover", "cause"),
    [(Rig.kill, Rig.start, "disconnected"), (Rig.freeze, Rig.thaw, "stopped delivering")],
    ids=["killed", "frozen"],
)
def test_a_failed_server_is_a_fault_and_a_gap_until_the_input_reconnects(rig, live, noise, fail, recover, cause):
    worker, updates = live
    rig.play(noise)
    wait_until(lambda: updates[-1].state not in (State.FAULT, State.LISTENING))
    fail(rig)
    since = wait_until(lambda: cause in updates[-1].cause and updates[-1].index)
    wait_until(lambda: updates[-1].index > since + 5)
    recover(rig)
    rig.play(noise)
    wait_until(lambda: updates[-1].state != State.FAULT)
    run = finish(worker)

    (gap,) = run.gaps
    assert cause in gap.cause
    missing = np.isnan(open_recording(run.folder).read()[:, 0])
    assert np.array_equal(np.flatnonzero(missing), np.arange(gap.start, gap.stop))
    during = [update for update in updates if gap.start < update.sample <= gap.stop]
    assert {(update.state, update.cause) for update in during} == {(State.FAULT, gap.cause)}
    assert not any(mode.status == "tracked" for update in during for mode in update.modes)


def test_a_killed_program_leaves_a_run_that_opens_and_no_process(rig, noise, spawn, tmp_path):
    rig.play(noise)
    folder = tmp_path / "run"
    program = spawn([*WALLWATCH, "monitor", "--device", DEVICE, "--out", str(folder)])
    wait_until(lambda: is_run(folder) and open_run(folder).duration_s > 1, 300)
    helpers = psutil.Process(program.pid).children()
    program.kill()
    program.wait()

    run, recording = open_run(folder), open_recording(folder)
    assert not run.finished
    assert recording.duration_s > run.duration_s - 1
    assert np.isfinite(recording.read()).all() and recording.read().any()
    assert helpers
    wait_until(lambda: all(not helper.is_running() or helper.status() == psutil.STATUS_ZOMBIE for helper in helpers))


def test_monitoring_outlasts_a_really_full_disk(rig, noise, spawn, tmp_path):
    """The disk is a small tmpfs that only the monitor's own mount namespace has."""
    disk = tmp_path / "disk"
    disk.mkdir()
    private = ["timeout", "300", "unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = f"mount -t tmpfs -o size=200m tmpfs {shlex.quote(str(disk))}"
    if subprocess.run([*private, mount], capture_output=True).returncode:
        pytest.skip("This system lets no user mount a tmpfs")
    monitor = shlex.join([*WALLWATCH, "monitor", "--device", DEVICE, "--out", "run"])
    player = rig.play(noise)
    program = spawn(
        [
            *private,
            f"""{mount}; cd {shlex.quote(str(disk))}
            {monitor} &
            until grep -qs '^1,' run/states.csv; do sleep 0.1; done
            cat /dev/zero > ballast 2> /dev/null
            until [ -e ../stop ]; do sleep 0.1; done
            kill $!; wait $! && cp -r run ../kept""",
        ]
    )
    assert any("cannot be" in line or "not being saved" in line for line in program.stdout)
    player.kill()
    assert any("FAULT" in line for line in program.stdout)  # It still listens, and notices the silence.
    (tmp_path / "stop").touch()
    program.stdout.read()
    assert program.wait(60) == 0

    run, recording = open_run(tmp_path / "kept"), open_recording(tmp_path / "kept")
    assert run.duration_s >= 1
    assert np.isfinite(recording.read(0, RATE_HZ // 2)).all()


def test_monitor_stops_after_the_seconds_asked_for(rig, tmp_path):
    from typer.testing import CliRunner

    from engine.cli import app

    handler = signal.getsignal(signal.SIGTERM)
    result = CliRunner().invoke(app, ["monitor", "--device", DEVICE, "--out", str(tmp_path), "--seconds", "0.5"])
    signal.signal(signal.SIGTERM, handler)
    assert result.exit_code == 0
    assert open_run(tmp_path).finished and open_recording(tmp_path).samples == RATE_HZ // 2
