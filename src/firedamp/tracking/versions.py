"""A trained model becomes a registered version, is judged, and only then gets an alias."""

from collections.abc import Sequence

from firedamp.evaluation.drift import Drift
from firedamp.evaluation.gate import Verdict
from firedamp.inputs.reader import Table
from firedamp.jobs import Job
from firedamp.pipeline.contest import contest
from firedamp.pipeline.results import GateResult, Learnt
from firedamp.report.text import markdown
from firedamp.tracking import packaging, promotion, registry, training
from firedamp.tracking.runs import Run

FITTED_ON = "all rows; the metrics are of the same recipe before that refit"


def register(run: Run, learnt: Learnt, tables: Sequence[Table]) -> int:
    site, params = learnt.model.site, training.parameters(learnt)
    run.log(params, tags={"model_fitted_on": FITTED_ON})
    model_id = packaging.log_model(run, learnt.model, tables, params, training.metrics(learnt))
    about = f"Predicts {site.data.target}. The version with the alias `champion` is live."
    tags = {"recipe": site.training.recipe} | ({"data": "simulated"} if site.is_simulated else {})
    return registry.register(
        site.name, f"{about} {site.description}".strip(), run.id, model_id, tags
    )


def gate(run: Run, job: Job, learnt: Learnt, tables: Sequence[Table], version: int) -> GateResult:
    name, tags = job.site.name, {}
    verdict, drift = Verdict("no champion", "There was no champion to compare it with."), Drift()
    if against := registry.aliases(name).get("champion"):
        champion, tags["gate.against_version"] = registry.load(name, against)[0], str(against)
        verdict, drift = contest(champion, learnt.evaluation.scored, job, tables)
    tags |= {"gate": verdict.result, "gate.reason": verdict.reason}
    tags |= {f"gate.{key}": f"{value:.6g}" for key, value in verdict.figures.items()}
    description = markdown(f"Gate: {verdict.result}. {verdict.reason} {drift}")
    registry.annotate(name, version, f"{description}\n\nFitted on {FITTED_ON}.", tags)
    title = f"version {version} ({job.site.training.recipe})"
    run.log(metrics=drift.metrics, tags={"mlflow.runName": title, "gate": verdict.result})
    if drift.shifts:
        run.attach({"drift.csv": drift.table})
    return GateResult(version, promotion.enter(name, version), against, verdict, drift)
