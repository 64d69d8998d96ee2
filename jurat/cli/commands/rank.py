"""jurat rank [--votes FILE]"""

import argparse
from collections import Counter
from collections.abc import Awaitable, Iterator, Mapping
from itertools import chain
from typing import Any

from jurat.cli.column_option import add_column_option
from jurat.cli.output import print_json
from jurat.files import Layout, read_rows
from jurat.files.pairs import read_comparison
from jurat.files.source import name_of, short_names
from jurat.files.votes import read_ballots
from monitoring.ranking.methods import METHODS
from schemas.errors import BadInput
from schemas.pairs import Ballots, Pair


def configure(parser: argparse.ArgumentParser) -> None:
    many: dict[str, Any] = {"action": "append", "default": []}
    parser.add_argument("--votes", **many, metavar="FILE", help="rank these votes, not the live ones; may be repeated")
    parser.add_argument(
        "--judge-votes", **many, metavar="FILE", help="likewise, for a file whose raters are all judges"
    )
    parser.add_argument("--pairs", metavar="FILE", help="the votes' pairs, for their inputs and lengths")
    parser.add_argument("--decisions", metavar="FILE", help="output of `jurat judge`, for gate pass rates")
    parser.add_argument("--judge", metavar="NAME", help="rank by this judge's votes, not by people's")
    parser.add_argument("--person", **many, metavar="NAME", help="this rater is a person, though named like a model")
    parser.add_argument("--method", choices=list(METHODS), default="bradley-terry", type=str.lower)
    parser.add_argument("--json", action="store_true", help="print JSON, with the whole head-to-head table")
    add_column_option(parser)


def run(args: argparse.Namespace) -> Awaitable[None] | None:
    if args.votes or args.judge_votes:
        _print(_from_files(args), args)
        return None
    if args.pairs or args.decisions or args.columns:
        raise BadInput("--pairs, --decisions and --column go with --votes")
    return _live(args)


async def _live(args: argparse.Namespace) -> None:
    from jurat.cli.connect import connect
    from schemas.settings import load_settings
    from workers.pairwise.live_leaderboard import LiveLeaderboard

    async with connect(load_settings(args.config)) as process:
        live = LiveLeaderboard(process.votes, process.traffic)
        _print(await live.leaderboard(args.method, args.judge, args.person), args)


def _from_files(args: argparse.Namespace) -> dict[str, Any]:
    from monitoring.ranking.leaderboard import leaderboard, with_pass_rates
    from monitoring.ranking.table import tabulate

    pairs = {pair.id: pair for pair in read_comparison(args.pairs)[0]} if args.pairs else {}
    if args.pairs and not pairs:
        raise BadInput(f"{args.pairs} holds texts, not pairs; `jurat compare --pairs-only` makes pairs of them")
    files = [_ballots(path, args.columns, pairs) for path in args.votes]
    for path, name in zip(args.judge_votes, short_names(args.judge_votes), strict=True):
        files.append(_by_judges(name, _ballots(path, args.columns, pairs)))
    votes = tabulate(chain.from_iterable(files), [args.judge] if args.judge else [], args.person)
    board = leaderboard(votes, args.method, args.judge)
    return with_pass_rates(board, _outcomes(args.decisions)) if args.decisions else board


def _ballots(path: str, columns: Mapping[str, str], pairs: Mapping[str, Pair]) -> Iterator[Ballots]:
    ballots = read_ballots(path, columns, pairs)
    if (first := next(ballots, None)) is None:
        raise BadInput(f"{name_of(path)} holds no votes")
    return chain([first], ballots)


def _by_judges(unnamed: str, batches: Iterator[Ballots]) -> Iterator[Ballots]:
    """Votes that name no rater are taken as one judge's, named for the file."""
    for ballots in batches:
        raters = [rater or unnamed for rater in ballots.rater or [None] * len(ballots.winner)]
        yield ballots._replace(rater=raters, rater_kind=["judge"] * len(raters))


def _outcomes(path: str) -> list[tuple[str | None, str, int]]:
    counts: Counter[tuple[str, str]] = Counter()
    for row in read_rows(path, Layout({"generator": ("model",), "outcome": ()}, ("generator", "outcome"))):
        outcome = str(row.fields.get("outcome")).strip().lower()
        if outcome in ("served", "revised", "dropped"):
            counts[str(row.fields.get("generator") or ""), outcome] += 1
        elif "error" not in row.fields:
            raise row.error("outcome: must be served, revised or dropped")
    return [(generator, outcome, count) for (generator, outcome), count in counts.items()]


def _print(board: dict[str, Any], args: argparse.Namespace) -> None:
    if args.json:
        print_json(board)
    else:
        from jurat.cli.leaderboard import print_leaderboard

        print_leaderboard(board)
