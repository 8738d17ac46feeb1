"""The poles of a window's flights, and the checks that tell how far each can be trusted."""

import numpy as np

from engine.arrays import ComplexArray, FloatArray
from engine.dsp.flights import SHORTEST_FLIGHT, Flights
from engine.dsp.poles import Fit, Subspace, refine

FLIGHT_FEATURES = 35
# Nothing that rings is damped more than this, and a pole that grows this fast is a converter's pre-echo.
HEAVIEST_DAMPING, FASTEST_GROWTH = 0.15, 0.03
# The share of a flight dropped from either end to see whether contact reaches into it.
TRIM = 0.12
# Spare poles take up what is too faint to count as a mode, such as the converter's ringing, but would bias one.
SPARE_ORDER = 4
# A pole that fits nothing but noise gathers about twice its variance from each flight.
FAINTEST = 7.0


class FlightEvidence:
    """`low` and `high` bound the candidates' frequencies, in cycles per sample."""

    def __init__(self, flights: Flights, low: float, high: float, most: int) -> None:
        self._flights = flights
        self._subspace = Subspace.of(flights.samples)
        self._start = self._subspace.poles(self._subspace.order + SPARE_ORDER)
        self._fit = fit = refine(flights.samples, self._start)
        self._next, errors = fit.step()
        omega = np.abs(fit.poles) + 1e-12
        damping = -fit.poles.real / omega
        plausible = (omega > 2 * np.pi * low) & (omega < 2 * np.pi * high) & (errors < 0.03 * omega)
        plausible &= (damping < HEAVIEST_DAMPING) & (damping > -FASTEST_GROWTH)
        plausible &= fit.power * flights.samples.shape[1] > FAINTEST * fit.noise
        # Sharp poles first, and of those the low ones: they move the wall most.
        rank = np.argsort(errors * omega * (np.abs(damping) + 0.005))
        self._chosen = rank[plausible[rank]][:most]
        self.poles, self.errors = fit.poles[self._chosen], errors[self._chosen]

        cosine, sine = fit.amplitudes[0::2][self._chosen], fit.amplitudes[1::2][self._chosen]
        sensors = len(flights.samples) // len(flights.starts)
        self._amplitudes = (cosine - 1j * sine).reshape(len(self.poles), len(flights.starts), sensors)
        # What each flight would be if nothing had touched the wall since the one before.
        carried = np.exp(np.minimum(self.poles.real, 0)[:, None] * np.diff(flights.starts))
        turned = np.exp(1j * self.poles.imag[:, None] * np.diff(flights.starts))
        self._carried = self._amplitudes[:, :-1] * (carried * turned)[:, :, None]
        self._kicks = self._amplitudes[:, 1:] - self._carried
        kicks = np.abs(self._kicks[:, :, 0]) ** 2
        self.strength = np.sqrt(kicks.sum(axis=1) / max(kicks.shape[1], 1) / flights.samples.shape[1])

    def features(self, scale: FloatArray) -> FloatArray:
        """A row per pole. Other estimates of it are given by their distance, in units of `scale`."""
        fit, subspace, samples = self._fit, self._subspace, self._flights.samples
        count, size = samples.shape
        trim = min(max(round(TRIM * size), 2), size - SHORTEST_FLIGHT + 3)
        late, early = Fit(samples[:, trim:], fit.poles), Fit(samples[:, :-trim], fit.poles)
        others = [
            self._nearest(self._start),
            self._nearest(subspace.poles(subspace.order)),
            *(poles[self._chosen] for poles in (self._next, late.step()[0], early.step()[0])),
            fit.step(slice(count // 2, None))[0][self._chosen],
        ]
        distances = ((np.array(others) - self.poles) / scale).T
        power = fit.power + 1e-300
        own = power[self._chosen]
        ends = np.mean(fit.residual[:, :3] ** 2), np.mean(fit.residual[:, -3:] ** 2)
        noises = np.array([late.noise, early.noise, subspace.noise, *ends]) / fit.noise
        shared = [1, np.log(subspace.order), *np.log(noises + 1e-9)]
        energy = _energy(self._amplitudes)
        return np.column_stack(
            [
                np.broadcast_to(shared, (len(own), len(shared))),
                np.arcsinh(distances.real),
                np.arcsinh(distances.imag),
                np.arcsinh(-self.poles.real / scale),
                np.log(np.abs(self.poles) * size),
                np.log(own / fit.noise),
                np.log(own / power.max()),
                np.log(_energy(self._kicks) / energy + 1e-9),
                np.arcsinh(10 * np.sum(self._kicks * self._carried.conj(), axis=(1, 2)).real / energy),
                np.log(_energy(self._amplitudes[:, : self._amplitudes.shape[1] // 2]) / energy + 1e-9),
                *self._neighbours(power),
                *self._leftovers(),
            ]
        )

    def _nearest(self, poles: ComplexArray) -> ComplexArray:
        return poles[np.abs(self.poles[:, None] - poles).argmin(axis=1)]

    def _neighbours(self, power: FloatArray) -> list[FloatArray]:
        """For the next pole below and above: how many resolution cells away it is, its power and its decay."""
        size = self._flights.samples.shape[1]
        gaps = (self._fit.poles.imag - self.poles.imag[:, None]) * size
        columns = []
        for side in (-gaps, gaps):
            ahead = np.where(side > 0, side, 1e3)
            other, found = ahead.argmin(axis=1), ahead.min(axis=1) < 1e3
            columns.append(np.log(ahead.min(axis=1) + 0.01))
            columns.append(np.log(power[other] / power[self._chosen]) * found)
            columns.append(np.arcsinh(self._fit.poles.real[other] * size) * found)
        return columns

    def _leftovers(self) -> list[FloatArray]:
        """The residual's power around each pole, and the share of it that repeats from flight to flight."""
        residual = self._fit.residual
        size = residual.shape[1]
        beside = (self.poles.imag[:, None] + np.array([-2.5, -1.4, 1.4, 2.5]) * 2 * np.pi / size).ravel()
        waves = np.cumprod(np.broadcast_to(np.exp(1j * beside), (size, len(beside))), axis=0)
        spectra = (residual @ waves.view(float)).view(complex).reshape(len(residual), -1, 4)
        power = np.mean(np.abs(spectra) ** 2, axis=0) / (size * self._fit.noise) + 1e-6
        repeating = np.mean(np.abs(spectra.mean(axis=0)) ** 2, axis=1) / (size * self._fit.noise) + 1e-6
        return [np.log(power[:, :2].mean(axis=1)), np.log(power[:, 2:].mean(axis=1)), np.log(repeating)]


def _energy(amplitudes: ComplexArray) -> FloatArray:
    return np.sum(np.abs(amplitudes) ** 2, axis=(1, 2)) + 1e-300
