"""The gate: is the challenger clearly better than the champion, and no less safe?"""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from firedamp.core.stored import Ints
from firedamp.evaluation.bootstrap import bootstrap, rmse_ratio
from firedamp.evaluation.metrics import rmse

FEWEST_BLOCKS = 8
# Stricter than the usual 95%, as neighbouring stretches of a series are never quite independent.
LEVEL = 0.98
# A smaller gain is not worth a change of model.
HIGHEST_RATIO = 0.99
LOW_BIAS, COVERAGE_SLACK = 0.25, 0.05
"""A model is at fault beyond these: its shortfall over its RMSE, and its missing coverage."""


@dataclass(frozen=True)
class Verdict:
    result: Literal["better", "no clear gain", "worse", "vetoed", "cannot tell", "no champion"]
    reason: str
    figures: dict[str, float] = field(default_factory=dict)


def judge(
    challenger: pd.DataFrame, champion: pd.DataFrame, blocks: Ints, coverage: float
) -> Verdict:
    """Compare two models' answers to the same rows, with `horizon` and `actual` beside them.

    For warnings, the challenger's frame also has `crossing`: the limit was about to be reached.
    """
    if (count := len(np.unique(blocks))) < FEWEST_BLOCKS:
        reason = f"Too few rows are new to both models: {len(blocks)}, in {count} independent"
        reason += f" groups or stretches, where a fair test needs {FEWEST_BLOCKS}."
        return Verdict("cannot tell", reason, {"fresh_rows": len(blocks)})
    actual, horizon = challenger["actual"], challenger["horizon"]
    new, old = actual - challenger["prediction"], actual - champion["prediction"]
    # Each horizon counts alike, in units of the champion's error there.
    unit = old.groupby(horizon).transform(rmse).clip(lower=1e-12)
    ratio = rmse_ratio((new / unit).to_numpy(), (old / unit).to_numpy(), blocks, LEVEL)
    figures = {"fresh_rows": len(old), "challenger_rmse": rmse(new), "champion_rmse": rmse(old)}
    figures |= dict(zip(("rmse_ratio", "rmse_ratio_low", "rmse_ratio_high"), ratio, strict=True))
    scores = (
        f"RMSE {rmse(new):.3g} against the champion's {rmse(old):.3g} on {len(old):,} fresh rows"
    )
    if ratio.low > 1:
        return Verdict("worse", f"Clearly worse: {scores}.", figures)
    for name, rows in horizon.groupby(horizon).indices.items():
        if veto := _veto(challenger.iloc[rows], champion.iloc[rows], blocks[rows], coverage):
            subject = f"At {name} it" if name else "It"
            return Verdict("vetoed", f"{subject} {veto}; {scores}.", figures)
    if ratio.high < 1 and ratio.value < HIGHEST_RATIO:
        return Verdict("better", f"Clearly better: {scores}.", figures)
    return Verdict("no clear gain", f"The difference is within noise: {scores}.", figures)


def _veto(new: pd.DataFrame, old: pd.DataFrame, blocks: Ints, coverage: float) -> str | None:
    def clearly_more(ours: pd.Series, theirs: pd.Series) -> bool:
        return bootstrap(ours.to_numpy(float) - theirs.to_numpy(float), blocks).low > 0

    actual = new["actual"]
    short, was_short = actual - new["prediction"], actual - old["prediction"]
    # Beside a champion that always overshoots, any honest model falls short more often. So the
    # challenger must also be at fault by itself.
    if short.mean() > LOW_BIAS * rmse(short) and clearly_more(short.clip(0), was_short.clip(0)):
        return f"predicts too low, by {short.mean():.3g} on average"
    if clearly_more(short**2, was_short**2):
        return "is clearly less accurate"
    escaped, had_escaped = (~actual.between(f["lower"], f["upper"]) for f in (new, old))
    if escaped.mean() > 1 - coverage + COVERAGE_SLACK and clearly_more(escaped, had_escaped):
        return f"has bounds that cover only {1 - escaped.mean():.0%} of the rows"
    if "crossing" in new and "warning" in old:
        missed, had_missed = (new["crossing"] & ~f["warning"].astype(bool) for f in (new, old))
        if clearly_more(missed, had_missed):
            return f"misses {missed.sum()} steps before a crossing, the champion {had_missed.sum()}"
    return None
