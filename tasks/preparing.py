"""From a site's files to the problems to learn."""

from firedamp import data, jobs
from firedamp.schemas.site import Site
from firedamp.sources import data_hash
from firedamp.tasks.step import Step, retried


@retried
def ingest(site: Site) -> data.Ingested:
    # The hash comes first: a file that changes meanwhile then counts as new next time.
    sha256 = data_hash(site)
    return data.Ingested(sha256, data.ingest(site))


@Step
def validate(site: Site, ingested: data.Ingested) -> None:
    data.validate(site, ingested.tables)


@Step
def clean(site: Site, ingested: data.Ingested) -> data.Cleaned:
    return data.clean(site, ingested.tables)


@Step
def features(cleaned: data.Cleaned) -> list[jobs.Problem]:
    return jobs.problems(cleaned)


def prepared(site: Site) -> tuple[data.Ingested, data.Cleaned, list[jobs.Problem]]:
    """The four tasks above, in turn."""
    ingested = ingest(site)
    validate(site, ingested)
    cleaned = clean(site, ingested)
    return ingested, cleaned, features(cleaned)
