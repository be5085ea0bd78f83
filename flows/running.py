"""What every flow runs inside: a Prefect API, an MLflow run, and a mark that shows if it died."""

import fcntl
import getpass
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from prefect import Flow, get_client, settings
from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterId
from prefect.context import FlowRunContext
from prefect.events.worker import EventsWorker
from prefect.exceptions import ObjectNotFound
from prefect.logging.handlers import APILogWorker
from prefect.runtime import flow_run
from prefect.states import Crashed

from firedamp.home import home, inside, lock
from firedamp.operations.alerts import alert, all_clear
from firedamp.schemas.site import Site
from firedamp.services.servers import prefect_api
from firedamp.tracking import runs
from firedamp.tracking.training import log_settings

P = ParamSpec("P")
R = TypeVar("R")


class _Flow(Flow[P, R]):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if FlowRunContext.get():
            return super().__call__(*args, **kwargs)
        with connected():
            return super().__call__(*args, **kwargs)


def flow(function: Callable[P, R]) -> Flow[P, R]:
    """Like Prefect's decorator, but the flow finds or starts the home's own server."""
    return _Flow(function, flow_run_name=lambda: f"{flow_run.flow_name} {_site_in_name()}".strip())


@contextmanager
def connected() -> Iterator[None]:
    with prefect_api() as embedded:
        if embedded:
            embedded.wait()
        address: dict[Any, str | None] = {
            settings.PREFECT_API_URL: os.environ["PREFECT_API_URL"],
            settings.PREFECT_API_AUTH_STRING: os.environ.get("PREFECT_API_AUTH_STRING"),
        }
        with settings.temporary_settings(address):
            try:
                yield
            finally:
                # Task states and logs are sent in the background, and the server is about to stop.
                if embedded:
                    EventsWorker.drain_all(timeout=10)
                    APILogWorker.drain_all(timeout=10)


@contextmanager
def recorded(site: Site, kind: str) -> Iterator[runs.Run]:
    """The flow's MLflow run."""
    with marked(site.name, kind):
        experiment = runs.experiment(site.name, site.description)
        tags = {"kind": kind, runs.FLOW_RUN_TAG: str(flow_run.id), "mlflow.user": getpass.getuser()}
        tags["mlflow.source.name"] = f"firedamp {kind}"
        name = f"{kind} {site.training.recipe}" if kind == "train" else kind
        with runs.closed(runs.start(experiment, name, tags)) as run:
            log_settings(run, site)
            yield run


@contextmanager
def unattended(site: str, kind: str) -> Iterator[None]:
    """Nobody watches this flow, so its failure goes to the webhook."""
    try:
        with marked(site, kind):
            yield
    except Exception as error:
        alert(
            site, f"{kind} failed", f"The {kind} run failed. {error}"[:2000], type(error).__name__
        )
        raise
    all_clear(site, f"{kind} failed")


@contextmanager
def marked(site: str, kind: str) -> Iterator[None]:
    """Hold a file while the flow runs. One that nobody holds is what a killed flow leaves."""
    close_abandoned()
    path = inside("running", f"{flow_run.id} {kind} {site}")
    with lock("running"):
        mark = path.open("w")
        fcntl.flock(mark, fcntl.LOCK_EX)
    with mark:
        try:
            yield
        except BaseException:
            # If the store failed, the run is still open there: the mark then stays for the next.
            with suppress(Exception):
                runs.close_abandoned(str(flow_run.id))
                path.unlink()
            raise
        path.unlink()


def close_abandoned() -> None:
    """Close the records of killed flows in both servers, and say that they were killed."""
    with lock("running"):
        for path in home().glob("running/*"):
            with suppress(BlockingIOError, FileNotFoundError), path.open() as mark:
                fcntl.flock(mark, fcntl.LOCK_EX | fcntl.LOCK_NB)
                flow_run_id, kind, site = path.name.split(" ", 2)
                runs.close_abandoned(flow_run_id)
                if _crash(UUID(flow_run_id)) and kind in ("retrain", "score"):
                    alert(site, f"{kind} failed", f"A {kind} run was killed.", "killed")
                path.unlink()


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


def _site_in_name() -> str:
    return str(flow_run.parameters.get("site", "")).rpartition("/")[2]
