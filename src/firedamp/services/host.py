"""The program behind each server: `python -m firedamp.services.host KIND SOCKET PARENT`."""

import asyncio
import gc
import os
import shutil
import socket
import sys
from importlib.metadata import version
from typing import Any

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from firedamp.home import inside, lock, write_whole
from firedamp.processes import end_with_parent


def same_origin_only(app: ASGIApp) -> ASGIApp:
    """Refuse requests made by other sites' pages, and by names rebound to this machine.

    Prefect checks neither, and MLflow trusts a page on any local port.
    """

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            headers = Headers(scope=scope)
            host = headers.get("host", "")
            local = host.partition(":")[0] in ("127.0.0.1", "localhost")
            # MLflow's assistant runs programs here and calls language models, all without a login.
            allowed = local and "/mlflow/assistant" not in scope["path"]
            if not allowed or headers.get("origin", f"http://{host}") != f"http://{host}":
                refusal = PlainTextResponse("Only this server's own pages may call it.", 403)
                return await refusal(scope, receive, send)
        return await app(scope, receive, send)

    return guarded


def prefect_app(*, embedded: bool) -> Any:
    database, marker = inside("prefect", "prefect.db"), inside("prefect", "version")
    os.environ.pop("PREFECT_API_URL", None)
    os.environ.update(
        PREFECT_HOME=str(database.parent),
        PREFECT_SERVER_DATABASE_CONNECTION_URL=f"sqlite+aiosqlite:///{database}",
        PREFECT_SERVER_DATABASE_MIGRATE_ON_START="false",
        PREFECT_SERVER_DATABASE_TIMEOUT="60",
        PREFECT_SERVER_REGISTER_BLOCKS_ON_START="false",
        PREFECT_SERVER_UI_API_URL="/api",
        PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT="false",
        PREFECT_SERVER_UI_STATIC_DIRECTORY=str(database.parent / "ui"),
    )
    from prefect.server.api.server import create_app
    from prefect.server.database import provide_database_interface

    release = version("prefect")
    with lock("prefect"):
        if not marker.exists():
            # Whatever is there is from a first start that was cut short.
            for leftover in database.parent.glob("prefect.db*"):
                leftover.unlink()
        if (written_by := marker.read_text() if marker.exists() else None) != release:
            if written_by and not (backup := database.with_name(f"backup-{written_by}")).exists():
                backup.mkdir()
                for part in database.parent.glob("prefect.db*"):
                    shutil.copy(part, backup)
            asyncio.run(provide_database_interface().create_db())
            write_whole(marker, release)
    return create_app(ephemeral=embedded, final=True)


def main(kind: str, listener: str, parent: str) -> None:
    end_with_parent()
    if os.getppid() != int(parent):
        return
    # Importing makes millions of objects that all stay, so collecting meanwhile is wasted.
    gc.disable()
    if kind == "mlflow":
        from firedamp.tracking.server import mlflow_app

        app = mlflow_app()
    else:
        app = prefect_app(embedded=kind == "embedded")
    gc.freeze()
    gc.enable()
    config = uvicorn.Config(same_origin_only(app), log_level="warning", timeout_graceful_shutdown=3)
    uvicorn.Server(config).run([socket.socket(fileno=int(listener))])


if __name__ == "__main__":
    main(*sys.argv[1:])
