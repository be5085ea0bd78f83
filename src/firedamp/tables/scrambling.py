"""Telling targets that have lost their rows, as after a bad sort, from a change in the mine."""

import numpy as np
import pandas as pd

from firedamp.core.stored import Flags, Floats

WINDOWS = (5, 10, 20, 40, 80)
"""In rows. A short one needs larger errors to count."""
STRICTNESS = 6.0
"""Errors count from 1 + this / √rows times their usual size."""
UNEXPLAINED = 0.85
"""Errors of this share of the target's own moves explain nothing."""
LEAST_LOW_SHARE = 0.2
FEWEST_AMONG_MANY = 40
"""Among many sound rows, a shorter run is a bad spell of the model's."""


def scrambled(actual: Floats, predicted: Floats, usual_error: float) -> Flags:
    """The rows of each run in which the prediction errs a lot and explains nothing.

    It looks at the differences between neighbouring rows, so a change of level goes unnoticed.
    """
    errors, moves = (pd.Series(abs(np.diff(v))) for v in (actual - predicted, actual))
    found = np.zeros(len(actual), dtype=bool)
    for window in {*WINDOWS, len(errors)} & set(range(WINDOWS[0], len(errors) + 1)):
        error, move = (v.rolling(window).median() for v in (errors, moves))
        large = error > (1 + STRICTNESS / np.sqrt(window)) * usual_error
        ends = (large & (error > UNEXPLAINED * move)).to_numpy()[window - 1 :]
        found |= np.convolve(ends, np.ones(window + 1)) > 0
    # Lost rows err both ways. Errors on the high side alone are a rise, as at one face of several.
    low, high = (((actual - predicted)[found] * side > 2 * usual_error).sum() for side in (-1, 1))
    found &= low >= LEAST_LOW_SHARE * high
    return found if found.sum() >= min(FEWEST_AMONG_MANY, len(found) / 2) else np.zeros_like(found)
