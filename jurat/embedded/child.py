"""A child process that never outlives this one."""

import asyncio
import os
import re
import signal
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from jurat.embedded import parent_watchdog


@dataclass(frozen=True)
class Child:
    _process: asyncio.subprocess.Process

    @property
    def pid(self) -> int:
        return self._process.pid

    async def exited(self) -> int:
        """Wait for the process to end, and return its exit code."""
        return await self._process.wait()


@asynccontextmanager
async def run_child(
    command: Sequence[str | Path],
    *,
    output: IO[bytes] | None = None,
    cwd: Path | None = None,
    environment: Mapping[str, str] = {},
    keep_open: Sequence[int] = (),
) -> AsyncIterator[asyncio.subprocess.Process]:
    """Run the command until the block ends. It writes to `output`, else to our standard error.

    It has a session of its own, so Ctrl-C in a terminal reaches only us, and we choose the order of stopping.
    """
    their_end, our_end = os.pipe()
    with os.fdopen(their_end, "rb"), os.fdopen(our_end, "wb"):
        child = await asyncio.create_subprocess_exec(
            *[sys.executable, "-I", "-S", parent_watchdog.__file__, *map(str, command)],
            stdin=their_end,
            stdout=output or sys.__stderr__,
            stderr=output or sys.__stderr__,
            cwd=cwd,
            env={**os.environ, **environment},
            pass_fds=keep_open,
            start_new_session=True,
        )
        try:
            yield child
        finally:
            try:
                with suppress(ProcessLookupError, TimeoutError):
                    child.terminate()
                    await asyncio.wait_for(child.wait(), parent_watchdog.GRACE_SECONDS)
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(child.pid, signal.SIGKILL)
                await child.wait()


def written(output: IO[bytes]) -> str:
    """All that a child has written to its output file so far."""
    return os.pread(output.fileno(), os.fstat(output.fileno()).st_size, 0).decode(errors="replace")


async def wait_for_line(child: asyncio.subprocess.Process, output: IO[bytes], pattern: str) -> re.Match[str] | None:
    """Wait until the child's output matches, or return None if the child ends first."""
    while child.returncode is None:
        if found := re.search(pattern, written(output)):
            return found
        await asyncio.sleep(0.05)
    return None
