"""/healthz and /metrics, for any role. The console serves the same two handlers."""

import asyncio
import logging

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from schemas.errors import Unavailable
from schemas.settings.ops import OpsSettings
from schemas.topics import Topic
from workers.runtime import metrics
from workers.runtime.http_server import listening
from workers.runtime.lifecycle import Runtime
from workers.stream.kafka import Kafka
from workers.stream.status import backlogs

log = logging.getLogger(__name__)

_BROKER_SECONDS = 3


def health_routes(runtime: Runtime, kafka: Kafka) -> list[web.RouteDef]:
    async def healthz(request: web.Request) -> web.Response:
        """A pause for a model is healthy: a restart would not end it."""
        problems = [f"{role} is stuck" for role, health in runtime.roles.items() if health.stuck]
        try:
            await asyncio.wait_for(kafka.ends(kafka.partitions[Topic.STATUS]), _BROKER_SECONDS)
        except (TimeoutError, Unavailable):
            problems.append("Kafka is not answering")
        paused = [role for role, health in runtime.roles.items() if health.paused()]
        body = {"ok": not problems, "problems": problems, "roles": list(runtime.roles), "paused": paused}
        return web.json_response(body, status=503 if problems else 200)

    async def scrape(request: web.Request) -> web.Response:
        try:
            await asyncio.wait_for(_measure_lag(runtime, kafka), _BROKER_SECONDS)
        except (TimeoutError, Unavailable):
            metrics.LAG.clear()
            metrics.OLDEST.clear()
            metrics.EXPIRED_BACKLOG.clear()
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    return [web.get("/healthz", healthz), web.get("/metrics", scrape)]


async def _measure_lag(runtime: Runtime, kafka: Kafka) -> None:
    """Of every group and not only this process's, so that a role with no worker left still shows its lag."""
    for role, waiting in (await backlogs(kafka)).items():
        metrics.LAG.labels(role).set(waiting.lag)
        metrics.OLDEST.labels(role).set(waiting.oldest_seconds or 0)
        metrics.EXPIRED_BACKLOG.labels(role).set(sum(waiting.expired.values()))
    for role, health in list(runtime.roles.items()):
        if health.lag:
            metrics.LAG.labels(role).set(await health.lag())


async def serve_health(runtime: Runtime, kafka: Kafka, ops: OpsSettings) -> None:
    """Run until cancelled."""
    assert ops.port is not None
    app = web.Application()
    app.add_routes(health_routes(runtime, kafka))
    async with listening(app, ops.host, ops.port, "ops") as port:
        log.info("Health and metrics are at http://%s:%d/healthz and /metrics", ops.host, port)
        await asyncio.Event().wait()
