"""What a live run shows after its monitor has failed."""

from engine.dsp.condition import State
from engine.estimation.update import UPDATE_INTERVAL_S, Update

STOPPED = "Analysis has stopped after an internal error, and recording goes on. Start a new run"


def fault_updates(last_index: int, samples: int, rate_hz: float) -> list[Update]:
    """The updates due after `last_index`, now that `samples` have been read."""
    per_update = UPDATE_INTERVAL_S * rate_hz
    return [
        Update(index, index * UPDATE_INTERVAL_S, int(index * per_update), State.FAULT, STOPPED)
        for index in range(last_index + 1, int(samples / per_update) + 1)
    ]
