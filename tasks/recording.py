"""From an evaluated model to a registered, judged and reported version."""

from collections.abc import Callable

from prefect.artifacts import create_markdown_artifact

from firedamp.data import Cleaned, Ingested, findings
from firedamp.evaluation.contest import Drift, contest
from firedamp.evaluation.gate import Verdict
from firedamp.home import inside, write_whole
from firedamp.report.text import markdown
from firedamp.results import Judged, Learnt
from firedamp.tasks.step import retried
from firedamp.tracking import packaging, promotion, registry, training
from firedamp.tracking.runs import Run

FITTED_ON = "all rows; the metrics are of the same recipe before that refit"


@retried
def log_data(run: Run, ingested: Ingested, cleaned: Cleaned) -> None:
    training.log_data(run, cleaned, findings(ingested.tables, cleaned), ingested.sha256)


@retried
def log_tuning(run: Run, learnt: Learnt) -> None:
    for selection, tuning in zip(learnt.selections, learnt.tunings, strict=True):
        training.log_search(run, selection, tuning)
        training.log_best_trials(run, tuning, selection.examples.horizon)
    run.attach({"holdout.csv": learnt.evaluation.scored.drop(columns="group")})


@retried
def register(run: Run, learnt: Learnt) -> int:
    site, params = learnt.cleaned.site, training.parameters(learnt.selections, learnt.tunings)
    metrics = training.metrics(learnt.evaluation, learnt.tunings)
    run.log(params, tags={"model_fitted_on": FITTED_ON})
    model_id = packaging.log_model(run, learnt.model, learnt.ingested.tables, params, metrics)
    about = (
        f"Predicts {site.data.target}. The version with the alias `champion` is live. "
        f"{site.description}"
    )
    tags = {"recipe": site.training.recipe} | ({"data": "simulated"} if site.is_simulated else {})
    return registry.register(site.name, about.strip(), run.id, model_id, tags)


@retried
def gate(run: Run, learnt: Learnt, version: int) -> Judged:
    """Judge the version against the champion, and only then give it an alias."""
    name = learnt.cleaned.site.name
    verdict, drift = Verdict("no champion", "There was no champion to compare it with."), Drift()
    if against := registry.aliases(name).get("champion"):
        champion, _ = registry.load(name, against)
        scored, tables = learnt.evaluation.scored, learnt.ingested.tables
        verdict, drift = contest(champion, scored, learnt.cleaned, tables)
    tags = {"gate": verdict.result, "gate.reason": verdict.reason[:5000]} | (
        {"gate.against_version": str(against)} if against else {}
    )
    tags |= {f"gate.{key}": f"{value:.6g}" for key, value in verdict.figures.items()}
    description = markdown(f"Gate: {verdict.result}. {verdict.reason} {drift}")
    registry.annotate(name, version, f"{description}\n\nFitted on {FITTED_ON}.", tags)
    title = f"version {version} ({learnt.cleaned.site.training.recipe})"
    run.log(metrics=drift.metrics, tags={"mlflow.runName": title, "gate": verdict.result})
    if drift.shifts:
        run.attach({"drift.csv": drift.table})
    return Judged(version, promotion.enter(name, version), against, verdict, drift)


@retried
def report(run: Run, site: str, kind: str, summary: list[str], page: Callable[[], str]) -> str:
    """Put the page in MLflow and in the home, and its summary in both interfaces."""
    text = "\n\n".join(map(markdown, summary))
    run.attach({"report.html": (html := page())})
    run.log(tags={"mlflow.note.content": text})
    create_markdown_artifact(text, description=f"{site}: {kind}")
    write_whole(path := inside("reports", site, f"{kind}.html"), html)
    return str(path)
