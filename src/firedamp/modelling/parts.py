"""The fitted pieces of a predictor. They need neither scikit-learn nor Optuna to predict."""

from base64 import b64decode, b64encode
from typing import Annotated, Literal

import numpy as np
from pydantic import PlainSerializer, PlainValidator
from xgboost import Booster

from firedamp.stored import Floats, Stored, StoredFloats


def _booster(value: Booster | str) -> Booster:
    return value if isinstance(value, Booster) else Booster(model_file=bytearray(b64decode(value)))


class Line(Stored):
    weights: StoredFloats
    intercept: float

    def __call__(self, z: Floats) -> Floats:
        return z @ self.weights + self.intercept


class Reduction(Stored):
    """The columns that a regressor sees and, for PCA, the axes that they are projected on."""

    columns: tuple[int, ...]
    axes: StoredFloats | None = None

    def __call__(self, z: Floats) -> Floats:
        kept = z if len(self.columns) == z.shape[1] else z[:, list(self.columns)]
        return kept if self.axes is None else kept @ self.axes


class Trees(Stored):
    kind: Literal["trees"] = "trees"
    booster: Annotated[
        Booster,
        PlainValidator(_booster),
        PlainSerializer(lambda booster: b64encode(booster.save_raw("ubj")).decode()),
    ]

    def __call__(self, z: Floats) -> Floats:
        return np.asarray(self.booster.inplace_predict(z, validate_features=False), dtype=float)


class Network(Stored):
    kind: Literal["network"] = "network"
    activation: Literal["relu", "tanh"]
    weights: tuple[StoredFloats, ...]
    biases: tuple[StoredFloats, ...]

    def __call__(self, z: Floats) -> Floats:
        for weights, biases in zip(self.weights[:-1], self.biases[:-1], strict=True):
            z = z @ weights + biases
            z = np.tanh(z) if self.activation == "tanh" else np.maximum(z, 0)
        return (z @ self.weights[-1] + self.biases[-1])[:, 0]


class Kernel(Stored):
    """A support-vector regression with a radial kernel."""

    kind: Literal["kernel"] = "kernel"
    vectors: StoredFloats
    line: Line
    gamma: float

    def __call__(self, z: Floats) -> Floats:
        vectors = self.vectors.reshape(-1, z.shape[1])
        answers = []
        for rows in np.array_split(z, len(z) // 2000 + 1):
            squared = (rows**2).sum(1)[:, None] - 2 * rows @ vectors.T + (vectors**2).sum(1)
            answers.append(self.line(np.exp(-self.gamma * squared)))
        return np.concatenate(answers)


Corrector = Trees | Network | Kernel
