"""jurat compare FILE"""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice, zip_longest
from typing import Annotated

from pydantic_core import to_json

from jurat.cli.connect import connect, open_models
from jurat.cli.options import (
    NO_COLUMNS,
    Columns,
    Config,
    about,
    command,
    flag,
    whole,
)
from jurat.cli.output import print_line
from jurat.files.pairs import read_comparison
from jurat.files.source import name_of
from jurat.files.votes import read_ballots
from monitoring.ranking.pairing import Meeting, build_pairs
from schemas.errors import BadInput, ModelError
from schemas.pairs import Ballots, Pair, Vote
from schemas.settings import Settings, load_settings
from schemas.topics import Topic

_MOST_BUILT = 100_000
app = command(
    "compare",
    'Prints JSON Lines for `jurat rank --votes`: a vote for each order of each pair, or {"id", "error"}. '
    "Exits 1 if any is an error.",
)


@app.default
async def run(
    file: Annotated[str, about("FILE", "pairs, or several generators' texts for the same inputs")],
    /,
    *,
    limit: Annotated[int | None, whole("at most N pairs; built ones go least covered first")] = None,
    votes: Annotated[str | None, about("FILE", "earlier votes: skip their pairs, and fill the gaps they leave")] = None,
    pairs_only: Annotated[bool, flag("print the pairs, and judge nothing")] = False,
    publish: Annotated[bool, flag("publish the pairs, for the live judge and for people")] = False,
    columns: Columns = NO_COLUMNS,
    config: Config = None,
) -> int:
    if pairs_only and publish:
        raise BadInput("give --pairs-only or --publish, not both")
    settings, pairs = load_settings(config), _pairs(file, columns, votes, limit)
    if pairs_only:
        for pair in pairs:
            print_line(pair.encode())
    elif publish:
        async with connect(settings) as process:
            await process.kafka.publish_all(Topic.PAIRS, pairs)
        print(f"Published {len(pairs):,} to {settings.kafka.prefix}.pairs", file=sys.stderr)
    elif not pairs:
        print("Every pair already has votes.", file=sys.stderr)
    else:
        return await _judge(settings, pairs)
    return 0


def _pairs(file: str, columns: Mapping[str, str], votes: str | None, limit: int | None) -> list[Pair]:
    if limit is not None and limit < 1:
        raise BadInput("--limit must be at least 1")
    pairs, texts = read_comparison(file, columns)
    covered: Counter[Meeting] = Counter()
    done: set[str] = set()
    for ballots in read_ballots(votes) if votes else ():
        for a, b, pair_id in zip_longest(ballots.model_a, ballots.model_b, ballots.pair_id):
            covered[min(a, b), max(a, b)] += pair_id not in done
            done.update([pair_id] if pair_id else ())
    if pairs:
        return [pair for pair in pairs if pair.id not in done][:limit]
    try:
        pairs = list(islice(build_pairs(texts, covered, done), limit or _MOST_BUILT + 1))
    except BadInput as error:
        raise BadInput(f"{name_of(file)}: {error}") from None
    if limit is None and len(pairs) > _MOST_BUILT:
        raise BadInput(f"{name_of(file)} makes over {_MOST_BUILT:,} pairs; say how many to take with --limit")
    return pairs


async def _judge(settings: Settings, pairs: Sequence[Pair]) -> int:
    from workers.model.fan_out import in_order
    from workers.model.faults import ModelUnavailable
    from workers.pairwise.pair_judge import PairJudge, flipped

    endings: Counter[str] = Counter()
    cast: list[Vote] = []
    async with open_models(settings, ["judge"]) as models:
        judge = PairJudge(models.role("judge"), settings.pairwise)

        async def compare(pair: Pair) -> tuple[Pair, list[Vote] | Exception]:
            try:
                return pair, await judge(pair)
            except (ModelError, ModelUnavailable) as error:
                return pair, error

        def report(ending: tuple[Pair, list[Vote] | Exception]) -> None:
            pair, votes = ending
            if isinstance(votes, Exception):
                endings["error"] += 1
                print_line(to_json({"id": pair.id, "error": str(votes)}))
            else:
                endings["flipped" if flipped(votes) else "consistent"] += 1
                cast.extend(votes)
                print_line(b"\n".join(to_json(dict(vote) | {"flipped": flipped(votes)}) for vote in votes))

        await in_order(pairs, compare, report, [judge.model])
    _summarise(endings, cast)
    return 1 if endings["error"] else 0


def _summarise(endings: Counter[str], votes: list[Vote]) -> None:
    from monitoring.ranking.table import tabulate
    from monitoring.ranking.voters import biases
    from monitoring.statistics.estimate import Estimate

    print(", ".join(f"{count} {ending}" for ending, count in endings.most_common()), file=sys.stderr)
    figures = biases(tabulate([Ballots.of(votes)]))
    for key in ("swap_consistency", "first_position_share", "longer_text_share"):
        print(f"{key.replace('_', ' ')}: {Estimate(**figures[key])}", file=sys.stderr)
