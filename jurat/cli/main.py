"""The `jurat` command. Only the module of the command that runs is imported, which keeps start-up short."""

import gc
import os
import sys
from functools import partial
from typing import Any

from cyclopts import App, CycloptsError, Parameter

from jurat.cli.help_text import TwoColumns

COMMANDS = {
    "demo": "Run the whole thing on the bundled example",
    "init": "Write a commented jurat.toml",
    "run": "Run the named roles, or all of them",
    "broker": "Run only the embedded Kafka broker",
    "submit": "Publish explanations from a file",
    "judge": "Gate the explanations in a file, with no broker",
    "status": "Show lag, rates, time to drain, and why anything is paused",
    "dead-letters": "List or replay the input that was set aside",
    "report": "Show the scorecard, live or from files",
    "plan": "Say how many labels an interval of a given width needs",
    "review": "Start, list, export and import review rounds",
    "labels": "Import and export people's labels",
    "benchmark": "Import, export, inspect and grow the labelled benchmark",
    "tune": "Tune rubrics against people's labels and rationales",
    "meta-judge": "Check the meta-judge against people's same/different labels",
    "rubric": "List, compare, propose, approve, reject and roll back rubrics",
    "compare": "Judge pairs of texts in both orders",
    "rank": "Rank generators by votes",
    "token": "Create, list and revoke personal tokens",
    "erase": "Erase an id from the topics that never expire, and from views and caches",
    "backup": "Save the topics that never expire to a file",
    "restore": "Put a backup on this broker and prefix",
}


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    app = build_app()
    try:
        run = parse(app, argv)
        if run.func == app.help_print and set(app.help_flags).isdisjoint(argv):
            # No command was named, or none of its actions.
            app.help_print(argv, console=app.error_console)
            return 2
        if run.func in (app.help_print, app.version_print):
            run()
            return 0
        # This imports pydantic, which `jurat --help` does without.
        from jurat.cli.invoke import invoke

        return invoke(run)
    except CycloptsError as error:
        print(f"{' '.join(['jurat', *(error.command_chain or ())])}: {' '.join(str(error).split())}", file=sys.stderr)
        return 2
    except BrokenPipeError:
        # The reader, such as `head`, has what it wants. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


def parse(app: App, argv: list[str]) -> partial[Any]:
    """The function that the command line names, with its arguments."""
    # Importing a command makes almost no garbage, and looking for some would slow the start.
    gc.disable()
    try:
        function, given, _ = app.parse_args(_config_after_action(argv))
    finally:
        gc.freeze()
        gc.enable()
    return partial(function, *given.args, **given.kwargs)


def build_app() -> App:
    """The whole command line. A command's module is imported when its name is parsed."""
    app = App(
        name="jurat",
        help="Streaming LLM judges that people can trust.",
        version=_version,
        help_format="plaintext",
        help_formatter=TwoColumns(),
        print_error=False,
        exit_on_error=False,
        verbose=False,
        # No --no-X for each flag, the last of a repeated option counts, and no value is read as JSON.
        default_parameter=Parameter(
            negative=(), allow_repeating=True, json_list=False, json_dict=False, show_default=False
        ),
    )
    for place, (name, summary) in enumerate(COMMANDS.items()):
        app.command(f"jurat.cli.commands.{name.replace('-', '_')}:app", name, help=f"{summary}.", sort_key=place)
    return app


def _version() -> str:
    from importlib.metadata import version

    return f"jurat {version('jurat')}"


def _config_after_action(argv: list[str]) -> list[str]:
    """`jurat rubric --config FILE list` as `jurat rubric list --config FILE`, where the parser looks for it."""
    match argv:
        case [command, "--config", file, action, *rest] if not action.startswith("-"):
            return [command, action, "--config", file, *rest]
        case [command, config, action, *rest] if config.startswith("--config=") and not action.startswith("-"):
            return [command, action, config, *rest]
    return argv
