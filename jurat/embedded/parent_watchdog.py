"""`python parent_watchdog.py COMMAND…` becomes the command, and ends it once standard input closes.

The parent holds the other end of that pipe, and the system closes it however the parent dies, kill -9 included.
"""

import os
import signal
import sys
import time

GRACE_SECONDS = 10


def _watch(command: int) -> None:
    os.read(0, 1)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.killpg(command, signal.SIGTERM)
    deadline = time.monotonic() + GRACE_SECONDS
    while os.getppid() == command and time.monotonic() < deadline:
        time.sleep(0.05)
    os.killpg(command, signal.SIGKILL)


if __name__ == "__main__":
    pid = os.getpid()
    if os.fork():
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.execv(sys.argv[1], sys.argv[1:])
    _watch(pid)
