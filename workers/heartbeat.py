"""Telling the status topic how this process is doing."""

import asyncio
import os
import secrets
import socket
from dataclasses import asdict

from schemas.status import Heartbeat, ModelReport, RoleReport
from schemas.topics import Topic
from workers import metrics
from workers.runtime import Runtime
from workers.stream.kafka import close_quickly

BEAT_SECONDS = 2


async def keep_reporting(runtime: Runtime) -> None:
    worker = f"{socket.gethostname()}:{os.getpid()}:{secrets.token_hex(2)}"
    try:
        while True:
            await runtime.kafka.publish(Topic.STATUS, await _heartbeat(runtime, worker))
            await asyncio.sleep(BEAT_SECONDS)
    finally:
        await close_quickly(runtime.kafka.publish(Topic.STATUS, Heartbeat(worker=worker, roles={}, stopped=True)))


async def _heartbeat(runtime: Runtime, worker: str) -> Heartbeat:
    roles = {}
    for role, vitals in list(runtime.roles.items()):
        lag = await vitals.lag() if vitals.lag else None
        roles[role] = RoleReport(finished=vitals.finished, paused=vitals.paused(), stuck=vitals.stuck, lag=lag)
        metrics.PAUSED.labels(role).set(bool(roles[role].paused))
    models = {
        each.name: ModelReport(**asdict(each.usage), in_flight=each.throttle.in_flight, limit=each.throttle.limit)
        for each in (runtime.models.endpoints if runtime.has_models else ())
    }
    return Heartbeat(worker=worker, roles=roles, models=models)
