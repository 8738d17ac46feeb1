import contextlib
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import WallwatchError
from engine.job import MATERIALS, Job, job_from_dict, job_to_dict, load_job, override, save_job

JOB = """\
[wall]
material = "Al 7075"
length_mm = 106
height_mm = 40
thickness_mm = 4

[tool]
diameter_mm = 10
flutes = 3

[cut]
spindle_rpm = 1230
feed_per_tooth_mm = 0.12
axial_depth_mm = 0.7
radial_depth_mm = 0.6
direction = "down"
passes = 1
path = "one-way"

[[sensor]]
channel = 1
kind = "accelerometer"
position = [0.0, 1.0]

[[mode]]
frequency_hz = 2040
damping_ratio = 0.02
"""


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("job") / "rib.toml"

    def load(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding, errors="replace"))
        return load_job(path)

    return load


def test_a_job_holds_what_was_typed(load):
    job = load(JOB)
    assert (job.wall.thickness_mm, job.tool.flutes, job.cut.spindle_rpm) == (4, 3, 1230)
    assert job.sensor[0].position == (0, 1) and job.mode[0].damping_ratio == 0.02


def test_a_job_of_version_1_opens_whole():
    path = Path(__file__).with_name("version_1.toml")
    written = tomllib.loads(path.read_text(encoding="utf-8"))
    assert job_to_dict(load_job(path)) == written


@pytest.mark.parametrize(
    "typed",
    [
        "# Fixture B\n[Tool]\nflutes = 2\n[sensor]\nkind = 'mic'",
        "# Fixture B\ntool = {flutes = 2}\nsensor = [{channel = 1}, {channel = 2}]\nmode = []\n",
        "# Fixture B\ntool.flutes = 2\ncut.spindle_rpm = 900\ntool.helix_deg = 30\n",
        "# Fixture B\n[tool]\n[[sensor]]\n[cut]\n[[sensor]]\nchannel = 2\n[[tool.mode]]\nfrequency_hz = 900\n",
        "# Fixture B\n" + JOB,
    ],
)
def test_saving_over_a_typed_job_keeps_its_comments(tmp_path, typed):
    path = tmp_path / "job.toml"
    for job in (load_job(Path(__file__).with_name("version_1.toml")), Job()):
        path.write_text(typed, encoding="utf-8")
        save_job(job, path)
        assert load_job(path) == job and "# Fixture B" in path.read_text(encoding="utf-8")


def test_a_saved_job_opens_unchanged_and_carries_its_format(load, tmp_path):
    job = load('name = "Rippe \\"ä\\" <b>"\n' + JOB)
    save_job(job, tmp_path / "saved.toml")
    assert load_job(tmp_path / "saved.toml") == job
    assert (tmp_path / "saved.toml").read_text(encoding="utf-8").startswith("format = 1\n")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[wall]", "\ufeff[wall]"),
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("[wall]", "[Wall]"),
        ("frequency_hz", "Frequency_Hz"),
        ('"down"', '"Down"'),
        ('"down"', '"climb"'),
        ('"one-way"', '"One way"'),
        ("Al 7075", "al7075"),
        ("Al 7075", "Aluminium 7075-T651"),
        ("= 106", '= "106"'),
        ("channel = 1", 'channel = "1"'),
        ("[[sensor]]", "[sensor]"),
        ("flutes = 3", "flutes = 3.0"),
    ],
)
def test_spellings_with_one_meaning_give_the_same_job(load, old, new):
    assert load(JOB.replace(old, new)) == load(JOB)


@pytest.mark.parametrize("name", MATERIALS)
def test_each_alloy_is_found_under_its_own_name(load, name):
    assert load(JOB.replace("Al 7075", name.upper())).wall.material == name


