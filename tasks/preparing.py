"""From a site's files to the problems to learn."""

from firedamp.jobs import Job, Model
from firedamp.pipeline import ingestion
from firedamp.pipeline.history import with_history
from firedamp.pipeline.holdout import Problem, problems
from firedamp.schemas.site import Site
from firedamp.tasks.step import Step, retried

ingest = retried(ingestion.ingest)
validate = Step(ingestion.validate)
clean = Step(ingestion.clean)


@Step
def features(
    job: Job, champion: Model | None, latest: Model | None, is_refresh: bool
) -> tuple[Job, list[Problem]]:
    job = job.restricted_to(champion) if champion and is_refresh else job
    return (job := with_history(job, champion, latest)), problems(job)


def prepared(
    site: Site, champion: Model | None = None, latest: Model | None = None, is_refresh: bool = False
) -> tuple[ingestion.Ingested, Job, list[Problem]]:
    """The four tasks above, in turn. The models are the site's earlier versions."""
    ingested = ingest(site)
    validate(site, ingested.tables)
    return ingested, *features(clean(site, ingested.tables), champion, latest, is_refresh)
