"""Samplers compared on the same folds, with the same budget."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from firedamp.evaluation.bootstrap import bootstrap
from firedamp.modelling.tuning import Trial, winner


@dataclass(frozen=True)
class SamplerRun:
    """One sampler's search with one seed."""

    sampler: str
    seed: int
    trials: list[Trial]

    @property
    def best_so_far(self) -> pd.Series:
        """Indexed by seconds since the search began."""
        scores = [np.inf if trial.cut_short else trial.rmse for trial in self.trials]
        return pd.Series(scores, [trial.seconds for trial in self.trials]).cummin()


def leaderboard(runs: Sequence[SamplerRun]) -> pd.DataFrame:
    """The samplers by their mean best RMSE, and whether the gap to the first is real."""
    rows = [
        (run.sampler, run.seed, winner(run.trials).rmse, run.trials[-1].seconds) for run in runs
    ]
    results = pd.DataFrame(rows, columns=["sampler", "seed", "rmse", "seconds"])
    scores = results.pivot(index="seed", columns="sampler", values="rmse")
    board = pd.DataFrame({"cv_rmse": scores.mean(), "best": scores.min(), "worst": scores.max()})
    board = board.assign(seconds=results.groupby("sampler")["seconds"].mean()).sort_values(
        "cv_rmse"
    )
    gaps = scores[board.index[1:]].sub(scores[board.index[0]], axis=0)
    behind = [bootstrap(gap.to_numpy(), gap.index.to_numpy()).low > 0 for _, gap in gaps.items()]
    return board.assign(
        standing=["best", *np.where(behind, "behind", "within noise")]
    ).reset_index()
