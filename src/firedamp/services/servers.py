"""Server processes on loopback, which end when the command that started them does."""

import os
import secrets
import socket
import subprocess
import sys
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Literal

from firedamp.home import inside
from firedamp.schemas.errors import InputError
from firedamp.services.addresses import prefect_server

SECONDS_TO_START, SECONDS_TO_STOP = 300, 20


@dataclass(frozen=True)
class Server:
    kind: str
    url: str
    process: subprocess.Popen[bytes]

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
def started(
    kind: Literal["embedded", "prefect", "mlflow"],
    port: int = 0,
    env: Mapping[str, str] | None = None,
) -> Iterator[Server]:
    """Start a server without waiting for it. Port 0 is any free one."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"Port {port}: {error.strerror}. Choose another with --{kind}-port."
        ) from None
    # A proxy cannot reach this machine's loopback, and must not see its traffic.
    if "127.0.0.1" not in (bypass := os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")):
        os.environ["no_proxy"] = os.environ["NO_PROXY"] = f"{bypass},127.0.0.1".strip(",")
    with listener, inside("logs", f"{kind}.log").open("ab") as log:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        process = subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-m",
                "firedamp.services.host",
                kind,
                str(listener.fileno()),
                str(os.getpid()),
            ],
            env={**os.environ, **(env or {})},
            pass_fds=[listener.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            # Ctrl-C must not reach it before the flow has told it what happened.
            start_new_session=True,
        )
    try:
        yield Server(kind, url, process)
    finally:
        try:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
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
        started("embedded", env={"PREFECT_SERVER_API_AUTH_STRING": login}) as server,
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
