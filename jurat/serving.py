"""Running roles in this process."""

import asyncio
import importlib
import logging
from collections.abc import Sequence

from jurat.connect import collect_garbage_less
from schemas.settings.models import ModelRole
from workers.health import serve_health
from workers.heartbeat import keep_reporting
from workers.roles import ROLES
from workers.runtime import Runtime

log = logging.getLogger(__name__)


def models_for(roles: Sequence[str]) -> list[ModelRole]:
    return sorted({model for role in roles for model in ROLES[role].models})


async def serve_roles(runtime: Runtime, roles: Sequence[str]) -> None:
    """Run until cancelled or until one role fails. Every role has stopped when this returns."""
    modules = [importlib.import_module(ROLES[role].module) for role in roles]
    collect_garbage_less()
    async with asyncio.TaskGroup() as tasks:
        for role, module in zip(roles, modules, strict=True):
            runtime.vitals(role)
            tasks.create_task(module.serve(runtime))
        tasks.create_task(keep_reporting(runtime))
        if runtime.settings.ops.port is not None:
            tasks.create_task(serve_health(runtime))
        kafka = runtime.kafka
        log.info("Running %s on %s, topics %s.*", ", ".join(roles), kafka.settings.bootstrap, kafka.settings.prefix)
