"""The flow that rebuilds the first paper's tables and figures."""

from functools import partial
from itertools import repeat

from firedamp import reproduction, sites
from firedamp.flows.running import flow, recorded
from firedamp.report.comparing import reproduction_page
from firedamp.report.words import reproduction_summary
from firedamp.results import Reproduced
from firedamp.tasks import comparing, preparing, recording


@flow
def reproduce() -> Reproduced:
    """Compute the first paper's Tables 2, 5 and 6 by its own protocol, then without its leak."""
    settings, recipes = (
        sites.load(str(sites.BUNDLED / "qianjiaying.toml")),
        list(reproduction.TABLE_6),
    )
    with recorded(settings, "reproduce") as run:
        ingested, cleaned, (problem,) = preparing.prepared(settings)
        published, leak_free = (
            dict(
                zip(
                    recipes,
                    comparing.rebuild.each(recipes, repeat(problem), repeat(way)),
                    strict=True,
                )
            )
            for way in (True, False)
        )
        found = reproduction.tables(problem, published, leak_free)

        recording.log_data(run, ingested, cleaned)
        run.attach(
            {
                "table_2.csv": found.table_2,
                "table_5.csv": found.table_5,
                "table_6.csv": found.table_6,
            }
        )
        errors = found.table_6.set_index("recipe").drop(columns="came_back").stack()
        run.log(metrics={"/".join(key): value for key, value in errors.items()})
        summary = reproduction_summary(found)
        report = recording.report(
            run,
            settings.name,
            "reproduce",
            summary,
            partial(reproduction_page, settings, found, summary),
        )
    return Reproduced(run.id, found, summary, report)
