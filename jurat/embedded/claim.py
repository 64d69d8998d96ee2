"""Which process runs the broker of a folder, and at what address.

The answer rests on file locks, which the system releases when their holder dies, so it is never stale.
"""

import asyncio
import fcntl
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from jurat.embedded.parent_watchdog import GRACE_SECONDS
from schemas.errors import BadInput, Unavailable

START_SECONDS = 180
_ADDRESS = "address"


class AlreadyRunning(BadInput):
    """Another process has the folder. `find_broker` gives its address."""


@dataclass(frozen=True)
class Claim:
    last_port: int
    """Where the folder's broker last listened, and workers may still be looking for it. 0 if it never ran."""
    address: IO[str]
    """Locked by this process, and empty until the broker is ready."""
    data_lock: IO[str]
    """For the broker to inherit, as it takes a moment longer to stop than a parent that is killed."""

    def announce(self, bootstrap: str) -> None:
        print(bootstrap, file=self.address, flush=True)


@asynccontextmanager
async def claim(directory: Path) -> AsyncIterator[Claim]:
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (directory / _ADDRESS).open("a") as address, (directory / "data.lock").open("a") as data_lock:
        # find_broker holds the lock for an instant.
        locked = await _lock_within(address, 0.5)
        announced = (directory / _ADDRESS).read_text().strip()
        if not locked:
            raise AlreadyRunning(
                f"another process already runs the embedded broker in {directory}"
                + (f" at {announced}" if announced else "")
                + ": stop that one, or use another folder"
            )
        address.truncate(0)
        if not await _lock_within(data_lock, GRACE_SECONDS + 5):
            raise Unavailable(f"an earlier broker in {directory} has not stopped yet")
        yield Claim(int(announced.partition(":")[2] or 0), address, data_lock)


def find_broker(directory: Path) -> str | None:
    """The address of the embedded broker that runs on this folder, if one does. Waits for one that is starting."""
    deadline = time.monotonic() + START_SECONDS
    try:
        address = (directory / _ADDRESS).open()
    except FileNotFoundError:
        return None
    with address:
        while not _try_lock(address, fcntl.LOCK_SH) and time.monotonic() < deadline:
            if bootstrap := address.read().strip():
                return bootstrap
            time.sleep(0.05)
    return None


async def _lock_within(file: IO[str], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not _try_lock(file, fcntl.LOCK_EX):
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(0.05)
    return True


def _try_lock(file: IO[str], kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
