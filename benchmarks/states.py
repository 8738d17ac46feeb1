"""States, spindle speed and the alarm's delay, from the front end alone: `python -m benchmarks.states [FOLDER]`."""

import argparse
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.cuts import Cut, add_cut_options, chosen_cuts
from benchmarks.scoring import errors, percentile
from benchmarks.tables import print_header, print_row
from engine.arrays import FloatArray
from engine.dsp.condition import Condition
from engine.dsp.frontend import FrontEnd
from engine.dsp.ring import Ring
from engine.estimation.update import UPDATE_INTERVAL_S
from engine.job import Job
from engine.physics.simulator.truth import CHATTER_ABOVE

DELAY_TARGET_S = 0.25


def assess(
    signal: FloatArray, job: Job, *, rate_hz: float, clip_level: float | None = 1.0
) -> tuple[list[Condition], list[float]]:
    """The condition at every update of a (samples, sensors) signal, and the processor time that each took."""
    front = FrontEnd(job, rate_hz=rate_hz, clip_level=clip_level)
    ring, conditions, seconds = Ring(front.history_samples, signal.shape[1]), [], []
    while (due := round((len(conditions) + 1) * UPDATE_INTERVAL_S * rate_hz)) <= len(signal):
        ring.write(signal[ring.count : due])
        began = time.process_time()
        conditions.append(front.assess(ring))
        seconds.append(time.process_time() - began)
    return conditions, seconds


def retyped(job: Job, *, rpm_scale: float = 1.0, flutes: bool = True) -> Job:
    """The job with its speed wrong, or left out at a scale of 0, and perhaps without the flutes."""
    rpm = job.cut.spindle_rpm and (job.cut.spindle_rpm * rpm_scale or None)
    tool = job.tool if flutes else job.tool.model_copy(update={"flutes": None, "pitch_deg": None})
    return job.model_copy(update={"cut": job.cut.model_copy(update={"spindle_rpm": rpm}), "tool": tool})


def beside_truth(cut: Cut, conditions: Sequence[Condition]) -> pd.DataFrame:
    """The truth, with the state and speed that were shown at each instant."""
    shown = pd.DataFrame({"shown": [c.state.value for c in conditions], "rpm": [c.spindle_rpm for c in conditions]})
    updates = (cut.truth.time_s / UPDATE_INTERVAL_S).round().astype(int)
    return cut.truth.set_index(updates - 1).join(shown.astype({"rpm": float}), how="inner")


def alarm_delays_s(table: pd.DataFrame) -> list[float]:
    """From each onset, taken as the middle of the first interval in which the simulator's own measure says chatter."""
    if "regeneration" not in table:
        return []
    unstable = (table.regeneration > CHATTER_ABOVE) & (table.in_cut == 1)
    delays = []
    for _, spell in table[unstable].groupby((~unstable).cumsum()):
        if (spell.state == "chatter").any():
            alarms = spell.time_s[spell.shown == "chatter"]
            delays.append(alarms.iloc[0] - spell.time_s.iloc[0] + UPDATE_INTERVAL_S / 2 if len(alarms) else np.inf)
    return delays


def marks(table: pd.DataFrame) -> dict[str, float]:
    """In per cent."""

    def share(true: Sequence[str], shown: Sequence[str]) -> float:
        return 100 * float(table.shown[table.state.isin(true)].isin(shown).mean())

    scored = table[table.scored == 1]
    return {
        "rpm p90": percentile(errors(scored.spindle_rpm.to_numpy(), scored.rpm.to_numpy()), 0.9),
        "air": share(["air"], ["air"]),
        "stable": share(["stable"], ["stable", "warning"]),
        "warned": share(["stable"], ["warning"]),
        "false alarm": share(["air", "stable"], ["chatter"]),
        "chatter": share(["chatter"], ["chatter"]),
    }


def _report(name: str, tables: Sequence[pd.DataFrame]) -> None:
    found = marks(pd.concat(tables))
    delays = np.array([delay for table in tables for delay in alarm_delays_s(table)])
    timely = f"{np.count_nonzero(delays < DELAY_TARGET_S + 1e-6)} of {len(delays)}" if len(delays) else ""
    shares = ("" if np.isnan(value) else f"{value:.1f}" for value in list(found.values())[1:])
    print_row(name, len(tables), found["rpm p90"], *shares, percentile(delays, 0.5), timely)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_cut_options(parser)
    parser.add_argument("--rpm-scale", type=float, default=1.0, help="mistype the job's speed; 0 leaves it out")
    parser.add_argument("--no-flutes", action="store_true", help="leave out the number of flutes")
    options = parser.parse_args()
    families, seconds = defaultdict(list), defaultdict(list)
    for cut in chosen_cuts(options):
        if cut.job.cut.spindle_rpm != 0:
            cut = replace(cut, job=retyped(cut.job, rpm_scale=options.rpm_scale, flutes=not options.no_flutes))
            conditions, times = assess(cut.signal, cut.job, rate_hz=cut.rate_hz)
            families[cut.family].append(beside_truth(cut, conditions))
            seconds[cut.rate_hz] += times
    if not families:
        parser.error("no cut with a spindle was found")
    everything = [table for tables in families.values() for table in tables]
    print_header("Family", "Cuts", *(f"{name} %" for name in marks(everything[0])), "Median delay s", "Alarms in time")
    for name, tables in (*families.items(), ("all", everything)):
        _report(name, tables)
    print()
    print_header("Sample rate Hz", "Update ms, median / p95")
    for rate_hz, times in sorted(seconds.items()):
        print_row(rate_hz, tuple(1e3 * percentile(np.array(times), share) for share in (0.5, 0.95)))


if __name__ == "__main__":
    main()
