"""jurat plan: how many labels an interval of a given width needs."""

import math
from collections.abc import Sequence
from typing import Annotated

from cyclopts import Parameter, Token

from jurat.cli.options import (
    Config,
    Json,
    about,
    command,
    whole,
)
from jurat.cli.output import print_json, print_table
from jurat.files import cells
from monitoring.statistics.planner import items_for_kappa, items_for_share
from schemas.errors import BadInput

app = command("plan")


def _parse_share(kind: object, tokens: Sequence[Token]) -> float:
    try:
        value = cells.number(tokens[0].value)
    except BadInput as error:
        raise ValueError(str(error)) from None
    if not 0.0001 <= value <= 0.9999:
        raise ValueError("must be between 0 and 1, such as 0.1 or 10%")
    return value


def _share(help: str) -> Parameter:
    return about("X", help, converter=_parse_share, show_default=True)


@app.default
def run(
    *,
    width: Annotated[float, _share("of the 95% interval, from end to end")] = 0.1,
    fail_rate: Annotated[float, _share("the share of drafts that people fail")] = 0.25,
    specificity: Annotated[float, _share("what you expect of the judge")] = 0.85,
    recall: Annotated[float, _share("what you expect of the judge")] = 0.9,
    kappa: Annotated[float, _share("what you expect between judge and panel")] = 0.6,
    bad_served: Annotated[float, _share("the share of served explanations that you expect people to fail")] = 0.05,
    raters: Annotated[int, whole("labels for each draft (default: 3)")] = 3,
    design_effect: Annotated[
        float, about("X", "n·Σw²/(Σw)² of the weights in a stratified sample (default: 1, a uniform sample)")
    ] = 1,
    json: Json = False,
    config: Config = None,
) -> None:
    if raters < 1 or not 1 <= design_effect <= 1e6:
        raise BadInput("--raters and --design-effect must be at least 1")
    uniform = {
        "specificity": items_for_share(width, specificity, fail_rate),
        "recall": items_for_share(width, recall, 1 - fail_rate),
        "cohen_kappa": items_for_kappa(width, kappa, fail_rate),
        "bad_served": items_for_share(width, bad_served),
    }
    needed = {figure: math.ceil(drafts * design_effect) for figure, drafts in uniform.items()}
    if json:
        figures = {figure: {"drafts": drafts, "labels": drafts * raters} for figure, drafts in needed.items()}
        print_json({"width": width, "figures": figures})
    else:
        rows = [(figure, f"{drafts:,}", f"{drafts * raters:,}") for figure, drafts in needed.items()]
        print_table(("Figure", "Drafts ", f"Labels from {raters} raters "), rows, f"For ±{width / 2:g}")
