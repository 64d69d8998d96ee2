"""jurat benchmark show|import|export|synthesize"""

import logging
import sys
from typing import Annotated, Any

from jurat.cli.connect import connect
from jurat.cli.installation import open_installation
from jurat.cli.label_options import LabelOptions
from jurat.cli.options import (
    By,
    Config,
    CurrentGuidelineOnly,
    Json,
    OnlyCriterion,
    OutputFile,
    about,
    any_case,
    command,
    flag,
    whole,
)
from jurat.cli.output import print_json, print_table, printable
from jurat.cli.tuning.display import say
from jurat.cli.tuning.inputs import read_texts_and_labels
from jurat.cli.tuning.names import chosen_criteria, known_name, person
from jurat.cli.versions import open_rubrics
from jurat.files import write_rows
from jurat.files.layout import quoted
from monitoring.scorecard.benchmark import Split, split_of
from schemas.errors import BadInput
from schemas.labels import Item, Label, Source
from schemas.settings import Settings, load_settings
from schemas.settings.gate import Criterion
from schemas.settings.review import MOST_ITEMS
from workers.review.imports import import_labels
from workers.tuning.benchmark import live_benchmarks, live_labelled
from workers.tuning.pace import Pace

log = logging.getLogger(__name__)

_OF_ITEM = ("item_id", "attempt", "fingerprint", "text", "context", "prompt", "generator", "item_added_at", "source")
_OF_LABEL = ("criterion", "rater", "label", "rationale", "guideline_version", "round", "queue", "weight")
app = command("benchmark")


@app.command(alias=("list", "stats"), help="Show size and balance, by criterion and split.")
async def show(
    *,
    criterion: OnlyCriterion = None,
    current_guideline_only: CurrentGuidelineOnly = False,
    json: Json = False,
    config: Config = None,
) -> None:
    settings = load_settings(config)
    tuning = settings.tuning.model_copy(update={"current_guideline_only": True} if current_guideline_only else {})
    async with connect(settings) as process:
        rubrics = chosen_criteria(criterion, (await open_rubrics(process)).history.live)
        benchmarks = await live_benchmarks(process.scorecard, rubrics, tuning)
    summaries = {name: benchmark.summary(tuning) for name, benchmark in benchmarks.items()}
    if json:
        print_json({"criteria": summaries})
        return
    counted = ("items", "fails", "passes", "fails_without_rationale")
    for name, summary in summaries.items():
        parts = summary["splits"] | {"all": summary}
        rows = [(split, *(counts[each] for each in counted)) for split, counts in parts.items()]
        print_table(("split", *(f"{each.replace('_', ' ')} " for each in counted)), rows, name)
        for title, counts in (("Sources", summary["sources"]), ("Left out", summary["left_out"])):
            if counts:
                say(f"{title}: {', '.join(f'{count:,} {what}' for what, count in counts.items())}.")
        say(f"Not ready to tune: {summary['shortfall']}." if summary["shortfall"] else "Ready to tune.", "")


@app.command(name="import", help="Add labelled texts; a second import changes nothing.")
async def import_texts(
    file: Annotated[str | None, about("FILE", "the texts, and their labels unless --labels is given")] = None,
    /,
    *,
    items_file: Annotated[str | None, about("FILE", "another way to name the texts", name="--items")] = None,
    labels_file: Annotated[str | None, about("FILE", "the labels and rationales", name="--labels")] = None,
    source: Annotated[Source | None, any_case("of the rows that name none (default: sampled)")] = None,
    options: LabelOptions = LabelOptions(),
    config: Config = None,
) -> None:
    if not (path := file or items_file) or (file and items_file):
        raise BadInput("name one file of texts: jurat benchmark import FILE [--labels FILE]")
    async with open_installation(config) as process:
        rubrics = process.rubrics.history.live
        items, labels = read_texts_and_labels(path, labels_file, options, rubrics, source)
        versions = {name: rubric.guideline_version for name, rubric in rubrics.items()}
        imported = await import_labels(process.scorecard, labels, options.draft, items, versions)
    if unknown := sorted({label.criterion for label in labels} - rubrics.keys()):
        log.warning("there is no criterion %s", quoted(unknown))
    if unexplained := sum(_lacks_rationale(label, rubrics.get(label.criterion)) for label in labels):
        log.warning("%d fails have no rationale: they count for specificity, but not for reasoning", unexplained)
    print(printable(f"Texts: {len(imported.items):,} new. {imported.summary()}"), file=sys.stderr)


def _lacks_rationale(label: Label, criterion: Criterion | None) -> bool:
    fails = not criterion.passes(label.label) if criterion else label.label == "fail"
    return fails and not (label.rationale or "").strip()


@app.command(help="Write a row for each label, with its text, source and split.")
async def export(
    file: OutputFile = "-",
    /,
    *,
    split: Annotated[Split | None, flag("only this split")] = None,
    criterion: OnlyCriterion = None,
    current_guideline_only: CurrentGuidelineOnly = False,
    config: Config = None,
) -> None:
    async with open_installation(config) as process:
        rubrics = process.rubrics.history.live
        only = known_name(criterion, rubrics) if criterion else None
        labelled = [each for each in await live_labelled(process.scorecard) if only in (None, each[1].criterion)]
    if current_guideline_only:
        versions = {name: rubric.guideline_version for name, rubric in rubrics.items()}
        labelled = [
            (item, each) for item, each in labelled if (each.guideline_version or 1) == versions.get(each.criterion, 1)
        ]
    rows = (_row(item, label, process.settings) for item, label in labelled if item)
    wanted = (row for row in rows if split in (None, row["split"]))
    print(f"Exported {write_rows(file, wanted, (*_OF_ITEM, 'split', *_OF_LABEL)):,} labels", file=sys.stderr)


def _row(item: Item, label: Label, settings: Settings) -> dict[str, Any]:
    of_item, of_label = (
        {name: getattr(item, name) for name in _OF_ITEM},
        {name: getattr(label, name) for name in _OF_LABEL},
    )
    return of_item | {"split": split_of(item.text, settings.tuning)} | of_label


@app.command(alias="synthesise", help="Have a model write borderline cases, and queue them for people.")
async def synthesize(
    *,
    count: Annotated[int, whole("for each criterion (default: 20)")] = 20,
    raters: Annotated[int | None, whole("for each case (default: review.raters)")] = None,
    criterion: OnlyCriterion = None,
    json: Annotated[bool, flag("print the review round as JSON")] = False,
    by: By = None,
    config: Config = None,
) -> None:
    from workers.tuning.synthesis import synthesise

    settings = load_settings(config)
    raters = settings.review.raters if raters is None else raters
    async with connect(settings, ["generator"]) as process:
        live = chosen_criteria(criterion, (await open_rubrics(process)).history.live)
        if not 1 <= count * len(live) <= MOST_ITEMS or not 1 <= raters <= 100:
            raise BadInput(f"a round has from 1 to {MOST_ITEMS:,} cases, and from 1 to 100 raters")
        model, pace = process.models.role("generator"), Pace(process.runtime, process.kafka, settings)
        round = await synthesise(process.scorecard, model, pace, list(live.values()), count, raters, person(by))
    if json:
        print_json(round)
    else:
        say(f"{round.id} is open for review, with {len(round.items):,} cases for people to label.")
