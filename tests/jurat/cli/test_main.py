import dataclasses
import gc
import subprocess
import sys
from pathlib import Path

import pytest

from jurat.cli.main import COMMANDS, build_app, main, parse


def values(*argv):
    """What the command is given, with each group of options spread out."""
    run = parse(build_app(), list(argv))
    found = {"positional": run.args}
    for name, value in run.keywords.items():
        found |= vars(value) if dataclasses.is_dataclass(value) else {name: value}
    return found


@pytest.fixture
def jurat(capsys):
    def run(*argv):
        return main(list(argv)), *capsys.readouterr()

    yield run
    gc.unfreeze()


@pytest.mark.parametrize(
    ("argv", "expected"),
    [
        (["rubric", "--config", "a", "list"], {"config": Path("a")}),
        (["token", "--config=a", "list", "--config", "b"], {"config": Path("b")}),
        (["run", "judge", "--config", "a", "critic"], {"positional": ("judge", "critic")}),
        (["rubric", "diff", "tone", "V2", "--json", "3"], {"positional": ("tone", 2, 3), "json": True}),
        (["rubric", "propose", "t", "--rule", '["a"]', "--rule", "- b c"], {"rule": ('["a"]', "- b c")}),
        (["rubric", "propose", "t", "--drop-rule", "1", "--drop-rule=2"], {"drop_rule": (1, 2)}),
        (["report", "--pass-mark", "-1", "--criterion", "none"], {"pass_mark": -1, "criterion": "none"}),
        (["judge", "--column", "ID=SKU", "-", "--column=Context.A=b"], {"columns": {"id": "SKU", "context.A": "b"}}),
        (["token", "create", "ana", "--role", "Rater"], {"role": "rater"}),
        (["benchmark", "stats", "--json"], {"json": True}),
        (["benchmark", "synthesise", "--count", "2", "--count", "3"], {"count": 3}),
        (["review", "export", "-o", "-"], {"output": "-"}),
        (["erase", "007", "--", "--odd"], {"positional": (["007", "--odd"],)}),
    ],
)
def test_a_command_line_gives_these_values(argv, expected):
    assert expected.items() <= values(*argv).items()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("nonsense", "nonsense"),
        ("rubric approve tone", "--by"),
        ("rubric rollback tone --version 2", "--version"),
        ("rubric reject tone --note --json", "the text is missing"),
        ("rubric show tone two", "such as 2 or v2"),
        ("review start --size 2.5", "whole number"),
        ("judge a.csv --column id", "FIELD=HEADER"),
        ("compare a.csv --pairs-only --publish", "not both"),
        ("plan --no-json", "--no-json"),
    ],
)
def test_bad_usage_exits_2_with_one_line(jurat, line, cause):
    code, out, err = jurat(*line.split())

    assert (code, out, err.count("\n"), cause in err) == (2, "", 1, True)


def test_help_is_plain_and_is_an_error_unless_it_was_asked_for(jurat):
    for name, summary in COMMANDS.items():
        code, out, _ = jurat(name, "-h")
        assert (code, summary in " ".join(out.split())) == (0, True)
    assert "[models]" in jurat("rubric", "propose", "--help")[1]
    for argv in ([], ["rubric"]):
        code, out, err = jurat(*argv)
        assert (code, out, "Usage: jurat" in err) == (2, "", True)


@pytest.mark.parametrize(("argument", "loaded"), [("--help", []), ("plan", ["jurat.cli.commands.plan"])])
def test_only_the_command_that_runs_is_imported(argument, loaded):
    code = f"import sys, jurat.cli.main as cli; cli.main([{argument!r}]); print(*sys.modules, file=sys.stderr)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stderr.split()

    assert [name for name in modules if name.startswith("jurat.cli.commands.")] == loaded
