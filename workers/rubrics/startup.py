"""What a starting process writes to the rubric history, from what it finds in its settings.

| It finds | Which takes effect |
| --- | --- |
| What the history has seen before | Never |
| A criterion or a product rule that the history has never held | At once |
| Any edit, while someone is trying things out | At once |
| Anything else | On approval |
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from schemas.errors import BadInput
from schemas.rubrics import PRODUCT_RULES, JudgeModel, Origin, Rubric, RubricEvent, SettingsSeen
from schemas.settings import Settings
from schemas.settings.gate import ProductRules
from schemas.topics import Topic
from workers.rubrics.configured import as_configured, configured_rubrics, rules_as_rubric, with_edit, with_new_rules
from workers.rubrics.history import RubricHistory
from workers.rubrics.lineage import Lineage, Version
from workers.rubrics.merge import changed_parts, edited
from workers.rubrics.rubric_store import RubricStore, event_of, proposal, waiting

T = TypeVar("T")

SETTINGS = "jurat.toml"
"""The `by` of the events that start-up writes."""


def refuse_other_installation(history: RubricHistory, settings: Settings) -> None:
    """Two teams on one prefix would have their texts judged on each other's criteria."""
    if history.installation and settings.installation not in (None, history.installation):
        difference = f"its `installation` is {history.installation!r}, and these settings say {settings.installation!r}"
    elif history.live and settings.criteria and history.live.keys().isdisjoint(settings.criteria):
        difference = f"its criteria are {', '.join(history.live)}, and these settings have none of them"
    else:
        return
    raise BadInput(
        f"the topics {settings.kafka.prefix}.* belong to another installation: {difference}. Choose your own "
        "kafka.prefix or, to replace that installation's criteria on purpose, run "
        "`jurat rubric approve --all --replace --by NAME`"
    )


