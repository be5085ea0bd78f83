"""The path that macOS, Windows and notebooks take, and Linux's shortcut."""

import os
import subprocess
import sys

import psutil
import pytest

from firedamp.core.parallel import parallel_map
from support import eventually

# It has no `if __name__ == "__main__"`, as users' scripts have none.
SCRIPT = """
import os, sys, threading, time
from firedamp.core.parallel import forked_workers, parallel_map

sys.inherited = True
{before}
with forked_workers(2):
    print(*set(parallel_map(lambda _: hasattr(sys, "inherited"), range(4), 2, True)), flush=True)
    parallel_map(time.sleep, [{seconds}] * 2, 2, True)
"""
A_THREAD = "threading.Thread(target=time.sleep, args=[600], daemon=True).start()"
ANOTHER_SYSTEM = "import firedamp.core.parallel as p; p.sys = type('', (), {'platform': 'darwin'})"


def test_workers_keep_the_order_and_pass_errors_on():
    results = parallel_map(lambda n: (n * n, os.getpid()), range(9), 2, is_long=True)
    assert [square for square, _ in results] == [n * n for n in range(9)]
    assert os.getpid() not in {worker for _, worker in results}
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda n: 1 / n, [1, 0, 2], 2, is_long=True)
    assert parallel_map(abs, [-1, -2], 2, is_long=True) == [1, 2]


def test_a_map_inside_a_worker_stays_there():
    def inner(_):
        return {os.getpid(), *parallel_map(lambda _: os.getpid(), range(3), 2, is_long=True)}

    assert [len(ids) for ids in parallel_map(inner, range(2), 2, is_long=True)] == [1, 1]


@pytest.mark.parametrize(
    ("before", "forked"), [("", True), (A_THREAD, False), (ANOTHER_SYSTEM, False)]
)
def test_only_linux_without_threads_forks_and_no_worker_outlives_a_kill(before, forked, tmp_path):
    (script := tmp_path / "script.py").write_text(SCRIPT.format(before=before, seconds=600))
    with psutil.Popen([sys.executable, script], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline().strip() == str(forked)
            family = process.children()
        finally:
            process.kill()
    assert len(family) >= 2
    eventually(lambda: not [p for p in family if p.is_running() and p.status() != "zombie"], 30)
