"""A model as an MLflow pyfunc: JSON for what was learnt, source for the code, and no pickle."""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mlflow.pyfunc
import pandas as pd
from mlflow.entities import LoggedModelOutput
from mlflow.models import Model as Manifest
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, ColSpec, ParamSchema, ParamSpec, Schema

import firedamp
from firedamp import models
from firedamp.reading import Table
from firedamp.tracking.runs import Run
from firedamp.tracking.store import client

REQUIREMENTS = (
    *("charset-normalizer", "cronsim", "filelock", "mlflow", "numpy", "pandas", "pyarrow"),
    *("pydantic", "python-calamine", "xgboost-cpu"),
)
NOT_NEEDED_TO_PREDICT = shutil.ignore_patterns(
    *(
        "__pycache__",
        "cli",
        "conf",
        "evaluation",
        "flows",
        "operations",
        "report",
        "sampler",
        "services",
    ),
    *("tasks", "tuning"),
)
EXAMPLE_ROWS = 40


def log_model(
    run: Run,
    model: models.Model,
    tables: Sequence[Table],
    params: Mapping[str, Any],
    metrics: Mapping[str, float],
) -> str:
    """Log the model with its metrics, and return its id. It is ready only once it is whole."""
    mlflow_client, name = client(), model.site.training.recipe
    logged = mlflow_client.create_logged_model(
        run.experiment, name, run.id, params={key: str(v)[:6000] for key, v in params.items()}
    )
    example, signature = _described(model, tables)
    with tempfile.TemporaryDirectory() as scratch:
        data, code, saved = (Path(scratch, part) for part in ("model.json", "firedamp", "model"))
        data.write_text(model.model_dump_json(), encoding="utf-8")
        root = Path(firedamp.__file__).parent
        shutil.copytree(root, code, ignore=NOT_NEEDED_TO_PREDICT)
        mlflow.pyfunc.save_model(
            saved,
            loader_module="firedamp.tracking.pyfunc",
            data_path=str(data),
            code_paths=[str(code)],
            mlflow_model=Manifest(run_id=run.id, model_id=logged.model_id),
            signature=signature,
            input_example=example,
            pip_requirements=[f"{name}=={version(name)}" for name in REQUIREMENTS],
        )
        mlflow_client.log_model_artifacts(logged.model_id, str(saved))
    mlflow_client.log_outputs(run.id, [LoggedModelOutput(logged.model_id, 0)])
    run.log(metrics=metrics, model_id=logged.model_id)
    mlflow_client.finalize_logged_model(logged.model_id, "READY")
    return str(logged.model_id)


def _described(model: models.Model, tables: Sequence[Table]) -> tuple[pd.DataFrame, ModelSignature]:
    table, data = tables[-1], model.site.data
    example = table.frame.filter([*model.numbers, *model.texts]).tail(EXAMPLE_ROWS)
    inputs: list[Any] = [ColSpec(AnyType(), name) for name in data.time]
    if table.time is not None:
        example = _time_columns(table.time.tail(EXAMPLE_ROWS), data.time).join(example)
    for name in (*model.numbers, *model.texts):
        values = table.frame.get(name)
        # pandas reads whole numbers as int64 and codes as numbers, and MLflow lets neither pass
        # for a double or a string. The model checks such columns itself.
        loose = name in model.texts or values is None or not (values.iloc[:10_000] % 1).any()
        inputs.append(ColSpec(AnyType() if loose else "double", name, name in model.required))

    answers = models.predict(model, models.read(model, example))
    kinds = {"time": "datetime", "horizon": "string", "status": "string", "warning": "boolean"}
    options = ["explain", "latest"] if model.site.is_series else ["explain"]
    return example, ModelSignature(
        Schema(inputs),
        Schema([ColSpec(kinds.get(name, "double"), name) for name in answers]),
        ParamSchema([ParamSpec(name, "boolean", False) for name in options]),
    )


def _time_columns(time: pd.Series, names: Sequence[str]) -> pd.DataFrame:
    """Times spread over as many columns as the site's files have."""
    parts = {1: ["%Y-%m-%d %H:%M:%S%z"], 2: ["%Y-%m-%d", "%H:%M:%S"]}
    formats = parts.get(len(names), ["%Y", "%m", "%d", "%H", "%M", "%S"])
    return pd.DataFrame(
        {name: time.dt.strftime(f) for name, f in zip(names, formats, strict=False)}
    )
