"""The alarm that stays on the screen until the operator has seen it."""

from dataclasses import dataclass

from engine.dsp.condition import State
from engine.estimation.update import UPDATE_INTERVAL_S, Update
from engine.runs.episodes import ALARM_STATES, SAME_ALARM_S

# A warning that passes sooner is shown while it lasts, and is not worth calling the operator for.
WARNING_LATCH_S = 0.5


@dataclass(frozen=True)
class Alarm:
    state: State
    cause: str
    time_s: float  # When it began: an update speaks for the interval that ends with it.
    chatter_hz: float | None = None


class AlarmLatch:
    """`alarm` is the worst state since the last acknowledgement.

    An acknowledged state raises no new alarm until it has been away for a while; any other state does.
    """

    def __init__(self) -> None:
        self.alarm: Alarm | None = None
        self._state = State.LISTENING
        self._since_s = 0.0
        self._last_seen_s: dict[State, float] = {}
        self._acknowledged: set[State] = set()

    def feed(self, update: Update) -> None:
        state, now = update.state, update.time_s
        if state != self._state:
            self._state, self._since_s = state, now
        self._last_seen_s = {seen: at for seen, at in self._last_seen_s.items() if now - at <= SAME_ALARM_S}
        self._acknowledged &= set(self._last_seen_s)
        if state not in ALARM_STATES or (state == State.WARNING and now - self._since_s < WARNING_LATCH_S - 1e-9):
            return
        self._last_seen_s[state] = now
        worse = self.alarm is None or ALARM_STATES.index(state) > ALARM_STATES.index(self.alarm.state)
        if worse and state not in self._acknowledged:
            self.alarm = Alarm(state, update.cause, round(self._since_s - UPDATE_INTERVAL_S, 6), update.chatter_hz)

    def acknowledge(self) -> None:
        self.alarm = None
        self._acknowledged = set(self._last_seen_s)
