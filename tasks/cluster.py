"""Running tasks on a Dask cluster.

Only a task's function and data travel, and its task run is kept from here. Had prefect-dask sent
the task itself, each worker would be handed Prefect's login and would have to reach its server,
which is often on this machine's loopback.
"""

import pickle
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import cloudpickle
from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.futures import wait
from prefect.utilities.annotations import opaque

from firedamp.schemas.errors import InputError

SECONDS_TO_CONNECT = 5
# Long enough for a killed worker to be started again.
SECONDS_WITHOUT_WORKERS = 30


def run_on_cluster(task: Any, calls: Sequence[tuple[Any, ...]], address: str) -> list[Any]:
    """The task's result for each call's arguments, in order."""
    record: Any = Task(_collect, name=task.name, cache_policy=NO_CACHE, persist_result=False)
    with _connected(address) as client:
        futures = _submit(client, task, calls)
        runs = [record.submit(opaque(future)) for future in futures]
        _watch(client, futures, address)
        wait(runs)
        return [run.result() for run in runs]


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    try:
        from distributed.comm.addressing import get_address_host_port
        from prefect_dask.task_runners import DaskTaskRunner
    except ImportError:
        raise InputError('FIREDAMP_DASK is set, but the extra "dask" is not installed.') from None
    try:
        get_address_host_port(address, strict=True)
    except ValueError:
        raise InputError(f'FIREDAMP_DASK is "{address}". Write it as tcp://HOST:8786.') from None
    with DaskTaskRunner(address=address, client_kwargs={"timeout": SECONDS_TO_CONNECT}) as runner:
        try:
            client = runner.client
        except OSError as error:
            raise ConnectionError(
                f"No Dask scheduler answers at {address}. "
                "Start it, or unset FIREDAMP_DASK to run on this machine."
            ) from error
        yield client


def _submit(client: Any, task: Any, calls: Sequence[tuple[Any, ...]]) -> list[Any]:
    """Send each argument once, however many calls share it.

    It goes as a task, which the scheduler can repeat: scattered data would die with its worker.
    """
    arguments = {id(value): value for call in calls for value in call}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        sent = {
            key: client.submit(bytes, cloudpickle.dumps(value), pure=False)
            for key, value in arguments.items()
        }
    remote = _remote(task.fn, task.name)
    return [
        client.submit(remote, *(sent[id(value)] for value in call), pure=False) for call in calls
    ]


def _remote(function: Callable[..., Any], name: str) -> Callable[..., bytes]:
    """A closure, which travels whole, so that workers need not import this module and Prefect."""
    release, packed = version("firedamp"), cloudpickle.dumps(function)

    def run(*arguments: bytes) -> bytes:
        if (theirs := version("firedamp")) != release:
            raise RuntimeError(f"A Dask worker has Firedamp {theirs}. Install {release} on all.")
        return bytes(cloudpickle.dumps(pickle.loads(packed)(*map(pickle.loads, arguments))))

    # Dask learns how long work takes by its name.
    run.__name__ = name
    return run


def _collect(future: Any) -> Any:
    return pickle.loads(future.result())


def _watch(client: Any, futures: Sequence[Any], address: str) -> None:
    """Wait for all, or raise the first failure. Dask alone would wait for a worker for ever."""
    staffed = time.monotonic()
    while not all(future.status == "finished" for future in futures):
        for future in futures:
            if future.status == "error":
                future.result()
        try:
            if any(future.cancelled() for future in futures):
                raise ConnectionResetError
            if client.nthreads():
                staffed = time.monotonic()
        except OSError as error:
            raise ConnectionError(f"The Dask scheduler at {address} went away.") from error
        if time.monotonic() - staffed > SECONDS_WITHOUT_WORKERS:
            raise ConnectionError(
                f"The Dask scheduler at {address} has had no worker for "
                f"{SECONDS_WITHOUT_WORKERS} s. Start one with `dask worker {address}`."
            )
        time.sleep(0.1)
