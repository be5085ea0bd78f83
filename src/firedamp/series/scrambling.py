"""Telling a signal whose order was lost, as in a mangled export, from real gas."""

import numpy as np

from firedamp.core.stored import Flags, Floats

STRETCH = 120
# Below this lag-one autocorrelation, a reading says next to nothing about the next.
NO_MEMORY = 0.25


def noise_ceiling(values: Floats) -> float:
    """The most that real readings of this sensor move per step while they have no memory.

    A still sensor's own noise has no memory either, but it is small.
    """
    moves, memoryless = _stretches(values)
    usual = float(np.median(moves)) if len(moves) else np.inf
    return max(1.5 * float(moves[memoryless].max(initial=0.0)), usual)


def scrambled(values: Floats, ceiling: float) -> Flags:
    """Two or more stretches in a row that have no memory and move more than noise does.

    Their neighbours are included, since the scrambling begins and ends somewhere in those.
    """
    moves, memoryless = _stretches(values)
    suspect, found = memoryless & (moves > ceiling), np.zeros(len(values), dtype=bool)
    if (pairs := suspect[1:] & suspect[:-1]).any():
        widened = np.repeat(np.convolve(pairs, np.ones(4))[1:-1] > 0, STRETCH)
        found[np.flatnonzero(~np.isnan(values))[-len(widened) :]] = widened
    return found


def _stretches(values: Floats) -> tuple[Floats, Flags]:
    values = values[~np.isnan(values)]
    parts = values[len(values) % STRETCH :].reshape(-1, STRETCH)
    moves = np.diff(parts)
    memoryless = (moves**2).mean(axis=1) > 2 * (1 - NO_MEMORY) * parts.var(axis=1)
    return abs(moves).mean(axis=1), memoryless
