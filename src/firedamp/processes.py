"""Child processes that cannot outlive their parent, and a map over the machine's cores."""

import ctypes
import multiprocessing
import os
import signal
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, Generic, Self, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

PR_SET_PDEATHSIG = 1
# Work that is over in fewer seconds than this is not worth a fork.
SECONDS_ALONE = 0.1

_LIBC = ctypes.CDLL(None)
_work: Callable[[Any], Any]


def end_with_parent() -> None:
    """Have Linux kill this process when the thread that started it ends, by `kill -9` too."""
    _LIBC.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


class Workers(Generic[Job, Result]):
    """Maps `work` over jobs, in order, on as many cores as pay.

    Workers are forked, so they inherit the data behind `work` and the imported libraries, which
    would take seconds to load again. Inside a worker, a nested map runs on its one core.
    """

    def __init__(
        self, work: Callable[[Job], Result], cores: int | None = None, alone: float = SECONDS_ALONE
    ) -> None:
        self._work = work
        nested = multiprocessing.parent_process() is not None
        self._cores = 1 if nested else cores or min(10, len(os.sched_getaffinity(0)))
        self._pool: ProcessPoolExecutor | None = None
        self._fork_at = time.monotonic() + alone

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._pool is None:
            return
        if error[0] is not None:
            for process in self._pool._processes.values():
                process.kill()
        self._pool.shutdown(cancel_futures=True)

    def map(self, jobs: Iterable[Job]) -> list[Result]:
        waiting, results = list(jobs), []
        while waiting and self._pool is None:
            if self._cores > 1 and len(waiting) > 1 and time.monotonic() > self._fork_at:
                context = multiprocessing.get_context("fork")
                self._pool = ProcessPoolExecutor(self._cores, context, _adopt, (self._work,))
            else:
                results.append(self._work(waiting.pop(0)))
        return results + list(self._pool.map(_run, waiting)) if self._pool else results


def spread(
    work: Callable[[Job], Result],
    jobs: Iterable[Job],
    cores: int | None,
    alone: float = SECONDS_ALONE,
) -> list[Result]:
    with Workers(work, cores, alone) as workers:
        return workers.map(jobs)


def _adopt(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    end_with_parent()
    # Ctrl-C reaches the whole process group; the parent answers it for all.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _run(job: Any) -> Any:
    return _work(job)
