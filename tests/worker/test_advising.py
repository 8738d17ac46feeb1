from dataclasses import replace

from engine.dsp.condition import State
from engine.estimation.advisor import Advisor
from engine.estimation.estimates import Interval, ModeEstimate, Status
from engine.estimation.update import Update
from engine.job import Job
from engine.worker.advising import FAILED, Advising, Moments

STATES = {"a": State.AIR, "s": State.STABLE, "c": State.CHATTER, "f": State.FAULT, "w": State.WARNING}
MODE = ModeEstimate(1, Status.TRACKED, Interval(900, 899, 901), Interval(0.01, 0.009, 0.011))


def updates(story):
    """One letter a second."""
    return [
        Update(index, float(index), index, STATES[letter], in_cut=letter != "a", modes=(MODE,))
        for index, letter in enumerate(story)
    ]


def test_a_replay_asks_at_the_first_modes_and_at_each_passes_chatter_or_end():
    moments = Moments()
    picks = {update.index: picked.index for update in updates("assssasscsccsffaa") if (picked := moments.pick(update))}
    assert picks == {1: 1, 5: 4, 8: 8}


def test_a_replay_also_asks_at_a_passes_first_warning_and_at_a_new_speed():
    moments = Moments()
    story = [replace(update, spindle_rpm=6000 if update.index < 8 else 6600) for update in updates("asswwswsssss")]
    assert [update.index for update in story if moments.pick(update)] == [1, 3, 8]


def test_an_advisor_that_fails_withdraws_its_advice_and_stops_nothing(monkeypatch):
    monkeypatch.setattr(Advisor, "advise", lambda *_: 1 / 0)
    given = []
    advising = Advising(Job(), replay=True, on_change=given.append)
    for update in updates("asssa" * 30):
        advising.see(update)
    advising.close()
    assert [(item.time_s, item.advice) for item in given] == [(1, FAILED)]
