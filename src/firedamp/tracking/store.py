"""The MLflow store: a server if the environment names one, and otherwise the home's own."""

import logging
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import mlflow
from mlflow import MlflowClient

from firedamp.core.addresses import mlflow_server
from firedamp.core.home import home, lock, write_whole

# Every place where MLflow stores a path in full.
PATH_COLUMNS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "logged_models": ["artifact_location"],
    "model_versions": ["source", "storage_location"],
}

logging.getLogger("mlflow").setLevel(logging.WARNING)
# It logs a traceback for each database error that it then raises anyway.
logging.getLogger("mlflow.store.db.utils").addFilter(lambda record: not record.exc_info)
# By default a dead server is retried for minutes, and each saved model probes its surroundings.
for _name, _value in {
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_SKIP_PIP_REQUIREMENTS_CHECK": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_UV_AUTO_DETECT": "false",
}.items():
    os.environ.setdefault(_name, _value)


def client() -> MlflowClient:
    uri = mlflow_server() or local_store()
    return MlflowClient(uri, uri)


def artifact_root() -> Path:
    return home() / "artifacts"


def local_store() -> str:
    """The URI of the home's store, created, upgraded or moved as needed."""
    database, marker = home() / "mlflow.db", home() / "mlflow.version"
    release = mlflow.__version__.rpartition(".")[0]
    with lock("mlflow"):
        written_by = marker.read_text() if marker.exists() else "unknown"
        if not database.exists():
            _build(database, None)
        elif written_by != release:
            shutil.copy(database, backup := database.with_suffix(f".{written_by}.backup"))
            _build(database, backup)
        if written_by != release:
            write_whole(marker, release)
        _rehome(database)
    return f"sqlite:///{database}"


def _build(database: Path, old: Path | None) -> None:
    """Create or migrate under another name: a migration cut short ruins a store for good."""
    for leftover in database.parent.glob("mlflow.*.partial*"):
        leftover.unlink()
    partial = database.with_suffix(f".{os.urandom(4).hex()}.partial")
    if old:
        shutil.copy(old, partial)
        command = [sys.executable, "-m", "mlflow", "db", "upgrade", f"sqlite:///{partial}"]
        subprocess.run(command, check=True, capture_output=True)
    else:
        from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

        SqlAlchemyStore(f"sqlite:///{partial}", artifact_root().as_uri()).engine.dispose()
        # What was trained into a store that is gone must be trained again.
        shutil.rmtree(home() / "trained", ignore_errors=True)
    partial.replace(database)


def _rehome(database: Path) -> None:
    """Point a home that was copied or moved at its own artifacts, not at the old place's."""
    with closing(sqlite3.connect(database, timeout=60)) as db, db:
        query = "SELECT artifact_location FROM experiments WHERE experiment_id = 0"
        old, new = db.execute(query).fetchone()[0].removesuffix("0"), artifact_root().as_uri() + "/"
        if old == new:
            return
        for table, columns in PATH_COLUMNS.items():
            for column in columns:
                db.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE substr({column}, 1, length(:old)) = :old",
                    {"old": old, "new": new},
                )
