"""jurat meta-judge FILE"""

import asyncio
import logging
from typing import Annotated, Any

import numpy as np

from jurat.cli.connect import open_models
from jurat.cli.options import (
    NO_COLUMNS,
    Columns,
    Config,
    Json,
    about,
    command,
)
from jurat.cli.output import print_json, print_table
from jurat.cli.tuning.names import known_name
from jurat.files.benchmark import read_reason_pairs
from monitoring.statistics.agreement import pair_figures
from monitoring.statistics.estimate import proportion
from schemas.errors import ModelError, Unavailable
from schemas.labels import ReasonPair
from schemas.settings import Settings, load_settings
from workers.judges.meta_judge import Comparison, same_reason
from workers.tuning.budget import Budget

log = logging.getLogger(__name__)

_LISTED = 20
_TITLES = {
    "agreement": "agrees with people",
    "on_same": "where people said same",
    "on_different": "where people said different",
    "cohen_kappa": "Cohen's kappa",
}
app = command("meta-judge", "Needs no broker. Exits 1 if any pair got no answer.")


@app.default
async def run(
    file: Annotated[str, about("FILE", "rows of first, second and same; criterion is optional")],
    /,
    *,
    criterion: Annotated[
        str | None, about("NAME", "whose guideline the meta-judge sees, for rows that name none")
    ] = None,
    json: Json = False,
    columns: Columns = NO_COLUMNS,
    config: Config = None,
) -> int:
    settings, pairs = load_settings(config), read_reason_pairs(file, columns)
    usual = known_name(criterion, settings.criteria) if criterion else None
    guidelines = [_guideline(pair.criterion or usual, settings) for pair in pairs]
    async with open_models(settings, ["meta_judge"]) as models:
        model = models.role("meta_judge")
        budget = Budget(lambda: model.settings.concurrency)

        async def compare(pair: ReasonPair, guideline: str | None) -> Comparison | ModelError | Unavailable:
            try:
                async with budget.slot():
                    return await same_reason(model, guideline, pair.first, pair.second)
            except (ModelError, Unavailable) as error:
                return error

        log.info("Asking %s about %d pairs of reasons", model.name, len(pairs))
        answers = await asyncio.gather(*map(compare, pairs, guidelines))
    answered = [(pair, each) for pair, each in zip(pairs, answers, strict=True) if isinstance(each, Comparison)]
    if errors := [each for each in answers if not isinstance(each, Comparison)]:
        log.error("%d pairs got no answer, and count in no figure: %s", len(errors), errors[0])
    figures, wrong = _figures(answered), [(pair, each) for pair, each in answered if pair.same != each.same]
    if json:
        listed = [pair.model_dump(exclude={"format_version"}) | {"meta_judge": each._asdict()} for pair, each in wrong]
        print_json({"model": model.name, **figures, "errors": len(errors), "disagreements": listed})
    else:
        print_table((model.name, "estimate ", "n "), [(_TITLES[name], each, each.n) for name, each in figures.items()])
        if rows := [("same" if p.same else "different", p.first, p.second, each.reason) for p, each in wrong[:_LISTED]]:
            print()
            header = ("people said", "first", "second", "the meta-judge's reason")
            print_table(header, rows, f"{len(rows)} of {len(wrong)} disagreements")
    return 1 if errors else 0


def _guideline(name: str | None, settings: Settings) -> str | None:
    name = known_name(name, settings.criteria) if name and settings.criteria else name
    criterion = settings.criteria.get(name or (next(iter(settings.criteria)) if len(settings.criteria) == 1 else ""))
    return criterion.guideline if criterion else None


def _figures(answered: list[tuple[ReasonPair, Comparison]]) -> dict[str, Any]:
    people = np.array([pair.same for pair, _ in answered], dtype=np.int64)
    model = np.array([comparison.same for _, comparison in answered], dtype=np.int64)
    groups = {"agreement": people >= 0, "on_same": people == 1, "on_different": people == 0}
    found = {name: proportion(int((people == model)[group].sum()), int(group.sum())) for name, group in groups.items()}
    kappa = pair_figures(people, model, np.ones(len(people)), np.array([0.0, 1.0]), ordered=False)["cohen_kappa"]
    return found | {"cohen_kappa": kappa}
