"""Evidence that a challenger is better than the champion, gathered night after night.

A significance test that is repeated every night passes by luck sooner or later. This is an
e-process, which may be looked at as often as one likes: it bets on the challenger in each block
of new rows. If the challenger is no better, the stake is multiplied by `ODDS` at most once in
`ODDS` runs, however long they are (Ville's inequality).
"""

from typing import Self

import numpy as np
import pandas as pd

from firedamp.core.stored import Ints, Stored

ODDS = 40.0
BETS = np.array([0.15, 0.3, 0.55, 0.85])
"""Shares of the stake. Small ones find a small lead, and large ones find a large lead soon."""
WORTHWHILE = 0.98**2
"""The challenger must win by 2% of the RMSE. A smaller gain is not worth a change of model."""


class Evidence(Stored):
    log_wealth: tuple[float, ...] = (0.0,) * len(BETS)
    rows: int = 0
    challenger_loss: float = 0.0
    champion_loss: float = 0.0

    @property
    def odds(self) -> float:
        return float(np.exp(np.minimum(self.log_wealth, 100)).mean())

    @property
    def is_clear(self) -> bool:
        return self.odds >= ODDS and self.challenger_loss < WORTHWHILE * self.champion_loss

    def plus(self, challenger: pd.Series, champion: pd.Series, blocks: Ints) -> Self:
        """With both models' errors on rows that have not been counted before."""
        ours, theirs = (
            (errors**2).groupby(blocks).sum().to_numpy() for errors in (challenger, champion)
        )
        lead = (WORTHWHILE * theirs - ours) / (WORTHWHILE * theirs + ours + 1e-300)
        return self.replace(
            log_wealth=tuple(
                (self.log_wealth + np.log1p(np.outer(lead, BETS)).sum(axis=0)).tolist()
            ),
            rows=self.rows + len(blocks),
            challenger_loss=self.challenger_loss + float(ours.sum()),
            champion_loss=self.champion_loss + float(theirs.sum()),
        )
