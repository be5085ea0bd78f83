"""Whether there is anything new to train on, and how old the data is. Quick to import."""

import json
import time
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Literal, Self

from firedamp.core.addresses import mlflow_server
from firedamp.core.home import inside, write_whole
from firedamp.inputs.sources import data_hash, files, settings_hash
from firedamp.schemas.site import Site, duration
from firedamp.watch.alerts import alert, all_clear


@dataclass(frozen=True)
class Retrained:
    outcome: Literal["skipped", "promoted", "challenger", "rejected"]
    reason: str
    version: int | None
    stale: bool


@dataclass(frozen=True)
class Stamp:
    """What the last training of a site saw. It saves asking MLflow, which takes seconds to load."""

    store: str | None
    settings: str
    data: str
    newest: float | None
    """A series' last reading, in seconds since 1970."""

    @classmethod
    def last(cls, site: str) -> Self | None:
        path = inside("trained", f"{site}.json")
        return cls(**json.loads(path.read_bytes())) if path.exists() else None


def stamp(site: Site, data: str, newest: datetime | None) -> None:
    seen = Stamp(_store(), settings_hash(site), data, newest.timestamp() if newest else None)
    write_whole(inside("trained", f"{site.name}.json"), json.dumps(asdict(seen)))


def skipped(site: Site) -> Retrained | None:
    """The outcome of a retraining that has nothing new, if this one has not."""
    last = Stamp.last(site.name)
    now = (_store(), settings_hash(site), data_hash(site))
    if not last or (last.store, last.settings, last.data) != now:
        return None
    stale = warn_if_stale(site)
    reason = f"Neither the data nor the settings have changed. {stale}"
    return Retrained("skipped", reason.strip(), None, bool(stale))


def newest(site: Site) -> float | None:
    """When a series' last reading that training saw was taken, or a table was last saved."""
    if site.is_simulated:
        return None
    if (last := Stamp.last(site.name)) and last.newest:
        return last.newest
    return max(path.stat().st_mtime for path in files(site.data.path))


def warn_if_stale(site: Site) -> str:
    """Alert if the data is older than the site allows, and return what was said."""
    then = newest(site)
    age = timedelta(seconds=time.time() - then if then else 0)
    if not site.max_age or age <= duration(site.max_age):
        all_clear(site.name, "stale data")
        return ""
    text = f"The newest data is {in_words(age)} old, and the site allows {site.max_age}."
    text += " Is an export missing?"
    alert(site.name, "stale data", text, episode=str(then))
    return text


def in_words(span: timedelta) -> str:
    seconds = abs(span.total_seconds())
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{seconds:.0f} seconds"


def _store() -> str | None:
    """The store's address, less any login."""
    return (mlflow_server() or "").rpartition("@")[2] or None
