"""Predictions that people act on: made by the champion, and kept for an inspector."""

from collections.abc import Sequence
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pandas as pd

from firedamp import models, sites
from firedamp.operations import record
from firedamp.operations.freshness import in_words
from firedamp.reading import Table
from firedamp.schemas.site import Site
from firedamp.series.model import SeriesModel, newest
from firedamp.series.readings import nanoseconds

# A larger table, like a series' backtest, is a study and not a decision.
MOST_ROWS_KEPT = 1000


def as_the_site_is_now(model: models.Model, site: str) -> tuple[models.Model, list[str]]:
    """The model following its site file, and what it cannot follow until it is trained again."""
    now, then = sites.load_if_here(site), model.site
    if now is None or now.is_series != then.is_series:
        return model, []
    if isinstance(model, SeriesModel):
        model = model.following(now)
    else:
        updated = then.model_copy(update={"ventilation": now.ventilation})
        model = model.model_copy(update={"site": updated})
    pairs = {
        "data.target": (then.data.target, now.data.target),
        "forecast.limit": (then.forecast.limit, now.forecast.limit),
    }
    return model, [
        f"The site file has {key} = {new}, but this version was trained with {old} and uses that."
        for key, (old, new) in pairs.items()
        if old != new
    ]


def keep(
    site: str, model: models.Model, version: int, tables: Sequence[Table], answers: pd.DataFrame
) -> None:
    """Keep answers with their inputs: a table's rows, or the readings that the features span."""
    inputs = [table.frame for table in tables]
    if isinstance(model, SeriesModel):
        steps = max(forecaster.features.history for forecaster in model.forecasters)
        since, inputs = newest(tables) - steps * model.plan.step, []
        for table in tables:
            readings = pd.concat([table.time, table.frame], axis=1)
            readings.columns = [" ".join(model.site.data.time), *table.frame]
            inputs.append(readings[nanoseconds(table) >= since])
    source = ", ".join(table.source for table in tables)
    record.keep(record.Entry(site, datetime.now(UTC), version, source, pd.concat(inputs), answers))


def last_reading(site: Site, tables: Sequence[Table]) -> datetime:
    """The newest row's time. One without a zone is in the schedule's, or else this machine's."""
    time: datetime = pd.Timestamp(newest(tables)).floor("us").to_pydatetime()
    if any(table.time is not None and table.time.dt.tz for table in tables):
        return time.replace(tzinfo=UTC)
    return (
        time.replace(tzinfo=ZoneInfo(zone))
        if (zone := site.retrain.timezone)
        else time.astimezone()
    )


def age_in_words(site: Site, tables: Sequence[Table]) -> str:
    return f"The newest reading is {in_words(datetime.now(UTC) - last_reading(site, tables))} old."
