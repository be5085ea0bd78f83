"""Reading many files as one: for training, for a model, and for the newest readings alone."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from firedamp.home import inside, write_whole
from firedamp.reading import Table, read_table
from firedamp.schemas.errors import InputError
from firedamp.schemas.site import Site
from firedamp.series.readings import nanoseconds


def read_all(
    paths: Sequence[Path], site: Site, hints: Mapping[str, str] | None = None, **options: Any
) -> list[Table]:
    """Read each file. One that is ambiguous alone is settled by what the others prove."""
    tables: dict[Path, Table] = {}
    faults: list[str] = []
    for last_try in (False, True):
        for path in paths:
            if path not in tables:
                try:
                    tables[path] = read_table(path, site, hints=hints, **options)
                except InputError as error:
                    faults += error.args * last_try
                else:
                    hints = {**tables[path].settled, **(hints or {})}
    if faults:
        raise InputError(*faults)
    return [tables[path] for path in paths]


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
    tables = dict(zip(new, read_all(new, site, **options), strict=True))
    ends = {path: known.get(keys[path], 0) for path in paths}
    ends |= {path: int(nanoseconds(table).max(initial=0)) for path, table in tables.items()}
    if new:
        write_whole(index, json.dumps({keys[path]: end for path, end in ends.items()}))
    since = max(ends.values()) - history
    recent = [path for path in paths if ends[path] >= since]
    unread = [path for path in recent if path not in tables]
    tables.update(zip(unread, read_all(unread, site, **options), strict=True))
    return [tables[path] for path in recent]
