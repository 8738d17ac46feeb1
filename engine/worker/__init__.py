"""The engine thread: source -> recorder -> monitor -> subscribers. Importing this does not load torch."""

from engine.runs.run import TimedAdvice
from engine.worker.alarm import Alarm
from engine.worker.plan import Plan, replay_plan
from engine.worker.status import Phase, WorkerStatus
from engine.worker.worker import Message, Worker

__all__ = ["Alarm", "Message", "Phase", "Plan", "TimedAdvice", "Worker", "WorkerStatus", "replay_plan"]
