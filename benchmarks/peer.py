"""Wallwatch beside pyOMA2, on the same cuts: error, coverage and time. Needs the `benchmark` extra.

python -m benchmarks.peer [FOLDER] [--families NAME...] [--seeds N] [--windows N]

The peer gets half-second windows, the pole nearest the truth picked for it, and for each cut the setting
with the least damping error. Its time and coverage are those of SSI-cov with uncertainty.
"""

import argparse
import logging
import os
import time
from collections.abc import Callable
from functools import partial

os.environ["TQDM_DISABLE"] = "1"

import numpy as np
from pyoma2.functions import fdd, plscf, ssi
from threadpoolctl import threadpool_limits

from benchmarks.cuts import Cut, add_cut_options, chosen_cuts
from benchmarks.scoring import errors, mark_modes, pair, percentile, scored_truth, true_modes, watch
from benchmarks.tables import print_header, print_row
from engine.arrays import FloatArray
from engine.estimation.intervals import Z90
from engine.estimation.posterior import Posterior

WINDOW_S = 0.5
HEAVIEST_DAMPING = 0.15

# Frequency, damping and, where the method gives them, their deviations: a row per pole.
Method = Callable[[FloatArray, float, float], FloatArray]


def subspace(
    signal: FloatArray, rate_hz: float, _: float, *, kind: str, order: int, spread: bool = False
) -> FloatArray:
    rows = order + 10
    hankel, factor = ssi.build_hank(signal[None], signal[None], rows, kind, calc_unc=spread, nb=20)
    observability, states, outputs, *_ = ssi.SSI_fast(hankel, rows, order, step=order // 2)
    found = ssi.SSI_poles(
        observability, states, outputs, order, 1 / rate_hz, order // 2, HC=False, calc_unc=spread, H=hankel, T=factor
    )
    return _poles(*found[:2], *(found[4:6] if spread else ()))


def without_harmonics(signal: FloatArray, rate_hz: float, spindle_hz: float, *, order: int) -> FloatArray:
    spectrum = np.fft.rfft(signal * np.hanning(len(signal)))
    hz = np.fft.rfftfreq(len(signal), 1 / rate_hz)
    clear = np.abs(hz - np.round(hz / spindle_hz) * spindle_hz) > 2.5 * hz[1]
    level = np.interp(hz, hz[clear], np.abs(spectrum[clear]))
    return subspace(np.fft.irfft(level * np.exp(1j * np.angle(spectrum))), rate_hz, 0, kind="cov", order=order)


def polymax(signal: FloatArray, rate_hz: float, _: float, *, order: int) -> FloatArray:
    _, spectrum = fdd.SD_est(signal[None], signal[None], 1 / rate_hz, 2048, "cor")
    denominators, numerators = plscf.pLSCF(spectrum, 1 / rate_hz, order, 1)
    return _poles(*plscf.pLSCF_poles(denominators, numerators, 1 / rate_hz, "cor", 2048)[:2])


def _poles(*tables: FloatArray) -> FloatArray:
    """Those of the highest model order."""
    poles = np.column_stack([np.real(table[:, -1]) for table in tables])
    return poles[(poles[:, 1] > 0) & (poles[:, 1] < HEAVIEST_DAMPING)]


METHODS: dict[str, Method] = {
    **{f"SSI-cov {order}": partial(subspace, kind="cov", order=order) for order in (20, 40)},
    **{f"SSI-data {order}": partial(subspace, kind="dat", order=order) for order in (20, 40)},
    **{f"SSI-cov {order}, no harmonics": partial(without_harmonics, order=order) for order in (20, 40)},
    "pLSCF 30": partial(polymax, order=30),
}
WITH_SPREAD = partial(subspace, kind="cov", order=30, spread=True)


def run(method: Method, cut: Cut, windows: int) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The truth, the poles paired with it, and each window's processor time."""
    truth = scored_truth(cut)
    truth = truth.iloc[np.linspace(0, len(truth) - 1, windows).astype(int)]
    true = true_modes(truth)
    found, seconds = np.full((*true.shape[:2], 4), np.nan), []
    for row, (time_s, rpm) in enumerate(zip(truth.time_s, truth.spindle_rpm, strict=True)):
        signal = cut.signal[round((time_s - WINDOW_S) * cut.rate_hz) : round(time_s * cut.rate_hz), 0]
        began = time.process_time()
        poles = method(signal / signal.std(), cut.rate_hz, rpm / 60)
        seconds.append(time.process_time() - began)
        partners = pair(true[row, :, 0], poles[:, 0])
        found[row, partners >= 0, : poles.shape[1]] = poles[partners[partners >= 0]]
    return true, found, np.array(seconds)


def compare(cut: Cut, posterior: Posterior, windows: int) -> None:
    medians = {}
    for name, method in METHODS.items():
        true, found, _ = run(method, cut, windows)
        medians[name] = tuple(percentile(errors(true[..., i], found[..., i]), 0.5) for i in (0, 1))
    best = min(medians, key=lambda name: medians[name][1])
    true, found, seconds = run(WITH_SPREAD, cut, windows)
    covered = 100 * np.mean(np.abs(found[..., :2] - true) < Z90 * found[..., 2:], axis=(0, 1))
    watched = watch(cut, posterior)
    ours = mark_modes(cut, watched.updates)
    print_row(
        cut.name,
        cut.rate_hz,
        (ours["f median"], ours["ζ median"]),
        medians[best],
        best,
        (ours["f cover"], ours["ζ cover"]),
        tuple(covered),
        *(1e3 * percentile(times, 0.95) for times in (watched.seconds, seconds)),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_cut_options(parser)
    parser.add_argument("--windows", type=int, default=12, help="of each cut, for the peer")
    parser.set_defaults(seeds=1)
    options = parser.parse_args()
    logging.disable(logging.INFO)
    posterior = Posterior.load(compute="cpu")
    print_header(
        "Cut",
        "Hz",
        *(f"{who} error f / ζ, %" for who in ("Wallwatch", "pyOMA2")),
        "Its best setting",
        *(f"{who} {what}" for what in ("cover f / ζ, %", "ms, p95") for who in ("Wallwatch", "pyOMA2")),
    )
    with threadpool_limits(1), np.errstate(all="ignore"):
        for cut in chosen_cuts(options):
            compare(cut, posterior, options.windows)


if __name__ == "__main__":
    main()
