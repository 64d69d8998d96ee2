import csv
import io

import aiohttp
import xlsxwriter

from tests.support.console import decision, open_console

FORMULA = '=HYPERLINK("http://example.invalid", "Süß")'
CONTEXT = {"film": {"genres": ["comedy", "drama"]}, "cast": [{"name": "A"}]}


def rows_of(sheet):
    return list(csv.DictReader(io.StringIO(sheet.removeprefix("\ufeff"))))


def saved(rows, separator=",", title=""):
    out = io.StringIO(title)
    out.seek(len(title))
    writer = csv.DictWriter(out, list(rows[0]), delimiter=separator)
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue()


def as_workbook(rows):
    with xlsxwriter.Workbook(out := io.BytesIO()) as book:
        sheet = book.add_worksheet("Round")
        for number, cells in enumerate([list(rows[0]), *(list(row.values()) for row in rows)]):
            sheet.write_row(number, 0, cells)
    return out.getvalue()


async def upload(editor, sheet, rater=""):
    form = aiohttp.FormData({"rater": rater})
    content, name = (sheet, "mine.xlsx") if isinstance(sheet, bytes) else (sheet.encode(), "mine.csv")
    form.add_field("sheet", content, filename=name)
    return await editor.post("/rounds/sheet", form)


async def test_a_round_goes_out_and_comes_back_on_the_command_line(site):
    await site.publish("decisions", decision("a", FORMULA, "dropped", CONTEXT), decision("b", "B.", "revised"))
    round = (await site.run("review", "start", "--raters", "1", "--json")).json
    rows = rows_of((await site.run("review", "export")).out)
    assert {row["text"]: row["context"] for row in rows} == {
        f"'{FORMULA}": "film › genres: comedy, drama\ncast › 1 › name: A",
        "B.": "",
    }

    for row in rows:
        row.update({"label": " PASS"} if row["text"] == "B." else {"label": "No", "rationale": "Made up; twice."})
    (site.folder / "back.csv").write_text(
        saved([{key.title(): cell for key, cell in row.items()} for row in rows], ";", "Labels\r\n\r\n")
    )
    assert (await site.run("review", "import", "back.csv", "--rater", "outsider-1")).code == 0

    drawn = {each["item_id"]: (each["attempt"], each["weight"]) for each in round["items"]}
    assert sorted(
        (e["item_id"], e["label"], e["rationale"], (e["attempt"], e["weight"])) for e in await site.read("labels")
    ) == [
        ("a", "fail", "Made up; twice.", drawn["a"]),
        ("b", "pass", None, drawn["b"]),
    ]
    (listed,) = (await site.run("review", "list", "--json")).json
    assert (listed["state"], listed["by_rater"]) == ("complete", {"outsider-1": 2})


async def test_a_sheet_with_a_wrong_row_is_refused_whole_with_its_line(site):
    async with open_console(site) as console:
        round = await console.round_of(decision("a", "A."), decision("b", "B."))
        editor = await console.visitor("editor-1", "approver")
        first, second = (
            row | {"rater": "outsider-1"} for row in rows_of((await editor.get(f"/rounds/sheet?round={round.id}")).html)
        )
        good = first | {"label": "pass"}
        for wrong, cause in (
            ({"label": "fail"}, "needs a rationale"),
            ({"label": "maybe"}, "'maybe' is not pass"),
            ({"rationale": "Bad."}, "a rationale but no label"),
            ({"label": "pass", "task": "t0"}, "is in no round"),
            ({"label": "pass", "criterion": "tone"}, "not one of grounded"),
            ({"label": "pass", "rater": ""}, "no rater is named"),
            (first | {"label": "fail", "rationale": "Bad.", "rater": "OUTSIDER-1"}, "differently on line 2"),
        ):
            page = await upload(editor, saved([good, second | wrong]))
            assert (page.status, "mine.csv, line 3: " in page.words, cause in page.words) == (400, True, True), (
                page.words
            )
        assert "label column is empty" in (await upload(editor, saved([first, second]))).words
        refused = await upload(editor, as_workbook([good, second | {"label": "maybe"}]))
        assert "mine.xlsx, sheet 'Round', row 3: " in refused.words
        assert await site.read("labels") == []
        assert "Labels: 1 new, 0 unchanged, 0 replaced." in (await upload(editor, as_workbook([good, second]))).words


async def test_a_text_is_finished_only_when_every_criterion_is_answered(site):
    site.configure(criteria={"clear": {"guideline": "Fail if unclear."}})
    await site.publish("decisions", decision("a", "A."))
    await site.run("review", "start", "--raters", "1")
    states = []
    for row in rows_of((await site.run("review", "export")).out):
        (site.folder / "back.csv").write_text(saved([row | {"label": "pass", "rater": "rater-1"}]))
        assert (await site.run("review", "import", "back.csv")).code == 0
        states.append("complete" in (await site.run("review", "list")).out)
    assert states == [False, True]


async def test_one_person_is_one_rater_in_any_letter_case_by_any_route(site):
    await site.publish("decisions", decision("a", "A."))
    await site.run("review", "start", "--raters", "2")
    await site.run("token", "create", "Rater-A", "--role", "rater")
    (row,) = rows_of((await site.run("review", "export")).out)
    (site.folder / "back.csv").write_text(saved([row | {"label": "pass", "rater": "RATER-A"}]))
    await site.run("review", "import", "back.csv")
    answer = {"criterion": "grounded", "label": "pass"}
    by_both = [answer | {"item_id": "b", "rater": name} for name in ("rater-a", "Rater-B")]
    await site.run("labels", "import", site.write("labels.jsonl", by_both))
    await site.run(
        "benchmark", "import", site.write("c.jsonl", [answer | {"id": "c", "text": "C", "rater": "RATER-B"}])
    )
    assert [each["rater"] for each in (await site.run("labels", "export")).lines] == [
        "RATER-A",
        "RATER-A",
        "Rater-B",
        "Rater-B",
    ]
    assert (await site.run("token", "create", "rater-b", "--role", "rater", "--json")).json["name"] == "Rater-B"
