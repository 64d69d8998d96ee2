import pytest

from schemas.rubrics import Rubric
from schemas.settings import Settings
from schemas.settings.models import ModelSettings
from workers.judges.chat import ChatJudge
from workers.judges.protocol import Subject
from workers.model import retries, throttle
from workers.model.models import Models


@pytest.fixture
async def judge_with(model, monkeypatch):
    """Makes a function that judges a text on the scripted server. Back-offs are a fiftieth of their real length."""
    usual = throttle.backoff
    for module in (throttle, retries):
        monkeypatch.setattr(module, "backoff", lambda failures: usual(failures) / 50)
    opened = []

    def make(retry_forever=True, **settings):
        opened.append(Models(Settings(), retry_forever=retry_forever))
        bound = opened[-1].bind(ModelSettings(**{"base_url": model.url, "name": "scripted"} | settings))
        judge = ChatJudge(bound, Rubric(criterion="c", guideline="g"))

        async def ask(text, context=None, sample=0):
            return await judge(Subject(text, context), sample)

        ask.model, ask.throttle = bound, bound.endpoint.throttle
        return ask

    yield make
    for models in opened:
        await models.close()
