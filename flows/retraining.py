"""What the schedule runs each night."""

from typing import Any

from prefect import State
from prefect.states import Completed, Failed

from firedamp.core.home import lock
from firedamp.flows.running import flow, unattended
from firedamp.flows.training import train
from firedamp.inputs import sites
from firedamp.tracking.promotion import promote_if_still
from firedamp.watch.alerts import alert, all_clear
from firedamp.watch.freshness import Retrained, skipped, warn_if_stale


@flow
def retrain(site: str, target: str | None = None) -> Retrained:
    """Train if anything changed, and promote a clear win if the site allows that.

    Args:
        site: A site's name, a site file, or a data file.
        target: For a data file, the column to predict.

    Returns:
        The `outcome` with its `reason`, the new `version`, and whether the data is `stale`.

    Example:
        retrain("east-wing").outcome
    """
    return _retrained(site, target)


@flow
def nightly(site: str) -> State[Any]:
    """Retrain on schedule. The run's state names the outcome, and stale data fails it."""
    result = _retrained(site, None)
    if result.stale:
        return Failed(name="Stale data", message=f"{result.outcome}: {result.reason}")
    return Completed(name=result.outcome.capitalize(), message=result.reason)


def _retrained(site: str, target: str | None) -> Retrained:
    name = sites.label_of(site)
    with unattended(name, "retrain"), lock(f"retrain-{name}"):
        settings = sites.load(site, target)
        if nothing_new := skipped(settings):
            return nothing_new
        trained = train(site, target)
        outcome: Any = "promoted" if trained.alias == "champion" else "challenger"
        reason = trained.reason
        if trained.verdict in ("worse", "vetoed"):
            outcome = "rejected"
            alert(name, "rejected", f"Version {trained.version} was rejected. {reason}")
        else:
            all_clear(name, "rejected")
        if trained.verdict == "better" and settings.retrain.promotion == "auto":
            obstacle = promote_if_still(name, trained.version, trained.champion, reason)
            outcome, reason = (
                ("challenger", f"{reason} {obstacle}") if obstacle else ("promoted", reason)
            )
        stale = warn_if_stale(settings)
        return Retrained(outcome, f"{reason} {stale}".strip(), trained.version, bool(stale))
