"""An HTTP server that lasts as long as a block."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from schemas.errors import Unavailable


@asynccontextmanager
async def listening(app: web.Application, host: str, port: int, section: str) -> AsyncIterator[int]:
    """Gives the port that was taken. `section` is the table of the settings that holds `host` and `port`."""
    # An access log would hold the tokens of sign-in links.
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1, handler_cancellation=True)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port, backlog=1024).start()
        except OSError as error:
            raise Unavailable(
                f"cannot serve on {host}:{port} ({error.strerror}); change {section}.port or {section}.host"
            ) from None
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()
