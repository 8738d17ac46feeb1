import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import WallwatchError
from engine.job import Cut, Job, Mode, Sensor, Tool
from engine.training.progress import Meter, Stage
from engine.training.recipe import PRESETS, AirCut, load_recipe
from engine.training.workspace import Workspace, extend_curve, unfinished
from tests.training.models import RECIPE

JOB = Job(
    name="Rib",
    tool=Tool(flutes=5),
    cut=Cut(spindle_rpm=8000),
    sensor=(Sensor(kind="microphone"),),
    mode=(Mode(frequency_hz=900),),
)


def test_a_jobs_recipe_spans_its_mode_speed_flutes_and_sensor():
    recipe = PRESETS["job"].recipe_for(JOB)
    ranges = recipe.ranges
    assert 600 < ranges.first_mode_hz[0] < 900 < ranges.first_mode_hz[1] < 1300
    assert 6000 < ranges.spindle_rpm[0] < 8000 < ranges.spindle_rpm[1] < 11000
    assert (ranges.flutes, ranges.sensors, recipe.name, recipe.base) == ((5,), ("microphone",), "Rib model", "shipped")


@pytest.mark.parametrize("job", [None, Job()])
def test_a_jobs_preset_asks_for_a_job(job):
    with pytest.raises(WallwatchError, match="choose the general preset"):
        PRESETS["job"].recipe_for(job)


def test_a_recipe_survives_its_file_and_is_found_again_as_unfinished():
    recipe = PRESETS["job"].recipe_for(JOB).changed(loss="sampled", prediction="x0", air_cuts=[{"path": "é.wav"}])
    Workspace(recipe).create()
    assert [workspace.recipe for workspace in unfinished()] == [recipe]
    Workspace(recipe).discard()
    assert not unfinished()


def test_a_model_that_is_passed_on_names_no_folder():
    recipe = RECIPE.changed(base="/home/ann/old.safetensors", air_cuts=[AirCut(path=Path("/home/ann/air.wav"))])
    shared = recipe.shareable()
    assert (shared["base"], shared["air_cuts"]) == ("old.safetensors", [{"path": "air.wav"}])


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("{", "Invalid JSON"),
        ('{"cuts": 0, "test_cuts": 1}', "cuts: Input should be greater"),
        ('{"cuts": 1, "test_cuts": 1, "ranges": {"first_mode_hz": [NaN, 3]}}', "ranges.first_mode_hz: .*finite"),
        ('{"cuts": 1, "test_cuts": 1, "settings": {"architecture": {"width": 384}}}', "lower the width"),
        ('{"format": 2, "cuts": 1, "test_cuts": 1}', "format"),
    ],
)
def test_a_bad_recipe_is_refused_by_its_key(tmp_path, text, named):
    (tmp_path / "recipe.json").write_text(text)
    with pytest.raises(WallwatchError, match=f"recipe.json cannot be used.*{named}"):
        load_recipe(tmp_path / "recipe.json")


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.sampled_from(["name", "base", "cuts", "steps", "loss", "width", "ranges", "air_cuts", "learning_rate"]),
    st.none() | st.integers() | st.floats() | st.text() | st.lists(st.integers(), max_size=2),
)
def test_any_value_gives_a_message_or_a_recipe_that_survives_json(key, value):
    try:
        recipe = RECIPE.changed(**{key: value})
    except WallwatchError as error:
        assert key in str(error) or "lower the width" in str(error)
    else:
        assert recipe.model_validate(json.loads(recipe.model_dump_json())) == recipe


def test_steps_taken_again_after_a_crash_replace_their_points():
    curve = [(10, 3.0, None), (20, 2.0, 5.0), (30, 1.0, None)]
    extend_curve(curve, (20, 2.5, None))
    assert curve == [(10, 3.0, None), (20, 2.5, None)]


def test_the_time_left_follows_a_slow_computer_and_ignores_resumed_work():
    now, reports = 0.0, []
    meter = Meter({Stage.SIMULATING: (1000, 1.0), Stage.TRAINING: (500, 1.0)}, reports.append, lambda: now)
    meter(Stage.SIMULATING, 400)
    now = 900.0
    meter(Stage.SIMULATING, 700)
    assert [report.seconds_left for report in reports] == pytest.approx([1100, 3 * 800], rel=0.02)
    assert reports[-1].fraction == pytest.approx(700 / 1500)
