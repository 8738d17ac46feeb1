import json
import signal
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from engine.cli import app
from engine.errors import WallwatchError
from engine.job import save_job
from engine.physics.simulator import demo_scenario
from engine.training.library import list_models
from engine.training.workspace import unfinished
from tests.short_cut import WALLWATCH
from tests.training.models import TINY, air_cut, version_1_model


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def options(**changes):
    return [f"--{key.replace('_', '-')}={value}" for key, value in (TINY | changes).items()]


@pytest.fixture
def job(tmp_path):
    save_job(demo_scenario().job, tmp_path / "job.toml")
    return tmp_path / "job.toml"


def test_train_makes_a_model_for_a_job_with_its_air_cut_and_reports_on_it(job, tmp_path):
    air = air_cut(tmp_path / "air.wav")
    said = run("train", "--job", job, "--from", "scratch", "--air-cut", air, "--name", "[b]Rib", *options())
    _, trained = list_models()
    assert trained.name == "[b]Rib" and trained.info.recipe["air_cuts"] == [{"path": "air.wav"}]
    assert all(text in said for text in ("Inside the 90 % interval", "Beside the shipped model", str(trained.path)))


def test_validate_marks_a_bad_model_beside_the_shipped_one(job, tmp_path):
    report = json.loads(run("validate", version_1_model(tmp_path), "--job", job, "--cuts", 20, "--json"))
    own, shipped = (report[key]["overall"]["scores"]["frequency"] for key in ("model", "shipped"))
    assert report["model"]["problems"] and own["median_error"] > shipped["median_error"]
    assert len(own["coverage"]) == len(report["levels"]) and sum(own["ranks"]) == pytest.approx(1)


def test_a_shown_recipe_can_be_given_back(job, tmp_path):
    shown = run("train", "--job", job, "--steps", 77, "--show-recipe")
    (tmp_path / "recipe.json").write_text(shown)
    assert run("train", "--recipe", tmp_path / "recipe.json", "--show-recipe") == shown
    assert (json.loads(shown)["base"], json.loads(shown)["settings"]["steps"]) == ("shipped", 77)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["--preset", "job"], "Give a job"),
        (["--preset", "general", "--job", "job.toml"], "uses no job"),
        (["--loss", "best"], "'simple', 'weighted' or 'sampled'"),
        (["--from", "job.toml"], "not a model file"),
        (["--from", "shipped", "--width", "16"], "train from scratch"),
        (["--out", "job.toml"], "--overwrite"),
        (["--out", "absent/model.safetensors"], "a folder that exists"),
    ],
)
def test_bad_options_are_refused_before_any_work(job, monkeypatch, arguments, reason):
    monkeypatch.chdir(job.parent)
    with pytest.raises(WallwatchError, match=reason):
        run("train", *arguments)
    assert not unfinished()


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C cannot be sent to one process")
def test_ctrl_c_stops_training_and_says_how_to_go_on():
    command = [*WALLWATCH, "train", "--cores=1", *options(cuts=100_000)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("Simulating"))
        process.send_signal(signal.SIGINT)
        said = process.stderr.read()
    assert process.returncode == 130 and "The same command resumes" in said and "Traceback" not in said
    assert len(unfinished()) == 1
