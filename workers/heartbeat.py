"""Telling the status topic how this process is doing."""

import asyncio
import logging
import os
import secrets
import socket
from dataclasses import asdict

from schemas.status import Heartbeat, ModelReport, RoleReport
from schemas.topics import Topic
from workers import metrics
from workers.runtime import Runtime
from workers.stream.kafka import close_quickly

log = logging.getLogger(__name__)

BEAT_SECONDS = 2
_BROKER_AWAY_SECONDS = 5


async def keep_reporting(runtime: Runtime) -> None:
    worker = f"{socket.gethostname()}:{os.getpid()}:{secrets.token_hex(2)}"
    try:
        while True:
            beating = runtime.spawn(_beat(runtime, worker))
            if not (await asyncio.wait([beating], timeout=_BROKER_AWAY_SECONDS))[0]:
                log.warning("Kafka at %s is not answering; waiting for it", runtime.kafka.settings.bootstrap)
                for role in runtime.roles:
                    metrics.PAUSED.labels(role).set(1)
                await beating
                log.info("Kafka is answering again")
            await asyncio.sleep(BEAT_SECONDS)
    finally:
        await close_quickly(runtime.kafka.publish(Topic.STATUS, Heartbeat(worker=worker, roles={}, stopped=True)))


async def _beat(runtime: Runtime, worker: str) -> None:
    roles = {}
    for role, vitals in list(runtime.roles.items()):
        lag = await vitals.lag() if vitals.lag else None
        roles[role] = RoleReport(finished=vitals.finished, paused=vitals.paused(), stuck=vitals.stuck, lag=lag)
        metrics.PAUSED.labels(role).set(bool(roles[role].paused))
    models = {
        each.name: ModelReport(**asdict(each.usage), in_flight=each.throttle.in_flight, limit=each.throttle.limit)
        for each in (runtime.models.endpoints if runtime.has_models else ())
    }
    await runtime.kafka.publish(Topic.STATUS, Heartbeat(worker=worker, roles=roles, models=models))
