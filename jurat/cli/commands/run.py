"""jurat run [ROLE…]"""

import asyncio
import logging
from contextlib import suppress
from typing import Annotated

from jurat.cli.connect import connect
from jurat.cli.options import (
    Config,
    about,
    command,
)
from jurat.cli.roles import ROLES
from jurat.cli.serving import models_for, serve_roles
from schemas.errors import BadInput
from schemas.settings import load_settings

log = logging.getLogger(__name__)
app = command("run")


@app.default
async def run(
    *named: Annotated[str, about("ROLE", f"any of {', '.join(ROLES)} (default: all)", name="ROLE")],
    config: Config = None,
) -> None:
    roles = list(dict.fromkeys(named or ROLES))
    if unknown := [role for role in roles if role not in ROLES]:
        raise BadInput(f"there is no role {unknown[0]!r}; the roles are {', '.join(ROLES)}")
    settings = load_settings(config)
    if "judge" in roles:
        settings.require_criteria()
    # Being told to stop is how a server ends well.
    with suppress(asyncio.CancelledError):
        async with connect(settings, models_for(settings, roles), serving=True) as process:
            await serve_roles(process, roles)
    log.info("Stopped")
