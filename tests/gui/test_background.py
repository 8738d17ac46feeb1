import threading

from PySide6.QtCore import QObject

from engine.errors import WallwatchError
from gui.background import Background


def test_only_the_newest_request_is_delivered(qtbot):
    parent, gate, results = QObject(), threading.Event(), []
    work = Background(parent)
    work.done.connect(results.append)
    work.run(lambda: gate.wait(30) and "first")
    work.run(lambda: "second")
    work.run(threading.current_thread)
    gate.set()
    qtbot.waitUntil(lambda: not work.busy)
    assert len(results) == 1
    assert results[0].name == "background"


def test_bad_input_arrives_as_its_message(qtbot):
    def refuse():
        raise WallwatchError("cut.wav is empty")

    parent = QObject()
    work = Background(parent)
    with qtbot.waitSignal(work.failed) as failure:
        work.run(refuse)
    assert failure.args == ["cut.wav is empty"]
