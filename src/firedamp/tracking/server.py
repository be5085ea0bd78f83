"""MLflow's interface over the home's store, in one process where `mlflow server` takes many."""

import os
from typing import Any

from firedamp.tracking.store import artifact_root, local_store


def mlflow_app() -> Any:
    uri = local_store()
    # These are how `mlflow server` configures its workers, which is why MLflow's release is pinned.
    os.environ.update(
        _MLFLOW_SERVER_FILE_STORE=uri,
        _MLFLOW_SERVER_REGISTRY_STORE=uri,
        _MLFLOW_SERVER_ARTIFACT_ROOT=artifact_root().as_uri(),
        MLFLOW_TRACKING_URI=uri,
        MLFLOW_ENABLE_AI_GATEWAY="false",
        MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
    )
    from mlflow.server.fastapi_app import app

    return app
