"""Setting up the gate's contest: the fresh rows, the drift in them, and whether to believe them."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from firedamp.evaluation.drift import Drift
from firedamp.evaluation.gate import Verdict, judge
from firedamp.evaluation.metrics import rmse
from firedamp.inputs.reader import Table
from firedamp.jobs import Job, Model
from firedamp.pipeline.ingestion import job_of
from firedamp.schemas.errors import InputError


def contest(
    champion: Model, scored: pd.DataFrame, job: Job, tables: Sequence[Table]
) -> tuple[Verdict, Drift]:
    """Judge the challenger's hold-out answers against the champion's, on rows new to both."""
    site, known, was = job.site, champion.provenance, champion.site
    try:
        if (was.data.target, job_of(was)) != (site.data.target, type(job)):
            raise InputError(f"it predicts {was.data.target} from another kind of data.")
        new = job.fresh_rows(champion)
        scored = scored[new[scored["row"]]].reset_index(drop=True)
        theirs = job.answers_of(champion, scored, tables) if len(scored) else scored
    except InputError as error:
        return Verdict("cannot tell", f"The champion cannot answer these rows: {error}"), Drift()
    both = scored["prediction"].notna() & theirs["prediction"].notna()
    ours, theirs, fresh = scored[both], theirs[both], job.record[new].select_dtypes("float")

    shifts = {
        name: float((fresh[name].mean() - mean) / deviation)
        for name, (mean, deviation) in known.statistics.items()
        if name in fresh and fresh[name].count() and deviation > 0
    }
    errors = (ours["actual"] - theirs["prediction"]).groupby(ours["horizon"]).agg(rmse)
    ratios = [error / known.cv_rmse[name] for name, error in errors.items() if known.cv_rmse[name]]
    drift = Drift(shifts, max(ratios, default=None))

    if (limit := site.forecast.limit) is not None:
        ours = ours.assign(crossing=(ours["actual"] >= limit) & ~(ours["baseline"] >= limit))
    verdict = judge(
        ours, theirs, job.blocks(ours) if len(ours) else ours["row"], site.training.coverage
    )
    # On nonsense, the model that learnt some of it can win. That is no reason to promote it.
    if job.looks_scrambled(champion, ours, drift.error_ratio or 0.0):
        reason = (
            f"The new values of {site.data.target} look scrambled: they follow neither their own "
            "past nor the other columns. Check the export."
        )
        verdict = replace(verdict, result="vetoed", reason=reason)
    return verdict, drift
