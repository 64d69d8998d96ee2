"""Lag, outcomes, cost and dead letters."""

import asyncio
from typing import NamedTuple

from aiohttp import web

from jurat.console.figures import Reading
from jurat.console.rendering import page
from jurat.console.services import services_of
from jurat.report.wording import duration
from schemas.status import GATE
from workers.stream.status import GROUPS, Status

_LATE_SECONDS = 120
_SILENT_SECONDS = 60

routes = web.RouteTableDef()


class Pace(NamedTuple):
    tone: str
    answer: str
    why: str


def pace_of(status: Reading[Status]) -> Pace:
    """Is the pipeline keeping up?"""
    if not status.value or status.age > _SILENT_SECONDS:
        return Pace("bad", "Not known", "Kafka is not answering")
    queues = [role for role in status.value.roles if GROUPS[role.role]]
    if paused := next((role for role in queues if role.paused), None):
        return Pace("bad", "No", f"{paused.role} is paused: {paused.paused}")
    if absent := [role.role for role in queues if role.role in GATE and not role.workers]:
        return Pace("wary", "Not running", f"no worker for {', '.join(absent)}")
    waiting, oldest = sum(role.lag or 0 for role in queues), max(role.oldest_seconds or 0 for role in queues)
    if oldest > _LATE_SECONDS:
        return Pace("wary", "Behind", f"{waiting:,} waiting, the oldest for {duration(oldest)}")
    return Pace("good", "Yes", f"{waiting:,} on their way" if waiting else "there is no backlog")


@routes.get("/pipeline")
async def get_pipeline(request: web.Request) -> web.Response:
    services = services_of(request)
    figures = services.figures
    status, report, letters = await asyncio.gather(
        figures.status.get(), figures.report.get(), figures.dead_letters.get()
    )
    days = services.settings.kafka.retention_days
    return await page(
        request, "pipeline", state=status, pace=pace_of(status), report=report, letters=letters, days=days
    )
