"""The flows that compare recipes and samplers."""

from functools import partial
from itertools import product, repeat
from typing import get_args

from firedamp import comparison, sites
from firedamp.data import findings
from firedamp.flows.running import flow, recorded
from firedamp.learning import unsuitable
from firedamp.modelling.recipes import RECIPES, RecipeName, recipe_named
from firedamp.report.comparing import comparison_page, sampler_page
from firedamp.report.words import comparison_summary, sampler_summary
from firedamp.results import Compared
from firedamp.schemas.errors import InputError
from firedamp.schemas.site import SamplerName
from firedamp.tasks import comparing, learning, preparing, recording


@flow
def compare(
    site: str = sites.DEFAULT,
    target: str | None = None,
    recipes: list[RecipeName] | None = None,
    protocol: comparison.Protocol | None = None,
    along: str | None = None,
    trials: int | None = None,
    seed: int | None = None,
) -> Compared:
    """Compare recipes on the same folds. Each is logged with a model that can be registered.

    Args:
        site: A site's name, a site file, or a data file.
        target: For a data file, the column to predict.
        recipes: By default, all that suit the site.
        protocol: By default, grouped for a table and rolling for a series.
        along: For extrapolation, the factor whose highest rows are held out.
        trials: How many sets of parameters each search tries.
        seed: Fixes the folds and the searches.
    """
    settings = sites.load(site, target, trials=trials, seed=seed)
    protocol = protocol or (
        "extrapolation" if along else "rolling" if settings.is_series else "grouped"
    )
    along = along or settings.training.extrapolate_along
    with recorded(settings, "compare") as run:
        ingested, cleaned, problems = preparing.prepared(settings)
        outer = [comparison.outer_folds(cleaned, problem, protocol, along) for problem in problems]
        unfit = {
            name: why
            for name in recipes or RECIPES
            for p in problems
            if (why := unsuitable(name, p.examples))
        }
        if recipes and unfit:
            raise InputError(*unfit.values())
        names = [name for name in dict.fromkeys(recipes or RECIPES) if name not in unfit]
        entries = comparing.contend.each(
            names, repeat(cleaned), repeat(outer), repeat(ingested.provenance)
        )

        recording.log_data(run, ingested, cleaned)
        for entry in entries:
            comparing.log_recipe(run, entry, ingested, protocol)
        board = comparison.leaderboard(entries)
        summary = comparison_summary(cleaned, board, protocol, along)
        page = partial(
            comparison_page, cleaned, findings(ingested.tables, cleaned), entries, board, summary
        )
        run.log({"protocol": protocol})
        run.attach({"leaderboard.csv": board})
        report = recording.report(run, settings.name, "compare", summary, page)
    return Compared(settings.name, run.id, board, summary, report)


@flow
def compare_samplers(
    site: str = sites.DEFAULT,
    target: str | None = None,
    recipe: RecipeName | None = None,
    trials: int | None = None,
    seeds: int = 5,
) -> Compared:
    """Run both forms of WOA, TPE and random search on the same folds with the same budget.

    Args:
        site: A site's name, a site file, or a data file.
        target: For a data file, the column to predict.
        recipe: Whose parameters are searched.
        trials: The budget of each search.
        seeds: How many times each sampler searches.
    """
    settings = sites.load(site, target, recipe=recipe, trials=trials)
    if recipe_named(settings.training.recipe).space is None or seeds < 2:
        raise InputError("Comparing samplers takes a recipe that is tuned, and at least 2 seeds.")
    with recorded(settings, "compare-samplers") as run:
        ingested, cleaned, problems = preparing.prepared(settings)
        selection = learning.select(problems[0], settings.training)
        first = settings.training.seed
        pairs = product(get_args(SamplerName), range(first, first + seeds))
        attempts = comparing.search.each(repeat(selection), *zip(*pairs, strict=True))

        recording.log_data(run, ingested, cleaned)
        comparing.log_searches(run, attempts)
        board = comparison.sampler_board(attempts)
        summary = sampler_summary(settings, board, selection.budget, seeds)
        page = partial(sampler_page, cleaned.site, attempts, board, summary)
        run.log({"recipe": settings.training.recipe, "trials": selection.budget, "seeds": seeds})
        run.attach({"leaderboard.csv": board})
        report = recording.report(run, settings.name, "compare-samplers", summary, page)
    return Compared(settings.name, run.id, board, summary, report)
