"""Training on real simulations, in this process and in its own."""

import shutil
import time

import numpy as np
import psutil
import pytest
import soundfile

from engine.errors import Cancelled, WallwatchError
from engine.physics.ranges import Ranges
from engine.training import pipeline
from engine.training.dataset import simulate_examples
from engine.training.library import list_models, read_info
from engine.training.process import TrainingProcess
from engine.training.progress import Stage
from engine.training.recipe import AirCut
from engine.training.simulation import Simulator, read_air_cut, read_examples
from engine.training.workspace import Workspace, unfinished
from tests.training.models import RECIPE, air_cut, keep_library_in

PATIENCE_S = 300


def train(recipe, *, stop=lambda progress: False, **options):
    reports = []

    def cancelled():
        return bool(reports) and stop(reports[-1])

    options = {"compute": "cpu", "cores": 1} | options
    return pipeline.train(recipe, report=reports.append, cancelled=cancelled, **options), reports


def follow(process, until):
    reports, deadline = [], time.monotonic() + PATIENCE_S
    while process.outcome is None and not until(reports):
        assert time.monotonic() < deadline
        time.sleep(0.02)
        reports += process.poll()
    return reports


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """A model trained in one go, and the folder of its examples."""
    folder = tmp_path_factory.mktemp("unbroken")
    with pytest.MonkeyPatch.context() as patch:
        keep_library_in(folder, patch)
        path, reports = train(RECIPE, examples_folder=folder / "examples")
    return path, folder / "examples", reports


def test_a_model_carries_its_recipe_and_its_report_beside_the_shipped_ones(unbroken):
    path, _, reports = unbroken
    info = read_info(path)
    assert (info.name, info.recipe) == ("Tiny", RECIPE.shareable())
    assert info.calibration.overall.examples == info.baseline.overall.examples > 50
    assert list(dict.fromkeys(report.stage for report in reports)) == list(Stage)
    fractions = [report.fraction for report in reports]
    assert fractions == sorted(fractions) and fractions[-1] == pytest.approx(1)


def test_no_held_back_example_is_trained_on(unbroken):
    with Simulator(Ranges(), (), unbroken[1], cores=1) as simulator:
        training, held_back = (
            simulator.examples(10, seed=0, held_back=flag, report=lambda done: None, cancelled=lambda: False)
            for flag in (False, True)
        )
    assert len(held_back.y) and not set(map(bytes, training.y)) & set(map(bytes, held_back.y))


def test_a_run_stopped_while_simulating_and_while_training_resumes_to_the_same_model(unbroken):
    path, examples, _ = unbroken
    workspace = Workspace(RECIPE)
    shutil.copytree(examples, workspace.folder)
    max(workspace.folder.glob("*.examples")).unlink()
    for stop in (lambda progress: progress.stage == Stage.SIMULATING, lambda progress: progress.bound is not None):
        with pytest.raises(Cancelled):
            train(RECIPE, stop=stop)
        assert [each.recipe for each in unfinished()] == [RECIPE] and len(list_models()) == 1
    assert workspace.read_curve()
    resumed, reports = train(RECIPE)
    assert reports[0].done == RECIPE.cuts
    assert read_info(resumed) == read_info(path) and not unfinished()


def test_a_killed_process_leaves_a_checkpoint_that_resumes(unbroken):
    recipe = RECIPE.changed(steps=1_000_000)
    options = {"examples_folder": unbroken[1], "compute": "cpu", "cores": 1}
    with pytest.raises(Cancelled):
        train(recipe, stop=lambda progress: progress.loss is not None, **options)
    (checkpoint,) = Workspace(recipe).folder.glob("*.checkpoint")
    process = TrainingProcess("train", recipe, **options)
    follow(process, lambda reports: any(report.stage == Stage.TRAINING for report in reports))
    child = psutil.Process(process.pid)
    assert child.nice() != psutil.Process().nice() or child.nice() == 19
    child.kill()
    follow(process, lambda reports: False)
    assert "checkpoint is kept" in process.outcome.error
    saved = checkpoint.read_bytes()
    with pytest.raises(Cancelled):
        train(recipe, stop=lambda progress: True, **options)
    assert checkpoint.read_bytes() != saved


def test_a_model_that_cannot_be_saved_keeps_its_work(unbroken, tmp_path):
    with pytest.raises(WallwatchError, match="cannot be written"):
        train(RECIPE, examples_folder=unbroken[1], out=tmp_path / "gone" / "model.safetensors")
    _, reports = train(RECIPE, examples_folder=unbroken[1], out=tmp_path / "model.safetensors")
    assert Stage.TRAINING not in {report.stage for report in reports}


def test_training_from_a_model_starts_where_it_ended(unbroken):
    path, examples, _ = unbroken
    recipe = RECIPE.starting_from(str(path), read_info(path)).changed(learning_rate=1e-6)
    adapted, _ = train(recipe, examples_folder=examples)
    assert read_info(adapted).bound == pytest.approx(read_info(path).bound, abs=0.01)
    assert read_info(adapted).recipe["base"] == path.name


def test_a_damaged_batch_is_named(tmp_path):
    (tmp_path / "torn.examples").write_bytes(b"torn")
    with pytest.raises(WallwatchError, match=r"torn\.examples is damaged"):
        read_examples(tmp_path / "torn.examples")


def test_an_air_cut_is_heard_in_the_examples(tmp_path):
    ranges = Ranges(first_mode_hz=(500, 700), sensors=("accelerometer",), rates_hz=(16000,), snr_db=(10, 15))
    background = [read_air_cut(AirCut(path=air_cut(tmp_path / "air.wav")))]
    whines = [
        (np.abs(simulate_examples(ranges, 0, 4, background=noise).reference[:, 0] - 3000) < 5).sum()
        for noise in ((), background)
    ]
    assert whines[0] <= 1 and whines[1] >= 3


def test_another_recording_under_the_same_name_reuses_no_example(tmp_path):
    keys = set()
    for seed in (0, 1):
        with Simulator(Ranges(), [AirCut(path=air_cut(tmp_path / "air.wav", seed=seed))], tmp_path, cores=1) as each:
            keys.add(each.key)
    assert len(keys) == 2


def test_a_short_silent_or_missing_air_cut_is_refused_before_any_work(tmp_path):
    air_cut(tmp_path / "short.wav", seconds=0.5)
    soundfile.write(tmp_path / "silent.wav", np.zeros(16000), 8000)
    for name, reason in (("short.wav", "too short"), ("silent.wav", "is silent"), ("absent.wav", "")):
        with pytest.raises(WallwatchError, match=f"{name}.*{reason}"):
            train(RECIPE.changed(air_cuts=[AirCut(path=tmp_path / name)]))
    assert not unfinished()
