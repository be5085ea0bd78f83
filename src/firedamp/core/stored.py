"""The base of everything that a registered model stores, as JSON and never as pickle."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, PlainSerializer, PlainValidator

from firedamp.schemas.frozen import Frozen

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

StoredFloats = Annotated[
    Floats,
    PlainValidator(lambda values: np.asarray(values, dtype=float)),
    PlainSerializer(lambda values: values.tolist()),
]


class Stored(Frozen):
    """A frozen value that survives a round trip through JSON to the last bit."""

    model_config = ConfigDict(arbitrary_types_allowed=True, ser_json_inf_nan="constants")
