"""Messages to the webhook: one for each episode, however many runs see it."""

import json
import logging
import os
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from firedamp.core.home import inside, lock, write_whole

logger = logging.getLogger("firedamp")


def alert(site: str, kind: str, text: str, episode: str = "") -> bool:
    """Say `text`, unless this episode of its kind was announced. Return whether it now is.

    A message that could not be delivered opens no episode, so the next run sends it again.
    """
    logger.warning("%s: %s", site, text)
    with lock(f"alerts-{site}"):
        episodes = _episodes(site)
        announced = episodes.get(kind, ("\0",))[0] == episode or _send(site, kind, text)
        if announced:
            _save(site, episodes | {kind: (episode, time.time())})
    return announced


def all_clear(site: str, kind: str, quiet: timedelta = timedelta(0)) -> None:
    """End the episode once it has not been seen for `quiet`, so that a flicker is one episode."""
    with lock(f"alerts-{site}"):
        episodes = _episodes(site)
        if kind in episodes and time.time() - episodes.pop(kind)[1] >= quiet.total_seconds():
            _save(site, episodes)


def _send(site: str, kind: str, text: str) -> bool:
    if not (url := os.environ.get("FIREDAMP_WEBHOOK")):
        return False
    import httpx

    # The address is itself a secret, and httpx repeats it in its log and its errors.
    logging.getLogger("httpx").setLevel(logging.WARNING)
    now = datetime.now(UTC).isoformat(timespec="seconds")
    message = {"text": f"Firedamp, {site}: {text}"[:2000], "site": site, "kind": kind, "time": now}
    try:
        status = httpx.post(url, json=message, timeout=10).status_code
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        logger.error("The webhook could not be reached (%s).", type(error).__name__)
        return False
    if status >= 300:
        logger.error("The webhook answered %s.", status)
    return status < 300


def _episodes(site: str) -> dict[str, tuple[str, float]]:
    path = inside("alerts", f"{site}.json")
    return dict(json.loads(path.read_bytes())) if path.exists() else {}


def _save(site: str, episodes: dict[str, tuple[str, float]]) -> None:
    # On a full disk, messages repeat rather than stop.
    with suppress(OSError):
        write_whole(inside("alerts", f"{site}.json"), json.dumps(episodes))
