"""Moving the champion, and the one history of who moved it, when and why."""

import getpass
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from firedamp.core.home import lock
from firedamp.schemas.errors import InputError
from firedamp.tracking import registry, runs
from firedamp.tracking.store import client

# No site can take this name.
HISTORY = "Promotions (all sites)"
AUTOMATIC = "Firedamp"
Action = Literal["promoted", "rolled back", "removed"]


@dataclass(frozen=True)
class Change:
    when: str
    action: Action
    version: int | None
    who: str
    why: str


def history(site: str) -> list[Change]:
    """Oldest first. A move made in MLflow itself is noticed and recorded here."""
    with lock(f"aliases-{site}"):
        found = runs.search(HISTORY, f"params.site = '{site}'", 10_000, deleted=True)
        changes = [
            Change(p["when"], p["action"], int(p["version"]) or None, p["who"], p["why"])
            for p in sorted((run.data.params for run in found), key=lambda p: int(p["number"]))
        ]
        live = registry.aliases(site).get("champion")
        recorded = changes[-1].version if changes else None
        if live != recorded:
            action: Action = "promoted" if live else "removed"
            if live and live < next((c.version for c in changes[::-1] if c.version), 0):
                action = "rolled back"
            why = "The alias was changed outside Firedamp. The time is when that was noticed."
            changes.append(_record(site, len(changes), action, live, "someone in MLflow", why))
        return changes


def on_hold(changes: list[Change]) -> bool:
    """After a rollback, automatic promotion waits until a person promotes."""
    return bool(changes) and changes[-1].action != "promoted"


def enter(site: str, version: int) -> str:
    """Give a new version its alias, and return that: the very first is champion."""
    with lock(f"aliases-{site}"):
        if not history(site):
            _move(site, version, "promoted", AUTOMATIC, "The first version.")
            return "champion"
        if version > registry.aliases(site).get("challenger", 0):
            client().set_registered_model_alias(site, "challenger", str(version))
        return "challenger"


def promote_if_still(site: str, version: int, beaten: int | None, why: str) -> str | None:
    """Promote a winner unless a person has stepped in, and then say how."""
    with lock(f"aliases-{site}"):
        changes = history(site)
        if on_hold(changes):
            return "After a rollback, automatic promotion waits for a person."
        if changes[-1].version != beaten:
            return "The champion changed during the run, so the verdict no longer holds."
        _move(site, version, "promoted", AUTOMATIC, why)
        return None


def promote(site: str, version: int, why: str) -> Change:
    with lock(f"aliases-{site}"):
        older = version < (registry.aliases(site).get("champion") or 0)
        return _move(site, version, "rolled back" if older else "promoted", getpass.getuser(), why)


def rollback(site: str, why: str) -> Change:
    """Return to the champion before this one. Each further rollback goes further back."""
    registry.require(site)
    with lock(f"aliases-{site}"):
        reigns: list[int | None] = []
        for change in history(site):
            if change.action == "rolled back" and change.version in reigns:
                del reigns[reigns.index(change.version) :]
            reigns.append(change.version)
        existing = {int(v.version) for v in client().search_model_versions(f"name = '{site}'")}
        for version in reigns[-2::-1]:
            if version and version in existing and version != reigns[-1]:
                return _move(site, version, "rolled back", getpass.getuser(), why)
    raise InputError(f"{site} has no earlier champion to return to.")


def _move(site: str, version: int, action: Action, who: str, why: str) -> Change:
    # A version that cannot be loaded must never go live.
    registry.load(site, version)
    count, mlflow = len(history(site)), client()
    mlflow.set_registered_model_alias(site, "champion", str(version))
    change = _record(site, count, action, version, who, why)
    if registry.aliases(site).get("challenger") == version:
        mlflow.delete_registered_model_alias(site, "challenger")
    return change


def _record(
    site: str, count: int, action: Action, version: int | None, who: str, why: str
) -> Change:
    change = Change(datetime.now(UTC).isoformat(timespec="seconds"), action, version, who, why)
    experiment = runs.experiment(HISTORY, "Who made which version champion, when and why.")
    name = f"{site}: {action} to version {version}" if version else f"{site}: champion removed"
    with runs.closed(runs.start(experiment, name, {"mlflow.user": who})) as run:
        run.log({"site": site, "number": count + 1, **vars(change), "version": version or 0})
    return change
