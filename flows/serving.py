"""The long-running part of `firedamp up`: run what falls due, and keep the records straight."""

import asyncio
import logging
import signal
from collections.abc import Callable, Sequence

from prefect.runner import Runner

from firedamp.core.home import inside
from firedamp.flows.abandoned import close_abandoned
from firedamp.flows.deployments import deploy, note_up_time
from firedamp.flows.running import connected
from firedamp.schemas.site import Site
from firedamp.services.servers import Server
from firedamp.tracking.promotion import history
from firedamp.watch.alerts import alert

SECONDS_BETWEEN_ROUNDS = 15


def serve(sites: Sequence[Site], servers: Sequence[Server], ready: Callable[[], None]) -> None:
    """Serve the sites' deployments until SIGINT or SIGTERM, or until one of the servers dies."""
    with connected():
        asyncio.run(_serve(sites, servers, ready))


async def _serve(
    sites: Sequence[Site], servers: Sequence[Server], ready: Callable[[], None]
) -> None:
    runner = Runner("firedamp", query_seconds=3, limit=None)
    # Prefect's choice is under /tmp/runner_storage, which only the first user to make it can write.
    runner._tmp_dir = inside("prefect", "runner")
    for site in sites:
        await deploy(runner, site)
    running, stop = asyncio.create_task(runner.start()), asyncio.Event()
    while not (runner.started or running.done()):
        await asyncio.sleep(0.05)
    loop = asyncio.get_running_loop()
    for how in (signal.SIGINT, signal.SIGTERM):
        signal.signal(how, lambda *_: loop.call_soon_threadsafe(stop.set))
    ready()
    stopped = asyncio.create_task(stop.wait())
    try:
        while not stop.is_set():
            dead = [server.kind for server in servers if server.process.poll() is not None]
            if dead or running.done():
                text = f"The {[*dead, 'schedule'][0]} server died, so nothing is scheduled."
                for site in sites:
                    alert(site.name, "stopped", text, str(id(stop)))
                raise RuntimeError(text)
            await asyncio.to_thread(_round, sites)
            await asyncio.wait(
                [running, stopped], timeout=SECONDS_BETWEEN_ROUNDS, return_when="FIRST_COMPLETED"
            )
    finally:
        if not running.done():
            await runner.astop()
        await running


def _round(sites: Sequence[Site]) -> None:
    try:
        for site in sites:
            note_up_time(site)
        close_abandoned()
        for site in sites:
            history(site.name)
    except Exception as error:
        logging.getLogger("firedamp").warning("The records could not be checked: %s", error)
