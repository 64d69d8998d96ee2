"""jurat run [ROLE…]"""

import argparse
import asyncio
import logging
from contextlib import suppress

from jurat.cli.connect import connect
from jurat.cli.roles import ROLES
from jurat.cli.serving import models_for, serve_roles
from schemas.errors import BadInput
from schemas.settings import load_settings

log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("roles", nargs="*", metavar="ROLE", help=f"any of {', '.join(ROLES)} (default: all)")


async def run(args: argparse.Namespace) -> int:
    roles = list(dict.fromkeys(args.roles or ROLES))
    if unknown := [role for role in roles if role not in ROLES]:
        raise BadInput(f"there is no role {unknown[0]!r}; the roles are {', '.join(ROLES)}")
    settings = load_settings(args.config)
    if "judge" in roles:
        settings.require_criteria()
    # Being told to stop is how a server ends well.
    with suppress(asyncio.CancelledError):
        async with connect(settings, models_for(settings, roles), serving=True) as process:
            await serve_roles(process, roles)
    log.info("Stopped")
    return 0
