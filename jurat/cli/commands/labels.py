"""jurat labels import|export"""

import logging
import sys
from collections.abc import Mapping
from typing import Annotated

from jurat.cli.connect import connect
from jurat.cli.installation import open_installation
from jurat.cli.label_options import LabelOptions
from jurat.cli.options import Config, OnlyCriterion, OutputFile, about, command
from jurat.cli.output import printable
from jurat.files import write_rows
from jurat.files.layout import quoted
from jurat.files.marks import Vocabulary
from monitoring.scorecard.exports import exported
from schemas.errors import BadInput
from schemas.exported import ExportedLabel, ExportedVerdict
from schemas.gate import Verdict
from schemas.labels import Label
from schemas.settings import load_settings
from schemas.settings.gate import Criterion
from workers.review.imports import import_labels

log = logging.getLogger(__name__)
app = command("labels")


@app.command(name="import", help="Publish the labels in a file; a second import changes nothing.")
async def import_file(
    file: Annotated[str, about("FILE", "a row for each label, or a column for each rater")],
    /,
    *,
    options: LabelOptions = LabelOptions(),
    config: Config = None,
) -> None:
    async with open_installation(config) as process:
        criteria = process.rubrics.history.live
        # The whole file is read first, so that a bad row publishes nothing.
        labels, told = _read(file, options, criteria), {name: each.guideline_version for name, each in criteria.items()}
        imported = await import_labels(process.scorecard, labels, options.draft, guideline_versions=told)
    print(printable(imported.summary()), file=sys.stderr)


def _read(file: str, options: LabelOptions, criteria: Mapping[str, Criterion]) -> list[Label]:
    vocabulary = Vocabulary(criteria, scales={name: one.labels for name, one in criteria.items()})
    in_file = options.label_file(file, list(criteria), vocabulary)
    if not (labels := list(in_file)):
        raise BadInput(f"{file} holds no labels")
    if unknown := [name for name in vocabulary.marks if criteria and name not in criteria]:
        log.warning("%s: there is no criterion %s", file, quoted(unknown))
    return labels


@app.command(help="Write the current labels, with their drafts and weights.")
async def export(
    file: OutputFile = "-",
    /,
    *,
    criterion: OnlyCriterion = None,
    round: Annotated[str | None, about("ID", "only this review round")] = None,
    judgments: Annotated[str | None, about("FILE", "also write the verdicts on the labelled drafts")] = None,
    config: Config = None,
) -> None:
    async with connect(load_settings(config)) as process:
        live = process.scorecard
        options = await live.options()
        labels, verdicts = await live.use(lambda joined: exported(joined.scorecard, options, criterion, round))
    print(f"Exported {write_rows(file, labels, _header(ExportedLabel)):,} labels", file=sys.stderr)
    if judgments:
        print(f"Exported {write_rows(judgments, verdicts, _header(ExportedVerdict)):,} verdicts", file=sys.stderr)


def _header(kind: type[Label] | type[Verdict]) -> list[str]:
    return [name for name in kind.model_fields if name != "format_version"]
