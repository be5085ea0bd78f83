"""The servers of `firedamp up`."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from filelock import Timeout

from firedamp.core.addresses import mlflow_server, prefect_server, up_lock
from firedamp.core.home import home, write_whole
from firedamp.schemas.errors import InputError
from firedamp.services.servers import Server, started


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
