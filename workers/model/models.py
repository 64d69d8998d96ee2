"""Binding models to roles."""

import asyncio
import logging
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import orjson
from cachetools import TTLCache

from schemas.errors import BadInput
from schemas.rubrics import JudgeModel
from schemas.settings import Settings
from schemas.settings.embedded import CHECKER
from schemas.settings.models import ModelSettings
from schemas.status import ModelReport
from workers.model.checker import Checker
from workers.model.client import Model
from workers.model.endpoint import Endpoint
from workers.model.faults import Fault, Kind
from workers.model.transport import Transport

log = logging.getLogger(__name__)

_CACHED_REPLIES = 30_000
_CACHED_SECONDS = 3600
_LISTING_SECONDS = 5
_PARAMETERS = {"api", "temperature", "extra_body"}
"""The settings of a model, beside its name, that can change a verdict."""
_PRICES = {"input_price", "cached_input_price", "output_price"}


class Models:
    """The models of one process. `embedded` stands in for any role that has no server."""

    def __init__(self, settings: Settings, embedded: ModelSettings | None = None, retry_forever: bool = True) -> None:
        self._settings, self._embedded, self.retry_forever = settings, embedded, retry_forever
        self._endpoints: dict[tuple[str | None, ...], Endpoint] = {}
        self._bound: dict[tuple[str, str | None], Model] = {}
        self._sole_models: dict[str | None, str] = {}
        self._whatever_is_asked: dict[str | None, str] = {}
        """By server, the model that answers any name. llama.cpp does so, where other servers refuse a wrong name."""
        self._checkers: dict[tuple[str, tuple[str, ...]], Checker] = {}
        self._cache: TTLCache[bytes, str] = TTLCache(_CACHED_REPLIES, _CACHED_SECONDS)

    @property
    def endpoints(self) -> list[Endpoint]:
        return list(self._endpoints.values())

    def reports(self) -> dict[str, ModelReport]:
        """Each model's use so far, for the heartbeat."""
        return {
            each.name: ModelReport(**asdict(each.usage), in_flight=each.throttle.in_flight, limit=each.throttle.limit)
            for each in self.endpoints
        }

    def role(self, role: str) -> Model:
        if (role, None) not in self._bound:
            self._bound[role, None] = self.bind(self._settings.models.table(role))
        return self._bound[role, None]

    def reviser(self, generator: str | None) -> Model:
        """The model that wrote a generator's texts, if the settings name one, else the generator role's."""
        if generator is None or generator not in self._settings.generators:
            return self.role("generator")
        if ("generator", generator) not in self._bound:
            self._bound["generator", generator] = self.bind(self._settings.reviser(generator))
        return self._bound["generator", generator]

    def judge_models(self) -> dict[str, JudgeModel]:
        """What each table stands for, as a rubric version records it. One with no name needs `check` first."""
        embedded = self._settings.embedded
        found = {
            CHECKER: JudgeModel(table=CHECKER, name=embedded.checker, api=CHECKER, languages=embedded.checker_languages)
        }
        for table in self._settings.models.tables:
            settings = self._settings.models.table(table)
            name = settings.name or self._sole_models.get(settings.base_url) if settings.base_url else embedded.name
            if name:
                prices = settings.model_dump(include=_PRICES, exclude_defaults=True)
                found[table] = JudgeModel(
                    table=table, name=name, prices=prices, **settings.model_dump(include=_PARAMETERS)
                )
        return found

    def of_version(self, judge: JudgeModel | None) -> Model:
        """The model that a rubric version names, on the server of its table. Never another model."""
        if judge is None or judge.name is None:
            raise BadInput("no judge has recorded its model yet")
        if judge.table not in self._settings.models.tables:
            raise BadInput(f"its model, {judge.name}, is in [models.{judge.table}], which these settings lack")
        settings = self._settings.models.table(judge.table)
        held = self._whatever_is_asked.get(settings.base_url) if settings.base_url else self._settings.embedded.name
        if held not in (None, judge.name) and (not settings.base_url or settings.name in (None, held)):
            back = "Bring that model back" if settings.base_url else "Name that model in embedded.model"
            raise BadInput(
                f"its model is {judge.name}, and [models.{judge.table}] has only {held}. {back}, or "
                "approve the new one with `jurat rubric approve --all --by NAME`"
            )
        prices = (
            {} if settings.name in (None, judge.name) else ModelSettings().model_dump(include=_PRICES) | judge.prices
        )
        return self.bind(settings.model_copy(update=judge.model_dump(include={"name", *_PARAMETERS}) | prices))

    def checker(self, judge: JudgeModel) -> Checker:
        """The checker that a rubric version names. Criteria that name the same one share its process."""
        same = (str(judge.name), judge.languages)
        if same not in self._checkers:
            self._checkers[same] = Checker(same[0], self._settings.embedded.threads or 1, judge.languages)
        return self._checkers[same]

    def bind(self, settings: ModelSettings) -> Model:
        server = settings.base_url or "embedded"
        if not settings.base_url:
            if self._embedded is None:
                raise BadInput("no model is running for this role: set base_url and name in [models.default]")
            settings = settings.overridden_by(self._embedded)
        if not settings.name:
            if settings.base_url not in self._sole_models:
                raise BadInput(_NO_NAME.format(settings.address()))
            settings = settings.model_copy(update={"name": self._sole_models[settings.base_url]})
        same = (settings.base_url, settings.name, str(settings.api_key_file or settings.key()), repr(settings.limits()))
        if same not in self._endpoints:
            self._endpoints[same] = Endpoint(settings, self.retry_forever)
        return Model(self._endpoints[same], settings, server, self._cache)

    async def check(self, wanted: Iterable[ModelSettings]) -> None:
        """Name a wrong URL, key or model now, with no model call. A server that lists one model needs no name.

        Only a missing name is refused. Work waits out the rest, since a server that is down may come back.
        """
        servers = {(each.base_url, each.name, each.key()): each for each in wanted if each.base_url}
        for settings in servers.values():
            try:
                listed = await _listed_models(settings)
            except Fault as fault:
                listed = {}
                log.warning("%s: %s", settings.address(), _meaning_at_start(fault, settings))
            choices = f"It lists: {', '.join(list(listed)[:20])}." if listed else ""
            if not settings.name and len(listed) != 1:
                raise BadInput(f"{_NO_NAME.format(settings.address())}. {choices}".strip())
            if len(listed) == 1:
                ((name, owner),) = listed.items()
                self._sole_models[settings.base_url] = name
                if owner == "llamacpp":
                    self._whatever_is_asked[settings.base_url] = name
            if (
                settings.name
                and listed
                and not any(settings.name in (name, name.removesuffix(":latest")) for name in listed)
            ):
                log.warning(
                    "%s does not list the model %r; check `name`. %s", settings.address(), settings.name, choices
                )

    def forget(self) -> None:
        """Empty the cache of replies."""
        self._cache.clear()

    async def close(self) -> None:
        await asyncio.gather(
            *(each.close() for each in self.endpoints), *(each.close() for each in self._checkers.values())
        )


_NO_NAME = "which model should {} run? Set `name` in [models.default], or JURAT_MODELS__DEFAULT__NAME"


def _meaning_at_start(fault: Fault, settings: ModelSettings) -> str:
    if fault.kind is Kind.NOT_FOUND:
        return "no list of models is there (HTTP 404); if calls fail, check base_url, which usually ends in /v1"
    if fault.kind is Kind.AUTH and not settings.key():
        return f"the server wants an API key, and {settings.api_key_env or 'api_key_env'} is not set"
    return f"{fault}. Its work will wait until this is put right"


async def _listed_models(settings: ModelSettings) -> dict[str, Any]:
    """Each model's name, with its owner."""
    transport = Transport(str(settings.base_url), settings.key())
    try:
        listing = await transport.send(None, _LISTING_SECONDS)
        return {
            str(model["id"]).removeprefix("models/"): model.get("owned_by") for model in orjson.loads(listing)["data"]
        }
    except (ValueError, LookupError, TypeError):
        return {}
    finally:
        await transport.close()
