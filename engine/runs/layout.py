"""What a run folder holds, shared by its writer and its reader. docs/runs.md describes it."""

import numpy as np

from engine.formats.rawstore import STORE

RUN_FORMAT = 1

HEADER = "run.json"
ESTIMATES = "estimates.csv"
STATES = "states.csv"
EVENTS = "events.jsonl"
ADVICE = "advice.jsonl"
DRAWS = "draws.bin"
REPORT = "report.html"
SAMPLES = STORE
MODELS = "models"

ESTIMATE_COLUMNS = (
    "time_s",
    "mode",
    "status",
    "frequency_hz",
    "frequency_hz_low",
    "frequency_hz_high",
    "damping_ratio",
    "damping_ratio_low",
    "damping_ratio_high",
    "shape_at_tool",
    "stiffness_n_per_m",
    "stiffness_n_per_m_low",
    "stiffness_n_per_m_high",
    "part",
    "pass",
)
STATE_COLUMNS = (
    "time_s",
    "state",
    "spindle_rpm",
    "chatter_hz",
    "part",
    "pass",
    "cause",
    "in_cut",
    "chatter_share",
    "tool_u",
    "tool_v",
    "suspended",
    "unfamiliar",
    "signal_min",
    "signal_max",
    "signal_rms",
)

STORED_DRAWS = 128
# Half precision keeps three digits of a draw's distance from the median, however narrow the posterior.
DRAW_RECORD = np.dtype(
    [("time_s", "<f8"), ("mode", "<u4"), ("median", "<f8", 2), ("log_ratio", "<f2", (STORED_DRAWS, 2))]
)
