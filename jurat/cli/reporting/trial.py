"""Trying judge models on labelled texts, with no broker."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from jurat.cli.connect import connect, open_models
from jurat.files.layout import quoted
from monitoring.scorecard.panel import reasons_to_compare
from monitoring.scorecard.scorecard import Scorecard
from schemas.errors import BadInput, ModelError, Unavailable
from schemas.labels import Finding, Item, reason_pair
from schemas.rubrics import Rubric
from schemas.settings import Settings
from schemas.settings.embedded import CHECKER
from schemas.settings.models import ModelSettings, ModelsSettings
from workers.judges.build import build_judge
from workers.judges.confidence import sampled_verdict
from workers.judges.meta_judge import same_reason
from workers.judges.protocol import Judge
from workers.model.client import Model
from workers.rubrics.configured import rubrics_for_files

log = logging.getLogger(__name__)

_PROGRESS_SECONDS = 5


async def live_words(settings: Settings) -> dict[str, Rubric]:
    """The running installation's rubrics, so that a model is tried with the rules that were tuned and approved."""
    if not (settings.kafka.bootstrap or (settings.data_dir / "kafka").exists()):
        return {}
    try:
        async with connect(settings) as process:
            live = dict((await process.rubrics.follower.ready()).live)
    except Unavailable as error:
        raise BadInput(
            f"the live rubrics cannot be read, so the models would be tried without their tuned rules: {error}. "
            "Or give the rubric with --rubrics FILE or --guideline TEXT"
        ) from None
    for name in live.keys() & settings.criteria.keys():
        log.info("%s is judged in the words of its live rubric, version %d", name, live[name].version)
    return live