@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [
        ("thickness_mm", "thicknes_mm", "Did you mean thickness_mm"),
        ("thickness_mm = 4", "thickness_in = 0.16", "thickness_mm = 4.064"),
        ("thickness_mm = 4", "thickness = 4", "thickness_mm = 4"),
        ("thickness_mm = 4", "thickness_mm = 4 mm", "line 5.*`thickness_mm = 4`"),
        ("thickness_mm = 4", 'thickness_mm = "0.16 in"', "thickness_mm = 4.064"),
        ("thickness_mm = 4", "thickness_mm = 0.004", "millimetres"),
        ("thickness_mm = 4", "thickness_mm = -4", "more than 0"),
        ("thickness_mm = 4", "thickness_mm = nan", "finite"),
        ("thickness_mm = 4", "thickness_mm = 30", "no thin plate"),
        ("thickness_mm = 4", "", "thickness_mm is missing"),
        ("thickness_mm = 4", "thickness_mm =", "no value"),
        ("thickness_mm = 4", "thickness_mm = 4\nThickness_mm = 5", "twice"),
        ("thickness_mm = 4", 'thickness_mm = 4\nroot_edge = "free"', "not held"),
        ("thickness_mm = 4", "thickness_mm = 4\ntop_thickness_mm = 0.5", "leaves nothing"),
        ("0.12", "0,12", "decimal point.*`feed_per_tooth_mm = 0.12`"),
        ("0.12", '"0,12"', "`feed_per_tooth_mm = 0.12`"),
        ("0.12", "443", "mm/min"),
        ("1230", "1,230", "`spindle_rpm = 1230`"),
        ("1230", "12.000", "thousands separator"),
        ("spindle_rpm", "rpm", "spindle_rpm = 1230"),
        ("passes = 1", "flutes = 3", r"under \[tool\]"),
        ("flutes = 3", "flutes = true", "true or false"),
        ("flutes = 3", "flutes = 2.5", "whole number"),
        ("flutes = 3", "flutes = 3\npitch_deg = [100, 110, 120]", "adds up to 330"),
        ("radial_depth_mm = 0.6", "radial_depth_mm = 4", "less than 4"),
        ("radial_depth_mm = 0.6", 'radial_depth_mm = 2\nfaces = "alternate"', "both faces"),
        ("passes = 1", "passes = 59", "`passes = 58`"),
        ('"down"', '"dwon"', 'Did you mean "down"'),
        ('"down"', "down", '`direction = "down"`'),
        ('"down"', "“down”", "typographic"),
        ("Al 7075", "Al 7076", 'Did you mean "Al 7075"'),
        ('material = "Al 7075"', "", "needs a material"),
        ('material = "Al 7075"', "youngs_modulus_gpa = 70", "density_kg_m3 and poisson_ratio"),
        ("length_mm", "density_kg_m3 = 2.8\nlength_mm", "kilograms per cubic metre"),
        ("0.02", "2", "`damping_ratio = 0.02`"),
        ("0.02", "0.5", "`damping_ratio = 0.005`"),
        ("0.02", "2%", "`damping_ratio = 0.02`"),
        ("damping_ratio = 0.02", "damping_percent = 2", "`damping_ratio = 0.02`"),
        ("[0.0, 1.0]", "[0,5, 1,0]", r"\[u, v\]"),
        ("[0.0, 1.0]", "[53, 40]", r"\[u, v\]"),
        ("channel = 1", "channel = 0", "number from 1"),
        ("[[mode]]", "[[sensor]]\n[[mode]]", "Give each its own"),
        ("[[mode]]", "[[modes]]", r"\[\[mode\]\]"),
        ("[[mode]]", "[machine]\nmin_rpm = 9000\nmax_rpm = 900\n[[mode]]", "Swap"),
        ("[wall]", "format = 2\nnovel = 1\n[wall]", "newer.*Update"),
        (JOB, "", "empty"),
    ],
)
def test_a_mistake_is_named_with_its_right_form(load, old, new, advice):
    with pytest.raises(WallwatchError, match=f"(?s)rib.toml.*{advice}"):
        load(JOB.replace(old, new))


def test_utf_16_is_named(load):
    with pytest.raises(WallwatchError, match="Save it as UTF-8"):
        load(JOB, "utf-16")


def test_options_replace_the_first_vibration_sensor_and_are_checked():
    job = job_from_dict({"sensor": [{"kind": "tachometer", "channel": 1}, {"channel": 2}]})
    changed = override(job, rpm=0, flutes=2, sensor="Microphone", channel="3")
    assert (changed.cut.spindle_rpm, changed.tool.flutes) == (0, 2)
    assert [(sensor.kind, sensor.channel) for sensor in changed.sensor] == [("tachometer", 1), ("microphone", 3)]
    with pytest.raises(WallwatchError, match=r"--rpm -5.*at least 0"):
        override(Job(), rpm=-5)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["kind", "mode", "x"]), inner),
    max_leaves=4,
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.data(), VALUES)
def test_any_value_gives_a_message_or_a_job_that_survives_saving(load, data, value):
    table = job_to_dict(load(JOB))
    part = data.draw(
        st.sampled_from([table, table["wall"], table["tool"], table["cut"], *table["sensor"], *table["mode"]])
    )
    part[data.draw(st.sampled_from(sorted(part)))] = value
    with contextlib.suppress(WallwatchError):
        job = job_from_dict(table)
        assert job_from_dict(job_to_dict(job)) == job


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.integers(0, len(JOB)), st.integers(0, 12), st.text(alphabet='[]{}"=,.#\n\r\\ 019e-az%\0é', max_size=6))
def test_any_edit_gives_a_job_or_a_message_with_the_file(load, start, length, text):
    try:
        assert isinstance(load(JOB[:start] + text + JOB[start + length :]), Job)
    except WallwatchError as error:
        assert "rib.toml" in str(error)
