"""Running roles in this process."""

import asyncio
import logging
from collections.abc import Sequence

from jurat.cli.connect import collect_garbage_less
from jurat.cli.process import Process
from jurat.cli.roles import ROLES
from schemas.settings.models import ModelRole
from workers.rubrics.startup import propose_settings, watch_history
from workers.stream.health_routes import serve_health
from workers.stream.heartbeat import keep_reporting

log = logging.getLogger(__name__)


def models_for(roles: Sequence[str]) -> list[ModelRole]:
    return sorted({model for role in roles for model in ROLES[role].models})


async def serve_roles(process: Process, roles: Sequence[str]) -> None:
    """Run until cancelled or until one role fails. Every role has stopped when this returns."""
    runtime, kafka, ops = process.runtime, process.kafka, process.settings.ops
    async with asyncio.TaskGroup() as tasks:
        if any(ROLES[role].uses_rubrics for role in roles):
            model = process.models.role("judge").name if "judge" in roles else None
            await propose_settings(process.rubrics, process.settings, True, model)
            # A cached reply may quote an id that is erased.
            tasks.create_task(
                watch_history(process.rubrics, process.models.forget if process.has_models else lambda: None)
            )
        for role in roles:
            runtime.health(role)
            tasks.create_task(ROLES[role].start(process))
        collect_garbage_less()
        tasks.create_task(keep_reporting(runtime, kafka, process.models.reports if process.has_models else dict))
        if ops.port is not None:
            tasks.create_task(serve_health(runtime, kafka, ops))
        log.info("Running %s on %s, topics %s.*", ", ".join(roles), kafka.settings.bootstrap, kafka.settings.prefix)
