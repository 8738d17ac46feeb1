"""What `monitor` prints while it runs: a line whenever something changes."""

from contextlib import suppress

from engine.estimation.estimates import Status
from engine.estimation.update import Update
from engine.runs.numbers import value_text
from engine.worker import Message, TimedAdvice, WorkerStatus

LISTED_MODES = 4


class Commentary:
    def __init__(self) -> None:
        self._said: dict[str, object] = {}

    def show(self, message: Message) -> None:
        if isinstance(message, Update):
            self._show_update(message)
        elif isinstance(message, TimedAdvice):
            advice = message.advice
            self._say("advice", advice.headline, _line(message.time_s, "advice", f"{advice.headline}. {advice.reason}"))
        elif isinstance(message, WorkerStatus) and message.source and message.disk_hours_left is not None:
            source, hours = message.source, message.disk_hours_left
            line = f"Recording {source.name} at {source.rate_hz:g} Hz. The disk has room for {hours:.1f} hours."
            self._say("source", source, line)
            self._say("storage", message.storage_problem, message.storage_problem)
            self._say("model", message.model_problem, message.model_problem)

    def _show_update(self, update: Update) -> None:
        speed = f"{update.spindle_rpm:.0f} rpm" if update.spindle_rpm else ""
        self._say("state", update.state, _line(update.time_s, update.state.upper(), speed, update.cause))
        if update.pass_number and not update.in_cut and self._said.get("pass") != (update.part, update.pass_number):
            tracked = sorted((m for m in update.modes if m.status == Status.TRACKED), key=lambda m: m.frequency_hz)
            modes = ", ".join(
                f"{value_text(mode.frequency_hz)} Hz at {value_text(mode.damping_ratio, 100)} %"
                for mode in tracked[:LISTED_MODES]
            )
            line = _line(update.time_s, f"pass {update.pass_number}", modes or "No mode was tracked.")
            self._say("pass", (update.part, update.pass_number), line)

    def _say(self, topic: str, value: object, line: str) -> None:
        if self._said.get(topic) != value:
            self._said[topic] = value
            if line:
                # The output may go to the disk that has just filled up, or to a terminal that has closed.
                with suppress(OSError):
                    print(f"{line}\n", end="", flush=True)  # One write, since several threads speak.


def _line(time_s: float, subject: str, *texts: str) -> str:
    return "  ".join((f"{time_s:8.1f} s", f"{subject:9}", *filter(None, texts))).rstrip()
