"""What a user would write instead of `firedamp train`. Arguments: table, folder, trials."""

# ruff: noqa: E402

import os
import sys

os.environ.update(
    DO_NOT_TRACK="1",
    MLFLOW_DISABLE_TELEMETRY="true",
    MLFLOW_MODEL_CATALOG_URI="",
    PREFECT_HOME=sys.argv[2],
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS="120",
)
os.chdir(sys.argv[2])

import mlflow
import optuna
import pandas as pd
from prefect import flow
from sklearn.model_selection import cross_val_score
from xgboost import XGBRegressor


@flow
def train(path: str, trials: int) -> None:
    x = pd.read_csv(path, dtype=float).drop(columns="face")[:20]
    y = x.pop("emission")

    def objective(trial: optuna.Trial) -> float:
        model = XGBRegressor(
            n_estimators=trial.suggest_int("n_estimators", 1, 500),
            learning_rate=trial.suggest_float("learning_rate", 0.001, 1),
            max_depth=trial.suggest_int("max_depth", 1, 10),
        )
        loss = -cross_val_score(model, x, y, scoring="neg_root_mean_squared_error").mean()
        with mlflow.start_run(nested=True):
            mlflow.log_params(trial.params)
            mlflow.log_metric("cv_rmse", loss)
        return float(loss)

    mlflow.set_tracking_uri("sqlite:///plain.db")
    with mlflow.start_run():
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
        study.optimize(objective, n_trials=trials)
        best = XGBRegressor(**study.best_params).fit(x, y)
        mlflow.xgboost.log_model(best, name="model", registered_model_name="plain")


train(sys.argv[1], int(sys.argv[3]))
