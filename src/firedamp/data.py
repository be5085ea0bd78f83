"""Ingest, validate and clean: the steps that need no model and no server."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from firedamp.exports import read_all, unit_faults
from firedamp.provenance import Provenance
from firedamp.reading import Table, from_frame
from firedamp.schemas.errors import InputError, suggestion
from firedamp.schemas.frames import faults, file_schema, target_schema
from firedamp.schemas.site import Site
from firedamp.series.cleaning import CleanSeries, clean_series
from firedamp.series.examples import side_sensors
from firedamp.series.simulator import SIMULATED_NOTE, simulate
from firedamp.sources import files
from firedamp.tables.cleaning import CleanTable, clean_table

Cleaned = CleanTable | CleanSeries


@dataclass(frozen=True)
class Ingested:
    sha256: str
    tables: list[Table]

    @property
    def provenance(self) -> Provenance:
        """What the files themselves tell a model."""
        return Provenance(
            hints={key: value for table in self.tables for key, value in table.settled.items()},
            units={name: unit for table in self.tables for name, unit in table.units.items()},
        )


def ingest(site: Site) -> list[Table]:
    if site.is_simulated:
        return [from_frame(simulate(), site)]
    return read_all(files(site.data.path), site)


def validate(site: Site, tables: Sequence[Table]) -> None:
    """Raise every fault of every file at once."""
    schema, found = file_schema(site), unit_faults(tables, {})
    for table in tables:
        found += [*table.faults, *faults(schema, table.frame, table.source)]
    if not site.data.long:
        headers = sorted({name for table in tables for name in table.frame})
        absent = [n for n, column in site.columns.items() if {n, *column.codes}.isdisjoint(headers)]
        # An ignored column may be gone for good, but a mistyped one would be trained on.
        others = set(headers) - {*site.data.ignore, site.data.target}
        absent += [
            n
            for n in site.data.ignore
            if n not in headers and get_close_matches(n, others, cutoff=0.8)
        ]
        found += [
            f'{tables[0].source}: there is no column "{name}". {suggestion(name, headers)}'
            for name in absent
        ]
    if found:
        raise InputError(*dict.fromkeys(found))


def clean(site: Site, tables: Sequence[Table]) -> Cleaned:
    units = {name: unit for table in tables for name, unit in table.units.items()}
    columns = site.columns | {
        name: site.column(name).model_copy(update={"unit": site.column(name).unit or unit})
        for name, unit in units.items()
    }
    site = site.model_copy(update={"columns": columns})
    cleaned = clean_series(site, tables) if site.is_series else clean_table(site, tables)
    if found := faults(target_schema(site), cleaned.target.to_frame(), tables[0].source):
        raise InputError(*found)
    return cleaned


def findings(tables: Sequence[Table], cleaned: Cleaned) -> list[str]:
    """What was chosen in reading and cleaning, in sentences."""
    rows = sum(len(table.frame) for table in tables)
    source = tables[0].source if len(tables) == 1 else f"{len(tables)} files"
    read = dict.fromkeys(note for table in tables for note in table.notes)
    notes = [f"Read {rows:,} rows from {source}.", *read, *cleaned.notes]
    if isinstance(cleaned, CleanSeries):
        notes += side_sensors(cleaned)[1]
    return [SIMULATED_NOTE, *notes[1:]] if cleaned.site.is_simulated else notes
