import json

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from benchmarks.tap import simulate_taps
from engine.cli import app
from engine.errors import WallwatchError
from engine.job import Cut, Job, load_job, save_job

MODES = [(900, 0.01, 2e6), (2100, 0.004, 9e6)]


def tap(*arguments):
    return CliRunner().invoke(app, ["tap", *map(str, arguments)], catch_exceptions=False).stdout


def column(output, name):
    return [mode[name] for mode in json.loads(output)["modes"]]


def write_wav(path, seed=0, rate_hz=25_600):
    force, response = simulate_taps(MODES, [(0.1, 100)], seconds=0.6, seed=seed, rate_hz=rate_hz)
    soundfile.write(path, np.column_stack([force / 200, response / 5000]), rate_hz, subtype="PCM_24")
    return path


def test_files_are_averaged_and_the_hammer_is_recognised(tmp_path):
    output = tap(write_wav(tmp_path / "a.wav"), write_wav(tmp_path / "b.wav", 1), "--json")
    assert column(output, "frequency_hz") == pytest.approx([900, 2100], rel=1e-3)
    assert column(output, "stiffness_n_per_m") == [None, None]
    assert json.loads(output)["averages"] == 2 and json.loads(output)["per_force"]


def test_no_hammer_fits_the_response_alone(tmp_path):
    output = tap(write_wav(tmp_path / "a.wav"), "--no-hammer", "--json")
    assert column(output, "damping_ratio") == pytest.approx([0.01, 0.004], rel=0.03)
    assert not json.loads(output)["per_force"]


def test_units_in_the_file_give_the_stiffness(tmp_path):
    force, response = simulate_taps(MODES, [(0.1, 100)], seconds=0.6)
    table = np.column_stack([np.arange(len(force)) / 25_600, response / 9.80665, force / 1000])
    np.savetxt(tmp_path / "tap.csv", table, delimiter=",", header="Time (s),Wall (g),Hammer (kN)", comments="")
    output = tap(tmp_path / "tap.csv", "--channel", "Wall", "--force-channel", "Hammer", "--json")
    assert column(output, "stiffness_n_per_m") == pytest.approx([2e6, 9e6], rel=0.03)


def test_a_receptance_table_is_fitted(tmp_path):
    f = np.arange(4000.0)
    values = sum(1e6 / (k * (1 - (f / hz) ** 2 + 2j * damping * f / hz)) for hz, damping, k in MODES)
    header = "Frequency (Hz),Real (um/N),Imag (um/N)"
    np.savetxt(tmp_path / "frf.csv", np.c_[f, values.real, values.imag], delimiter=",", header=header, comments="")
    assert column(tap(tmp_path / "frf.csv", "--json"), "stiffness_n_per_m") == pytest.approx([2e6, 9e6], rel=0.02)


def test_modes_go_into_the_job_and_the_rest_of_it_stays(tmp_path):
    path, recording = tmp_path / "job.toml", write_wav(tmp_path / "a.wav")
    save_job(Job(name="Rib", cut=Cut(spindle_rpm=9000)), path)
    assert "Frequency, Hz" in tap(recording, "--job", path, "--save-as", "wall")
    scales = "--sensor", "accelerometer", "--response-scale", 5000, "--force-scale", 200
    tap(recording, "--job", path, "--save-as", "tool", "--keep", 2, *scales)
    job = load_job(path)
    assert (job.name, job.cut.spindle_rpm) == ("Rib", 9000)
    assert [mode.frequency_hz for mode in job.mode] == pytest.approx([900, 2100], rel=1e-3)
    assert [mode.stiffness_n_per_um for mode in job.tool.mode] == pytest.approx([9], rel=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--channel", 1, "--force-channel", 1], "a.wav: the hammer and the response need a channel each"),
        (["--save-as", "wall"], "give both --job FILE and --save-as"),
        (["--job", "new.toml", "--save-as", "wall", "--keep", 3], "from 1 to 2"),
        (["--force-scale", 0], "above 0"),
        (["slow.wav"], "differ in sample rate"),
    ],
)
def test_bad_input_is_named(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    write_wav("slow.wav", rate_hz=12_800)
    with pytest.raises(WallwatchError, match=message):
        tap(write_wav("a.wav"), *options)
