"""The data that a run was given: storing it, and getting a version's exact rows back."""

import json
import tempfile
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import Model as Manifest

from firedamp.inputs import sites
from firedamp.schemas.errors import InputError
from firedamp.tracking import registry
from firedamp.tracking.parts import PartStore, StoredTable
from firedamp.tracking.runs import Run
from firedamp.tracking.store import client

SNAPSHOT_TAG = "data_snapshot"
PLAIN_ROWS, PLAIN_LEDGER = "data/snapshot.parquet", "data/ledger.csv"


def log_snapshot(run: Run, rows: pd.DataFrame, ledger: pd.DataFrame) -> None:
    """Store what is new in the tables, and tag the run with the manifest that lists them."""
    store = PartStore(run.experiment)
    # Parquet cannot hold a column that mixes numbers with text.
    mixed = [name for name, kind in ledger.dtypes.items() if kind == "object"]
    tables = {"rows": rows, "ledger": ledger.astype(dict.fromkeys(mixed, "str"))}
    manifest = {name: store.save(table).model_dump() for name, table in tables.items()}
    name = store.put(json.dumps(manifest, separators=(",", ":")).encode(), ".json")
    run.log(tags={SNAPSHOT_TAG: f"{run.experiment}/{name}"})


def reference(run_id: str) -> dict[str, str]:
    """What a model keeps of its run's snapshot, so that it is found when the run is deleted."""
    tags = _data_run(run_id).data.tags
    return {SNAPSHOT_TAG: tags[SNAPSHOT_TAG]} if SNAPSHOT_TAG in tags else {}


def load_data(site: str, version: int | None = None, *, ledger: bool = False) -> pd.DataFrame:
    """Load the exact rows that a version was trained on, as they were after cleaning.

    Parameters
    ----------
    site : str
        A site's name or file.
    version : int, optional
        By default, the champion.
    ledger : bool, default False
        Load the list of the values that cleaning masked or filled, in place of the rows.

    Returns
    -------
    pandas.DataFrame
        What `firedamp check --out` (or `--ledger`) would have written on the day of training.

    Examples
    --------
    >>> firedamp.load_data("qianjiaying", 1).shape[0]  # doctest: +SKIP
    30
    """
    name = sites.name_of(site)
    if version is None and (version := registry.aliases(name).get("champion")) is None:
        registry.require(name)
        raise InputError(f"{name} has no champion: name a version.")
    with registry.downloaded(name, version, "/MLmodel") as path:
        model = Manifest.load(path)
    if not (snapshot := (model.metadata or {}).get(SNAPSHOT_TAG)):
        return _plain_file(name, version, model.run_id, PLAIN_LEDGER if ledger else PLAIN_ROWS)
    experiment, manifest = snapshot.split("/")
    store = PartStore(experiment)
    stored = json.loads(store.get(manifest))["ledger" if ledger else "rows"]
    return store.load(StoredTable.model_validate(stored))


def _data_run(run_id: str) -> Any:
    """The run that logged the data. For a model of `compare`, that is its run's parent."""
    run = client().get_run(run_id)
    parent = run.data.tags.get("mlflow.parentRunId")
    return client().get_run(parent) if parent and "data_sha256" not in run.data.params else run


def _plain_file(site: str, version: int, run_id: Any, file: str) -> pd.DataFrame:
    """Release 0.2.0 kept the data only in the run."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            path = client().download_artifacts(_data_run(run_id).info.run_id, file, folder)
        except MlflowException as error:
            if error.error_code not in registry.ABSENT:
                raise
            raise InputError(f"The data of {site} version {version} went with its run.") from None
        return pd.read_csv(path) if file == PLAIN_LEDGER else pd.read_parquet(path)
