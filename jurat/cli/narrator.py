"""Tells a person what the gate is doing, from the records that it publishes."""

import time
from collections.abc import Mapping

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from jurat.cli.output import printable
from schemas.gate import Attempt, Critique, Decision, Draft

_COLOURS = {"served": "green", "revised": "cyan", "dropped": "red"}


class Narrator:
    """Topics are read in no fixed order, so each record tells whatever part of its history is still untold."""

    def __init__(self, console: Console, criteria: Mapping[str, object]) -> None:
        self._console, self._width = console, max(map(len, criteria))
        self._told: set[tuple[str, str, int]] = set()
        self._start = time.monotonic()

    def tell(self, record: Draft | Critique | Decision) -> None:
        item = record.id if isinstance(record, Decision) else record.explanation.id
        for attempt in record.attempts:
            self._revision(item, attempt.attempt, attempt.text)
            self._verdicts(item, attempt)
            if not (isinstance(record, Decision) and attempt is record.attempts[-1]):
                self._critique(item, attempt)
        if isinstance(record, Draft) and record.revision:
            self._revision(item, len(record.attempts), record.revision)
        if isinstance(record, Decision) and self._is_new(item, "decision", 0):
            self._headline(item, "decision", record.outcome, f"bold {_COLOURS[record.outcome]}")

    def _revision(self, item: str, number: int, text: str) -> None:
        if number and self._is_new(item, "revision", number):
            self._headline(item, f"revision {number}", text)

    def _verdicts(self, item: str, attempt: Attempt) -> None:
        if self._is_new(item, "verdicts", attempt.attempt):
            self._console.print()
            self._headline(item, "verdicts on", attempt.text)
            for verdict in attempt.verdicts:
                line = Text.assemble(
                    (str(verdict.label), "red" if verdict.criterion in attempt.failed else "green"),
                    f"  {verdict.criterion:{self._width}}  ",
                    (printable(verdict.reason), "dim"),
                )
                self._console.print(Padding.indent(line, 8))

    def _critique(self, item: str, attempt: Attempt) -> None:
        if self._is_new(item, "critique", attempt.attempt):
            self._headline(item, "critique", f"back to the generator for {', '.join(attempt.failed)}", "yellow")

    def _headline(self, item: str, step: str, detail: str, style: str = "") -> None:
        minutes, seconds = divmod(int(time.monotonic() - self._start), 60)
        clock = (f"{minutes:2}:{seconds:02} ", "dim")
        self._console.print(Text.assemble(clock, (printable(item), "bold"), f"  {step}: ", (printable(detail), style)))

    def _is_new(self, item: str, step: str, number: int) -> bool:
        new = (item, step, number) not in self._told
        self._told.add((item, step, number))
        return new
