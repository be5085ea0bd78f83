"""Lags, differences and rolling statistics, from the past only and scaled to the horizon."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from firedamp.series.channel import Channel
from firedamp.series.filling import since
from firedamp.stored import Floats, Ints, Stored


class Past:
    """A signal's history at each step, reaching back no further than its last gap."""

    def __init__(self, signal: Floats) -> None:
        self.now = signal
        self._age = np.maximum(since(np.isnan(signal)) - 1, 0)

    def lag(self, steps: int) -> Floats:
        return self.now[np.arange(len(self.now)) - np.minimum(steps, self._age)]

    def rolling(
        self, how: np.ufunc, values: Floats, windows: list[int]
    ) -> Iterator[tuple[int, Floats]]:
        """`how` over each of the rising windows, which are powers of two; sums come as means.

        Doubling the window, unlike a running sum, gives the same bits wherever the data begins.
        """
        total, width = values.copy(), 1
        for window in windows:
            while width < window:
                earlier = total[:-width].copy()
                how(total[width:], earlier, out=total[width:], where=self._age[width:] >= width)
                width *= 2
            yield window, total / (np.minimum(window, self._age + 1) if how is np.add else 1)


class Features(Stored):
    """The features for one horizon. Lags and windows count steps."""

    target: str
    sides: tuple[str, ...]
    directed: tuple[str, ...]
    """Sensors with a declared direction get no differences, which would turn it round."""
    switches: tuple[str, ...]
    """A forecast sees the state of these. Other side sensors count by their changes alone: levels
    drift, and a model that had learnt them would pull towards how things used to be."""
    steps: int

    @property
    def sensors(self) -> tuple[str, ...]:
        return (self.target, *self.sides) if self.steps else self.sides

    @property
    def windows(self) -> list[int]:
        unit = 2 ** int(np.log2(max(2, self.steps)))
        return [unit, 2 * unit, 8 * unit, 32 * unit]

    @property
    def history(self) -> int:
        return self.windows[-1] + 1

    def table(
        self, channels: Mapping[str, Channel], rows: Ints
    ) -> tuple[pd.DataFrame, dict[str, str]]:
        """The features at the rising `rows`, and the sensor behind each."""
        first = max(0, int(rows[0]) - self.history)
        columns, sources = {}, {}
        for sensor in self.sensors:
            past = Past(channels[sensor].signal[first : rows[-1] + 1])
            for what, values in self._of(sensor, past):
                columns[f"{sensor} {what}"] = values[rows - first]
                sources[f"{sensor} {what}"] = sensor
        return pd.DataFrame(columns, copy=False), sources

    def _of(self, sensor: str, past: Past) -> Iterator[tuple[str, Floats]]:
        now, windows = past.now, self.windows
        if not self.steps or sensor in self.directed:
            yield "now", now
            yield "lag 1", past.lag(1)
            for window, mean in past.rolling(np.add, now, windows[1:3]):
                yield f"mean {window}", mean
            return
        if sensor in (self.target, *self.switches):
            yield "now", now
        for steps in sorted({1, 2, windows[0]} if sensor == self.target else {1, windows[0]}):
            yield f"change {steps}", now - past.lag(steps)
        for window, mean in past.rolling(
            np.add, now, windows if sensor == self.target else windows[1:]
        ):
            yield f"above mean {window}", now - mean
        if sensor == self.target:
            for window, highest in past.rolling(np.maximum, now, windows[:3]):
                yield f"below max {window}", highest - now
            for window, lowest in past.rolling(np.minimum, now, windows[:3]):
                yield f"above min {window}", now - lowest
            for window, moves in past.rolling(np.add, abs(now - past.lag(1)), windows[1:]):
                yield f"unrest {window}", moves
