"""The forecast for now, from a site's newest readings."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import cast

import pandas as pd

from firedamp.inputs.sources import files
from firedamp.schemas.site import Site, duration
from firedamp.series.model import SeriesModel
from firedamp.tracking import registry
from firedamp.watch import live
from firedamp.watch.freshness import in_words


@dataclass(frozen=True)
class LiveForecast:
    version: int
    limit: float | None
    """The one that the champion was trained for."""
    age: timedelta
    answers: pd.DataFrame


def forecast(site: Site) -> LiveForecast:
    """Forecast with the champion, and keep the forecast in the record."""
    champion, version = registry.load(site.name)
    model = cast(SeriesModel, champion.following(site))
    tables = model.read(files(site.data.path), latest=True)
    age = datetime.now(UTC) - live.last_reading(site, tables)
    longest_gap = timedelta(microseconds=model.plan.step / 1000) * (site.data.max_gap + 1)
    answers = _expire(model.predict(tables, latest=True, explain=True), age, longest_gap)
    live.keep(site.name, version, tables, model.inputs_to_keep(tables, latest=True), answers)
    return LiveForecast(version, model.site.forecast.limit, age, answers)


def _expire(answers: pd.DataFrame, age: timedelta, longest_gap: timedelta) -> pd.DataFrame:
    """A forecast whose horizon has already passed says nothing about now, and becomes unknown."""
    expired = answers["horizon"].map(lambda horizon: abs(age) > max(longest_gap, duration(horizon)))
    when = "old" if age > timedelta(0) else "in the future: check the time zone"
    answers.loc[expired, answers.columns.difference(["time", "horizon"])] = None
    answers.loc[expired, "status"] = "unknown"
    answers.loc[expired, "reason"] = f"The newest reading is {in_words(age)} {when}."
    return answers
