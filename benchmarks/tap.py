"""Accuracy and coverage of the tap test on random simulated structures: `python -m benchmarks.tap [CASES]`."""

import sys
import time
from collections.abc import Sequence

import numpy as np
from scipy import fft

from engine.arrays import FloatArray
from engine.dsp.frf import DERIVATIVES
from engine.dsp.hits import Verdict, find_hits, hammer_column
from engine.errors import WallwatchError
from engine.estimation.tap import Calibration, fit_hits


def simulate_taps(
    modes: Sequence[tuple[float, float, float]],
    blows: Sequence[tuple[float, float]],
    *,
    rate_hz: float = 25_600,
    seconds: float = 1.0,
    contact_s: float = 2e-4,
    kind: str = "accelerometer",
    noise: float = 1e-3,
    seed: int = 0,
) -> tuple[FloatArray, FloatArray]:
    """Force and response for modes of (hertz, damping ratio, N/m) and blows of (seconds, peak newtons)."""
    samples = round(seconds * rate_hz)
    ringing_s = max(2 / (frequency * damping) for frequency, damping, _ in modes)
    size = fft.next_fast_len(samples + round(ringing_s * rate_hz), real=True)
    f = fft.rfftfreq(size, 1 / rate_hz)
    half_sine = contact_s / 2 * (np.sinc(f * contact_s - 0.5) + np.sinc(f * contact_s + 0.5))
    anti_alias = np.cos(np.pi / 2 * np.clip(f / rate_hz * 5 - 1.5, 0, 1)) ** 2
    force = rate_hz * half_sine * anti_alias * sum(peak * np.exp(-2j * np.pi * f * at) for at, peak in blows)
    receptance = sum(1 / (k * (1 - (f / fn) ** 2 + 2j * damping * f / fn)) for fn, damping, k in modes)
    signals = fft.irfft([force, force * receptance * (2j * np.pi * f) ** DERIVATIVES[kind]], size)[:, :samples]
    signals += (
        noise * np.abs(signals).max(axis=1, keepdims=True) * np.random.default_rng(seed).normal(size=signals.shape)
    )
    return signals[0], signals[1]


def run_case(seed: int, hammer: bool) -> dict[str, list[float]]:
    rng = np.random.default_rng(seed)
    frequency = np.exp(rng.uniform(np.log(25), np.log(2500))) * np.cumprod([1, *rng.uniform(1.08, 2, rng.integers(4))])
    frequency = frequency[frequency < 9000]
    damping = np.maximum(np.exp(rng.uniform(np.log(5e-4), np.log(0.05), len(frequency))), 0.15 / frequency)
    stiffness = 1e6 * (frequency / frequency[0]) ** 2 * rng.uniform(0.5, 3, len(frequency))
    rate_hz = rng.choice([rate for rate in (5000, 12_800, 25_600, 48_000, 51_200) if rate > 3.5 * frequency[-1]])
    taps, gap_s = rng.integers(1, 6), rng.uniform(1, 2.5)
    blows = [(0.05 + i * gap_s, 100 * rng.uniform(0.6, 1.4)) for i in range(taps)]
    bounced = taps > 1 and rng.random() < 0.5
    contact_s = rng.uniform(0.3, 0.8) / frequency[-1]
    if bounced:
        blows.append((blows[-1][0] + 3 * contact_s + rng.uniform(0.005, 0.08), rng.uniform(25, 60)))
    kind = rng.choice(["accelerometer", "accelerometer", "velocity"])
    force, response = simulate_taps(
        list(zip(frequency, damping, stiffness, strict=True)),
        blows,
        rate_hz=rate_hz,
        seconds=taps * gap_s,
        contact_s=contact_s,
        kind=kind,
        noise=10 ** rng.uniform(-4, -2),
        seed=seed,
    )
    response += 0.003 * np.abs(response).max() * np.sin(2 * np.pi * 50.02 * np.arange(len(response)) / rate_hz)
    score = {"hammer recognised": [float(hammer_column(np.column_stack([response, force])) == 1)]}
    start = time.process_time()
    hits = find_hits(response, force if hammer else None, rate_hz=rate_hz)
    good = [hit.time_s for hit in hits if hit.verdict == Verdict.GOOD]
    kept = [any(abs(at - other) < 0.03 for other in good) for at, _ in blows[:taps]]
    score["clean taps kept"] = [float(flag) for flag in kept[: taps - bounced]]
    score["double hits rejected"] = [float(not kept[-1])] if bounced else []
    try:
        found = fit_hits(hits, rate_hz=rate_hz, calibration=Calibration(kind, 1.0)).modes
    except WallwatchError:
        found = ()
    score["seconds"] = [time.process_time() - start]
    score["spurious modes"] = [float(np.abs(m.frequency_hz.value / frequency - 1).min() > 0.02) for m in found]
    for truth in zip(frequency, damping, stiffness, strict=True):
        mode = min(found, key=lambda m: abs(m.frequency_hz.value - truth[0]), default=None)
        near = mode is not None and abs(mode.frequency_hz.value / truth[0] - 1) < 0.02
        score.setdefault("modes found", []).append(float(near))
        if mode and near:
            intervals = mode.frequency_hz, mode.damping_ratio, mode.stiffness_n_per_m
            for name, true, interval in zip(("frequency", "damping", "stiffness"), truth, intervals, strict=True):
                if interval:
                    score.setdefault(f"{name} error", []).append(abs(interval.value / true - 1))
                    score.setdefault(f"{name} covered", []).append(float(interval.low <= true <= interval.high))
    return score


def main(cases: int = 100) -> None:
    for hammer in (True, False):
        scores = [run_case(seed, hammer) for seed in range(cases)]
        print("With a hammer channel" if hammer else "Without")
        for name in sorted({name for score in scores for name in score}):
            values = np.concatenate([score.get(name, []) for score in scores])
            if name == "seconds":
                print(f"  {name}: median {np.median(values):.2f}, longest {values.max():.2f}")
            elif name.endswith("error"):
                print(f"  {name}: median {np.median(values):.3%}, p95 {np.quantile(values, 0.95):.3%}")
            else:
                print(f"  {name}: {values.mean():.1%} of {len(values)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
