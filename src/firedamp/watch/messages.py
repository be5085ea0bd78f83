"""What people are told of a forecast: one message for each episode of warning or of silence."""

import pandas as pd

from firedamp.schemas.site import Site, duration
from firedamp.watch.alerts import alert, all_clear
from firedamp.watch.forecasts import LiveForecast
from firedamp.watch.freshness import in_words


def notify(site: Site, made: LiveForecast) -> None:
    if made.limit != site.forecast.limit:
        text = f"The site's limit is {site.forecast.limit}, but the champion warns of {made.limit}."
        episode = f"{made.version} {site.forecast.limit}"
        alert(site.name, "limit changed", f"{text} Train and promote a new version.", episode)
    answers = made.answers
    for kind, rows, wording in (
        ("no forecast", answers[answers["status"] == "unknown"], _no_forecast),
        ("warning", answers[answers.filter(["warning"]).any(axis=1)], _warning),
    ):
        if len(rows):
            alert(site.name, kind, wording(site, made, rows))
        else:
            all_clear(site.name, kind, quiet=max(map(duration, answers["horizon"])))


def _no_forecast(site: Site, made: LiveForecast, rows: pd.DataFrame) -> str:
    return (
        f"There is no forecast of {site.data.target} for {', '.join(rows['horizon'])}. "
        f"{rows['reason'].iloc[0]} Do not take silence for calm."
    )


def _warning(site: Site, made: LiveForecast, rows: pd.DataFrame) -> str:
    row, unit = rows.iloc[0], site.column(site.data.target).unit or ""
    figures = (
        f"Chance {row['p_exceed']:.0%}, forecast {row['prediction']:.2f}{unit}, "
        f"upper bound {row['upper']:.2f}{unit}, status {row['status']}."
    )
    return (
        f"{site.data.target} may reach the limit of {made.limit:g}{unit} within {row['horizon']} "
        f"of {row['time']}. {row['reason'] if row['status'] == 'unknown' else figures} "
        f"The newest reading is {in_words(made.age)} old. Model version {made.version}."
    )
