"""Who holds or skipped which draft, what raters flagged, and what approvers closed."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from schemas.assignments import Assignment, Closure, Flag, Skip
from schemas.topics import Entry, Topic
from workers.views.memory import MemoryView

Note = Assignment | Skip | Flag | Closure
_NOTES: TypeAdapter[Note] = TypeAdapter(Annotated[Note, Field(discriminator="kind")])


class AssignmentView(MemoryView):
    topics = (Topic.ROUNDS,)

    def clear(self) -> None:
        self.held: dict[str, Assignment] = {}
        """Each rater's latest."""
        self.skipped: set[tuple[str, str]] = set()
        """By task and rater."""
        self.flags: dict[str, Flag] = {}
        self.closed: dict[str, dict[str, Closure]] = {"flag_closed": {}, "round_closed": {}}

    def fold(self, topic: Topic, entries: Sequence[Entry]) -> None:
        for entry in entries:
            with suppress(ValidationError):
                self.add(_NOTES.validate_json(entry.value or b""))

    def add(self, note: Note) -> None:
        match note:
            case Assignment():
                self.held[note.rater] = max(self.held.get(note.rater, note), note, key=lambda each: each.until)
            case Skip():
                self.skipped.add((note.task, note.rater))
            case Flag():
                self.flags.setdefault(note.id, note)
            case Closure():
                self.closed[note.kind].setdefault(note.id, note)
