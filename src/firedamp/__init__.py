"""Methane prediction for coal mines."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from firedamp.estimator import EmissionRegressor
    from firedamp.sampler import WOASampler

__all__ = ["EmissionRegressor", "WOASampler"]

_HOMES = {"EmissionRegressor": "firedamp.estimator", "WOASampler": "firedamp.sampler"}

# MLflow and Prefect read these when first imported, and child processes inherit them.
for _name, _value in {
    "DO_NOT_TRACK": "1",
    "MLFLOW_DISABLE_AGENT_HINT": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
}.items():
    os.environ.setdefault(_name, _value)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'firedamp' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
