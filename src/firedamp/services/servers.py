"""Server processes on loopback, which end when the command that started them does."""

import os
import secrets
import sys
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired
from typing import IO, Literal, cast

from firedamp.core.addresses import prefect_server
from firedamp.core.home import inside
from firedamp.schemas.errors import InputError

Kind = Literal["embedded", "prefect", "mlflow"]
HOST = "firedamp.services.host"
SECONDS_TO_START, SECONDS_TO_STOP = 300, 20


@dataclass(frozen=True)
class Server:
    kind: str
    url: str
    process: Popen[bytes]

    def wait(self) -> None:
        """The port is open from the start, so one request waits until the server answers."""
        path = "/health" if self.kind == "mlflow" else "/api/health"
        try:
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            direct.open(self.url + path, timeout=SECONDS_TO_START).close()
        except OSError:
            log = inside("logs", f"{self.kind}.log")
            raise RuntimeError(f"The {self.kind} server did not start. See {log}.") from None


@contextmanager
def started(kind: Kind, port: int = 0, **variables: str) -> Iterator[Server]:
    """Start a server without waiting for it. Port 0 is any free one."""
    # A proxy cannot reach this machine's loopback, and must not see its traffic.
    if "127.0.0.1" not in (bypass := os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")):
        os.environ["no_proxy"] = os.environ["NO_PROXY"] = f"{bypass},127.0.0.1".strip(",")
    env = os.environ | variables
    command = [sys.executable, "-P", "-m", HOST, kind, str(port), str(os.getpid())]
    with inside("logs", f"{kind}.log").open("ab") as log:
        # In a session of its own, Ctrl-C does not reach it before the flow has told it so.
        process = Popen(
            command, stdin=DEVNULL, stdout=PIPE, stderr=log, env=env, start_new_session=True
        )
    try:
        with cast(IO[bytes], process.stdout) as answer:
            bound = answer.readline().decode().strip()
        if not bound.isdigit():
            raise InputError(f"Port {port}: {bound}. Choose another with --{kind}-port.")
        yield Server(kind, f"http://127.0.0.1:{bound}", process)
    finally:
        try:
            process.terminate()
            with suppress(TimeoutExpired):
                process.wait(SECONDS_TO_STOP)
        finally:
            process.kill()
            process.wait()


_embedded: list[Server] = []


@contextmanager
def prefect_api() -> Iterator[Server | None]:
    """Point the environment at a Prefect API: one that is up, or else an embedded one, returned.

    Entering this before importing Prefect lets the server start while the imports run.
    """
    if url := prefect_server():
        with _environment(PREFECT_API_URL=url):
            yield _embedded[-1] if _embedded else None
        return
    login = f"firedamp:{secrets.token_urlsafe()}"
    with (
        started("embedded", PREFECT_SERVER_API_AUTH_STRING=login) as server,
        _environment(PREFECT_API_URL=f"{server.url}/api", PREFECT_API_AUTH_STRING=login),
    ):
        _embedded.append(server)
        try:
            yield server
        finally:
            _embedded.pop()


@contextmanager
def _environment(**values: str) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
        os.environ.update(before)
