"""From a site's files to the problems to learn."""

from firedamp.jobs import Job
from firedamp.pipeline import holdout, ingestion
from firedamp.schemas.site import Site
from firedamp.tasks.step import Step, retried

ingest = retried(ingestion.ingest)
validate = Step(ingestion.validate)
clean = Step(ingestion.clean)
features = Step(holdout.problems, name="features")


def prepared(site: Site) -> tuple[ingestion.Ingested, Job, list[holdout.Problem]]:
    """The four tasks above, in turn."""
    ingested = ingest(site)
    validate(site, ingested.tables)
    job = clean(site, ingested.tables)
    return ingested, job, features(job)
