"""The parts that several reports share."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from firedamp import ledger
from firedamp.data import Cleaned
from firedamp.learning import Selection, Tuning
from firedamp.modelling.lasso import LassoPath
from firedamp.modelling.linear import collinearity
from firedamp.report.page import Item
from firedamp.report.plot import BLUE, COLOURS, GREY, INK, RED, SKY, Axis, HeatMap, Plot
from firedamp.report.text import target_unit, with_unit
from firedamp.schemas.site import Site

MOST_NAMES, MOST_POINTS = 16, 1000
ALPHA = Axis("alpha", log=True)


def quality(cleaned: Cleaned, notes: Sequence[str]) -> list[Item]:
    if cleaned.ledger.empty:
        return [" ".join(notes), "No value was masked or filled."]
    return [" ".join(notes), ledger.summary(cleaned.ledger).nlargest(20, "count")]


def correlation(columns: pd.DataFrame, target: str) -> list[Item]:
    """The target and the columns that move most with it."""
    numbers = columns.iloc[:: len(columns) // 20_000 + 1].select_dtypes("float")
    numbers = numbers.loc[:, (numbers.nunique() > 1) | (numbers.columns == target)]
    factors = numbers.drop(columns=target)
    if factors.empty:
        return []
    nearest = factors.corrwith(numbers[target]).abs().fillna(0).nlargest(MOST_NAMES - 1).index
    shown = [name for name in factors if name in nearest]
    found = collinearity((factors - factors.mean()).fillna(0).to_numpy())
    inflation = pd.Series(found.inflation, factors.columns).nlargest(MOST_NAMES).clip(1, 1e6)
    caption = (
        f"The condition number is {found.condition:,.3g}. "
        "An inflation above 10 or a condition number above 30 "
        f"marks collinear factors: here they are{'' if found.present else ' not'}."
    )
    bars = Plot(
        "Collinearity",
        Axis("Variance inflation factor", log=True),
        Axis(names=list(inflation.index)),
        caption,
    )
    matrix = numbers[[*shown, target]].corr().to_numpy()
    heat = HeatMap(
        "Correlation", [*shown, target], matrix, "Pearson's r: orange is positive, blue negative."
    )
    return [heat, bars.spans("bars", 1, inflation)]


def lasso(site: Site, path: LassoPath, names: Sequence[str]) -> list[Item]:
    chosen = [path.alpha] * 2
    weights = Plot(
        "LASSO path",
        ALPHA,
        Axis("Coefficient of the scaled factor"),
        "The dashed line is the alpha that cross-validation chose.",
    )
    order = np.argsort(-abs(path.coefficients))[:60]
    for rank, column in reversed(list(enumerate(order))):
        named = rank < len(COLOURS) - 1 and path.coefficients[column] != 0
        weights.add(
            "line",
            path.alphas,
            path.weights[column],
            COLOURS[rank] if named else GREY,
            names[column] if named else "others",
        )
    weights.legend = dict(reversed(weights.legend.items()))
    counts = (path.weights != 0).sum(axis=0)
    errors = Plot("Error against alpha", ALPHA, Axis(f"Cross-validated RMSE{target_unit(site)}"))
    sizes = Plot("Factors kept against alpha", ALPHA, Axis("Factors"))
    return [
        weights.add("dashes", chosen, [path.weights[order].min(), path.weights[order].max()], INK),
        errors.add("line", path.alphas, path.rmse).add(
            "dashes", chosen, [path.rmse.min(), path.rmse.max()], INK
        ),
        sizes.add("line", path.alphas, counts).add("dashes", chosen, [0, counts.max()], INK),
    ]


def selection(site: Site, selected: Selection) -> list[Item]:
    if (path := selected.final.path) is None:
        return []
    designs = [selected.final, *(fold.design for fold in selected.folds)]
    counts = pd.Series([name for design in designs for name in design.selected]).value_counts()
    counts = counts.reindex(selected.examples.x.columns, fill_value=0).nlargest(MOST_NAMES)
    axis = Axis(f"Times chosen, of {len(designs)} fits")
    often = Plot("How often each factor is chosen", axis, Axis(names=list(counts.index)))
    return [*lasso(site, path, selected.final.bare.encoder.names), often.spans("bars", 0, counts)]


def progress(site: Site, tuning: Tuning) -> list[Item]:
    if not tuning.trials:
        return []
    scores = pd.Series([np.nan if trial.cut_short else trial.rmse for trial in tuning.trials])
    shown = scores[scores <= scores.quantile(0.95)].iloc[:: len(scores) // MOST_POINTS + 1]
    chosen = ", ".join(
        f"{k} {f'{v:.3g}' if isinstance(v, float) else v}" for k, v in tuning.params.items()
    )
    caption = (
        f"{scores.isna().sum()} of {len(scores)} trials were cut short once they could no longer "
        f"matter. Chosen: {chosen}."
    )
    plot = Plot(
        "Tuning progress", Axis("Trial"), Axis(f"Cross-validated RMSE{target_unit(site)}"), caption
    )
    plot.add("dots", shown.index, shown, SKY, "finished trial")
    return [plot.add("line", scores.index, scores.cummin().ffill(), RED, "best so far")]


def predicted_against_actual(
    site: Site, scored: pd.DataFrame, title: str = "Predicted against actual"
) -> Plot:
    rows, target = scored.iloc[:: len(scored) // 300 + 1], site.data.target
    caption = "A dot below the dashed line is too calm."
    plot = Plot(
        title,
        Axis(with_unit(site, target, "Actual: ")),
        Axis(f"Predicted{target_unit(site)}"),
        caption,
    )
    plot.add(
        "sticks",
        rows[["actual"]],
        rows[["lower", "upper"]],
        SKY,
        f"{site.training.coverage:.0%} bounds",
    )
    ends = [rows["actual"].min(), rows["actual"].max()]
    return plot.add("dashes", ends, ends, INK).add(
        "dots", rows["actual"], rows["prediction"], BLUE, "prediction"
    )


def error_boxes(site: Site, errors: Mapping[str, pd.Series]) -> Plot:
    low, first, median, third, high = np.array(
        [e.quantile([0.05, 0.25, 0.5, 0.75, 0.95]) for e in errors.values()]
    ).T
    caption = "The box holds half of the errors and the whiskers 90%. Left of zero is too calm."
    plot = Plot(
        "Errors",
        Axis(f"Predicted minus actual{target_unit(site)}"),
        Axis(names=list(errors)),
        caption,
    )
    plot.add("dashes", 0, [-0.5, len(errors) - 0.5], INK).spans("sticks", low, high).spans(
        "bars", first, third, SKY
    )
    return plot.add("dots", median, np.arange(len(errors)), INK)


def contributions(site: Site, shares: pd.DataFrame, title: str) -> Plot:
    sizes = shares.abs().mean().nlargest(MOST_NAMES)
    axis = Axis(f"Mean size of its contribution{target_unit(site)}")
    return Plot(title, axis, Axis(names=list(sizes.index))).spans("bars", 0, sizes)
