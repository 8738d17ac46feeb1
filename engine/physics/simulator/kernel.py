"""The compiled time step of the milling model.

A mode's state is the complex z with z' = pole z + shape force, and its displacement is Im z / Im pole. Each step kicks
the velocity with the force at that instant, then turns z by exp(pole dt). So the free poles are exact, and the force
has no lag, which would act as a false damper.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from engine.physics.cutter import RUBBING_CHIP_M

ANGLE, X, Y = range(3)
# A tooth meets no more metal than the stock and the feed put before it, however far the wall swings.
THICKEST_CHIP_IN_FEEDS = 4


class Teeth(NamedTuple):
    pitch: np.ndarray
    lead: np.ndarray  # Each tooth's angle ahead of the first.
    runout_step: np.ndarray  # Its radius less that of the tooth before.
    slices: int
    slice_lag: float
    slice_height: float
    radius: float
    stock: float
    tangential: float
    normal: float
    edge: float
    process_damping: float
    noise: float
    noise_memory: float


class Frames(NamedTuple):
    """What changes slowly. Each row holds for one frame of steps."""

    spin: np.ndarray
    feed: np.ndarray
    entry: np.ndarray
    exit: np.ndarray
    gain: np.ndarray  # On the force, at the edges of the frames.
    omega: np.ndarray
    damping: np.ndarray  # Overwritten by the damping in effect.
    along_x: np.ndarray
    along_y: np.ndarray
    at_knocks: np.ndarray
    at_sensors: np.ndarray


class Memory(NamedTuple):
    real: np.ndarray
    imag: np.ndarray
    history: np.ndarray  # A ring of the angle and the displacement, (3, steps).
    missed: np.ndarray  # A ring of the metal that each slice left by losing contact, (steps, teeth, slices).
    stale: np.ndarray  # Which rows of that ring hold anything.
    cursors: np.ndarray  # The steps at which each tooth's forerunner, then the first a turn ago, were here; then now.
    carry: np.ndarray  # The spindle's angle, and the force noise.


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", inline="always")
def _recall(history: np.ndarray, cursor: int, now: int, angle: float) -> tuple[int, float, float, float]:
    """The step and fraction at which the spindle was at an angle, and x and y then, by cubic interpolation."""
    mask = history.shape[1] - 1
    cursor = max(cursor, now - mask + 2)
    while cursor < now - 2 and history[ANGLE, (cursor + 1) & mask] <= angle:
        cursor += 1
    a, b, c, d = (cursor - 1) & mask, cursor & mask, (cursor + 1) & mask, (cursor + 2) & mask
    t = min(max((angle - history[ANGLE, b]) / max(history[ANGLE, c] - history[ANGLE, b], 1e-12), 0.0), 1.0)
    wa, wb = -t * (t - 1) * (t - 2) / 6, (t + 1) * (t - 1) * (t - 2) / 2
    wc, wd = -(t + 1) * t * (t - 2) / 2, (t + 1) * t * (t - 1) / 6
    x = wa * history[X, a] + wb * history[X, b] + wc * history[X, c] + wd * history[X, d]
    y = wa * history[Y, a] + wb * history[Y, b] + wc * history[Y, c] + wd * history[Y, d]
    return cursor, t, x, y


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def advance(
    teeth: Teeth,
    frames: Frames,
    memory: Memory,
    knocks: np.ndarray,
    derivatives: np.ndarray,
    softening: tuple[float, float],
    dt: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Run the frames, one step for each value of `knocks`.

    Returns each sensor's displacement or its derivative, the normal force, and per frame three sums over the engaged
    edge: of its length, and of the squared change in vibration since the last tooth and since the last turn.
    """
    real, imag, history, missed, stale, cursors, carry = memory
    modes, sensors, flutes = len(real), len(derivatives), len(teeth.pitch)
    steps, mask = len(knocks) // len(frames.spin), history.shape[1] - 1
    sensed, normal_force = np.empty((sensors, len(knocks))), np.zeros(len(knocks))
    regeneration = np.zeros((len(frames.spin), 3))
    turn_re, turn_im, decay, per_omega = np.empty(modes), np.empty(modes), np.empty(modes), np.empty(modes)
    from_re, from_im = np.zeros((sensors, modes)), np.zeros((sensors, modes))
    by_x, by_y, by_knock = np.empty(sensors), np.empty(sensors), np.empty(sensors)
    angle, noise, now = carry[0], carry[1], cursors[-1]
    lag, spread = teeth.slice_lag, teeth.slice_lag * (teeth.slices - 1)
    lag_cos, lag_sin = np.cos(lag * np.arange(teeth.slices)), np.sin(lag * np.arange(teeth.slices))
    lead, pitch, runout_step = teeth.lead, teeth.pitch, teeth.runout_step
    innovation = teeth.noise * math.sqrt(1 - teeth.noise_memory**2)

    for f in range(len(frames.spin)):
        gx, gy, gk = frames.along_x[f], frames.along_y[f], frames.at_knocks[f]
        by_x[:] = by_y[:] = by_knock[:] = 0
        mobility_x = mobility_y = 0.0
        for m in range(modes):
            omega = frames.omega[f, m]
            amplitude = math.sqrt(real[m] ** 2 + imag[m] ** 2) / omega
            frames.damping[f, m] *= 1 + softening[0] * amplitude / (amplitude + softening[1])
            sigma, damped = frames.damping[f, m] * omega, omega * math.sqrt(1 - frames.damping[f, m] ** 2)
            size = math.exp(-sigma * dt)
            turn_re[m], turn_im[m] = size * math.cos(damped * dt), size * math.sin(damped * dt)
            decay[m], per_omega[m] = sigma / damped, 1 / damped
            mobility_x += gx[m] ** 2 * dt / 2
            mobility_y += gy[m] ** 2 * dt / 2
            if amplitude < 1e-30:  # Subnormal numbers are slow.
                real[m] = imag[m] = 0.0
            for c in range(sensors):
                shape = frames.at_sensors[f, c, m]
                if derivatives[c] == 0:
                    re, im, direct = 0.0, 1 / damped, 0.0
                elif derivatives[c] == 1:
                    re, im, direct = 1.0, -sigma / damped, dt / 2
                else:
                    re, im, direct = -2 * sigma, (sigma**2 - damped**2) / damped, 1 - sigma * dt
                from_re[c, m], from_im[c, m] = shape * re, shape * im
                by_x[c] += shape * direct * gx[m]
                by_y[c] += shape * direct * gy[m]
                by_knock[c] += shape * direct * gk[m]

        step_angle, entry, leave = frames.spin[f] * dt, frames.entry[f], frames.exit[f]
        half = max(step_angle, lag, 1e-9) / 2
        engaged = leave > entry and step_angle > 0 and frames.gain[f] + frames.gain[f + 1] > 0
        damper = teeth.process_damping / max(frames.spin[f] * teeth.radius, 0.02)
        thickest = teeth.stock + THICKEST_CHIP_IN_FEEDS * frames.feed[f]
        for i in range(steps):
            n = f * steps + i
            x = y = vx = vy = 0.0
            for m in range(modes):
                q, v = imag[m] * per_omega[m], real[m] - decay[m] * imag[m]
                x += gx[m] * q
                y += gy[m] * q
                vx += gx[m] * v
                vy += gy[m] * v
            row = now & mask
            history[ANGLE, row], history[X, row], history[Y, row] = angle, x, y
            if stale[row]:
                missed[row], stale[row] = 0, False

            fx = fy = cx = cy = 0.0
            for j in range(flutes if engaged else 0):
                # The lowest slice's angle past the entry. Where the helix wraps, the others are whole turns off.
                past = angle + lead[j] - entry + half
                past -= math.tau * math.floor(past / math.tau)
                reach = leave - entry + 2 * half
                if past > reach + spread:
                    continue
                cursor, t, old_x, old_y = _recall(history, cursors[j], now, angle - pitch[j])
                cursors[j] = cursor
                cursors[flutes], _, turn_x, turn_y = _recall(history, cursors[flutes], now, angle - math.tau)
                before, first, second = (j + 1) % flutes, cursor & mask, (cursor + 1) & mask
                dx, dy, feed = x - old_x, y - old_y, frames.feed[f] * pitch[j] * flutes / math.tau
                tip_sin, tip_cos = math.sin(angle + lead[j]), math.cos(angle + lead[j])
                for k in range(teeth.slices):
                    here = past - k * lag
                    if here < 0 and spread + reach > math.tau:
                        here -= math.tau * math.floor(here / math.tau)
                    # A slice sweeps an interval of angle, and cuts with the part of it that lies inside the arc.
                    low, high = max(here - 2 * half, 0.0), min(here, leave - entry)
                    if high <= low:
                        continue
                    offset = (low + high) / 2 - (here - half)
                    mid_sin = tip_sin * lag_cos[k] - tip_cos * lag_sin[k]
                    mid_cos = tip_cos * lag_cos[k] + tip_sin * lag_sin[k]
                    sin, cos = mid_sin + mid_cos * offset, mid_cos - mid_sin * offset
                    left = (1 - t) * missed[first, before, k] + t * missed[second, before, k]
                    chip = (feed + dx) * sin + dy * cos + runout_step[j] - left
                    height = teeth.slice_height * (high - low) / (2 * half)
                    regeneration[f, 0] += height
                    if chip > 0:
                        edge = teeth.edge * min(chip / RUBBING_CHIP_M, 1.0)
                        chip = min(chip, thickest)
                        tangential, normal = teeth.tangential * chip + edge, teeth.normal * chip + edge
                        fx -= height * (tangential * cos + normal * sin)
                        fy += height * (tangential * sin - normal * cos)
                        cx += height * sin**2
                        cy += height * cos**2
                    else:
                        missed[row, j, k], stale[row] = -chip, True
                    regeneration[f, 1] += height * (dx * sin + dy * cos) ** 2
                    regeneration[f, 2] += height * ((x - turn_x) * sin + (y - turn_y) * cos) ** 2
            if cx + cy > 0:
                noise = teeth.noise_memory * noise + innovation * rng.standard_normal()
                gain = frames.gain[f] + (frames.gain[f + 1] - frames.gain[f]) * i / steps
                cx, cy = cx * damper * gain, cy * damper * gain
                # Process damping acts on the velocity halfway through the kick, which is stable at any step.
                fx = (fx * gain * (1 + noise) - cx * vx) / (1 + cx * mobility_x)
                fy = (fy * gain * (1 + noise) - cy * vy) / (1 + cy * mobility_y)
                normal_force[n] = fy

            knock = knocks[n]
            for c in range(sensors):
                total = by_x[c] * fx + by_y[c] * fy + by_knock[c] * knock
                for m in range(modes):
                    total += from_re[c, m] * real[m] + from_im[c, m] * imag[m]
                sensed[c, n] = total
            for m in range(modes):
                kicked = real[m] + dt * (gx[m] * fx + gy[m] * fy + gk[m] * knock)
                real[m] = turn_re[m] * kicked - turn_im[m] * imag[m]
                imag[m] = turn_im[m] * kicked + turn_re[m] * imag[m]
            angle += step_angle
            now += 1
    carry[0], carry[1], cursors[-1] = angle, noise, now
    return sensed, normal_force, regeneration
