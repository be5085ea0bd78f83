"""Running tasks on a Dask cluster. Their data travels with them, so workers need no shared disk."""

import inspect
from collections.abc import Sequence
from typing import Any

from prefect.utilities.annotations import opaque

from firedamp.schemas.errors import InputError


def run_on_cluster(task: Any, jobs: Sequence[tuple[Any, ...]], address: str) -> list[Any]:
    try:
        from prefect_dask.task_runners import DaskTaskRunner
    except ImportError:
        raise InputError('FIREDAMP_DASK is set, but the extra "dask" is not installed.') from None
    names = inspect.signature(task.fn).parameters
    with DaskTaskRunner(address=address) as runner:
        futures = [
            runner.submit(task, dict(zip(names, map(opaque, job), strict=True))) for job in jobs
        ]
        return [future.result() for future in futures]
