"""Noticing flows that were killed, and closing the records that they left open.

A running flow has a mark in the home's `running/`, and holds the lock beside it. The system frees
the lock of a process that dies, so a mark whose lock is free is what a killed flow leaves.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import UUID

from filelock import FileLock, Timeout
from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterId
from prefect.exceptions import ObjectNotFound
from prefect.runtime import flow_run
from prefect.states import Crashed

from firedamp.core.home import home, inside, lock
from firedamp.tracking import runs
from firedamp.watch.alerts import alert


@contextmanager
def marked(site: str, kind: str) -> Iterator[None]:
    close_abandoned()
    with _held(mark := inside("running", f"{flow_run.id} {kind} {site}")):
        mark.touch()
        try:
            yield
        except BaseException:
            # If the store failed, the run is still open there: the mark then stays for the next.
            with suppress(Exception):
                runs.close_abandoned(str(flow_run.id))
                mark.unlink()
            raise
        mark.unlink()


def close_abandoned() -> None:
    """Close the records of killed flows in both servers, and say that they were killed."""
    with lock("running"):
        for mark in home().glob("running/*"):
            with suppress(Timeout), _held(mark):
                if mark.is_dir():  # Release 0.2.0 left one for a mistyped path.
                    shutil.rmtree(mark)
                elif mark.exists():
                    flow_run_id, kind, site = mark.name.split(" ", 2)
                    runs.close_abandoned(flow_run_id)
                    if _crash(UUID(flow_run_id)) and kind in ("retrain", "score"):
                        alert(site, f"{kind} failed", f"A {kind} run was killed.", "killed")
                    mark.unlink()


@contextmanager
def _held(mark: Path) -> Iterator[None]:
    (held := FileLock(path := inside("locks", mark.name))).acquire(timeout=0)
    try:
        yield
    finally:
        held.release()
        path.unlink(missing_ok=True)


def _crash(flow_run_id: UUID) -> bool:
    """Mark a flow run and its tasks as crashed, and say whether it had not ended by itself."""
    crashed: Any = Crashed(message="Its process was killed.")
    with get_client(sync_client=True) as prefect, suppress(ObjectNotFound):
        state = prefect.read_flow_run(flow_run_id).state
        own = FlowRunFilter(id=FlowRunFilterId(any_=[flow_run_id]))
        for task in prefect.read_task_runs(flow_run_filter=own):
            # A kill can come between a task's row and its state's, which is then missing.
            if not (task.state and task.state.is_final()):
                prefect.set_task_run_state(task.id, crashed, force=True)
        if state and state.is_final():
            return state.is_crashed()
        prefect.set_flow_run_state(flow_run_id, crashed, force=True)
    return True
