"""The scheduled forecast of a series."""

import pandas as pd

from firedamp.flows.running import flow, unattended
from firedamp.inputs import sites
from firedamp.tasks.scoring import forecast, notify


@flow
def score(site: str) -> pd.DataFrame:
    """Forecast from the newest readings with the champion, keep the forecast, and warn.

    Args:
        site: The name or site file of a series.

    Returns:
        The columns of `firedamp predict --explain`, with one row for each horizon.

    Example:
        score("face-1207")["warning"].any()
    """
    with unattended(sites.label_of(site), "score"):
        settings = sites.load(site)
        made = forecast(settings)
        notify(settings, made)
    return made.answers
