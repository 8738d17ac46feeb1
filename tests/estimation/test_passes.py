import pytest

from engine.dsp.condition import Condition, State
from engine.estimation.passes import PassCounter
from engine.job import Cut, Job, Wall

RATE = 1000


class Shift:
    """A pass is 1000 teeth long: five seconds at 200 teeth a second."""

    def __init__(self, *, wall=True, **cut):
        plate = Wall(material="Al 7075", length_mm=100, height_mm=40, thickness_mm=4) if wall else None
        cut = Cut(feed_per_tooth_mm=0.1, axial_depth_mm=2, radial_depth_mm=0.5, **cut)
        self.counter, self.sample = PassCounter(Job(wall=plate, cut=cut), rate_hz=RATE), 0
        self.air()

    def cut(self, seconds, tooth_hz=200):
        self._follow(seconds, Condition(State.STABLE, tooth_hz=tooth_hz, in_cut=True, entry_sample=self.sample))
        return self

    def air(self):
        self._follow(1, Condition(State.AIR, exit_sample=self.sample))
        return self

    def _follow(self, seconds, condition):
        for _ in range(round(10 * seconds)):
            self.sample += RATE // 10
            self.counter.follow(condition, self.sample)

    @property
    def place(self):
        return self.counter.part, self.counter.index + 1, pytest.approx(self.counter.progress, abs=0.01)


def test_a_new_part_begins_after_the_last_pass():
    shift = Shift(passes=2)
    assert shift.cut(5).air().cut(2).place == (1, 2, 0.4)
    assert shift.cut(3).air().place == (1, 2, 1)
    assert shift.cut(1).place == (2, 1, 0.2)


def test_the_tool_moves_by_teeth_whatever_the_speed():
    assert Shift().cut(1).cut(1, tooth_hz=300).place == (1, 1, 0.5)


def test_a_feed_hold_is_not_the_end_of_a_pass():
    assert Shift().cut(2).air().air().cut(1).place == (1, 1, 0.6)


def test_a_hold_near_the_end_does_not_add_a_pass():
    assert Shift().cut(4.2).air().cut(0.8).air().cut(1).place == (1, 2, 0.2)


def test_a_zigzag_that_never_leaves_the_wall_still_turns():
    assert Shift(path="zigzag").cut(12).place == (1, 3, 0.4)


def test_without_a_wall_the_first_pass_gives_the_length():
    shift = Shift(wall=False).cut(2)
    assert not shift.counter.located
    assert shift.cut(2).air().cut(1).place == (1, 2, 0.25)


def test_the_operator_can_correct_the_pass_and_start_a_part():
    shift = Shift().cut(5).air()
    shift.counter.set_pass(7)
    assert shift.cut(1).place == (1, 7, 0.2)
    shift.air().counter.next_part()
    assert shift.cut(2).place == (2, 1, 0.4)
