import json
import math
from itertools import chain

import pytest

from jurat.files.votes import read_ballots
from monitoring.ranking.leaderboard import leaderboard
from monitoring.ranking.table import tabulate


def board_of(*paths, **options):
    return leaderboard(tabulate(chain.from_iterable(map(read_ballots, paths))), **options)


def ratings(board):
    return {row["model"]: row["rating"] for row in board["models"]}


def test_the_59_llmfao_scores_are_reproduced_with_the_judges_kept_apart(shared_data):
    folder = shared_data / "llmfao"
    board = board_of(folder / "votes.jsonl", folder / "judge_votes.jsonl")
    strengths = {name: 10 ** (rating / 400) for name, rating in ratings(board).items()}
    shares = {name: strength / sum(strengths.values()) for name, strength in strengths.items()}
    published = json.loads((folder / "published_scores.json").read_text())["bradley_terry"]
    assert shares == pytest.approx(published, abs=1e-11)
    assert board["humans"]["alpha"]["value"] == pytest.approx(0.2906, abs=5e-5)
    assert board["judges"]["gpt-4"]["rank_agreement"]["spearman"]["value"] == pytest.approx(0.731, abs=5e-4)


def test_the_original_gpt4_file_ranks_as_its_converted_copy(shared_data):
    converted = board_of(shared_data / "llmfao/judge_votes.jsonl", judge="gpt-4")
    assert ratings(board_of(shared_data / "llmfao/original-gpt4-votes.csv")) == ratings(converted)


def test_the_baseball_table_is_reproduced(shared_data):
    found = ratings(board_of(shared_data / "known-answers/votes.jsonl"))
    above = {team: (rating - found["Baltimore"]) * math.log(10) / 400 for team, rating in found.items()}
    published = {"Milwaukee": 1.58, "Detroit": 1.44, "Toronto": 1.29, "New York": 1.25, "Boston": 1.11}
    assert above == pytest.approx(published | {"Cleveland": 0.68, "Baltimore": 0}, abs=0.005)


@pytest.mark.parametrize("subset", range(5))
def test_the_llmbar_counts_are_reproduced(shared_data, tmp_path, subset):
    folder = shared_data / "llmbar"
    published = json.loads((folder / "published_scores.json").read_text())
    name = sorted({row["subset"] for row in published})[subset]
    pairs = map(json.loads, (folder / "pairs.jsonl").read_text().splitlines())
    ids = {pair["id"] for pair in pairs if pair["subset"] == name}
    lines = (folder / "votes.jsonl").read_text().splitlines() + (folder / "judge_votes.jsonl").read_text().splitlines()
    (tmp_path / "votes.jsonl").write_text("\n".join(line for line in lines if json.loads(line)["pair_id"] in ids))
    judges = board_of(tmp_path / "votes.jsonl")["judges"]
    for row in (row for row in published if row["subset"] == name):
        found = judges[row["rater"]]
        right = [round(each["value"] * each["n"]) for each in found["agreement_by_order"].values()]
        assert right == [row["correct_ab"], row["correct_ba"]]
        # The source counts a pair with no answer in either order as consistent.
        unanswered = row["n"] - (found["votes"] - found["both_orders"])
        assert found["consistent"] + unanswered == row["same_winner_both_orders"]
