"""Child processes that cannot outlive their parent."""

import os
import threading
import time
from contextlib import suppress

import psutil

SECONDS_BETWEEN_LOOKS = 0.1


def exit_with(parent_id: int) -> None:
    """End this process as soon as its parent has ended, by `kill -9` too."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(SECONDS_BETWEEN_LOOKS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
