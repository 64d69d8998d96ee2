"""The manual's examples, run as they are printed. Only addresses and the topic prefix are changed."""

import asyncio
import re
import shutil
import sys
import tomllib
from pathlib import Path

import pytest

from schemas.drift import DriftEvent
from schemas.gate import Decision
from schemas.labels import Label
from schemas.settings import Settings
from tests.support.scripted import by_marker

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [each for each in PAGES if blocks(each, language)], ids=lambda each: each.name
    )


def answer(call):
    if call.kind == "preference":
        return {"reason": "They are alike.", "winner": "tie"}
    return by_marker(call)


def write_samples(folder):
    """The files that the examples name."""
    labels = ["fail" if number % 2 else "pass" for number in range(8)]
    rows = [(f"t{number}", f"Text {number}{' FLAW' * (label == 'fail')}", label) for number, label in enumerate(labels)]
    samples = {
        "products.csv": ["SKU,Short description,Material", "1,A stoneware mug.,stoneware"],
        "texts.csv": ["prompt,generator,text", "Describe it.,terse,A kettle.", "Describe it.,warm,A cheerful kettle."],
        "sheet.csv": ["id,text,r1,r2,r3", *(f"{id},{text},{label},{label},{label}" for id, text, label in rows)],
        "labels.csv": ["item_id,criterion,rater,label", *(f"{id},grounded,r1,{label}" for id, _, label in rows)],
        "verdicts.csv": ["item_id,criterion,judge,label", *(f"{id},grounded,j,{label}" for id, _, label in rows)],
    }
    for name, lines in samples.items():
        (folder / name).write_text("\n".join(lines) + "\n")


@pages_with("sh")
async def test_shell_examples_succeed(page, site, model, bootstrap):
    script = "".join(blocks(page, "sh"))
    if absent := [tool for tool in ("kcat", "curl") if tool in script and not shutil.which(tool)]:
        pytest.skip(f"{absent[0]} is not on PATH")
    for printed, actual in {
        r"127\.0\.0\.1:8400": f"127.0.0.1:{site.settings.console.port}",
        r"http://127\.0\.0\.1:800[01]/v1": model.url,
        r"127\.0\.0\.1:9092": bootstrap,
        r"-t jurat\.": f"-t {site.prefix}.",
        r"\bcurl ": "curl --fail-with-body ",
    }.items():
        script = re.sub(printed, actual, script)
    model.script = answer
    write_samples(site.folder)
    await (await site.start()).says("The console is at")

    environment = site.environment | {"PATH": f"{Path(sys.executable).parent}:{site.environment['PATH']}"}
    shell = await asyncio.create_subprocess_exec(
        "bash", "-euxo", "pipefail", "-c", script, cwd=site.folder, env=environment
    )
    assert await shell.wait() == 0


@pages_with("toml")
def test_settings_examples_are_accepted(page):
    for block in blocks(page, "toml"):
        assert Settings.model_validate(tomllib.loads(block)).model_fields_set


@pages_with("json")
def test_record_examples_are_accepted(page):
    for block in blocks(page, "json"):
        kind = Decision if '"outcome"' in block else Label if '"rater"' in block else DriftEvent
        assert kind.decode(block.encode())


def test_every_setting_is_documented():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    schema = Settings.model_json_schema()
    keys = {key for table in schema["$defs"].values() for key in table.get("properties", ())}
    assert [key for key in sorted(keys) if not re.search(rf"[`.{{ ]{key}[`\] ]", manual)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda each: each.name)
def test_links_lead_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        headings = (
            re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M) if anchor and target.exists() else []
        )
        anchors = {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
        if not target.exists() or (anchor and anchor not in anchors):
            broken.append(f"{path}#{anchor}")
    assert broken == []
