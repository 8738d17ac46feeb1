import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from engine.cli import app
from engine.cli.batch import run_names
from engine.errors import WallwatchError
from engine.runs.run import open_run
from tests.short_cut import WALLWATCH, results, saved_cut, short_cut


def analyze(*arguments):
    return CliRunner().invoke(app, ["analyze", *map(str, arguments)], catch_exceptions=False).output


@pytest.fixture(scope="module")
def cut(tmp_path_factory):
    return saved_cut(tmp_path_factory.mktemp("cut"))


def test_speed_and_flutes_are_enough_and_a_wrong_speed_is_pointed_out(cut, tmp_path):
    said = analyze(cut, "--rpm", 8300, "--flutes", 2, "--out", tmp_path)
    run = open_run(tmp_path)
    assert list(run.states["time_s"]) == [index / 10 for index in range(1, 31)]
    assert run.states["spindle_rpm"].iloc[-1] == pytest.approx(short_cut().truth.spindle_rpm[-1], rel=0.002)
    assert any("8300" in line for line in said.splitlines() if line.startswith("Note:"))
    header = json.loads((tmp_path / "run.json").read_text())
    assert header["format"] == 1 and header["finished"] and len(header["model_hash"]) >= 16


def test_options_override_the_job_and_a_run_folder_brings_its_own(cut, tmp_path):
    analyze(cut, "--job", cut.parent / "job.toml", "--rpm", 7190, "--seed", 3, "--out", tmp_path / "first")
    analyze(tmp_path / "first", "--out", tmp_path / "second")
    run = open_run(tmp_path / "second")
    assert (run.job.cut.spindle_rpm, run.job.wall, run.seed) == (7190, short_cut().job.wall, 3)
    assert results(tmp_path / "second") == results(tmp_path / "first")


def test_a_channels_unit_gives_the_sensors_kind_and_scale(tmp_path):
    rows = "".join(f"{index / 2000},{index % 3},{np.sin(index)}\n" for index in range(500))
    (tmp_path / "probe.csv").write_text("Time (s),Other (V),[b]Probe (mm)\n" + rows)
    said = analyze(tmp_path / "probe.csv", "--channel", "[b]Probe", "--rpm", 0, "--out", tmp_path / "run")
    sensor = open_run(tmp_path / "run").job.sensor[0]
    assert (sensor.kind, sensor.full_scale) == ("displacement", 1e-3)
    assert "[b]Probe" in said and "Check the kind" not in said
    said = analyze(tmp_path / "probe.csv", "--channel", 2, "--sensor", "microphone", "--out", tmp_path / "other")
    assert "Check the kind" in said


def test_a_folder_is_overwritten_only_when_asked(tmp_path):
    soundfile.write(tmp_path / "short.wav", np.zeros(100), 8000)
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "states.csv").write_text("mine")
    with pytest.raises(WallwatchError, match="--overwrite"):
        analyze(tmp_path / "short.wav", "--out", tmp_path / "run")
    assert (tmp_path / "run" / "states.csv").read_text() == "mine"
    analyze(tmp_path / "short.wav", "--out", tmp_path / "run", "--overwrite")
    assert open_run(tmp_path / "run").states.empty


@pytest.mark.parametrize(
    ("option", "value", "named"),
    [("--channel", "7", "7"), ("--model", "absent.safetensors", "absent"), ("--job", "absent.toml", "absent")],
)
def test_bad_input_is_named_and_leaves_no_folder(cut, tmp_path, option, value, named):
    with pytest.raises(WallwatchError, match=named):
        analyze(cut, option, value, "--out", tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_many_files_go_on_past_a_bad_one_and_give_what_each_gives_alone(cut, tmp_path):
    (tmp_path / "bad.wav").write_text("not audio")
    options = ["--job", str(cut.parent / "job.toml"), "--out"]
    command = [*WALLWATCH, "analyze", str(tmp_path / "bad.wav"), str(cut), *options, str(tmp_path / "out")]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2
    assert "bad.wav" in result.stderr and "Traceback" not in result.stderr
    assert [line.split()[:2] for line in result.stdout.splitlines()[2:4]] == [["bad", "failed"], ["cut", "3.0"]]
    analyze(cut, *options, tmp_path / "alone")
    assert results(tmp_path / "out" / "cut") == results(tmp_path / "alone")


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["x/a.wav", "x/b.wav"], ["a", "b"]),
        (["x/cut.flac", "y/cut.flac"], ["x-cut", "y-cut"]),
        (["x/a.wav", "x/A.csv"], ["a.wav", "A.csv"]),
        (["x/a.wav", "x/a.wav", "x/a-2.wav"], ["a", "a-2", "a-2-2"]),
    ],
)
def test_runs_get_distinct_names(paths, names):
    assert run_names([Path(path) for path in paths]) == names
