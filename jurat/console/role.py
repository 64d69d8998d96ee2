"""The `console` role."""

import asyncio
import logging

from jurat.console.app import build_app
from jurat.console.desk import Desk
from jurat.console.figures import Figures
from jurat.console.rendering import compile_templates
from jurat.console.tokens import Tokens, sign_in_link
from workers.listening import listening
from workers.pairwise.live import follow_votes
from workers.rubrics import rubric_book
from workers.runtime import Runtime
from workers.tuning.shadow import follow_shadow

log = logging.getLogger(__name__)
# Nobody could get in without these lines, so ops.log_level does not hide them.
log.setLevel(logging.INFO)

_HEAD_START_SECONDS = 2


async def serve(runtime: Runtime) -> None:
    console = runtime.settings.console
    async with listening(build_app(runtime), console.host, console.port, "console") as port:
        await _announce(runtime, console.model_copy(update={"port": port}).url)
        await _keep_warm(runtime)


async def _announce(runtime: Runtime, url: str) -> None:
    tokens = await runtime.shared(Tokens.follow)
    if token := await tokens.grant_first_approver():
        log.info("The console is at %s. Sign in as the first approver, within a day:", url)
        log.info("    %s", sign_in_link(url, token))
    else:
        log.info("The console is at %s", url)
    log.info("For a new link: jurat token create NAME --role approver")


async def _keep_warm(runtime: Runtime) -> None:
    """Get ready what the first visitor would wait for, once a gate in this process has had the processor to start."""
    await asyncio.sleep(_HEAD_START_SECONDS)
    await compile_templates()
    for shared in (rubric_book, Desk.follow, follow_shadow, follow_votes):
        await runtime.shared(shared)
    await (await runtime.shared(Figures.open)).keep_warm()
