"""Setting up the gate's contest: the fresh rows, the drift in them, and whether to believe them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from firedamp.data import Cleaned
from firedamp.evaluation.gate import Verdict, judge
from firedamp.evaluation.metrics import rmse
from firedamp.evaluation.noise import time_blocks
from firedamp.models import Model
from firedamp.provenance import row_keys
from firedamp.reading import Table
from firedamp.schemas.errors import InputError
from firedamp.series.cleaning import CleanSeries
from firedamp.series.examples import horizons
from firedamp.series.model import SeriesModel
from firedamp.series.scrambling import looks_scrambled
from firedamp.stored import Flags
from firedamp.tables.model import TableModel

# Cohen's convention for a large effect, in standard deviations.
LARGE_SHIFT = 0.8
LARGE_ERROR_RATIO = 1.5


@dataclass(frozen=True)
class Drift:
    """How the rows that are new to the champion differ from those that it learnt from."""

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
        return f"Drift: {', '.join(large)}." if large else "No large drift." * bool(self.shifts)


def contest(
    champion: Model, scored: pd.DataFrame, cleaned: Cleaned, tables: Sequence[Table]
) -> tuple[Verdict, Drift]:
    """Judge the challenger's hold-out answers against the champion's, on rows new to both."""
    site, known = cleaned.site, champion.provenance
    try:
        new = _new_rows(champion, cleaned)
        scored = scored[new[scored["row"]]].reset_index(drop=True)
        theirs = _answers(champion, scored, cleaned, tables) if len(scored) else scored
    except InputError as error:
        return Verdict("cannot tell", f"The champion cannot answer these rows: {error}"), Drift()
    both = scored["prediction"].notna() & theirs["prediction"].notna()
    ours, theirs = scored[both], theirs[both]

    fresh = cleaned.record[new]
    shifts = {
        name: float((fresh[name].mean() - mean) / deviation)
        for name, (mean, deviation) in known.spreads.items()
        if name in fresh and fresh[name].dtype.kind == "f" and fresh[name].count() and deviation > 0
    }
    errors = (ours["actual"] - theirs["prediction"]).groupby(ours["horizon"]).agg(rmse)
    ratios = [error / known.rmse[name] for name, error in errors.items() if known.rmse[name]]
    drift = Drift(shifts, max(ratios, default=None))

    blocks = ours["group"].to_numpy()
    if isinstance(cleaned, CleanSeries) and len(ours):
        blocks = time_blocks(blocks, max(horizons(cleaned).values()))
        if (limit := site.forecast.limit) is not None:
            ours = ours.assign(crossing=(ours["actual"] >= limit) & ~(ours["baseline"] >= limit))
    verdict = judge(ours, theirs, blocks, site.training.coverage)
    if _scrambled(champion, ours, cleaned, new, drift):
        reason = (
            f"The new values of {site.data.target} look scrambled: they follow neither their own "
            "past nor the other columns. Check the export."
        )
        verdict = replace(verdict, result="vetoed", reason=reason)
    return verdict, drift


def _new_rows(champion: Model, cleaned: Cleaned) -> Flags:
    """Which rows of the record the champion was not fitted on."""
    was, now = champion.site, cleaned.site
    if (was.data.target, was.is_series) != (now.data.target, now.is_series):
        raise InputError(f"it predicts {was.data.target} from another kind of data.")
    if isinstance(cleaned, CleanSeries):
        return cleaned.grid.times(np.arange(cleaned.grid.size)) > champion.provenance.until
    factors = [*champion.numbers, *champion.texts]
    if changed := [
        name
        for name in factors
        if name not in cleaned.record
        or (cleaned.record[name].dtype.kind == "f") != (name in champion.numbers)
    ]:
        raise InputError(f"it needs {', '.join(changed)} as they were.")
    return ~np.isin(row_keys(cleaned.record[factors]), np.array(champion.provenance.rows, "uint64"))


def _answers(
    champion: Model, scored: pd.DataFrame, cleaned: Cleaned, tables: Sequence[Table]
) -> pd.DataFrame:
    if isinstance(champion, TableModel):
        return champion.predict(cleaned.record.iloc[scored["row"]])
    if champion.site.data.long != cleaned.site.data.long or (
        champion.site.data.timezone != cleaned.site.data.timezone
    ):
        raise InputError("the layout or time zone of the files has changed.")
    answers = champion.following(cleaned.site).predict(tables, since=scored["time"].min().value)
    return scored[["time", "horizon"]].merge(answers, how="left")


def _scrambled(
    champion: Model, ours: pd.DataFrame, cleaned: Cleaned, new: Flags, drift: Drift
) -> bool:
    """On nonsense, the model that learnt some of it can win. That is no reason to promote it."""
    if isinstance(champion, SeriesModel):
        return looks_scrambled(cleaned.target.to_numpy()[new], champion.provenance.noise_ceiling)
    actual = ours["actual"]
    return (
        (drift.error_ratio or 0) > 3
        and len(ours) > 3
        and (rmse(actual - ours["prediction"]) > 0.9 * actual.std(ddof=0))
    )
