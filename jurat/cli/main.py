"""The `jurat` command. Only the module of the command that runs is imported, which keeps start-up short."""

import argparse
import importlib
import os
import sys
from pathlib import Path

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
    if not argv or argv[0] not in COMMANDS:
        _overview(argv)
        return 2

    from jurat.cli.invoke import invoke

    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    command = importlib.import_module(f"jurat.cli.commands.{argv[0].replace('-', '_')}")
    parser = CommandParser(prog=f"jurat {argv[0]}", description=f"{COMMANDS[argv[0]]}.")
    parser.set_defaults(config=None)
    command.configure(parser)
    try:
        return invoke(command.run, parser.parse_args(argv[1:]))
    except BrokenPipeError:
        # The reader, such as `head`, has what it wants. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


class CommandParser(argparse.ArgumentParser):
    """Takes --config, as do the subcommands that are added to it."""

    def __init__(self, **options: object) -> None:
        super().__init__(**options)  # type: ignore[arg-type]
        self.add_argument(
            "--config", type=Path, metavar="FILE", default=argparse.SUPPRESS, help="settings (default: ./jurat.toml)"
        )


def _overview(argv: list[str]) -> None:
    from importlib.metadata import version

    parser = argparse.ArgumentParser(prog="jurat", description="Streaming LLM judges that people can trust.")
    parser.add_argument("--version", action="version", version=f"jurat {version('jurat')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    parser.parse_args(argv)
    parser.print_help(sys.stderr)