async def try_judges(
    settings: Settings,
    tuned: Mapping[str, Rubric],
    scorecard: Scorecard,
    judges: Sequence[str],
) -> int:
    """Add each judge's verdicts to the scorecard, and return how many could not be had.

    A judge is `checker`, a table of [models], or a model as `--judge` names it.
    """
    monitor, wanted = settings.monitor, _drafts(settings, scorecard)
    servers = {judge: _model_settings(settings, judge) for judge in judges if judge != CHECKER}
    tables = {f"tried {judge}": each for judge, each in servers.items()}
    # With no meta-judge in the settings, a judge stands in. The checker cannot, and then reasons are not compared.
    meta_judge = settings.models.table("meta_judge")
    if meta_judge.base_url and meta_judge.name:
        tables["meta_judge"] = meta_judge
    elif stand_ins := [each for each in servers.values() if each.api != "decisions"]:
        tables["meta_judge"] = min(stand_ins, key=lambda each: bool(each.base_url))
    # Each table is given in full, so that it inherits nothing.
    own = ModelsSettings.model_validate({name: dict(each) for name, each in tables.items()})
    errors: Counter[str] = Counter()
    async with (
        open_models(settings.model_copy(update={"models": own}), list(tables)) as models,
        asyncio.TaskGroup() as tasks,
    ):
        known = models.judge_models()
        chosen = {judge: known[f"tried {judge}" if judge in servers else CHECKER] for judge in judges}
        total, finished, told = len(chosen) * len(wanted), 0, time.monotonic()
        log.info("Drafts to judge: %d; judges: %d; samples of each: %d", len(wanted), len(chosen), monitor.samples)

        async def work(name: str, built: Mapping[str, Judge], queue: Iterator[tuple[str, Item]]) -> None:
            nonlocal finished, told
            for criterion, item in queue:
                try:
                    judge = built[criterion]
                    verdict = await sampled_verdict(judge, name, item, monitor.samples)
                    scorecard.add_verdict(verdict.model_copy(update={"fingerprint": item.fingerprint}))
                    if "meta_judge" in tables:
                        await _compare_reasons(scorecard, models.role("meta_judge"), judge, name, item)
                except ModelError as error:
                    errors[f"{name}: {error}"] += 1
                finished += 1
                if time.monotonic() - told > _PROGRESS_SECONDS:
                    told = time.monotonic()
                    log.info("%d of %d verdicts", finished, total)

        def sampling(model: Model) -> Model:
            return model.at(monitor.temperature) if monitor.samples > 1 and model.settings.api == "chat" else model

        names = Counter(each.name for each in chosen.values())
        for judge, model in chosen.items():
            in_place_of = {each.judge: model for each in settings.criteria.values()}
            fitted = {name: _in_table(each, model.table) for name, each in tuned.items()}
            rubrics, queue = rubrics_for_files(settings, in_place_of, fitted), iter(wanted)
            built = {
                name: build_judge(rubrics[name].unscreened, models, sampling) for name in {name for name, _ in wanted}
            }
            for _ in range(servers[judge].concurrency // monitor.samples + 2 if judge in servers else 2):
                tasks.create_task(work(judge if names[model.name] > 1 else str(model.name), built, queue))
    for cause, count in errors.most_common(5):
        log.error("%d answers are missing from the figures. %s", count, cause)
    return errors.total()


def _in_table(rubric: Rubric, table: str) -> Rubric:
    """A trial gives each model a table of its own. That makes it no other judge, so a cut fitted to it still holds."""
    return rubric.model_copy(update={"judge": rubric.judge and rubric.judge.model_copy(update={"table": table})})


def _drafts(settings: Settings, scorecard: Scorecard) -> list[tuple[str, Item]]:
    labelled = scorecard.labelled_criteria()
    if undescribed := [name for name in labelled if name not in settings.criteria]:
        advice = "give --guideline TEXT, or add [criteria.NAME] with a guideline to jurat.toml"
        if len(undescribed) == len(labelled):
            raise BadInput(f"a judge needs the guideline of {quoted(undescribed)}: {advice}")
        log.warning("%s will not be judged: %s", quoted(undescribed), advice)
    cases = [(name, case) for name in labelled if name in settings.criteria for case in scorecard.cases(name)]
    if textless := list(dict.fromkeys(case.item_id for _, case in cases if not case.item)):
        raise BadInput(f"{len(textless):,} labelled drafts have no text among the items: {quoted(textless[:5])}")
    for name, case in cases:
        if wrong := [
            label.label for label in case.labels.values() if label.label not in settings.criteria[name].labels
        ]:
            raise BadInput(
                f"{case.item_id!r} has the label {wrong[0]!r}, which is not on the scale of [criteria.{name}]"
            )
    return [(name, case.item) for name, case in cases if case.item]


def _model_settings(settings: Settings, judge: str) -> ModelSettings:
    if judge in settings.models.tables:
        return settings.models.table(judge)
    name, at, url = judge.partition("@http")
    url, _, variable = url.partition("#")
    server = ({"base_url": f"http{url}"} if at else {}) | ({"api_key_env": variable} if variable else {})
    try:
        own = ModelSettings.model_validate({"name": name} | server)
    except ValueError:
        raise BadInput(
            "--judge takes a table, a model's name, or NAME@URL such as my-model@http://127.0.0.1:8000/v1"
        ) from None
    usual = settings.models.table("judge")
    if not (at or usual.base_url or name == "embedded"):
        raise BadInput(
            f"say where {name} is served: --judge {name}@URL, OPENAI_BASE_URL, or base_url in [models.default]. "
            "`--judge embedded` tries the embedded model"
        )
    # A key goes only to the server that it was set for.
    return (usual if usual.base_url or not at else usual.model_copy(update={"api_key_env": ""})).overridden_by(own)


async def _compare_reasons(scorecard: Scorecard, meta_judge: Model, judge: Judge, name: str, item: Item) -> None:
    case = next(
        case
        for case in scorecard.cases_of(item.item_id)
        if case.criterion == judge.rubric.criterion and case.fingerprint == item.fingerprint
    )
    with_judge, among_raters = reasons_to_compare(case, case.verdicts[name, None], judge.rubric.pass_mark)
    for pair in with_judge + among_raters:
        same = pair[0] == pair[1] or (await same_reason(meta_judge, judge.rubric.guideline, *pair)).same
        scorecard.add_finding(Finding(item_id=item.item_id, same_reason={reason_pair(*pair): same}))
