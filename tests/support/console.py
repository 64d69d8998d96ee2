"""A console in the test's own process, and people who use it with no browser."""

import html
import re
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

import aiohttp

from jurat.cli.roles import console_services
from schemas.gate import Attempt, Decision, Verdict
from schemas.topics import Topic
from tests.support.site import eventually
from workers.review.rounds import start_round
from workers.stream.kafka import Outgoing


def decision(id, text, outcome="served", context=None, generator="writer", criteria=("grounded",), **more):
    """As the gate would have left it, with `text` as its last draft."""
    drafts = {"served": 1, "revised": 2, "dropped": 4}[outcome]
    attempts = []
    for number in range(drafts):
        fails = number < drafts - 1 or outcome == "dropped"
        said = {"label": "fail", "reason": "The judge objects."} if fails else {"label": "pass", "reason": "Fine."}
        verdicts = [
            Verdict(item_id=id, attempt=number, criterion=name, judge="scripted", rubric_version=1, **said)
            for name in criteria
        ]
        words = text if number == drafts - 1 else f"An earlier draft, number {number}."
        failed = list(criteria) * fails
        attempts.append(Attempt(attempt=number, text=words, author=generator, verdicts=verdicts, failed=failed))
    served = None if outcome == "dropped" else text
    return Decision(
        id=id, outcome=outcome, text=served, attempts=attempts, context=context, generator=generator, **more
    )


@dataclass
class Reply:
    status: int
    headers: dict
    html: str
    json: object

    @property
    def words(self):
        """What a person would read."""
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", self.html)).split())

    def field(self, name):
        return html.unescape(re.search(f'name="{name}" value="([^"]*)"', self.html)[1])

    @property
    def task(self):
        """The address that the labelling form posts to, if this is one."""
        found = re.search(r'action="(/review/\w+)"', self.html)
        return found and found[1]


class Visitor:
    def __init__(self, session, url, token=None):
        self.session, self.url, self.token = session, url, token

    async def request(self, method, path, headers=None, **options):
        headers = ({"Authorization": f"Bearer {self.token}"} if self.token else {}) | (headers or {})
        async with self.session.request(method, self.url + path, headers=headers, **options) as response:
            body = await response.json() if response.content_type == "application/json" else None
            return Reply(response.status, dict(response.headers), await response.text(), body)

    async def get(self, path, **options):
        return await self.request("GET", path, **options)

    async def post(self, path, data=None, **options):
        return await self.request("POST", path, data=data, **options)

    async def sees(self, path, words):
        """The page, once it says this. Figures may lag their labels by a moment."""

        async def check():
            page = await self.get(path)
            return page if words in page.words else None

        return await eventually(check, 20)

    async def label(self, mark="pass", rationale="", **more):
        """Answer the next text, and return the page that follows."""
        form = {"label.grounded": mark, "rationale.grounded": rationale, **more}
        return await self.post((await self.get("/review")).task, form)


class Console:
    def __init__(self, process, session):
        self.process, self.url = process, process.settings.console.url
        self.services = console_services(process)
        self.tokens = self.services.tokens
        self.stranger = Visitor(session, f"http://127.0.0.1:{process.settings.console.port}")

    async def visitor(self, name, role):
        _, token = await self.tokens.grant(name, role, None)
        return Visitor(self.stranger.session, self.stranger.url, token)

    async def decide(self, *decisions):
        await self.process.kafka.deliver([Outgoing(Topic.DECISIONS, d.encode(), d.id.encode()) for d in decisions])

    async def round_of(self, *decisions, raters=3):
        await self.decide(*decisions)
        round = await start_round(self.process.scorecard, self.process.runtime.now, raters=raters)
        await self.process.review_queue.refresh()
        return round


@asynccontextmanager
async def open_console(site, *roles, **options):
    await site.kafka()
    async with site.runtime("console", *roles, **options) as process, aiohttp.ClientSession() as session:
        console = Console(process, session)

        async def answers():
            with suppress(aiohttp.ClientConnectionError):
                return await console.stranger.get("/healthz")

        await eventually(answers)
        yield console
