"""The program behind each server: `python -m firedamp.services.host KIND PORT PARENT`."""

import gc
import os
import socket
import sys


def main(kind: str, port: str, parent: str) -> None:
    """Open the port and print its number before the slow imports, so that the parent can go on."""
    try:
        listener = socket.create_server(("127.0.0.1", int(port)))
    except OSError as error:
        return print(error.strerror)
    # Without this, each answer waits 40 ms for the one before it to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(listener.getsockname()[1], flush=True)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    # Importing makes millions of objects that all stay, so collecting meanwhile is wasted.
    gc.disable()
    import uvicorn

    from firedamp.core.processes import exit_with
    from firedamp.services.apps import prefect_app, same_origin_only

    exit_with(int(parent))
    if kind == "mlflow":
        from firedamp.tracking.server import mlflow_app
    app = mlflow_app() if kind == "mlflow" else prefect_app(embedded=kind == "embedded")
    gc.freeze()
    gc.enable()
    config = uvicorn.Config(same_origin_only(app), log_level="warning", timeout_graceful_shutdown=3)
    uvicorn.Server(config).run([listener])


if __name__ == "__main__":
    main(*sys.argv[1:])
