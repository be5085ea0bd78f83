"""The training flow."""

from functools import partial
from itertools import repeat

from firedamp.flows.running import flow, recorded
from firedamp.inputs import sites
from firedamp.modelling.recipes import RecipeName, recipe_named
from firedamp.pipeline.holdout import assemble
from firedamp.pipeline.results import Learnt, Trained
from firedamp.report.summaries import training_summary
from firedamp.report.training import training_page
from firedamp.schemas.site import SamplerName
from firedamp.tasks import learning, preparing, recording
from firedamp.tasks.step import stopwatch
from firedamp.watch.freshness import stamp
from firedamp.watch.live import last_reading


@flow
def train(
    site: str = sites.DEFAULT,
    target: str | None = None,
    recipe: RecipeName | None = None,
    sampler: SamplerName | None = None,
    trials: int | None = None,
    seed: int | None = None,
    name: str | None = None,
) -> Trained:
    """Train a model and register it as a new version. What is left empty comes from the site file.

    Args:
        site: A site's name, a site file, or a data file. From Python, also a DataFrame.
        target: For a data file, the column to predict.
        recipe: Which model to train.
        sampler: What searches for its parameters.
        trials: How many sets of parameters to try.
        seed: The same seed and data give the same model.
        name: For a data file, the site that it belongs to. By default, the file's own name.

    Returns:
        The version and its alias, the gate's verdict, the hold-out's `metrics`, and the `report`.

    Example:
        train(frame, target="Y", name="east-wing").metrics["rmse"]
    """
    settings = sites.load(
        site, target, name, recipe=recipe, sampler=sampler, trials=trials, seed=seed
    )
    chosen = recipe_named(settings.training.recipe)
    with stopwatch() as seconds, recorded(settings, "train") as run:
        ingested, job, problems = preparing.prepared(settings)
        examples = (problem.training for problem in problems)
        selections = learning.select.each(examples, repeat(chosen), repeat(settings.training))
        tunings = learning.tune.each(selections)
        evaluation = learning.evaluate(job, problems, learning.train.each(selections, tunings))
        model = assemble(
            job, learning.refit.each(problems, selections, tunings), ingested.provenance
        )
        learnt = Learnt(selections, tunings, evaluation, model)

        recording.log_data(run, job, ingested.sha256)
        recording.log_tuning(run, learnt)
        sites.remember(settings.name, site, target, name)
        version = recording.register(run, learnt, ingested.tables)
        judged = recording.gate(run, job, learnt, ingested.tables, version)
        summary = training_summary(job, learnt, judged)
        page = partial(training_page, job, learnt, summary)
        report = recording.report(run, settings.name, "train", summary, page)
    newest = last_reading(settings, ingested.tables) if settings.data.time else None
    stamp(settings, ingested.sha256, newest)
    return Trained.of(
        learnt, judged, run_id=run.id, seconds=seconds, summary=summary, report=report
    )