@dataclass
class Startup:
    store: RubricStore
    settings: Settings
    judges: Mapping[str, JudgeModel] = field(default_factory=dict)
    """The model of each table, if this process uses judge models."""
    as_judge: bool = False
    """Only the judge role proposes a model or a removal, because the others may run with settings of their own."""
    trying_out: bool = False
    """Edits go live at once."""
    may_revert: bool = False
    """No other worker can be running, so settings that were seen before are an edit and not a stale file."""

    def __post_init__(self) -> None:
        self._history = self.store.history
        self._criteria = configured_rubrics(self.settings, self.judges if self.as_judge else {})
        self.described = self._criteria | (
            {PRODUCT_RULES: rules_as_rubric(self.settings.gate)} if self.as_judge else {}
        )
        """What these settings have a say in."""

    async def fill_in(self) -> None:
        """Give an empty history its first versions, and stored versions what they lack. Commands do no more."""
        await self.store.follower.catch_up()
        for name, rubric in self._criteria.items() if not self._history.lineages else ():
            await self.store.write(name, partial(_creation, rubric))
        for name in list(self._history.lineages) if not self._history.unreadable else ():
            while await self.store.write(name, self._completion):
                pass

    async def propose(self) -> None:
        await self.fill_in()
        if self._history.unreadable or not self._criteria:
            return
        await self.store.write(PRODUCT_RULES, self._new_rules)
        news = {}
        for name, rubric in self.described.items():
            if name != PRODUCT_RULES:
                await self.store.write(name, partial(_creation, rubric))
            if (lineage := self._history.lineages.get(name)) and self._is_news(lineage, rubric):
                news[name] = rubric = _with_known_model(lineage, rubric)
                await self.store.write(name, partial(self._edit, _last_configured(lineage), rubric))
        whole = _digest(self.described) if self.as_judge else None
        if new_whole := bool(whole) and whole not in self._seen([each.whole for each in self._history.settings_seen]):
            for name in self._history.live.keys() - self._criteria.keys():
                news[name] = await self._remove(self._history.lineage(name))
        if news or new_whole or self.settings.installation not in (None, self._history.installation):
            seen = SettingsSeen(by=SETTINGS, installation=self.settings.installation, whole=whole, rubrics=news)
            await self.store.follower.publish(Topic.RUBRICS, [seen])

    def proposed(self) -> list[Version]:
        """The candidates that these very settings ask for."""
        found = []
        for name, lineage in self._history.lineages.items():
            given = self.described.get(name)
            for version in lineage.candidates:
                latest = version is lineage.from_settings and given == _last_configured(lineage)
                if (latest or version.rubric.says_the_same(self.wanted(lineage))) if given else version.rubric.removed:
                    found.append(version)
        # Removals go last, so that a required criterion is left at every step.
        return sorted(found, key=lambda version: version.rubric.removed or not version.rubric.required)

    def wanted(self, lineage: Lineage) -> Rubric:
        """The live rubric with all that these settings say of it, whatever was approved elsewhere."""
        live, given = lineage.live.rubric, self.described.get(lineage.criterion)
        return as_configured(live, given) if given else live.model_copy(update={"removed": True})

    def _seen(self, earlier: list[T | None]) -> list[T]:
        known = [each for each in earlier if each]
        return known[-1:] if self.may_revert else known

    def _is_news(self, lineage: Lineage, rubric: Rubric) -> bool:
        unknown = [] if self.as_judge else ["judge"]
        return all(changed_parts(each, rubric) not in ([], unknown) for each in self._seen([*lineage.configured]))

    def _completion(self, lineage: Lineage) -> RubricEvent | None:
        live, given = lineage.live.rubric, self._criteria.get(lineage.criterion)
        if live.product_rules:
            return None
        if live.judge is None and given:
            return event_of(lineage, "completed", SETTINGS, "The settings gave the model and the scale.", rubric=given)
        if live.judge is None:
            gone = self.as_judge and not live.removed
            return event_of(lineage, "removed", SETTINGS, "The criterion is not in the settings.") if gone else None
        # Until a judge has started, another role may name the model, and the first judge has the last word.
        first = not any(each.whole for each in self._history.settings_seen)
        if (
            first
            and self.as_judge
            and given
            and live.model
            and given.judge != live.judge == lineage.version(1).rubric.judge
        ):
            return _at_once(lineage, edited(live, {"judge": given.judge}), "The first judge has another model.", None)
        for judge in (version.rubric.judge for version in lineage.versions.values()) if first or self.as_judge else ():
            if judge and not judge.name and (model := self.judges.get(judge.table)):
                named = live.model_copy(update={"judge": model})
                return event_of(lineage, "completed", SETTINGS, f"The judge model is {model.name}.", rubric=named)
        return None

    def _new_rules(self, lineage: Lineage) -> RubricEvent | None:
        live = self._history.product_rules
        held = [each.rubric.product_rules or ProductRules() for each in lineage.versions.values()]
        if (tighter := with_new_rules(live, self.settings.gate, held)) == live:
            return None
        rubric = rules_as_rubric(tighter)
        return _creation(rubric, lineage) or _at_once(lineage, rubric, "A new product rule is in the settings.")

    def _edit(self, before: Rubric, after: Rubric, lineage: Lineage) -> RubricEvent | None:
        """A change in the settings builds on their last one, if that still waits."""
        live, earlier = lineage.live.rubric, lineage.from_settings
        start = earlier.rubric if earlier and earlier.status == "candidate" else live
        rubric = with_edit(start, before, after, [each.rubric.guideline for each in lineage.versions.values()])
        if rubric.says_the_same(live):
            undone = "The settings agree with the live version again."
            return event_of(lineage, "settings_changed", SETTINGS, undone, origin="settings") if earlier else None
        note = f"The settings changed its {' and '.join(changed_parts(live, rubric))}."
        if self.trying_out:
            return _at_once(lineage, rubric, note)
        return None if waiting(lineage, rubric) else proposal(lineage, rubric, live.version, "settings", SETTINGS, note)

    async def _remove(self, lineage: Lineage) -> Rubric:
        before = _last_configured(lineage).model_copy(update={"removed": False})
        after = before.model_copy(update={"removed": True})
        await self.store.write(lineage.criterion, partial(self._edit, before, after))
        return after


def _creation(rubric: Rubric, lineage: Lineage) -> RubricEvent | None:
    return (
        None
        if lineage.versions
        else event_of(lineage, "created", SETTINGS, version=1, rubric=rubric, origin="settings")
    )


def _at_once(lineage: Lineage, rubric: Rubric, note: str, origin: Origin | None = "settings") -> RubricEvent:
    event = proposal(lineage, rubric, lineage.live.number, "settings", SETTINGS, note)
    return event.model_copy(update={"action": "applied", "origin": origin})


def _last_configured(lineage: Lineage) -> Rubric:
    """Until settings have been recorded: the first version, with the last guideline that 0.1.0 found in them."""
    if lineage.configured:
        return lineage.configured[-1]
    first = lineage.version(1).rubric
    guideline = next((event.guideline for event in reversed(lineage.events) if event.guideline), first.guideline)
    return first.model_copy(update={"guideline": guideline, "removed": lineage.removed})


def _with_known_model(lineage: Lineage, rubric: Rubric) -> Rubric:
    """A process that does not know the model leaves it as it was."""
    unknown = rubric.judge and not rubric.judge.name
    return rubric.model_copy(update={"judge": _last_configured(lineage).judge}) if unknown else rubric


def _digest(rubrics: Mapping[str, Rubric]) -> str:
    spelled = sorted(
        each.model_dump_json(exclude_defaults=True, exclude={"judge": {"prices"}}) for each in rubrics.values()
    )
    return hashlib.sha256("".join(spelled).encode()).hexdigest()[:32]
