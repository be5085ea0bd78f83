"""The reports of comparisons: of recipes, of samplers, and with the first paper."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from firedamp.jobs import Job
from firedamp.report import sections
from firedamp.report.page import Item, page
from firedamp.report.plot import COLOURS, INK, SKY, Axis, Plot
from firedamp.report.text import at, target_unit, with_unit
from firedamp.report.training import answers, background
from firedamp.schemas.site import Site
from firedamp.studies.recipes import RecipeRun
from firedamp.studies.reproduction import Reproduction
from firedamp.studies.samplers import SamplerRun


def comparison_page(
    job: Job, runs: Sequence[RecipeRun], board: pd.DataFrame, summary: Sequence[str]
) -> str:
    site, parts = job.site, {}
    for horizon, rows in board.groupby("horizon", sort=False):
        names = list(rows["recipe"])
        scored = {run.recipe.name: run.evaluation.at(horizon) for run in runs}
        errors = {name: scored[name]["prediction"] - scored[name]["actual"] for name in names}
        axis = Axis(f"RMSE{target_unit(site)}")
        ranks = Plot("RMSE with its 95% interval", axis, Axis(names=names))
        ranks.spans("sticks", rows["rmse_low"], rows["rmse_high"], SKY)
        ranks.add("dots", rows["rmse"], range(len(names)))
        table, boxes = rows.drop(columns="horizon"), sections.error_boxes(site, errors)
        parts[f"Leaderboard{at(horizon)}"] = [table, ranks, boxes]
        parts[f"The best recipe{at(horizon)}: {names[0]}"] = answers(job, scored[names[0]])
    return page(f"{site.name}: recipes compared", summary, parts | background(job, runs[0]))


def sampler_page(
    site: Site, runs: Sequence[SamplerRun], board: pd.DataFrame, summary: Sequence[str]
) -> str:
    score = Axis(f"Best cross-validated RMSE{target_unit(site)}")
    caption = "The line is the mean over seeds, and the band holds the middle half of them."
    by_trial = Plot("Against trials", Axis("Trials"), score, caption)
    by_time = Plot("Against time", Axis("Seconds", log=True), score, caption)
    soonest = min(run.trials[0].seconds for run in runs)
    seconds = np.geomspace(soonest, max(run.trials[-1].seconds for run in runs), 200)
    for name, colour in zip(sorted(board["sampler"], reverse=True), COLOURS, strict=False):
        curves = [run.best_so_far for run in runs if run.sampler == name]
        counted = pd.concat([curve.reset_index(drop=True) for curve in curves], axis=1).ffill()
        # The first few trials are luck, and would flatten the rest of the picture.
        skip = min(9, len(counted) // 3)
        counted = counted.iloc[skip :: len(counted) // sections.MOST_POINTS + 1]
        settled = [curve.iloc[min(skip, len(curve) - 1) :].asof(seconds) for curve in curves]
        timed = pd.concat(settled, axis=1).dropna()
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
    target, examples = site.data.target, found.examples
    faces, axis = examples.rows[-len(found.predictions) :] + 1, Axis(with_unit(site, target))
    five = Plot("The five models on the test faces", Axis("Face"), axis, wide=True)
    for name, colour in zip(found.predictions.columns[1:], COLOURS, strict=False):
        five.add("line", faces, found.predictions[name], colour, name)
    path, *against_alpha = sections.lasso(site, found.path, list(found.examples.x))
    parts: dict[str, list[Item]] = {
        "Table 2: LASSO's coefficients": [found.table_2],
        "Table 5: parameters": [found.table_5],
        "Table 6: errors on the test faces": [
            found.table_6.rename(columns=lambda n: n.replace("_", " "))
        ],
        "Figure 2": sections.correlation(examples.x.assign(**{target: examples.y}), target),
        "Figure 3": [path],
        "Figure 4": against_alpha,
        "Figure 5": [five.add("dots", faces, found.predictions["actual"], INK, "actual")],
    }
    return page("The first paper, reproduced", summary, parts)
