"""How new rows differ from those that the champion learnt from."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

# Cohen's convention for a large effect, in standard deviations.
LARGE_SHIFT = 0.8
LARGE_ERROR_RATIO = 1.5


@dataclass(frozen=True)
class Drift:
    shifts: dict[str, float] = field(default_factory=dict)
    """The change in each column's mean, in standard deviations."""
    error_ratio: float | None = None
    """The champion's RMSE on fresh rows over its cross-validated one."""

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.shifts.items(), columns=["column", "shift_in_sd"])

    @property
    def metrics(self) -> dict[str, float]:
        largest = max(map(abs, self.shifts.values()), default=np.nan)
        return {"drift_largest_shift": largest, "drift_error_ratio": self.error_ratio or np.nan}

    def __str__(self) -> str:
        large = [f"{n} {d:+.1f} SD" for n, d in self.shifts.items() if abs(d) >= LARGE_SHIFT]
        if (self.error_ratio or 0) >= LARGE_ERROR_RATIO:
            large.append(f"the champion's error is {self.error_ratio:.1f} times its usual")
        return f"Drift: {', '.join(large)}." if large else "No large drift." if self.shifts else ""
