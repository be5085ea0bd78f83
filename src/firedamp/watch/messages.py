"""What people are told: one message for each episode of warning, of silence or of drift."""

import pandas as pd

from firedamp.core.words import in_words
from firedamp.pipeline.history import Standing
from firedamp.schemas.site import Site, duration
from firedamp.tracking import registry
from firedamp.watch.alerts import alert, all_clear
from firedamp.watch.forecasts import LiveForecast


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


def report_standing(site: str, version: int | None, standing: Standing) -> None:
    """Note in the registry whether the champion has lately been wrong, and alert if it has."""
    if version:
        registry.note_doubt(site, version, standing.fault, standing.shortfall)
    if not standing.fault:
        return all_clear(site, "drift")
    advice = "No answer is `ok` until the live model has been right again."
    alert(site, "drift", f"Version {version} is in doubt. {standing.fault} {advice}")


def _no_forecast(site: Site, made: LiveForecast, rows: pd.DataFrame) -> str:
    return (
        f"There is no forecast of {site.data.target} for {', '.join(rows['horizon'])}. "
        f"{rows['reason'].iloc[0]} Do not take silence for calm."
    )


def _warning(site: Site, made: LiveForecast, rows: pd.DataFrame) -> str:
    row, unit = rows.iloc[0], site.column(site.data.target).unit or ""
    figures = (
        f"Chance {row['p_exceed']:.0%}, forecast {row['prediction']:.2f}{unit}, "
        f"upper bound {row['upper']:.2f}{unit}, status {row['status']}. {row['reason']}".strip()
    )
    return (
        f"{site.data.target} may reach the limit of {made.limit:g}{unit} within {row['horizon']} "
        f"of {row['time']}. {row['reason'] if row['status'] == 'unknown' else figures} "
        f"The newest reading is {in_words(made.age)} old. Model version {made.version}."
    )
