"""A clean table as examples to learn from."""

import numpy as np
import pandas as pd

from firedamp.modelling.examples import Examples
from firedamp.schemas.site import Site
from firedamp.tables.twins import twin_groups


def table_examples(site: Site, x: pd.DataFrame, y: pd.Series, groups: pd.Series | None) -> Examples:
    """The rows that have a target, grouped by the site's group column or else by near-twins."""
    x, y = x[y.notna()], y.dropna()
    if groups is None:
        group = twin_groups(x)
    else:
        group = pd.factorize(groups[y.index], use_na_sentinel=False)[0]
    return Examples(
        x,
        y.to_numpy(),
        group,
        base=np.zeros(len(y)),
        forced=frozenset(name for name in x if site.column(name).force),
        directions={name: sign for name in x if (sign := site.column(name).sign)},
    )
