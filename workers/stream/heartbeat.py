"""Telling the status topic how this process is doing."""

import asyncio
import logging
import os
import secrets
import socket
from collections.abc import Callable

from schemas.status import Heartbeat, ModelReport, RoleReport, SpendReport
from schemas.topics import Topic
from workers.runtime import metrics
from workers.runtime.lifecycle import Runtime
from workers.stream.kafka import Kafka, close_quickly

log = logging.getLogger(__name__)

BEAT_SECONDS = 2
_BROKER_AWAY_SECONDS = 5


async def keep_reporting(
    runtime: Runtime, kafka: Kafka, models: Callable[[], dict[str, ModelReport]], spend: Callable[[], SpendReport]
) -> None:
    worker = f"{socket.gethostname()}:{os.getpid()}:{secrets.token_hex(2)}"
    try:
        while True:
            beating = runtime.spawn(_beat(runtime, kafka, worker, models(), spend()))
            if not (await asyncio.wait([beating], timeout=_BROKER_AWAY_SECONDS))[0]:
                log.warning("Kafka at %s is not answering; waiting for it", kafka.settings.bootstrap)
                for role in runtime.roles:
                    metrics.PAUSED.labels(role).set(1)
                await beating
                log.info("Kafka is answering again")
            await asyncio.sleep(BEAT_SECONDS)
    finally:
        await close_quickly(kafka.publish(Topic.STATUS, Heartbeat(worker=worker, roles={}, stopped=True)))


async def _beat(
    runtime: Runtime, kafka: Kafka, worker: str, models: dict[str, ModelReport], spend: SpendReport
) -> None:
    roles = {}
    for role, health in list(runtime.roles.items()):
        lag = await health.lag() if health.lag else None
        roles[role] = RoleReport(finished=health.finished, paused=health.paused(), stuck=health.stuck, lag=lag)
        metrics.PAUSED.labels(role).set(bool(roles[role].paused))
    await kafka.publish(Topic.STATUS, Heartbeat(worker=worker, roles=roles, models=models, spend=spend))
