"""The report of a training run."""

from collections.abc import Sequence

import pandas as pd

from firedamp.data import Cleaned
from firedamp.learning import Selection, Tuning
from firedamp.models import Model
from firedamp.report import sections
from firedamp.report.page import Item, page
from firedamp.report.text import at
from firedamp.report.timeline import forecast_and_warnings, raw_and_cleaned
from firedamp.results import Learnt
from firedamp.series.cleaning import CleanSeries
from firedamp.series.model import SeriesModel

ROWS_EXPLAINED = 200


def training_page(learnt: Learnt, summary: Sequence[str]) -> str:
    cleaned, parts = learnt.cleaned, {}
    baseline = "persistence" if cleaned.site.is_series else "ridge"
    for horizon, scored in learnt.evaluation.scored.groupby("horizon", sort=False):
        found = learnt.evaluation.metrics[horizon]
        own = {name: value for name, value in found.items() if not name.startswith("baseline_")}
        rival = {name: found.get(f"baseline_{name}") for name in own}
        table = pd.DataFrame([{"": "this model"} | own, {"": baseline} | rival])
        errors = {"this model": scored["prediction"], baseline: scored["baseline"]}
        parts[f"On the hold-out{at(horizon)}"] = [
            table.rename(columns=lambda name: name.replace("_", " ").replace("mape", "mape (%)")),
            *answers(cleaned, scored),
            sections.error_boxes(
                cleaned.site, {name: v - scored["actual"] for name, v in errors.items()}
            ),
        ]
    parts |= background(cleaned, learnt.notes, learnt.selections, learnt.tunings, learnt.model)
    return page(f"{cleaned.site.name}: training report", summary, parts)


def answers(cleaned: Cleaned, scored: pd.DataFrame) -> list[Item]:
    scatter = sections.predicted_against_actual(cleaned.site, scored)
    if isinstance(cleaned, CleanSeries):
        return [forecast_and_warnings(cleaned, scored), scatter]
    return [scatter]


def background(
    cleaned: Cleaned,
    notes: Sequence[str],
    selections: Sequence[Selection],
    tunings: Sequence[Tuning],
    model: Model,
) -> dict[str, list[Item]]:
    """The data, and how one recipe came to its model."""
    site, target = cleaned.site, cleaned.site.data.target
    quality = sections.quality(cleaned, notes)
    if isinstance(cleaned, CleanSeries):
        quality += raw_and_cleaned(cleaned)
        columns = list(cleaned.channels)
    else:
        columns = [*cleaned.factors, target]
    parts = {
        "Data quality": quality,
        "Correlation": sections.correlation(cleaned.record[columns], target),
    }
    for number, (selection, tuning) in enumerate(zip(selections, tunings, strict=True)):
        examples, every = selection.examples, len(selection.examples) // ROWS_EXPLAINED + 1
        if isinstance(model, SeriesModel) and isinstance(cleaned, CleanSeries):
            forecaster, title = model.forecasters[number], "Which sensors matter"
            sources = forecaster.features.table(cleaned.channels, examples.group[:1])[1]
            shares = forecaster.predictor.contributions(examples.x.iloc[::every], sources)
        elif not isinstance(model, SeriesModel):
            shares, title = (
                model.predictor.contributions(examples.x.iloc[::every]),
                "Factor contributions",
            )
        parts[f"Inside the {selection.training.recipe} model{at(examples.horizon)}"] = [
            sections.contributions(site, shares, title),
            *sections.selection(site, selection),
            *sections.progress(site, tuning),
        ]
    return parts
