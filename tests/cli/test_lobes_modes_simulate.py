import json

import pytest
import soundfile
from typer.testing import CliRunner

from engine.cli import app
from engine.errors import WallwatchError
from engine.job import Job, Sensor, Wall, load_job, save_job
from tests.rib import chatters, demo_job, one_mode_job
from tests.sample_run import write_sample_run


def wallwatch(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


@pytest.fixture
def saved(tmp_path):
    def save(job):
        save_job(job, tmp_path / "given.toml")
        return tmp_path / "given.toml"

    return save


def test_lobes_peak_just_under_a_tooth_harmonic_and_come_with_advice(saved):
    job = saved(one_mode_job(15500, 2))
    found = json.loads(wallwatch("lobes", "--job", job, "--speeds", 30, "--max-depth", 20, "--json"))
    _, peak_rpm = max(zip(found["limit_mm"], found["rpm"], strict=True))
    assert 0.9 * 13830 < peak_rpm <= 13830 and len(found["probability"]) == 30
    assert found["advice"]["action"] == "speed" and not chatters(found["advice"]["rpm"], 2)
    table = wallwatch("lobes", "--job", job, "--min-rpm", 9000, "--max-rpm", 12000, "--speeds", 4)
    assert [line.split()[0] for line in table.splitlines()[2:6]] == ["9000", "10000", "11000", "12000"]


def test_the_table_lists_the_peak_and_gives_no_figure_below_the_maps_first_depth(saved):
    table = wallwatch("lobes", "--job", saved(one_mode_job(15500, 10)), "--speeds", 30, "--max-depth", 24)
    assert any(12500 < int(row.split()[0]) <= 13830 for row in table.splitlines()[2:-1]) and "under 1" in table
    assert len(table.splitlines()) < 15


def test_lobes_of_a_run_come_with_advice_and_those_of_a_drawing_say_what_they_lack(saved, tmp_path):
    write_sample_run(tmp_path)
    drawing = saved(demo_job().model_copy(update={"mode": ()}))
    assert json.loads(wallwatch("lobes", tmp_path / "run", "--speeds", 5, "--json"))["advice"]["action"] != "none"
    assert "tap test" in wallwatch("lobes", "--job", drawing, "--speeds", 5)
    with pytest.raises(WallwatchError, match=r"up to 6\.0"):
        wallwatch("lobes", tmp_path / "run", "--at", 7)


def test_modes_of_a_simply_supported_plate_are_the_closed_forms(saved):
    edges = {f"{side}_edge": "supported" for side in ("root", "top", "left", "right")}
    metal = {"youngs_modulus_gpa": 70, "density_kg_m3": 2700, "poisson_ratio": 0.3}
    wall = Wall(length_mm=100, height_mm=50, thickness_mm=2, **metal, **edges)
    job = saved(Job(wall=wall, sensor=(Sensor(position=(0.5, 0.5)),)))
    first, second = json.loads(wallwatch("modes", "--job", job, "--count", 2, "--json"))["modes"]
    hz = 3.14159 / 2 * 0.002 * (70e9 / 12 / 0.91 / 2700) ** 0.5 * (1 / 0.1**2 + 1 / 0.05**2)
    assert first["frequency_hz"] == pytest.approx(hz, rel=1e-4)
    assert first["least_stiffness_n_per_um"] == pytest.approx((6.28319 * hz) ** 2 * 0.027 / 4 / 1e6, rel=1e-3)
    assert [first["strength_at_sensor"], second["strength_at_sensor"]] == pytest.approx([1, 0], abs=1e-3)
    assert f"{hz:.1f}" in wallwatch("modes", "--job", job)


def test_a_seed_gives_the_same_cut_again_and_a_job_is_cut_as_typed(saved, tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        wallwatch("simulate", "--job", saved(demo_job()), "--seed", seed, "--seconds", 1.5, "--out", tmp_path / name)
    a, b, c = ((tmp_path / name / "cut.flac").read_bytes() for name in "abc")
    assert a == b != c and soundfile.info(tmp_path / "a" / "cut.flac").duration == pytest.approx(1.5, abs=0.02)
    assert load_job(tmp_path / "a" / "job.toml").cut == demo_job().cut
    assert len((tmp_path / "a" / "truth.csv").read_text().splitlines()) == 1 + 15


def test_simulate_overwrites_nothing_unless_asked(tmp_path):
    (tmp_path / "job.toml").write_text("name = 'mine'")
    with pytest.raises(WallwatchError, match="--overwrite"):
        wallwatch("simulate", "--out", tmp_path)
    with pytest.raises(WallwatchError, match="would replace"):
        wallwatch("simulate", "--out", tmp_path, "--job", tmp_path / "job.toml", "--overwrite")
    assert (tmp_path / "job.toml").read_text() == "name = 'mine'"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("lobes", "--job FILE"),
        ("lobes --job JOB", r"given\.toml.*diameter_mm"),
        ("lobes --job JOB --at 3", "run folder"),
        ("lobes --job JOB --max-depth nan", "positive"),
        ("modes --job JOB", r"no \[wall\]"),
        ("simulate --out OUT --family ribs", "fast-rib"),
        ("simulate --out OUT --family taps --job JOB", "one of them"),
        ("simulate --out OUT --seconds 0", "0.5 or more"),
        ("simulate --out OUT --family taps --seconds 1e9", "too long"),
        ("simulate --out JOB", "is a file"),
    ],
)
def test_bad_input_is_refused_with_its_cause(saved, tmp_path, arguments, cause):
    paths = {"JOB": saved(Job()), "OUT": tmp_path / "out"}
    with pytest.raises(WallwatchError, match=cause):
        wallwatch(*(paths.get(word, word) for word in arguments.split()))
    assert not paths["OUT"].exists()
