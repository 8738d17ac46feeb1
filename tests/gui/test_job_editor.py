import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QMessageBox

from engine.estimation.update import Update
from engine.job import Cut, Job, Limit, Machine, Mode, Sensor, Tool, Wall, load_job, save_job
from gui import job_layout
from gui.job_editor import JobEditor
from gui.job_fields import Field, Rows
from gui.wall_view import WallView

WALL = Wall(material="Ti-6Al-4V", length_mm=100.123456789, height_mm=40, thickness_mm=4)
FULL = Job(
    name="<b>Rib</b> 7",
    wall=WALL.model_copy(update={"top_thickness_mm": 3.5, "left_edge": "supported", "poisson_ratio": 0.3}),
    tool=Tool(diameter_mm=10, flutes=3, pitch_deg=(110, 120, 130), mode=(Mode(frequency_hz=2800, damping_ratio=0.03),)),
    cut=Cut(spindle_rpm=5000, feed_per_tooth_mm=0.08, axial_depth_mm=2, radial_depth_mm=0.5, passes=4, path="zigzag"),
    machine=Machine(min_rpm=1000, max_rpm=9000, tones_hz=(50, 733.5)),
    sensor=(
        Sensor(channel="ai2", position=(0, 1), mass_g=0.5, full_scale=4903.325, range_v=5, iepe=False),
        Sensor(channel=2, kind="force", bandwidth_hz=1000),
    ),
    mode=(Mode(frequency_hz=1860.123456, damping_ratio=0.0191234567, stiffness_n_per_um=3),),
    limit=(Limit(mode=2, min_frequency_hz=2000),),
)


@pytest.fixture
def editor(qtbot):
    editor = JobEditor()
    qtbot.addWidget(editor)
    editor.resize(1340, 660)
    return editor


def type_in(qtbot, editor, key, text):
    line = editor.tabs.findChild(QLineEdit, key)
    line.selectAll()
    qtbot.keyClicks(line, text)


def test_every_key_of_a_job_has_a_field():
    shown = {
        Wall: job_layout.WALL + job_layout.CONSTANTS,
        Tool: job_layout.TOOL,
        Cut: job_layout.CUT + job_layout.COEFFICIENTS,
        Machine: job_layout.MACHINE,
        Sensor: job_layout.SENSOR,
        Mode: job_layout.MODE,
        Limit: job_layout.LIMIT,
    }
    missing = {key for table, fields in shown.items() for key in table.model_fields.keys() - {f.key for f in fields}}
    assert missing == {"mode", "range_v", "iepe"}  # The tool's modes have their own rows, and live set-up has the rest.


def test_a_job_survives_opening_switching_units_one_edit_and_saving(qtbot, editor, tmp_path):
    save_job(FULL, tmp_path / "job.toml")
    editor.open(tmp_path / "job.toml")
    editor.units.setCurrentText("Inches")
    assert not editor.modified
    type_in(qtbot, editor, "diameter_mm", "3/8")
    assert editor.modified and editor.save() and not editor.modified
    expected = FULL.model_copy(update={"tool": FULL.tool.model_copy(update={"diameter_mm": 9.525})})
    assert load_job(tmp_path / "job.toml") == expected


def test_the_units_are_remembered(qtbot, editor):
    editor.units.setCurrentText("Inches")
    again = JobEditor()
    qtbot.addWidget(again)
    again.set_job(FULL)
    assert again.tabs.findChild(QLineEdit, "height_mm").text() == "1.5748"


def test_a_wall_typed_in_becomes_the_job(qtbot, editor):
    with qtbot.waitSignal(editor.job_changed, timeout=20_000) as signal:
        for key, text in (("length_mm", "90"), ("height_mm", "30"), ("thickness_mm", "2,5")):
            type_in(qtbot, editor, key, text)
    assert signal.args[0].wall == Wall(material="Al 7075", length_mm=90, height_mm=30, thickness_mm=2.5)


@pytest.mark.parametrize("text", ["fast", "-5", "1,200"])
def test_a_bad_value_is_named_and_neither_applied_nor_saved(qtbot, editor, tmp_path, text):
    editor.set_job(FULL)
    type_in(qtbot, editor, "spindle_rpm", text)
    assert not editor.save(tmp_path / "job.toml")
    assert "spindle_rpm" in editor.problem.text() and editor.job == FULL and not list(tmp_path.iterdir())
    assert [line.objectName() for line in editor.findChildren(QLineEdit) if line.styleSheet()] == ["spindle_rpm"]


def test_a_sensor_shows_only_the_fields_of_its_kind(editor):
    editor.set_job(FULL)
    assert [line.isHidden() for line in editor.tabs.findChildren(QLineEdit, "bandwidth_hz")] == [True, False]


def test_changes_are_not_dropped_unasked(qtbot, editor, monkeypatch):
    editor.set_job(FULL)
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Cancel)
    editor.new()
    assert editor.job == FULL


@pytest.mark.parametrize("preset", job_layout.SENSOR_PRESETS)
def test_each_sensor_preset_takes_a_free_channel(editor, preset):
    (rows,) = (rows for rows in editor.findChildren(Rows) if rows.title() == "Sensors")
    rows.add(preset)
    assert editor.check() and [sensor.channel for sensor in editor.job.sensor] == [1, 2]


def test_a_click_on_the_drawing_moves_the_sensor(qtbot, editor):
    editor.set_job(FULL)
    editor.show()
    qtbot.mouseClick(editor.drawing, Qt.MouseButton.LeftButton, pos=editor.drawing.point(0.75, 0.5).toPoint())
    assert editor.job.sensor[0].position == pytest.approx((0.75, 0.5), abs=0.011)


@settings(max_examples=80, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.floats(1e-4, 1e5), st.booleans(), st.text("0123456789.,/-e ;inf", max_size=8))
def test_a_field_reads_what_it_shows_and_survives_any_typing(value, inches, typed):
    field = Field("length_mm", "Length", "mm")
    assert field.value(field.text(value, inches), inches) == pytest.approx(value, rel=1e-5)
    assert isinstance(field.value(typed, inches), int | float | str | None)


@pytest.mark.parametrize(("u", "warned"), [(0.0, False), (0.5, True)])
def test_a_sensor_on_the_node_of_the_twisting_mode_is_warned_of(qtbot, u, warned):
    view = WallView(count=2)
    qtbot.addWidget(view)
    view.show()
    view.set_job(Job(wall=WALL, sensor=(Sensor(position=(u, 1)), Sensor(channel=2, kind="tachometer"))))
    qtbot.waitUntil(view.drawings[1].isVisible, timeout=60_000)
    assert view.warning.isVisible() == warned and ("node of mode 2." in view.warning.text()) == warned


def test_the_wall_view_follows_the_tool_and_the_metal_removed(qtbot):
    from dataclasses import replace

    from engine.estimation.belief import Belief

    belief = Belief.of(FULL)
    belief = replace(belief, place=type(belief.place)(2, 0.5))
    view = WallView()
    qtbot.addWidget(view)
    view.set_job(FULL)
    view.show_update(Update(1, 0.1, 2560, "stable", tool_position=(0.5, 0.875), belief=belief))
    qtbot.waitUntil(lambda: view.drawings[0].scene.tool == (0.5, 0.875), timeout=60_000)
    assert min(v0 for _, _, v0, _ in view.drawings[0].scene.removed) == pytest.approx(0.85)
