"""The reports of comparisons: of recipes, of samplers, and with the first paper."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from firedamp.comparison import Attempt, Entry
from firedamp.data import Cleaned
from firedamp.report import sections
from firedamp.report.page import Item, page
from firedamp.report.plot import COLOURS, INK, SKY, Axis, Plot
from firedamp.report.text import at, target_unit, with_unit
from firedamp.report.training import answers, background
from firedamp.reproduction import Reproduction
from firedamp.schemas.site import Site


def comparison_page(
    cleaned: Cleaned,
    notes: Sequence[str],
    entries: Sequence[Entry],
    board: pd.DataFrame,
    summary: Sequence[str],
) -> str:
    site, by_name, parts = cleaned.site, {entry.recipe: entry for entry in entries}, {}
    for horizon, rows in board.groupby("horizon", sort=False):
        names = list(rows["recipe"])
        scored = {
            name: (s := by_name[name].evaluation.scored)[s["horizon"] == horizon] for name in names
        }
        ranks = Plot(
            "RMSE with its 95% interval", Axis(f"RMSE{target_unit(site)}"), Axis(names=names)
        )
        ranks.spans("sticks", rows["rmse_low"], rows["rmse_high"], SKY).add(
            "dots", rows["rmse"], range(len(names))
        )
        parts[f"Leaderboard{at(horizon)}"] = [
            rows.drop(columns="horizon"),
            ranks,
            sections.error_boxes(
                site, {name: s["prediction"] - s["actual"] for name, s in scored.items()}
            ),
        ]
        parts[f"The best recipe{at(horizon)}: {names[0]}"] = answers(cleaned, scored[names[0]])
    shown = entries[0]
    parts |= background(cleaned, notes, shown.selections, shown.tunings, shown.model)
    return page(f"{site.name}: recipes compared", summary, parts)


def sampler_page(
    site: Site, attempts: Sequence[Attempt], board: pd.DataFrame, summary: Sequence[str]
) -> str:
    score = Axis(f"Best cross-validated RMSE{target_unit(site)}")
    caption = "The line is the mean over seeds, and the band holds the middle half of them."
    by_trial = Plot("Against trials", Axis("Trials"), score, caption)
    by_time = Plot("Against time", Axis("Seconds", log=True), score, caption)
    soonest = min(attempt.trials[0].seconds for attempt in attempts)
    seconds = np.geomspace(soonest, max(attempt.trials[-1].seconds for attempt in attempts), 200)
    for name, colour in zip(sorted(board["sampler"], reverse=True), COLOURS, strict=False):
        curves = [attempt.best_so_far for attempt in attempts if attempt.sampler == name]
        counted = pd.concat([curve.reset_index(drop=True) for curve in curves], axis=1).ffill()
        # The first few trials are luck, and would flatten the rest of the picture.
        skip = min(9, len(counted) // 3)
        counted = counted.iloc[skip :: len(counted) // sections.MOST_POINTS + 1]
        timed = pd.DataFrame(
            {
                k: curve.iloc[min(skip, len(curve) - 1) :].asof(seconds)
                for k, curve in enumerate(curves)
            }
        ).dropna()
        for plot, x, table in (
            (by_trial, counted.index + 1, counted),
            (by_time, timed.index, timed),
        ):
            plot.band(x, table.quantile(0.25, axis=1), table.quantile(0.75, axis=1), colour)
            plot.add("line", x, table.mean(axis=1), colour, name)
    return page(
        f"{site.name}: samplers compared", summary, {"Best so far": [board, by_trial, by_time]}
    )


def reproduction_page(site: Site, found: Reproduction, summary: Sequence[str]) -> str:
    target, faces = (
        site.data.target,
        found.predictions.index + len(found.examples) - len(found.predictions) + 1,
    )
    five = Plot(
        "The five models on the test faces", Axis("Face"), Axis(with_unit(site, target)), wide=True
    )
    for name, colour in zip(found.predictions.columns[1:], COLOURS, strict=False):
        five.add("line", faces, found.predictions[name], colour, name)
    path, *against_alpha = sections.lasso(site, found.path, list(found.examples.x))
    parts: dict[str, list[Item]] = {
        "Table 2: LASSO's coefficients": [found.table_2],
        "Table 5: parameters": [found.table_5],
        "Table 6: errors on the test faces": [
            found.table_6.rename(columns=lambda name: name.replace("_", " "))
        ],
        "Figure 2": sections.correlation(
            found.examples.x.assign(**{target: found.examples.y}), target
        ),
        "Figure 3": [path],
        "Figure 4": against_alpha,
        "Figure 5": [five.add("dots", faces, found.predictions["actual"], INK, "actual")],
    }
    return page("The first paper, reproduced", summary, parts)
