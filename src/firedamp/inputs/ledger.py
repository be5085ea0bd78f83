"""The list of every value that cleaning masked or filled, and why."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

SENTINEL = "means no reading"
IMPOSSIBLE = "impossible"


def entries(
    where: Any, column: str, reason: Any, raw: Any = np.nan, value: Any = np.nan
) -> pd.DataFrame:
    """Ledger rows. `where` holds lines of a table or times of a series."""
    return pd.DataFrame(
        {"where": where, "column": column, "reason": reason, "raw": raw, "value": value}
    )


def combined(parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    filled = [part for part in parts if len(part)]
    return pd.concat(filled, ignore_index=True) if filled else entries([], "", "")


def summary(ledger: pd.DataFrame) -> pd.DataFrame:
    """How many entries each column has for each reason, and where the first one is."""
    grouped = ledger.groupby(["column", "reason"], sort=False)["where"]
    return grouped.agg(count="size", first="first").reset_index()
