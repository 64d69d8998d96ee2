"""jurat judge FILE"""

import sys
from collections import Counter
from typing import Annotated

from pydantic_core import to_json

from jurat.cli.connect import open_models
from jurat.cli.options import (
    NO_COLUMNS,
    Columns,
    Config,
    ExplanationsFile,
    about,
    command,
)
from jurat.cli.output import print_line
from jurat.files import read_explanations
from jurat.files.benchmark import read_rubrics
from schemas.errors import BadInput, ModelError
from schemas.gate import Decision, Explanation
from schemas.settings import load_settings
from workers.gate.gate import Gate
from workers.gate.intake import REUSED_ID
from workers.model.fan_out import in_order
from workers.model.faults import ModelUnavailable
from workers.rubrics.configured import rubrics_for_files

Result = Decision | dict[str, str | None]
app = command(
    "judge",
    'Prints a JSON line for each input, in order: its decision, or {"id", "error"}. Exits 1 if any is '
    "an error. Without --rubrics, the rubrics are the guidelines in the settings.",
)


@app.default
async def run(
    file: ExplanationsFile,
    /,
    *,
    rubrics: Annotated[str | None, about("FILE", "use the rubrics from `jurat rubric export` or `tune --json`")] = None,
    columns: Columns = NO_COLUMNS,
    config: Config = None,
) -> int:
    settings = load_settings(config)
    settings.require_criteria()
    tuned = read_rubrics(rubrics) if rubrics else {}
    # A file that cannot be read to its end is refused before any call is paid for.
    rows = list(read_explanations(file, columns))
    if not rows:
        raise BadInput(f"{file} holds no explanations")
    tables = [*settings.judge_tables, *(["generator"] if settings.gate.max_revisions else [])]
    tables += settings.screen_tables if any(each.screens for each in tuned.values()) else []
    outcomes: Counter[str] = Counter()
    first_content: dict[str, str] = {}

    async def decide(row: tuple[str, str | None, Explanation | BadInput]) -> Result:
        where, id, explanation = row
        try:
            if isinstance(explanation, BadInput):
                raise explanation
            content = explanation.submission_hash()
            if first_content.setdefault(explanation.id, content) != content:
                raise BadInput(f"{where}: {REUSED_ID}")
            return await gate.decide(explanation)
        except (BadInput, ModelError, ModelUnavailable) as error:
            return {"id": id, "error": str(error)}

    def report(result: Result) -> None:
        outcomes[result.outcome if isinstance(result, Decision) else "error"] += 1
        print_line(to_json(result))

    async with open_models(settings, tables) as models:
        versions = rubrics_for_files(settings, models.judge_models(), tuned)
        gate = Gate(versions, settings.gate, settings.gate.max_revisions, models)
        await in_order(rows, decide, report, gate.models)
    print(", ".join(f"{outcome}: {count:,}" for outcome, count in outcomes.most_common()), file=sys.stderr)
    return 1 if outcomes["error"] else 0
