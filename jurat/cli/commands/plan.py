"""jurat plan: how many labels an interval of a given width needs."""

import argparse
import math

from jurat.cli.output import print_json, print_table
from jurat.files import cells
from monitoring.statistics.planner import items_for_kappa, items_for_share
from schemas.errors import BadInput

_EXPECTED = {
    "width": (0.1, "of the 95%% interval, from end to end"),
    "fail-rate": (0.25, "the share of drafts that people fail"),
    "specificity": (0.85, "what you expect of the judge"),
    "recall": (0.9, "what you expect of the judge"),
    "kappa": (0.6, "what you expect between judge and panel"),
    "bad-served": (0.05, "the share of served explanations that you expect people to fail"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    for name, (default, about) in _EXPECTED.items():
        parser.add_argument(
            f"--{name}", type=_share, default=default, metavar="X", help=f"{about} (default: {default})"
        )
    parser.add_argument("--raters", type=int, default=3, metavar="N", help="labels for each draft (default: 3)")
    parser.add_argument(
        "--design-effect",
        type=float,
        default=1,
        metavar="X",
        help="n·Σw²/(Σw)² of the weights in a stratified sample (default: 1, a uniform sample)",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def _share(text: str) -> float:
    try:
        value = cells.number(text)
    except BadInput as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    if not 0.0001 <= value <= 0.9999:
        raise argparse.ArgumentTypeError("must be between 0 and 1, such as 0.1 or 10%")
    return value


def run(args: argparse.Namespace) -> int:
    if args.raters < 1 or not 1 <= args.design_effect <= 1e6:
        raise BadInput("--raters and --design-effect must be at least 1")
    uniform = {
        "specificity": items_for_share(args.width, args.specificity, args.fail_rate),
        "recall": items_for_share(args.width, args.recall, 1 - args.fail_rate),
        "cohen_kappa": items_for_kappa(args.width, args.kappa, args.fail_rate),
        "bad_served": items_for_share(args.width, args.bad_served),
    }
    needed = {figure: math.ceil(drafts * args.design_effect) for figure, drafts in uniform.items()}
    if args.json:
        figures = {figure: {"drafts": drafts, "labels": drafts * args.raters} for figure, drafts in needed.items()}
        print_json({"width": args.width, "figures": figures})
    else:
        rows = [(figure, f"{drafts:,}", f"{drafts * args.raters:,}") for figure, drafts in needed.items()]
        print_table(("Figure", "Drafts ", f"Labels from {args.raters} raters "), rows, f"For ±{args.width / 2:g}")
    return 0
