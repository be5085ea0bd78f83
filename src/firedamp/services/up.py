"""The servers of `firedamp up`, and the sites that it serves."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from filelock import Timeout

from firedamp import sites
from firedamp.home import home, write_whole
from firedamp.operations.alerts import alert
from firedamp.schemas.errors import InputError
from firedamp.schemas.site import Site
from firedamp.services.addresses import mlflow_server, prefect_server, up_lock
from firedamp.services.servers import Server, started


def sites_to_serve(given: Sequence[str]) -> list[Site]:
    """Those given, or else all that were trained here. A broken one of those stops no other."""
    served: dict[str, Site] = {}
    for site in given or sites.trained() or [sites.DEFAULT]:
        try:
            settings = sites.load(site)
        except InputError as error:
            if given:
                raise
            alert(site, "retrain failed", f"It is not scheduled. {error}", type(error).__name__)
            continue
        if served.setdefault(settings.name, settings) != settings:
            raise InputError(f"Two of the sites are named {settings.name}.")
        sites.remember(settings.name, site, None)
    return list(served.values())


@contextmanager
def servers_up(
    prefect_port: int, mlflow_port: int
) -> Iterator[tuple[list[Server], dict[str, str]]]:
    """Start each server that the environment does not name, and let other commands find them."""
    with ExitStack() as stack:
        try:
            stack.enter_context(up_lock().acquire(timeout=1))
        except Timeout:
            raise InputError(f"`firedamp up` is already running on {home()}.") from None
        (published := home() / "up.json").unlink(missing_ok=True)
        servers, api, mlflow = [], prefect_server(), mlflow_server()
        if api is None:
            servers.append(stack.enter_context(started("prefect", prefect_port)))
            api = f"{servers[-1].url}/api"
        if mlflow is None:
            servers.append(stack.enter_context(started("mlflow", mlflow_port)))
            mlflow = servers[-1].url
        for server in servers:
            server.wait()
        addresses = {
            "prefect_api": api,
            "prefect": api.removesuffix("/api"),
            "mlflow": mlflow.rpartition("@")[2],
        }
        write_whole(published, json.dumps(addresses))
        stack.callback(published.unlink, missing_ok=True)
        yield servers, addresses
