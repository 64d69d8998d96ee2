async def test_the_table_shows_each_group_the_limits_and_names_as_plain_text(offline):
    (offline.folder / "votes.csv").write_text("model_a,model_b,winner\n[bold]p\x1b[2J,q,a\nx,y,tie\n")
    (offline.folder / "jurat.toml").write_text("not settings")
    shown = await offline.run("rank", "--votes", "votes.csv", "--method", "Elo")
    assert shown.code == 0
    for words in ("Group 2 of 2: Elo", "[bold]p", "1016.0", "1-0-0", "never met"):
        assert words in shown.out
    assert "\x1b" not in shown.out


async def test_a_file_of_a_judges_votes_is_kept_apart_though_it_names_no_rater(offline):
    people = offline.write("people.jsonl", [{"model_a": "p", "model_b": "q", "winner": "a"}])
    judge = offline.write("house.jsonl", [{"model_a": "p", "model_b": "q", "winner": "b"}] * 5)
    board = (await offline.run("rank", "--votes", people, "--judge-votes", judge, "--json")).json
    assert [row["model"] for row in board["models"]] == ["p", "q"]
    assert board["judges"]["house"]["rank_agreement"]["spearman"]["value"] == -1


async def test_a_file_with_no_votes_is_bad_input(offline):
    refused = await offline.run("rank", "--votes", "-", stdin=b"model_a,model_b,winner\n")
    assert (refused.code, refused.err) == (2, "jurat: standard input holds no votes\n")
