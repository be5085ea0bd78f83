"""The training flow."""

from functools import partial
from itertools import repeat

from firedamp import jobs, sites
from firedamp.flows.running import flow, recorded
from firedamp.modelling.recipes import RecipeName, recipe_named
from firedamp.operations.freshness import stamp
from firedamp.operations.live import last_reading
from firedamp.report.training import training_page
from firedamp.report.words import training_summary
from firedamp.results import Learnt, Trained
from firedamp.schemas.site import SamplerName
from firedamp.tasks import learning, preparing, recording
from firedamp.tasks.step import stopwatch


@flow
def train(
    site: str = sites.DEFAULT,
    target: str | None = None,
    recipe: RecipeName | None = None,
    sampler: SamplerName | None = None,
    trials: int | None = None,
    seed: int | None = None,
) -> Trained:
    """Train a model and register it as a new version. What is left empty comes from the site file.

    Args:
        site: A site's name, a site file, or a data file.
        target: For a data file, the column to predict.
        recipe: Which model to train.
        sampler: What searches for its parameters.
        trials: How many sets of parameters to try.
        seed: The same seed and data give the same model.
    """
    settings = sites.load(site, target, recipe=recipe, sampler=sampler, trials=trials, seed=seed)
    recipe_named(settings.training.recipe)
    with stopwatch() as seconds, recorded(settings, "train") as run:
        ingested, cleaned, problems = preparing.prepared(settings)
        selections = learning.select.each(problems, repeat(settings.training))
        tunings = learning.tune.each(selections)
        evaluation = learning.evaluate(cleaned, problems, learning.train.each(selections, tunings))
        refits = learning.refit.each(problems, repeat(settings.training), tunings)
        model = jobs.assemble(cleaned, refits, ingested.provenance)

        learnt = Learnt(ingested, cleaned, selections, tunings, evaluation, model)
        recording.log_data(run, ingested, cleaned)
        recording.log_tuning(run, learnt)
        sites.remember(settings.name, site, target)
        judged = recording.gate(run, learnt, recording.register(run, learnt))
        summary = training_summary(learnt, judged)
        report = recording.report(
            run, settings.name, "train", summary, partial(training_page, learnt, summary)
        )
    newest = last_reading(settings, ingested.tables).timestamp() if settings.is_series else None
    stamp(settings, ingested.sha256, newest)
    return Trained.of(
        learnt, judged, run_id=run.id, seconds=seconds, summary=summary, report=report
    )
