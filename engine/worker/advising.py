"""Runs the advisor beside the monitor, so that no update waits for it."""

import logging
import math
import queue
import threading
from collections.abc import Callable

from engine.dsp.condition import State
from engine.estimation.advice import Action, Advice, is_measured
from engine.estimation.update import Update
from engine.job import Job
from engine.runs.run import TimedAdvice

# A replay looks at a long pass this often, and at nothing more often than the second figure.
REPLAY_REFRESH_S = 15.0
REPLAY_SPACING_S = 2.0
NEW_SPEED = 0.02  # Less than a step of the override.
QUEUED_UPDATES = 16
FAILED = Advice(Action.NONE, "No advice", "The advice could not be worked out. The log has the details.")

log = logging.getLogger(__name__)


class Moments:
    """Picks the few updates that a replay asks advice for.

    They are the first modes, a new speed, and each pass's first warning, and its chatter or else its end.
    A decision costs as much as many updates, and nobody is waiting at the machine.
    """

    def __init__(self) -> None:
        self._last_s = -math.inf
        self._chattered = self._warned = False
        self._rpm: float | None = None
        self._cutting: Update | None = None

    def pick(self, update: Update) -> Update | None:
        if update.state == State.FAULT or update.suspended:
            return None
        before, self._cutting = self._cutting, update if update.in_cut else None
        waited_s, chatters = update.time_s - self._last_s, update.state == State.CHATTER
        if not update.in_cut:
            # The pass's last update, since only one in a cut tells the true speed.
            picked = before if waited_s >= REPLAY_SPACING_S and not self._chattered else None
            self._chattered = self._warned = False
        elif chatters and not self._chattered:
            picked, self._chattered = update, True
        elif update.state == State.WARNING and not self._warned:
            picked, self._warned = update, True
        else:
            moved = self._rpm and update.spindle_rpm and abs(update.spindle_rpm / self._rpm - 1) > NEW_SPEED
            due = waited_s >= (REPLAY_SPACING_S if moved else REPLAY_REFRESH_S)
            picked = update if is_measured(update) and due else None
        if picked is not None:
            self._last_s, self._rpm = update.time_s, picked.spindle_rpm or self._rpm
        return picked


class Advising:
    """`on_change` is called from this thread. In a replay, its calls depend on the updates alone."""

    def __init__(self, job: Job, *, replay: bool, on_change: Callable[[TimedAdvice], None]) -> None:
        from engine.estimation.advisor import Advisor

        self._advisor = Advisor(job)
        self._moments = Moments() if replay else None
        self._on_change = on_change
        self._advice: Advice | None = None
        self._updates: queue.Queue[tuple[float, Update] | None] = queue.Queue(QUEUED_UPDATES if replay else 0)
        self._thread = threading.Thread(target=self._run, name="advice", daemon=True)
        self._thread.start()

    def see(self, update: Update) -> None:
        if self._moments is None:
            if self._updates.qsize() < QUEUED_UPDATES:
                self._updates.put((update.time_s, update))
        elif picked := self._moments.pick(update):
            self._updates.put((update.time_s, picked))

    def close(self) -> None:
        self._updates.put(None)
        self._thread.join()

    def _run(self) -> None:
        while (item := self._updates.get()) is not None:
            time_s, update = item
            if self._moments is None and not self._updates.empty() and update.state != State.CHATTER:
                continue
            try:
                advice = self._advisor.advise(update)
            except Exception:
                advice = FAILED
                if self._advice != FAILED:
                    log.exception("The advisor failed")
            if advice != self._advice:
                self._advice = advice
                self._on_change(TimedAdvice(time_s, advice))
