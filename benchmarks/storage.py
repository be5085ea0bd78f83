"""What a year of nights stores, for a simulated log of ten sensors by the minute."""

import time
from collections import Counter
from pathlib import Path

import pandas as pd

from benchmarks.common import run, scratch, series_site
from firedamp.core.home import home
from firedamp.inputs import sites
from firedamp.inputs.reader import from_frame
from firedamp.pipeline import ingestion
from firedamp.series.simulator import DAY, simulate
from firedamp.tracking import runs, training

YEAR = 365
# Whole nights are slow, so a few are run, after a first one that makes the stores.
FIRST_DAYS, WHOLE_NIGHTS = 14, 4
KINDS = {
    "snapshots": "data",
    "model.json": "model.json",
    "code": "carried code",
    "report.html": "report.html",
    "prefect": "Prefect's store",
    "mlflow.db": "MLflow's store",
}


def main(data: Path | None) -> None:
    log = simulate(YEAR).pivot(index="time", columns="sensor", values="value").reset_index()
    _whole_home(log)
    _data_alone(log)


def _whole_home(log: pd.DataFrame) -> None:
    """`firedamp retrain` with default settings."""
    with scratch() as folder:
        site, sizes = series_site(folder, "log", "log.csv", "face_methane"), []
        for days in range(FIRST_DAYS, FIRST_DAYS + WHOLE_NIGHTS + 1):
            log[: days * DAY].to_csv(folder / "log.csv", index=False)
            run("retrain", site)
            sizes.append(_sizes())
    growth = sizes[-1] - sizes[0]
    for kind, size in growth.most_common():
        print(f"{kind}: {size / WHOLE_NIGHTS / 1e3:,.0f} kB a night")
    night, csv = growth.total() / WHOLE_NIGHTS, len(log.to_csv(index=False))
    year = sizes[0].total() + (YEAR - 1) * night
    print(
        f"whole home: {night / 1e6:.2f} MB a night; {year / 1e6:.0f} MB a year, extrapolated from "
        f"{WHOLE_NIGHTS} nights, which is {year / csv:.1f} times the CSV",
        flush=True,
    )


def _data_alone(log: pd.DataFrame) -> None:
    """Every night of the year is cleaned and stored, but no model is trained."""
    with scratch() as folder:
        site = sites.load(str(series_site(folder, "log", "log.csv", "face_methane")))
        experiment = runs.experiment(site.name, "")
        for night in range(1, YEAR + 1):
            job = ingestion.clean(site, [from_frame(log[: night * DAY], site)])
            began, opened = time.perf_counter(), runs.start(experiment, "night", {})
            training.log_data(runs.Run(opened.id, experiment, is_nightly=True), job, "0" * 64)
        last, stored = time.perf_counter() - began, _sizes()["data"]
    csv, parquet = len(log.to_csv(index=False)), len(job.record.to_parquet(compression="zstd"))
    print(
        f"data of {YEAR} nights: {stored / 1e6:.1f} MB, or {stored / YEAR / 1e3:.0f} kB a night; "
        f"{stored / csv:.2f} times the CSV ({csv / 1e6:.1f} MB) and {stored / parquet:.2f} times "
        f"one Parquet file ({parquet / 1e6:.1f} MB); the last night took {last:.1f} s to store"
    )


def _sizes() -> Counter[str]:
    """The bytes in the home, by kind. SQLite reuses its write-ahead files, so they are left out."""
    sizes: Counter[str] = Counter()
    for path in home().rglob("*"):
        if path.is_file() and not path.name.endswith(("-wal", "-shm")):
            parts = path.relative_to(home()).parts
            kind = next((KINDS[part] for part in parts if part in KINDS), "other")
            sizes[kind] += path.stat().st_size
    return sizes
