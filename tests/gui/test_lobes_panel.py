import pytest

from engine.dsp.condition import State
from engine.estimation.advice import Action, Advice
from engine.job import Job
from gui.lobes_panel import NO_FORECAST, NO_JOB, LobesPanel
from tests.rib import demo_job, one_mode_job, update_of

PATIENCE_MS = 120_000


@pytest.fixture
def panel(qtbot):
    panel = LobesPanel()
    qtbot.addWidget(panel)
    panel.resize(520, 240)
    panel.show()
    return panel


def points(marks):
    return [(spot.pos().x(), spot.pos().y()) for spot in marks.points()]


def test_the_map_shows_the_lobe_the_present_point_and_the_advised_one(panel, qtbot):
    job = one_mode_job(15000, 2)
    panel.set_job(job)
    panel.show_update(update_of(job, State.CHATTER))
    panel.show_advice(Advice(Action.DEPTH, "", "", rpm=13500, depth_mm=0.5))
    qtbot.waitUntil(lambda: panel.map.currentIndex() == 1, timeout=PATIENCE_MS)
    rpm, limit_mm = panel.map.even.getData()
    assert (rpm[0], rpm[-1]) == (12000, 18000) and limit_mm[rpm.searchsorted(15000)] < 2 < limit_mm[
        rpm.searchsorted(13500)
    ]
    assert points(panel.map.now) == [(15000, 2)] and points(panel.map.advised) == [(13500, 0.5)]
    panel.show_advice(Advice(Action.NO_STABLE_SPEED, "", "", rpm=13500))
    assert points(panel.map.advised) == []


def test_the_forecast_has_a_curve_for_each_mode_and_another_job_clears_it(panel, qtbot):
    panel.set_job(demo_job())
    panel.tabs.setCurrentWidget(panel.forecast)
    panel.show_update(update_of(demo_job(), pass_number=7))
    qtbot.waitUntil(lambda: panel.forecast.currentIndex() == 1, timeout=PATIENCE_MS)
    assert [curve.getData()[0].tolist() for curve in panel.forecast.modes.listDataItems() if curve.name()] == [
        [7, 8, 9]
    ] * 3
    panel.set_job(Job())
    assert (panel.forecast.currentIndex(), panel.forecast.message.text()) == (0, NO_FORECAST)
    assert panel.map.message.text() == NO_JOB and points(panel.map.now) == []


def test_a_job_that_says_too_little_is_told_what_to_add(panel, qtbot):
    panel.set_job(Job())
    panel.show_update(update_of(Job()))
    qtbot.waitUntil(lambda: "diameter_mm" in panel.map.message.text(), timeout=PATIENCE_MS)
    assert panel.map.currentIndex() == 0
