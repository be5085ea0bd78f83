"""Reading many files as one: for training, for a model, and for the newest readings alone."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any
from unicodedata import normalize

from firedamp.home import inside, write_whole
from firedamp.reading import Table, read_table
from firedamp.schemas.errors import InputError, NoRows
from firedamp.schemas.site import Site
from firedamp.series.readings import nanoseconds


def read_all(paths: Sequence[Path], site: Site, **options: Any) -> list[Table]:
    return _with_rows(_read(paths, site, **options).values(), paths)


def unit_faults(tables: Sequence[Table], known: Mapping[str, str]) -> list[str]:
    """The columns whose stated unit differs from the `known` one, or from another file's."""
    first, faults = dict(known), []
    for table in tables:
        for name, unit in table.units.items():
            if _plain(unit) != _plain(first.setdefault(name, unit)):
                faults.append(
                    f"{table.source}, column {name}: its unit is {unit}, but the site's other "
                    f"data is in {first[name]}. Convert it."
                )
    return faults


def read_recent(paths: Sequence[Path], history: int, site: Site, **options: Any) -> list[Table]:
    """Read only the files with readings in the last `history` nanoseconds of them all.

    Neither names nor dates of files say for certain what they hold, so each is read once, and the
    time of its last reading is kept in the home for as long as the file stays the same.
    """
    if len(paths) < 3:
        return read_all(paths, site, **options)
    rules = hashlib.sha256(site.data.model_dump_json().encode()).hexdigest()[:16]
    index = inside("cache", f"{rules}.json")
    known = json.loads(index.read_bytes()) if index.exists() else {}
    keys = {
        path: f"{path.absolute()} {(s := path.stat()).st_size} {s.st_ctime_ns}" for path in paths
    }
    new = [path for path in paths if keys[path] not in known]
    tables = _read(new, site, **options)
    ends = {path: known.get(keys[path], 0) for path in paths}
    ends |= {path: int(nanoseconds(table).max(initial=0)) for path, table in tables.items()}
    if new:
        write_whole(index, json.dumps({keys[path]: end for path, end in ends.items()}))
    since = max(ends.values()) - history
    recent = [path for path in paths if ends[path] >= since]
    tables |= _read([path for path in recent if path not in tables], site, **options)
    return _with_rows([tables[path] for path in recent if path in tables], paths)


def _read(
    paths: Sequence[Path], site: Site, hints: Mapping[str, str] | None = None, **options: Any
) -> dict[Path, Table]:
    """Read each file that has rows. One that is ambiguous alone is settled by the others."""
    tables: dict[Path, Table] = {}
    faults: list[str] = []
    for last_try in (False, True):
        for path in [path for path in paths if path not in tables]:
            try:
                tables[path] = read_table(path, site, hints=hints, **options)
                hints = {**tables[path].settled, **(hints or {})}
            except NoRows:
                # Each day's file begins like this.
                continue
            except InputError as error:
                faults += error.args * last_try
    if faults:
        raise InputError(*faults)
    return {path: tables[path] for path in paths if path in tables}


def _with_rows(tables: Iterable[Table], paths: Sequence[Path]) -> list[Table]:
    if found := list(tables):
        return found
    raise InputError(*(f"{path.name} is empty, or has a header but no rows." for path in paths))


def _plain(unit: str) -> str:
    return "".join(normalize("NFKC", unit).casefold().split())
