"""The scheduled forecast of a series."""

import pandas as pd

from firedamp import sites
from firedamp.flows.running import flow, unattended
from firedamp.tasks.scoring import forecast, notify


@flow
def score(site: str) -> pd.DataFrame:
    """Forecast from the newest readings with the champion, keep the forecast, and warn."""
    with unattended(sites.name_of(site), "score"):
        settings = sites.load(site)
        made = forecast(settings)
        notify(settings, made)
    return made.answers
