"""One quick question to the registry. The home's own store answers without importing MLflow."""

import sqlite3
from contextlib import closing

from firedamp.core.addresses import mlflow_server
from firedamp.core.home import home


def live_version(site: str) -> int | None:
    """The champion's version: 0 if there are versions but no champion, and None if none at all."""
    if mlflow_server():
        from firedamp.tracking.registry import aliases, latest_version

        return aliases(site).get("champion", 0) if latest_version(site) else None
    if not (database := home() / "mlflow.db").exists():
        return None
    versions = "SELECT 0 FROM model_versions WHERE name = ? AND current_stage != 'Deleted_Internal'"
    champion = "SELECT version FROM registered_model_aliases WHERE name = ? AND alias = 'champion'"
    with closing(sqlite3.connect(database, timeout=60)) as db:
        found = db.execute(f"{champion} UNION {versions} ORDER BY 1 DESC", (site, site)).fetchone()
    return int(found[0]) if found else None
