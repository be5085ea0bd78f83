"""What MLflow calls when it loads a registered model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from firedamp import models


@dataclass(frozen=True)
class Pyfunc:
    model: models.Model

    def predict(self, data: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        answers = models.predict(self.model, models.read(self.model, data), **(params or {}))
        if "warning" in answers:
            # MLflow's server cannot write pandas' own missing value as JSON.
            answers["warning"] = answers["warning"].to_numpy(object, na_value=None)
        return answers if self.model.site.is_series else answers.set_axis(data.index)

    def get_raw_model(self) -> models.Model:
        return self.model


def _load_pyfunc(path: str) -> Pyfunc:
    return Pyfunc(models.load(Path(path)))
