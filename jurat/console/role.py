"""The `console` role."""

import asyncio
import logging

from jurat.console.app import build_app
from jurat.console.rendering import compile_templates
from jurat.console.services import Services
from jurat.console.tokens import Tokens, sign_in_link
from workers.runtime.http_server import listening

log = logging.getLogger(__name__)
# Nobody could get in without these lines, so ops.log_level does not hide them.
log.setLevel(logging.INFO)

_HEAD_START_SECONDS = 2


async def serve(services: Services) -> None:
    console = services.settings.console
    async with listening(build_app(services), console.host, console.port, "console") as port:
        await _announce(services.tokens, console.model_copy(update={"port": port}).url)
        await _keep_warm(services)


async def _announce(tokens: Tokens, url: str) -> None:
    if token := await tokens.grant_first_approver():
        log.info("The console is at %s. Sign in as the first approver, within a day:", url)
        log.info("    %s", sign_in_link(url, token))
    else:
        log.info("The console is at %s", url)
    log.info("For a new link: jurat token create NAME --role approver")


async def _keep_warm(services: Services) -> None:
    """Get ready what the first visitor would wait for, once a gate in this process has had the processor to start."""
    await asyncio.sleep(_HEAD_START_SECONDS)
    await compile_templates()
    await services.queue.refresh()
    await services.figures.keep_warm()
