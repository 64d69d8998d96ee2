"""The `console` role."""

import asyncio
import logging

from aiohttp import web

from jurat.console.app import build_app
from jurat.console.tokens import Tokens, sign_in_link
from schemas.errors import Unavailable
from workers.runtime import Runtime

log = logging.getLogger(__name__)
# Nobody could get in without these lines, so ops.log_level does not hide them.
log.setLevel(logging.INFO)


async def serve(runtime: Runtime) -> None:
    console = runtime.settings.console
    # An access log would hold the tokens of sign-in links.
    runner = web.AppRunner(build_app(runtime), access_log=None, shutdown_timeout=1, handler_cancellation=True)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, console.host, console.port, backlog=1024).start()
        except OSError as error:
            raise Unavailable(
                f"cannot serve the console on {console.host}:{console.port} ({error.strerror}); "
                "change console.port or console.host"
            ) from None
        await _announce(runtime, console.model_copy(update={"port": runner.addresses[0][1]}).url)
        await asyncio.Event().wait()
    finally:
        await runner.cleanup()


async def _announce(runtime: Runtime, url: str) -> None:
    tokens = await runtime.shared(Tokens.follow)
    if token := await tokens.grant_first_approver():
        log.info("The console is at %s. Sign in as the first approver, within a day:", url)
        log.info("    %s", sign_in_link(url, token))
    else:
        log.info("The console is at %s", url)
    log.info("For a new link: jurat token create NAME --role approver")
