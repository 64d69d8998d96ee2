"""What the gate's benchmarks share: a broker of their own, default settings, and made-up input."""

import asyncio
import logging
import random
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path

import psutil

from jurat.embedded.broker import run_broker
from schemas.topics import Topic
from tests.support.site import Site

CRITERIA = {
    "grounded": "Fail if the explanation claims anything about either title that the context does not support.",
    "specific": "Fail unless the explanation names a real and specific link between the two titles.",
    "clear": "Fail if the explanation is hard to read at a glance, or gives away a twist or the ending.",
}
WORDS = "harbour winter quiet heist family rivals storm letter island comedy witness garden night road secret".split()  # noqa: SIM905


def explanations(count, name="e"):
    """Distinct texts of one sentence, each with about 900 bytes of context."""
    draw = random.Random(name)

    def words(many):
        return " ".join(draw.choices(WORDS, k=many))

    def title():
        cast = [words(2).title() for _ in range(4)]
        return {"title": words(2).title(), "year": draw.randint(1990, 2026), "cast": cast, "synopsis": words(45)}

    for number in range(count):
        context = {"recommended": title(), "watched": title()}
        yield {
            "id": f"{name}{number}",
            "text": f"{words(22)} ({name}{number}).",
            "context": context,
            "generator": "writer",
        }


@asynccontextmanager
async def own_broker():
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    with tempfile.TemporaryDirectory() as folder:
        async with run_broker(Path(folder), 0) as broker:
            yield broker


@asynccontextmanager
async def usual_site(broker, model, **model_settings):
    """Default settings, and three criteria."""
    with tempfile.TemporaryDirectory() as folder:
        async with Site(folder, broker and broker.bootstrap, model.url) as site:
            site.configure(
                kafka={"partitions": None, "session_timeout_seconds": None},
                criteria={name: {"guideline": text} for name, text in CRITERIA.items()},
                models={"default": {"name": "stand-in"} | model_settings},
            )
            yield site


async def decided(site):
    kafka = await site.kafka()
    return sum((await kafka.ends(kafka.partitions[Topic.DECISIONS])).values())


async def until_decided(site, count):
    while await decided(site) < count:
        await asyncio.sleep(0.25)


def cpu_seconds(pid):
    return sum(psutil.Process(pid).cpu_times()[:2])


def print_table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
