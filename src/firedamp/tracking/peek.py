"""One quick question to the registry. The home's own store answers without importing MLflow."""

import sqlite3
from contextlib import closing

from firedamp.core.addresses import mlflow_server
from firedamp.core.home import home


def has_versions(site: str) -> bool:
    if mlflow_server():
        from firedamp.tracking.registry import latest_version

        return latest_version(site) is not None
    if not (database := home() / "mlflow.db").exists():
        return False
    query = "SELECT 1 FROM model_versions WHERE name = ? AND current_stage != 'Deleted_Internal'"
    with closing(sqlite3.connect(database, timeout=60)) as db:
        return db.execute(query, (site,)).fetchone() is not None
