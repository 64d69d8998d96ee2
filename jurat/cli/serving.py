"""Running roles in this process."""

import asyncio
import logging
from collections.abc import Sequence

from jurat.cli.connect import collect_garbage_less
from jurat.cli.process import Process
from jurat.cli.roles import ROLES
from jurat.cli.versions import startup_of
from schemas.settings import Settings
from workers.rubrics.notices import say_what_differs, watch_history
from workers.stream.health_routes import serve_health
from workers.stream.heartbeat import keep_reporting

log = logging.getLogger(__name__)


def models_for(settings: Settings, roles: Sequence[str]) -> list[str] | None:
    """The tables of [models] that these roles use. None if they use no model of any kind."""
    if not any(ROLES[role].judges or ROLES[role].models for role in roles):
        return None
    # A screen's server that must be asked for its model's name could keep a worker from starting.
    screens = [name for name in settings.screen_tables if (one := settings.models.table(name)).name or not one.base_url]
    judges = [*settings.judge_tables, *screens] if any(ROLES[role].judges for role in roles) else []
    return sorted({*judges, *(table for role in roles for table in ROLES[role].models)})


async def serve_roles(process: Process, roles: Sequence[str]) -> None:
    """Run until cancelled or until one role fails. Every role has stopped when this returns."""
    runtime, kafka, ops = process.runtime, process.kafka, process.settings.ops
    async with asyncio.TaskGroup() as tasks:
        if any(ROLES[role].proposes for role in roles):
            startup = await startup_of(process, "judge" in roles, any(ROLES[role].judges for role in roles))
            await startup.propose()
            say_what_differs(startup)
        await process.rubrics.follower.ready()
        # A cached reply may quote an id that is erased.
        tasks.create_task(watch_history(process.rubrics, process.models.forget if process.has_models else lambda: None))
        for role in roles:
            runtime.health(role)
            tasks.create_task(ROLES[role].start(process))
        collect_garbage_less()
        models = process.models.reports if process.has_models else dict
        tasks.create_task(keep_reporting(runtime, kafka, models, process.spending.report))
        if ops.port is not None:
            tasks.create_task(serve_health(runtime, kafka, ops))
        log.info("Running %s on %s, topics %s.*", ", ".join(roles), kafka.settings.bootstrap, kafka.settings.prefix)
