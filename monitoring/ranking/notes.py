"""What a reader of a leaderboard should be told, in sentences."""

from collections.abc import Iterator, Sequence
from typing import Any

from monitoring.ranking.bradley_terry import ENOUGH_INPUTS
from monitoring.ranking.limits import LISTED, THIN_VOTES
from monitoring.ranking.table import Rater


def notes(board: dict[str, Any], guessed: Sequence[Rater]) -> list[str]:
    return [*_whose_votes(board, guessed), *_shape(board), *_sources(board)]


def _whose_votes(board: dict[str, Any], guessed: Sequence[Rater]) -> Iterator[str]:
    if judges := [rater.name for rater in guessed if rater.is_judge]:
        yield f"Taken for judges by their names: {_some(judges)}. `--person NAME` says otherwise."
    if (people := [rater.name for rater in guessed if not rater.is_judge]) and board["humans"]["raters"] > 1:
        yield f"Taken for people, and counted together: {_some(people)}. `--judge NAME` says otherwise."
    if others := [name for name in board["judges"] if name != board["judge"]]:
        yield f"Votes are never pooled, so this ranking leaves out those of {_some(others)}."
    left_out = board["left_out"]
    if left_out["flipped"]:
        yield f"Left out because the winner flipped with the order: {_count(left_out['flipped'], 'pair')}."
    if left_out["repeated"]:
        yield f"Counted once: {_count(left_out['repeated'], 'vote')} that the same rater had already cast on the pair."
    if left_out["same_generator"]:
        yield f"Left out because both texts are one generator's: {_count(left_out['same_generator'], 'vote')}."
    if board["unranked"]:
        yield f"Unranked, with no vote that counts: {_some(board['unranked'])}."


def _shape(board: dict[str, Any]) -> Iterator[str]:
    limits = board["limits"]
    if len(limits["groups"]) > 1:
        yield (
            f"The generators fall into {len(limits['groups'])} disconnected groups that never met. "
            "Each is ranked by itself; ratings from different groups cannot be compared."
        )
    for kind in ("unbeaten", "winless"):
        if limits[kind]:
            yield f"{kind.capitalize()}: {_some(limits[kind])}. The votes do not say by how much."
    if limits["regularised"] and board["method"] == "bradley-terry":
        yield "Some generators never lost to some others, so they concede half a game, which keeps the ratings finite."
    coverage = limits["coverage"]
    if coverage["never_met"] or coverage["thin"]:
        yield (
            f"Thin coverage: of {_count(coverage['possible'], 'pairing')}, {coverage['never_met']:,} never met "
            f"and {coverage['thin']:,} met fewer than {THIN_VOTES} times."
        )
    if limits["cycles"]:
        cycle = limits["cycles"][0]
        verdict = "No single order fits these votes." if cycle["clear"] else "With these few votes it may be chance."
        yield f"Preference cycle: {' > '.join([*cycle['models'], cycle['models'][0]])}. {verdict}"


def _sources(board: dict[str, Any]) -> Iterator[str]:
    inputs, raters = board["limits"]["inputs"], board["humans"]["raters"]
    kind = "input" if inputs["named"] else "pair"
    if inputs["distinct"] < min(ENOUGH_INPUTS, board["votes"]):
        yield f"Repeated inputs: the votes cover only {_count(inputs['distinct'], kind)}; others may rank otherwise."
    if _dominates(inputs["top_share"] or 0, inputs["distinct"]):
        yield f"One repeated input dominates, with {inputs['top_share']:.0%} of the votes."
    if board["judge"] is None and board["humans"]["busiest"]:
        top = board["humans"]["busiest"][0]
        if top["share"] == 1 or _dominates(top["share"], raters):
            yield f"One voter dominates: {top['rater']} cast {top['share']:.0%} of the votes."


def _dominates(share: float, among: int) -> bool:
    """A fifth of all votes or more, and at least twice what each of the others has on average."""
    return among > 1 and share >= 0.2 and share >= 2 * (1 - share) / (among - 1)


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:LISTED]) + (f" and {len(names) - LISTED:,} more" if len(names) > LISTED else "")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
