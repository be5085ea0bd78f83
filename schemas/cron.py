"""Cron lines, read by the parser with which Prefect runs them."""

from datetime import datetime, timedelta
from functools import cache
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any


def next_time(line: str, after: datetime) -> datetime:
    """When the line next falls due. Both times are on the wall clock, without a zone."""
    due: datetime = _croniter()(line, after).get_next(datetime)
    return due


def check(line: str) -> None:
    """Raise a ValueError unless Prefect can run the line, and it can be meant."""
    try:
        if "r" in line.lower().split():
            raise ValueError("Prefect takes no random fields")
        first = next_time(line, datetime.now())
        if next_time(line, first) - first <= timedelta(seconds=1):
            raise ValueError("its sixth field is the seconds, so it would run every second")
    except ValueError as error:
        raise ValueError(f'"{line}" is not a cron schedule: {error}') from None


@cache
def _croniter() -> Any:
    """Prefect's copy of croniter, loaded from its file: importing Prefect takes a second."""
    prefect: Any = find_spec("prefect")
    path = Path(prefect.origin).parent / "_vendor" / "croniter" / "croniter.py"
    spec: Any = spec_from_file_location("prefect_croniter", path)
    spec.loader.exec_module(module := module_from_spec(spec))
    return module.croniter
