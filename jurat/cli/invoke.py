"""Runs one command: its event loop, its signals, and the exit code of its failure."""

import inspect
import signal
import sqlite3
import sys
from collections.abc import Awaitable, Callable
from typing import Any

from schemas.errors import BadInput, Unavailable


def invoke(run: Callable[[], Any]) -> int:
    try:
        result = run()
        if inspect.isawaitable(result):
            import uvloop

            result = uvloop.run(_until_signalled(result))
        return int(result or 0)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        raise
    except Exception as error:
        cause: BaseException = error
        while isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        if not isinstance(cause, BadInput | Unavailable | OSError | sqlite3.DatabaseError):
            raise
        cure = (
            "; check the disk, or delete data_dir/views and data_dir/cache"
            if isinstance(cause, sqlite3.DatabaseError)
            else ""
        )
        print(f"jurat: {cause}{cure}", file=sys.stderr)
        return 2 if isinstance(cause, BadInput) else 1


async def _until_signalled(work: Awaitable[int | None]) -> int | None:
    """Ctrl-C, SIGTERM and a closed terminal all cancel the work, so that it cleans up after itself."""
    import asyncio

    task, received = asyncio.ensure_future(work), []

    def stop(number: int) -> None:
        received.append(number)
        task.cancel()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # nohup asks for SIGHUP to be ignored.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            asyncio.get_running_loop().add_signal_handler(number, stop, number)
    try:
        return await task
    except asyncio.CancelledError:
        if not received:
            raise
        return 128 + received[0]
