"""Commands that show and move the champion, and that answer for its past."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from firedamp.cli import output
from firedamp.cli.options import Json, Reason, SiteArgument
from firedamp.schemas.errors import InputError

if TYPE_CHECKING:
    from firedamp.tracking.promotion import Change


def status(
    site: SiteArgument = "qianjiaying",
    target: Annotated[str | None, Option(hidden=True)] = None,
    json: Json = False,
) -> None:
    """Show the champion, the challenger and its verdict, the last run and the age of the data."""
    from firedamp.operations.status import status_of

    found = status_of(site)
    if json:
        return output.as_json(found)
    output.say(found.lines())
    if found.history:
        import pandas as pd

        output.table(pd.DataFrame(found.history), "History:")


def promote(
    site: SiteArgument,
    version: Annotated[int, Argument(min=1, help="The version to make champion.")],
    reason: Reason = "",
    json: Json = False,
) -> None:
    """Make a version the champion."""
    from firedamp.sites import name_of
    from firedamp.tracking import promotion

    _moved(name := name_of(site), promotion.promote(name, version, reason), json)


def rollback(site: SiteArgument, reason: Reason = "", json: Json = False) -> None:
    """Return to the previous champion. Automatic promotion then waits for a person."""
    from firedamp.sites import name_of
    from firedamp.tracking import promotion

    _moved(name := name_of(site), promotion.rollback(name, reason), json)


def why(
    site: SiteArgument,
    time: Annotated[
        str | None,
        Argument(
            help="Such as 2027-01-02T14:30, by this machine's clock unless it has an offset. "
            "By default, now."
        ),
    ] = None,
    json: Json = False,
) -> None:
    """Show what was predicted at a time, from which inputs, by which version, and who chose it."""
    from datetime import datetime

    from firedamp.operations.record import standing_at
    from firedamp.sites import name_of
    from firedamp.tracking.promotion import history

    try:
        # A day alone means its end.
        when = (
            datetime.fromisoformat(f"{time}T23:59:59" if len(time) == 10 else time)
            if time
            else datetime.now()
        )
    except ValueError:
        raise InputError(f'"{time}" is not a time. Write it as 2027-01-02T14:30.') from None
    if (entry := standing_at(name := name_of(site), when)) is None:
        raise InputError(f"No prediction of {name} was kept up to {when:%Y-%m-%d %H:%M:%S}.")
    chosen = [c for c in history(name) if c.version == entry.version]
    change = next(
        (c for c in chosen[::-1] if datetime.fromisoformat(c.when) <= entry.made_at),
        chosen[0] if chosen else None,
    )
    if json:
        return output.as_json(vars(entry) | {"made_champion": change})
    made = (
        f"At {entry.made_at.astimezone():%Y-%m-%d %H:%M:%S %Z}, "
        f"version {entry.version} predicted from {entry.source}."
    )
    output.say(
        [
            made,
            f"It was {change.action} by {change.who} at {change.when}. {change.why}"
            if change
            else "It was never champion.",
        ]
    )
    shares = entry.answers.filter(regex="^(baseline|contribution_)")
    output.table(entry.answers.drop(columns=shares.columns), "Prediction:")
    output.table(
        entry.answers.filter(["horizon"]).join(
            shares.rename(columns=lambda c: c.removeprefix("contribution_")), rsuffix=" "
        ),
        "Contributions, which add up to it:",
    )
    shown = entry.inputs.tail(10) if "horizon" in entry.answers else entry.inputs
    output.table(shown, f"Inputs ({len(shown)} of {len(entry.inputs)} rows; --json gives all):")


def _moved(site: str, change: "Change", json: bool) -> None:
    if json:
        return output.as_json({"site": site, "champion": change.version} | asdict(change))
    output.say([f"Version {change.version} is now the champion of {site}."])
    if change.action == "rolled back":
        output.say(["Automatic promotion waits until a person promotes a version."])
