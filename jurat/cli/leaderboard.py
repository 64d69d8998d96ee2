"""A leaderboard for the terminal."""

from itertools import groupby
from typing import Any

from jurat.cli.output import print_table, printable
from monitoring.ranking.methods import METHODS
from monitoring.statistics.estimate import Estimate

_HEAD_TO_HEAD = 8
"""The generators that fit across a terminal."""

_AGREEMENT = {
    "agreement": "Agreement with a person",
    "agreement_without_ties": "Without ties",
    "spearman": "Spearman with people's ranking",
}
_BIASES = {
    "swap_consistency": "Swap consistency",
    "first_position_share": "First position's share",
    "longer_text_share": "Longer text's share",
}


def print_leaderboard(board: dict[str, Any]) -> None:
    groups = [list(rows) for _, rows in groupby(board["models"], lambda row: row["group"])]
    by = "people" if board["judge"] is None else f"the judge {board['judge']}"
    title = f"{METHODS[board['method']]}, from {board['votes']:,} votes by {by}"
    if not groups:
        print("There is nothing to rank: no vote between two generators counts.")
    for number, rows in enumerate(groups, 1):
        print(printable(title if len(groups) == 1 else f"Group {number} of {len(groups)}: {title}"))
        _print_standings(rows, decimals=2 if board["method"] == "trueskill" else 1)
        print()
    if groups:
        _print_head_to_head([row["model"] for row in groups[0][:_HEAD_TO_HEAD]], board["head_to_head"])
    _print_voters(board)
    for note in board["notes"]:
        print(f"- {printable(note)}")


def _print_voters(board: dict[str, Any]) -> None:
    voters = [("People", board["humans"])] if board["humans"]["votes"] else []
    voters += [(name, figures | figures["rank_agreement"]) for name, figures in board["judges"].items()]
    for columns in (_AGREEMENT, _BIASES):
        keys = [key for key in columns if any(_figure(figures.get(key)) for _, figures in voters)]
        if keys:
            rows = ([name, *(_figure(figures.get(key)) for key in keys)] for name, figures in voters)
            print_table(["Votes by", *(columns[key] for key in keys)], rows)
            print()


def _print_standings(rows: list[dict[str, Any]], decimals: int) -> None:
    gated = any(row["gate_pass_rate"]["n"] for row in rows)
    header = ["Rank ", "Range ", "Generator", "Rating ", "95% interval ", "Won ", "Tied ", "Lost "]
    print_table(
        header + ["Gate pass rate"] * gated,
        (
            [
                row["rank"],
                "–".join(map(str, sorted({row["best_rank"], row["worst_rank"]}))),
                row["model"],
                f"{row['rating']:.{decimals}f}",
                f"{row['low']:.{decimals}f} to {row['high']:.{decimals}f}",
                *(f"{row[key]:,}" for key in ("wins", "ties", "losses")),
                *[_figure(row["gate_pass_rate"])] * gated,
            ]
            for row in rows
        ),
    )


def _print_head_to_head(names: list[str], meetings: list[dict[str, Any]]) -> None:
    cells = {}
    for each in meetings:
        cells[each["model_a"], each["model_b"]] = f"{each['wins_a']}-{each['ties']}-{each['wins_b']}"
        cells[each["model_b"], each["model_a"]] = f"{each['wins_b']}-{each['ties']}-{each['wins_a']}"
    print(f"Head to head of the top {len(names)}: won-tied-lost")
    print_table(
        ["", *(f"{number} " for number in range(1, len(names) + 1))],
        ([f"{number} {name}", *(cells.get((name, other)) for other in names)] for number, name in enumerate(names, 1)),
    )
    print()


def _figure(estimate: dict[str, Any] | None) -> str:
    return "" if not estimate or estimate["value"] is None else f"{Estimate(**estimate)} n={estimate['n']:,}"
