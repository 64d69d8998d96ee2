"""What a starting process writes to the rubric history, from what it finds in its settings.

| It finds | Which takes effect |
| --- | --- |
| What the history has seen before | Never |
| A criterion or a product rule that the history has never held | At once |
| Any edit, while someone is trying things out | At once |
| Anything else | On approval |

A file is taken as an edit of the earlier one that it is most like, so an old copy with one edit proposes only that.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

from schemas.errors import BadInput
from schemas.rubrics import PRODUCT_RULES, JudgeModel, Origin, Rubric, RubricEvent, SettingsSeen
from schemas.settings import Settings
from schemas.settings.gate import ProductRules
from schemas.topics import Topic
from workers.rubrics.configured import (
    as_configured,
    configured_rubrics,
    difference,
    rules_as_rubric,
    with_edit,
    with_new_rules,
)
from workers.rubrics.history import RubricHistory
from workers.rubrics.lineage import Lineage, Version
from workers.rubrics.merge import change_in_words, changed_parts, edited, part_of
from workers.rubrics.rubric_store import RubricStore, event_of, proposal, waiting

SETTINGS = "jurat.toml"
"""The `by` of the events that start-up writes."""


def refuse_other_installation(history: RubricHistory, settings: Settings) -> None:
    """Two teams on one prefix would have their texts judged on each other's criteria."""
    if history.installation not in (None, settings.installation):
        said = f"say {settings.installation!r}" if settings.installation else "have no such line"
        cause = f"its `installation` is {history.installation!r}, and these settings {said}"
    elif history.live and settings.criteria and history.live.keys().isdisjoint(settings.criteria):
        cause = f"its criteria are {', '.join(history.live)}, and these settings have none of them"
    else:
        return
    raise BadInput(
        f"the topics {settings.kafka.prefix}.* belong to another installation: {cause}. Choose your own "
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
        earlier = self._history.configured[-1:] if self.may_revert else self._history.configured[::-1]
        stored = {name: _first_configured(each) for name, each in self._history.lineages.items() if not each.removed}
        before = min(earlier or [stored], key=lambda each: difference(each, self._laid_over(each)))
        after = self._laid_over(before)
        await self.store.write(PRODUCT_RULES, self._new_rules)
        for name, rubric in self._criteria.items():
            await self.store.write(name, partial(_creation, rubric))
        for name in [name for name in before | after if name in self._history.lineages]:
            was = before.get(name) or self._last_configured(name)
            if changed_parts(was, now := after.get(name) or was.model_copy(update={"removed": True})):
                await self.store.write(name, partial(self._edit, was, now))
        first = not earlier or (self.as_judge and self._no_judge_yet)
        if first or difference(before, after) or self.settings.installation != self._history.installation:
            seen = SettingsSeen(
                by=SETTINGS, installation=self.settings.installation, by_judge=self.as_judge, rubrics=after
            )
            await self.store.follower.publish(Topic.RUBRICS, [seen])

    def proposed(self) -> list[Version]:
        """The candidates that these very settings ask for."""
        found = []
        for name, lineage in self._history.lineages.items():
            given = self.described.get(name)
            for version in lineage.candidates:
                latest = version is lineage.from_settings and given == self._last_configured(name)
                if (latest or version.rubric.says_the_same(self.wanted(lineage))) if given else version.rubric.removed:
                    found.append(version)
        # Removals go last, so that a required criterion is left at every step.
        return sorted(found, key=lambda version: version.rubric.removed or not version.rubric.required)

    def wanted(self, lineage: Lineage) -> Rubric:
        """The live rubric with all that these settings say of it, whatever was approved elsewhere."""
        live, given = lineage.live.rubric, self.described.get(lineage.criterion)
        return as_configured(live, given) if given else live.model_copy(update={"removed": True})

    @property
    def _no_judge_yet(self) -> bool:
        return not any(each.by_judge for each in self._history.settings_seen)

    def _laid_over(self, earlier: dict[str, Rubric]) -> dict[str, Rubric]:
        """These settings, with what this process has no say in left as it was."""
        if self.as_judge:
            return self.described
        return earlier | {
            name: each.model_copy(update={"judge": earlier[name].judge}) if name in earlier else each
            for name, each in self._criteria.items()
        }

    def _last_configured(self, name: str) -> Rubric:
        lineage = self._history.lineage(name)
        found = (each[name] for each in reversed(self._history.configured) if name in each)
        return next(found, _first_configured(lineage)).model_copy(update={"removed": lineage.removed})

    def _completion(self, lineage: Lineage) -> RubricEvent | None:
        live, given = lineage.live.rubric, self._criteria.get(lineage.criterion)
        if live.product_rules:
            return None
        if live.judge is None and given:
            return event_of(lineage, "completed", SETTINGS, "The settings gave the model and the scale.", rubric=given)
        if live.judge is None:
            gone = self.as_judge and not live.removed
            return event_of(lineage, "removed", SETTINGS, "The criterion is not in the settings.") if gone else None
        first = self._no_judge_yet
        if first and self.as_judge and given and (event := _overruling(lineage, given)):
            return event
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
        note = f"From the settings: {change_in_words(live, rubric)}."
        if self.trying_out:
            return _at_once(lineage, rubric, note)
        return None if waiting(lineage, rubric) else proposal(lineage, rubric, live.version, "settings", SETTINGS, note)


def _creation(rubric: Rubric, lineage: Lineage) -> RubricEvent | None:
    return (
        None
        if lineage.versions
        else event_of(lineage, "created", SETTINGS, version=1, rubric=rubric, origin="settings")
    )


def _at_once(lineage: Lineage, rubric: Rubric, note: str, origin: Origin | None = "settings") -> RubricEvent:
    event = proposal(lineage, rubric, lineage.live.number, "settings", SETTINGS, note)
    return event.model_copy(update={"action": "applied", "origin": origin})


def _overruling(lineage: Lineage, given: Rubric) -> RubricEvent | None:
    """Before any judge has started, a command or another role fills in the history. The first judge has the last word.

    What a person has approved meanwhile stands, and so do the words that 0.1.0 stored.
    """
    live, first = lineage.live.rubric, lineage.version(1)
    filled_in = {"scale", "required", "sees", *([] if first.from_0_1 else ["guideline"])}
    if live.model or (live.judge and given.judge and live.judge.table != given.judge.table):
        filled_in.add("judge")
    parts = filled_in.intersection(changed_parts(live, given)).difference(changed_parts(live, first.rubric))
    if not parts:
        return None
    note = "The first judge has other settings."
    if lineage.live.from_0_1:
        return event_of(lineage, "completed", SETTINGS, note, rubric=given)
    return _at_once(lineage, edited(live, part_of(given, *parts)), note, None)


def _first_configured(lineage: Lineage) -> Rubric:
    """Until settings have been recorded: the first version, with the last guideline that 0.1.0 found in them."""
    first = lineage.version(1).rubric
    guideline = next((event.guideline for event in reversed(lineage.events) if event.guideline), first.guideline)
    return first.model_copy(update={"guideline": guideline, "removed": False})
