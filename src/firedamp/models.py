"""A model of either kind: how it is stored, and how it answers a frame or files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from pydantic import Field, TypeAdapter

from firedamp.exports import read_all, read_recent, unit_faults
from firedamp.reading import Table, from_frame
from firedamp.schemas.errors import InputError
from firedamp.series.model import SeriesModel, newest
from firedamp.tables.model import TableModel

Model = TableModel | SeriesModel


def load(path: Path) -> Model:
    adapter: TypeAdapter[Model] = TypeAdapter(Annotated[Model, Field(discriminator="kind")])
    return adapter.validate_json(path.read_bytes())


def read(
    model: Model, source: pd.DataFrame | Sequence[Path], *, latest: bool = False
) -> list[Table]:
    """Read a model's input by the rules of its site."""
    columns: dict[str, Any] = {"numbers": model.numbers, "texts": model.texts, "only": True}
    columns["hints"] = model.provenance.hints
    if isinstance(source, pd.DataFrame):
        tables = [from_frame(source, model.site, **columns)]
    elif latest and isinstance(model, SeriesModel):
        tables = read_recent(source, model.history, model.site, **columns)
    else:
        tables = read_all(source, model.site, **columns)
    faults = [fault for table in tables for fault in table.faults]
    if faults := faults + unit_faults(tables, model.provenance.units):
        raise InputError(*faults)
    return tables


def predict(
    model: Model, tables: Sequence[Table], *, latest: bool = False, explain: bool = False
) -> pd.DataFrame:
    """The columns of `firedamp predict`."""
    if faults := [
        f'{table.source}: there is no column "{name}", which the model needs.'
        for table in tables
        for name in model.required
        if name not in table.frame
    ]:
        raise InputError(*faults)
    if isinstance(model, SeriesModel):
        return model.predict(tables, explain=explain, since=newest(tables) if latest else None)
    if latest:
        raise InputError(f"--latest is for series, and {model.site.name} is a table.")
    return model.predict(pd.concat([table.frame for table in tables]), explain=explain)
