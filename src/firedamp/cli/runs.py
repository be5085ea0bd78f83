"""Commands that run flows."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from firedamp.cli import output
from firedamp.cli.options import Json, Recipe, Seed, SiteArgument, Target, Trials
from firedamp.schemas.errors import InputError

if TYPE_CHECKING:
    from firedamp.results import Compared


def train(
    site: SiteArgument = "qianjiaying",
    target: Target = None,
    recipe: Recipe = None,
    sampler: Annotated[
        Literal["woa", "woa-paper", "tpe", "random"] | None,
        Option(help="What searches for parameters."),
    ] = None,
    trials: Trials = None,
    seed: Seed = None,
    json: Json = False,
) -> None:
    """Select, tune, train and evaluate a model, and register it as a new version."""
    with _flows(site, target, trials=trials, seed=seed) as flows:
        trained = flows.train(site, target, recipe, sampler, trials, seed)
    if json:
        return output.as_json(trained)
    if trained.alias == "champion":
        next_step = f"predict with: {output.command('predict', trained.site, 'FILE')}"
    else:
        next_step = (
            f"to make it live, run: {output.command('promote', trained.site, trained.version)}"
        )
    output.say([*trained.summary, "", f"Report: {trained.report}", f"Next, {next_step}"])
    output.say([f"To see every run in MLflow and Prefect: {output.command('up', trained.site)}"])


def retrain(site: SiteArgument, target: Target = None, json: Json = False) -> None:
    """What the schedule runs: train if anything changed, and let the gate judge."""
    from firedamp.operations.freshness import skipped
    from firedamp.sites import load

    result = None
    # Bad input is left for the flow, which reports it to the webhook too.
    with suppress(InputError):
        result = skipped(load(site, target))
    if result is None:
        with _flows() as flows:
            result = flows.retrain(site, target)
    if json:
        return output.as_json(result)
    subject = f"Version {result.version}" if result.version else "Retraining"
    output.say([f"{subject}: {result.outcome}. {result.reason}"])


def score(site: SiteArgument, json: Json = False) -> None:
    """What the schedule runs for a series: forecast from the newest readings, and warn."""
    with _flows() as flows:
        answers = flows.score(site)
    if json:
        return output.as_json({"predictions": answers})
    output.csv(answers, "-", [])


def up(
    sites: Annotated[
        list[str] | None,
        Argument(metavar="[SITE]...", help="By default, every site that was trained here."),
    ] = None,
    prefect_port: Annotated[
        int, Option(min=0, max=65535, envvar="FIREDAMP_PREFECT_PORT", help="0 is any free port.")
    ] = 4200,
    mlflow_port: Annotated[
        int, Option(min=0, max=65535, envvar="FIREDAMP_MLFLOW_PORT", help="0 is any free port.")
    ] = 5000,
) -> None:
    """Start both web interfaces and the schedules, until Ctrl-C."""
    from firedamp.services.up import servers_up, sites_to_serve

    served = sites_to_serve(sites or [])
    with servers_up(prefect_port, mlflow_port) as (servers, addresses), _flows():
        from firedamp.flows.serving import serve

        def ready() -> None:
            schedules = [f"{site.name} retrains at `{site.retrain.cron}`." for site in served]
            lines = [
                f"Prefect: {addresses['prefect']}",
                f"MLflow:  {addresses['mlflow']} (choose Model training at the top left)",
                *schedules,
            ]
            print(*lines, "Ready. Ctrl-C stops everything.", sep="\n", flush=True)

        serve(served, servers, ready)


def compare(
    site: SiteArgument = "qianjiaying",
    target: Target = None,
    recipe: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Repeat it for several. By default, all that suit the site."),
    ] = None,
    protocol: Annotated[
        Literal["holdout", "grouped", "extrapolation", "rolling"] | None,
        Option(help="By default, grouped for a table and rolling for a series."),
    ] = None,
    along: Annotated[
        str | None, Option(metavar="COLUMN", help="Hold out the rows where this factor is highest.")
    ] = None,
    trials: Trials = None,
    seed: Seed = None,
    json: Json = False,
) -> None:
    """Compare recipes on the same folds."""
    with _flows(site, target, trials=trials, seed=seed) as flows:
        compared = flows.compare(site, target, recipe, protocol, along, trials, seed)
    _show(compared, json)


def compare_samplers(
    site: SiteArgument = "qianjiaying",
    target: Target = None,
    recipe: Recipe = None,
    trials: Trials = None,
    seeds: Annotated[int, Option(min=2, help="How many times each sampler searches.")] = 5,
    json: Json = False,
) -> None:
    """Compare both forms of WOA, TPE and random search."""
    with _flows(site, target, trials=trials) as flows:
        compared = flows.compare_samplers(site, target, recipe, trials, seeds)
    _show(compared, json)


def reproduce(json: Json = False) -> None:
    """Rebuild the first paper's tables and figures."""
    with _flows() as flows:
        result = flows.reproduce()
    if json:
        return output.as_json(
            result.tables.as_json() | {"run_id": result.run_id, "report": result.report}
        )
    output.say(result.summary)
    output.table(result.tables.table_2, "Table 2: LASSO's coefficients")
    output.table(result.tables.table_5, "Table 5: parameters")
    output.table(
        result.tables.table_6.rename(columns=lambda name: name.replace("_", "\n", 1)),
        "Table 6: errors on the test faces, in m³/min",
    )
    output.say(["", f"Figures 2 to 5: {result.report}"])


def _show(compared: "Compared", json: bool) -> None:
    if json:
        return output.as_json(compared)
    output.say(compared.summary)
    board = compared.leaderboard
    output.table(board.loc[:, (board != "").any()])
    output.say(["", f"Report: {compared.report}"])


@contextmanager
def _flows(
    site: str | None = None, target: str | None = None, **training: int | None
) -> Iterator[ModuleType]:
    """The flows, imported while their server starts. A bad site is refused before either."""
    from firedamp.home import inside
    from firedamp.services.servers import prefect_api
    from firedamp.sites import load

    if site:
        load(site, target, **training)
    os.environ.setdefault("PREFECT_HOME", str(inside("prefect", "client")))
    # Prefect's log stays in its interface. A failure is reported once, without a traceback.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    with prefect_api():
        from firedamp import flows

        yield flows
