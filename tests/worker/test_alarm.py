import pytest

from engine.dsp.condition import State
from engine.estimation.update import Update
from engine.worker.alarm import AlarmLatch

STATES = {".": State.STABLE, "w": State.WARNING, "f": State.FAULT, "c": State.CHATTER}


@pytest.mark.parametrize(
    ("story", "latched"),
    [
        ("....", None),
        ("..c" + "." * 100, State.CHATTER),
        ("..c..!..", None),
        ("ff..c..ff", State.CHATTER),
        ("ccc!ccc..cc", None),
        ("ccc!" + "." * 12 + "c", State.CHATTER),
        ("ccc!f", State.FAULT),
        ("fff!ffc", State.CHATTER),
        ("www.www.", None),
        ("wwwwww..", State.WARNING),
        ("wwwwww!wwwwwwwwwwwwwwww", None),
    ],
)
def test_the_worst_unacknowledged_state_stays(story, latched):
    """One letter is one update, and ! is the operator's acknowledgement."""
    latch, index = AlarmLatch(), 0
    for letter in story:
        if letter == "!":
            latch.acknowledge()
        else:
            index += 1
            latch.feed(Update(index, index / 10, index, STATES[letter]))
    assert (latch.alarm and latch.alarm.state) == latched
