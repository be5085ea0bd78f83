"""Forecasting from the newest readings, and telling people."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import pandas as pd

from firedamp import models
from firedamp.operations import live
from firedamp.operations.alerts import alert, all_clear
from firedamp.operations.freshness import in_words
from firedamp.schemas.errors import InputError
from firedamp.schemas.site import Site, duration
from firedamp.series.model import SeriesModel
from firedamp.sources import files
from firedamp.tasks.step import Step, retried
from firedamp.tracking import registry


@dataclass(frozen=True)
class Forecast:
    version: int
    limit: float | None
    age: timedelta
    answers: pd.DataFrame


@retried
def forecast(site: Site) -> Forecast:
    champion, version = registry.load(site.name)
    if not isinstance(champion, SeriesModel):
        raise InputError(f"{site.name} is a table, and only a series is scored on a schedule.")
    model, limit = champion.following(site), champion.site.forecast.limit
    if limit != site.forecast.limit:
        text = (
            f"The site's limit is {site.forecast.limit}, but the champion warns of {limit}. "
            "Train and promote a new version."
        )
        alert(site.name, "limit changed", text, f"{version} {site.forecast.limit}")
    tables = models.read(model, files(site.data.path), latest=True)
    answers = models.predict(model, tables, latest=True, explain=True)

    # A forecast whose horizon has already passed says nothing about now.
    age = datetime.now(UTC) - live.last_reading(site, tables)
    step = timedelta(microseconds=model.plan.step / 1000)
    least = step * (site.data.max_gap + 1)
    expired = answers["horizon"].map(lambda horizon: abs(age) > max(least, duration(horizon)))
    answers.loc[expired, answers.columns.difference(["time", "horizon"])] = None
    when = "old" if age > timedelta(0) else "in the future: check the time zone"
    answers.loc[expired, ["status", "reason"]] = [
        "unknown",
        f"The newest reading is {in_words(age)} {when}.",
    ]
    live.keep(site.name, model, version, tables, answers)
    return Forecast(version, limit, age, answers)


@Step
def notify(site: Site, made: Forecast) -> None:
    """One message for each episode of warning, and one for each of blindness."""
    answers, target = made.answers, site.data.target
    unit = site.column(target).unit or ""
    about = f"The newest reading is {in_words(made.age)} old. Model version {made.version}."
    blind = answers[answers["status"] == "unknown"]
    quiet = max(duration(horizon) for horizon in answers["horizon"])
    if len(blind):
        horizons, why = ", ".join(blind["horizon"]), blind["reason"].iloc[0]
        text = (
            f"There is no forecast of {target} for {horizons}. {why} Do not take silence for calm."
        )
        alert(site.name, "no forecast", text)
    else:
        all_clear(site.name, "no forecast", quiet)
    warned = answers[answers["warning"].fillna(False)] if "warning" in answers else answers[:0]
    if len(warned):
        row = warned.iloc[0]
        figures = (
            row["reason"]
            if row["status"] == "unknown"
            else (
                f"Chance {row['p_exceed']:.0%}, forecast {row['prediction']:.2f}{unit}, "
                f"upper bound {row['upper']:.2f}{unit}, status {row['status']}."
            )
        )
        text = (
            f"{target} may reach the limit of {made.limit:g}{unit} within {row['horizon']} of "
            f"{row['time']}. {figures} {about}"
        )
        alert(site.name, "warning", text)
    else:
        all_clear(site.name, "warning", quiet)
