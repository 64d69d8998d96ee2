"""The per-user cache of what the embedded parts download."""

import asyncio
import logging
import shutil
from collections.abc import Awaitable, Callable
from pathlib import Path

from filelock import AsyncFileLock, Timeout

log = logging.getLogger(__name__)


async def cached(name: str, build: Callable[[Path], Awaitable[Path]]) -> Path:
    """The cache's file or folder of that name. If it is missing, `build` makes it in the scratch folder it is given.

    One process builds at a time, and the result appears whole or not at all.
    """
    from platformdirs import user_cache_path

    entry = user_cache_path("jurat") / name
    if entry.exists():
        return entry
    entry.parent.mkdir(parents=True, exist_ok=True)
    lock, scratch = AsyncFileLock(f"{entry}.lock", run_in_executor=False), Path(f"{entry}.partial")
    try:
        await lock.acquire(blocking=False)
    except Timeout:
        log.info("Waiting for another process, which is preparing %s", entry)
        await lock.acquire()
    try:
        if not entry.exists():
            await asyncio.to_thread(shutil.rmtree, scratch, ignore_errors=True)
            scratch.mkdir()
            (await build(scratch)).rename(entry)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        await lock.release()
    return entry
