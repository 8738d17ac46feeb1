"""What a glance at the screen must tell: the state, the advice, the speed and the pass."""

from dataclasses import dataclass

from PySide6.QtCore import QObject

from engine.dsp.condition import State
from engine.estimation.estimates import ModeEstimate, Status
from engine.estimation.update import Update
from engine.runs.numbers import UNKNOWN, clock_text
from engine.worker import Phase, TimedAdvice
from gui.live_session import LiveSession
from gui.replay_session import ReplaySession
from gui.session import Session
from gui.tiles import Tile

MEANINGS = {
    State.AIR: "The tool is not cutting",
    State.STABLE: "Cutting without chatter",
    State.LISTENING: "No spindle, or too early to tell",
}
LOADING = "Loading. The first start after an installation takes longer"
ENDED = "Nothing is being watched. The run is saved"
DEMO_ENDED = "The demo is over. Replay it, or go to Start"
UNFAMILIAR = "This signal is unlike any that the model was trained on, so the intervals are widened."
SUSPENDED = "Estimates are suspended. The state is still watched."


@dataclass(frozen=True)
class Glance:
    """`update` is None whenever its numbers could be mistaken for the present ones."""

    word: str
    state: State
    detail: str
    source: str = ""  # Live, simulated or replayed.
    update: Update | None = None
    advice: TimedAdvice | None = None


def glance_at(session: Session | None, cursor: Update | None) -> Glance:
    """A live run always shows the present, wherever the cursor is. A replay shows the cursor."""
    if session is None:
        return Glance("NO RUN", State.LISTENING, "Start one from the Start page")
    status = session.status
    source = "SIMULATED" if session.simulated else "LIVE" if session.live else "REPLAY"
    update = session.latest if session.live else cursor
    if isinstance(session, LiveSession):
        if session.trouble and not session.watching and not status.done:
            return Glance("STARTING", State.LISTENING, session.trouble, source)
        if session.trouble:
            return Glance("FAULT", State.FAULT, session.trouble, source)
        if status.done:
            return Glance(
                "STOPPED", State.LISTENING, DEMO_ENDED if session.simulated else ENDED, source * session.simulated
            )
    if update is None:
        if status.phase == Phase.FAILED:
            return Glance("FAILED", State.FAULT, status.error, source)
        if session.running and session.latest is None:
            detail = "Opening the input" if status.phase == Phase.OPENING else LOADING
            return Glance("STARTING", State.LISTENING, detail, source)
        return Glance(UNKNOWN, State.LISTENING, "No result for this instant", source)
    if not session.live:
        source += f" at {clock_text(update.time_s)}"
    detail = update.cause or MEANINGS.get(update.state, "")
    advice = None if update.state == State.FAULT else session.advice_at(update.time_s)
    return Glance(update.state.upper(), update.state, detail, source, update, advice)


def modes_in_order(update: Update | None) -> tuple[ModeEstimate, ...]:
    """From the lowest, with lost ones last. Without a wall in the job, numbers follow the order of discovery."""
    modes = update.modes if update else ()
    return tuple(sorted(modes, key=lambda mode: (mode.status == Status.LOST, mode.frequency_hz.value)))


def notices_of(session: Session | None, update: Update | None) -> list[str]:
    """Standing remarks, the gravest first."""
    if session is None:
        return []
    status = session.status
    notices = [status.error, status.storage_problem, status.model_problem]
    if update is not None:
        notices += [SUSPENDED * update.suspended, UNFAMILIAR * update.unfamiliar]
    if isinstance(session, ReplaySession):
        notices += session.notices
    notices += status.source.notes if status.source else ()
    if session.worker is not None:
        notices += (session.latest.notices if session.latest else ()) if session.live else session.worker.notices
    return list(dict.fromkeys(filter(None, notices)))


class GlanceTiles(QObject):
    """The four tiles, for a page to lay out at its own size."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.state, self.advice, self.speed, self.progress = Tile(), Tile("Advice"), Tile("Spindle"), Tile("Pass")

    def show(self, glance: Glance, session: Session | None) -> None:
        self.state.set(glance.word, glance.detail, caption=glance.source, state=glance.state)
        update, given = glance.update, glance.advice
        if given is None or session is None:
            self.advice.set(UNKNOWN, caption="Advice")
        else:  # A replay works out advice at a few moments only.
            caption = "Advice" if session.live else f"Advice given at {clock_text(given.time_s)}"
            self.advice.set(given.advice.headline, given.advice.reason, caption=caption)
        if update is None or session is None:
            self.speed.set(UNKNOWN)
            self.progress.set(UNKNOWN)
            return
        programmed, passes = session.job.cut.spindle_rpm, session.job.cut.passes
        self.speed.set(
            f"{update.spindle_rpm:.0f} rpm" if update.spindle_rpm else UNKNOWN,
            "no spindle" if programmed == 0 else f"programmed {programmed:g}" if programmed else "from the signal",
        )
        number = str(update.pass_number or UNKNOWN)
        self.progress.set(
            f"{number} of {passes}" if passes else number, f"part {update.part}" + ", suspended" * update.suspended
        )
