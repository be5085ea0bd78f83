"""What a run records about its data, its selection and its search."""

import json
import platform
import subprocess
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import firedamp
from firedamp.data import Cleaned
from firedamp.jobs import Evaluation
from firedamp.learning import Selection, Tuning
from firedamp.modelling.regressors import trees
from firedamp.schemas.site import Site
from firedamp.tracking.runs import Run
from firedamp.tuning.engine import Trial

LIBRARIES = (
    "firedamp",
    "mlflow",
    "numpy",
    "optuna",
    "pandas",
    "pandera",
    "prefect",
    "scikit-learn",
    "xgboost-cpu",
)
TRIALS_AS_RUNS = 3


def log_settings(run: Run, site: Site) -> None:
    versions = {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
    tags = {"firedamp.version": versions["firedamp"]}
    if (checkout := Path(firedamp.__file__).parents[2] / ".git").exists():
        describe = ["git", "--git-dir", str(checkout), "rev-parse", "HEAD"]
        tags["mlflow.source.git.commit"] = subprocess.run(
            describe, capture_output=True, text=True
        ).stdout.strip()
    if site.is_simulated:
        tags["data"] = "simulated"
    run.log({"target": site.data.target, "seed": site.training.seed}, tags=tags)
    run.attach(
        {
            "site.json": site.model_dump_json(indent=2),
            "versions.json": json.dumps(versions, indent=2),
        }
    )


def log_data(run: Run, cleaned: Cleaned, findings: Sequence[str], sha256: str) -> None:
    site, record = cleaned.site, cleaned.record
    run.log_input(site.name, site.data.path, sha256, len(record))
    run.log({"data_sha256": sha256, "rows": len(record)}, {"ledger_entries": len(cleaned.ledger)})
    run.attach(
        {
            "data/snapshot.parquet": record,
            "data/ledger.csv": cleaned.ledger,
            "data/findings.txt": "\n".join([*findings, "Validation found no fault."]),
        }
    )


def by_horizon(values: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """Flat keys: the first horizon's are bare, and a series also has each under `horizon/`."""
    flat = dict(next(iter(values.values())))
    return flat | {f"{h}/{name}": v for h, own in values.items() if h for name, v in own.items()}


def parameters(selections: Sequence[Selection], tunings: Sequence[Tuning]) -> dict[str, Any]:
    training = selections[0].training
    own = {}
    for selection, tuning in zip(selections, tunings, strict=True):
        final = selection.final
        own[selection.examples.horizon] = {
            **final.recipe.fixed,
            **(final.residuals.splitting if final.recipe.regressor is trees else {}),
            **tuning.params,
            **{f"final_{k}": v for k, v in tuning.final.items() if v != tuning.params[k]},
            "features": ", ".join(final.selected),
            "trials": len(tuning.trials),
        } | ({"lasso_alpha": final.path.alpha} if final.path else {})
    return {
        "recipe": training.recipe,
        "sampler": training.sampler,
        "seed": training.seed,
    } | by_horizon(own)


def metrics(evaluation: Evaluation, tunings: Sequence[Tuning]) -> dict[str, float]:
    pairs = zip(evaluation.metrics.items(), tunings, strict=True)
    return by_horizon({h: found | {"cv_rmse": tuning.cv_rmse} for (h, found), tuning in pairs})


def log_search(run: Run, selection: Selection, tuning: Tuning) -> None:
    final, horizon = selection.final, selection.examples.horizon
    folder = f"{horizon}/" if horizon else ""
    if final.path:
        encoder = final.bare.encoder
        chosen = np.isin(np.arange(len(encoder.names)), final.bare.reduction.columns)
        table = {
            "factor": encoder.names,
            "coefficient": final.path.coefficients,
            "selected": chosen,
        }
        order = np.argsort([encoder.given.index(name) for name in encoder.factors], kind="stable")
        run.attach({f"{folder}lasso.csv": pd.DataFrame(table).iloc[order]})
    if tuning.trials:
        log_trials(run, tuning.trials, folder)


def log_best_trials(run: Run, tuning: Tuning, horizon: str) -> None:
    """The best few as child runs, which MLflow's interface can set side by side."""
    finished = {str(t.params): (n, t) for n, t in enumerate(tuning.trials) if not t.cut_short}
    for number, trial in sorted(finished.values(), key=lambda pair: pair[1].rmse)[:TRIALS_AS_RUNS]:
        with run.child(f"{horizon} trial {number}".strip(), kind="trial") as child:
            child.log(trial.params, {"cv_rmse": trial.rmse})


def log_trials(run: Run, trials: Sequence[Trial], folder: str = "") -> None:
    """Every trial, as one table and as curves. A bound never appears as a score."""
    table = pd.DataFrame(
        {
            "trial": number,
            "state": "cut short" if trial.cut_short else "finished",
            "cv_rmse": np.nan if trial.cut_short else trial.rmse,
            "cv_rmse_at_least": trial.rmse if trial.cut_short else np.nan,
            "seconds": trial.seconds,
            **trial.params,
        }
        for number, trial in enumerate(trials)
    )
    run.attach({f"{folder}trials.csv": table})
    columns = {
        "trial_rmse": table["cv_rmse"],
        "trial_rmse_at_least": table["cv_rmse_at_least"],
        "best_rmse": table["cv_rmse"].cummin().ffill(),
    }
    run.log(
        curves=[
            (folder + n, *point) for n, column in columns.items() for point in enumerate(column)
        ]
    )
