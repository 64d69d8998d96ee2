"""jurat rank [--votes FILE]"""

from collections import Counter
from collections.abc import Awaitable, Iterator, Mapping
from dataclasses import field
from itertools import chain
from typing import Annotated, Any

from jurat.cli.options import (
    Columns,
    Config,
    about,
    any_case,
    command,
    flag,
    option_group,
)
from jurat.cli.output import print_json
from jurat.files import Layout, read_rows
from jurat.files.pairs import read_comparison
from jurat.files.source import name_of, short_names
from jurat.files.votes import read_ballots
from monitoring.ranking.methods import Method
from schemas.errors import BadInput
from schemas.pairs import Ballots, Pair

app = command("rank")


@option_group
class RankOptions:
    votes: Annotated[tuple[str, ...], about("FILE", "rank these votes, not the live ones; may be repeated")] = ()
    judge_votes: Annotated[tuple[str, ...], about("FILE", "likewise, for a file whose raters are all judges")] = ()
    pairs: Annotated[str | None, about("FILE", "the votes' pairs, for their inputs and lengths")] = None
    decisions: Annotated[str | None, about("FILE", "output of `jurat judge`, for gate pass rates")] = None
    judge: Annotated[str | None, about("NAME", "rank by this judge's votes, not by people's")] = None
    person: Annotated[tuple[str, ...], about("NAME", "this rater is a person, though named like a model")] = ()
    method: Annotated[Method, any_case("(default: bradley-terry)")] = "bradley-terry"
    json: Annotated[bool, flag("print JSON, with the whole head-to-head table")] = False
    columns: Columns = field(default_factory=dict)
    config: Config = None


@app.default
def run(*, options: RankOptions = RankOptions()) -> Awaitable[None] | None:
    if options.votes or options.judge_votes:
        _print(_from_files(options), options.json)
        return None
    if options.pairs or options.decisions or options.columns:
        raise BadInput("--pairs, --decisions and --column go with --votes")
    return _live(options)


async def _live(options: RankOptions) -> None:
    from jurat.cli.connect import connect
    from schemas.settings import load_settings
    from workers.pairwise.live_leaderboard import LiveLeaderboard

    async with connect(load_settings(options.config)) as process:
        live = LiveLeaderboard(process.votes, process.traffic, process.expired_before)
        _print(await live.leaderboard(options.method, options.judge, options.person), options.json)


def _from_files(options: RankOptions) -> dict[str, Any]:
    from monitoring.ranking.leaderboard import leaderboard, with_pass_rates
    from monitoring.ranking.table import tabulate

    pairs = {pair.id: pair for pair in read_comparison(options.pairs)[0]} if options.pairs else {}
    if options.pairs and not pairs:
        raise BadInput(f"{options.pairs} holds texts, not pairs; `jurat compare --pairs-only` makes pairs of them")
    files = [_ballots(path, options.columns, pairs) for path in options.votes]
    for path, name in zip(options.judge_votes, short_names(options.judge_votes), strict=True):
        files.append(_by_judges(name, _ballots(path, options.columns, pairs)))
    votes = tabulate(chain.from_iterable(files), [options.judge] if options.judge else [], options.person)
    board = leaderboard(votes, options.method, options.judge)
    return with_pass_rates(board, _outcomes(options.decisions)) if options.decisions else board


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


def _print(board: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(board)
    else:
        from jurat.cli.leaderboard import print_leaderboard

        print_leaderboard(board)
